//! The serde serializer that writes CBOR.
//!
//! A struct is a map from field names to values. A unit variant is its name, and any other variant
//! is a map of one entry, from its name to its contents.
//!
//! An `EntityId` and a `Value` are recognised by the names of their newtypes, `SERDE_NEWTYPE` and
//! `RAW_NEWTYPE`. A `PagedVec` is the crate's list whose versions share their unchanged pages.

use serde::ser::{self, Error as _, Serialize, SerializeMap as _};

use super::{CborError, Decoder, RAW_NEWTYPE, Result, Token};
use crate::id::{EntityId, SERDE_NEWTYPE};
use crate::paged::exchange::{List, accept, is_offered, offered};
use crate::reflect::order::{exact_len, is_hashed, sorted};
use crate::reflect::serde_support::serialize_methods;

/// In [`Form::Paged`], marks where a `PagedVec` stands. A recording stores such a list as an *edit*
/// of an earlier list, and replaces this byte by the index of that edit (see
/// [`crate::paged::exchange`]). No token begins with this byte.
pub const EDIT_MARK: u8 = 0xF7;

/// The variants of the encoding.
pub enum Form<'a> {
    /// The value as a file stores it. The serializer claims to be human-readable, so that a type
    /// gives the same data as it does for JSON.
    Plain,
    /// Like `Plain`, but the serializer claims not to be human-readable. Used only inside an
    /// `EntityId` or a `Value`, to get its bits or bytes.
    Compact,
    /// A template for all values that differ only in their numbers. A recording stores it once, and
    /// then only the numbers of each value. Each integer of up to 64 bits is replaced by the
    /// [mark](marks) for its type.
    Pattern,
    /// For recordings, which store only the changed pages of a list. Each `PagedVec` of several
    /// pages is written as a map of one entry, from [`EDIT_MARK`] to the items of the pages whose
    /// numbers the function returns.
    Paged(&'a dyn Fn(List) -> Vec<usize>),
    /// For merges, which take a `PagedVec` cell by cell. Each is marked by a [`Token::Some`], which
    /// otherwise never stands before a list.
    Marked,
}

/// The numbers that stand for integers in [`Form::Pattern`]. `UNSIGNED` and `SIGNED` are for types
/// of up to 32 bits.
pub mod marks {
    pub const UNSIGNED: u128 = 0;
    pub const U64: u128 = 1;
    pub const SIGNED: i128 = -1;
    pub const I64: i128 = -2;
}

/// Appends the encoding of a value to `out`. Fails if it nests deeper than `depth` levels.
#[inline]
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>, depth: usize) -> Result<()> {
    encode_as(&Form::Plain, value, out, depth)
}

/// Like [`encode`], in any [`Form`].
#[inline]
pub fn encode_as<T: Serialize + ?Sized>(
    form: &Form,
    value: &T,
    out: &mut Vec<u8>,
    depth: usize,
) -> Result<()> {
    value.serialize(Encoder { out, depth, form })
}

/// Like [`encode`], for the contents of a newtype struct named [`RAW_NEWTYPE`].
pub fn encode_raw<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>, depth: usize) -> Result<()> {
    Encoder { out, depth, form: &Form::Plain }.id_or_raw(RAW_NEWTYPE, value)
}

/// The serializer for one value, or for one part of a value.
struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    /// How many more levels the value may nest.
    depth: usize,
    form: &'a Form<'a>,
}

