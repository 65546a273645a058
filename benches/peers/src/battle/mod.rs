//! A game's whole frame: 9 kinds of entity, 23 component types, 14 systems, hits by id, a
//! hierarchy, and 1% of the entities replaced.
//!
//! The rules are shared. Each contestant has the loops that its users would write around them.

mod army;
mod bevy;
mod hecs;
mod hecs_saves;
mod history;
mod ours;
mod replay;
mod rules;

use std::hint::black_box;

pub use self::army::mix;
use self::army::{Activity, Army, Kind};
use crate::race::{Entrant, repetitions};
use crate::report::Report;

const SIZES: [usize; 4] = [1000, 10_000, 100_000, 1_000_000];
/// Frames before any is timed. By then every arrow and spark has been replaced.
const WARM_UP: usize = 40;
/// How many versions are kept.
const KEPT: usize = 8;

trait Battle: 'static {
    const NAME: &'static str;
    type Id: Copy;

    fn spawn(&mut self, army: &Army<Self::Id>, seat: u32) -> Self::Id;
    fn frame(&mut self, army: &mut Army<Self::Id>);
    fn digest(&mut self) -> u64;
}

pub fn run(report: &mut Report) {
    for size in SIZES {
        report.time("battle", size, Some(if size < 10_000 { 1.5 } else { 1.1 }), |size| {
            [entrant::<ours::OnDraft>, entrant::<hecs::Hecs>, entrant::<bevy::Bevy>]
                .map(|entrant| entrant(size, frames(size)))
                .into()
        });
    }
    for size in SIZES {
        report.time("battle, in a `Schedule`", size, None, |size| {
            [entrant::<ours::Scheduled<1>>, entrant::<hecs::Hecs>, entrant::<bevy::Bevy>]
                .map(|entrant| entrant(size, frames(size)))
                .into()
        });
    }
    for (size, target) in SIZES.into_iter().zip([None, Some(1.3), Some(1.0), Some(1.0)]) {
        report.time("battle, keeping 8 versions", size, target, |size| {
            [entrant::<ours::Scheduled<KEPT>>, entrant::<hecs_saves::Copying>]
                .map(|entrant| entrant(size, frames(size)))
                .into()
        });
    }
    history::run(report);
    replay::run(report);
}

/// How many make a round.
fn frames(size: usize) -> usize {
    (repetitions(size) / 8).max(2)
}

fn entrant<B: Battle + Default>(size: usize, frames: usize) -> Entrant {
    Entrant::repeated(B::NAME, Started::<B>::new(size), frames, Started::frame, |started| {
        started.battle.digest()
    })
}

/// A battle that is under way.
struct Started<B: Battle> {
    battle: B,
    army: Army<B::Id>,
    /// What else a program allocates while it sets its level up.
    _clutter: Vec<Vec<u8>>,
}

impl<B: Battle + Default> Started<B> {
    fn new(size: usize) -> Self {
        Self::with(size, Activity::All)
    }

    fn with(size: usize, activity: Activity) -> Self {
        let mut battle = B::default();
        let mut army = Army::new(size, activity);
        let mut clutter = Vec::new();
        for seat in 0..size as u32 {
            let id = battle.spawn(&army, seat);
            army.seats.push(id);
            if seat % 8 == 0 {
                clutter.push(vec![1_u8; 16 + seat as usize % 400]);
            }
        }
        (0..WARM_UP).for_each(|_| battle.frame(&mut army));
        let active = if activity == Activity::All { size } else { size / 10 };
        let churn = army.replaced as f64 / (WARM_UP * active) as f64;
        assert!((0.008..0.013).contains(&churn), "{churn} of the entities are replaced in a frame");
        assert!(Kind::ALL.iter().all(|&kind| (0..size as u32).any(|seat| army.kind(seat) == kind)));
        Self { battle, army, _clutter: black_box(clutter) }
    }

    fn frame(&mut self) {
        self.battle.frame(&mut self.army);
    }
}
