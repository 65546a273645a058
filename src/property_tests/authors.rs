//! Authors and a shared history, in random interleavings, against stacks of plain maps.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::config;
use crate::{Entity, EntityId, History, SharedHistory, World};

const AUTHORS: usize = 3;

/// The value of each entity that is alive, by its number.
type Cells = BTreeMap<u64, u8>;
/// For each entity that a step has changed, its value before and after.
type Changes = BTreeMap<u64, [Option<u8>; 2]>;

#[derive(Clone, Debug)]
enum Move {
    /// Sets, inserts or despawns some entities. The number [`AUTHORS`] stands for no author.
    Edit(usize, Vec<(u64, Option<u8>)>),
    Undo(usize),
    Redo(usize),
    UndoLastStep,
}

#[derive(Clone, Default)]
struct Model {
    cells: Cells,
    done: [Vec<Changes>; AUTHORS],
    undone: [Vec<Changes>; AUTHORS],
}

impl Model {
    /// Writes values, and returns what that has changed.
    fn write(&mut self, values: impl IntoIterator<Item = (u64, Option<u8>)>) -> Changes {
        let mut changes = Changes::new();
        for (number, new) in BTreeMap::from_iter(values) {
            let old = self.cells.remove(&number);
            self.cells.extend(new.map(|new| (number, new)));
            changes.extend((old != new).then_some((number, [old, new])));
        }
        changes
    }

    /// Undoes or redoes. It is refused if a place has neither the value before nor the one after.
    fn revert(&mut self, author: usize, is_undo: bool) -> Result<bool, ()> {
        let from = if is_undo { &self.done } else { &self.undone };
        let Some(changes) = from[author].last().cloned() else { return Ok(false) };
        if changes.iter().any(|(number, old)| !old.contains(&self.cells.get(number).copied())) {
            return Err(());
        }
        let made = self.write(changes.into_iter().map(|(number, [before, _])| (number, before)));
        let mut stacks = [&mut self.done[author], &mut self.undone[author]];
        stacks.rotate_left(usize::from(!is_undo));
        stacks[0].pop();
        stacks[1].push(made);
        Ok(true)
    }
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let values = prop::collection::vec((0..8_u64, prop::option::weighted(0.8, 0..4_u8)), 1..3);
    let one = prop_oneof![
        4 => (0..=AUTHORS, values).prop_map(|(author, values)| Move::Edit(author, values)),
        4 => (0..AUTHORS).prop_map(Move::Undo),
        3 => (0..AUTHORS).prop_map(Move::Redo),
        1 => Just(Move::UndoLastStep),
    ];
    prop::collection::vec(one, 1..80)
}

/// What one author does, in a test where each has entities of its own.
#[derive(Clone, Debug)]
enum DragMove {
    Edit(u64, Option<u8>),
    Begin,
    End,
    Cancel,
    Undo,
}

/// The entities of one such author.
#[derive(Clone, Default)]
struct Desk {
    cells: Cells,
    /// The cells before each finished step.
    past: Vec<Cells>,
    gesture_start: Option<Cells>,
}

impl Desk {
    /// Counts a step if the cells have changed since they were `before`.
    fn finish(&mut self, before: Option<Cells>) {
        self.past.extend(before.filter(|before| *before != self.cells));
    }

    fn end_gesture(&mut self) {
        let start = self.gesture_start.take();
        self.finish(start);
    }
}

fn drag_moves() -> impl Strategy<Value = Vec<(usize, DragMove)>> {
    let edit = (0..3_u64, prop::option::weighted(0.8, 0..3_u8));
    let one = prop_oneof![
        8 => edit.prop_map(|(number, value)| DragMove::Edit(number, value)),
        2 => Just(DragMove::Begin),
        1 => Just(DragMove::End),
        1 => Just(DragMove::Cancel),
        1 => Just(DragMove::Undo),
    ];
    prop::collection::vec((0..AUTHORS, one), 1..100)
}

