//! Rows that are encoded already, so that they can be written any number of times.

#[cfg(feature = "cli")]
use std::ops::Range;

/// Their cells, column by column. To a text format, all of a line is one cell.
#[derive(Default)]
pub struct EncodedRows {
    columns: Vec<Cells>,
}

#[derive(Default)]
pub struct Cells {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl EncodedRows {
    /// None, with room for a few more than `other` has.
    #[cfg(feature = "cli")]
    pub fn like(other: &Self) -> Self {
        let room = |len: usize| len + len / 16;
        let cells = |it: &Cells| Cells {
            bytes: Vec::with_capacity(room(it.bytes.len())),
            ends: Vec::with_capacity(room(it.ends.len())),
        };
        Self { columns: other.columns.iter().map(cells).collect() }
    }

    /// Copies some rows of the same table.
    #[cfg(feature = "cli")]
    pub fn extend_from(&mut self, other: &Self, rows: Range<usize>) {
        if rows.is_empty() {
            return;
        }
        for (ours, theirs) in self.columns_mut(other.columns.len()).iter_mut().zip(&other.columns) {
            let start = rows.start.checked_sub(1).map_or(0, |before| theirs.ends[before]);
            let ends = &theirs.ends[rows.clone()];
            let base = ours.bytes.len();
            ours.bytes.extend_from_slice(&theirs.bytes[start..theirs.ends[rows.end - 1]]);
            ours.ends.extend(ends.iter().map(|end| end - start + base));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.columns.first().map_or(0, |column| column.ends.len())
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let bytes = |it: &Cells| size_of::<Cells>() + it.bytes.len() + size_of_val(&*it.ends);
        self.columns.iter().map(bytes).sum()
    }

    /// Until there is a row, there may be none.
    pub(super) fn columns(&self) -> &[Cells] {
        &self.columns
    }

    pub(super) fn columns_mut(&mut self, count: usize) -> &mut [Cells] {
        self.columns.resize_with(count, Cells::default);
        &mut self.columns
    }
}

impl Cells {
    /// Adds a cell of what `write` appends.
    #[inline]
    pub fn push<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let written = write(&mut self.bytes);
        self.ends.push(self.bytes.len());
        written
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }
}
