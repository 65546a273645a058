//! The worlds and the edits that a replay keeps, and which of the worlds go first.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::RangeBounds;
use std::sync::Arc;

use super::edits::{Edits, KeptEdit};
use crate::world::{Budget, Measured, Weights, World};

/// A world is wanted while it lies at most this many times its spacing away. A step back then
/// simulates about four ticks.
const REACH: f64 = 4.0;
/// Any distance over this part of the run counts as the same, so the far worlds are evenly spread,
/// and about four times as many as the near ones.
const HORIZON: f64 = 1.0 / 64.0;
/// No tick counts as nearer to the latest than this, so a run that does not look back keeps one
/// world in 16. Keeping one takes longer than a step, which would otherwise reuse its memory while
/// warm.
const NEAREST: u64 = 64;
/// What a checkpoint takes beside its worlds. A tree's nodes are about half full.
const ENTRY_BYTES: usize = 2 * size_of::<(u64, usize)>() + size_of::<([usize; 2], Checkpoint)>();

#[derive(Clone)]
pub struct Checkpoint {
    pub world: World,
    /// If it was edited, what the systems had made.
    pub unedited: Option<World>,
}

impl Checkpoint {
    pub fn new(world: World) -> Self {
        Self { world, unedited: None }
    }

    pub fn outcome(&self) -> &World {
        self.unedited.as_ref().unwrap_or(&self.world)
    }

    fn worlds(&self) -> impl Iterator<Item = &World> {
        [&self.world].into_iter().chain(&self.unedited)
    }
}

/// The first is the start, and the last is as far as the run has been simulated. Those two always
/// stay. The edits are here since they count against the same limit.
#[derive(Clone)]
pub struct Checkpoints {
    /// Two replays have the same pointer at a tick only if they share all up to there.
    by_tick: BTreeMap<u64, Arc<Checkpoint>>,
    edits: Edits,
    /// The tick that was last asked for.
    pub asked: Option<u64>,
    budget: Budget,
    /// Whether the last is kept only until the next one comes, and so is not in the budget.
    is_last_passing: bool,
    /// What the last world that went into the budget added to it. That stands for a passing one.
    added: usize,
}

impl Checkpoints {
    pub fn new(tick: u64, start: World) -> Self {
        let by_tick = [(tick, Checkpoint::new(start).into())].into();
        let (edits, budget) = Default::default();
        Self { by_tick, edits, asked: None, budget, is_last_passing: false, added: 0 }
    }

    /// A copy that has no limit and so counts nothing, with the limit that this has.
    #[cfg(feature = "live")]
    pub fn uncounted(&self) -> (Self, Option<usize>) {
        let by_tick = self.by_tick.clone();
        let budget = self.budget.without_limit();
        (Self { by_tick, edits: self.edits.clone(), budget, ..*self }, self.budget.limit())
    }

    pub fn range(
        &self,
        ticks: impl RangeBounds<u64>,
    ) -> impl DoubleEndedIterator<Item = (u64, &Arc<Checkpoint>)> {
        self.by_tick.range(ticks).map(|(&tick, checkpoint)| (tick, checkpoint))
    }

    pub fn get(&self, tick: u64) -> Option<&Arc<Checkpoint>> {
        self.by_tick.get(&tick)
    }

    pub fn first_tick(&self) -> u64 {
        self.range(..).next().expect("the start stays").0
    }

    /// `tick` is not before the first.
    pub fn at_or_before(&self, tick: u64) -> (u64, &Arc<Checkpoint>) {
        self.range(..=tick).next_back().expect("the start stays")
    }

    pub fn last(&self) -> (u64, &Arc<Checkpoint>) {
        self.at_or_before(u64::MAX)
    }

    pub fn after(&self, tick: u64) -> Option<(u64, Arc<Checkpoint>)> {
        self.range((Excluded(tick), Unbounded)).next().map(|(tick, it)| (tick, it.clone()))
    }

    /// Keeps a world, and drops others for it. `overhead` counts against the limit too.
    pub fn insert(&mut self, tick: u64, checkpoint: Arc<Checkpoint>, overhead: usize) {
        let is_latest = tick > self.last().0;
        if is_latest && mem::take(&mut self.is_last_passing) {
            self.by_tick.pop_last();
        }
        let is_passing = is_latest && checkpoint.unedited.is_none() && !self.wants(tick);
        if is_passing && !self.is_over(overhead) {
            self.by_tick.insert(tick, checkpoint);
            self.is_last_passing = true;
            return;
        }
        self.count_last();
        let before = self.budget.counted();
        checkpoint.worlds().for_each(|world| self.budget.hold(world));
        if is_latest {
            self.added = self.budget.counted() - before;
        }
        let old = self.by_tick.insert(tick, checkpoint);
        old.iter().flat_map(|it| it.worlds()).for_each(|world| self.budget.release(world));
        self.thin(overhead);
    }

