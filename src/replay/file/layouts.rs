//! Finds the types whose layout has changed since a replay was saved.
//!
//! Equal values of such a type now have other fingerprints, so the file's hashes of it say nothing.

use std::collections::{BTreeMap, BTreeSet};

use crate::hash::Fingerprinter;
use crate::reflect::{Registry, Schema};
use crate::replay::hashes::Digest;
use crate::replay::hooks::Hasher;
use crate::world::World;

pub struct ChangedLayouts {
    fingerprinter: Fingerprinter,
    pub names: BTreeSet<String>,
}

impl ChangedLayouts {
    /// Begins with what the file says of its types.
    pub fn new(registry: &Registry, schemas: &BTreeMap<String, Schema>) -> Self {
        let mut names = BTreeSet::new();
        for (name, schema) in schemas {
            let entry = registry.entry(name);
            // A fingerprint depends on the name too, so a renamed type counts under both.
            if entry.is_none_or(|entry| *entry.name != **name || !entry.schema().extends(schema)) {
                names.insert(name.clone());
                names.extend(entry.map(|entry| entry.name.to_string()));
            }
        }
        Self { fingerprinter: Fingerprinter::new(registry), names }
    }

    /// Compares a world from the file with the hash that it had when it was written. That also
    /// shows what a schema cannot, such as the inside of a tagged enum.
    pub fn check(&mut self, world: &World, written: &Digest) {
        // A world that cannot be hashed is an error when a tick is simulated.
        if let Ok(digest) = self.fingerprinter.digest(world) {
            self.names.extend(digest.differing_names(written).cloned());
        }
    }
}
