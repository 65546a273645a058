//! [`Timeline`], which keeps a world in memory for each recorded tick, within optional limits.

use std::convert::Infallible;
use std::mem;
use std::ops::{Range, RangeBounds};

use imbl::Vector;

use super::search::{self, Bisection, Past};
use crate::change::Diff;
use crate::component::Component;
use crate::id::EntityId;
use crate::storage::Likeness;
use crate::world::{Budget, Weights, World};

/// Worlds by tick, for rollback and debugging. There may be gaps between the ticks.
///
/// Each world keeps the id allocator that it had when it was recorded, so simulating again from it
/// issues the same ids. Finding a tick takes O(log t), where `t` is the number of recorded ticks.
///
/// ```
/// use stillframe::{Bisection, Timeline, World};
///
/// let mut timeline = Timeline::new();
/// for tick in 0..100 {
///     timeline.record(tick, World::new().edit(|draft| draft.set_resource(tick * tick)));
/// }
/// let found = timeline.bisect(.., |world| world.resource::<u64>() > Some(&1000));
/// assert_eq!(found, Bisection::Found { last_good: 31, first_bad: 32 });
/// ```
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// Each tick with its world, in ascending order. The vector is persistent, so forks share it.
    frames: Vector<(u64, World)>,
    /// How many of the latest tick numbers to keep, whether or not they were recorded.
    tick_limit: Option<u64>,
    /// The byte limit, and under a limit, a running count of the bytes that the worlds hold.
    budget: Budget,
}

/// Recording and going back.
impl Timeline {
    /// An empty timeline without limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps `world` for `tick`. Any world at that tick or a later one is dropped first. Amortised
    /// O(1), plus under a byte limit the time to count the pages that changed.
    pub fn record(&mut self, tick: u64, world: World) {
        if self.frames.back().is_some_and(|&(last, _)| last >= tick) {
            self.truncate(self.positions(tick..).start);
        }
        self.budget.hold(&world);
        self.frames.push_back((tick, world));
        self.trim();
    }

    /// Drops the ticks after `tick`, and returns the latest remaining tick with its world. If no
    /// tick would remain, it drops nothing and returns `None`.
    ///
    /// ```
    /// use stillframe::{Timeline, World};
    ///
    /// let mut timeline = Timeline::new();
    /// (0..10).for_each(|tick| timeline.record(tick * 10, World::new()));
    /// let (tick, _world) = timeline.rewind(35).unwrap();
    /// assert_eq!((tick, timeline.len()), (30, 4));
    /// ```
    pub fn rewind(&mut self, tick: u64) -> Option<(u64, World)> {
        let latest = self.at_or_before(tick)?;
        self.truncate(self.positions(..=tick).end);
        Some(latest)
    }

    /// A new timeline with the same limits and the ticks up to and including `tick`, for continuing
    /// differently from there. The two timelines share those ticks and their worlds. O(log t), but
    /// under a byte limit it measures all the worlds.
    #[must_use]
    pub fn fork(&self, tick: u64) -> Self {
        let frames = self.frames.take(self.positions(..=tick).end);
        let budget = self.budget.for_collection(self.range(..=tick).map(|(_, world)| world));
        let mut fork = Self { frames, tick_limit: self.tick_limit, budget };
        fork.trim();
        fork
    }

    /// From now on keeps only the last `ticks` tick numbers, counting those that were not recorded.
    /// `None` removes the limit. The latest world always stays.
    ///
    /// ```
    /// use stillframe::{Timeline, World};
    ///
    /// let mut timeline = Timeline::new();
    /// timeline.set_tick_limit(Some(60));
    /// (0..1000).for_each(|tick| timeline.record(tick, World::new()));
    /// assert!(timeline.at(939).is_none() && timeline.at(940).is_some());
    /// ```
    pub fn set_tick_limit(&mut self, ticks: Option<u64>) {
        self.tick_limit = ticks;
        self.trim();
    }

