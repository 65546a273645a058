//! From bytes to serde's data model.

mod items;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::value::{BorrowedBytesDeserializer, BorrowedStrDeserializer, StringDeserializer};
use serde::de::{self, Error as _, Visitor};

use self::items::Items;
use super::float::narrow;
use super::token::{F32, NULL};
use super::{Fault, RAW_NEWTYPE, Result, Token};
use crate::id::SERDE_NEWTYPE;

/// Reads bytes that hold one value and no more.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8], depth: usize) -> Result<T> {
    let mut input = Decoder::new(bytes, depth);
    let value = input.decode()?;
    input.finish().map(|()| value)
}

/// Reads one value after another.
pub struct Decoder<'a> {
    input: &'a [u8],
    /// How many more levels a value may nest.
    depth: usize,
    /// Whether this is the second try of [`or_leniently`](Self::or_leniently).
    is_lenient: bool,
    /// Whether the last value that was read was skipped by its type.
    has_just_skipped: bool,
    /// Whether to look for [`Doubts::has_fields_out_of_order`].
    checks_order: bool,
    /// Whether to fill [`Doubts::flattened_keys`].
    notes_flattened_keys: bool,
    /// How long the input was before the last value that serde has read into its buffer.
    last_buffered: Option<usize>,
    /// `None` while there are none, which is nearly always.
    doubts: Option<Box<Doubts>>,
}

/// Signs that a type may have dropped a part of what it read. Only a closer look can tell.
#[derive(Default)]
pub struct Doubts {
    /// The keys that a struct skipped, and does not declare.
    pub unknown_keys: BTreeSet<String>,
    /// Serde read a part into a buffer, as for `flatten`, `tag` and `untagged`. What it then did
    /// with that part cannot be seen from here.
    pub is_buffered: bool,
    /// A number or an id had another spelling than its type writes, so two keys may have become one.
    pub is_respelled: bool,
    /// A struct's keys were not its declared fields, in their order.
    pub has_fields_out_of_order: bool,
    /// The keys of a struct whose values went into serde's buffer, for a flattened field.
    pub flattened_keys: BTreeSet<String>,
}

impl<'a> Decoder<'a> {
    pub fn new(input: &'a [u8], depth: usize) -> Self {
        Self {
            input,
            depth,
            is_lenient: false,
            has_just_skipped: false,
            checks_order: false,
            notes_flattened_keys: false,
            last_buffered: None,
            doubts: None,
        }
    }

    /// Also compares the keys of each struct with its fields. The input must be well formed.
    pub fn checking_order(self) -> Self {
        Self { checks_order: true, ..self }
    }

    /// Also fills [`Doubts::flattened_keys`].
    pub fn noting_flattened_keys(self) -> Self {
        Self { notes_flattened_keys: true, ..self }
    }

