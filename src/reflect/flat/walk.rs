//! From serde's data model to a [`Sink`]. The numbers here are part of the fingerprint.

use std::fmt::{self, Display};

use serde::ser::{self, Serialize, SerializeMap, SerializeSeq};

use crate::id::SERDE_NEWTYPE;
use crate::reflect::cbor::{self, RAW_NEWTYPE};
use crate::reflect::order::{exact_len, is_hashed, sorted};

/// A hash of all that a value's words leave out: kinds, names, lengths, variants.
pub type Shape = u64;

pub type Result<T> = std::result::Result<T, Stop>;

/// The value does not suit the sink, or cannot be encoded at all. Encoding it tells why.
#[derive(Debug)]
pub struct Stop;

/// The kinds of part. That of a number is its shape.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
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

impl Kind {
    /// Whether a number of this kind takes two words.
    #[inline(always)]
    pub fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64 | Self::Id)
    }
}

/// Takes one more number into a shape.
#[inline(always)]
pub fn mix(shape: Shape, number: u64) -> Shape {
    (shape.rotate_left(26) ^ number).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[inline(always)]
fn mix_name(shape: Shape, name: &str) -> Shape {
    mix(shape, name.bytes().fold(name.len() as u64, |hash, byte| mix(hash, byte.into())))
}

/// Takes the parts of a value in order.
pub trait Sink {
    /// A sequence or a map that has begun.
    type Open;

    /// Whether the order of a sequence's or a map's items shows in the result. If so, those of a
    /// hash table are sorted first.
    fn heeds_order_of(kind: Kind) -> bool;
    /// A number that takes `size` bytes in memory.
    fn number(&mut self, kind: Kind, size: usize, bits: u64) -> Result<()>;
    fn bytes(&mut self, bytes: &[u8]) -> Result<()>;
    /// The index of a variant, or whether an option has a value.
    fn choice(&mut self, _: u32) -> Result<()> {
        Ok(())
    }
    /// So many parts follow. One check of the room here lets the compiler drop those for each word.
    fn expect(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
    /// A struct leaves a field out.
    fn skip(&mut self) {}
    fn open(&mut self, kind: Kind, len: Option<usize>) -> Result<Self::Open>;
    /// An item has ended, or an entry with its key.
    fn item(&mut self, open: &mut Self::Open, shape: Shape) -> Result<()>;
    fn close(&mut self, open: Self::Open) -> Result<Shape>;
}

/// A sink that values are given to.
#[derive(Clone)]
pub struct Fed<S> {
    pub sink: S,
    /// An id is asked for its bits. All else is told that it is read by humans, as in a file.
    is_in_id: bool,
}

impl<S: Sink> Fed<S> {
    #[inline(always)]
    pub fn new(sink: S) -> Self {
        Self { sink, is_in_id: false }
    }

    /// Walks a value that nests at most `depth` levels.
    #[inline(always)]
    pub fn feed<T: Serialize + ?Sized>(&mut self, value: &T, depth: usize) -> Result<Shape> {
        value.serialize(Walk { fed: self, depth })
    }
}

struct Walk<'a, S> {
    fed: &'a mut Fed<S>,
    depth: usize,
}

/// A struct or a tuple that is being walked.
struct Fields<'a, S> {
    inner: Walk<'a, S>,
    shape: Shape,
}

/// A sequence or a map that is being walked.
struct Items<'a, S: Sink> {
    inner: Walk<'a, S>,
    open: S::Open,
    key: Shape,
}

impl<'a, S: Sink> Walk<'a, S> {
    #[inline(always)]
    fn number(self, kind: Kind, size: usize, bits: u64) -> Result<Shape> {
        self.fed.sink.number(kind, size, bits).map(|()| kind as Shape)
    }

    #[inline]
    fn bytes(self, kind: Kind, bytes: &[u8]) -> Result<Shape> {
        self.fed.sink.bytes(bytes).map(|()| mix(kind as Shape, bytes.len() as u64))
    }

