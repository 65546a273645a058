//! What `find` looks for, as a person types it.

use std::cmp::Ordering;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use crate::debug::fields::number;
use crate::id::EntityId;
use crate::reflect::Value;
use crate::reflect::cbor::Token;

const FORMS: &str = "write `FIELD > VALUE` with one of < <= > >= == !=, or `FIELD is not finite`, \
                     `FIELD appears` or `FIELD goes`";

/// Longer signs come first, since they begin with shorter ones.
const SIGNS: [(&str, Sign); 7] = [
    ("<=", Sign::AtMost),
    (">=", Sign::AtLeast),
    ("==", Sign::Equal),
    ("!=", Sign::Unequal),
    ("<", Sign::Below),
    (">", Sign::Above),
    ("=", Sign::Equal),
];

#[derive(Clone)]
pub struct Condition {
    /// A component's name, and perhaps a path in it.
    pub field: String,
    test: Test,
}

#[derive(Clone)]
enum Test {
    Compare(Sign, Value),
    NotFinite,
    Appears,
    Goes,
}

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Below,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Above,
}

impl Condition {
    /// Whether it is a state, and not the event of coming into one.
    pub fn lasts(&self) -> bool {
        matches!(self.test, Test::Compare(..) | Test::NotFinite)
    }

    /// Whether an encoded field is of a kind that could meet it.
    pub fn suits(&self, mut field: &[u8]) -> bool {
        let Test::Compare(_, wanted) = &self.test else {
            return !matches!(self.test, Test::NotFinite)
                || Token::all(field).any(Token::is_number);
        };
        match (Token::take(&mut field), wanted) {
            (token, _) if as_float(wanted).is_some() => token.is_number(),
            (Token::Bool(_), Value::Bool(_)) | (Token::Id(_), Value::Id(_)) => true,
            (Token::List(_), Value::List(_)) | (Token::Map(_), Value::Map(_)) => true,
            (Token::Bytes(_), Value::Bytes(_)) | (Token::Some, Value::Some(_)) => true,
            // A variant is text, or a map of one entry.
            (Token::Text(_) | Token::Map(1), Value::Text(_) | Value::Map(_)) => true,
            _ => is_none(wanted),
        }
    }

    /// For an encoded field, or the lack of it.
    pub fn is_met_by(&self, field: Option<&[u8]>) -> bool {
        match (&self.test, field) {
            (Test::Goes, _) => field.is_none(),
            (_, None) => false,
            (Test::Appears, Some(_)) => true,
            (Test::NotFinite, Some(field)) => has_number_that_is_not_finite(field),
            (Test::Compare(sign, wanted), Some(field)) => {
                let is_null = || Token::take(&mut &*field) == Token::Null;
                (self.suits(field) || is_null()) && sign.admits(order(field, wanted))
            }
        }
    }
}

impl Sign {
    fn admits(self, order: Option<Ordering>) -> bool {
        match self {
            Self::Below => order.is_some_and(Ordering::is_lt),
            Self::AtMost => order.is_some_and(Ordering::is_le),
            Self::Equal => order.is_some_and(Ordering::is_eq),
            Self::Unequal => order.is_none_or(Ordering::is_ne),
            Self::AtLeast => order.is_some_and(Ordering::is_ge),
            Self::Above => order.is_some_and(Ordering::is_gt),
        }
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (field, test) = split(text.trim())?;
        ensure!(!field.trim().is_empty(), "no field is named: {FORMS}");
        Ok(Self { field: field.trim().into(), test })
    }
}

