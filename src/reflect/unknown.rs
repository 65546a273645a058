//! Values that a file had and the registry did not know.

use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::sync::Arc;

use super::cbor::same;
use super::value::Value;
use crate::world::World;

/// The component that holds an entity's values of unregistered names, so that the next save writes
/// them back. As a resource, it holds the unregistered resources.
///
/// A registry without your types thus reads any file, which is how tools do it.
///
/// ```
/// use stillframe::{Registry, UnknownComponents, Value};
///
/// let json = r#"{"stillframe": 1, "entities": [{"id": "0v0", "components": {"fog": 0.5}}]}"#;
/// let world = Registry::new().decode(json.as_bytes())?;
/// assert_eq!(world.unknown_names(), ["fog"]);
///
/// let unknown = world.query::<&UnknownComponents>().next().unwrap();
/// assert_eq!(unknown.get("fog").unwrap().value(), Value::Float(0.5));
/// # Ok::<(), stillframe::FileError>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct UnknownComponents(pub(crate) Vec<EncodedValue>);

/// A component or a resource as a file holds it. Two are equal when their names and versions are,
/// and a checksum would take their values as the same.
///
/// ```
/// use stillframe::Value;
///
/// # let mut registry = stillframe::Registry::new();
/// # registry.register::<u32>("hp")?;
/// # let mut draft = stillframe::Draft::new();
/// let imp = draft.spawn((7_u32,));
/// let values = registry.inspect_components(&draft, imp)?;
/// assert_eq!((values[0].name(), values[0].value()), ("hp", Value::Unsigned(7)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct EncodedValue {
    pub(crate) name: Arc<str>,
    pub(crate) version: u32,
    /// One well-formed value, within the depth limit of the registry that read it.
    pub(crate) bytes: Arc<[u8]>,
}

impl UnknownComponents {
    /// The values, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &EncodedValue> {
        self.0.iter()
    }

    /// The value of this name. O(log c) among `c`.
    pub fn get(&self, name: &str) -> Option<&EncodedValue> {
        Some(&self.0[self.position(name).ok()?])
    }

    pub(crate) fn set(&mut self, value: EncodedValue) {
        match self.position(&value.name) {
            Ok(at) => self.0[at] = value,
            Err(at) => self.0.insert(at, value),
        }
    }

    /// What is left without the value of this name, unless that is nothing.
    pub(crate) fn without(&self, name: &str) -> Option<Self> {
        let rest: Vec<_> = self.iter().filter(|value| value.name() != name).cloned().collect();
        (!rest.is_empty()).then_some(Self(rest))
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by_key(&name, EncodedValue::name)
    }
}

impl EncodedValue {
    /// The name in the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version in the file. 0 if a hand-written file gave none.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The bytes that it takes in a binary file, before compression.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Decodes the value.
    pub fn value(&self) -> Value {
        Value::decode(&self.bytes)
    }
}

impl PartialEq for EncodedValue {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.version) == (&other.name, other.version)
            && same(Some(&self.bytes), Some(&other.bytes))
    }
}

impl Debug for EncodedValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.name, self.value())
    }
}

impl Debug for UnknownComponents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl World {
    /// The names of all [`UnknownComponents`] here, sorted. Linear in their number.
    pub fn unknown_names(&self) -> Vec<&str> {
        let all = self.query::<&UnknownComponents>().chain(self.resource());
        let mut names = BTreeSet::new();
        names.extend(all.flat_map(UnknownComponents::iter).map(EncodedValue::name));
        names.into_iter().collect()
    }
}