    #[inline(always)]
    fn deeper(self) -> Result<Self> {
        Ok(Self { depth: self.depth.checked_sub(1).ok_or(Stop)?, ..self })
    }

    #[inline(always)]
    fn choice(self, choice: u32) -> Result<Self> {
        self.fed.sink.choice(choice).map(|()| self)
    }

    #[inline(always)]
    fn fields(self, shape: Shape, len: usize) -> Result<Fields<'a, S>> {
        self.fed.sink.expect(len)?;
        Ok(Fields { inner: self.deeper()?, shape })
    }

    #[inline]
    fn items(self, kind: Kind, len: Option<usize>) -> Result<Items<'a, S>> {
        let inner = self.deeper()?;
        Ok(Items { open: inner.fed.sink.open(kind, len)?, inner, key: 0 })
    }

    #[inline(always)]
    fn part<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<Shape> {
        self.fed.feed(value, self.depth)
    }
}

#[inline(always)]
fn variant(name: &str) -> Shape {
    mix_name(Kind::Variant as Shape, name)
}

/// The methods of a serializer that take no type parameter, as one line each.
macro_rules! methods {
    ($this:ident -> $Out:ty: $($method:ident($($name:tt: $Type:ty),*) => $body:expr;)*) => {$(
        #[inline(always)]
        fn $method($this, $($name: $Type),*) -> Result<$Out> {
            $body
        }
    )*};
}

impl<'a, S: Sink> ser::Serializer for Walk<'a, S> {
    type Ok = Shape;
    type Error = Stop;
    type SerializeSeq = Items<'a, S>;
    type SerializeMap = Items<'a, S>;
    type SerializeTuple = Fields<'a, S>;
    type SerializeTupleStruct = Fields<'a, S>;
    type SerializeTupleVariant = Fields<'a, S>;
    type SerializeStruct = Fields<'a, S>;
    type SerializeStructVariant = Fields<'a, S>;

    methods! { self -> Shape:
        serialize_bool(value: bool) => self.number(Kind::Bool, 1, value.into());
        serialize_i8(n: i8) => self.number(Kind::Signed, 1, n as u64);
        serialize_i16(n: i16) => self.number(Kind::Signed, 2, n as u64);
        serialize_i32(n: i32) => self.number(Kind::Signed, 4, n as u64);
        serialize_i64(n: i64) => self.number(Kind::I64, 8, n as u64);
        serialize_i128(n: i128) => self.bytes(Kind::I128, &n.to_le_bytes());
        serialize_u8(n: u8) => self.number(Kind::Unsigned, 1, n.into());
        serialize_u16(n: u16) => self.number(Kind::Unsigned, 2, n.into());
        serialize_u32(n: u32) => self.number(Kind::Unsigned, 4, n.into());
        serialize_u64(n: u64) =>
            if self.fed.is_in_id { self.number(Kind::Id, 8, n) } else { self.number(Kind::U64, 8, n) };
        serialize_u128(n: u128) => self.bytes(Kind::U128, &n.to_le_bytes());
        serialize_f32(x: f32) => self.number(Kind::F32, 4, x.to_bits().into());
        serialize_f64(x: f64) => self.number(Kind::F64, 8, x.to_bits());
        serialize_char(letter: char) => self.serialize_str(letter.encode_utf8(&mut [0; 4]));
        serialize_str(text: &str) => self.bytes(Kind::Text, text.as_bytes());
        serialize_bytes(bytes: &[u8]) => self.bytes(Kind::Bytes, bytes);
        serialize_none() => self.choice(0)?.serialize_unit();
        serialize_unit() => Ok(Kind::Null as Shape);
        serialize_unit_struct(_: &str) => self.serialize_unit();
        serialize_unit_variant(_: &str, index: u32, name: &str) =>
            self.choice(index).map(|_| variant(name));
    }

    methods! { self -> Items<'a, S>:
        serialize_seq(len: Option<usize>) => self.items(Kind::Sequence, len);
        serialize_map(len: Option<usize>) => self.items(Kind::Map, len);
    }

