//! Searches through the ticks of a replay: when a fault began, when and why a value changed, and
//! where two replays diverge.
//!
//! A *checkpoint* is a world that the replay has cached. An *edit* is a change made to a tick's
//! world after its systems have run.

use std::ops::{RangeBounds, RangeInclusive};
use std::sync::Arc;

use super::error::{ReplayError, Result};
use super::run::Replay;
use crate::change::Diff;
use crate::component::{Component, same};
use crate::storage::Likeness;
use crate::time::search::{self, Bisection, Past};
use crate::world::World;

/// When a value last changed, and which system changed it. [`Replay::last_change`] returns it.
///
/// ```
/// use stillframe::{Replay, World};
///
/// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
/// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
/// #     Ok(())
/// # });
/// // `sum()` is a schedule that adds each input to the resource `u32`.
/// let mut replay = Replay::new(sum(), World::new());
/// for input in [1, 5, 0, 0] {
///     _ = replay.advance(input)?;
/// }
/// let change = replay.last_change(4, |world| world.resource::<u32>().copied())?.unwrap();
/// assert_eq!((change.tick, change.system.as_deref()), (2, Some("sum")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct LastChange {
    /// The tick in which the value last changed.
    pub tick: u64,
    /// The last system that changed the value in that tick, or `None` if an [edit](Replay::edit)
    /// changed it.
    pub system: Option<String>,
}

