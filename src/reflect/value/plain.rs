//! A value as JSON has it, and as other serde formats are given it.

use std::fmt::{self, Display};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::reflect::cbor::{Token, widen};

/// `serde_json` hands over a number as a map with this key, if any crate in the build turns on its
/// feature `arbitrary_precision`.
const WIDE_NUMBER: &str = "$serde_json::private::Number";

/// An encoded value in which what JSON lacks is escaped.
pub struct Plain(pub Vec<u8>);

impl Plain {
    /// The token is one that JSON has, without contents.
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
        let len = items.into_iter().fold(0, |len, item| {
            bytes.extend(item.0);
            len + 1
        });
        Token::List(len).insert(&mut bytes, 0);
        Self(bytes)
    }

    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let mut bytes = Vec::new();
        let len = fields.into_iter().fold(0, |len, (key, value)| {
            Token::Text(key).write(&mut bytes);
            bytes.extend(value.0);
            len + 1
        });
        Token::Map(len).insert(&mut bytes, 0);
        Self(bytes)
    }

    /// Whether it is null, or an empty list or object.
    pub fn is_blank(&self) -> bool {
        matches!(Token::take(&mut &*self.0), Token::Null | Token::List(0) | Token::Map(0))
    }
}

/// The bytes of one plain value.
pub struct Part<'a>(pub &'a [u8]);

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rest = self.0;
        let token = Token::take(&mut rest);
        let mut next = || Part(Token::take_value(&mut rest));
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
        Part(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plain {
    /// It also takes, unescaped, what a richer format has. So the result is only for `unescape`.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut bytes = Vec::new();
        Append(&mut bytes).deserialize(deserializer).map(|()| Self(bytes))
    }
}

/// Encodes any value that it is given.
struct Append<'a>(&'a mut Vec<u8>);

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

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

    fn visit_some<D: Deserializer<'de>>(self, contents: D) -> Result<(), D::Error> {
        Token::Map(1).write(self.0);
        Token::Text("$some").write(self.0);
        self.deserialize(contents)
    }

    /// That is how the binary form hands over an id.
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
        let mut entry = &self.0[start..];
        if len == 1
            && Token::take(&mut entry) == Token::Text(WIDE_NUMBER)
            && let Token::Text(digits) = Token::take(&mut entry)
        {
            let number = number(digits).ok_or_else(|| de::Error::custom("number out of range"))?;
            self.0.truncate(start);
            number.write(self.0);
        } else {
            Token::Map(len).insert(self.0, start);
        }
        Ok(())
    }
}

fn number(digits: &str) -> Option<Token<'static>> {
    let signed = || digits.parse().ok().filter(|&n| n < 0).map(Token::Negative);
    let float = || digits.parse().ok().filter(|x: &f64| x.is_finite()).map(Token::F64);
    digits.parse().ok().map(Token::Unsigned).or_else(signed).or_else(float)
}
