//! Decides how much of each value's `Debug` text is read to weigh it.
//!
//! Formatting a value takes about fifty times as long as copying it. So where a version has many
//! new values of a type, or large ones that keep their size, only a sample is read.

use std::collections::HashSet;
use std::fmt::Debug;

use super::estimate::{Estimate, Layout};
use super::shared_parts::{Visit, with_shared_parts};

/// So many new values of a type are read in each version, before any is passed over.
const ALWAYS_READ: usize = 128;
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
    /// How many values have been read for the world at hand, and for all worlds.
    read_now: usize,
    read_ever: u64,
    /// The weight of the last of those, and for how many more values it stands.
    last_weight: usize,
    left_to_pass_over: u64,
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
}

impl Sampler {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            read_now: 0,
            read_ever: 0,
            last_weight: 0,
            left_to_pass_over: 0,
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
    pub fn end_world(&mut self) {
        self.read_now = 0;
        self.left_to_pass_over = 0;
        self.pointees.clear();
    }

    /// Whether a value of this type has held a `PagedVec`. From then on each value is read whole,
    /// so it weighs the same each time.
    pub fn has_shared_parts(&self) -> bool {
        self.has_shared_parts
    }

    fn read_whole(&self, value: &dyn Debug) -> Weight {
        let (estimate, shared_parts) = self.read(value, usize::MAX);
        Weight { bytes: estimate.bytes, shared_parts }
    }

    pub fn weigh(&mut self, value: &dyn Debug) -> Weight {
        if self.has_shared_parts {
            return self.read_whole(value);
        }
        if self.left_to_pass_over > 0 {
            self.left_to_pass_over -= 1;
            return plain(self.last_weight);
        }
        let weight = self.weigh_by_its_text(value);
        self.last_weight = weight.bytes;
        self.read_now += 1;
        self.read_ever += 1;
        if self.read_now > ALWAYS_READ {
            // Uneven gaps, so that an odd value is not missed in every version.
            self.left_to_pass_over = gap(self.read_ever);
        }
        weight
    }

    fn weigh_by_its_text(&mut self, value: &dyn Debug) -> Weight {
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
                return plain(0);
            }
            if is_large && self.left_to_skip > 0 {
                self.left_to_skip -= 1;
                return plain(self.sample);
            }
        }
        if is_large {
            (estimate, shared_parts) = self.read(value, usize::MAX);
            self.take_sample(&estimate);
        }
        self.has_shared_parts = !shared_parts.is_empty();
        Weight { bytes: estimate.bytes, shared_parts }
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

fn plain(bytes: usize) -> Weight {
    Weight { bytes, shared_parts: Vec::new() }
}

/// How many values to pass over after the sample of this number: from 0 to 63, spread evenly.
fn gap(number: u64) -> u64 {
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58
}
