//! The named values that come with a request.

use std::collections::HashMap;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::debug::questions::Field;

/// One that is missing counts as empty.
#[derive(serde::Deserialize)]
#[serde(transparent)]
pub struct Parameters(HashMap<String, String>);

impl Parameters {
    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn parse<T: FromStr>(&self, name: &str) -> Result<T> {
        let text = self.text(name);
        text.parse().ok().with_context(|| format!("{text:?} is not a valid {name}"))
    }

    pub fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        (!self.text(name).is_empty()).then(|| self.parse(name)).transpose()
    }

    /// The first, unless another is named.
    pub fn run(&self) -> Result<usize> {
        Ok(self.optional("run")?.unwrap_or(0))
    }

    pub fn field(&self) -> Result<Field> {
        let [component, path] = ["component", "field"].map(|name| self.text(name).into());
        Ok(Field { subject: self.parse("entity")?, component, path })
    }
}