fn cells_of(world: &World) -> Cells {
    world.state().check();
    world.query::<(EntityId, &u8)>().map(|(id, &value)| (id.index(), value)).collect()
}

fn write(draft: &mut crate::Draft, values: &[(u64, Option<u8>)]) {
    for &(number, value) in values {
        let id = EntityId::custom(number as u32);
        _ = match value {
            Some(value) if draft.contains(id) => draft.set(id, value),
            Some(value) => draft.insert(Entity::with_id(id).set(value)).map(drop),
            None => draft.despawn(id),
        };
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn authors_undo_as_their_own_stacks_would(moves in moves()) {
        let shared = SharedHistory::new(History::new(World::new()));
        let mut authors = [(); AUTHORS].map(|()| shared.author());
        let mut model = Model::default();
        // The model before each step that leads to the current one.
        let mut past = Vec::new();
        for next in moves {
            let before = model.clone();
            let is_step = match next {
                Move::Edit(author, values) => {
                    let changes = model.write(values.clone());
                    let is_step = !changes.is_empty();
                    match authors.get_mut(author) {
                        Some(author) => author.edit("", |draft| write(draft, &values)),
                        None => shared.edit("", |draft| write(draft, &values)),
                    }
                    if is_step && author < AUTHORS {
                        model.done[author].push(changes);
                        model.undone[author].clear();
                    }
                    is_step
                }
                Move::Undo(author) | Move::Redo(author) => {
                    let is_undo = matches!(next, Move::Undo(_));
                    let result = if is_undo { authors[author].undo() } else { authors[author].redo() };
                    prop_assert_eq!(result.clone().map_err(drop), model.revert(author, is_undo));
                    result == Ok(true)
                }
                Move::UndoLastStep => {
                    prop_assert_eq!(shared.undo(), !past.is_empty());
                    model = past.pop().unwrap_or(model);
                    false
                }
            };
            past.extend(is_step.then_some(before));
            prop_assert_eq!(&cells_of(&shared.snapshot()), &model.cells);
        }
    }

    #[test]
    fn each_of_several_gestures_at_once_is_one_step(moves in drag_moves()) {
        let shared = SharedHistory::new(History::new(World::new()));
        let mut authors = [(); AUTHORS].map(|()| shared.author());
        let mut desks: [Desk; AUTHORS] = Default::default();
        let mut undos = 0;
        for (who, next) in moves {
            let author = &mut authors[who];
            let desk = &mut desks[who];
            match next {
                DragMove::Edit(number, value) => {
                    let number = number * AUTHORS as u64 + who as u64;
                    author.edit("", |draft| write(draft, &[(number, value)]));
                    let before = desk.gesture_start.is_none().then(|| desk.cells.clone());
                    desk.cells.remove(&number);
                    desk.cells.extend(value.map(|value| (number, value)));
                    desk.finish(before);
                }
                DragMove::Begin => {
                    author.begin_gesture("");
                    desk.end_gesture();
                    desk.gesture_start = Some(desk.cells.clone());
                }
                DragMove::End => {
                    author.end_gesture();
                    desk.end_gesture();
                }
                DragMove::Cancel => {
                    prop_assert_eq!(author.cancel_gesture(), Ok(()));
                    desk.cells = desk.gesture_start.take().unwrap_or(desk.cells.clone());
                }
                DragMove::Undo => {
                    desk.end_gesture();
                    prop_assert_eq!(author.undo(), Ok(!desk.past.is_empty()));
                    undos += usize::from(!desk.past.is_empty());
                    desk.cells = desk.past.pop().unwrap_or(desk.cells.clone());
                }
            }
            let expected = Cells::from_iter(desks.iter().flat_map(|desk| desk.cells.clone()));
            prop_assert_eq!(cells_of(&shared.snapshot()), expected);
        }
        desks.iter_mut().for_each(Desk::end_gesture);
        let edits = desks.iter().map(|desk| desk.past.len()).sum::<usize>() + undos;
        prop_assert_eq!(shared.with_history(|history| history.steps().len()), 1 + edits + undos);
    }
}
