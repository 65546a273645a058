//! Makes the single edits that settle a conflict. The *owner* of a value is its entity, or `WORLD`
//! for a resource.

use std::collections::HashMap;

use crate::change::{Plan, Side};
use crate::id::EntityId;
use crate::reflect::path::{with_fields, without};
use crate::reflect::reserved::{Instead, Settlement};
use crate::reflect::{
    Ancestor, EncodedSides, Registry, Result, Subject, UNSTATED_VERSION, Value, ValueMerge, ids_in,
    invalid, set_field,
};
use crate::scene::Keep;
use crate::state::EncodedValue;
use crate::world::Draft;

/// The edit that turns one value of a component into another. `None` if the two are equal.
pub fn change(
    owner: EntityId,
    from: Option<&EncodedValue>,
    to: Option<&EncodedValue>,
) -> Option<Settlement> {
    let named = to.or(from).filter(|_| from != to)?;
    let [from, to] = [from, to].map(|value| value.map(EncodedValue::value));
    let component = named.name().into();
    Some(Settlement::Change { owner, component, from, to, version: Some(named.version) })
}

/// Makes one edit, other than a renumbering. Entities that were despawned after the merge are
/// skipped, except that setting a field of such an entity is an error.
pub fn apply(registry: &Registry, draft: &mut Draft, edit: Settlement) -> Result<()> {
    match edit {
        Settlement::Set { owner, component, field, value, version } => {
            unmigrated(registry, draft, (owner, &component), version)?;
            set_field(registry, draft, Subject::of(owner), &component, &field, &value)?;
        }
        Settlement::Remove { owner, component, field, version } => {
            // An empty path removes the whole component, which is the same in any version.
            let version = version.filter(|_| !field.is_empty());
            let Some(old) = unmigrated(registry, draft, (owner, &component), version)? else {
                return Ok(());
            };
            let rest = (!field.is_empty()).then(|| without(&old.bytes, &field));
            let new = rest.as_deref().map(|bytes| (old.version, bytes));
            registry.put_value(draft, owner, &component, new)?;
        }
        Settlement::Change { owner, component, from, to, version } => {
            if !Subject::of(owner).exists(draft) {
                return Ok(());
            }
            let old = unmigrated(registry, draft, (owner, &component), version)?;
            let [from, to] = [from, to].map(|value| value.as_ref().map(Value::encode));
            let sides = [from.as_deref(), old.as_ref().map(|old| &*old.bytes), to.as_deref()];
            let merge = ValueMerge::new(registry, &component, Ancestor::Known);
            let new = merge.run(sides, &mut |_, _| Side::Theirs);
            let version = version.unwrap_or(UNSTATED_VERSION);
            registry.put_value(
                draft,
                owner,
                &component,
                new.as_deref().map(|new| (version, new)),
            )?;
        }
        Settlement::Sever { owner, component, target, instead } => {
            let Some(old) = registry.value(draft, owner, &component)? else { return Ok(()) };
            let new = match instead.filter(|instead| instead.version == old.version) {
                Some(Instead { value, .. }) => with_fields_of(registry, &old, target, value),
                None => Some(old.with_ids(|id| if id == target { EntityId::DEAD } else { id })),
            };
            registry.put_value(
                draft,
                owner,
                &component,
                new.as_deref().map(|new| (old.version, new)),
            )?;
        }
        Settlement::Despawn(mut ids) => {
            ids.retain(|&id| draft.contains(id));
            ids.into_iter().for_each(|id| draft.state_mut().despawn_alone(id));
        }
        Settlement::Guids(mut guids) => {
            guids.retain(|&(id, _)| draft.contains(id));
            let guids = &Vec::from_iter(guids.into_iter().map(|(id, guid)| (id.key(), guid)));
            // A `Plan` is a batch of edits. It changes all GUIDs at once, so a GUID can move from
            // one entity to another.
            *draft = Plan { guids, ..Plan::default() }.apply(draft.snapshot())?;
        }
        Settlement::Parents(mut parents) => {
            parents.retain(|&(id, _)| draft.contains(id));
            // Detach all before attaching any, or an old link and a new one could form a cycle.
            parents.iter().for_each(|&(id, _)| draft.state_mut().detach(id));
            for (id, parent) in parents {
                if let Some(parent) = parent.filter(|&parent| draft.contains(parent)) {
                    draft.attach(id, parent, Keep::Local).map_err(invalid)?;
                }
            }
        }
        Settlement::Order { parent, children } => {
            draft.reorder_children(parent, children.into_iter());
        }
        Settlement::Renumber(_) => {}
    }
    Ok(())
}

/// Whether two edits set fields of one value.
pub fn set_one_value(first: &Settlement, second: &Settlement) -> bool {
    let [first, second] = [first, second].map(|edit| match edit {
        Settlement::Set { owner, component, version, .. } => Some((owner, component, version)),
        _ => None,
    });
    first.is_some() && first == second
}

/// Makes several edits that [set fields of one value](set_one_value) in one pass over that value,
/// where each alone would take a pass. Returns `false`, and changes nothing, if they are of another
/// kind or fail. The caller then makes them one by one, and learns which is at fault.
pub fn try_set_together<'a>(
    registry: &Registry,
    draft: &mut Draft,
    edits: impl IntoIterator<Item = &'a Settlement>,
) -> bool {
    let mut fields = HashMap::new();
    let mut target = None;
    for edit in edits {
        let Settlement::Set { owner, component, field, value, version } = edit else {
            return false;
        };
        fields.insert(&**field, value.encode());
        target = Some((*owner, component, *version));
    }
    let Some((owner, component, version)) = target.filter(|_| fields.len() > 1) else {
        return false;
    };
    let old = unmigrated(registry, draft, (owner, component), version).ok().flatten();
    let Some(new) = old.and_then(|old| with_fields(&old.bytes, fields)) else { return false };
    set_field(registry, draft, Subject::of(owner), component, "", &Value::decode(&new)).is_ok()
}

/// `value`, with each field that refers to `target` as it is in `other`.
fn with_fields_of(
    registry: &Registry,
    value: &EncodedValue,
    target: EntityId,
    other: Option<Value>,
) -> Option<Vec<u8>> {
    let other = other.as_ref().map(Value::encode);
    let mut decide = |_: &str, [_, field, _]: EncodedSides| {
        let refers = field.is_some_and(|field| ids_in(field).any(|id| id == target));
        if refers { Side::Theirs } else { Side::Ours }
    };
    let merge = ValueMerge::new(registry, value.name(), Ancestor::Unknown);
    merge.run([None, Some(&value.bytes), other.as_deref()], &mut decide)
}

/// The owner's value of a component. Fails if it is no longer in the `version` that an edit is for.
fn unmigrated(
    registry: &Registry,
    draft: &Draft,
    (owner, component): (EntityId, &str),
    version: Option<u32>,
) -> Result<Option<EncodedValue>> {
    let value = registry.value(draft, owner, component)?;
    let stated = |version: &u32| *version != UNSTATED_VERSION;
    if let Some(then) = version.filter(stated)
        && let Some(now) = value.as_ref().map(|value| value.version).filter(stated)
        && now != then
    {
        let cause = format!(
            "it has been migrated from version {then} to {now} since the merge, and that side's \
             value has not: settle for the side that the file has, and then edit the value"
        );
        return Err(invalid(cause).in_value(owner, component));
    }
    Ok(value)
}
