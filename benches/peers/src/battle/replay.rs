//! An hour of the battle in a `Replay`.

use std::cell::LazyCell;
use std::fs;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use stillframe::{EntityId, Format, Registry, Replay, Schedule, World};

use super::army::Army;
use super::ours::{OnDraft, systems};
use super::rules::Health;
use super::{Started, history};
use crate::heap::with_bytes;
use crate::race::Entrant;
use crate::report::{Report, bytes};

const SIZE: usize = 10_000;
const HOUR: u64 = 60 * 60 * 60;
const SEEKS: usize = 20;
const STEPS_BACK: u64 = 1000;

type Troops = Army<EntityId>;
/// Two players' buttons.
type Input = [u16; 2];

static STEPS: AtomicU64 = AtomicU64::new(0);

/// What was measured of one run.
struct Hour {
    bytes: f64,
    /// The steps of each seek to a random tick.
    seeks: Vec<f64>,
    steps_for_a_step_back: f64,
    replay: Replay<Input>,
}

pub fn run(report: &mut Report) {
    for size in [SIZE, 10 * SIZE] {
        for (work, target, keeping) in [
            ("replay, `advance`", Some(1.2), Keeping::Past),
            ("replay, `advance`, checked", None, Keeping::Hashes),
            ("replay, `advance` and `confirm`", None, Keeping::Window),
        ] {
            report.time(work, size, target, |size| vec![advancing(size, keeping), stepping(size)]);
        }
    }

    let names = [
        ["an hour, bytes", "an hour, mean seek", "an hour, longest seek", "an hour, a step back"],
        [
            "an hour, checked, bytes",
            "an hour, checked, mean seek",
            "an hour, checked, longest seek",
            "an hour, checked, a step back",
        ],
    ];
    for ([held, mean, longest, back], is_checked) in names.into_iter().zip([false, true]) {
        let hour = LazyCell::new(|| Hour::new(is_checked));
        let mut row = |work, unit, budget: &dyn Fn() -> f64, figure: &dyn Fn(&Hour) -> f64| {
            report.row(work, SIZE, Some(1.0), unit, || {
                vec![("", figure(&hour)), ("budget", budget())]
            });
        };
        row(held, bytes, &|| 256e6, &|hour| hour.bytes);
        row(mean, steps, &|| 1000.0, &|hour| hour.seeks.iter().sum::<f64>() / SEEKS as f64);
        row(longest, steps, &|| 1000.0, &|hour| hour.seeks.iter().copied().fold(0.0, f64::max));
        row(back, steps, &|| 6.0, &|hour| hour.steps_for_a_step_back);
        if is_checked {
            let save = || registry().encode(&start(SIZE), Format::Binary).unwrap().len() as f64;
            row("an hour, checked, saved", bytes, &|| 20e6, &|hour| saved(hour, true));
            row("an hour, checked, inputs saved", bytes, &|| save() + 1e6, &|hour| {
                saved(hour, false)
            });
        }
    }
}

fn steps(count: f64) -> String {
    format!("{count:.1} steps")
}

fn registry() -> Registry {
    let mut registry = history::registry();
    registry.register::<Troops>("army").unwrap();
    registry
}

fn start(size: usize) -> World {
    let Started { battle, army, .. } = Started::<OnDraft>::new(size);
    battle.0.finish().edit(|draft| draft.set_resource(army))
}

fn schedule() -> Schedule<Input> {
    let orders = Schedule::<Input>::new().system("orders", |draft, tick| {
        STEPS.fetch_add(1, Relaxed);
        for &buttons in tick.input {
            let id = draft.resource::<Troops>().unwrap().seats[usize::from(buttons)];
            draft.get_mut::<Health>(id).into_iter().for_each(|health| health.now = health.most);
        }
        Ok(())
    });
    systems().into_iter().fold(orders, |schedule, (name, system)| {
        schedule.system(name, move |draft, _| {
            let mut army = draft.remove_resource::<Troops>().unwrap();
            system(draft, &mut army);
            draft.set_resource(army);
            Ok(())
        })
    })
}

