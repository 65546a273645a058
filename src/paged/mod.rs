//! A long list for use inside a component, whose clones share the pages that they have in common.

#[cfg(feature = "files")]
pub(crate) mod exchange;
mod iter;
mod list;
mod node;
#[cfg(feature = "serde")]
mod serde;

pub use iter::PagedIter;
pub use list::PagedVec;
