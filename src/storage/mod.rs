//! The copy-on-write column: a persistent map from keys to values of one type. It knows nothing of
//! worlds.
//!
//! Isolation rests on one rule: shared memory is written only through the `&mut` that
//! [`make_mut`] gives, which copies first unless the pointer is the only one. `Arc::get_mut` is its
//! short cut, which gives up instead of copying.
//!
//! Items here and in `state` are `pub` where the sealed traits mention them. None is exported.

mod any_tree;
mod column;
mod cow;
mod cursor;
mod erased;
mod estimate;
mod key_set;
mod mask;
mod measured_map;
mod meter;
mod page;
mod sampler;
mod shared_parts;
mod slice;
mod tree;

pub(crate) use any_tree::AnyTree;
pub(crate) use column::Column;
pub(crate) use cow::{Array, make_mut};
pub(crate) use cursor::{Cursor, CursorMut, END, Masks};
pub(crate) use erased::{AnyColumn, AnyValue, BoxedValue, Likeness};
pub(crate) use key_set::KeySet;
pub(crate) use mask::{ByteList, Mask};
pub(crate) use measured_map::MeasuredMap;
pub(crate) use meter::{Meter, Scales, map_entry_bytes};
pub(crate) use page::Page;
pub(crate) use shared_parts::report_shared_part;
pub(crate) use slice::{Slice, SliceMut, is_inline};
pub(crate) use tree::{Leaf, Tree};
