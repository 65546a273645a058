//! Finds the references that a merge would leave dangling: one side of the merge has despawned an
//! entity, and the other side has stored that entity's id in a value.

use std::collections::{BTreeMap, BTreeSet};

use super::changed::changed_values;
use super::conflict::FieldReference;
use crate::id::{EntityId, WORLD};
use crate::reflect::fields::fields;
use crate::reflect::{Registry, Result, ids_in, inspect_components};
use crate::state::EncodedValue;
use crate::world::World;

/// The entity that a reference leads to, and the field that holds the reference.
type TargetAndField = (EntityId, FieldReference);
/// For each despawned entity, the fields that refer to it.
type ReferencesByTarget = BTreeMap<EntityId, BTreeSet<FieldReference>>;

/// A search for references to *lost* entities: those that `despawner` has despawned since `base`,
/// that `keeper` still has, and that `merged` lacks.
pub struct DanglingSearch<'a> {
    pub registry: &'a Registry,
    /// The world from which both sides were derived.
    pub base: &'a World,
    /// The side whose despawns are examined.
    pub despawner: &'a World,
    /// The other side.
    pub keeper: &'a World,
    /// The result of the merge so far.
    pub merged: &'a World,
}

impl DanglingSearch<'_> {
    /// The references to lost entities in the merged world. A reference that already dangles in
    /// `despawner` was not caused by the merge, and is left out.
    pub fn in_merged(&self) -> Result<ReferencesByTarget> {
        let mut found = ReferencesByTarget::new();
        if !self.base.diff(self.despawner).despawned().any(|id| self.is_lost(id)) {
            return Ok(found);
        }
        // Only a value in which `merged` differs from `despawner` can have a new reference. `owner`
        // is its entity, or `WORLD` for a resource.
        for (owner, value) in changed_values(self.registry, &self.despawner.diff(self.merged))? {
            // Scanning for ids is much cheaper than working out the path of each.
            if ids_in(&value.bytes).any(|id| self.is_lost(id)) {
                let old = self.registry.value(self.despawner, owner, &value.name)?;
                let is_lost = |id| self.is_lost(id);
                let old = old.map(|old| references(owner, &old, is_lost)).unwrap_or_default();
                for (target, reference) in &references(owner, &value, is_lost) - &old {
                    found.entry(target).or_default().insert(reference);
                }
            }
        }
        Ok(found)
    }

    /// The references to lost entities in the components that the `restored` entities have in
    /// `keeper`. The merge is about to bring those entities back, so these references would dangle
    /// next.
    pub fn in_restored(&self, restored: &[EntityId]) -> Result<ReferencesByTarget> {
        let mut found = ReferencesByTarget::new();
        for &owner in restored.iter().filter(|&&owner| self.is_lost(owner)) {
            for value in inspect_components(self.registry, self.keeper, owner)? {
                for (target, reference) in references(owner, &value, |id| self.is_lost(id)) {
                    found.entry(target).or_default().insert(reference);
                }
            }
        }
        Ok(found)
    }

    fn is_lost(&self, id: EntityId) -> bool {
        let was_despawned = self.base.contains(id) && !self.despawner.contains(id);
        was_despawned && self.keeper.contains(id) && !self.merged.contains(id)
    }
}

/// Each entity that `value` refers to and `is_wanted` accepts, with the field that holds the id.
pub fn references(
    owner: EntityId,
    value: &EncodedValue,
    is_wanted: impl Fn(EntityId) -> bool,
) -> BTreeSet<TargetAndField> {
    let id = (owner != WORLD).then_some(owner);
    let field_at = |path| FieldReference { id, component: value.name().into(), path };
    let wanted_in = |bytes: &[u8]| Vec::from_iter(ids_in(bytes).filter(|&id| is_wanted(id)));
    let mut found = BTreeSet::new();
    for (path, field) in fields(value.value()) {
        found.extend(wanted_in(&field.encode()).iter().map(|&id| (id, field_at(path.clone()))));
    }
    // An id that is only the key of a map lies in no field. It is reported with an empty path.
    let in_fields = BTreeSet::from_iter(found.iter().map(|&(target, _)| target));
    let only_keys = wanted_in(&value.bytes).into_iter().filter(|id| !in_fields.contains(id));
    found.extend(only_keys.map(|target| (target, field_at(String::new()))));
    found
}
