//! A serializer that flattens a value: it passes the numbers and bytes to a [`Sink`], and hashes
//! everything else into the value's [`Shape`].
//!
//! Fingerprints include shapes, so the constants here and the order of mixing must never change.
//! `docs/format.md` specifies them.
//!
//! A sink stores the numbers as 32-bit *words*. There are three sinks: for fingerprints (the hashes
//! that detect a desync), for recordings and for memory estimates.

use serde::ser::{self, Serialize, SerializeMap, SerializeSeq};

use crate::id::SERDE_NEWTYPE;
use crate::reflect::cbor::{self, RAW_NEWTYPE};
use crate::reflect::order::{exact_len, is_hashed, sorted};
use crate::reflect::serde_support::{Abort, serialize_methods};

/// A hash of everything that a value's words leave out: kinds, names, lengths and variants.
pub type Shape = u64;

pub type Result<T> = std::result::Result<T, Abort>;

/// The kinds of thing in serde's data model, numbered for mixing into shapes. The shape of a number
/// is just its kind.
#[derive(Clone, Copy, PartialEq)]
pub enum ShapeKind {
    Null = 1,
    Bool,
    Unsigned,
    Signed,
    F32,
    U64,
    I64,
    F64,
    Id,
    Text,
    Bytes,
    U128,
    I128,
    Value,
    Some,
    Variant,
    Struct,
    Tuple,
    Sequence,
    Map,
}

impl ShapeKind {
    /// Whether a number of this kind takes two words.
    #[inline(always)]
    pub fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64 | Self::Id)
    }
}

/// Mixes one more number into a shape. The factor is 2^64 divided by the golden ratio, a usual
/// choice for spreading bits.
#[inline(always)]
pub fn mix(shape: Shape, number: u64) -> Shape {
    (shape.rotate_left(26) ^ number).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Mixes the name of a field or a variant into a shape.
#[inline(always)]
fn mix_name(shape: Shape, name: &str) -> Shape {
    mix(shape, name.bytes().fold(name.len() as u64, |hash, byte| mix(hash, byte.into())))
}

/// Receives the contents of a value, in the order in which they are serialized.
pub trait Sink {
    /// The sink's state for a sequence or a map that has begun and not yet ended.
    type Collection;

    /// Whether to sort the items of a hash set first, because the sink depends on their order.
    const SORTS_HASH_SETS: bool = true;
    /// Whether to sort the entries of a hash map first, because the sink depends on their order.
    const SORTS_HASH_MAPS: bool = true;

    /// Receives a number, a `bool` or an id, which takes `size` bytes in memory.
    fn number(&mut self, kind: ShapeKind, size: usize, bits: u64) -> Result<()>;
    /// Receives a string, a byte string, a 128-bit integer or an encoded `Value`.
    fn bytes(&mut self, bytes: &[u8]) -> Result<()>;
    /// Receives the index of an enum variant, or 0 for `None` and 1 for `Some`.
    fn choice(&mut self, _: u32) -> Result<()> {
        Ok(())
    }
    /// Announces a struct or a tuple of this many fields. If the sink checks its capacity here, the
    /// compiler can drop the check for each word.
    fn reserve(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
    /// Receives notice that a struct has left out a field.
    fn skip(&mut self) {}
    /// Begins a sequence or a map, whose length may not be known yet.
    fn open(&mut self, kind: ShapeKind, len: Option<usize>) -> Result<Self::Collection>;
    /// Ends one item of a sequence, or one entry of a map, which had this shape.
    fn item(&mut self, open: &mut Self::Collection, shape: Shape) -> Result<()>;
    /// Ends a sequence or a map, and returns its shape.
    fn close(&mut self, open: Self::Collection) -> Result<Shape>;
}

/// Flattens values into a sink.
#[derive(Clone)]
pub struct Flattener<S> {
    pub sink: S,
    /// Whether an `EntityId` is being serialized. The serializer then claims not to be
    /// human-readable, so that the id gives its bits. Otherwise it claims to be human-readable, as
    /// the CBOR encoder does.
    is_in_id: bool,
}

impl<S: Sink> Flattener<S> {
    #[inline(always)]
    pub fn new(sink: S) -> Self {
        Self { sink, is_in_id: false }
    }

    /// Passes a value to the sink, and returns its shape. Fails if it nests deeper than `depth`.
    #[inline(always)]
    pub fn flatten<T: Serialize + ?Sized>(&mut self, value: &T, depth: usize) -> Result<Shape> {
        value.serialize(FlatSerializer { flattener: self, depth })
    }
}

/// The serializer for one value, or for one part of a value.
struct FlatSerializer<'a, S> {
    flattener: &'a mut Flattener<S>,
    /// How many more levels the value may nest.
    depth: usize,
}

/// Serializes the fields of a struct or a tuple.
struct FieldSerializer<'a, S> {
    inner: FlatSerializer<'a, S>,
    /// The shape of the fields so far.
    shape: Shape,
}

