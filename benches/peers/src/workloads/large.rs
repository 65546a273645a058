//! Values that own much: their ticks, their recordings, and byte limits over them.

use std::hint::black_box;
use std::io;

use serde::{Deserialize, Serialize};
use stillframe::{Draft, GuidPolicy, PagedVec, Recorder, Registry, Timeline, World};

use crate::data::Position;
use crate::heap::held_by;
use crate::race::Entrant;
use crate::report::{Report, bytes, seconds};
use crate::seeks::slowest_seek;

const LIMIT: usize = 10_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Map {
    width: u32,
    cells: PagedVec<u16>,
}

pub fn run(report: &mut Report) {
    report.time("one cell: tick, fingerprint and recording", 1_000_000, Some(3.0), |size| {
        vec![one_cell("", size), one_cell("of 10k", 10_000)]
    });

    type Step = fn(&mut Draft, usize);
    let steps: [(&str, &str, usize, Step); 4] = [
        (
            "bytes under a limit, one cell of a map",
            "slowest seek, one cell of a map",
            6000,
            set_cell,
        ),
        ("bytes under a limit, one entity moves", "slowest seek, one entity moves", 6000, move_one),
        ("bytes under a limit, a `Vec` of 1 MB", "slowest seek, a `Vec` of 1 MB", 100, rewrite),
        ("bytes under a limit, GUIDs churn", "slowest seek, GUIDs churn", 1000, churn),
    ];
    for (held, seek, ticks, step) in steps {
        let worlds = move || {
            let mut draft = World::builder().guids(GuidPolicy::Seeded(1)).build().draft();
            (0..ticks).map(move |tick| {
                step(&mut draft, tick);
                (tick as u64, draft.snapshot())
            })
        };
        report.row(held, ticks, Some(1.25), bytes, || {
            let timeline = || {
                let mut timeline = Timeline::new();
                timeline.set_weights(registry().weights());
                timeline.set_byte_limit(Some(LIMIT));
                worlds().for_each(|(tick, world)| timeline.record(tick, world));
                assert!(timeline.len() < ticks, "the limit was not reached");
                timeline
            };
            vec![("", held_by(timeline)), ("limit", LIMIT as f64)]
        });
        report.row(seek, ticks, Some(3.0), seconds, || {
            let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
            let recorded =
                worlds().inspect(|(tick, world)| recorder.record(*tick, world.clone()).unwrap());
            let (_, last) = recorded.last().unwrap();
            slowest_seek(&registry(), recorder.into_inner(), &last)
        });
    }
}

fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Map>("map").unwrap();
    registry.register::<Position>("position").unwrap();
    registry.register::<Vec<u32>>("list").unwrap();
    registry
}

fn map(cells: usize) -> Map {
    let mut random = fastrand::Rng::with_seed(1);
    Map { width: 1000, cells: (0..cells).map(|_| random.u16(..300)).collect() }
}

fn one_cell(name: &'static str, cells: usize) -> Entrant {
    let mut draft = Draft::new();
    let mut ticks = 1..;
    draft.set_resource(map(cells));
    let mut fingerprinter = registry().fingerprinter();
    let mut recorder = Recorder::new(&registry(), io::sink()).unwrap();
    let run = move |draft: &mut Draft| {
        let tick = ticks.next().unwrap();
        set_cell(draft, tick);
        black_box(fingerprinter.fingerprint(draft).unwrap());
        recorder.record(tick as u64, draft.snapshot()).unwrap();
    };
    // Each round has keyframes of both maps.
    Entrant::repeated(name, draft, 5000, run, |_| 0)
}

// Each of these fills the world at tick 0.

fn set_cell(draft: &mut Draft, tick: usize) {
    if tick == 0 {
        draft.set_resource(map(1_000_000));
    }
    let cells = &mut draft.resource_mut::<Map>().unwrap().cells;
    let at = tick * 7919 % cells.len();
    cells[at] += 1;
}

fn move_one(draft: &mut Draft, tick: usize) {
    if tick == 0 {
        draft.spawn_batch((0..10_000).map(|n| (Position([n as f32; 3]),)));
    }
    draft.query_mut::<&mut Position>().take(1).for_each(|position| position.0[0] += 0.1);
}

fn rewrite(draft: &mut Draft, tick: usize) {
    if tick == 0 {
        draft.spawn_batch((0..3).map(|_| (Vec::from_iter(0..250_000_u32),)));
    }
    let id = draft.ids().nth(tick % 3).unwrap();
    draft.get_mut::<Vec<u32>>(id).unwrap()[tick] += 1;
}

fn churn(draft: &mut Draft, tick: usize) {
    for id in Vec::from_iter(draft.ids().skip(tick * 50 % 10_000).take(50)) {
        draft.despawn(id).unwrap();
    }
    draft.spawn_batch((draft.len()..10_000).map(|n| (Position([n as f32; 3]),)));
}