    /// Drops the oldest ticks to keep [`heap_bytes`](Self::heap_bytes) at most `bytes`. The latest
    /// world always stays. Setting a limit where there was none measures all worlds.
    pub fn set_byte_limit(&mut self, bytes: Option<usize>) {
        self.budget.set(bytes, self.frames.iter().map(|(_, world)| world));
        self.trim();
    }

    /// From now on uses `weights` to count the memory that values own. Under a byte limit it
    /// measures all worlds again.
    pub fn set_weights(&mut self, weights: Weights) {
        self.budget.set_weights(weights, self.frames.iter().map(|(_, world)| world));
        self.trim();
    }

    /// The bytes that all worlds hold, using the [weights](Self::set_weights) and counting each
    /// shared page once. O(1) under a byte limit, and otherwise linear in the result.
    pub fn heap_bytes(&self) -> usize {
        let worlds = self.frames.iter().map(|(_, world)| world);
        self.budget.bytes(worlds).saturating_add(self.overhead())
    }

    /// The bytes that the list of ticks takes, apart from the contents of the worlds.
    fn overhead(&self) -> usize {
        self.len() * size_of::<(u64, World)>()
    }

    /// Drops the latest ticks until at most `len` remain.
    fn truncate(&mut self, len: usize) {
        while self.len() > len
            && let Some((_, world)) = self.frames.pop_back()
        {
            self.budget.release(&world);
        }
    }

    /// Drops the oldest ticks until the limits are met, or only one tick remains.
    fn trim(&mut self) {
        while self.len() > 1
            && self.is_over_limit()
            && let Some((_, world)) = self.frames.pop_front()
        {
            self.budget.release(&world);
        }
    }

    /// Whether either limit is exceeded. The timeline must not be empty.
    fn is_over_limit(&self) -> bool {
        let span = self.frames[self.len() - 1].0 - self.frames[0].0;
        self.tick_limit.is_some_and(|limit| span >= limit)
            || self.budget.is_exceeded(self.overhead())
    }
}

/// Reading and searching.
impl Timeline {
    /// The number of recorded ticks. O(1).
    pub fn len(&self) -> usize {
        self.frames.len()
    }

    /// Whether no tick is recorded. O(1).
    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    /// The world at exactly this tick.
    pub fn at(&self, tick: u64) -> Option<World> {
        self.range(tick..=tick).next().map(|(_, world)| world.clone())
    }

    /// The latest recorded tick that is not after `tick`, and its world.
    ///
    /// ```
    /// use stillframe::{Timeline, World};
    ///
    /// let mut timeline = Timeline::new();
    /// [0, 60, 120].into_iter().for_each(|tick| timeline.record(tick, World::new()));
    /// assert_eq!(timeline.at_or_before(100).map(|(tick, _world)| tick), Some(60));
    /// ```
    pub fn at_or_before(&self, tick: u64) -> Option<(u64, World)> {
        self.range(..=tick).next_back().map(|(tick, world)| (tick, world.clone()))
    }

    /// The recorded ticks in a range, ascending, with their worlds. O(log t) for each item.
    pub fn range(
        &self,
        ticks: impl RangeBounds<u64>,
    ) -> impl DoubleEndedIterator<Item = (u64, &World)> + ExactSizeIterator {
        self.positions(ticks).map(|at| &self.frames[at]).map(|(tick, world)| (*tick, world))
    }

    /// Finds the tick in a range at which `is_bad` starts to hold, assuming that it then holds for
    /// all later ticks. This is a binary search, with O(log t) calls of `is_bad`.
    pub fn bisect(
        &self,
        ticks: impl RangeBounds<u64>,
        is_bad: impl FnMut(&World) -> bool,
    ) -> Bisection {
        let positions = self.positions(ticks);
        let tick_at = |at| self.frames[positions.start + at].0;
        let Ok(found) = search::bisect(&mut &*self, positions.len(), tick_at, is_bad);
        found
    }

