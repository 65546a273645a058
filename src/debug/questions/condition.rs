//! Parses and evaluates the conditions of a search, such as `health.hp <= 0` or `burning appears`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use crate::debug::fields::as_float;
use crate::id::EntityId;
use crate::reflect::Value;
use crate::reflect::cbor::Token;

/// The advice that comes with a syntax error.
const FORMS: &str = "write `FIELD > VALUE` with one of < <= > >= == !=, or `FIELD is not finite`, \
                     `anything is not finite`, `FIELD appears` or `FIELD goes`";

/// In place of a field that is not finite, these stand for any field. So does no name at all.
const ANY_FIELD: [&str; 4] = ["anything", "any value", "any", "*"];

/// The results of [`compare`] for which an operator holds. `None` stands for values that are
/// unequal and have no order, such as two different strings.
type Accepted = &'static [Option<Ordering>];

/// The comparison operators. The longer ones come first, since the shorter are prefixes of them.
const OPERATORS: [(&str, Accepted); 7] = [
    ("<=", &[Some(Less), Some(Equal)]),
    (">=", &[Some(Greater), Some(Equal)]),
    ("==", &[Some(Equal)]),
    ("!=", &[Some(Less), Some(Greater), None]),
    ("<", &[Some(Less)]),
    (">", &[Some(Greater)]),
    ("=", &[Some(Equal)]),
];

/// A test of one field, which is applied to every entity or resource that has the component.
#[derive(Clone)]
pub struct Condition {
    /// The full name of the field: the name of a component, perhaps followed by a path.
    pub field: String,
    test: FieldTest,
}

#[derive(Clone)]
enum FieldTest {
    /// The field compares with this value in one of the accepted ways.
    Compare(Accepted, Value),
    /// The field is or contains a NaN or an infinity.
    NotFinite,
    /// The field begins to exist.
    Appears,
    /// The field ceases to exist.
    Goes,
}

impl Condition {
    /// Whether the condition is a state that can hold for many ticks. `appears` and `goes` are
    /// events, which match only at the moment of the change.
    pub fn is_state(&self) -> bool {
        matches!(self.test, FieldTest::Compare(..) | FieldTest::NotFinite)
    }

    /// Whether every field of every component is tested.
    pub fn is_for_any_field(&self) -> bool {
        matches!(self.test, FieldTest::NotFinite) && ANY_FIELD.contains(&&*self.field)
    }

    /// Whether an encoded field has a type that could meet the condition. For example, a comparison
    /// with a number suits only numbers. A search that meets no such field tells the user that the
    /// condition is probably a mistake.
    pub fn suits(&self, mut field: &[u8]) -> bool {
        let wanted = match &self.test {
            FieldTest::Compare(_, wanted) => wanted,
            FieldTest::NotFinite => return Token::all(field).any(Token::is_number),
            FieldTest::Appears | FieldTest::Goes => return true,
        };
        match (Token::take(&mut field), wanted) {
            (token, _) if as_float(wanted).is_some() => token.is_number(),
            (Token::Bool(_), Value::Bool(_)) | (Token::Id(_), Value::Id(_)) => true,
            (Token::List(_), Value::List(_)) | (Token::Map(_), Value::Map(_)) => true,
            (Token::Bytes(_), Value::Bytes(_)) | (Token::Some, Value::Some(_)) => true,
            // The variant of an enum is encoded as text, or with its data as a map of one entry.
            (Token::Text(_) | Token::Map(1), Value::Text(_) | Value::Map(_)) => true,
            // A field of any type may be optional.
            _ => means_none(wanted),
        }
    }

    /// Tests an encoded field, which is `None` if it does not exist. For an event, this tests the
    /// state that the event leads to.
    pub fn is_met_by(&self, field: Option<&[u8]>) -> bool {
        match (&self.test, field) {
            (FieldTest::Goes, _) => field.is_none(),
            (_, None) => false,
            (FieldTest::Appears, Some(_)) => true,
            (FieldTest::NotFinite, Some(field)) => Token::all(field).any(|token| match token {
                Token::F32(x) => !x.is_finite(),
                Token::F64(x) => !x.is_finite(),
                _ => false,
            }),
            (FieldTest::Compare(accepted, wanted), Some(field)) => {
                // A field of the wrong type does not even meet `!=`, but an empty option does.
                let is_comparable = self.suits(field) || Token::take(&mut &*field) == Token::Null;
                is_comparable && accepted.contains(&compare(&Value::decode(field), wanted))
            }
        }
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (field, test) = match text.rsplit_once(' ') {
            Some((field, "appears")) => (field, FieldTest::Appears),
            Some((field, "goes")) => (field, FieldTest::Goes),
            Some(("not" | "is not", "finite")) => (ANY_FIELD[0], FieldTest::NotFinite),
            _ => match text.strip_suffix(" not finite") {
                Some(field) => (field.strip_suffix(" is").unwrap_or(field), FieldTest::NotFinite),
                None => parse_comparison(text)?,
            },
        };
        ensure!(!field.trim().is_empty(), "no field is named: {FORMS}");
        Ok(Self { field: field.trim().into(), test })
    }
}

