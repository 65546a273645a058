//! A replay's *checkpoints*, which are the worlds that it caches, and the policy by which it evicts
//! them.
//!
//! A tick's *spacing* is the largest power of two that divides its offset from the first tick. Its
//! *distance* is how far it lies from the latest tick or from the tick last asked for, whichever is
//! nearer. Its *priority* is proportional to spacing ÷ distance, and it is *wanted* if that is at
//! least 1. So checkpoints are dense around those two ticks, and ever sparser further away.
//!
//! The ticks of the rollback *window*, just before the latest, come before all others.
//!
//! An *edit* is a change made to a tick's world after its systems have run. Edits are kept here
//! too, but are never evicted.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::RangeBounds;
use std::sync::Arc;

use rpds::RedBlackTreeMapSync;

use super::edits::ReplayEdit;
use crate::change::WorldEdit;
use crate::world::{Budget, Measured, Weights, World};

/// A tick is wanted while its distance is at most this many times its spacing. Stepping back by one
/// tick then simulates about four ticks.
const DISTANCE_PER_SPACING: f64 = 4.0;
/// Distances are capped at this fraction of the run's length. So a long run keeps 128 to 256
/// evenly spread checkpoints, beside the near ones.
const MAX_DISTANCE_FRACTION: f64 = 1.0 / 64.0;
/// The distance to the latest tick counts as at least this, so a run that never looks back keeps
/// one world in 16. Keeping a world costs more time than a step, because the next step must then
/// write to fresh memory, instead of reusing memory that is already in the CPU's cache.
const MIN_DISTANCE_TO_LATEST: u64 = 64;
/// The rollback window reaches this far back, until a correction goes further. Netcode usually
/// allows 8.
const USUAL_WINDOW: u64 = 10;
/// A change that lies further back than this is no rollback, but a look at the past.
const MAX_WINDOW: u64 = 128;
/// The window closes after this many ticks without a correction, since its worlds cost time too.
const WINDOW_STAYS_OPEN: u64 = 1024;
/// Half of the evenly spread checkpoints stop being wanted each time that a run doubles in length.
/// Dropping them all at once would stall that tick, so an insertion evicts at most this many.
const MAX_UNWANTED_EVICTIONS: usize = 4;
/// The memory of a checkpoint apart from its worlds: an entry in a map whose nodes are about half
/// full, and an `Arc` with its two counts.
const ENTRY_BYTES: usize = 2 * size_of::<(u64, usize)>() + size_of::<([usize; 2], Checkpoint)>();

/// The world at the end of one tick.
#[derive(Clone)]
pub struct Checkpoint {
    /// The world after the tick's systems and edits.
    pub world: World,
    /// If the tick has edits, the world before them.
    pub unedited: Option<World>,
}

impl Checkpoint {
    /// The checkpoint of a tick that has no edits.
    pub fn new(world: World) -> Self {
        Self { world, unedited: None }
    }

    /// The world as the tick's systems left it, whether or not the tick has edits.
    pub fn before_edits(&self) -> &World {
        self.unedited.as_ref().unwrap_or(&self.world)
    }

    fn worlds(&self) -> impl Iterator<Item = &World> {
        [&self.world].into_iter().chain(&self.unedited)
    }
}

/// The edits of each edited tick, in the order in which they were made. Cloning is O(1).
type EditsByTick = RedBlackTreeMapSync<u64, Vec<ReplayEdit>>;

