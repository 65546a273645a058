//! The versions of unknown components, which no migration has made the same.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::reflect::{Result, UNSTATED, invalid};
use crate::state::{EncodedRef, EncodedValue};
use crate::world::World;

/// The versions that occur, by name.
type Versions = BTreeMap<Arc<str>, BTreeSet<u32>>;

/// Refuses sides that state different versions of a name. A value that states no version is given
/// the one that the sides state.
pub fn settle_versions(worlds: &mut [World; 3]) -> Result<()> {
    let [base, ours, theirs] = &*worlds;
    // Usually all values that either side has changed agree, and the others need not be read.
    let diffs = [base.diff(ours), base.diff(theirs)];
    let changes = diffs.iter().flat_map(|diff| diff.unknown_values());
    let changed = changes.flat_map(|(_, before, after)| [before, after]).flatten();
    if versions(changed).values().all(|versions| versions.len() == 1) {
        return Ok(());
    }

    let [ours, theirs] = [ours, theirs].map(|world| {
        let unknown = world.state().unknown();
        versions(unknown.keys().flat_map(|key| unknown.values(key)))
    });
    let mut stated = BTreeMap::new();
    for name in ours.keys().chain(theirs.keys()) {
        let latest =
            |side: &Versions| side.get(name)?.last().copied().filter(|&last| last != UNSTATED);
        match (latest(&ours), latest(&theirs)) {
            (Some(a), Some(b)) if a != b => {
                let cause = format!(
                    "our side has version {a} of it and theirs has version {b}: \
                     load and save the older side with the newer program, and merge again"
                );
                return Err(invalid(cause).in_component(name));
            }
            (a, b) => stated.extend(a.or(b).map(|version| (name.clone(), version))),
        }
    }

    for world in worlds {
        let original = world.clone();
        let unknown = original.state().unknown();
        for key in unknown.keys() {
            for value in unknown.values(key).filter(|value| value.version == UNSTATED) {
                if let Some(&version) = stated.get(value.name) {
                    let value = EncodedValue { version, ..value.into() };
                    world.state_mut().unknown_mut().set(key, value);
                }
            }
        }
    }
    Ok(())
}

fn versions<'a>(values: impl Iterator<Item = EncodedRef<'a>>) -> Versions {
    let mut versions = Versions::new();
    for value in values {
        versions.entry(value.name.clone()).or_default().insert(value.version);
    }
    versions
}
