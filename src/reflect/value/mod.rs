//! [`Value`], a tree for a value whose Rust type is not known, and its JSON form.
//!
//! [`plain`] holds a value that uses only what JSON can express, [`escape`] converts to and from
//! that form, and [`mod@print`] writes it as text.

mod escape;
mod plain;
mod print;

use std::any::type_name;
use std::fmt::{self, Display};

pub(crate) use plain::Plain;
use serde::de::{self, Error as _, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::cbor::{CborError, Decoder, RAW_NEWTYPE, Token, widen};
use super::limits::Limits;
use crate::id::EntityId;

/// A value as a file stores it, for tools and migrations that do not have its Rust type.
///
/// Both file formats have this data model. `Display` prints the JSON that a file would contain, on
/// one line. A human-readable serde format is given the structure of that JSON, and any other
/// format is given a byte string.
///
/// ```
/// use stillframe::{EntityId, Value};
///
/// let value = Value::Map(vec![(Value::Text("at".into()), Value::Id(EntityId::custom(7)))]);
/// assert_eq!(value.get("at"), Some(&Value::Id(EntityId::custom(7))));
/// assert_eq!(value.to_string(), r#"{"at": {"$id": "custom:7"}}"#);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `None`, `()` or a unit struct.
    Null,
    /// A `bool`.
    Bool(bool),
    /// An integer from zero up, of any type.
    Unsigned(u128),
    /// An integer below zero.
    Negative(i128),
    /// An `f64`, or an `f32` as the `f64` with the same shortest digits: `0.1_f32` is `0.1`.
    Float(f64),
    /// A string, a `char`, or the name of a unit variant.
    Text(String),
    /// What a type serializes as bytes.
    Bytes(Vec<u8>),
    /// An entity id.
    Id(EntityId),
    /// `Some` around `Null` or another `Some`. Any other `Some` is just its contents.
    Some(Box<Value>),
    /// A sequence, an array or a tuple.
    List(Vec<Value>),
    /// A map, a struct, or a variant's name with its contents. The order is that of the file.
    Map(Vec<(Value, Value)>),
}

impl Value {
    /// The field of this name, if this is a map that has one. Linear in the number of fields.
    ///
    /// ```
    /// use stillframe::Value;
    ///
    /// let stats = Value::Map(vec![(Value::Text("hp".into()), Value::Unsigned(7))]);
    /// assert_eq!((stats.get("hp"), stats.get("mana")), (Some(&Value::Unsigned(7)), None));
    /// ```
    pub fn get(&self, field: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(key, _)| key.as_text() == Some(field)).map(|(_, value)| value)
    }

    /// The string, if this is a [`Value::Text`].
    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Converts a Rust value to the tree that a file would store for it. Fails if it cannot be
    /// encoded within `depth` levels.
    #[cfg(any(feature = "ensemble", feature = "live"))]
    pub(crate) fn of(typed: &impl Serialize, depth: usize) -> super::Result<Self> {
        let mut bytes = Vec::new();
        super::cbor::encode(typed, &mut bytes, depth)?;
        Ok(Self::decode(&bytes))
    }

    /// The text of a value, or a word for its absence.
    pub(crate) fn text_or_none(value: Option<&Self>) -> String {
        value.map_or("(none)".into(), Self::to_string)
    }

    /// Decodes one CBOR value. Panics unless it is well formed.
    pub(crate) fn decode(bytes: &[u8]) -> Self {
        Self::read(&mut Decoder::new(bytes, usize::MAX)).expect("the value is well formed")
    }

    /// Encodes the value as CBOR.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    /// Reads the next CBOR value, within the decoder's depth limit.
    fn read(input: &mut Decoder) -> Result<Self, CborError> {
        let entry = |input: &mut Decoder| Ok((Self::read(input)?, Self::read(input)?));
        Ok(match input.token()? {
            Token::Null => Self::Null,
            Token::Bool(value) => Self::Bool(value),
            Token::Unsigned(n) => Self::Unsigned(n),
            Token::Negative(n) => Self::Negative(n),
            Token::F32(x) => Self::Float(widen(x)),
            Token::F64(x) => Self::Float(x),
            Token::Text(text) => Self::Text(text.into()),
            Token::Bytes(bytes) => Self::Bytes(bytes.into()),
            Token::Id(id) => Self::Id(id),
            Token::Some => Self::Some(input.nested(Self::read)?.into()),
            Token::List(len) => {
                Self::List(input.nested(|input| (0..len).map(|_| Self::read(input)).collect())?)
            }
            Token::Map(len) => {
                Self::Map(input.nested(|input| (0..len).map(|_| entry(input)).collect())?)
            }
        })
    }

    /// Appends the CBOR encoding to `out`.
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => Token::Null.write(out),
            Self::Bool(value) => Token::Bool(*value).write(out),
            Self::Unsigned(n) => Token::Unsigned(*n).write(out),
            Self::Negative(n) => Token::signed(*n).write(out),
            Self::Float(x) => Token::F64(*x).write(out),
            Self::Text(text) => Token::Text(text).write(out),
            Self::Bytes(bytes) => Token::Bytes(bytes).write(out),
            Self::Id(id) => Token::Id(*id).write(out),
            Self::Some(contents) => {
                Token::Some.write(out);
                contents.write(out);
            }
            Self::List(items) => {
                Token::List(items.len()).write(out);
                items.iter().for_each(|item| item.write(out));
            }
            Self::Map(entries) => {
                Token::Map(entries.len()).write(out);
                for (key, value) in entries {
                    key.write(out);
                    value.write(out);
                }
            }
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Plain::escape(&self.encode()).fmt(f)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The crate's own serializers recognise this name. To any other it is an ordinary newtype.
        serializer.serialize_newtype_struct(RAW_NEWTYPE, &NewtypeContents(self))
    }
}