/// Searching. A range may extend beyond the replay's ticks.
impl<I: Clone> Replay<I> {
    /// Finds the tick at which a fault first appears, by binary search with O(log t) seeks among
    /// `t` ticks. Once `is_bad` holds at a tick, it must hold at all later ones.
    ///
    /// ```
    /// use stillframe::{Bisection, Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// for _ in 0..1000 {
    ///     _ = replay.advance(1)?;
    /// }
    /// let found = replay.bisect(.., |world| world.resource() > Some(&700_u32))?;
    /// assert_eq!(found, Bisection::Found { last_good: 700, first_bad: 701 });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn bisect(
        &mut self,
        ticks: impl RangeBounds<u64>,
        is_bad: impl FnMut(&World) -> bool,
    ) -> Result<Bisection> {
        let ticks = self.clamp(ticks);
        search::bisect(self, ticks.clone().count(), |at| ticks.start() + at as u64, is_bad)
    }

    /// The first tick in a range at which `is_bad` holds. It simulates each tick in turn, so unlike
    /// [`bisect`](Self::bisect) it also finds a fault that later disappears.
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// for _ in 0..100 {
    ///     _ = replay.advance(3)?;
    /// }
    /// assert_eq!(replay.find(.., |world| world.resource() == Some(&42_u32))?, Some(14));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn find(
        &mut self,
        ticks: impl RangeBounds<u64>,
        is_bad: impl FnMut(&World) -> bool,
    ) -> Result<Option<u64>> {
        search::find(self, self.clamp(ticks), is_bad)
    }

    /// The history of a value: the value at the first tick of a range, and at each tick where it
    /// changed. `value` reads it from a world, and may return a component, a field, a resource, a
    /// parent or a sum. Every tick of the range is simulated.
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// for input in [0, 5, 0, 2] {
    ///     _ = replay.advance(input)?;
    /// }
    /// let sums = replay.changes(1.., |world| world.resource::<u32>().copied())?;
    /// assert_eq!(sums, [(1, Some(0)), (2, Some(5)), (4, Some(7))]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn changes<V: Component>(
        &mut self,
        ticks: impl RangeBounds<u64>,
        value: impl FnMut(&World) -> V,
    ) -> Result<Vec<(u64, V)>> {
        search::changes(self, self.clamp(ticks), value)
    }

    /// Finds the last tick up to `tick` that changed a value, and the system that changed it.
    /// Returns `None` if the value has not changed since the start. It simulates all ticks back to
    /// the change.
    ///
    /// ```
    /// use stillframe::{Draft, Replay, Schedule};
    ///
    /// let schedule = Schedule::<u32>::new().system("hit", |draft, tick| {
    ///     draft.query_mut::<&mut u32>().for_each(|hp| *hp -= tick.input);
    ///     Ok(())
    /// });
    /// let mut draft = Draft::new();
    /// let knight = draft.spawn((100_u32,));
    /// let mut replay = Replay::new(schedule, draft.finish());
    /// for damage in [0, 30, 0, 0] {
    ///     _ = replay.advance(damage)?;
    /// }
    ///
    /// let cause = replay.last_change(4, |world| world.get::<u32>(knight).copied())?.unwrap();
    /// assert_eq!((cause.tick, cause.system.as_deref()), (2, Some("hit")));
    /// # Ok::<(), stillframe::ReplayError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn last_change<V: Component>(
        &mut self,
        tick: u64,
        mut value: impl FnMut(&World) -> V,
    ) -> Result<Option<LastChange>> {
        self.check_tick(tick)?;
        // Simulation only goes forward, so search back one interval between checkpoints at a time.
        let mut end = tick;
        while end > self.first_tick() {
            let (start, _) = self.checkpoints.at_or_before(end - 1);
            // `changes` always lists the value at `start`, which is not a change.
            let last = self.changes(start..=end, &mut value)?.pop();
            if let Some((tick, new_value)) = last.filter(|&(tick, _)| tick > start) {
                let system = self.system_that_set(tick, &new_value, value)?;
                return Ok(Some(LastChange { tick, system }));
            }
            end = start;
        }
        // No system has changed the value, but an edit of the start may have.
        let (_, start) = self.checkpoints.at_or_before(end);
        let is_edited = !same(&value(start.before_edits()), &value(&start.world));
        Ok(is_edited.then_some(LastChange { tick: end, system: None }))
    }

    /// The first tick that both replays have and at which their worlds differ, with the diff from
    /// this replay's world to the other's. It skips most of the past that two forks share, and
    /// simulates the remaining ticks in both.
    ///
    /// If either replay has been given a registry, worlds are compared by their fingerprints, so
    /// transient components do not count. Otherwise they are compared by `==` and by their `Debug`
    /// texts, which is far slower. The diff is empty if the worlds differ only as `0.0` and `-0.0`
    /// do, or in [the ids that they issue](World::issues_same_ids).
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// for _ in 0..100 {
    ///     _ = replay.advance(1)?;
    /// }
    /// let mut other = replay.fork();
    /// other.set_input(60, 2)?;
    /// assert_eq!(replay.divergence(&mut other)?.map(|(tick, _diff)| tick), Some(60));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at), for either.
    pub fn divergence(&mut self, other: &mut Self) -> Result<Option<(u64, Diff)>> {
        let shared = self.last_shared(other);
        let ticks = self.clamp(shared.unwrap_or(other.first_tick())..=other.last_tick());
        // A hasher caches the last world that it saw. With one hasher for each replay, a tick costs
        // only what has changed since the tick before.
        let hasher = self.hasher.as_ref().or(other.hasher.as_ref());
        let mut hashers = hasher.map(|hasher| [hasher.without_cache(), hasher.without_cache()]);
        search::divergence(self, other, ticks, |ours, theirs| {
            let digests = hashers.as_mut().map(|[a, b]| (a.digest(ours), b.digest(theirs)));
            Ok(match digests {
                Some((Ok(ours), Ok(theirs))) => ours.whole != theirs.whole,
                _ => ours.rerun_differences(theirs, Likeness::Identical).is_some(),
            })
        })
    }

    /// The last tick at which two forks share a checkpoint. Their pasts agree at least up to that
    /// tick.
    pub(crate) fn last_shared(&self, other: &Self) -> Option<u64> {
        let is_shared = |&(tick, ours): &(u64, &Arc<_>)| {
            other.checkpoints.get(tick).is_some_and(|theirs| Arc::ptr_eq(ours, theirs))
        };
        self.checkpoints.range(..).rfind(is_shared).map(|(tick, _)| tick)
    }

    /// Given that `tick` changed a value to `new_value`, returns the name of the last system or
    /// observer that changed it. Returns `None` if an edit of the tick gave it that value.
    fn system_that_set<V: Component>(
        &mut self,
        tick: u64,
        new_value: &V,
        mut value: impl FnMut(&World) -> V,
    ) -> Result<Option<String>> {
        let is_edited = !self.checkpoints.edits_at(tick).is_empty();
        if is_edited && !same(&value(self.checkpoint_at(tick)?.before_edits()), new_value) {
            return Ok(None);
        }
        let previous = self.checkpoint_at(tick - 1)?;
        let frame = self.simulate(tick, &previous, &self.inputs[self.input_index(tick)], true)?;
        let mut current = value(&previous.world);
        let mut system = None;
        for stage in frame.stages {
            let after = value(&stage.world);
            if !same(&current, &after) {
                system = Some(stage.name);
            }
            current = after;
        }
        // This simulation was not checked, and may have gone differently from the one before.
        if system.is_none() || !same(&current, new_value) {
            return Err(ReplayError::Diverged {
                tick,
                last_equal_tick: tick - 1,
                components: vec![],
            });
        }
        Ok(system)
    }

    /// Narrows a range to the ticks that the replay has.
    fn clamp(&self, ticks: impl RangeBounds<u64>) -> RangeInclusive<u64> {
        let (first, last) = search::inclusive(ticks).into_inner();
        first.max(self.first_tick())..=last.min(self.last_tick())
    }
}

impl<I: Clone> Past for Replay<I> {
    type Error = ReplayError;

    fn world(&mut self, tick: u64) -> Result<World> {
        self.at(tick)
    }

    /// One pass over all the ticks is much quicker than a seek for each.
    fn scan<T>(
        &mut self,
        ticks: impl IntoIterator<Item = u64>,
        mut visit: impl FnMut(u64, &World) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut ticks = ticks.into_iter().peekable();
        let Some(&first) = ticks.peek() else { return Ok(None) };
        let mut answer = None;
        self.play(Likeness::Equal, first..=self.last_tick(), |tick, checkpoint| {
            // The pass goes through every tick, but `ticks` may skip some.
            answer = ticks.next_if_eq(&tick).and_then(|tick| visit(tick, &checkpoint.world));
            (answer.is_some() || ticks.peek().is_none()).then_some(())
        })?;
        Ok(answer)
    }
}
