//! Copy-on-write storage: one column per component type, and a roster of the living ids.
//!
//! Isolation rests on one rule: shared memory is written only through the `&mut` that
//! [`make_mut`] gives, which copies first unless the pointer is the only one. `Arc::get_mut` is its
//! short cut, which gives up instead of copying.
//!
//! Items here are `pub` where the sealed traits mention them. None is exported.

mod allocator;
mod any_tree;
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
mod occupants;
mod page;
mod roster;
mod row;
mod signature;
mod slice;
mod tree;
mod type_table;
mod value;

pub(crate) use claims::{Claims, Write, Writes};
pub(crate) use column::{Column, Likeness, keys_unlike};
pub(crate) use columns::Columns;
pub(crate) use cow::make_mut;
pub(crate) use cursor::{Cursor, CursorMut, END, Masks};
pub(crate) use guids::Guids;
pub(crate) use hierarchy::{Hierarchy, Link};
pub(crate) use mask::{ByteList, Mask};
pub(crate) use meter::{Meter, map_entry_bytes};
pub(crate) use occupants::Occupants;
pub(crate) use page::Page;
pub(crate) use roster::Roster;
pub(crate) use row::{Row, Rows};
pub(crate) use signature::Signature;
pub(crate) use slice::{Slice, SliceMut, is_inline};
pub(crate) use tree::Leaf;
pub(crate) use value::{AnyValue, BoxedValue};
