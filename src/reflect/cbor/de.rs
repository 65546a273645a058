//! From bytes to serde's data model.

use serde::de::value::{
    BorrowedBytesDeserializer, BorrowedStrDeserializer, MapAccessDeserializer, StringDeserializer,
};
use serde::de::{self, DeserializeSeed, Error as _, IgnoredAny, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::float::narrow;
use super::token::{F32, NULL};
use super::{Fault, FileErrorKind, RAW_NEWTYPE, Result, Token};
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
    /// Whether a type that takes whatever it finds gets an integer of over 64 bits as a float.
    rounds: bool,
}

impl<'a> Decoder<'a> {
    pub fn new(input: &'a [u8], depth: usize) -> Self {
        Self { input, depth, rounds: false }
    }

    /// Calls `read`, and after a failure once more with long integers as floats. JavaScript prints
    /// 1e20 as such an integer, which serde cannot hold for a flattened field or a tagged enum.
    #[inline]
    pub fn or_rounded<T, E>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let mut again = Self { rounds: true, ..*self };
        read(self).or_else(|error| {
            read(&mut again).map_err(|_| error).inspect(|_| self.input = again.input)
        })
    }

    #[inline]
    pub fn decode<T: Deserialize<'a>>(&mut self) -> Result<T> {
        T::deserialize(self)
    }

    /// The bytes of the next value, which are checked to be well formed.
    pub fn raw(&mut self) -> Result<&'a [u8]> {
        let start = self.input;
        self.decode::<IgnoredAny>()?;
        Ok(&start[..start.len() - self.input.len()])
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
            let mut items = Items { decoder, left: len, key: &[] };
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
            Token::Some
                if !matches!(Token::read(&mut &*self.input)?, Token::Null | Token::Some) =>
            {
                Err(Fault::malformed("an option is tagged that needs no tag"))
            }
            Token::Some => self.nested(|decoder| visitor.visit_some(decoder)),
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
            Token::F64(x) if x.fract() == 0.0 && x.abs() < EXACT => visitor.visit_i64(x as i64),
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
        let token = if self.rounds { self.float_token()? } else { self.token()? };
        self.visit(token, visitor)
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
            Token::Text(text) => visitor.visit_str(text),
            _ => Err(Fault::custom("expected an entity id, such as {\"$id\": \"7v0\"}")),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.token()? {
            Token::Text(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Token::Map(1) => {
                self.collection(1, |entry| visitor.visit_enum(MapAccessDeserializer::new(entry)))
            }
            token => self.visit(token, visitor),
        }
    }

    forward! { integer:
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
    }

    forward! { list: deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&str, usize) }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool char str string bytes byte_buf unit unit_struct map struct identifier ignored_any
    }
}

/// The rest of a list or a map.
struct Items<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    left: usize,
    /// The input from the last key on, for the message of an error in its value.
    key: &'a [u8],
}

impl<'a> de::SeqAccess<'a> for Items<'_, 'a> {
    type Error = Fault;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        // Lists within lists could each claim all the bytes that are left.
        const MOST_RESERVED: usize = 256;
        Some(self.left.min(MOST_RESERVED))
    }
}

impl<'a> de::MapAccess<'a> for Items<'_, 'a> {
    type Error = Fault;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.key = self.decoder.input;
        de::SeqAccess::next_element_seed(self, seed)
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.decoder).map_err(|fault| in_field(fault, self.key))
    }
}

#[cold]
fn in_field(fault: Fault, mut key: &[u8]) -> Fault {
    match Token::read(&mut key) {
        Ok(Token::Text(name)) if fault.0.kind() != FileErrorKind::Limit => {
            Fault(fault.0.within(format_args!("in {name:?}")))
        }
        _ => fault,
    }
}
