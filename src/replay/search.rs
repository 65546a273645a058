//! Finding a fault in a replay.

use std::ops::{RangeBounds, RangeInclusive};
use std::sync::Arc;

use super::error::{ReplayError, Result};
use super::run::Replay;
use crate::change::Diff;
use crate::component::{Component, same};
use crate::simulation::Start;
use crate::storage::Likeness;
use crate::time::search::{self, Bisection, Past};
use crate::world::World;

/// Why a value is what it is, from [`Replay::last_change`].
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
    /// The first tick from which on it has been so.
    pub tick: u64,
    /// The last system that changed it in that tick, or `None` if an [edit](Replay::edit) did.
    pub system: Option<String>,
}

/// Searching. A range may reach past the ticks that there are.
impl<I: Clone> Replay<I> {
    /// Finds where a fault that stays first appears, with O(log t) seeks among `t` ticks.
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
        let ticks = self.within(ticks);
        search::bisect(self, ticks.clone().count(), |at| ticks.start() + at as u64, is_bad)
    }

    /// The first tick in a range at which `is_bad` holds. It simulates each in turn, so unlike
    /// [`bisect`](Self::bisect) it finds a fault that heals.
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
        search::find(self, self.within(ticks), is_bad)
    }

    /// The life of a value: at the first tick of a range, and at each where it changed. `value`
    /// picks it, and it may be a component, a field, a resource, a parent or a sum. It simulates
    /// each tick.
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
        mut value: impl FnMut(&World) -> V,
    ) -> Result<Vec<(u64, V)>> {
        search::changes(self, self.within(ticks), |_, world| value(world))
    }

    /// Why is a value so at `tick`? Gives the last tick up to it that changed the value, and the
    /// system that did, or `None` if it has been so from the start. It simulates the ticks back to
    /// there.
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
        let mut end = tick;
        while end > self.first_tick() {
            let start = self.checkpoints.at_or_before(end - 1).0;
            let last = self.changes(start..=end, &mut value)?.pop().filter(|it| it.0 > start);
            if let Some((tick, result)) = last {
                return Ok(Some(LastChange { tick, system: self.author(tick, &result, value)? }));
            }
            end = start;
        }
        let start = self.checkpoints.at_or_before(end).1;
        let is_edited = !same(&value(start.outcome()), &value(&start.world));
        Ok(is_edited.then_some(LastChange { tick: end, system: None }))
    }

    /// The first tick that both replays have and at which their worlds differ, with the diff from
    /// this one's to the other's. It skips most of what forks share, and simulates the rest in both.
    ///
    /// If either has been given a registry, worlds are compared by their fingerprints, so transient
    /// components do not count. Otherwise they are compared by `==` and by their `Debug` texts,
    /// which is far slower. The diff is empty if they differ only as `0.0` and `-0.0` do, or in
    /// [the ids that they issue](World::issues_same_ids).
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
        let ticks = self.within(shared.unwrap_or(other.first_tick())..=other.last_tick());
        // One for each run, so that each follows its own worlds at the cost of what changes.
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

    /// The last tick up to which two forks are known to be the same.
    pub(crate) fn last_shared(&self, other: &Self) -> Option<u64> {
        let is_shared = |&(tick, ours): &(u64, &Arc<_>)| {
            other.checkpoints.get(tick).is_some_and(|theirs| Arc::ptr_eq(ours, theirs))
        };
        self.checkpoints.range(..).rfind(is_shared).map(|(tick, _)| tick)
    }

    /// The system that made a value `result` in a tick which changed it.
    fn author<V: Component>(
        &mut self,
        tick: u64,
        result: &V,
        mut value: impl FnMut(&World) -> V,
    ) -> Result<Option<String>> {
        let is_edited = !self.checkpoints.edits().at(tick).is_empty();
        if is_edited && !same(&value(self.checkpoint_at(tick)?.outcome()), result) {
            return Ok(None);
        }
        let previous = self.checkpoint_at(tick - 1)?;
        let observed = self.last_observed(tick - 1, &previous)?;
        let start = Start { world: &previous.world, observed: &observed };
        let diffs = self.schedule.trace_from(tick, start, &self.inputs[self.position(tick)])?;
        let author = diffs.iter().rfind(|(_, it)| !same(&value(it.older()), &value(it.newer())));
        let author = author.filter(|(_, diff)| same(&value(diff.newer()), result));
        let diverged =
            ReplayError::Diverged { tick, last_equal_tick: tick - 1, components: vec![] };
        author.map(|&(name, _)| Some(name.into())).ok_or(diverged)
    }

    /// The ticks of a range that the replay has.
    fn within(&self, ticks: impl RangeBounds<u64>) -> RangeInclusive<u64> {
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
        self.play(first..=self.last_tick(), |tick, world| {
            answer = ticks.next_if_eq(&tick).and_then(|tick| visit(tick, world));
            (answer.is_some() || ticks.peek().is_none()).then_some(())
        })?;
        Ok(answer)
    }
}
