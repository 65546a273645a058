//! Gives the items of a hash set or a hash map the order that its B-tree twin has.
//!
//! Serde's `collect_seq` and `collect_map` are handed the collection itself, so its type's name
//! tells whether its order is an accident. The items are then sorted by what they serialize, which
//! is the order of a derived `Ord`.

use std::any::type_name;
use std::fmt::Display;

use serde::ser::{self, Serialize};

use crate::id::SERDE_NEWTYPE;

const ADAPTERS: &str = "core::iter::adapters::";

/// Whether `I` is a collection whose order depends on a hasher, or an iterator over one. The name
/// is a constant, so for a `Vec` the compiler works the answer out.
#[inline(always)]
pub fn is_hashed<I>() -> bool {
    let name = type_name::<I>();
    let name = name.strip_prefix("&").unwrap_or(name);
    if name.starts_with(ADAPTERS) { adapts_hashed(name) } else { is_in_hashed_module(name) }
}

#[inline(always)]
fn is_in_hashed_module(name: &str) -> bool {
    name.starts_with("std::collections::hash::")
        || name.starts_with("hashbrown::")
        || name.starts_with("rpds::set::hash_trie_set::")
        || name.starts_with("rpds::map::hash_trie_map::")
}

/// An adapter's first type parameter is the iterator that it draws from.
fn adapts_hashed(adapter: &str) -> bool {
    adapter.split('<').find(|name| !name.starts_with(ADAPTERS)).is_some_and(is_in_hashed_module)
}

/// The length to announce for the items of `collect_seq` or `collect_map`.
#[inline(always)]
pub fn exact_len(items: &impl Iterator) -> Option<usize> {
    let (least, most) = items.size_hint();
    most.filter(|&most| most == least)
}

/// The items, by ascending `key`. A key nests at most `depth` levels.
pub fn sorted<T, K: Serialize>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> &K,
    depth: usize,
) -> impl Iterator<Item = T> {
    let mut keys = Vec::new();
    let mut keyed = Vec::from_iter(items.map(|item| {
        let start = keys.len();
        // Whatever fails here fails again when the item is encoded, with a message.
        _ = key(&item).serialize(SortKey { out: &mut keys, depth, is_in_id: false });
        (start..keys.len(), item)
    }));
    keyed.sort_unstable_by_key(|(span, _)| &keys[span.clone()]);
    keyed.into_iter().map(|(_, item)| item)
}

/// Writes bytes that compare as the values do.
struct SortKey<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
    /// An id is ordered by its bits, and not by its text.
    is_in_id: bool,
}

/// Before each part of a collection. A collection that ends here comes before one that goes on.
const END: u8 = 0;
const MORE: u8 = 1;

#[derive(Debug, thiserror::Error)]
#[error("the value has no sort key")]
struct NoKey;

impl ser::Error for NoKey {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}

type Result<T = ()> = std::result::Result<T, NoKey>;

impl SortKey<'_> {
    fn put(self, bytes: &[u8]) -> Result {
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    fn signed(self, n: i64) -> Result {
        self.put(&(n ^ i64::MIN).to_be_bytes())
    }

    /// The order of `total_cmp`, with all NaNs last.
    fn float(self, x: f64) -> Result {
        let bits = if x.is_nan() { i64::MAX } else { x.to_bits() as i64 };
        self.signed(if bits < 0 { bits ^ i64::MAX } else { bits })
    }

    /// Two zeros end it, so a zero within it is followed by something greater.
    fn text(self, bytes: &[u8]) -> Result {
        for &byte in bytes {
            self.out.push(byte);
            self.out.extend((byte == 0).then_some(MORE));
        }
        self.put(&[0, END])
    }

    fn variant(self, index: u32) -> Result<Self> {
        self.out.extend(index.to_be_bytes());
        Ok(self)
    }

    fn part<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.out.push(MORE);
        let depth = self.depth.checked_sub(1).ok_or(NoKey)?;
        value.serialize(SortKey { out: self.out, depth, is_in_id: self.is_in_id })
    }
}

