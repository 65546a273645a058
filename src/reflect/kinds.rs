//! The form in which files store a world's kinds of entity, by which it places its spawns.
//!
//! The names of the fields are part of the file format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::registry::Registry;
use crate::id::Group;
use crate::state::{Kind, KindChanges, KindType};

/// [`KindChanges`] with registered names.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredKinds {
    pub len: usize,
    pub changed: Vec<(u32, StoredKind)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StoredKind {
    pub group: u8,
    /// The registered names of its types, which outlast a new name in Rust.
    pub types: BTreeSet<String>,
    /// The Rust names of its other types, such as transient ones.
    pub others: BTreeSet<String>,
    pub spawns: u32,
    pub blocks: Vec<u32>,
}

impl StoredKinds {
    pub fn of(registry: &Registry, changes: &KindChanges) -> Self {
        let names =
            BTreeMap::from_iter(registry.entries().map(|entry| (entry.rust_name, &entry.name)));
        let store = |kind: &Kind| {
            let Kind { spawns, ref blocks, .. } = *kind;
            let group = kind.group.number() as u8;
            let mut stored =
                StoredKind { group, spawns, blocks: blocks.clone(), ..Default::default() };
            for member in &*kind.types {
                match member {
                    KindType::Unknown(name) => stored.types.insert(name.clone()),
                    KindType::Rust(name) => match names.get(&**name) {
                        Some(registered) => stored.types.insert(registered.to_string()),
                        None => stored.others.insert(name.clone()),
                    },
                };
            }
            stored
        };
        let changed = changes.changed.iter().map(|(number, kind)| (*number, store(kind)));
        Self { len: changes.len, changed: changed.collect() }
    }

    /// A name that the registry lacks is kept as it is, so that a tool without the types loses
    /// nothing.
    pub fn load(&self, registry: &Registry) -> KindChanges {
        let by_name = |name: &String| match registry.entry(name) {
            Some(entry) => KindType::Rust(entry.rust_name.into()),
            None => KindType::Unknown(name.clone()),
        };
        let load = |stored: &StoredKind| {
            let others = stored.others.iter().map(|name| KindType::Rust(moved(registry, name)));
            Kind {
                group: Group::new(stored.group),
                types: BTreeSet::from_iter(stored.types.iter().map(by_name).chain(others)).into(),
                spawns: stored.spawns,
                blocks: stored.blocks.clone(),
            }
        };
        let changed = self.changed.iter().map(|(number, stored)| (*number, load(stored)));
        KindChanges { len: self.len, changed: changed.collect() }
    }
}

/// The present Rust name of a type that has no registered name. A transient type is still
/// recognised after it has moved to another module or crate.
fn moved(registry: &Registry, stored: &str) -> String {
    let is_namesake = |name: &&&str| without_paths(name).eq(without_paths(stored));
    match Vec::from_iter(registry.transient.iter().filter(is_namesake))[..] {
        [only] => only.to_string(),
        _ => stored.into(),
    }
}

/// The parts of a type's name without their modules: `Handle<` and `Mesh>` for
/// `a::Handle<b::Mesh>`.
fn without_paths(name: &str) -> impl Iterator<Item = &str> {
    let parts = name.split_inclusive(|c: char| !c.is_alphanumeric() && !"_:{}".contains(c));
    parts.filter_map(|part| part.rsplit("::").next())
}
