//! Passes a program's *corrections* on to the runs that it does not hold.
//!
//! A correction is a call of `Replay::set_input`, as when the real input of a past tick arrives. A
//! branch that has inherited that tick's input needs the correction too.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::debug::lock;
use crate::replay::{Replay, Watcher};

/// How many corrections are remembered. A branch needs only those that came while it was being
/// made.
const MAX_KEPT: usize = 4096;

/// Where a run's inputs come from: each run that it descends from and then itself, with the last
/// tick whose input that run has given.
#[derive(Clone)]
pub struct Ancestry(Arc<[(usize, u64)]>);

impl Ancestry {
    pub fn of_first_run() -> Self {
        Self([(0, u64::MAX)].into())
    }

    /// The ancestry of the branch `run`, which has this run's inputs up to `last_tick`.
    pub fn of_branch(&self, run: usize, last_tick: u64) -> Self {
        let inherited = self.0.iter().map(|&(ancestor, last)| (ancestor, last.min(last_tick)));
        Self(inherited.chain([(run, u64::MAX)]).collect())
    }

    /// The run that has given the input of `tick`.
    fn giver_of(&self, tick: u64) -> usize {
        self.0.iter().find(|&&(_, last)| tick <= last).expect("the last has no end").0
    }
}

/// Collects the corrections of the replay that the program holds.
pub struct Inbox<I>(Mutex<Vec<(u64, I)>>);

impl<I> Default for Inbox<I> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<I: Clone + Send> Watcher<I> for Inbox<I> {
    fn corrected(&self, tick: u64, input: &I) {
        let input = input.clone();
        lock(&self.0).push((tick, input));
    }
}

/// The latest corrections, oldest first.
pub struct CorrectionLog<I> {
    kept: VecDeque<Correction<I>>,
    /// How many there have been, including those that are no longer kept.
    pub count: usize,
}

struct Correction<I> {
    tick: u64,
    input: I,
    /// The run that had given the input which this replaces.
    giver: usize,
}

impl<I: Clone> CorrectionLog<I> {
    pub fn new() -> Self {
        Self { kept: VecDeque::new(), count: 0 }
    }

    /// Empties the inbox into the log. `held` is the ancestry of the run that was corrected.
    pub fn take_in(&mut self, inbox: &Inbox<I>, held: &Ancestry) {
        self.kept.drain(..self.kept.len().saturating_sub(MAX_KEPT));
        for (tick, input) in lock(&inbox.0).drain(..) {
            self.kept.push_back(Correction { tick, input, giver: held.giver_of(tick) });
            self.count += 1;
        }
    }

    /// Makes those corrections after the first `seen` that concern a run with this ancestry.
    /// Returns whether there were any.
    pub fn apply(&self, seen: usize, replay: &mut Replay<I>, ancestry: &Ancestry) -> bool {
        let unseen = self.kept.range(self.kept.len().saturating_sub(self.count - seen)..);
        let mut has_changed = false;
        for Correction { tick, input, giver } in unseen {
            // This fails if the run does not have the tick, or cannot reach it. Then there is
            // nothing to correct.
            has_changed |= ancestry.giver_of(*tick) == *giver
                && replay.set_input(*tick, input.clone()).is_ok();
        }
        has_changed
    }
}
