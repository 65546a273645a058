//! Splits a value into its innermost fields, and builds the *paths* that name them, such as
//! `stats.hp`, `at[0]` or `loot["a.b"]`.

use super::value::Value;

/// The longest list that is split into a field for each item. That is enough for a 4×4 matrix. A
/// longer list stays one field.
pub const MAX_SPREAD: usize = 16;

/// The innermost fields of a value, each with its path. A value that has no parts is a single
/// field, with an empty path.
pub fn fields(value: Value) -> Vec<(String, Value)> {
    let mut fields = Vec::new();
    collect(String::new(), value, &mut fields);
    fields
}

impl Value {
    /// The innermost fields of this value, each with the path that
    /// [`Registry::field`](crate::Registry::field) takes. A list of over 16 items stays whole. A
    /// value that has no parts is a single field, with an empty path.
    ///
    /// ```
    /// use stillframe::Value;
    ///
    /// let value: Value = r#"{"hp": 7, "at": [1.5, 2.0]}"#.parse()?;
    /// assert!(value.into_fields().map(|(path, _)| path).eq(["hp", "at[0]", "at[1]"]));
    /// # Ok::<(), stillframe::FileError>(())
    /// ```
    pub fn into_fields(self) -> impl Iterator<Item = (String, Self)> {
        fields(self).into_iter()
    }
}

/// A component's name followed by the path of a field in it, such as `stats.hp`, for display.
pub fn full_name(component: &str, path: &str) -> String {
    let dot = if path.is_empty() || path.starts_with('[') { "" } else { "." };
    format!("{component}{dot}{path}")
}

/// The path of the entry with this key, in the map at `path`.
pub fn key_path(path: &str, key: &Value) -> String {
    match key {
        Value::Text(key) if is_word(key) && path.is_empty() => key.clone(),
        Value::Text(key) if is_word(key) => format!("{path}.{key}"),
        key => format!("{path}[{key}]"),
    }
}

/// Whether `path` names the field at `outer`, or a field inside it.
pub fn is_within(path: &str, outer: &str) -> bool {
    let rest = path.strip_prefix(outer);
    outer.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Whether a text key can appear in a path as it is. Any other key is written as JSON in brackets.
pub fn is_word(key: &str) -> bool {
    !key.is_empty() && !key.contains(['.', '['])
}

/// Appends the innermost fields of `value`, whose own path is `path`.
fn collect(path: String, value: Value, fields: &mut Vec<(String, Value)>) {
    match value {
        Value::List(items) if (1..=MAX_SPREAD).contains(&items.len()) => {
            for (at, item) in items.into_iter().enumerate() {
                collect(format!("{path}[{at}]"), item, fields);
            }
        }
        Value::Map(entries) if !entries.is_empty() => {
            for (key, value) in entries {
                collect(key_path(&path, &key), value, fields);
            }
        }
        value => fields.push((path, value)),
    }
}