    methods! { self -> Fields<'a, S>:
        serialize_tuple(len: usize) => self.fields(Kind::Tuple as Shape, len);
        serialize_tuple_struct(_: &str, len: usize) => self.fields(Kind::Tuple as Shape, len);
        serialize_struct(_: &str, len: usize) => self.fields(Kind::Struct as Shape, len);
        serialize_tuple_variant(_: &str, index: u32, name: &str, len: usize) =>
            self.choice(index)?.deeper()?.fields(mix(variant(name), Kind::Tuple as u64), len);
        serialize_struct_variant(_: &str, index: u32, name: &str, len: usize) =>
            self.choice(index)?.deeper()?.fields(mix(variant(name), Kind::Struct as u64), len);
    }

    #[inline(always)]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Shape> {
        Ok(mix(Kind::Some as Shape, self.choice(1)?.deeper()?.part(value)?))
    }

    #[inline(always)]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &str,
        value: &T,
    ) -> Result<Shape> {
        if name == RAW_NEWTYPE {
            let mut bytes = Vec::new();
            cbor::encode_raw(value, &mut bytes, self.depth).map_err(|_| Stop)?;
            return self.bytes(Kind::Value, &cbor::canonical(&bytes));
        }
        let is_id = name == SERDE_NEWTYPE;
        let mut inner = if is_id { self } else { self.deeper()? };
        inner.fed.is_in_id = is_id;
        let shape = inner.part(value);
        inner.fed.is_in_id = false;
        shape
    }

    #[inline(always)]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        index: u32,
        name: &str,
        value: &T,
    ) -> Result<Shape> {
        let shape = self.choice(index)?.deeper()?.part(value)?;
        Ok(mix(mix(variant(name), Kind::Some as u64), shape))
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<Shape> {
        let mut items = items.into_iter();
        let mut list = self.serialize_seq(exact_len(&items))?;
        let depth = list.inner.depth;
        let feed = |item: I::Item| list.serialize_element(&item);
        if is_hashed::<I>() && S::heeds_order_of(Kind::Sequence) {
            sorted(items, |item| item, depth).try_for_each(feed)?;
        } else {
            items.try_for_each(feed)?;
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
        let feed = |(key, value): (K, V)| map.serialize_entry(&key, &value);
        if is_hashed::<I>() && S::heeds_order_of(Kind::Map) {
            sorted(entries, |(key, _)| key, depth).try_for_each(feed)?;
        } else {
            entries.try_for_each(feed)?;
        }
        SerializeMap::end(map)
    }

    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        !self.fed.is_in_id
    }
}

macro_rules! fields {
    ($($Trait:ident::$method:ident($($key:ident)?);)*) => {$(
        impl<S: Sink> ser::$Trait for Fields<'_, S> {
            type Ok = Shape;
            type Error = Stop;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Result<()> {
                $(self.shape = mix_name(self.shape, $key);)?
                self.shape = mix(self.shape, self.inner.part(value)?);
                Ok(())
            }

            $(fn skip_field(&mut self, $key: &str) -> Result<()> {
                _ = $key;
                self.inner.fed.sink.skip();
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

impl<S: Sink> ser::SerializeSeq for Items<'_, S> {
    type Ok = Shape;
    type Error = Stop;

    #[inline(always)]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let shape = self.inner.part(value)?;
        self.inner.fed.sink.item(&mut self.open, shape)
    }

    #[inline]
    fn end(self) -> Result<Shape> {
        self.inner.fed.sink.close(self.open)
    }
}

impl<S: Sink> ser::SerializeMap for Items<'_, S> {
    type Ok = Shape;
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = self.inner.part(key)?;
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let shape = mix(self.key, self.inner.part(value)?);
        self.inner.fed.sink.item(&mut self.open, shape)
    }

    fn end(self) -> Result<Shape> {
        self.inner.fed.sink.close(self.open)
    }
}

impl Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the value has no flat form")
    }
}

impl std::error::Error for Stop {}

impl ser::Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}

impl serde::de::Error for Stop {
    fn custom<T: Display>(_: T) -> Self {
        Self
    }
}
