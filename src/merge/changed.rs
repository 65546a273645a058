//! The values that a side has changed.

use crate::change::Diff;
use crate::id::{EntityId, WORLD};
use crate::reflect::{Registry, Result};
use crate::state::EncodedValue;
use crate::storage::Likeness;

/// A value with its owner.
pub type Owned = (EntityId, EncodedValue);

/// The values that were added or changed, as the newer world has them.
pub fn changed_values(registry: &Registry, diff: &Diff) -> Result<Vec<Owned>> {
    let mut changed = Vec::new();
    for (owner, _, after) in diff.values(Likeness::Equal) {
        let Some(after) = after else { continue };
        changed.extend(registry.encode_value(owner, after)?.map(|value| (owner, value)));
    }
    // By entity, and then the resources.
    changed.sort_by_key(|&(owner, _)| (owner == WORLD, owner));
    Ok(changed)
}