    /// Calls `read`, and after a failure once more in a way that suits serde's buffer, which holds
    /// flattened fields and tagged enums.
    ///
    /// That buffer has no room for an integer of over 64 bits, which is how JavaScript prints 1e20,
    /// so it gets a float. It cannot match an id against field names, so it gets the id's text.
    #[inline]
    pub fn or_leniently<T, E>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let start = self.input;
        read(self).or_else(|error| {
            self.input = start;
            self.is_lenient = true;
            let retried = read(self);
            self.is_lenient = false;
            retried.map_err(|_| error)
        })
    }

    /// The doubts about what was read since the last call.
    #[inline]
    pub fn take_doubts(&mut self) -> Option<Box<Doubts>> {
        self.doubts.take()
    }

    /// What is still to be read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.input
    }

    /// What has been read since [`rest`](Self::rest) gave `earlier`.
    #[inline]
    pub fn read_since(&self, earlier: &'a [u8]) -> &'a [u8] {
        &earlier[..earlier.len() - self.input.len()]
    }

    #[cold]
    fn doubt(&mut self) -> &mut Doubts {
        self.doubts.get_or_insert_default()
    }

    #[inline]
    pub fn decode<T: Deserialize<'a>>(&mut self) -> Result<T> {
        T::deserialize(self)
    }

    /// The bytes of the next value, which are checked to be well formed.
    pub fn raw(&mut self) -> Result<&'a [u8]> {
        let start = self.input;
        self.skip()?;
        Ok(self.read_since(start))
    }

    fn skip(&mut self) -> Result<()> {
        let token = self.token()?;
        if token == Token::Some {
            self.check_tagged_option()?;
        }
        if !matches!(token, Token::Some | Token::List(_) | Token::Map(_)) {
            return Ok(());
        }
        self.nested(|decoder| (0..token.parts()).try_for_each(|_| decoder.skip()))
    }

    /// The tag has just been read.
    fn check_tagged_option(&self) -> Result<()> {
        match Token::read(&mut &*self.input)? {
            Token::Null | Token::Some => Ok(()),
            _ => Err(Fault::malformed("an option is tagged that needs no tag")),
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.input.is_empty()
    }

    /// Fails unless all was read.
    pub fn finish(self) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { Err(Fault::malformed("bytes are left over")) }
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>> {
        Token::read(&mut self.input)
    }

    /// Reads one level deeper. Options and newtypes count too, since a type can recurse through
    /// them without reading a byte.
    #[inline]
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = self.depth.checked_sub(1).ok_or_else(Fault::too_deep)?;
        let result = read(self);
        self.depth += 1;
        result
    }

    #[inline]
    fn collection<T>(
        &mut self,
        len: usize,
        visit: impl FnOnce(&mut Items<'_, 'a>) -> Result<T>,
    ) -> Result<T> {
        self.nested(|decoder| {
            let mut items = Items::new(decoder, len);
            let value = visit(&mut items)?;
            match items.left {
                0 => Ok(value),
                left => Err(Fault::custom(format!("found {len} items, expected {}", len - left))),
            }
        })
    }

    fn visit<V: Visitor<'a>>(&mut self, token: Token<'a>, visitor: V) -> Result<V::Value> {
        match token {
            Token::Null => visitor.visit_unit(),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Unsigned(n) => match n.try_into() {
                Ok(n) => visitor.visit_u64(n),
                Err(_) => visitor.visit_u128(n),
            },
            Token::Negative(n) => match n.try_into() {
                Ok(n) => visitor.visit_i64(n),
                Err(_) => visitor.visit_i128(n),
            },
            Token::F32(x) => visitor.visit_f32(x),
            Token::F64(x) => visitor.visit_f64(x),
            Token::Text(text) => visitor.visit_borrowed_str(text),
            Token::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Token::Id(id) => visitor.visit_newtype_struct(StringDeserializer::new(id.to_string())),
            Token::Some => {
                self.check_tagged_option()?;
                self.nested(|decoder| visitor.visit_some(decoder))
            }
            Token::List(len) => self.collection(len, |items| visitor.visit_seq(items)),
            Token::Map(len) => self.collection(len, |items| visitor.visit_map(items)),
        }
    }

    /// Takes `1.0` for `1`, as far as a float holds every integer.
    #[inline]
    fn integer<V: Visitor<'a>>(&mut self, visitor: V) -> Result<V::Value> {
        const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

        // Nearly all of a file's keys and generations take one byte.
        if let [small @ ..24, rest @ ..] = self.input {
            self.input = rest;
            return visitor.visit_u64((*small).into());
        }
        match self.token()? {
            Token::Unsigned(n) if n <= u64::MAX.into() => visitor.visit_u64(n as u64),
            Token::F64(x) if x.fract() == 0.0 && x.abs() < EXACT => {
                self.doubt().is_respelled = true;
                visitor.visit_i64(x as i64)
            }
            token => self.visit(token, visitor),
        }
    }

    #[inline]
    fn list<V: Visitor<'a>>(&mut self, visitor: V) -> Result<V::Value> {
        match self.token()? {
            Token::List(len) => self.collection(len, |items| visitor.visit_seq(items)),
            token => self.visit(token, visitor),
        }
    }

    /// For a type that has said what it expects, and so reads the value itself.
    #[inline]
    fn expected<V: Visitor<'a>>(&mut self, visitor: V) -> Result<V::Value> {
        let token = self.token()?;
        self.visit(token, visitor)
    }

    #[cold]
    fn check_order(&mut self, len: usize, fields: &[&str]) {
        let mut entries = self.input;
        let mut later_fields = fields.iter();
        let is_in_order = (0..len).all(|_| {
            let key = Token::take(&mut Token::take_value(&mut entries));
            Token::take_value(&mut entries);
            later_fields.any(|field| key == Token::Text(field))
        });
        if !is_in_order {
            self.doubt().has_fields_out_of_order = true;
        }
    }

    /// Serde's floats take any integer of up to 64 bits, and no larger one.
    #[inline]
    fn float_token(&mut self) -> Result<Token<'a>> {
        Ok(match self.token()? {
            Token::Unsigned(n) if u64::try_from(n).is_err() => Token::F64(n as f64),
            Token::Negative(n) if i64::try_from(n).is_err() => Token::F64(n as f64),
            token => token,
        })
    }

    #[cold]
    fn other_as_f32<V: Visitor<'a>>(&mut self, visitor: V) -> Result<V::Value> {
        match self.float_token()? {
            Token::F64(x) if x.is_finite() && narrow(x).is_infinite() => {
                Err(Fault::custom(format!("{x:e} is too large for an f32")))
            }
            Token::F64(x) => visitor.visit_f32(narrow(x)),
            token => self.visit(token, visitor),
        }
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident($($Ignored:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, $(_: $Ignored,)* visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'a> de::Deserializer<'a> for &mut Decoder<'a> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let len = self.input.len();
        let token = if self.is_lenient { self.float_token()? } else { self.token()? };
        self.doubt().is_buffered = true;
        let value = self.visit(token, visitor);
        self.last_buffered = Some(len);
        value
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.skip()?;
        self.has_just_skipped = true;
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let token = self.token()?;
        let Token::Map(len) = token else { return self.visit(token, visitor) };
        if self.checks_order {
            self.check_order(len, fields);
        }
        self.collection(len, |entries| {
            entries.name = name;
            entries.fields = fields;
            visitor.visit_map(entries)
        })
    }

    /// A struct with a flattened field is read as a map, whose keys are identifiers.
    #[inline]
    fn deserialize_identifier<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.token()? {
            Token::Text(name) => visitor.visit_borrowed_str(name),
            Token::Id(id) => visitor.visit_string(id.to_string()),
            token => self.visit(token, visitor),
        }
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let [F32, a, b, c, d, rest @ ..] = self.input else { return self.other_as_f32(visitor) };
        self.input = rest;
        visitor.visit_f32(f32::from_be_bytes([*a, *b, *c, *d]))
    }

    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let token = self.float_token()?;
        self.visit(token, visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if let [NULL, rest @ ..] = self.input {
            self.input = rest;
            return visitor.visit_none();
        }
        let mut rest = self.input;
        if Token::read(&mut rest)? == Token::Some {
            self.input = rest;
        }
        self.nested(|decoder| visitor.visit_some(decoder))
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value> {
        if name == RAW_NEWTYPE {
            return visitor.visit_some(BorrowedBytesDeserializer::new(self.raw()?));
        }
        if name != SERDE_NEWTYPE {
            return self.nested(|decoder| visitor.visit_newtype_struct(decoder));
        }
        match self.token()? {
            Token::Id(id) => visitor.visit_u64(id.to_bits()),
            Token::Text(text) => {
                self.doubt().is_respelled = true;
                visitor.visit_str(text)
            }
            _ => Err(Fault::custom("expected an entity id, such as {\"$id\": \"7v0\"}")),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.token()? {
            Token::Text(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Token::Map(1) => self.collection(1, |entry| visitor.visit_enum(entry)),
            token => self.visit(token, visitor),
        }
    }

    forward! { integer:
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
    }

    forward! { list: deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&str, usize) }

    forward! { expected:
        deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_bytes() deserialize_byte_buf() deserialize_unit() deserialize_unit_struct(&str)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let token = self.token()?;
        let Token::Map(len) = token else { return self.visit(token, visitor) };
        let notes_buffered_values = self.notes_flattened_keys;
        self.collection(len, |entries| {
            entries.notes_buffered_values = notes_buffered_values;
            visitor.visit_map(entries)
        })
    }
}