/// Serializes the items of a sequence, or the entries of a map.
struct ItemSerializer<'a, S: Sink> {
    inner: FlatSerializer<'a, S>,
    open: S::Collection,
    /// The shape of the key whose value comes next.
    key: Shape,
}

impl<'a, S: Sink> FlatSerializer<'a, S> {
    #[inline(always)]
    fn number(self, kind: ShapeKind, size: usize, bits: u64) -> Result<Shape> {
        self.flattener.sink.number(kind, size, bits).map(|()| kind as Shape)
    }

    #[inline]
    fn bytes(self, kind: ShapeKind, bytes: &[u8]) -> Result<Shape> {
        self.flattener.sink.bytes(bytes).map(|()| mix(kind as Shape, bytes.len() as u64))
    }

    /// Enters one more level of nesting, or fails at the depth limit.
    #[inline(always)]
    fn deeper(self) -> Result<Self> {
        Ok(Self { depth: self.depth.checked_sub(1).ok_or(Abort)?, ..self })
    }

    /// Tells the sink which variant this is, or whether an option is `Some`.
    #[inline(always)]
    fn choice(self, choice: u32) -> Result<Self> {
        self.flattener.sink.choice(choice).map(|()| self)
    }

    /// Begins a struct or a tuple of `len` fields, whose shape starts as `shape`.
    #[inline(always)]
    fn fields(self, shape: Shape, len: usize) -> Result<FieldSerializer<'a, S>> {
        self.flattener.sink.reserve(len)?;
        Ok(FieldSerializer { inner: self.deeper()?, shape })
    }

    /// Begins a sequence or a map.
    #[inline]
    fn items(self, kind: ShapeKind, len: Option<usize>) -> Result<ItemSerializer<'a, S>> {
        let inner = self.deeper()?;
        Ok(ItemSerializer { open: inner.flattener.sink.open(kind, len)?, inner, key: 0 })
    }

    /// Flattens a field, an item or the contents of a wrapper, and returns its shape.
    #[inline(always)]
    fn part<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<Shape> {
        self.flattener.flatten(value, self.depth)
    }
}

/// The shape that an enum variant begins with.
#[inline(always)]
fn variant(name: &str) -> Shape {
    mix_name(ShapeKind::Variant as Shape, name)
}

impl<'a, S: Sink> ser::Serializer for FlatSerializer<'a, S> {
    type Ok = Shape;
    type Error = Abort;
    type SerializeSeq = ItemSerializer<'a, S>;
    type SerializeMap = ItemSerializer<'a, S>;
    type SerializeTuple = FieldSerializer<'a, S>;
    type SerializeTupleStruct = FieldSerializer<'a, S>;
    type SerializeTupleVariant = FieldSerializer<'a, S>;
    type SerializeStruct = FieldSerializer<'a, S>;
    type SerializeStructVariant = FieldSerializer<'a, S>;

    serialize_methods! { #[inline(always)] self -> Shape:
        serialize_bool(value: bool) => self.number(ShapeKind::Bool, 1, value.into());
        serialize_i8(n: i8) => self.number(ShapeKind::Signed, 1, n as u64);
        serialize_i16(n: i16) => self.number(ShapeKind::Signed, 2, n as u64);
        serialize_i32(n: i32) => self.number(ShapeKind::Signed, 4, n as u64);
        serialize_i64(n: i64) => self.number(ShapeKind::I64, 8, n as u64);
        serialize_i128(n: i128) => self.bytes(ShapeKind::I128, &n.to_le_bytes());
        serialize_u8(n: u8) => self.number(ShapeKind::Unsigned, 1, n.into());
        serialize_u16(n: u16) => self.number(ShapeKind::Unsigned, 2, n.into());
        serialize_u32(n: u32) => self.number(ShapeKind::Unsigned, 4, n.into());
        serialize_u64(n: u64) => {
            let kind = if self.flattener.is_in_id { ShapeKind::Id } else { ShapeKind::U64 };
            self.number(kind, 8, n)
        };
        serialize_u128(n: u128) => self.bytes(ShapeKind::U128, &n.to_le_bytes());
        serialize_f32(x: f32) => self.number(ShapeKind::F32, 4, x.to_bits().into());
        serialize_f64(x: f64) => self.number(ShapeKind::F64, 8, x.to_bits());
        serialize_char(letter: char) => self.serialize_str(letter.encode_utf8(&mut [0; 4]));
        serialize_str(text: &str) => self.bytes(ShapeKind::Text, text.as_bytes());
        serialize_bytes(bytes: &[u8]) => self.bytes(ShapeKind::Bytes, bytes);
        serialize_none() => self.choice(0)?.serialize_unit();
        serialize_some<T>(value: &T) =>
            Ok(mix(ShapeKind::Some as Shape, self.choice(1)?.deeper()?.part(value)?));
        serialize_unit() | serialize_unit_struct(_: &str) => Ok(ShapeKind::Null as Shape);
        serialize_unit_variant(_: &str, index: u32, name: &str) =>
            self.choice(index).map(|_| variant(name));
        serialize_newtype_variant<T>(_: &str, index: u32, name: &str, value: &T) => {
            let shape = self.choice(index)?.deeper()?.part(value)?;
            Ok(mix(mix(variant(name), ShapeKind::Some as u64), shape))
        };
        serialize_newtype_struct<T>(name: &str, value: &T) => {
            // A `Value` serializes as a newtype named `RAW_NEWTYPE`. It counts as the bytes of its
            // canonical encoding, in which the order of a map's entries does not matter.
            if name == RAW_NEWTYPE {
                let mut bytes = Vec::new();
                cbor::encode_raw(value, &mut bytes, self.depth).map_err(|_| Abort)?;
                return self.bytes(ShapeKind::Value, &cbor::canonical(&bytes));
            }
            // An `EntityId` serializes as a newtype named `SERDE_NEWTYPE`. As in a file, it does
            // not count as a level of nesting.
            let is_id = name == SERDE_NEWTYPE;
            let mut inner = if is_id { self } else { self.deeper()? };
            inner.flattener.is_in_id = is_id;
            let shape = inner.part(value);
            inner.flattener.is_in_id = false;
            shape
        };
    }

