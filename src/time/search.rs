//! Searching worlds by tick: bisect, find, changes and divergence, for any kind of past.

use std::fmt::Debug;
use std::ops::{Bound, RangeBounds, RangeInclusive};

use crate::change::Diff;
use crate::component::same;
use crate::world::World;

/// What the `bisect` of a [`Timeline`](crate::Timeline), a [`Replay`](crate::Replay) or a
/// recording found.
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
    /// The fault appears between two recorded ticks that have none between them.
    Found {
        /// The last tick without the fault.
        last_good: u64,
        /// The first tick with it.
        first_bad: u64,
    },
    /// The first tick of the range has the fault.
    BadFromStart,
    /// The last tick of the range does not have it, or the range holds no tick.
    NeverBad,
}

/// Whatever holds worlds by tick. A kind of past says how to read a world, and gets the searches.
///
/// Each search is given the ticks to look at. They ascend, and the past has all of them.
pub trait Past {
    type Error;

    fn world(&mut self, tick: u64) -> Result<World, Self::Error>;

    /// Shows `visit` the world of each tick in turn, until it gives an answer.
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

/// Finds where a fault that stays first appears, by halving. It looks at few of the ticks, so it is
/// given their `count`, and the tick at each position below that.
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

/// What `value` gives at the first tick, and at each tick where that is no longer the same.
pub fn changes<P: Past, V: PartialEq + Debug>(
    past: &mut P,
    ticks: impl IntoIterator<Item = u64>,
    mut value: impl FnMut(u64, &World) -> V,
) -> Result<Vec<(u64, V)>, P::Error> {
    let mut changes = Vec::new();
    past.scan(ticks, |tick, world| {
        let now = value(tick, world);
        if changes.last().is_none_or(|(_, last)| !same(last, &now)) {
            changes.push((tick, now));
        }
        None::<()>
    })?;
    Ok(changes)
}

/// The first tick at which the worlds of two pasts `differ`, with the diff from ours to theirs.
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
    // An error of the other past ends the scan, as an answer does.
    ours.scan(ticks, |tick, ours| compare(tick, ours).transpose())?.transpose()
}

/// The same ticks, by the first and the last.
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
    // A bound beyond the numbers, as in `..0`, leaves no tick.
    let (first, last) = first.zip(last).unwrap_or((1, 0));
    first..=last
}
