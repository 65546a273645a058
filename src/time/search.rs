//! Searches over a series of worlds by tick, written once for timelines, replays and recordings.
//!
//! Each of those implements [`Past`], and its public search methods call the functions here.

use std::fmt::Debug;
use std::ops::{Bound, RangeBounds, RangeInclusive};

use crate::change::Diff;
use crate::component::same;
use crate::world::World;

/// The result of `bisect` on a [`Timeline`](crate::Timeline), a [`Replay`](crate::Replay) or a
/// recording. A world has the *fault* if the predicate that was given to `bisect` holds for it.
///
/// ```
/// use stillframe::{Bisection, Timeline, World};
///
/// let mut timeline = Timeline::new();
/// for tick in 0..10_u64 {
///     timeline.record(tick, World::new().edit(|draft| draft.set_resource(tick * tick)));
/// }
/// let found = timeline.bisect(.., |world| world.resource() > Some(&50_u64));
/// assert_eq!(found, Bisection::Found { last_good: 7, first_bad: 8 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bisection {
    /// The fault appears between two consecutive recorded ticks.
    Found {
        /// The last tick without the fault.
        last_good: u64,
        /// The first tick with the fault.
        first_bad: u64,
    },
    /// The first tick of the range has the fault.
    BadFromStart,
    /// The last tick of the range does not have the fault, or the range holds no tick.
    NeverBad,
}

/// A series of worlds that can be read by tick.
///
/// The caller of a search says which ticks to look at. They must be in ascending order, and the
/// past must have a world for each.
pub trait Past {
    /// Why a world could not be read.
    type Error;

    /// The world at the end of `tick`.
    fn world(&mut self, tick: u64) -> Result<World, Self::Error>;

    /// Calls `visit` with the world of each tick in turn, and returns the first `Some` that it
    /// gives. A past should override this if it can read consecutive ticks more quickly than one by
    /// one.
    fn scan<T>(
        &mut self,
        ticks: impl IntoIterator<Item = u64>,
        mut visit: impl FnMut(u64, &World) -> Option<T>,
    ) -> Result<Option<T>, Self::Error> {
        for tick in ticks {
            if let Some(answer) = visit(tick, &self.world(tick)?) {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }
}

/// Finds by binary search the tick at which `is_bad` starts to hold, assuming that it then holds
/// for all later ticks.
///
/// The search reads only a few ticks, so instead of a list it takes their `count`, and `tick_at`,
/// which gives the tick at each position in `0..count`.
pub fn bisect<P: Past>(
    past: &mut P,
    count: usize,
    tick_at: impl Fn(usize) -> u64,
    mut is_bad: impl FnMut(&World) -> bool,
) -> Result<Bisection, P::Error> {
    let mut is_bad_at = |position: usize| Ok(is_bad(&past.world(tick_at(position))?));
    if count > 0 && is_bad_at(0)? {
        return Ok(Bisection::BadFromStart);
    }
    if count < 2 || !is_bad_at(count - 1)? {
        return Ok(Bisection::NeverBad);
    }
    // The world at position `good` never has the fault, and the world at `bad` always has it.
    let mut good = 0;
    let mut bad = count - 1;
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if is_bad_at(middle)? { bad = middle } else { good = middle }
    }
    Ok(Bisection::Found { last_good: tick_at(good), first_bad: tick_at(bad) })
}

/// The first tick at which `is_bad` holds.
pub fn find<P: Past>(
    past: &mut P,
    ticks: impl IntoIterator<Item = u64>,
    mut is_bad: impl FnMut(&World) -> bool,
) -> Result<Option<u64>, P::Error> {
    past.scan(ticks, |tick, world| is_bad(world).then_some(tick))
}

/// The result of `value` at the first tick, and at each tick where the result changes.
pub fn changes<P: Past, V: PartialEq + Debug>(
    past: &mut P,
    ticks: impl IntoIterator<Item = u64>,
    mut value: impl FnMut(&World) -> V,
) -> Result<Vec<(u64, V)>, P::Error> {
    let mut changes = Vec::new();
    past.scan(ticks, |tick, world| {
        let now = value(world);
        if has_changed(changes.last().map(|(_, last)| last), Some(&now)) {
            changes.push((tick, now));
        }
        // Never stop the scan early.
        None::<()>
    })?;
    Ok(changes)
}

/// Whether a value has appeared, gone or become another, by the rule of a world's `==`, under which
/// a NaN is the same as a copy of itself.
pub fn has_changed<V: PartialEq + Debug>(before: Option<&V>, after: Option<&V>) -> bool {
    match (before, after) {
        (Some(before), Some(after)) => !same(before, after),
        _ => before.is_some() != after.is_some(),
    }
}

/// The first tick at which `differ` holds for the worlds of two pasts, with the diff from our world
/// to theirs.
pub fn divergence<P: Past>(
    ours: &mut P,
    theirs: &mut impl Past<Error = P::Error>,
    ticks: impl IntoIterator<Item = u64>,
    mut differ: impl FnMut(&World, &World) -> Result<bool, P::Error>,
) -> Result<Option<(u64, Diff)>, P::Error> {
    let mut compare = |tick, ours: &World| {
        let theirs = theirs.world(tick)?;
        Ok(differ(ours, &theirs)?.then(|| (tick, ours.diff(&theirs))))
    };
    // `transpose` turns an error from `compare` into an answer, so that it ends the scan too.
    ours.scan(ticks, |tick, ours| compare(tick, ours).transpose())?.transpose()
}

/// Converts any range of ticks to an inclusive range. If `ticks` is empty, so is the result, and
/// its two ends then need not be near the original bounds.
pub fn inclusive(ticks: impl RangeBounds<u64>) -> RangeInclusive<u64> {
    let first = match ticks.start_bound() {
        Bound::Included(&tick) => Some(tick),
        Bound::Excluded(&tick) => tick.checked_add(1),
        Bound::Unbounded => Some(0),
    };
    let last = match ticks.end_bound() {
        Bound::Included(&tick) => Some(tick),
        Bound::Excluded(&tick) => tick.checked_sub(1),
        Bound::Unbounded => Some(u64::MAX),
    };
    // A bound that overflows, as in `..0`, leaves no tick.
    let (first, last) = first.zip(last).unwrap_or((1, 0));
    first..=last
}
