//! The serde deserializer that reads CBOR.
//!
//! Besides decoding, it records [`Doubts`]: signs that the type may have dropped some of the input.
//!
//! *Serde's buffer* is the intermediate tree into which derived code reads a value through
//! `deserialize_any`, for `#[serde(flatten)]`, `tag` and `untagged`. The decoder cannot see what
//! the type then takes from that buffer.

mod items;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::value::{BorrowedBytesDeserializer, BorrowedStrDeserializer, StringDeserializer};
use serde::de::{self, Error as _, Visitor};

use self::items::ItemAccess;
use super::float::narrow;
use super::token::{F32, NULL};
use super::{CborError, RAW_NEWTYPE, Result, Token};
use crate::id::SERDE_NEWTYPE;
use crate::reflect::serde_support::deserialize_methods;

/// Decodes bytes that hold exactly one value, nested at most `depth` levels.
pub fn decode<'de, T: Deserialize<'de>>(bytes: &'de [u8], depth: usize) -> Result<T> {
    let mut input = Decoder::new(bytes, depth);
    let value = input.decode()?;
    input.finish().map(|()| value)
}

/// Decodes a series of values from a slice.
#[derive(Default)]
pub struct Decoder<'de> {
    /// The bytes that are still to be read.
    input: &'de [u8],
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
    /// The length that `input` had at the start of the last value that went into serde's buffer.
    last_buffered: Option<usize>,
    /// `None` while there are no doubts, which is nearly always.
    doubts: Option<Box<Doubts>>,
}

/// Signs that a type may have dropped a part of what it read. `reflect/ignored_fields.rs` finds out
/// whether it has.
#[derive(Default)]
pub struct Doubts {
    /// The keys that a struct skipped and does not declare as fields.
    pub unknown_keys: BTreeSet<String>,
    /// Whether a part went into serde's buffer, or an entry was skipped whose key is not text.
    pub is_buffered: bool,
    /// Whether a number or an id may be spelled differently from how its type writes it, such as
    /// `1.0` for `1`. Two keys of a map may then have decoded to the same key.
    pub is_respelled: bool,
    /// Whether a struct had a key that it does not declare, or keys out of their declared order.
    pub has_fields_out_of_order: bool,
    /// The keys of a struct whose values went into serde's buffer, for a flattened field.
    pub flattened_keys: BTreeSet<String>,
}

impl<'de> Decoder<'de> {
    /// A decoder for values that nest at most `depth` levels.
    pub fn new(input: &'de [u8], depth: usize) -> Self {
        Self { input, depth, ..Self::default() }
    }

    /// Makes the decoder set [`Doubts::has_fields_out_of_order`]. The input must be well formed. A
    /// recording uses this to check that reading a struct's fields by position gives the same
    /// result as reading them by name.
    pub fn checking_order(self) -> Self {
        Self { checks_order: true, ..self }
    }

    /// Makes the decoder fill [`Doubts::flattened_keys`]. The search for ignored fields needs them
    /// for the old type of a migration.
    pub fn noting_flattened_keys(self) -> Self {
        Self { notes_flattened_keys: true, ..self }
    }

    /// Calls `read`. If that fails, rewinds and calls it again in lenient mode. If both attempts
    /// fail, returns the first error.
    ///
    /// Lenient mode works around two limits of serde's buffer. The buffer cannot hold an integer of
    /// over 64 bits, which is how JavaScript prints the float 1e20, so such an integer is passed as
    /// a float. And it cannot match an id against field names, so a map key that is an id is given
    /// as text.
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

    /// Returns and clears the doubts about what was read since the last call.
    #[inline]
    pub fn take_doubts(&mut self) -> Option<Box<Doubts>> {
        self.doubts.take()
    }

