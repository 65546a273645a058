//! The battle, with what it takes to hash, roll back and record each frame.

use std::hint::black_box;
use std::io::{self, Write};
use std::sync::mpsc::{Sender, channel};

use stillframe::{Draft, EntityId, Recorder, Registry, World};

use super::army::Activity;
use super::hecs::Hecs;
use super::hecs_saves::Saved;
use super::ours::OnDraft;
use super::rules::*;
use super::{Battle, Started, bevy, entrant, frames};
use crate::race::Entrant;
use crate::report::{Report, bytes, seconds};
use crate::seeks::slowest_seek;

const ROLLBACK: usize = 8;
/// Enough for several keyframes.
const RECORDED: u64 = 150;
/// Enough for the median round to have a keyframe.
const RECORDED_IN_A_ROUND: usize = 40;

pub fn run(report: &mut Report) {
    for size in [10_000, 100_000] {
        let peers = |frames, ours| {
            vec![ours, entrant::<Hecs>(size, frames), entrant::<bevy::Bevy>(size, frames)]
        };
        report.time("battle, with a fingerprint", size, Some(3.0), |size| {
            let mut fingerprinter = registry().fingerprinter();
            peers(
                frames(size),
                after_each_frame(size, frames(size), move |world| {
                    _ = black_box(fingerprinter.fingerprint(world).unwrap())
                }),
            )
        });
        for (work, activity, target) in [
            ("battle, rollback of 8 with fingerprints", Activity::All, 1.3),
            ("battle, the same rollback with nine tenths at rest", Activity::ATenth, 0.4),
        ] {
            report.time(work, size, Some(target), |size| {
                vec![our_rollback(size, activity), hecs_rollback(size, activity)]
            });
        }
        report.time("battle, recorded", size, Some(10.0), |size| {
            let mut recorder = Recorder::new(&registry(), io::sink()).unwrap();
            let mut ticks = 0..;
            peers(
                RECORDED_IN_A_ROUND,
                after_each_frame(size, RECORDED_IN_A_ROUND, move |world| {
                    recorder.record(ticks.next().unwrap(), world.snapshot()).unwrap();
                }),
            )
        });
        for (work, keeps) in [
            ("battle, with a background recorder", false),
            ("battle, with a background recorder, if a version is kept anyway", true),
        ] {
            report.time(work, size, Some(2.0), |size| {
                vec![paced(size, true, keeps), paced(size, false, keeps)]
            });
        }
        report.row("battle, bytes per entity and tick", size, Some(1.0), bytes, || {
            let (file, last) = recorded(size);
            vec![("", file.len() as f64 / RECORDED as f64 / last.len() as f64), ("budget", 1.5)]
        });
        report.row("battle, slowest seek", size, Some(3.0), seconds, || {
            let (file, last) = recorded(size);
            slowest_seek(&registry(), file, &last)
        });
    }
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    macro_rules! register {
        ($($Type:ty),*) => { $(registry.register::<$Type>(stringify!($Type)).unwrap();)* };
    }
    with_components!(register, EntityId);
    registry
}

fn after_each_frame(size: usize, frames: usize, mut then: impl FnMut(&Draft) + 'static) -> Entrant {
    let run = move |started: &mut Started<OnDraft>| {
        started.frame();
        then(&started.battle.0);
    };
    Entrant::repeated(OnDraft::NAME, Started::new(size), frames, run, |started| {
        started.battle.digest()
    })
}

fn our_rollback(size: usize, activity: Activity) -> Entrant {
    let started = Started::<OnDraft>::with(size, activity);
    let first = started.battle.0.snapshot();
    let army = started.army.clone();
    let mut fingerprinter = registry().fingerprinter();
    let mut saved = vec![first.clone(); ROLLBACK];
    let run = move |started: &mut Started<OnDraft>| {
        started.battle.0 = first.draft();
        started.army.clone_from(&army);
        for saved in &mut saved {
            started.frame();
            *saved = started.battle.0.snapshot();
            black_box(fingerprinter.fingerprint(saved).unwrap());
        }
    };
    Entrant::repeated(OnDraft::NAME, started, 1, run, |started| started.battle.digest())
}

fn hecs_rollback(size: usize, activity: Activity) -> Entrant {
    let mut started = Started::<Hecs>::with(size, activity);
    let mut first = Saved::default();
    let army = started.army.clone();
    first.save(&mut started.battle.0, false);
    let mut saved = [(); ROLLBACK].map(|()| Saved::default());
    let run = move |started: &mut Started<Hecs>| {
        first.restore(&mut started.battle.0);
        started.army.clone_from(&army);
        for saved in &mut saved {
            started.frame();
            black_box(saved.save(&mut started.battle.0, true));
        }
    };
    Entrant::repeated("hecs, copied and hashed", started, 1, run, |started| started.battle.digest())
}

/// Tells of each tick that it has been given.
struct Receipts(Sender<()>);

impl Write for Receipts {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        _ = self.0.send(());
        Ok(())
    }
}

/// Frames with a pause between them, as a game has, in which the recorder catches up.
fn paced(size: usize, records: bool, keeps: bool) -> Entrant {
    let (written, receipts) = channel();
    let mut ticks = 0..;
    let recorder = Recorder::new(&registry(), Receipts(written)).unwrap();
    let mut recorder = recorder.into_background(8).unwrap();
    let mut kept = None;
    let run = move |started: &mut Started<OnDraft>| {
        started.frame();
        if records {
            recorder.record(ticks.next().unwrap(), started.battle.0.snapshot()).unwrap();
        }
        if keeps {
            drop(kept.replace(started.battle.0.snapshot()));
        }
    };
    let pause = move |_: &mut _| _ = records.then(|| receipts.recv());
    let name = if records { OnDraft::NAME } else { "without" };
    Entrant::paced(name, Started::new(size), pause, run, |started| started.battle.digest())
}

/// A recording, and its last world.
fn recorded(size: usize) -> (Vec<u8>, World) {
    let mut started = Started::<OnDraft>::new(size);
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    for tick in 0..RECORDED {
        started.frame();
        recorder.record(tick, started.battle.0.snapshot()).unwrap();
    }
    (recorder.into_inner(), started.battle.0.finish())
}
