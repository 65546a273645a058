//! The rows of a table: the key cells that identify a row, and batches of rows that are already
//! encoded in the output format.
//!
//! Encoded rows can be written many times, so a value that stays the same over many ticks is
//! encoded only once.

use std::fmt::Display;

/// One cell of a key column, such as the run, the tick or the entity.
#[derive(Clone, Copy)]
pub enum KeyCell<'a> {
    /// No value, such as the checksum of a run that has not finished.
    #[cfg_attr(not(feature = "ensemble"), expect(dead_code, reason = "only a study uses it"))]
    Null,
    Number(u64),
    /// Text that this crate produced, such as an entity id. It is written without escaping.
    Word(&'a dyn Display),
    /// Text that a user chose, such as a file name. The text formats quote and escape it.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only `export` uses it"))]
    Text(&'a str),
}

/// A batch of encoded rows, stored column by column.
///
/// The text formats use a single column, in which each cell is the rest of a line.
#[derive(Default)]
pub struct EncodedRows {
    /// May be empty until the first row is added.
    pub(super) columns: Vec<EncodedColumn>,
}

/// The cells of one column, stored back to back.
#[derive(Default)]
pub struct EncodedColumn {
    bytes: Vec<u8>,
    /// For each cell, the offset in `bytes` at which it ends.
    ends: Vec<usize>,
}

impl EncodedRows {
    /// The number of rows.
    pub(super) fn len(&self) -> usize {
        self.columns.first().map_or(0, |column| column.ends.len())
    }

    /// The memory that the cells take, without spare capacity.
    pub(super) fn heap_bytes(&self) -> usize {
        let cells = self.columns.iter().map(|cells| cells.bytes.len() + size_of_val(&*cells.ends));
        size_of_val(&*self.columns) + cells.sum::<usize>()
    }

    /// Returns the table's `count` columns, and creates them if this is the first row.
    pub(super) fn columns_mut(&mut self, count: usize) -> &mut [EncodedColumn] {
        self.columns.resize_with(count, EncodedColumn::default);
        &mut self.columns
    }
}

// `export` builds the rows of each tick from those of the tick before.
#[cfg(feature = "cli")]
impl EncodedRows {
    /// An empty batch with the columns of `other`, and capacity for slightly more than its rows.
    pub fn like(other: &Self) -> Self {
        // The margin saves a reallocation when the table grows a little from tick to tick.
        let with_margin = |len: usize| len + len / 16;
        let columns = other.columns.iter().map(|column| EncodedColumn {
            bytes: Vec::with_capacity(with_margin(column.bytes.len())),
            ends: Vec::with_capacity(with_margin(column.ends.len())),
        });
        Self { columns: columns.collect() }
    }

    /// Appends a copy of the given `rows` of `other`, which must belong to the same table.
    pub fn extend_from(&mut self, other: &Self, rows: std::ops::Range<usize>) {
        if rows.is_empty() {
            return;
        }
        let targets = self.columns_mut(other.columns.len());
        for (target, source) in targets.iter_mut().zip(&other.columns) {
            let start = if rows.start == 0 { 0 } else { source.ends[rows.start - 1] };
            let new_start = target.bytes.len();
            target.bytes.extend_from_slice(&source.bytes[start..source.ends[rows.end - 1]]);
            target.ends.extend(source.ends[rows.clone()].iter().map(|end| end - start + new_start));
        }
    }
}

impl EncodedColumn {
    /// Adds a cell that holds whatever `write` appends to the buffer, and returns `write`'s result.
    #[inline]
    pub fn push<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let result = write(&mut self.bytes);
        self.ends.push(self.bytes.len());
        result
    }

    /// The bytes of each cell.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        // Each cell starts where the one before it ended.
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }
}