/// The methods of a serializer that take no type parameter, as one line each.
macro_rules! methods {
    ($this:ident -> $Out:ty: $($method:ident($($name:tt: $Type:ty),*) => $body:expr;)*) => {$(
        fn $method($this, $($name: $Type),*) -> Result<$Out> {
            $body
        }
    )*};
}

impl ser::Serializer for SortKey<'_> {
    type Ok = ();
    type Error = NoKey;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    methods! { self -> ():
        serialize_bool(value: bool) => self.put(&[value.into()]);
        serialize_i8(n: i8) => self.signed(n.into());
        serialize_i16(n: i16) => self.signed(n.into());
        serialize_i32(n: i32) => self.signed(n.into());
        serialize_i64(n: i64) => self.signed(n);
        serialize_i128(n: i128) => self.put(&(n ^ i128::MIN).to_be_bytes());
        serialize_u8(n: u8) => self.serialize_u64(n.into());
        serialize_u16(n: u16) => self.serialize_u64(n.into());
        serialize_u32(n: u32) => self.serialize_u64(n.into());
        serialize_u64(n: u64) => self.put(&n.to_be_bytes());
        serialize_u128(n: u128) => self.put(&n.to_be_bytes());
        serialize_f32(x: f32) => self.float(x.into());
        serialize_f64(x: f64) => self.float(x);
        serialize_char(letter: char) => self.serialize_u32(letter.into());
        serialize_str(text: &str) => self.text(text.as_bytes());
        serialize_bytes(bytes: &[u8]) => self.text(bytes);
        serialize_none() => self.put(&[END]);
        serialize_unit() => self.put(&[END]);
        serialize_unit_struct(_: &str) => self.put(&[END]);
        serialize_unit_variant(_: &str, index: u32, _: &str) => self.variant(index).map(drop);
    }

    methods! { self -> Self:
        serialize_seq(_: Option<usize>) => Ok(self);
        serialize_tuple(_: usize) => Ok(self);
        serialize_tuple_struct(_: &str, _: usize) => Ok(self);
        serialize_map(_: Option<usize>) => Ok(self);
        serialize_struct(_: &str, _: usize) => Ok(self);
        serialize_tuple_variant(_: &str, index: u32, _: &str, _: usize) => self.variant(index);
        serialize_struct_variant(_: &str, index: u32, _: &str, _: usize) => self.variant(index);
    }

    fn serialize_some<T: Serialize + ?Sized>(mut self, value: &T) -> Result {
        self.part(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(mut self, name: &str, value: &T) -> Result {
        // An id is no level of nesting in a file.
        if name == SERDE_NEWTYPE {
            return value.serialize(Self { is_in_id: true, ..self });
        }
        self.part(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        index: u32,
        _: &str,
        value: &T,
    ) -> Result {
        self.variant(index)?.part(value)
    }

    fn is_human_readable(&self) -> bool {
        !self.is_in_id
    }
}

macro_rules! collections {
    ($($Trait:ident: $($method:ident($($Key:ty)?)),+ $(; $skip:ident)?.)*) => {$(
        impl ser::$Trait for SortKey<'_> {
            type Ok = ();
            type Error = NoKey;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $Key,)? value: &T) -> Result {
                self.part(value)
            })+

            $(fn $skip(&mut self, _: &str) -> Result {
                self.out.push(END);
                Ok(())
            })?

            fn end(self) -> Result {
                self.put(&[END])
            }
        }
    )*};
}

collections! {
    SerializeSeq: serialize_element().
    SerializeTuple: serialize_element().
    SerializeTupleStruct: serialize_field().
    SerializeTupleVariant: serialize_field().
    SerializeMap: serialize_key(), serialize_value().
    SerializeStruct: serialize_field(&str); skip_field.
    SerializeStructVariant: serialize_field(&str); skip_field.
}