    /// The bytes that are still to be read.
    #[inline]
    pub fn rest(&self) -> &'de [u8] {
        self.input
    }

    /// The bytes that have been read since [`rest`](Self::rest) returned `earlier`.
    #[inline]
    pub fn read_since(&self, earlier: &'de [u8]) -> &'de [u8] {
        &earlier[..earlier.len() - self.input.len()]
    }

    #[cold]
    fn doubts_mut(&mut self) -> &mut Doubts {
        self.doubts.get_or_insert_default()
    }

    /// Decodes the next value.
    #[inline]
    pub fn decode<T: Deserialize<'de>>(&mut self) -> Result<T> {
        T::deserialize(self)
    }

    /// Skips the next value, checks that it is well formed, and returns its bytes.
    pub fn raw(&mut self) -> Result<&'de [u8]> {
        let start = self.input;
        self.skip()?;
        Ok(self.read_since(start))
    }

    /// Skips the next value, and checks that it is well formed and within the depth limit.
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

    /// Checks that the [`Token::Some`] that has just been read is followed by `Null` or another
    /// `Some`. Before any other value, the encoder leaves the token out.
    fn check_tagged_option(&self) -> Result<()> {
        match Token::read(&mut &*self.input)? {
            Token::Null | Token::Some => Ok(()),
            _ => Err(CborError::malformed("an option is tagged that needs no tag")),
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.input.is_empty()
    }

    /// Fails unless the whole input has been read.
    pub fn finish(self) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { Err(CborError::malformed("bytes are left over")) }
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'de>> {
        Token::read(&mut self.input)
    }

    /// Calls `read` one level deeper, or fails at the depth limit. Options and newtypes count as
    /// levels too, since a type can recurse through them without reading a byte.
    #[inline]
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = self.depth.checked_sub(1).ok_or_else(CborError::too_deep)?;
        let result = read(self);
        self.depth += 1;
        result
    }

    /// Lets `visit` read a list or a map whose header has been read. Fails if it leaves items
    /// unread.
    #[inline]
    fn collection<T>(
        &mut self,
        len: usize,
        visit: impl FnOnce(&mut ItemAccess<'_, 'de>) -> Result<T>,
    ) -> Result<T> {
        self.nested(|decoder| {
            let mut items = ItemAccess::new(decoder, len);
            let value = visit(&mut items)?;
            match items.left {
                0 => Ok(value),
                left => {
                    Err(CborError::custom(format!("found {len} items, expected {}", len - left)))
                }
            }
        })
    }

    /// Passes the value that begins with `token` to the visitor, as whatever the token says it is.
    fn visit<V: Visitor<'de>>(&mut self, token: Token<'de>, visitor: V) -> Result<V::Value> {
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

    /// Reads an integer. A whole float such as `1.0` is accepted too, if it is small enough to be
    /// exact.
    #[inline]
    fn integer<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        // Below this magnitude, an `f64` can represent every integer.
        const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

        // Fast path: nearly all the entity keys and generations in a file take one byte.
        if let [small @ ..24, rest @ ..] = self.input {
            self.input = rest;
            return visitor.visit_u64((*small).into());
        }
        match self.token()? {
            Token::Unsigned(n) if n <= u64::MAX.into() => visitor.visit_u64(n as u64),
            Token::F64(x) if x.fract() == 0.0 && x.abs() < EXACT => {
                self.doubts_mut().is_respelled = true;
                visitor.visit_i64(x as i64)
            }
            token => self.visit(token, visitor),
        }
    }

    /// Sets [`Doubts::has_fields_out_of_order`] unless the keys of the next `len` entries are a
    /// subsequence of `fields`. Consumes no input.
    #[cold]
    fn check_order(&mut self, len: usize, fields: &[&str]) {
        let mut entries = self.input;
        let mut later_fields = fields.iter();
        let is_in_order = (0..len).all(|_| {
            let (mut key, _) = Token::take_entry(&mut entries);
            let key = Token::take(&mut key);
            later_fields.any(|field| key == Token::Text(field))
        });
        if !is_in_order {
            self.doubts_mut().has_fields_out_of_order = true;
        }
    }

    /// Reads a token, and turns an integer of over 64 bits into a float. Serde's visitors for
    /// floats accept any smaller integer themselves.
    #[inline]
    fn float_token(&mut self) -> Result<Token<'de>> {
        Ok(match self.token()? {
            Token::Unsigned(n) if u64::try_from(n).is_err() => Token::F64(n as f64),
            Token::Negative(n) if i64::try_from(n).is_err() => Token::F64(n as f64),
            token => token,
        })
    }

    /// The slow path of `deserialize_f32`, for a value that is not stored as an `f32`.
    #[cold]
    fn other_as_f32<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        match self.float_token()? {
            Token::F64(x) if x.is_finite() && narrow(x).is_infinite() => {
                Err(CborError::custom(format!("{x:e} is too large for an f32")))
            }
            Token::F64(x) => visitor.visit_f32(narrow(x)),
            token => self.visit(token, visitor),
        }
    }
}

