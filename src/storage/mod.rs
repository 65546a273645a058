//! Copy-on-write storage: one column per component type, and a roster of the living ids.
//!
//! Isolation rests on one rule: shared memory is written only through the `&mut` that
//! [`make_mut`] gives, which copies first unless the pointer is the only one. `Arc::get_mut` is its
//! short cut, which gives up instead of copying.
//!
//! Items here are `pub` where the sealed traits mention them. None is exported.

mod allocator;
mod claims;
mod column;
mod columns;
mod cow;
mod cursor;
mod free_list;
mod guids;
mod hierarchy;
mod key_set;
mod mask;
mod meter;
mod page;
mod places;
mod roster;
mod tree;
mod unshared;
mod value;

pub(crate) use claims::Claims;
pub(crate) use column::Column;
pub(crate) use columns::Columns;
pub(crate) use cow::make_mut;
pub(crate) use cursor::{Cursor, CursorMut, Probe};
pub(crate) use guids::Guids;
pub(crate) use hierarchy::{Hierarchy, Link};
pub(crate) use mask::Mask;
pub(crate) use meter::{Meter, map_entry_bytes};
pub(crate) use page::{Page, Slice, SliceMut, is_inline};
pub(crate) use roster::Roster;
pub(crate) use tree::Leaf;
pub(crate) use value::{AnyValue, BoxedValue};
