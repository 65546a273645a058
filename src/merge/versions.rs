//! Reconciles the versions of unknown components before a merge.
//!
//! A component is *unknown* if the registry has no type for its name. Loading migrates registered
//! types to their current version, but an unknown value keeps the version of its file. The fields
//! of two different versions cannot be merged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::reflect::{Result, UNSTATED_VERSION, invalid};
use crate::state::{EncodedRef, EncodedValue};
use crate::world::World;

/// For each component name, the versions that occur.
type VersionsByName = BTreeMap<Arc<str>, BTreeSet<u32>>;

/// Fails if our side and theirs state different versions of an unknown component. Otherwise gives
/// each value that states no version, as in a hand-written file, the version that the sides state.
///
/// `worlds` are the base, ours and theirs.
pub fn reconcile_versions(worlds: &mut [World; 3]) -> Result<()> {
    let [base, ours, theirs] = &*worlds;
    // Usually the values that either side has changed have one version per name, before and after.
    // Then there is nothing to reconcile, and the other values need not be read.
    let diffs = [base.diff(ours), base.diff(theirs)];
    let changes = diffs.iter().flat_map(|diff| diff.unknown_values());
    let changed = changes.flat_map(|(_, before, after)| [before, after]).flatten();
    if versions_by_name(changed).values().all(|versions| versions.len() == 1) {
        return Ok(());
    }

    // `stated` begins as our versions, and gains the names that only their side has.
    let [mut stated, their_stated] = [ours, theirs].map(latest_stated_versions);
    for (name, their_version) in their_stated {
        let our_version = *stated.entry(name.clone()).or_insert(their_version);
        if our_version != their_version {
            let cause = format!(
                "our side has version {our_version} of it and theirs has version {their_version}: \
                 load and save the older side with the newer program, and merge again"
            );
            return Err(invalid(cause).in_component(&name));
        }
    }

    for world in worlds {
        // A clone is cheap, and can be read while `world` is being changed.
        let original = world.clone();
        let unknown = original.state().unknown();
        for key in unknown.keys() {
            for value in unknown.values(key).filter(|value| value.version == UNSTATED_VERSION) {
                if let Some(&version) = stated.get(value.name) {
                    let value = EncodedValue { version, ..value.into() };
                    world.state_mut().unknown_mut().set(key, value);
                }
            }
        }
    }
    Ok(())
}

/// The highest version of each unknown component in `world`, for the names that state any.
fn latest_stated_versions(world: &World) -> BTreeMap<Arc<str>, u32> {
    let unknown = world.state().unknown();
    let values = unknown.keys().flat_map(|key| unknown.values(key));
    let stated = versions_by_name(values.filter(|value| value.version != UNSTATED_VERSION));
    stated.into_iter().filter_map(|(name, versions)| Some((name, *versions.last()?))).collect()
}

fn versions_by_name<'a>(values: impl Iterator<Item = EncodedRef<'a>>) -> VersionsByName {
    let mut versions = VersionsByName::new();
    for value in values {
        versions.entry(value.name.clone()).or_default().insert(value.version);
    }
    versions
}
