//! Small helpers for the names and the values of fields.

use crate::reflect::Value;

/// Strips `component` from the front of a [full name](crate::reflect::fields::full_name), which
/// leaves the path of the field: `health.hp` gives `hp`, and `health` gives the empty path. Returns
/// `None` if the name belongs to another component.
pub fn path_in<'a>(full_name: &'a str, component: &str) -> Option<&'a str> {
    let rest = full_name.strip_prefix(component)?;
    if rest.is_empty() || rest.starts_with('[') {
        return Some(rest);
    }
    rest.strip_prefix('.').filter(|path| !path.is_empty())
}

/// The value as a float, if it is a number of any kind. A large integer may lose digits.
pub fn as_float(value: &Value) -> Option<f64> {
    match *value {
        Value::Unsigned(n) => Some(n as f64),
        Value::Negative(n) => Some(n as f64),
        Value::Float(x) => Some(x),
        _ => None,
    }
}
