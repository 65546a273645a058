//! The references that a merge has left without their targets.

use std::collections::{BTreeMap, BTreeSet};

use super::changed::changed_values;
use super::conflict::FieldReference;
use crate::id::{EntityId, WORLD};
use crate::reflect::fields::fields;
use crate::reflect::{Registry, Result, ids_in, inspect_components};
use crate::state::EncodedValue;
use crate::world::World;

/// What refers to each target.
type Referrers = BTreeMap<EntityId, BTreeSet<FieldReference>>;

/// For each entity that only one side has despawned, what refers to it in the result. What dangles
/// on that side already is not the merge's doing.
pub fn dangling(
    registry: &Registry,
    [base, despawner, other]: [&World; 3],
    merged: &World,
) -> Result<Referrers> {
    let diff = base.diff(despawner);
    let mut found = Referrers::new();
    let is_lost = |&id: &EntityId| other.contains(id) && !merged.contains(id);
    let lost = BTreeSet::from_iter(diff.despawned().filter(is_lost));
    if lost.is_empty() {
        return Ok(found);
    }
    for (owner, value) in changed_values(registry, &despawner.diff(merged))? {
        if !ids_in(&value.bytes).any(|id| lost.contains(&id)) {
            continue;
        }
        let old = registry.value(despawner, owner, &value.name)?;
        let old = old.as_ref().map(references).unwrap_or_default();
        for (path, target) in references(&value).difference(&old).filter(|it| lost.contains(&it.1))
        {
            let id = Some(owner).filter(|&it| it != WORLD);
            let component = value.name().into();
            let reference = FieldReference { id, component, path: path.clone() };
            found.entry(*target).or_default().insert(reference);
        }
    }
    Ok(found)
}

/// What would dangle as well, if those of `owners` that the merge has lost came back.
pub fn dangling_from(
    registry: &Registry,
    [base, despawner, other]: [&World; 3],
    merged: &World,
    owners: &[EntityId],
) -> Result<Referrers> {
    let is_lost = |id| {
        base.contains(id) && other.contains(id) && !despawner.contains(id) && !merged.contains(id)
    };
    let mut found = Referrers::new();
    for &owner in owners.iter().filter(|&&owner| is_lost(owner)) {
        for value in inspect_components(registry, other, owner)? {
            for (path, target) in references(&value).into_iter().filter(|&(_, id)| is_lost(id)) {
                let reference =
                    FieldReference { id: Some(owner), component: value.name().into(), path };
                found.entry(target).or_default().insert(reference);
            }
        }
    }
    Ok(found)
}

/// Each id in a value, with the path of its field. That is empty for one that is only the key of a
/// map.
fn references(value: &EncodedValue) -> BTreeSet<(String, EntityId)> {
    let mut all = BTreeSet::new();
    for (path, field) in fields(value.value()) {
        all.extend(ids_in(&field.encode()).map(|id| (path.clone(), id)));
    }
    let in_fields = BTreeSet::from_iter(all.iter().map(|&(_, id)| id));
    all.extend(
        ids_in(&value.bytes).filter(|id| !in_fields.contains(id)).map(|id| (String::new(), id)),
    );
    all
}
