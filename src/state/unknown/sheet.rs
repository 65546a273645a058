//! The unknown values of one name, for one page of keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::id::PAGE_LEN;
use crate::storage::{Mask, Meter, map_entry_bytes};

/// A value's version and its encoding.
pub type Versioned<'a> = (u32, &'a [u8]);

/// One page of one name's column.
///
/// Values that are loaded together lie end to end in one buffer, which takes a fraction of the time
/// and memory of an allocation for each. A value that is set singly lies apart, so that setting it
/// does not rewrite the buffer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    buffer: Box<[u8]>,
    /// The version of all values in the buffer.
    version: u32,
    /// The offsets for which the buffer has bytes.
    buffered: Mask,
    /// For each of those offsets, where its bytes end.
    ends: Box<[u16]>,
    /// The offsets whose bytes in the buffer have not been removed or replaced since.
    current: Mask,
    /// The other values, by offset.
    apart: BTreeMap<usize, (u32, Arc<[u8]>)>,
}

impl Sheet {
    /// The offsets that have a value.
    pub fn mask(&self) -> Mask {
        self.apart.keys().fold(self.current, |mask, &offset| mask | Mask::only(offset))
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_empty() && self.apart.is_empty()
    }

    pub fn get(&self, offset: usize) -> Option<Versioned<'_>> {
        if !self.current.contains(offset) {
            return self.apart.get(&offset).map(|(version, bytes)| (*version, &**bytes));
        }
        let rank = self.buffered.rank(offset);
        let start = rank.checked_sub(1).map_or(0, |before| self.ends[before]);
        Some((self.version, &self.buffer[start.into()..self.ends[rank].into()]))
    }

    /// All values by offset. Quicker than a `get` for each.
    pub fn values(&self) -> [Option<Versioned<'_>>; PAGE_LEN] {
        let mut values = [None; PAGE_LEN];
        self.visit_buffer(|offset, bytes| values[offset] = Some((self.version, bytes)));
        for (&offset, (version, bytes)) in &self.apart {
            values[offset] = Some((*version, &**bytes));
        }
        values
    }

    pub fn set(&mut self, offset: usize, version: u32, bytes: Arc<[u8]>) {
        self.current.remove(offset);
        self.apart.insert(offset, (version, bytes));
    }

    pub fn remove(&mut self, offset: usize) {
        self.current.remove(offset);
        self.apart.remove(&offset);
    }

    pub fn measure(&self, meter: &mut Meter) {
        let entries = self.apart.len() * map_entry_bytes::<usize, (u32, Arc<[u8]>)>();
        meter.add(self.buffer.len() + size_of_val(&*self.ends) + entries);
        for (_, bytes) in self.apart.values() {
            meter.enter_box(&**bytes);
        }
    }

    /// Visits the current values in the buffer, with their offsets.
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

/// What only loading and saving need.
#[cfg(feature = "files")]
impl Sheet {
    /// A longer value lies apart, so that a change to its neighbours does not copy it. A full page
    /// of this length must fit the `u16`s of `ends`.
    const LONGEST_BUFFERED: usize = 256;

    /// The versions that its values have, perhaps with repeats.
    pub fn versions(&self) -> impl Iterator<Item = u32> {
        let buffered = (!self.current.is_empty()).then_some(self.version);
        self.apart.values().map(|&(version, _)| version).chain(buffered)
    }

    /// A sheet with a new buffer, in which these offsets have these values.
    pub fn with_values(&self, version: u32, added: &[(usize, &[u8])]) -> Self {
        let buffer_version = if self.current.is_empty() { version } else { self.version };
        let mut by_offset = [None; PAGE_LEN];
        self.visit_buffer(|offset, bytes| by_offset[offset] = Some(bytes));
        let mut apart = self.apart.clone();
        for &(offset, bytes) in added {
            if bytes.len() <= Self::LONGEST_BUFFERED && version == buffer_version {
                by_offset[offset] = Some(bytes);
                apart.remove(&offset);
            } else {
                by_offset[offset] = None;
                apart.insert(offset, (version, bytes.into()));
            }
        }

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
            apart,
        }
    }
}
