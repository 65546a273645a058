//! Diffs, undo, and the memory of a history.

use stillframe::{EntityId, History, World};

use crate::contestants::{Ecs, Ours};
use crate::data::{Matrix, Position, Velocity, shuffled};
use crate::heap::held_by;
use crate::race::{Entrant, race};
use crate::report::{Report, bytes, seconds};

const SIZE: usize = 1_000_000;
const STEPS: usize = 10_000;

pub fn run(report: &mut Report) {
    report.time("diff of one edit", SIZE, Some(0.001), |size| {
        let (older, ids) = world(size);
        let worlds = [older.clone(), older.set(ids[0], Position([-1.0; 3])).unwrap()];
        let counting = |name, repetitions, count: fn(&[World; 2]) -> usize| {
            let run = move |(worlds, found): &mut (_, usize)| *found = count(worlds);
            Entrant::repeated(name, (worlds.clone(), 0), repetitions, run, |state| state.1 as u64)
        };
        vec![
            counting(Ours::NAME, 100, |[a, b]| a.diff(b).differences().count()),
            counting("comparing all", 1, |worlds| {
                let [a, b] = worlds.each_ref().map(World::query::<(&Position, &Velocity, &Matrix)>);
                a.zip(b).filter(|(a, b)| a != b).count()
            }),
        ]
    });
    report.row("bytes of 10k one-edit steps", SIZE, Some(1.0), bytes, || {
        let start = world(SIZE);
        vec![("", held_by(|| history(&start, None))), ("budget", 45e6)]
    });
    report.row("bytes that a history reports", SIZE, Some(1.1), bytes, || {
        let mut reported = 0;
        let held = held_by(|| {
            let history = history(&world(SIZE), None);
            reported = history.heap_bytes();
            history
        });
        vec![("", reported as f64), ("allocator", held)]
    });
    report.row("undo, redo and two jumps", SIZE, None, seconds, || {
        race(vec![walking("", SIZE), walking("at 10k", 10_000)])
    });
    report.row("commit under a byte limit", SIZE, None, seconds, || {
        race(vec![committing("", STEPS), committing("with 100 steps, not 10k", 100)])
    });
}

fn world(size: usize) -> (World, Vec<EntityId>) {
    let (world, ids) = Ours::batched(size);
    (world.0.finish(), shuffled(ids))
}

fn nudge(history: &mut History, id: EntityId) {
    history.edit("Nudge", |draft| draft.get_mut::<Position>(id).unwrap().0[1] += 1.0).unwrap();
}

fn history((world, ids): &(World, Vec<EntityId>), steps: Option<usize>) -> History {
    let mut history = History::new(world.clone());
    ids[..steps.unwrap_or(STEPS)].iter().for_each(|&id| nudge(&mut history, id));
    history
}

fn walking(name: &'static str, size: usize) -> Entrant {
    let run = |history: &mut History| {
        let first = history.steps().next().unwrap().revision();
        let last = history.revision();
        history.undo().unwrap();
        history.redo().unwrap();
        history.jump(first).unwrap();
        history.jump(last).unwrap();
    };
    Entrant::repeated(name, history(&world(size), None), 1000, run, |history| {
        history.steps().len() as u64
    })
}

/// Each commit makes the limit drop a step.
fn committing(name: &'static str, steps: usize) -> Entrant {
    let start = world(SIZE);
    let mut history = history(&start, Some(steps));
    history.set_byte_limit(Some(history.heap_bytes()));
    let mut ids = start.1.into_iter().cycle();
    let run = move |history: &mut History| nudge(history, ids.next().unwrap());
    Entrant::repeated(name, history, 1000, run, |history| history.current().len() as u64)
}
