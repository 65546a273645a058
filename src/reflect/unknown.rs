//! The public methods of *unknown* values: those that were loaded under a name that the registry
//! did not know, and are kept in their encoding.
//!
//! The types are defined in `state`. These methods are here because most need the CBOR decoder.

use std::collections::BTreeSet;
use std::fmt::{self, Debug};

use super::cbor::same;
use super::value::Value;
use crate::state::{EncodedRef, EncodedValue, UnknownComponents};
use crate::world::World;

impl UnknownComponents {
    /// The values, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &EncodedValue> {
        self.0.iter()
    }

    /// The value of this name. Logarithmic in the number of values.
    pub fn get(&self, name: &str) -> Option<&EncodedValue> {
        Some(&self.0[self.0.binary_search_by_key(&name, EncodedValue::name).ok()?])
    }
}

impl EncodedValue {
    /// The name of the component or resource in the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version in the file. 0 if a hand-written file gave none.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The number of bytes that the value takes in a binary file, before compression.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Decodes the value.
    pub fn value(&self) -> Value {
        Value::decode(&self.bytes)
    }
}

/// Compares the names, the versions and the canonical encodings. So, as in a checksum, the order of
/// a map's entries and the width of a float do not count.
impl PartialEq for EncodedRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && self.version == other.version
            && same(Some(self.bytes), Some(other.bytes))
    }
}

impl Debug for EncodedRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Value::decode(self.bytes))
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
    /// The names of all [`UnknownComponents`] in this world, sorted. Linear in the number of pages
    /// that hold any.
    pub fn unknown_names(&self) -> Vec<&str> {
        let unknown = self.state().unknown();
        // Each page of 128 entities has one sheet of values for each name that occurs in it.
        let sheets = unknown.page_numbers().flat_map(|number| unknown.sheets(number));
        BTreeSet::from_iter(sheets.map(|(name, _)| &**name)).into_iter().collect()
    }
}
