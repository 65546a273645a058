//! Lists the components and resources that one side of a merge has changed, in encoded form.

use crate::change::Diff;
use crate::id::{EntityId, WORLD};
use crate::reflect::{Registry, Result};
use crate::state::EncodedValue;
use crate::storage::Likeness;

/// Encoded values, each with the entity that has it, or with [`WORLD`] if it is a resource.
pub type ChangedValues = Vec<(EntityId, EncodedValue)>;

/// The values that `diff` adds or changes, as its newer world has them. Values of transient types,
/// which files do not store and which have no encoding, are left out. Components come first, sorted
/// by entity, and then resources.
pub fn changed_values(registry: &Registry, diff: &Diff) -> Result<ChangedValues> {
    let mut changed = Vec::new();
    for (owner, _, after) in diff.values(Likeness::Equal) {
        let Some(after) = after else { continue };
        changed.extend(registry.encode_value(owner, after)?.map(|value| (owner, value)));
    }
    changed.sort_by_key(|&(owner, _)| (owner == WORLD, owner));
    Ok(changed)
}
