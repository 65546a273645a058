//! The ticks that a past has, in room that does not grow with a steady run.

use std::ops::{Bound, RangeBounds, RangeInclusive};

/// A search that goes back reads so many ticks at first, and twice as many each time up to the
/// most.
const WINDOW: RangeInclusive<u64> = 16..=1024;

/// Ascending tick numbers. A tick's *place* is how many come before it.
#[derive(Clone, Default, PartialEq)]
pub struct Ticks(Vec<Stride>);

/// Evenly spaced ticks, and at least one.
#[derive(Clone, Copy, PartialEq)]
pub struct Stride {
    pub first: u64,
    pub step: u64,
    pub count: u64,
    place: u64,
}

impl Ticks {
    pub fn strides(&self) -> &[Stride] {
        &self.0
    }

    pub fn len(&self) -> u64 {
        self.0.last().map_or(0, |last| last.place + last.count)
    }

    pub fn last(&self) -> Option<u64> {
        self.at(self.len().checked_sub(1)?)
    }

    pub fn at(&self, place: u64) -> Option<u64> {
        let stride = self.0[..self.0.partition_point(|it| it.place <= place)].last()?;
        let steps = Some(place - stride.place).filter(|&steps| steps < stride.count)?;
        Some(stride.first + steps * stride.step)
    }

    /// How many are below a number.
    pub fn place(&self, tick: u64) -> u64 {
        let stride = self.0[..self.0.partition_point(|it| it.first < tick)].last();
        stride.map_or(0, |it| it.place + (tick - it.first).div_ceil(it.step).min(it.count))
    }

    pub fn contains(&self, tick: u64) -> bool {
        self.at(self.place(tick)) == Some(tick)
    }

    pub fn before(&self, tick: u64) -> Option<u64> {
        self.at(self.place(tick).checked_sub(1)?)
    }

    pub fn range<R: RangeBounds<u64>>(&self, range: R) -> impl Iterator<Item = u64> + use<'_, R> {
        let start = match range.start_bound() {
            Bound::Included(&tick) => self.place(tick),
            Bound::Excluded(&tick) => self.place(tick) + u64::from(self.contains(tick)),
            Bound::Unbounded => 0,
        };
        (start..).map_while(|place| self.at(place)).take_while(move |tick| range.contains(tick))
    }

    /// What to read next in a search back from `origin`, which has got as far as `last`.
    pub fn window(&self, origin: u64, last: u64) -> RangeInclusive<u64> {
        let origin = self.place(origin);
        let place = self.place(last);
        let len = origin.saturating_sub(place).clamp(*WINDOW.start(), *WINDOW.end());
        self.at(place.saturating_sub(len - 1)).unwrap_or(last)..=last
    }
}

impl From<RangeInclusive<u64>> for Ticks {
    fn from(ticks: RangeInclusive<u64>) -> Self {
        let (first, last) = ticks.into_inner();
        Self(vec![Stride { first, step: 1, count: last - first + 1, place: 0 }])
    }
}

impl FromIterator<u64> for Ticks {
    fn from_iter<I: IntoIterator<Item = u64>>(ticks: I) -> Self {
        let mut strides = Vec::<Stride>::new();
        for (tick, place) in ticks.into_iter().zip(0..) {
            match strides.last_mut() {
                Some(it) if it.count == 1 => (it.step, it.count) = (tick - it.first, 2),
                Some(it) if it.count.checked_mul(it.step) == Some(tick - it.first) => it.count += 1,
                _ => strides.push(Stride { first: tick, step: 1, count: 1, place }),
            }
        }
        Self(strides)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_answer_as_a_list_of_them_does() {
        for bits in 0..1_u32 << 10 {
            let low = (0..10).filter(|at| bits >> at & 1 == 1);
            let list = Vec::from_iter(low.chain((bits % 3 == 0).then_some(u64::MAX)));
            let ticks = Ticks::from_iter(list.iter().copied());
            assert_eq!((ticks.len(), ticks.last()), (list.len() as u64, list.last().copied()));
            for tick in (0..12).chain([u64::MAX]) {
                let (below, rest) = list.split_at(list.partition_point(|&it| it < tick));
                assert_eq!(ticks.before(tick), below.last().copied());
                assert_eq!(ticks.contains(tick), list.contains(&tick));
                assert_eq!(Vec::from_iter(ticks.range(tick..)), rest);
            }
        }
    }
}
