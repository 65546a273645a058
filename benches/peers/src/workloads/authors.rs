//! Edits of a shared history, and an author's undo.

use stillframe::{Draft, EntityId, History, SharedHistory, World};

use crate::contestants::{Ecs, Ours};
use crate::data::{Position, body, shuffled};
use crate::race::Entrant;
use crate::report::Report;

const EDITS: usize = 1000;

pub fn run(report: &mut Report) {
    report.time("1,000 shared edits", 100_000, Some(1.5), |size| {
        let (world, ids) = level(size);
        let history = move || History::new(world.clone());
        let share = {
            let history = history.clone();
            move || SharedHistory::new(history())
        };
        let shared_ids = ids.clone();
        let edit_shared = move |shared: &mut SharedHistory| {
            shared_ids.iter().for_each(|&id| shared.edit("Nudge", nudge(id)));
        };
        let edit = move |history: &mut History| {
            ids.iter().for_each(|&id| _ = history.edit("Nudge", nudge(id)));
        };
        let steps = |history: &mut History| history.steps().len() as u64;
        vec![
            Entrant::fresh(Ours::NAME, share, edit_shared, move |shared| {
                shared.with_history(steps)
            }),
            Entrant::fresh("`History::edit`", history, edit, steps),
        ]
    });
    for (work, spawns) in
        [("an author's undo after 1,000 edits of others", false), ("the same, of a spawn", true)]
    {
        report.time(work, 1_000_000, Some(2.0), |size| {
            vec![undo(Ours::NAME, size, spawns), undo("at 10k", 10_000, spawns)]
        });
    }
}

/// A world, and [`EDITS`] of its entities at random.
fn level(size: usize) -> (World, Vec<EntityId>) {
    let (world, ids) = Ours::batched(size);
    (world.0.finish(), shuffled(ids)[..EDITS].to_vec())
}

fn nudge(id: EntityId) -> impl FnOnce(&mut Draft) {
    move |draft| draft.get_mut::<Position>(id).unwrap().0[0] += 1.0
}

fn undo(name: &'static str, size: usize, spawns: bool) -> Entrant {
    let (world, ids) = level(size + 1);
    let own = world.ids().find(|id| !ids.contains(id)).unwrap();
    let prepare = move || {
        let shared = SharedHistory::new(History::new(world.clone()));
        let mut author = shared.author();
        match spawns {
            true => author.edit("Add", |draft| _ = draft.spawn(body(0))),
            false => author.edit("Nudge", nudge(own)),
        }
        ids.iter().for_each(|&id| shared.edit("Nudge", nudge(id)));
        author
    };
    Entrant::fresh(
        name,
        prepare,
        |author| assert!(author.undo().unwrap()),
        |author| u64::from(author.redo_label().is_some()),
    )
}
