//! [`Plain`], a value that uses only what JSON can express, and its exchange with other serde
//! formats.

use std::fmt::{self, Display};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::reflect::cbor::{Token, widen};

/// `serde_json` presents a number as a map with this one key, if any crate in the build turns on
/// its feature `arbitrary_precision`.
const WIDE_NUMBER: &str = "$serde_json::private::Number";

/// A CBOR-encoded value in which everything that JSON lacks, such as ids and byte strings, is
/// [escaped](super::escape).
pub struct Plain(pub Vec<u8>);

impl Plain {
    /// A value of one token, which must be a scalar that JSON can express.
    pub fn scalar(token: Token) -> Self {
        let mut bytes = Vec::new();
        token.write(&mut bytes);
        Self(bytes)
    }

    pub fn text(text: impl Display) -> Self {
        Self::scalar(Token::Text(&text.to_string()))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let mut bytes = Vec::new();
        let mut len = 0;
        for item in items {
            bytes.extend(item.0);
            len += 1;
        }
        Token::List(len).insert(&mut bytes, 0);
        Self(bytes)
    }

    /// A map whose keys are text.
    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let mut bytes = Vec::new();
        let mut len = 0;
        for (key, value) in fields {
            Token::Text(key).write(&mut bytes);
            bytes.extend(value.0);
            len += 1;
        }
        Token::Map(len).insert(&mut bytes, 0);
        Self(bytes)
    }

    /// Whether it is null, or an empty list or object. JSON saves leave out some fields if they are
    /// blank.
    pub fn is_blank(&self) -> bool {
        matches!(Token::take(&mut &*self.0), Token::Null | Token::List(0) | Token::Map(0))
    }
}

/// A borrowed [`Plain`], or a part of one. Any bytes after the first value are ignored.
pub struct PlainRef<'a>(pub &'a [u8]);

impl Serialize for PlainRef<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rest = self.0;
        let token = Token::take(&mut rest);
        let mut next = || PlainRef(Token::take_value(&mut rest));
        match token {
            Token::Null => serializer.serialize_unit(),
            Token::Bool(value) => serializer.serialize_bool(value),
            Token::Unsigned(n) => serializer.serialize_u64(n as u64),
            Token::Negative(n) => serializer.serialize_i64(n as i64),
            Token::F64(x) => serializer.serialize_f64(x),
            Token::Text(text) => serializer.serialize_str(text),
            Token::List(len) => serializer.collect_seq((0..len).map(|_| next())),
            Token::Map(len) => serializer.collect_map((0..len).map(|_| (next(), next()))),
            Token::F32(_) | Token::Bytes(_) | Token::Id(_) | Token::Some => {
                unreachable!("it has been escaped")
            }
        }
    }
}

impl Serialize for Plain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        PlainRef(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plain {
    /// Also accepts what only a richer format than JSON has, such as bytes, and leaves it
    /// unescaped. So the result is only fit to be passed to `unescape`.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut bytes = Vec::new();
        Append(&mut bytes).deserialize(deserializer).map(|()| Self(bytes))
    }
}

/// A visitor that appends the CBOR encoding of whatever it is given.
struct Append<'a>(&'a mut Vec<u8>);

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// Writes the visitor's methods for scalars, each of which appends one token.
macro_rules! scalars {
    ($($method:ident($($value:ident: $Type:ty)?) => $token:expr;)*) => {$(
        fn $method<E: de::Error>(self, $($value: $Type)?) -> Result<(), E> {
            $token.write(self.0);
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars! {
        visit_unit() => Token::Null;
        visit_none() => Token::Null;
        visit_bool(value: bool) => Token::Bool(value);
        visit_u64(n: u64) => Token::Unsigned(n.into());
        visit_u128(n: u128) => Token::Unsigned(n);
        visit_i64(n: i64) => Token::signed(n.into());
        visit_i128(n: i128) => Token::signed(n);
        visit_f32(x: f32) => Token::F64(widen(x));
        visit_f64(x: f64) => Token::F64(x);
        visit_str(text: &str) => Token::Text(text);
        visit_bytes(bytes: &[u8]) => Token::Bytes(bytes);
    }

    /// Writes the escape for `Some`. Unescaping drops it again where it is not needed.
    fn visit_some<D: Deserializer<'de>>(self, contents: D) -> Result<(), D::Error> {
        Token::Map(1).write(self.0);
        Token::Text("$some").write(self.0);
        self.deserialize(contents)
    }

    /// The crate's own decoder presents an id as a newtype around its text, which becomes an id
    /// again here.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, contents: D) -> Result<(), D::Error> {
        let start = self.0.len();
        Append(self.0).deserialize(contents)?;
        if let Token::Text(text) = Token::take(&mut &self.0[start..])
            && let Ok(id) = text.parse()
        {
            self.0.truncate(start);
            Token::Id(id).write(self.0);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        let start = self.0.len();
        let mut len = 0;
        while access.next_element_seed(Append(self.0))?.is_some() {
            len += 1;
        }
        // The header comes first, but the length is only known now.
        Token::List(len).insert(self.0, start);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        let start = self.0.len();
        let mut len = 0;
        while access.next_key_seed(Append(self.0))?.is_some() {
            access.next_value_seed(Append(self.0))?;
            len += 1;
        }
        // Replace the map by a number if it is only `serde_json`'s wrapper for one.
        let mut entry = &self.0[start..];
        if len == 1
            && Token::take(&mut entry) == Token::Text(WIDE_NUMBER)
            && let Token::Text(digits) = Token::take(&mut entry)
        {
            let number =
                parse_number(digits).ok_or_else(|| de::Error::custom("number out of range"))?;
            self.0.truncate(start);
            number.write(self.0);
        } else {
            Token::Map(len).insert(self.0, start);
        }
        Ok(())
    }
}

/// Parses a JSON number as an integer if possible, and otherwise as a finite float.
fn parse_number(digits: &str) -> Option<Token<'static>> {
    // `-0` is left for the float, which keeps the sign.
    let signed = || digits.parse().ok().filter(|&n| n < 0).map(Token::Negative);
    let float = || digits.parse().ok().filter(|x: &f64| x.is_finite()).map(Token::F64);
    digits.parse().ok().map(Token::Unsigned).or_else(signed).or_else(float)
}
