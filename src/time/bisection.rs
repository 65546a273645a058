//! The search for the tick at which a fault appears.

use std::ops::Range;

/// What the `bisect` of a [`Timeline`](crate::Timeline) or of a [`Replay`](crate::Replay) found.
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

impl Bisection {
    /// Searches some positions, each of which stands for a `tick`.
    pub(crate) fn search<E>(
        Range { start: mut good, end }: Range<usize>,
        tick: impl Fn(usize) -> u64,
        mut is_bad: impl FnMut(usize) -> Result<bool, E>,
    ) -> Result<Self, E> {
        if good < end && is_bad(good)? {
            return Ok(Self::BadFromStart);
        }
        if end - good < 2 || !is_bad(end - 1)? {
            return Ok(Self::NeverBad);
        }
        let mut bad = end - 1;
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            if is_bad(middle)? { bad = middle } else { good = middle }
        }
        Ok(Self::Found { last_good: tick(good), first_bad: tick(bad) })
    }
}
