//! Sorts the items of a hash set or a hash map for serialization, so that it is written exactly
//! like a `BTreeSet` or a `BTreeMap` with the same contents.
//!
//! Serde's `collect_seq` and `collect_map` receive the collection itself, so the name of its type
//! tells whether its order depends on a hasher. If so, the items are sorted by what they serialize,
//! which gives the order of a derived `Ord`. Files and hashes depend on this order.

use std::any::type_name;

use serde::ser::{self, Serialize};

use super::serde_support::{Abort, serialize_methods};
use crate::id::SERDE_NEWTYPE;

/// How the type names of iterator adapters such as `Map` and `Cloned` begin.
const ADAPTERS: &str = "core::iter::adapters::";

/// Whether `I` is a collection whose order depends on a hasher, or an iterator over such a
/// collection. A type's name is a constant, so for a `Vec` this is evaluated at compile time.
#[inline(always)]
pub fn is_hashed<I>() -> bool {
    let name = type_name::<I>();
    let name = name.strip_prefix("&").unwrap_or(name);
    if name.starts_with(ADAPTERS) { adapts_hashed(name) } else { is_in_hashed_module(name) }
}

/// Whether a type of this name is one of the known hash tables, or one of their iterators.
#[inline(always)]
fn is_in_hashed_module(name: &str) -> bool {
    name.starts_with("std::collections::hash::")
        || name.starts_with("hashbrown::")
        || name.starts_with("rpds::set::hash_trie_set::")
        || name.starts_with("rpds::map::hash_trie_map::")
}

/// Whether a chain of iterator adapters draws from a hash table. The first type parameter of an
/// adapter is the iterator that it wraps.
fn adapts_hashed(adapter: &str) -> bool {
    adapter.split('<').find(|name| !name.starts_with(ADAPTERS)).is_some_and(is_in_hashed_module)
}

/// The number of items, if the iterator knows it exactly.
#[inline(always)]
pub fn exact_len(items: &impl Iterator) -> Option<usize> {
    let (least, most) = items.size_hint();
    most.filter(|&most| most == least)
}

/// Sorts items by what their `key` serializes. A key may nest at most `depth` levels.
pub fn sorted<T, K: Serialize>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> &K,
    depth: usize,
) -> impl Iterator<Item = T> {
    // All sort keys share one buffer, and each item has the range of its own key.
    let mut keys = Vec::new();
    let mut keyed = Vec::from_iter(items.map(|item| {
        let start = keys.len();
        // A key that fails here fails again when the item is encoded, and is reported then.
        _ = key(&item).serialize(SortKey { out: &mut keys, depth, is_in_id: false });
        (start..keys.len(), item)
    }));
    keyed.sort_unstable_by_key(|(span, _)| &keys[span.clone()]);
    keyed.into_iter().map(|(_, item)| item)
}

/// A serializer whose output compares, byte by byte, in the order of a derived `Ord`.
struct SortKey<'a> {
    out: &'a mut Vec<u8>,
    /// How many more levels the value may nest.
    depth: usize,
    /// Whether an `EntityId` is being serialized. Ids are ordered by their bits, not by their text.
    is_in_id: bool,
}

/// Ends a collection. It is less than [`MORE`], so a prefix sorts before a longer collection.
const END: u8 = 0;
/// Precedes each item or field of a collection.
const MORE: u8 = 1;

type Result<T = ()> = std::result::Result<T, Abort>;

