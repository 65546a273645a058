//! Collects the fields that a file has but its component types ignored, to warn about them.
//!
//! The *owner* of a value is its entity, or the world itself for a resource.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use crate::id::EntityId;
use crate::reflect::cbor::Token;
use crate::reflect::{RegistryError, no_such_field};

/// For each component name and field path, the first owner that lost the field, and how many did.
#[derive(Default)]
pub struct DroppedFields(BTreeMap<(String, String), (EntityId, usize)>);

impl DroppedFields {
    /// Notes that the fields at `paths` were dropped from one owner's component.
    pub fn add(&mut self, component: &str, owner: EntityId, paths: Vec<String>) {
        for path in paths {
            let (_, count) = self.0.entry((component.into(), path)).or_insert((owner, 0));
            *count += 1;
        }
    }

    /// One warning for each field, however many entities have it.
    pub fn into_warnings(self) -> Vec<RegistryError> {
        let warnings = self.0.into_iter().map(|((component, path), (first, count))| {
            let warning = no_such_field(&path).in_value(first, &component);
            match count - 1 {
                0 => warning,
                others => warning.followed_by(format_args!(", here and in {others} more")),
            }
        });
        warnings.collect()
    }
}

/// Hashes the structure of an encoded value: its kinds of token, its texts and its lengths.
///
/// Numbers and ids are left out, since no type takes them for field names. So two values with the
/// same structure lose the same fields, and a loader need examine only one of them.
pub fn structure_hash(value: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for token in Token::all(value) {
        discriminant(&token).hash(&mut hasher);
        match token {
            Token::Text(text) => text.hash(&mut hasher),
            Token::List(len) | Token::Map(len) => len.hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}
