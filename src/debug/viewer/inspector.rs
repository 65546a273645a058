//! One entity, or the resources, field by field.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::sight::Sight;
use crate::debug::fields::is_number;
use crate::id::EntityId;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{Subject, Value, field_changes};
use crate::world::World;

/// The tree has the rest.
const MAX_CHILDREN: usize = 100;

/// For each field of a component, its value in the base and now.
type Rows = Vec<(String, [Option<Value>; 2])>;

pub fn entity(sight: &Sight, subject: Subject) -> Result<Json> {
    // The stages that changed anything of it, and the systems that changed each field.
    let mut stages = Vec::new();
    let mut systems = HashMap::<_, Vec<_>>::new();
    for (at, system, worlds) in sight.steps() {
        let changes = field_changes(&sight.registry, worlds, subject)?;
        stages.extend((!changes.is_empty()).then_some(at));
        for field in changes.into_iter().filter_map(|change| change.field) {
            systems.entry(field).or_default().push(json!({"stage": at, "name": system}));
        }
    }
    let components = rows(sight, subject)?.into_iter().map(|(name, rows)| {
        let rows = rows.into_iter().map(|(path, both)| {
            let [before, text] = both.each_ref().map(|it| it.as_ref().map(Value::to_string));
            let link = if let Some(Value::Id(id)) = both[1] { Some(id.to_string()) } else { None };
            // A component that comes or goes is one change, with an empty path.
            let paths = [""].into_iter().chain(Some(&*path).filter(|it| !it.is_empty()));
            let by = paths.filter_map(|path| systems.get(&(name.clone(), path.to_owned())));
            json!({
                "path": path, "title": full_name(&name, &path), "text": text, "before": before,
                "numeric": both.iter().flatten().any(is_number), "link": link,
                "systems": Vec::from_iter(by.flatten()),
            })
        });
        json!({"name": name, "fields": Vec::from_iter(rows)})
    });

    let [base, world] = sight.both();
    let id = subject.entity(world);
    let parent = |world: &World| Some(world.parent(subject.entity(world)?)?.to_string());
    let children = || id.into_iter().flat_map(|id| world.children(id));
    Ok(json!({
        "alive": subject.exists(world), "aliveBefore": subject.exists(base),
        "id": id.map(|id| id.to_string()),
        "guid": id.and_then(|id| Some(world.guid(id)?.to_string())),
        "parent": parent(world), "parentBefore": parent(base),
        "ancestors": texts(id.into_iter().flat_map(|id| world.ancestors(id))),
        "children": texts(children().take(MAX_CHILDREN)), "childCount": children().count(),
        "components": Vec::from_iter(components), "stages": stages,
    }))
}

fn rows(sight: &Sight, subject: Subject) -> Result<BTreeMap<String, Rows>> {
    let mut components = BTreeMap::<String, Rows>::new();
    for (side, world) in sight.both().into_iter().enumerate().rev() {
        for value in subject.values(&sight.registry, world)? {
            let rows = components.entry(value.name().into()).or_default();
            let known: HashMap<_, _> = rows.iter().map(|(path, _)| path.clone()).zip(0..).collect();
            for (path, value) in fields(value.value()) {
                let at = known.get(&path).copied().unwrap_or_else(|| {
                    rows.push((path, [None, None]));
                    rows.len() - 1
                });
                rows[at].1[side] = Some(value);
            }
        }
    }
    Ok(components)
}

fn texts(ids: impl Iterator<Item = EntityId>) -> Vec<String> {
    ids.map(|id| id.to_string()).collect()
}
