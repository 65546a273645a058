//! The answer for the inspector, which shows one entity, or the resources, field by field.
//!
//! A *subject* is an entity, or the world as the holder of the resources. A *stage* is the world
//! within a tick, after one system. The *base* is the world that the world in view is compared
//! with: that of the previous tick, of the previous system within the tick, or of another run.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value as Json, json};

use super::events::event_name;
use super::viewed_tick::ViewedTick;
use crate::debug::fields::as_float;
use crate::debug::questions::Field;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::path::locate;
use crate::reflect::{Subject, Value, field_changes};
use crate::world::World;

/// The most children that the inspector lists. The tree panel can show them all.
const MAX_CHILDREN: usize = 100;

/// The path of a field, and its values in the base and in the world in view. A value is `None`
/// where the field does not exist.
type FieldRow = (String, [Option<Value>; 2]);

/// Describes `subject` in the tick in view, as the `Entity` of `assets/api.js`.
pub fn entity(viewed: &ViewedTick, subject: Subject) -> Result<Json> {
    // The indices of the stages that changed the subject in any way.
    let mut stages = Vec::new();
    // The systems that changed each field, by component and path.
    let mut systems = HashMap::<_, Vec<_>>::new();
    for (index, stage) in viewed.frame.stages.iter().enumerate() {
        let Some(worlds) = viewed.around_stage(index) else { continue };
        let changes = field_changes(&viewed.registry, worlds, subject)?;
        if !changes.is_empty() {
            stages.push(index);
        }
        for field in changes.into_iter().filter_map(|change| change.field) {
            systems.entry(field).or_default().push(json!({"stage": index, "name": stage.name}));
        }
    }
    let components = field_rows(viewed, subject)?.into_iter().map(|(name, rows)| {
        let systems_of =
            |path: &str| systems.get(&(name.clone(), path.into())).into_iter().flatten();
        let rows = rows.into_iter().map(|(path, values)| {
            let [before, text] = values.each_ref().map(|side| side.as_ref().map(Value::to_string));
            // An entity id in the world in view becomes a link to that entity.
            let link =
                if let Some(Value::Id(id)) = values[1] { Some(id.to_string()) } else { None };
            let is_numeric = values.iter().flatten().any(|value| as_float(value).is_some());
            // Adding or removing a component is one change with the empty path, and it counts for
            // each of the component's fields.
            let of_field = systems_of(&path).filter(|_| !path.is_empty());
            let mut changed_by = Vec::from_iter(systems_of("").chain(of_field));
            changed_by.sort_by_key(|system| system["stage"].as_u64());
            json!({
                "path": path, "title": full_name(&name, &path), "text": text, "before": before,
                "numeric": is_numeric, "link": link, "systems": changed_by,
            })
        });
        // A type that is not registered shows its `Debug` text, in which no field can be addressed.
        let is_registered = viewed.base_and_world().into_iter().any(|world| {
            subject
                .owner(world)
                .and_then(|owner| viewed.registry.encodable(world, owner, &name))
                .is_some()
        });
        json!({"name": name, "fields": Vec::from_iter(rows), "registered": is_registered})
    });

    let [base, world] = viewed.base_and_world();
    let id = subject.entity(world);
    let parent = |world: &World| Some(world.parent(subject.entity(world)?)?.to_string());
    let ancestors = id.into_iter().flat_map(|id| world.ancestors(id));
    let children = || id.into_iter().flat_map(|id| world.children(id));
    Ok(json!({
        "alive": subject.exists(world), "aliveBefore": subject.exists(base),
        "id": id.map(|id| id.to_string()),
        "guid": id.and_then(|id| Some(world.guid(id)?.to_string())),
        "parent": parent(world), "parentBefore": parent(base),
        "ancestors": Vec::from_iter(ancestors.map(|id| id.to_string())),
        "children": Vec::from_iter(children().take(MAX_CHILDREN).map(|id| id.to_string())),
        "childCount": children().count(), "components": Vec::from_iter(components), "stages": stages,
    }))
}

/// A field as a whole, for a person to edit, and the path of the field that contains it.
pub fn value(viewed: &ViewedTick, Field { subject, component, path }: Field) -> Result<Json> {
    let bytes = subject.encoded(&viewed.registry, &viewed.world, &component)?;
    let bytes = bytes.with_context(|| format!("{subject} has no {component}"))?;
    let range = locate(&bytes, &path).map_err(|miss| anyhow!(miss.explain()))?;
    // A key in a path may contain these characters too, so try each place.
    let prefixes = path.rmatch_indices(['.', '[']).map(|(end, _)| &path[..end]).chain([""]);
    let outer = prefixes.filter(|_| !path.is_empty()).find(|outer| locate(&bytes, outer).is_ok());
    Ok(json!({"text": Value::decode(&bytes[range]).to_string(), "outer": outer}))
}

/// The fields that `subject` has in the base or in the world in view, by component.
fn field_rows(viewed: &ViewedTick, subject: Subject) -> Result<BTreeMap<String, Vec<FieldRow>>> {
    let mut components = BTreeMap::<String, Vec<FieldRow>>::new();
    // The world in view goes first, so that fields which only the base has are listed last.
    for (side, world) in viewed.base_and_world().into_iter().enumerate().rev() {
        let values = subject.values(&viewed.registry, world)?;
        // Events have a panel of their own.
        for component in values.iter().filter(|value| event_name(value.name()).is_none()) {
            let rows = components.entry(component.name().into()).or_default();
            let known: HashMap<_, _> = rows.iter().map(|(path, _)| path.clone()).zip(0..).collect();
            for (path, value) in fields(component.value()) {
                let index = known.get(&path).copied().unwrap_or(rows.len());
                if index == rows.len() {
                    rows.push((path, [None, None]));
                }
                let (_, values) = &mut rows[index];
                values[side] = Some(value);
            }
        }
    }
    Ok(components)
}
