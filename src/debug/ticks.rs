//! The set of ticks that a run has, stored as arithmetic progressions. A run that is recorded at a
//! steady interval takes constant memory, however long it is.

use std::ops::{RangeBounds, RangeInclusive};

use crate::time::search::inclusive;

/// The least and the most ticks that a backward search reads at once. A small window finds a recent
/// change quickly, and a large one needs fewer seeks.
const WINDOW_LEN: RangeInclusive<u64> = 16..=1024;

/// Tick numbers in ascending order. The *index* of a tick is its position in that order.
pub struct Ticks(Vec<Stride>);

/// The ticks `first`, `first + step`, `first + 2 * step` and so on. `count` is at least 1.
pub struct Stride {
    pub first: u64,
    pub step: u64,
    pub count: u64,
    /// The index of `first` among all the ticks.
    first_index: u64,
}

impl Ticks {
    pub fn strides(&self) -> &[Stride] {
        &self.0
    }

    /// The number of ticks.
    pub fn len(&self) -> u64 {
        self.0.last().map_or(0, |last| last.first_index + last.count)
    }

    pub fn last(&self) -> Option<u64> {
        self.at(self.len().checked_sub(1)?)
    }

    /// The tick that has this index.
    pub fn at(&self, index: u64) -> Option<u64> {
        let started = self.0.partition_point(|stride| stride.first_index <= index);
        let stride = self.0[..started].last()?;
        let steps = index - stride.first_index;
        (steps < stride.count).then(|| stride.first + steps * stride.step)
    }

    /// The number of ticks below `tick`. If `tick` is in the set, this is its index.
    pub fn count_below(&self, tick: u64) -> u64 {
        let started = self.0.partition_point(|stride| stride.first < tick);
        let Some(stride) = self.0[..started].last() else { return 0 };
        stride.first_index + (tick - stride.first).div_ceil(stride.step).min(stride.count)
    }

    pub fn contains(&self, tick: u64) -> bool {
        self.at(self.count_below(tick)) == Some(tick)
    }

    /// The greatest tick below `tick`, which need not be in the set itself.
    pub fn before(&self, tick: u64) -> Option<u64> {
        self.at(self.count_below(tick).checked_sub(1)?)
    }

    /// The ticks that lie in `range`, in ascending order.
    pub fn range<R: RangeBounds<u64>>(&self, range: R) -> impl Iterator<Item = u64> + use<'_, R> {
        let (first, last) = inclusive(range).into_inner();
        let onward = (self.count_below(first)..).map_while(|index| self.at(index));
        onward.take_while(move |&tick| tick <= last)
    }

    /// The next range to read in a search that goes backward from `origin`. The range ends at
    /// `last`, the latest tick that has not been searched. It has as many ticks as have been
    /// searched so far, within [`WINDOW_LEN`], so the distance covered doubles each time.
    pub fn window(&self, origin: u64, last: u64) -> RangeInclusive<u64> {
        let last_index = self.count_below(last);
        let searched = self.count_below(origin).saturating_sub(last_index);
        let len = searched.clamp(*WINDOW_LEN.start(), *WINDOW_LEN.end());
        self.at(last_index.saturating_sub(len - 1)).unwrap_or(last)..=last
    }
}

/// The range must not be empty.
impl From<RangeInclusive<u64>> for Ticks {
    fn from(ticks: RangeInclusive<u64>) -> Self {
        let (first, last) = ticks.into_inner();
        Self(vec![Stride { first, step: 1, count: last - first + 1, first_index: 0 }])
    }
}

/// The ticks must be strictly ascending.
impl FromIterator<u64> for Ticks {
    fn from_iter<I: IntoIterator<Item = u64>>(ticks: I) -> Self {
        let mut strides = Vec::<Stride>::new();
        for (tick, index) in ticks.into_iter().zip(0..) {
            match strides.last_mut() {
                // The second tick of a stride decides its step.
                Some(last) if last.count == 1 => {
                    *last = Stride { step: tick - last.first, count: 2, ..*last };
                }
                Some(last) if last.count.checked_mul(last.step) == Some(tick - last.first) => {
                    last.count += 1;
                }
                _ => strides.push(Stride { first: tick, step: 1, count: 1, first_index: index }),
            }
        }
        Self(strides)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_give_the_same_answers_as_a_sorted_list() {
        // Every subset of 0..10, and in a third of the cases the greatest tick too.
        for bits in 0..1_u32 << 10 {
            let low = (0..10).filter(|bit| bits >> bit & 1 == 1);
            let list = Vec::from_iter(low.chain((bits % 3 == 0).then_some(u64::MAX)));
            let ticks = Ticks::from_iter(list.iter().copied());
            assert_eq!((ticks.len(), ticks.last()), (list.len() as u64, list.last().copied()));
            for tick in (0..12).chain([u64::MAX]) {
                let (below, rest) = list.split_at(list.partition_point(|&listed| listed < tick));
                assert_eq!(ticks.before(tick), below.last().copied());
                assert_eq!(ticks.contains(tick), list.contains(&tick));
                assert_eq!(Vec::from_iter(ticks.range(tick..)), rest);
            }
        }
    }
}
