//! The parameters of a request, from the query string of a GET or the JSON body of a POST.

use std::collections::HashMap;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::debug::questions::Field;

/// Strings by name. A missing parameter counts as an empty one.
#[derive(serde::Deserialize)]
#[serde(transparent)]
pub struct Parameters(HashMap<String, String>);

impl Parameters {
    /// A parameter as it was sent, or the empty string if it is missing.
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Parses a required parameter.
    pub fn parse<T: FromStr>(&self, name: &str) -> Result<T> {
        let text = self.text(name);
        text.parse().ok().with_context(|| format!("{text:?} is not a valid {name}"))
    }

    /// Parses a parameter, or returns `None` if it is empty.
    pub fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        if self.text(name).is_empty() { Ok(None) } else { self.parse(name).map(Some) }
    }

    /// The number of the run that the request is about. The default is 0, the first run.
    pub fn run(&self) -> Result<usize> {
        Ok(self.optional("run")?.unwrap_or(0))
    }

    /// The field that the parameters `entity`, `component` and `field` name together.
    pub fn field(&self) -> Result<Field> {
        let [component, path] = ["component", "field"].map(|name| self.text(name).into());
        Ok(Field { subject: self.parse("entity")?, component, path })
    }
}