/// A replay's checkpoints, and its edits, which count against the same byte limit.
///
/// The first checkpoint is the start, and the latest is as far as the run has been simulated. Those
/// two are never evicted. A parameter `overhead` is the bytes of the replay's inputs and hashes,
/// which also count against the limit.
#[derive(Clone)]
pub struct Checkpoints {
    /// Two replays hold the same `Arc` at a tick only if their whole pasts agree up to that tick.
    by_tick: BTreeMap<u64, Arc<Checkpoint>>,
    edits: EditsByTick,
    /// The tick that was last asked for.
    pub focus: Option<u64>,
    /// The tick from which spacings are counted. It stays when the start moves on.
    origin: u64,
    /// How many ticks before the latest are all kept, for a rollback.
    window: u64,
    /// The last tick at which the window is open.
    window_end: u64,
    /// The last tick at which the window is sure to keep its width.
    width_end: u64,
    /// The byte limit, and the running count of the worlds and edits.
    budget: Budget,
    /// Whether the latest checkpoint is kept only until the next one comes. Such a temporary
    /// checkpoint is not in the budget, which saves measuring a world at every tick.
    is_latest_temporary: bool,
    /// By how many bytes the budget grew when it last took in a latest checkpoint. This serves as
    /// the estimated size of a temporary one.
    last_growth: usize,
}

impl Checkpoints {
    /// Only the start, with no byte limit.
    pub fn new(tick: u64, start: World) -> Self {
        Self {
            by_tick: [(tick, Checkpoint::new(start).into())].into(),
            edits: EditsByTick::default(),
            focus: None,
            origin: tick,
            window: 0,
            window_end: 0,
            width_end: 0,
            budget: Budget::default(),
            is_latest_temporary: false,
            last_growth: 0,
        }
    }

    /// The checkpoints in a range of ticks, in ascending order.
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

    /// The last checkpoint at or before `tick`. Panics if `tick` is before the start.
    pub fn at_or_before(&self, tick: u64) -> (u64, &Arc<Checkpoint>) {
        self.range(..=tick).next_back().expect("the start stays")
    }

    pub fn latest(&self) -> (u64, &Arc<Checkpoint>) {
        self.at_or_before(u64::MAX)
    }

    /// The first checkpoint after `tick`.
    pub fn after(&self, tick: u64) -> Option<(u64, Arc<Checkpoint>)> {
        self.range((Excluded(tick), Unbounded)).next().map(|(tick, next)| (tick, next.clone()))
    }

    /// Adds or replaces the checkpoint of a tick, and evicts others as needed.
    pub fn insert(&mut self, tick: u64, checkpoint: Arc<Checkpoint>, overhead: usize) {
        let is_latest = tick > self.latest().0;
        if is_latest && mem::take(&mut self.is_latest_temporary) {
            self.by_tick.pop_last();
        }
        // The fast path for a run that goes forward: most of its worlds are never measured.
        let is_temporary = is_latest && checkpoint.unedited.is_none() && !self.wants(tick);
        if is_temporary && !self.lacks_headroom(overhead) {
            self.by_tick.insert(tick, checkpoint);
            self.is_latest_temporary = true;
            return;
        }
        self.count_latest();
        let before = self.budget.counted();
        checkpoint.worlds().for_each(|world| self.budget.hold(world));
        if is_latest {
            self.last_growth = self.budget.counted() - before;
        }
        if let Some(replaced) = self.by_tick.insert(tick, checkpoint) {
            replaced.worlds().for_each(|world| self.budget.release(world));
        }
        self.evict_some(MAX_UNWANTED_EVICTIONS, overhead);
    }

    /// Opens the window at the tick `last`, and widens it to at least `depth` ticks.
    pub fn open_window(&mut self, last: u64, depth: u64) {
        if depth > MAX_WINDOW {
            return;
        }
        self.window_end = last.saturating_add(WINDOW_STAYS_OPEN);
        // A width that no correction has needed for that long is given up.
        if depth >= self.window || last > self.width_end {
            self.window = depth.max(USUAL_WINDOW);
            self.width_end = self.window_end;
        }
    }