/// What a [`Value`] serializes inside its newtype: its JSON form, or else its CBOR bytes.
struct NewtypeContents<'a>(&'a Value);

impl Serialize for NewtypeContents<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return Plain::escape(&self.0.encode()).serialize(serializer);
        }
        serializer.serialize_bytes(&self.0.encode())
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(RAW_NEWTYPE, ValueVisitor)
    }
}

/// Reads a [`Value`] from the crate's own decoder, or from any other serde format.
struct ValueVisitor;

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    /// Reads a value that another format, or serde's buffer, presents: as its JSON form if the
    /// format is human-readable, and otherwise as CBOR bytes.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, contents: D) -> Result<Value, D::Error> {
        if !contents.is_human_readable() {
            return contents.deserialize_byte_buf(self);
        }
        let plain = Plain::deserialize(contents)?;
        // When serde buffers a tagged enum, the buffer claims to be human-readable whatever the
        // format is. Bytes from another format are then an encoded value, but bytes from the
        // crate's own decoder are a `Value::Bytes`. The buffer keeps the format's error type, which
        // tells the two cases apart.
        if let Token::Bytes(encoded) = Token::take(&mut &*plain.0)
            && type_name::<D::Error>() != type_name::<CborError>()
        {
            return self.visit_bytes(encoded);
        }
        Ok(Value::decode(&plain.unescape().map_err(D::Error::custom)?))
    }

    /// The crate's own decoder calls this with an encoded value, which it has already checked
    /// against the registry's depth limit.
    fn visit_some<D: Deserializer<'de>>(self, checked: D) -> Result<Value, D::Error> {
        let bytes = <&[u8]>::deserialize(checked)?;
        Value::read(&mut Decoder::new(bytes, usize::MAX)).map_err(D::Error::custom)
    }

    /// Reads an encoded value from another format. No registry is at hand, so the default depth
    /// limit applies.
    fn visit_bytes<E: de::Error>(self, encoded: &[u8]) -> Result<Value, E> {
        Value::read(&mut Decoder::new(encoded, Limits::default().depth)).map_err(E::custom)
    }
}
