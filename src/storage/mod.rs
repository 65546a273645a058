//! The copy-on-write column: a persistent map from keys to values of one type. It knows nothing of
//! worlds.
//!
//! A `tree` leads to *blocks* of 4,096 keys. A block has `masks`, which say what keys it holds, and
//! `values`. Those are `spread` over one list, or `packed` page by page, or both.
//!
//! Isolation rests on one rule: shared memory is written only through the `&mut` that
//! [`make_mut`] gives, which copies first unless the pointer is the only one. `Arc::get_mut` is its
//! short cut, which gives up instead of copying.
//!
//! Items here and in `state` are `pub` where the sealed traits mention them. None is exported.

mod any_tree;
mod block_mask;
mod column;
mod cow;
mod cursor;
mod erased;
mod estimate;
mod events;
mod join;
mod key_set;
mod layout;
mod mask;
mod masks;
mod measured_map;
mod meter;
mod packed;
mod page;
mod pages;
mod sampler;
mod shared_parts;
mod slice;
mod spread;
mod tree;
mod values;

pub(crate) use any_tree::AnyTree;
pub(crate) use block_mask::BlockMask;
pub(crate) use column::Column;
pub(crate) use cow::{Array, make_mut};
pub(crate) use cursor::{Cursor, CursorMut, END, MaskCursor};
pub(crate) use erased::{AnyColumn, AnyEvents, AnyValue, BoxedValue, Likeness};
#[cfg(feature = "files")]
pub(crate) use events::Status;
pub(crate) use events::{Events, Heard, Sent};
pub(crate) use join::takes_theirs;
pub(crate) use key_set::KeySet;
pub(crate) use mask::{ByteList, Mask};
pub(crate) use masks::Masks;
pub(crate) use measured_map::MeasuredMap;
pub(crate) use meter::{Meter, Scales, map_entry_bytes};
pub(crate) use page::{Page, PageMut, Ranks};
pub(crate) use pages::Pages;
pub(crate) use shared_parts::report_shared_part;
pub(crate) use slice::is_inline;
pub(crate) use tree::{Payload, Tree};
pub(crate) use values::{OpenValues, Values};
