//! [`PagedVec`]: a long list for use inside a component, whose clones share their unchanged pages.
//!
//! - `list` has the public type, `iter` its iterators, and `node` the tree of pages behind it.
//! - `serde` writes and reads a list as a plain sequence.
//! - `exchange` lets the crate's own serializers and decoder handle only the pages that changed.

#[cfg(feature = "files")]
pub(crate) mod exchange;
mod iter;
mod list;
mod node;
#[cfg(feature = "serde")]
mod serde;

pub use iter::PagedIter;
pub use list::PagedVec;
#[cfg(feature = "files")]
pub(crate) use node::page_indexes;