impl SortKey<'_> {
    fn put(self, bytes: &[u8]) -> Result {
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    /// Flips the sign bit, so that negative numbers sort first.
    fn signed(self, n: i64) -> Result {
        self.put(&(n ^ i64::MIN).to_be_bytes())
    }

    /// Writes a float in the order of `total_cmp`, except that all NaNs sort last.
    fn float(self, x: f64) -> Result {
        let bits = if x.is_nan() { i64::MAX } else { x.to_bits() as i64 };
        self.signed(if bits < 0 { bits ^ i64::MAX } else { bits })
    }

    /// Writes a string, ended by `0, END`. A zero byte within it becomes `0, MORE`, so that a
    /// prefix sorts first.
    fn text(self, bytes: &[u8]) -> Result {
        for &byte in bytes {
            self.out.push(byte);
            if byte == 0 {
                self.out.push(MORE);
            }
        }
        self.put(&[0, END])
    }

    /// Writes the index of a variant, so that enums sort in the order of declaration.
    fn variant(self, index: u32) -> Result<Self> {
        self.out.extend(index.to_be_bytes());
        Ok(self)
    }

    /// Writes an item or a field, one level deeper.
    fn part<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.out.push(MORE);
        let depth = self.depth.checked_sub(1).ok_or(Abort)?;
        value.serialize(SortKey { out: self.out, depth, is_in_id: self.is_in_id })
    }
}

impl ser::Serializer for SortKey<'_> {
    type Ok = ();
    type Error = Abort;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    serialize_methods! { #[inline] self -> ():
        serialize_bool(value: bool) => self.put(&[value.into()]);
        serialize_i8(n: i8) | serialize_i16(n: i16) | serialize_i32(n: i32) =>
            self.signed(n.into());
        serialize_i64(n: i64) => self.signed(n);
        serialize_i128(n: i128) => self.put(&(n ^ i128::MIN).to_be_bytes());
        serialize_u8(n: u8) | serialize_u16(n: u16) | serialize_u32(n: u32)
        | serialize_char(n: char) => self.serialize_u64(n.into());
        serialize_u64(n: u64) | serialize_u128(n: u128) => self.put(&n.to_be_bytes());
        serialize_f32(x: f32) => self.float(x.into());
        serialize_f64(x: f64) => self.float(x);
        serialize_str(text: &str) => self.text(text.as_bytes());
        serialize_bytes(bytes: &[u8]) => self.text(bytes);
        serialize_none() | serialize_unit() | serialize_unit_struct(_: &str) => self.put(&[END]);
        serialize_unit_variant(_: &str, index: u32, _: &str) => self.variant(index).map(drop);
        serialize_newtype_variant<T>(_: &str, index: u32, _: &str, value: &T) =>
            self.variant(index)?.part(value);
    }

    serialize_methods! { #[inline] self -> Self:
        serialize_seq(_: Option<usize>) | serialize_map(_: Option<usize>) => Ok(self);
        serialize_tuple(_: usize) | serialize_tuple_struct(_: &str, _: usize) => Ok(self);
        serialize_struct(_: &str, _: usize) => Ok(self);
        serialize_tuple_variant(_: &str, index: u32, _: &str, _: usize)
        | serialize_struct_variant(_: &str, index: u32, _: &str, _: usize) => self.variant(index);
    }

    fn serialize_some<T: Serialize + ?Sized>(mut self, value: &T) -> Result {
        self.part(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(mut self, name: &str, value: &T) -> Result {
        // An `EntityId` serializes as a newtype of this name. As in a file, it does not count as a
        // level of nesting.
        if name == SERDE_NEWTYPE {
            return value.serialize(Self { is_in_id: true, ..self });
        }
        self.part(value)
    }

    /// `false` within an id, which then gives its bits instead of its text. Otherwise `true`, like
    /// the CBOR encoder, so that a type gives the same data here as in a file.
    fn is_human_readable(&self) -> bool {
        !self.is_in_id
    }
}

/// Implements serde's traits for compound values. Each listed method writes one part, and ignores
/// the name of a field. A skipped field is written like `None`. Each line of the input has a trait,
/// a colon and the trait's methods, and ends with a full stop. A type in a method's parentheses is
/// that of the field's name, and a method after a semicolon is the one for a skipped field.
macro_rules! collections {
    ($($Trait:ident: $($method:ident($($Key:ty)?)),+ $(; $skip:ident)?.)*) => {$(
        impl ser::$Trait for SortKey<'_> {
            type Ok = ();
            type Error = Abort;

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