/// A list or a map that is being written.
struct CollectionEncoder<'a> {
    inner: Encoder<'a>,
    is_map: bool,
    /// Where the header lies in the output.
    header: std::ops::Range<usize>,
    /// The length that the header states, which is a guess if serde gave none.
    stated_len: usize,
    /// How many items or entries have been written.
    len: usize,
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    fn put(self, token: Token) -> Result<()> {
        token.write(self.out);
        Ok(())
    }

    /// Writes `n`, or `mark` in a pattern.
    #[inline(always)]
    fn unsigned(self, n: u64, mark: u128) -> Result<()> {
        let is_pattern = matches!(self.form, Form::Pattern);
        self.put(Token::Unsigned(if is_pattern { mark } else { n.into() }))
    }

    /// Writes `n`, or `mark` in a pattern.
    #[inline(always)]
    fn signed(self, n: i64, mark: i128) -> Result<()> {
        let is_pattern = matches!(self.form, Form::Pattern);
        self.put(Token::signed(if is_pattern { mark } else { n.into() }))
    }

    /// Begins a sequence, which may be a `PagedVec` that offers to send only some of its pages.
    #[inline]
    fn sequence(self, len: Option<usize>) -> Result<CollectionEncoder<'a>> {
        if let Form::Paged(pick) = self.form
            && let Some(list) = offered(len)
        {
            accept(pick(list));
            Token::Map(1).write(self.out);
            self.out.push(EDIT_MARK);
            // Any `PagedVec` within the items is written whole.
            return Self { form: &Form::Plain, ..self }.collection(false, 0);
        }
        if matches!(self.form, Form::Marked) && is_offered() {
            Token::Some.write(self.out);
        }
        self.collection(false, len.unwrap_or(0))
    }

    /// Enters one more level of nesting, or fails at the depth limit.
    #[inline]
    fn deeper(self) -> Result<Self> {
        Ok(Self { depth: self.depth.checked_sub(1).ok_or_else(CborError::too_deep)?, ..self })
    }

    /// Writes an `EntityId` or a `Value`, given the name and the contents of its newtype.
    fn id_or_raw<T: Serialize + ?Sized>(self, name: &str, contents: &T) -> Result<()> {
        // Serde gives no access to the contents but by serializing them. So encode them, read the
        // result back, and rewrite it in place.
        let start = self.out.len();
        encode_as(&Form::Compact, contents, self.out, self.depth)?;
        let reserved = || CborError::custom(format!("the name `{name}` is reserved"));
        match (name, Token::read(&mut &self.out[start..])?) {
            (SERDE_NEWTYPE, Token::Unsigned(bits)) => {
                let id = bits.try_into().ok().and_then(EntityId::from_bits).ok_or_else(reserved)?;
                self.out.truncate(start);
                Token::Id(id).write(self.out);
            }
            (RAW_NEWTYPE, Token::Bytes(raw)) => {
                // Check that the bytes are exactly one value, then remove the byte string's header.
                let mut input = Decoder::new(raw, self.depth);
                input.raw()?;
                input.finish()?;
                self.out.drain(start..self.out.len() - raw.len());
            }
            _ => return Err(reserved()),
        }
        Ok(())
    }

    /// Begins a variant that has contents: a map of one entry, whose key is the variant's name.
    fn variant(self, name: &str) -> Result<Self> {
        Token::Map(1).write(self.out);
        Token::Text(name).write(self.out);
        self.deeper()
    }

    /// Writes the header of a list or a map.
    #[inline]
    fn collection(self, is_map: bool, stated_len: usize) -> Result<CollectionEncoder<'a>> {
        let start = self.out.len();
        header(is_map, stated_len).write(self.out);
        let header = start..self.out.len();
        Ok(CollectionEncoder { inner: self.deeper()?, is_map, header, stated_len, len: 0 })
    }
}

#[inline]
fn header(is_map: bool, len: usize) -> Token<'static> {
    if is_map { Token::Map(len) } else { Token::List(len) }
}

impl CollectionEncoder<'_> {
    /// Writes an item of a list or the value of a map's entry, and counts it.
    #[inline]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.len += 1;
        encode_as(self.inner.form, value, self.inner.out, self.inner.depth)
    }

    /// Ends the collection, and corrects its header if the stated length was wrong.
    #[inline]
    fn finish(self) -> Result<()> {
        if self.len != self.stated_len {
            let mut bytes = Vec::new();
            header(self.is_map, self.len).write(&mut bytes);
            self.inner.out.splice(self.header, bytes);
        }
        Ok(())
    }
}

impl<'a> ser::Serializer for Encoder<'a> {
    type Ok = ();
    type Error = CborError;
    type SerializeSeq = CollectionEncoder<'a>;
    type SerializeTuple = CollectionEncoder<'a>;
    type SerializeTupleStruct = CollectionEncoder<'a>;
    type SerializeTupleVariant = CollectionEncoder<'a>;
    type SerializeMap = CollectionEncoder<'a>;
    type SerializeStruct = CollectionEncoder<'a>;
    type SerializeStructVariant = CollectionEncoder<'a>;

