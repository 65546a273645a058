//! Prepares a merge of worlds that were loaded before some of their types were registered.
//!
//! Such a world holds the values of those types as *unknown* ones, in encoded form. If one side
//! then sets a typed value, and the other side edits the unknown value of that name, the two would
//! be merged as different components. The typed one would hide the other side's edit.

use std::collections::BTreeSet;

use crate::id::WORLD;
use crate::reflect::{Registry, Result};
use crate::state::{ComponentKey, EncodedValue};
use crate::storage::{AnyValue, Likeness};
use crate::world::World;

/// Wherever a side has changed a typed value, replaces any unknown value of that owner and name by
/// a typed one, in all three worlds.
pub fn decode_late_types(registry: &Registry, worlds: &mut [World; 3]) -> Result<()> {
    let is_registered = |name: &&str| registry.entry(name).is_some();
    if !worlds.iter().any(|world| world.unknown_names().iter().any(is_registered)) {
        return Ok(());
    }
    let [base, ours, theirs] = &*worlds;
    let mut changed = BTreeSet::new();
    for diff in [base.diff(ours), base.diff(theirs)] {
        for (owner, before, after) in diff.typed_values(Likeness::Equal) {
            let Some(value) = after.or(before) else { continue };
            let entry = registry.by_type((AnyValue::type_name(value), value.component_id()))?;
            changed.extend(entry.map(|entry| (owner, entry.name.clone(), entry.component)));
        }
    }

    for world in worlds {
        let mut draft = world.draft();
        for &(owner, ref name, component) in &changed {
            let is_there = owner == WORLD || world.contains(owner);
            let unknown = world.state().unknown().get(name, owner.key()).filter(|_| is_there);
            let Some(EncodedValue { version, bytes, .. }) = unknown.map(Into::into) else {
                continue;
            };
            if world.state().typed_value(owner, component).is_some() {
                // The typed value has been hiding the unknown one.
                draft.state_mut().remove_value(owner, ComponentKey::Unknown(name));
            } else {
                registry.put_value(&mut draft, owner, name, Some((version, &bytes)))?;
            }
        }
        *world = draft.finish();
    }
    Ok(())
}
