//! A history against a plain list of steps.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;

use super::action::empty_world;
use super::config;
use super::plain::{Model, Row, Small};
use crate::{History, Revision, World};

#[derive(Clone, Debug)]
enum Move {
    Commit(Edit),
    /// Several commits as one step, which is kept or cancelled.
    Gesture(Vec<Edit>, bool),
    Undo,
    Redo,
    Jump(Index),
    MarkSaved(Index),
    SetValue(u8),
    Limit(Option<usize>),
}

/// Despawns every nth entity, and then spawns some.
#[derive(Clone, Copy, Debug)]
struct Edit(usize, usize);

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let edit = || (1..5_usize, 0..100_usize).prop_map(|(nth, spawns)| Edit(nth, spawns));
    let gesture = (prop::collection::vec(edit(), 0..4), any::<bool>());
    let any_move = prop_oneof![
        4 => edit().prop_map(Move::Commit),
        2 => gesture.prop_map(|(edits, keep)| Move::Gesture(edits, keep)),
        4 => Just(Move::Undo),
        2 => Just(Move::Redo),
        2 => any::<Index>().prop_map(Move::Jump),
        1 => any::<Index>().prop_map(Move::MarkSaved),
        1 => any::<u8>().prop_map(Move::SetValue),
        1 => prop::option::of(0..8_usize).prop_map(Move::Limit),
    ];
    prop::collection::vec(any_move, 1..40)
}

struct PlainStep {
    revision: Revision,
    parent: Option<usize>,
    model: Model,
    value: u8,
    /// When it was last committed or undone.
    used: usize,
    kept: bool,
}

struct Walk {
    history: History<u8>,
    steps: Vec<PlainStep>,
    current: usize,
    saved: usize,
    limit: usize,
    /// Every id and GUID so far.
    issued: BTreeSet<String>,
}

impl Walk {
    fn new(empty: World) -> Self {
        let model = Model::new(empty.id_policy());
        let mut history = History::with_value(empty, 0);
        history.set_byte_limit(Some(usize::MAX));
        let revision = history.revision();
        let steps =
            vec![PlainStep { revision, parent: None, model, value: 0, used: 0, kept: true }];
        Self { history, steps, current: 0, saved: 0, limit: usize::MAX, issued: BTreeSet::new() }
    }

    fn kept(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(|&at| self.steps[at].kept)
    }

    fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        self.kept().filter(move |&at| self.steps[at].parent == Some(parent))
    }

    fn commit(&mut self, model: &mut Model, Edit(nth, spawns): Edit) {
        let mut draft = self.history.current().draft();
        for id in self.history.current().ids().step_by(nth) {
            draft.despawn(id).unwrap();
            model.despawn(id);
        }
        for id in draft.spawn_batch(vec![(Small(1),); spawns]) {
            assert!(self.issued.insert(id.to_string()), "{id} was issued twice");
            model.enter(id, Row([None, Some(1), None, None]));
            if let Some(guid) = draft.guid(id) {
                assert!(self.issued.insert(guid.to_string()), "{guid} was issued twice");
                model.guids.insert(id, guid);
            }
        }
        self.history.commit("", draft.finish());
    }

    fn push(&mut self, model: Model, used: usize) {
        let revision = self.history.revision();
        let value = self.steps[self.current].value;
        let parent = Some(self.current);
        self.steps.push(PlainStep { revision, parent, model, value, used, kept: true });
        self.current = self.steps.len() - 1;
    }

    fn apply(&mut self, now: usize, next: Move) {
        let mut model = self.steps[self.current].model.clone();
        match next {
            Move::Commit(edit) => {
                self.commit(&mut model, edit);
                self.push(model, now);
            }
            Move::Gesture(edits, keep) => {
                self.history.begin_gesture("");
                edits.into_iter().for_each(|edit| self.commit(&mut model, edit));
                if keep {
                    let changed = model.content() != self.steps[self.current].model.content();
                    assert_eq!(self.history.end_gesture().is_some(), changed);
                    if changed {
                        self.push(model, now);
                    }
                } else {
                    self.history.cancel_gesture();
                }
            }
            Move::Undo => {
                let parent = self.steps[self.current].parent.filter(|&at| self.steps[at].kept);
                assert_eq!(self.history.undo().is_some(), parent.is_some());
                self.steps[self.current].used = now;
                self.current = parent.unwrap_or(self.current);
            }
            Move::Redo => {
                let child = self.children(self.current).max_by_key(|&at| self.steps[at].used);
                assert_eq!(self.history.redo().is_some(), child.is_some());
                self.current = child.unwrap_or(self.current);
            }
            Move::Jump(index) => {
                let at = index.index(self.steps.len());
                let PlainStep { revision, kept, .. } = self.steps[at];
                assert_eq!(self.history.jump(revision).is_some(), kept);
                self.current = if kept { at } else { self.current };
            }
            Move::MarkSaved(index) => {
                self.saved = index.index(self.steps.len());
                self.history.mark_saved(self.steps[self.saved].revision);
            }
            Move::SetValue(value) => {
                (*self.history.value_mut(), self.steps[self.current].value) = (value, value);
            }
            Move::Limit(limit) => {
                self.history.set_step_limit(limit);
                self.limit = limit.unwrap_or(usize::MAX);
            }
        }
        while self.kept().count() - 1 > self.limit {
            let has_parent =
                |at: usize| self.steps[at].parent.is_some_and(|parent| self.steps[parent].kept);
            let is_end = |&at: &usize| self.children(at).count() + usize::from(has_parent(at)) == 1;
            let oldest = self.kept().filter(is_end).find(|&at| at != self.current).unwrap();
            self.steps[oldest].kept = false;
        }
    }

    fn check(&self) {
        let history = &self.history;
        let step = &self.steps[self.current];
        step.model.assert_matches(history.current());
        assert_eq!((history.revision(), *history.value()), (step.revision, step.value));
        assert_eq!(history.is_modified(), self.current != self.saved);
        let revisions = self.kept().map(|at| self.steps[at].revision);
        assert!(history.steps().map(|step| step.revision()).eq(revisions));

        let mut recounted = history.clone();
        recounted.set_byte_limit(None);
        assert_eq!(history.heap_bytes(), recounted.heap_bytes());
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_walk_matches_the_model_and_reissues_nothing(empty in empty_world(), moves in moves()) {
        let mut walk = Walk::new(empty);
        for (now, next) in moves.into_iter().enumerate() {
            walk.apply(now + 1, next);
            walk.check();
        }
    }
}