    serialize_methods! { #[inline] self -> ():
        serialize_bool(value: bool) => self.put(Token::Bool(value));
        serialize_i8(n: i8) | serialize_i16(n: i16) | serialize_i32(n: i32) =>
            self.signed(n.into(), marks::SIGNED);
        serialize_i64(n: i64) => self.signed(n, marks::I64);
        serialize_i128(n: i128) => self.put(Token::signed(n));
        serialize_u8(n: u8) | serialize_u16(n: u16) | serialize_u32(n: u32) =>
            self.unsigned(n.into(), marks::UNSIGNED);
        serialize_u64(n: u64) => self.unsigned(n, marks::U64);
        serialize_u128(n: u128) => self.put(Token::Unsigned(n));
        serialize_f32(x: f32) => self.put(Token::F32(x));
        serialize_f64(x: f64) => self.put(Token::F64(x));
        serialize_char(letter: char) => self.put(Token::Text(letter.encode_utf8(&mut [0; 4])));
        serialize_str(text: &str) => self.put(Token::Text(text));
        serialize_bytes(bytes: &[u8]) => self.put(Token::Bytes(bytes));
        serialize_none() | serialize_unit() | serialize_unit_struct(_: &str) =>
            self.put(Token::Null);
        serialize_unit_variant(_: &str, _: u32, variant: &str) => self.put(Token::Text(variant));
        serialize_newtype_variant<T>(_: &str, _: u32, variant: &str, value: &T) =>
            value.serialize(self.variant(variant)?);
        serialize_newtype_struct<T>(name: &str, value: &T) => match name {
            SERDE_NEWTYPE | RAW_NEWTYPE => self.id_or_raw(name, value),
            _ => value.serialize(self.deeper()?),
        };
    }

    serialize_methods! { #[inline] self -> CollectionEncoder<'a>:
        serialize_seq(len: Option<usize>) => self.sequence(len);
        serialize_tuple(len: usize) => self.collection(false, len);
        serialize_tuple_struct(_: &str, len: usize) => self.collection(false, len);
        serialize_map(len: Option<usize>) => self.collection(true, len.unwrap_or(0));
        serialize_struct(_: &str, len: usize) => self.collection(true, len);
        serialize_tuple_variant(_: &str, _: u32, name: &str, len: usize) =>
            self.variant(name)?.collection(false, len);
        serialize_struct_variant(_: &str, _: u32, name: &str, len: usize) =>
            self.variant(name)?.collection(true, len);
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<()> {
        let Self { out, depth, form } = self.deeper()?;
        let start = out.len();
        encode_as(form, value, out, depth)?;
        // `Some(x)` is written as plain `x`, unless that would read back as `None`, or lose a level
        // of `Some`.
        if matches!(Token::read(&mut &out[start..])?, Token::Null | Token::Some) {
            Token::Some.insert(out, start);
        }
        Ok(())
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<()> {
        let mut items = items.into_iter();
        let mut list = self.sequence(exact_len(&items))?;
        if is_hashed::<I>() {
            sorted(items, |item| item, list.inner.depth).try_for_each(|item| list.item(&item))?;
        } else {
            items.try_for_each(|item| list.item(&item))?;
        }
        list.finish()
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Result<()> {
        let mut entries = entries.into_iter();
        let mut map = self.serialize_map(exact_len(&entries))?;
        let depth = map.inner.depth;
        let write = |(key, value): (K, V)| map.serialize_entry(&key, &value);
        if is_hashed::<I>() {
            sorted(entries, |(key, _)| key, depth).try_for_each(write)?;
        } else {
            entries.try_for_each(write)?;
        }
        map.finish()
    }

    fn is_human_readable(&self) -> bool {
        !matches!(self.form, Form::Compact)
    }
}

/// Implements serde's traits for compound values. A method that lists a `key` is a struct's, and
/// writes the field's name first.
macro_rules! collections {
    ($($Trait:ident::$method:ident($($key:ident)?);)*) => {$(
        impl ser::$Trait for CollectionEncoder<'_> {
            type Ok = ();
            type Error = CborError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Result<()> {
                $(Token::Text($key).write(self.inner.out);)?
                self.item(value)
            }

            #[inline]
            fn end(self) -> Result<()> {
                self.finish()
            }
        }
    )*};
}

collections! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(key);
    SerializeStructVariant::serialize_field(key);
}

impl ser::SerializeMap for CollectionEncoder<'_> {
    type Ok = ();
    type Error = CborError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        encode_as(self.inner.form, key, self.inner.out, self.inner.depth)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.item(value)
    }

    fn end(self) -> Result<()> {
        self.finish()
    }
}
