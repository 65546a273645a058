//! What JSON lacks, as objects with one key that begins with `$`.

use std::collections::HashSet;

use super::{Plain, Value};

const QUIET_NAN: u64 = 0x7FF8_0000_0000_0000;

impl Value {
    pub(crate) fn escape(self) -> Plain {
        Plain(escape(self))
    }
}

impl Plain {
    /// Fails on a wrong escape, and on a key that a map has twice.
    pub fn unescape(self) -> Result<Value, String> {
        unescape(self.0)
    }
}

fn escape(value: Value) -> Value {
    let (key, contents) = match value {
        Value::Unsigned(n) if u64::try_from(n).is_err() => ("$int", Value::text(n)),
        Value::Negative(n) if i64::try_from(n).is_err() => ("$int", Value::text(n)),
        Value::Float(x) if x.is_infinite() || x.to_bits() == QUIET_NAN => {
            ("$float", Value::text(x))
        }
        Value::Float(x) if x.is_nan() => ("$float", Value::Text(format!("{:#x}", x.to_bits()))),
        Value::Bytes(bytes) => ("$bytes", Value::Text(hex::encode(bytes))),
        Value::Id(id) => ("$id", Value::text(id)),
        Value::Some(contents) => ("$some", escape(*contents)),
        Value::List(items) => return Value::List(items.into_iter().map(escape).collect()),
        Value::Map(entries) => {
            let is_object = entries.iter().all(|(key, _)| key.as_text().is_some());
            if is_object && escape_key(&entries).is_none() {
                return Value::Map(entries.into_iter().map(|(k, v)| (k, escape(v))).collect());
            }
            let pairs = entries.into_iter().map(|(k, v)| Value::List(vec![escape(k), escape(v)]));
            ("$map", Value::List(pairs.collect()))
        }
        plain => return plain,
    };
    Value::object([(key, contents)])
}

fn escape_key(entries: &[(Value, Value)]) -> Option<&str> {
    let [(key, _)] = entries else { return None };
    key.as_text().filter(|key| key.starts_with('$'))
}

fn unescape(value: Value) -> Result<Value, String> {
    match value {
        Value::List(items) => {
            items.into_iter().map(unescape).collect::<Result<_, _>>().map(Value::List)
        }
        Value::Map(mut entries) => match escape_key(&entries).map(str::to_owned) {
            Some(key) => read_escape(&key, entries.remove(0).1),
            None => unescape_map(entries),
        },
        plain => Ok(plain),
    }
}

fn unescape_map(entries: Vec<(Value, Value)>) -> Result<Value, String> {
    let mut seen = HashSet::new();
    let entries = entries.into_iter().map(|(key, value)| {
        let (key, mut bytes) = (unescape(key)?, Vec::new());
        key.write(&mut bytes);
        if !seen.insert(bytes) {
            return Err(format!("the key {key} appears twice"));
        }
        Ok((key, unescape(value)?))
    });
    entries.collect::<Result<_, _>>().map(Value::Map)
}

fn read_escape(key: &str, contents: Value) -> Result<Value, String> {
    let pair = |item| match item {
        Value::List(pair) => <[Value; 2]>::try_from(pair).ok().map(Into::into),
        _ => None,
    };
    let value = match (key, contents) {
        ("$some", contents) => Some(match unescape(contents)? {
            contents @ (Value::Null | Value::Some(_)) => Value::Some(contents.into()),
            contents => contents,
        }),
        ("$map", Value::List(pairs)) => {
            pairs.into_iter().map(pair).collect::<Option<_>>().map(unescape_map).transpose()?
        }
        ("$id", Value::Text(text)) => Some(Value::Id(text.parse().map_err(|it| format!("{it}"))?)),
        ("$int", Value::Text(text)) => {
            text.parse().map(Value::Unsigned).or_else(|_| text.parse().map(Value::Negative)).ok()
        }
        ("$float", Value::Text(text)) => match text.strip_prefix("0x") {
            Some(bits) => u64::from_str_radix(bits, 16).ok().map(f64::from_bits),
            None if text == "NaN" => Some(f64::from_bits(QUIET_NAN)),
            None => text.parse().ok(),
        }
        .map(Value::Float),
        ("$bytes", Value::Text(text)) => hex::decode(text).ok().map(Value::Bytes),
        _ => None,
    };
    value.ok_or_else(|| {
        format!(
            "{key:?} is not a valid escape: expected text in \"$id\", \"$int\" or \"$float\", \
             hexadecimal text in \"$bytes\", pairs in \"$map\", or \"$some\""
        )
    })
}