    /// Makes `tick` the start, and drops all checkpoints and edits before it. It must not be after
    /// the latest. `start` becomes its checkpoint, unless it has one.
    pub fn start_at(&mut self, tick: u64, start: Arc<Checkpoint>) {
        if tick == self.latest().0 {
            self.count_latest();
        }
        if let Entry::Vacant(entry) = self.by_tick.entry(tick) {
            entry.insert(start).worlds().for_each(|world| self.budget.hold(world));
        }
        while let Some(entry) = self.by_tick.first_entry().filter(|entry| *entry.key() < tick) {
            entry.remove().worlds().for_each(|world| self.budget.release(world));
        }
        for edited in Vec::from_iter(self.edited_ticks().take_while(|&edited| edited < tick)) {
            self.remove_edits(edited);
        }
    }

    /// If the latest checkpoint is temporary, makes it an ordinary one that the budget counts.
    fn count_latest(&mut self) {
        if mem::take(&mut self.is_latest_temporary) {
            let latest = self.latest().1.clone();
            self.budget.hold(&latest.world);
        }
    }

    /// Removes the checkpoints with `after < tick <= last`.
    pub fn remove(&mut self, after: u64, last: u64) {
        while let Some((tick, old)) = self.after(after).filter(|&(tick, _)| tick <= last) {
            // The budget can release only a world that it has counted.
            self.count_latest();
            self.by_tick.remove(&tick);
            old.worlds().for_each(|world| self.budget.release(world));
        }
    }

    /// The ticks that have edits, in ascending order.
    pub fn edited_ticks(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.edits.keys().copied()
    }

    /// The edits of a tick, in the order in which they were made.
    pub fn edits_at(&self, tick: u64) -> &[ReplayEdit] {
        self.edits.get(&tick).map_or(&[], Vec::as_slice)
    }

    /// Adds an edit after a tick's other edits. The caller must update the affected checkpoints.
    pub fn add_edit(&mut self, tick: u64, edit: ReplayEdit) {
        self.budget.hold(&*edit.changes);
        match self.edits.get_mut(&tick) {
            Some(edits) => edits.push(edit),
            None => self.edits.insert_mut(tick, vec![edit]),
        }
    }

    /// Removes all edits of a tick. The caller must update the affected checkpoints.
    pub fn remove_edits(&mut self, tick: u64) {
        for edit in self.edits.get(&tick).into_iter().flatten() {
            self.budget.release(&*edit.changes);
        }
        self.edits.remove_mut(&tick);
    }

    /// Whether a checkpoint at this tick would be kept, if the byte limit allows.
    pub fn wants(&self, tick: u64) -> bool {
        self.priorities()(tick) >= 1.0
    }

    /// Evicts the checkpoints that are not wanted, and then those with the lowest priority until
    /// there is room under the limit for one more world.
    pub fn evict(&mut self, overhead: usize) {
        self.evict_some(usize::MAX, overhead);
    }

    /// Like [`evict`](Self::evict), but evicts at most `most` checkpoints, unless the limit needs
    /// more room.
    fn evict_some(&mut self, most: usize, overhead: usize) {
        let priority_of = self.priorities();
        let latest = self.latest().0;
        for evicted in 0.. {
            let evictable = self.range(..latest).skip(1).map(|(tick, _)| (priority_of(tick), tick));
            match evictable.min_by(|(a, _), (b, _)| a.total_cmp(b)) {
                Some((priority, tick))
                    if (priority < 1.0 && evicted < most) || self.lacks_headroom(overhead) =>
                {
                    self.remove(tick - 1, tick);
                }
                _ => return,
            }
        }
    }

    /// Like [`evict`](Self::evict), but does nothing, in O(1), unless the limit is exceeded.
    pub fn enforce_limit(&mut self, overhead: usize) {
        if self.budget.is_exceeded(overhead + self.uncounted_bytes()) {
            self.evict(overhead);
        }
    }

    /// Whether a temporary checkpoint on top of the counted ones would exceed the limit.
    fn lacks_headroom(&self, overhead: usize) -> bool {
        let entries = (self.by_tick.len() + 1) * ENTRY_BYTES;
        self.budget.is_exceeded(overhead + entries + self.last_growth)
    }