    serialize_methods! { #[inline(always)] self -> ItemSerializer<'a, S>:
        serialize_seq(len: Option<usize>) => self.items(ShapeKind::Sequence, len);
        serialize_map(len: Option<usize>) => self.items(ShapeKind::Map, len);
    }

    serialize_methods! { #[inline(always)] self -> FieldSerializer<'a, S>:
        serialize_tuple(len: usize) | serialize_tuple_struct(_: &str, len: usize) =>
            self.fields(ShapeKind::Tuple as Shape, len);
        serialize_struct(_: &str, len: usize) => self.fields(ShapeKind::Struct as Shape, len);
        serialize_tuple_variant(_: &str, index: u32, name: &str, len: usize) =>
            self.choice(index)?.deeper()?.fields(mix(variant(name), ShapeKind::Tuple as _), len);
        serialize_struct_variant(_: &str, index: u32, name: &str, len: usize) =>
            self.choice(index)?.deeper()?.fields(mix(variant(name), ShapeKind::Struct as _), len);
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<Shape> {
        let mut items = items.into_iter();
        let mut list = self.serialize_seq(exact_len(&items))?;
        let depth = list.inner.depth;
        let write = |item: I::Item| list.serialize_element(&item);
        if is_hashed::<I>() && S::SORTS_HASH_SETS {
            sorted(items, |item| item, depth).try_for_each(write)?;
        } else {
            items.try_for_each(write)?;
        }
        SerializeSeq::end(list)
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Result<Shape> {
        let mut entries = entries.into_iter();
        let mut map = self.serialize_map(exact_len(&entries))?;
        let depth = map.inner.depth;
        let write = |(key, value): (K, V)| map.serialize_entry(&key, &value);
        if is_hashed::<I>() && S::SORTS_HASH_MAPS {
            sorted(entries, |(key, _)| key, depth).try_for_each(write)?;
        } else {
            entries.try_for_each(write)?;
        }
        SerializeMap::end(map)
    }

    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        !self.flattener.is_in_id
    }
}

/// Implements serde's traits for tuples and structs. A method that lists a `key` is a struct's.
macro_rules! fields {
    ($($Trait:ident::$method:ident($($key:ident)?);)*) => {$(
        impl<S: Sink> ser::$Trait for FieldSerializer<'_, S> {
            type Ok = Shape;
            type Error = Abort;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Result<()> {
                $(self.shape = mix_name(self.shape, $key);)?
                self.shape = mix(self.shape, self.inner.part(value)?);
                Ok(())
            }

            $(fn skip_field(&mut self, #[expect(unused_variables)] $key: &str) -> Result<()> {
                self.inner.flattener.sink.skip();
                Ok(())
            })?

            #[inline(always)]
            fn end(self) -> Result<Shape> {
                Ok(self.shape)
            }
        }
    )*};
}

fields! {
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(key);
    SerializeStructVariant::serialize_field(key);
}

impl<S: Sink> ser::SerializeSeq for ItemSerializer<'_, S> {
    type Ok = Shape;
    type Error = Abort;

    #[inline(always)]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let shape = self.inner.part(value)?;
        self.inner.flattener.sink.item(&mut self.open, shape)
    }

    #[inline]
    fn end(self) -> Result<Shape> {
        self.inner.flattener.sink.close(self.open)
    }
}

impl<S: Sink> ser::SerializeMap for ItemSerializer<'_, S> {
    type Ok = Shape;
    type Error = Abort;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = self.inner.part(key)?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let shape = mix(self.key, self.inner.part(value)?);
        self.inner.flattener.sink.item(&mut self.open, shape)
    }

    fn end(self) -> Result<Shape> {
        self.inner.flattener.sink.close(self.open)
    }
}