    /// The first tick in a range at which `is_bad` holds. It tries each tick in turn, so unlike
    /// [`bisect`](Self::bisect) it also finds a fault that later goes away.
    ///
    /// ```
    /// use stillframe::{Timeline, World};
    ///
    /// let mut timeline = Timeline::new();
    /// for (tick, weather) in (0..).zip(["sun", "storm", "sun"]) {
    ///     timeline.record(tick, World::new().edit(|draft| draft.set_resource(weather)));
    /// }
    /// assert_eq!(timeline.find(.., |world| world.resource() == Some(&"storm")), Some(1));
    /// ```
    pub fn find(
        &self,
        ticks: impl RangeBounds<u64>,
        is_bad: impl FnMut(&World) -> bool,
    ) -> Option<u64> {
        let Ok(found) = search::find(&mut &*self, self.range(ticks).map(|(tick, _)| tick), is_bad);
        found
    }

    /// The values that an entity's `T` has had: the first tick at which the entity has a `T`, and
    /// then each tick at which the value changed, with `None` if it was removed. One look-up per
    /// tick.
    ///
    /// ```
    /// use stillframe::{Draft, Timeline};
    ///
    /// let mut timeline = Timeline::new();
    /// let mut draft = Draft::new();
    /// let ship = draft.spawn((0_u32,));
    /// for (tick, health) in (0..).zip([9_u32, 9, 4, 4]) {
    ///     draft.set(ship, health)?;
    ///     timeline.record(tick, draft.snapshot());
    /// }
    /// assert!(timeline.changes::<u32>(ship).eq([(0, Some(&9)), (2, Some(&4))]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn changes<T: Component>(&self, id: EntityId) -> impl Iterator<Item = (u64, Option<&T>)> {
        // Unlike `search::changes` this is lazy, and it borrows the values from the timeline.
        let mut last = None;
        let values = self.range(..).map(move |(tick, world)| (tick, world.get(id)));
        values.filter(move |&(_, value)| search::has_changed(mem::replace(&mut last, value), value))
    }

    /// The first tick that both timelines have and at which their worlds differ, with the diff from
    /// this timeline's world to the other's. The diff is empty if the worlds differ only in
    /// [the ids that they will issue](World::issues_same_ids). One comparison per tick.
    ///
    /// ```
    /// use stillframe::{Timeline, World};
    ///
    /// let mut ours = Timeline::new();
    /// (0..10).for_each(|tick| ours.record(tick, World::new()));
    /// let mut theirs = ours.fork(5);
    /// theirs.record(6, World::new().edit(|draft| draft.set_resource("storm")));
    /// assert_eq!(ours.divergence(&theirs).map(|(tick, _diff)| tick), Some(6));
    /// ```
    pub fn divergence(&self, other: &Self) -> Option<(u64, Diff)> {
        let common = self.range(..).map(|(tick, _)| tick).filter(|&tick| other.at(tick).is_some());
        // Unlike `==`, this compares the ids to be issued next, and forgives `Opaque`s that each
        // run has made for itself.
        let differ = |a: &World, b: &World| Ok(a.rerun_differences(b, Likeness::Equal).is_some());
        let Ok(found) = search::divergence(&mut &*self, &mut &*other, common, differ);
        found
    }

    /// The positions in `frames` of the recorded ticks that lie in a range.
    fn positions(&self, ticks: impl RangeBounds<u64>) -> Range<usize> {
        let ticks = search::inclusive(ticks);
        let search = |tick| self.frames.binary_search_by_key(tick, |&(recorded, _)| recorded);
        let start = search(ticks.start()).unwrap_or_else(|next| next);
        let end = search(ticks.end()).map_or_else(|next| next, |at| at + 1);
        start..end.max(start)
    }
}

// `Past` takes `&mut self` for the sake of files and replays. Implementing it on a reference lets a
// timeline be searched through `&self`.
impl Past for &Timeline {
    type Error = Infallible;

    fn world(&mut self, tick: u64) -> Result<World, Infallible> {
        Ok(self.at(tick).expect("a search is given recorded ticks"))
    }
}
