//! A value as JSON has it.

use std::fmt::{self, Display, Write};

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Value;

/// A list or an object that takes more bytes than this is spread over lines.
const WIDTH: usize = 100;
/// So many numbers stay on one line whatever its width: a matrix.
const NUMBERS_IN_A_ROW: usize = 16;
/// `serde_json` hands over a float as a map with this key, if any crate in the build turns on its
/// feature `arbitrary_precision`.
const WIDE_NUMBER: &str = "$serde_json::private::Number";

/// A value in which what JSON lacks is escaped.
pub struct Plain(pub Value);

impl Plain {
    /// Prints what is short on one line, and spreads the rest, so that an edit changes few lines.
    pub fn write_pretty(&self, out: &mut String, indent: usize) -> fmt::Result {
        write_pretty(&self.0, out, indent)
    }
}

impl Display for Plain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_inline(&self.0, f)
    }
}

/// An item of a list, or one of an object with its key.
type Item<'a> = (Option<&'a Value>, &'a Value);

/// The brackets of a list or an object, and its items.
fn parts(value: &Value) -> Option<([char; 2], Vec<Item<'_>>)> {
    match value {
        Value::List(items) => Some((['[', ']'], items.iter().map(|item| (None, item)).collect())),
        Value::Map(entries) => {
            Some((['{', '}'], entries.iter().map(|(k, v)| (Some(k), v)).collect()))
        }
        _ => None,
    }
}

fn write_key(key: Option<&Value>, out: &mut impl Write) -> fmt::Result {
    key.map_or(Ok(()), |key| write_inline(key, out).and_then(|()| out.write_str(": ")))
}

fn write_inline(value: &Value, out: &mut impl Write) -> fmt::Result {
    let Some(([open, close], items)) = parts(value) else {
        return out.write_str(&serde_json::to_string(&Borrowed(value)).map_err(|_| fmt::Error)?);
    };
    out.write_char(open)?;
    for (at, (key, item)) in items.into_iter().enumerate() {
        out.write_str(if at == 0 { "" } else { ", " })?;
        write_key(key, out)?;
        write_inline(item, out)?;
    }
    out.write_char(close)
}

fn write_pretty(value: &Value, out: &mut String, indent: usize) -> fmt::Result {
    let start = out.len();
    write_inline(value, out)?;
    let is_number =
        |it: &Value| matches!(it, Value::Float(_) | Value::Unsigned(_) | Value::Negative(_));
    let is_row = matches!(value, Value::List(it) if it.len() <= NUMBERS_IN_A_ROW && it.iter().all(is_number));
    if out.len() - start <= WIDTH || is_row {
        return Ok(());
    }
    let Some(([open, close], items)) = parts(value) else { return Ok(()) };
    out.truncate(start);
    out.push(open);
    for (at, (key, item)) in items.into_iter().enumerate() {
        write!(out, "{}\n{:2$}", if at == 0 { "" } else { "," }, "", indent + 2)?;
        write_key(key, out)?;
        write_pretty(item, out, indent + 2)?;
    }
    write!(out, "\n{:indent$}{close}", "")
}

struct Borrowed<'a>(&'a Value);

impl Serialize for Borrowed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(value) => serializer.serialize_bool(*value),
            Value::Unsigned(n) => serializer.serialize_u64(*n as u64),
            Value::Negative(n) => serializer.serialize_i64(*n as i64),
            Value::Float(x) => serializer.serialize_f64(*x),
            Value::Text(text) => serializer.serialize_str(text),
            Value::List(items) => serializer.collect_seq(items.iter().map(Self)),
            Value::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(k, v)| (Self(k), Self(v))))
            }
            Value::Bytes(_) | Value::Id(_) | Value::Some(_) => unreachable!("it has been escaped"),
        }
    }
}

impl Serialize for Plain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Borrowed(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plain {
    /// It also takes, unescaped, what a richer format has. So the result is only for `unescape`.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyVisitor).map(Self)
    }
}

struct AnyVisitor;

macro_rules! scalars {
    ($($method:ident($($value:ident: $Type:ty)?) => $result:expr;)*) => {$(
        fn $method<E: de::Error>(self, $($value: $Type)?) -> Result<Value, E> {
            Ok($result)
        }
    )*};
}

impl<'de> Visitor<'de> for AnyVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars! {
        visit_unit() => Value::Null;
        visit_none() => Value::Null;
        visit_bool(value: bool) => Value::Bool(value);
        visit_u64(n: u64) => Value::Unsigned(n.into());
        visit_u128(n: u128) => Value::Unsigned(n);
        visit_i64(n: i64) => n.try_into().map_or(Value::Negative(n.into()), Value::Unsigned);
        visit_i128(n: i128) => n.try_into().map_or(Value::Negative(n), Value::Unsigned);
        visit_f32(x: f32) => Value::Float(super::widen(x));
        visit_f64(x: f64) => Value::Float(x);
        visit_str(text: &str) => Value::text(text);
        visit_bytes(bytes: &[u8]) => Value::Bytes(bytes.into());
    }

    fn visit_some<D: Deserializer<'de>>(self, contents: D) -> Result<Value, D::Error> {
        Ok(Value::object([("$some", contents.deserialize_any(self)?)]))
    }

    /// That is how the binary form hands over an id.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, contents: D) -> Result<Value, D::Error> {
        let value = contents.deserialize_any(self)?;
        Ok(value.as_text().and_then(|text| text.parse().ok()).map_or(value, Value::Id))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Plain(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((Plain(key), Plain(value))) = access.next_entry()? {
            entries.push((key, value));
        }
        match &entries[..] {
            [(Value::Text(key), Value::Text(digits))] if key == WIDE_NUMBER => {
                number(digits).ok_or_else(|| de::Error::custom("number out of range"))
            }
            _ => Ok(Value::Map(entries)),
        }
    }
}

/// Reads the digits as `serde_json` does by default.
fn number(digits: &str) -> Option<Value> {
    digits.parse().ok().filter(|x: &f64| x.is_finite()).map(Value::Float)
}
