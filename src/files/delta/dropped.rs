//! The fields that the types ignored while a delta was applied.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use crate::id::EntityId;
use crate::reflect::cbor::Token;
use crate::reflect::{RegistryError, no_such_field};

/// By the name of the component and the path of the field.
#[derive(Default)]
pub struct DroppedFields(BTreeMap<(String, String), Owners>);

struct Owners {
    first: EntityId,
    others: usize,
}

impl DroppedFields {
    pub fn add(&mut self, component: &str, owner: EntityId, paths: Vec<String>) {
        for path in paths {
            let owners = self.0.entry((component.into(), path));
            owners
                .and_modify(|owners| owners.others += 1)
                .or_insert(Owners { first: owner, others: 0 });
        }
    }

    /// One for each field, however many entities have it.
    pub fn into_warnings(self) -> Vec<RegistryError> {
        let warning = |((component, path), owners): ((String, String), Owners)| {
            let warning = no_such_field(&path).in_entity(owners.first).in_component(&component);
            match owners.others {
                0 => warning,
                others => warning.followed_by(format_args!(", here and in {others} more")),
            }
        };
        self.0.into_iter().map(warning).collect()
    }
}

/// A hash of all that an encoded value has but its numbers and ids, which no type takes for names.
pub fn form_of(value: &[u8]) -> u64 {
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