impl<'de> de::Deserializer<'de> for &mut Decoder<'de> {
    type Error = CborError;

    // Where the token is not of the expected kind, `visit` lets the visitor accept it or report the
    // mismatch.
    deserialize_methods! { #[inline] self, visitor:
        deserialize_i8() | deserialize_i16() | deserialize_i32() | deserialize_i64()
        | deserialize_u8() | deserialize_u16() | deserialize_u32() | deserialize_u64()
        | deserialize_i128() | deserialize_u128() => self.integer(visitor);

        deserialize_f32() => match self.input {
            [F32, a, b, c, d, rest @ ..] => {
                self.input = rest;
                visitor.visit_f32(f32::from_be_bytes([*a, *b, *c, *d]))
            }
            _ => self.other_as_f32(visitor),
        };

        // Unlike `deserialize_any`, these raise no doubt: the type reads the value itself.
        deserialize_bool() | deserialize_char() | deserialize_str() | deserialize_string()
        | deserialize_bytes() | deserialize_byte_buf() | deserialize_unit()
        | deserialize_unit_struct(_: &str) => {
            let token = self.token()?;
            self.visit(token, visitor)
        };

        deserialize_seq() | deserialize_tuple(_: usize)
        | deserialize_tuple_struct(_: &str, _: usize) => match self.token()? {
            Token::List(len) => self.collection(len, |items| visitor.visit_seq(items)),
            token => self.visit(token, visitor),
        };

        deserialize_struct(name: &'static str, fields: &'static [&'static str]) => {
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
        };

        deserialize_identifier() => match self.token()? {
            Token::Text(name) => visitor.visit_borrowed_str(name),
            // A struct with a flattened map reads that map's keys as identifiers too.
            Token::Id(id) => visitor.visit_string(id.to_string()),
            token => self.visit(token, visitor),
        };

        deserialize_newtype_struct(name: &str) => match name {
            // A `Value` asks for a newtype of this name, and is given its encoding. `visit_some`
            // tells it that these bytes have been checked already.
            RAW_NEWTYPE => visitor.visit_some(BorrowedBytesDeserializer::new(self.raw()?)),
            // An `EntityId` asks for a newtype of this name.
            SERDE_NEWTYPE => match self.token()? {
                Token::Id(id) => visitor.visit_u64(id.to_bits()),
                Token::Text(text) => {
                    self.doubts_mut().is_respelled = true;
                    visitor.visit_str(text)
                }
                _ => Err(CborError::custom("expected an entity id, such as {\"$id\": \"7v0\"}")),
            },
            _ => self.nested(|decoder| visitor.visit_newtype_struct(decoder)),
        };
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let len = self.input.len();
        let token = if self.is_lenient { self.float_token()? } else { self.token()? };
        // A type that does not say what it expects is taken to be filling serde's buffer.
        self.doubts_mut().is_buffered = true;
        let value = self.visit(token, visitor);
        self.last_buffered = Some(len);
        value
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.skip()?;
        self.has_just_skipped = true;
        visitor.visit_unit()
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let token = self.float_token()?;
        self.visit(token, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if let [NULL, rest @ ..] = self.input {
            self.input = rest;
            return visitor.visit_none();
        }
        // Anything but null is `Some`, with or without a tag to skip.
        let mut rest = self.input;
        if Token::read(&mut rest)? == Token::Some {
            self.input = rest;
        }
        self.nested(|decoder| visitor.visit_some(decoder))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.token()? {
            Token::Text(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Token::Map(1) => self.collection(1, |entry| visitor.visit_enum(entry)),
            token => self.visit(token, visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let token = self.token()?;
        let Token::Map(len) = token else { return self.visit(token, visitor) };
        let notes_flattened_keys = self.notes_flattened_keys;
        self.collection(len, |entries| {
            entries.notes_flattened_keys = notes_flattened_keys;
            visitor.visit_map(entries)
        })
    }
}