    /// Returns a function from a tick to its priority. The ticks that are wanted far away are a
    /// subset of those wanted nearby, so a run that moves on never needs a world that it evicted.
    fn priorities(&self) -> impl Fn(u64) -> f64 + use<> {
        let first = self.first_tick();
        let latest = self.latest().0;
        let focus = self.focus;
        let max_distance = (latest - first) as f64 * MAX_DISTANCE_FRACTION;
        let origin = self.origin;
        let window = (latest < self.window_end).then_some(self.window);
        move |tick| {
            // A later tick is one that is about to become the latest.
            let age = latest.saturating_sub(tick);
            if window.is_some_and(|window| age <= window) {
                return f64::MAX / (1 + age) as f64;
            }
            let offset = tick - origin;
            // The lowest set bit.
            let spacing = offset & offset.wrapping_neg();
            let to_latest = tick.abs_diff(latest).max(MIN_DISTANCE_TO_LATEST);
            let distance = focus.map_or(to_latest, |focus| tick.abs_diff(focus).min(to_latest));
            let priority =
                DISTANCE_PER_SPACING * spacing as f64 / (distance as f64).min(max_distance);
            // A distance may be 0, and even then the window comes first.
            priority.min(f32::MAX.into())
        }
    }

    /// Changes the limit. It evicts nothing.
    pub fn set_byte_limit(&mut self, bytes: Option<usize>) {
        self.count_latest();
        self.budget.set(bytes, contents(&self.by_tick, &self.edits));
    }

    /// Changes the weights, which estimate the heap memory that values own. If there is a limit, it
    /// measures everything again. It evicts nothing.
    pub fn set_weights(&mut self, weights: Weights) {
        self.count_latest();
        self.budget.set_weights(weights, contents(&self.by_tick, &self.edits));
    }

    /// The heap memory of the checkpoints and the edits. O(1) if there is a limit.
    pub fn bytes(&self) -> usize {
        let counted = self.budget.bytes(contents(&self.by_tick, &self.edits));
        counted.saturating_add(self.uncounted_bytes())
    }

    /// The memory that the budget does not count: the map's entries, and a temporary world.
    fn uncounted_bytes(&self) -> usize {
        // With no limit there is no running count, and `Budget::bytes` measures every world.
        let is_uncounted = self.is_latest_temporary && self.budget.counted() > 0;
        self.by_tick.len() * ENTRY_BYTES + if is_uncounted { self.last_growth } else { 0 }
    }
}

/// Sharing with the live viewer.
#[cfg(feature = "live")]
impl Checkpoints {
    /// Returns a copy that has no byte limit, together with the limit of `self`. Without a limit
    /// there is no running count to clone, so the copy is cheap.
    pub fn without_limit(&self) -> (Self, Option<usize>) {
        let by_tick = self.by_tick.clone();
        let budget = self.budget.without_limit();
        (Self { by_tick, edits: self.edits.clone(), budget, ..*self }, self.budget.limit())
    }

    /// Replaces the edits by those of `later`, which is a later state of the same replay.
    pub fn copy_edits_from(&mut self, later: &Self) {
        if !self.edits.ptr_eq(&later.edits) {
            all_changes(&later.edits).for_each(|changes| self.budget.hold(changes));
            all_changes(&self.edits).for_each(|changes| self.budget.release(changes));
            self.edits = later.edits.clone();
        }
    }
}

/// The changes of every edit of every tick.
fn all_changes(edits: &EditsByTick) -> impl Iterator<Item = &WorldEdit> {
    edits.values().flatten().map(|edit| &*edit.changes)
}

/// Every world and every edit, for a budget to measure.
fn contents<'a>(
    by_tick: &'a BTreeMap<u64, Arc<Checkpoint>>,
    edits: &'a EditsByTick,
) -> impl Iterator<Item = &'a dyn Measured> {
    let worlds = by_tick.values().flat_map(|checkpoint| checkpoint.worlds());
    worlds.map(|world| world as &dyn Measured).chain(all_changes(edits).map(|edit| edit as _))
}
