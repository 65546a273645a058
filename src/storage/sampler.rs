//! Decides how much of each value's `Debug` text is read to weigh it.
//!
//! Formatting a large list takes about fifty times as long as copying it. So small values are read
//! whole, and of large ones that keep their size only a sample is.

use std::collections::HashSet;
use std::fmt::Debug;

use super::estimate::{Estimate, Layout};
use super::shared_parts::{Visit, with_shared_parts};

/// A text up to this long is always read whole, which takes some microseconds.
const SMALL_TEXT: usize = 2048;
/// At most so many large values in a row take the weight of the last sample.
const MOST_SKIPPED: usize = 31;
/// A smaller value is not worth noting as a second pointer to the same contents.
const LEAST_SHARED_BYTES: usize = 128;

/// What has been seen of the values of one type.
#[derive(Clone)]
pub struct Sampler {
    layout: Layout,
    /// The weight of the last large value that was read whole.
    sample: usize,
    /// How many large values are skipped between samples. It grows while the samples agree.
    interval: usize,
    left_to_skip: usize,
    /// Whether a value has had parts that count themselves. All are then read whole, to find those.
    has_shared_parts: bool,
    /// The contents behind pointers that have been counted for the world at hand.
    pointees: HashSet<u64>,
    /// How the contents of the last sample began, and all of them.
    sampled_pointee: Option<(u64, u64)>,
    /// Whether two samples began alike and went on otherwise, as the contents of a `Box` may.
    has_lookalikes: bool,
}

pub struct Weight {
    pub bytes: usize,
    pub shared_parts: Vec<Visit>,
    /// Whether [`Sampler::read_whole`] would give the same, and quickly. If not, the caller has to
    /// remember the weight.
    pub is_repeatable: bool,
}

impl Sampler {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            sample: 0,
            interval: 0,
            left_to_skip: 0,
            has_shared_parts: false,
            pointees: HashSet::new(),
            sampled_pointee: None,
            has_lookalikes: false,
        }
    }

    /// Call it between worlds. An equal list in the next version may well be a copy.
    pub fn forget_pointees(&mut self) {
        self.pointees.clear();
    }

    pub fn read_whole(&self, value: &dyn Debug) -> Weight {
        let (estimate, shared_parts) = self.read(value, usize::MAX);
        Weight { bytes: estimate.bytes, shared_parts, is_repeatable: true }
    }

    pub fn weigh(&mut self, value: &dyn Debug) -> Weight {
        if self.has_shared_parts {
            return self.read_whole(value);
        }
        let unrepeatable = |bytes| Weight { bytes, shared_parts: Vec::new(), is_repeatable: false };
        let (mut estimate, mut shared_parts) = self.read(value, SMALL_TEXT);
        let is_large = estimate.is_cut;
        if shared_parts.is_empty() {
            // Many entities that point to equal contents most likely share one `Arc`.
            let may_be_shared = estimate.bytes >= LEAST_SHARED_BYTES && !self.has_lookalikes;
            let pointee = estimate.pointee.filter(|_| may_be_shared);
            // A small value is told by all of its contents.
            let pointee =
                pointee.map(|beginning| if is_large { beginning } else { estimate.contents });
            if pointee.is_some_and(|pointee| !self.pointees.insert(pointee)) {
                return unrepeatable(0);
            }
            if is_large && self.left_to_skip > 0 {
                self.left_to_skip -= 1;
                return unrepeatable(self.sample);
            }
        }
        if is_large {
            (estimate, shared_parts) = self.read(value, usize::MAX);
            self.take_sample(&estimate);
        }
        self.has_shared_parts = !shared_parts.is_empty();
        let is_repeatable = !is_large || self.has_shared_parts;
        Weight { bytes: estimate.bytes, shared_parts, is_repeatable }
    }

    fn read(&self, value: &dyn Debug, most_text: usize) -> (Estimate, Vec<Visit>) {
        with_shared_parts(|| Estimate::of(value, self.layout, most_text))
    }

    fn take_sample(&mut self, estimate: &Estimate) {
        let agrees = estimate.bytes.abs_diff(self.sample) <= self.sample / 4;
        let longest = (estimate.text_len / SMALL_TEXT).min(MOST_SKIPPED);
        self.interval = if agrees { (2 * self.interval + 1).min(longest) } else { 0 };
        self.left_to_skip = self.interval;
        self.sample = estimate.bytes;

        let pointee = estimate.pointee.map(|beginning| (beginning, estimate.contents));
        if let Some((last, this)) = self.sampled_pointee.zip(pointee) {
            self.has_lookalikes |= last.0 == this.0 && last.1 != this.1;
        }
        self.sampled_pointee = pointee;
    }
}
