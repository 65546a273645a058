//! What the debugger asks of a field's name and value.

use crate::reflect::Value;

/// The path in a [full name](crate::reflect::fields::full_name), if that begins with this component.
pub fn path_in<'a>(full_name: &'a str, component: &str) -> Option<&'a str> {
    let rest = full_name.strip_prefix(component)?;
    if rest.is_empty() || rest.starts_with('[') {
        return Some(rest);
    }
    rest.strip_prefix('.').filter(|path| !path.is_empty())
}

pub fn is_number(value: &Value) -> bool {
    matches!(value, Value::Unsigned(_) | Value::Negative(_) | Value::Float(_))
}

/// For drawing, where a large integer may lose digits.
pub fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Unsigned(n) => Some(n as f64),
        Value::Negative(n) => Some(n as f64),
        Value::Float(x) => Some(x).filter(|x| x.is_finite()),
        _ => None,
    }
}