/// Each player has twelve buttons, and presses others about six times a second.
fn inputs() -> impl FnMut() -> Input {
    let mut random = fastrand::Rng::with_seed(1);
    let mut held = [0; 2];
    move || {
        held = held.map(|kept| if random.u8(..10) == 0 { random.u16(..1 << 12) } else { kept });
        held
    }
}

fn replay(size: usize, is_checked: bool) -> Replay<Input> {
    let mut replay = Replay::new(schedule(), start(size));
    if is_checked {
        replay.check_with(&registry());
    }
    replay
}

/// What a timed replay keeps.
#[derive(Clone, Copy, PartialEq)]
enum Keeping {
    Past,
    /// The past, and a fingerprint of each tick.
    Hashes,
    /// Only the last 8 ticks.
    Window,
}

/// Ticks before any is timed. By then a replay drops a world for each that it takes.
const WARM_UP: u64 = 1500;
const ROUND: usize = 64;

fn health(world: &World) -> u64 {
    world.query::<&Health>().map(|health| u64::from(health.now.unsigned_abs())).sum()
}

fn advancing(size: usize, keeping: Keeping) -> Entrant {
    let mut replay = replay(size, keeping == Keeping::Hashes);
    let mut input = inputs();
    let mut run = move |replay: &mut Replay<Input>| {
        drop(replay.advance(input()).unwrap());
        if keeping == Keeping::Window {
            replay.confirm(replay.last_tick().saturating_sub(8)).unwrap();
        }
    };
    (0..WARM_UP).for_each(|_| run(&mut replay));
    Entrant::repeated("", replay, ROUND, run, |replay| {
        health(&replay.at(replay.last_tick()).unwrap())
    })
}

fn stepping(size: usize) -> Entrant {
    let schedule = schedule();
    let mut world = start(size);
    let mut input = inputs();
    let mut ticks = 1..;
    let mut run = move |world: &mut World| {
        *world = schedule.step(ticks.next().unwrap(), world, &input()).unwrap().world;
    };
    (0..WARM_UP).for_each(|_| run(&mut world));
    Entrant::repeated("`Schedule::step`", world, ROUND, run, |world| health(world))
}

impl Hour {
    fn new(is_checked: bool) -> Self {
        let mut input = inputs();
        let mut random = fastrand::Rng::with_seed(2);
        let mut seeks = Vec::with_capacity(SEEKS);
        let mut steps_back = 0.0;
        let (replay, bytes) = with_bytes(|| {
            let mut replay = replay(SIZE, is_checked);
            (0..HOUR).for_each(|_| drop(replay.advance(input()).unwrap()));
            let mut steps_to = |tick| {
                STEPS.store(0, Relaxed);
                drop(replay.at(tick).unwrap());
                STEPS.load(Relaxed) as f64
            };
            for seek in 0..SEEKS {
                let tick = random.u64(STEPS_BACK..HOUR);
                seeks.push(steps_to(tick));
                if seek % 4 == 0 {
                    steps_back += (1..=STEPS_BACK).map(|back| steps_to(tick - back)).sum::<f64>();
                }
            }
            replay
        });
        let steps_for_a_step_back = steps_back / (SEEKS / 4) as f64 / STEPS_BACK as f64;
        Self { bytes, seeks, steps_for_a_step_back, replay }
    }
}

/// The size of the file, which is seen to load and to reach the same end.
fn saved(hour: &Hour, is_whole: bool) -> f64 {
    let path = std::env::temp_dir().join(format!("stillframe-hour-{}.rec", std::process::id()));
    let mut replay = hour.replay.fork();
    if is_whole { replay.save(&registry(), &path) } else { replay.save_inputs(&registry(), &path) }
        .unwrap();
    let mut loaded = Replay::load(&registry(), schedule(), &path).unwrap();
    let tick = if is_whole { HOUR } else { 100 };
    assert!(loaded.last_tick() == HOUR && loaded.at(tick).unwrap() == replay.at(tick).unwrap());
    let len = fs::metadata(&path).unwrap().len();
    fs::remove_file(path).unwrap();
    len as f64
}