    fn count_last(&mut self) {
        if mem::take(&mut self.is_last_passing) {
            let last = self.last().1.clone();
            self.budget.hold(&last.world);
        }
    }

    /// Drops those after `after`, up to and with `last`.
    pub fn remove(&mut self, after: u64, last: u64) {
        while let Some((tick, old)) = self.after(after).filter(|&(tick, _)| tick <= last) {
            self.count_last();
            self.by_tick.remove(&tick);
            old.worlds().for_each(|world| self.budget.release(world));
        }
    }

    pub fn edits(&self) -> &Edits {
        &self.edits
    }

    pub fn add_edit(&mut self, tick: u64, edit: KeptEdit) {
        self.budget.hold(&*edit.changes);
        self.edits.push(tick, edit);
    }

    pub fn remove_edits(&mut self, tick: u64) {
        self.edits.at(tick).iter().for_each(|edit| self.budget.release(&*edit.changes));
        self.edits.remove(tick);
    }

    /// Takes over the edits of a later state of the same replay.
    #[cfg(feature = "live")]
    pub fn set_edits(&mut self, edits: &Edits) {
        if !self.edits.is_shared_with(edits) {
            edits.all().for_each(|edit| self.budget.hold(edit));
            self.edits.all().for_each(|edit| self.budget.release(edit));
            self.edits = edits.clone();
        }
    }

    pub fn wants(&self, tick: u64) -> bool {
        self.worth()(tick) >= 1.0
    }

    /// Drops those that are not wanted, and then the least wanted until the limit is kept.
    pub fn thin(&mut self, overhead: usize) {
        let worth = self.worth();
        let last = self.last().0;
        loop {
            let spare = self.range(..last).skip(1);
            let least =
                spare.map(|(tick, _)| (worth(tick), tick)).min_by(|a, b| a.0.total_cmp(&b.0));
            let is_over = self.is_over(overhead);
            let Some((_, tick)) = least.filter(|it| is_over || it.0 < 1.0) else { return };
            self.remove(tick - 1, tick);
        }
    }

    pub fn keep_to_limit(&mut self, overhead: usize) {
        if self.budget.is_exceeded(overhead + self.own_bytes() + self.passing_bytes()) {
            self.thin(overhead);
        }
    }

    /// It leaves room for a passing world.
    fn is_over(&self, overhead: usize) -> bool {
        self.budget.is_exceeded(overhead + self.own_bytes() + ENTRY_BYTES + self.added)
    }

    /// How much the world of a tick is wanted. Its *spacing* is the largest power of two that
    /// divides its place in the run, so the ticks that are wanted far away are among those wanted
    /// near by.
    fn worth(&self) -> impl Fn(u64) -> f64 + use<> {
        let first = self.first_tick();
        let last = self.last().0;
        let asked = self.asked;
        let horizon = (last - first) as f64 * HORIZON;
        move |tick| {
            let place = tick - first;
            let to_latest = tick.abs_diff(last).max(NEAREST);
            let distance = asked.map_or(to_latest, |asked| tick.abs_diff(asked).min(to_latest));
            REACH * (place & place.wrapping_neg()) as f64 / (distance as f64).min(horizon)
        }
    }

    pub fn set_byte_limit(&mut self, bytes: Option<usize>) {
        self.count_last();
        self.budget.set(bytes, held(&self.by_tick, &self.edits));
    }

    pub fn set_weights(&mut self, weights: Weights) {
        self.count_last();
        self.budget.set_weights(weights, held(&self.by_tick, &self.edits));
    }

    pub fn bytes(&self) -> usize {
        let held = held(&self.by_tick, &self.edits);
        self.budget.bytes(held).saturating_add(self.own_bytes() + self.passing_bytes())
    }

    fn passing_bytes(&self) -> usize {
        if self.is_last_passing && self.budget.counted() > 0 { self.added } else { 0 }
    }

    fn own_bytes(&self) -> usize {
        self.by_tick.len() * ENTRY_BYTES
    }
}

/// All that counts against the limit.
fn held<'a>(
    by_tick: &'a BTreeMap<u64, Arc<Checkpoint>>,
    edits: &'a Edits,
) -> impl Iterator<Item = &'a dyn Measured> {
    let worlds = by_tick.values().flat_map(|checkpoint| checkpoint.worlds());
    worlds.map(|world| world as &dyn Measured).chain(edits.all().map(|edit| edit as _))
}
