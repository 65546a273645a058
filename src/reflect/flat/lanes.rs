//! Where the words of a page's values lie.

use crate::id::PAGE_LEN;

/// A value of more words has no row.
pub const MAX_WORDS: usize = 64;

/// One word of each value of a page, by offset.
pub type Lane = [u32; PAGE_LEN];

/// With room for any array that begins within a row, so that one check serves all its words.
pub type Lanes = [Lane; 2 * MAX_WORDS];