fn split(text: &str) -> Result<(&str, Test)> {
    let words = [
        (" is not finite", Test::NotFinite),
        (" not finite", Test::NotFinite),
        (" appears", Test::Appears),
        (" goes", Test::Goes),
    ];
    if let Some(found) = words.into_iter().find_map(|it| Some((text.strip_suffix(it.0)?, it.1))) {
        return Ok(found);
    }
    // A name such as `Slots<Mesh>` has signs of its own, so one between spaces goes first.
    let signs = || {
        text.char_indices().filter_map(|(at, _)| {
            let (field, rest) = text.split_at(at);
            let found =
                SIGNS.iter().find_map(|&(sign, it)| Some((field, it, rest.strip_prefix(sign)?)));
            found.filter(|_| field.matches('"').count() % 2 == 0)
        })
    };
    let found = signs().find(|(field, _, rest)| field.ends_with(' ') && rest.starts_with(' '));
    let Some((field, sign, rest)) = found.or_else(|| signs().next()) else { bail!(FORMS) };
    let wanted = literal(rest)
        .map_err(|error| anyhow!("{error}. A condition has one field and one value"))?;
    let is_nan = as_float(&wanted).is_some_and(f64::is_nan);
    ensure!(!is_nan, "nothing compares with NaN: write `{} is not finite`", field.trim());
    let is_ordered = !matches!(sign, Sign::Equal | Sign::Unequal);
    ensure!(!is_ordered || as_float(&wanted).is_some(), "{wanted} is not a number: {FORMS}");
    Ok((field, Test::Compare(sign, wanted)))
}

/// A value as in a JSON save. An id, `inf`, `NaN` and a single word may also stand bare.
pub fn literal(text: &str) -> Result<Value> {
    let text = text.trim();
    ensure!(!text.is_empty(), "no value is given");
    let integer = || text.parse().map(Value::Unsigned).ok();
    let negative = || text.parse().ok().filter(|&n| n < 0).map(Value::Negative);
    let is_float = !text.starts_with(char::is_alphabetic) || ["inf", "NaN"].contains(&text);
    let float = || text.parse().ok().filter(|_| is_float).map(Value::Float);
    let number = integer().or_else(negative).or_else(float);
    // `dead` is more often the name of a variant.
    let id = || text.parse().ok().filter(|&id| id != EntityId::DEAD).map(Value::Id);
    if let Some(value) = number.or_else(id) {
        return Ok(value);
    }
    let is_word = text.starts_with(char::is_alphabetic)
        && text.chars().all(|it| it.is_alphanumeric() || it == '_');
    match serde_json::from_str(text) {
        Err(_) if is_word => Ok(Value::Text(text.into())),
        parsed => parsed.with_context(|| {
            format!("`{text}` is no value: write a number such as 1.5, one word, or JSON")
        }),
    }
}

fn as_float(value: &Value) -> Option<f64> {
    match *value {
        Value::Float(x) => Some(x),
        _ => number(value),
    }
}

/// Integers compare exactly. What is not a number is either equal or has no order.
fn order(field: &[u8], wanted: &Value) -> Option<Ordering> {
    let value = Value::decode(field);
    match (&value, wanted) {
        (Value::Unsigned(a), Value::Unsigned(b)) => Some(a.cmp(b)),
        (Value::Negative(a), Value::Negative(b)) => Some(a.cmp(b)),
        _ => match as_float(&value).zip(as_float(wanted)) {
            Some((a, b)) => a.partial_cmp(&b),
            None => is_same(&value, wanted).then_some(Ordering::Equal),
        },
    }
}

fn is_none(wanted: &Value) -> bool {
    matches!(wanted, Value::Text(word) if word == "None") || *wanted == Value::Null
}

/// Whether `a` is what a person means by `b`: `[1, 2]` is `[1.0, 2.0]`, a map's order does not
/// count, and the name of a variant stands for any contents.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Null, _) => is_none(b),
        (Value::Map(entries), Value::Text(_)) => {
            matches!(&**entries, [(variant, _)] if variant == b)
        }
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Map(a), Value::Map(b)) => {
            let has =
                |(key, a): &(Value, Value)| b.iter().any(|it| it.0 == *key && is_same(a, &it.1));
            a.len() == b.len() && a.iter().all(has)
        }
        (Value::Float(x), other) | (other, Value::Float(x)) => as_float(other) == Some(*x),
        _ => a == b,
    }
}

fn has_number_that_is_not_finite(field: &[u8]) -> bool {
    Token::all(field).any(|it| match it {
        Token::F32(x) => !x.is_finite(),
        Token::F64(x) => !x.is_finite(),
        _ => false,
    })
}
