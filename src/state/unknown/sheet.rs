//! A *sheet*: the encoded values of one component name, for one page of 128 entities. These are
//! values that were loaded from a file without their Rust type.
//!
//! An *offset* is the position of an entity in its page, and a [`Mask`] is a set of offsets.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::id::PAGE_LEN;
use crate::storage::{Mask, Meter, map_entry_bytes};

/// The version of a value's format, and its encoded bytes.
pub type Versioned<'a> = (u32, &'a [u8]);

/// A map from the offsets of one page to encoded values.
///
/// Values that are loaded together lie end to end in one buffer, which takes a fraction of the time
/// and memory of an allocation for each. A value that is set on its own gets a separate allocation,
/// so that setting it does not rewrite the buffer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    /// The bytes of the buffered values, in the order of their offsets.
    buffer: Box<[u8]>,
    /// The version of all values in the buffer.
    version: u32,
    /// The offsets for which the buffer has bytes.
    buffered: Mask,
    /// For each offset in `buffered`, in order, the position in the buffer where its bytes end.
    ends: Box<[u16]>,
    /// The offsets in `buffered` whose values have not been removed or replaced since.
    current: Mask,
    /// The versions and bytes of the values outside the buffer, by offset. No offset is both here
    /// and in `current`.
    separate: BTreeMap<usize, (u32, Arc<[u8]>)>,
}

impl Sheet {
    /// The offsets that have a value.
    pub fn mask(&self) -> Mask {
        self.separate.keys().fold(self.current, |mask, &offset| mask | Mask::only(offset))
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_empty() && self.separate.is_empty()
    }

    pub fn get(&self, offset: usize) -> Option<Versioned<'_>> {
        if !self.current.contains(offset) {
            return self.separate.get(&offset).map(|(version, bytes)| (*version, &**bytes));
        }
        // The value starts where the previous buffered value ends.
        let rank = self.buffered.rank(offset);
        let start = rank.checked_sub(1).map_or(0, |before| self.ends[before]);
        Some((self.version, &self.buffer[start.into()..self.ends[rank].into()]))
    }

    /// All values, indexed by offset. This is quicker than a [`get`](Self::get) for each offset.
    pub fn values(&self) -> [Option<Versioned<'_>>; PAGE_LEN] {
        let mut values = [None; PAGE_LEN];
        self.visit_buffer(|offset, bytes| values[offset] = Some((self.version, bytes)));
        for (&offset, (version, bytes)) in &self.separate {
            values[offset] = Some((*version, &**bytes));
        }
        values
    }

    /// Adds or replaces a value outside the buffer. Any old bytes stay in the buffer, unused.
    pub fn set(&mut self, offset: usize, version: u32, bytes: Arc<[u8]>) {
        self.current.remove(offset);
        self.separate.insert(offset, (version, bytes));
    }

    pub fn remove(&mut self, offset: usize) {
        self.current.remove(offset);
        self.separate.remove(&offset);
    }

    pub fn measure(&self, meter: &mut Meter) {
        let entries = self.separate.len() * map_entry_bytes::<usize, (u32, Arc<[u8]>)>();
        meter.add(self.buffer.len() + size_of_val(&*self.ends) + entries);
        for (_, bytes) in self.separate.values() {
            meter.enter_box(&**bytes);
        }
    }

    /// Calls `visit` with the offset and the bytes of each current value in the buffer.
    fn visit_buffer<'a>(&'a self, mut visit: impl FnMut(usize, &'a [u8])) {
        let mut start = 0;
        for (offset, &end) in self.buffered.offsets().zip(&self.ends) {
            if self.current.contains(offset) {
                visit(offset, &self.buffer[start..end.into()]);
            }
            start = end.into();
        }
    }
}

/// The methods that only loading and saving need.
#[cfg(feature = "files")]
impl Sheet {
    /// The most bytes that a buffered value may have. A longer value is stored separately, so that
    /// a change to its neighbours does not copy it. The total length of 128 such values must fit in
    /// a `u16`, the type of `ends`.
    const LONGEST_BUFFERED: usize = 256;

    /// The versions of the values in this sheet, possibly with repeats.
    pub fn versions(&self) -> impl Iterator<Item = u32> {
        let buffered = (!self.current.is_empty()).then_some(self.version);
        self.separate.values().map(|&(version, _)| version).chain(buffered)
    }

    /// A copy of this sheet with a rebuilt buffer, in which the `added` values are set. Each of
    /// them is an offset and its bytes, and all have the given `version`.
    pub fn with_values(&self, version: u32, added: &[(usize, &[u8])]) -> Self {
        // A buffer holds only one version, and values that are already there keep their place.
        let buffer_version = if self.current.is_empty() { version } else { self.version };
        let mut by_offset = [None; PAGE_LEN];
        self.visit_buffer(|offset, bytes| by_offset[offset] = Some(bytes));
        let mut separate = self.separate.clone();
        for &(offset, bytes) in added {
            if bytes.len() <= Self::LONGEST_BUFFERED && version == buffer_version {
                by_offset[offset] = Some(bytes);
                separate.remove(&offset);
            } else {
                by_offset[offset] = None;
                separate.insert(offset, (version, bytes.into()));
            }
        }

        // Exact capacities let both vectors become boxed slices without reallocating.
        let values = || by_offset.iter().flatten();
        let mut buffer = Vec::with_capacity(values().map(|bytes| bytes.len()).sum());
        let mut ends = Vec::with_capacity(values().count());
        for bytes in values() {
            buffer.extend_from_slice(bytes);
            ends.push(u16::try_from(buffer.len()).expect("buffered values are short"));
        }
        let buffered = Mask::from_fn(|offset| by_offset[offset].is_some());
        Self {
            buffer: buffer.into(),
            version: buffer_version,
            buffered,
            ends: ends.into(),
            current: buffered,
            separate,
        }
    }
}