/// Parses `FIELD OPERATOR VALUE` into the name of the field and the test.
fn parse_comparison(text: &str) -> Result<(&str, FieldTest)> {
    // Each way to split the text at an operator that is not inside a quoted key.
    let mut splits = text.char_indices().filter_map(|(index, _)| {
        let (field, rest) = text.split_at(index);
        let &(sign, accepted) = OPERATORS.iter().find(|(sign, _)| rest.starts_with(sign))?;
        let is_quoted = field.matches('"').count() % 2 == 1;
        (!is_quoted).then_some((field, sign, accepted, &rest[sign.len()..]))
    });
    // A name such as `Slots<Mesh>` contains operators, so prefer one that stands between spaces.
    let spaced =
        splits.clone().find(|(field, .., rest)| field.ends_with(' ') && rest.starts_with(' '));
    let Some((field, sign, accepted, rest)) = spaced.or_else(|| splits.next()) else {
        bail!(FORMS)
    };
    let wanted = parse_literal(rest)
        .map_err(|error| anyhow!("{error}. A condition has one field and one value"))?;
    match as_float(&wanted) {
        Some(x) if x.is_nan() => {
            bail!("nothing compares with NaN: write `{} is not finite`", field.trim())
        }
        None if sign.starts_with(['<', '>']) => bail!("{wanted} is not a number: {FORMS}"),
        _ => Ok((field, FieldTest::Compare(accepted, wanted))),
    }
}

/// The values that a person may mean by a text, the likeliest first. Only a field's type can tell
/// whether `None` is an empty option or the name of a variant.
pub fn readings_of(text: &str) -> Result<Vec<Value>> {
    let text = text.trim();
    let inner = text.strip_prefix("Some(").and_then(|rest| rest.strip_suffix(')'));
    let value = parse_literal(inner.unwrap_or(text))?;
    Ok(if text == "None" { vec![Value::Null, value] } else { vec![value] })
}

/// Parses a value that a person has typed. The syntax is that of a JSON save, but an entity id,
/// `inf`, `NaN` and a single word may also be written bare.
fn parse_literal(text: &str) -> Result<Value> {
    // The viewer shows infinity by its sign.
    let text = match text.trim() {
        "∞" => "inf",
        "-∞" => "-inf",
        text => text,
    };
    ensure!(!text.is_empty(), "no value is given");
    let starts_with_letter = text.starts_with(char::is_alphabetic);
    let unsigned = text.parse().ok().map(Value::Unsigned);
    let negative = text.parse().ok().filter(|&n| n < 0).map(Value::Negative);
    // Rust also parses words such as `Infinity` and `nan`, which may be the names of variants.
    let may_be_float = !starts_with_letter || ["inf", "NaN"].contains(&text);
    let float = if may_be_float { text.parse().ok().map(Value::Float) } else { None };
    // `dead` is how `EntityId::DEAD` prints, but it is more often the name of a variant.
    let id = text.parse().ok().filter(|&id| id != EntityId::DEAD).map(Value::Id);
    if let Some(value) = unsigned.or(negative).or(float).or(id) {
        return Ok(value);
    }
    // JSON goes first, since `true`, `false` and `null` are words too.
    let is_word = starts_with_letter && text.chars().all(|c| c.is_alphanumeric() || c == '_');
    match serde_json::from_str(text) {
        Err(_) if is_word => Ok(Value::Text(text.into())),
        parsed => parsed.with_context(|| {
            format!("`{text}` is no value: write a number such as 1.5, one word, or JSON")
        }),
    }
}

/// Orders a field against the value in a condition. Two integers of one sign compare exactly, and
/// other numbers as floats. Values that are not numbers are either `Equal` or have no order.
fn compare(field: &Value, wanted: &Value) -> Option<Ordering> {
    match (field, wanted) {
        (Value::Unsigned(a), Value::Unsigned(b)) => Some(a.cmp(b)),
        (Value::Negative(a), Value::Negative(b)) => Some(a.cmp(b)),
        _ => match as_float(field).zip(as_float(wanted)) {
            Some((a, b)) => a.partial_cmp(&b),
            None => loosely_equals(field, wanted).then_some(Equal),
        },
    }
}

/// Whether a person has written `None` or `null`.
fn means_none(wanted: &Value) -> bool {
    matches!(wanted, Value::Text(word) if word == "None") || *wanted == Value::Null
}

/// Whether `field` is what a person means by `wanted`: `[1, 2]` equals `[1.0, 2.0]`, the order of a
/// map does not count, and the name of a variant equals that variant with any data.
fn loosely_equals(field: &Value, wanted: &Value) -> bool {
    match (field, wanted) {
        (Value::Null, _) => means_none(wanted),
        (Value::Map(entries), Value::Text(_)) => {
            matches!(&**entries, [(variant, _)] if variant == wanted)
        }
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| loosely_equals(a, b))
        }
        (Value::Map(a), Value::Map(b)) => {
            let is_in_b = |(a_key, a_value): &(Value, Value)| {
                b.iter().any(|(b_key, b_value)| a_key == b_key && loosely_equals(a_value, b_value))
            };
            a.len() == b.len() && a.iter().all(is_in_b)
        }
        (Value::Float(x), other) | (other, Value::Float(x)) => as_float(other) == Some(*x),
        _ => field == wanted,
    }
}
