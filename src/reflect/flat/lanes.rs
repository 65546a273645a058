//! The layout of a page's flattened values: a table with a *row* for each value, and a column,
//! called a *lane*, for each position of a word within a value.
//!
//! A *page* holds the values of one type for up to 128 entities. A flattened value is just its
//! numbers, as 32-bit *words*.

use crate::id::PAGE_LEN;

/// The most words that a row can have. A longer value is stored in its CBOR encoding.
pub const MAX_WORDS: usize = 64;

/// The word at one position in each value of a page, indexed by the value's offset in the page.
pub type Lane = [u32; PAGE_LEN];

/// All lanes of a page. There are twice as many as a row can use, so that an array which begins
/// within a row fits whole, and one bounds check serves all of its words.
pub type Lanes = [Lane; 2 * MAX_WORDS];
