//! The answer that lists the fields which hold the id of the selected entity.

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::Parameters;
use super::events::event_name;
use super::viewed_tick::ViewedTick;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{Stream, Subject, Value, ids_in, streams};
use crate::world::World;

/// Every value has to be encoded. In a world of more entities that would slow each step, so a
/// person has to ask for it.
const MAX_ENTITIES_UNASKED: usize = 20_000;
const MAX_LISTED: usize = 100;

/// The first fields that refer to the parameter `entity`, and how many there are. Null if the world
/// is large, and the parameter `insist` is empty.
pub fn referrers(viewed: &ViewedTick, parameters: &Parameters) -> Result<Json> {
    let ViewedTick { registry, world, .. } = viewed;
    // An id is looked for even if its entity is gone, since that is when references matter most.
    let target = match parameters.parse("entity")? {
        Subject::Id(id) => Some(id),
        subject => subject.entity(world),
    };
    let Some(target) = target else { return Ok(json!({"count": 0, "fields": []})) };
    if world.len() > MAX_ENTITIES_UNASKED && parameters.text("insist").is_empty() {
        return Ok(Json::Null);
    }
    let refers = |bytes: &[u8]| ids_in(bytes).any(|id| id == target);
    let mut listed = Vec::new();
    let mut count = 0;
    let mut bytes = Vec::new();
    let everything = World::new().diff(world);
    for Stream { name, values, .. } in streams(registry, &everything)? {
        for (owner, _, value) in values.filter(|_| event_name(name).is_none()) {
            bytes.clear();
            value.map(|value| value.encode(&mut bytes, registry.limits.depth)).transpose()?;
            if !refers(&bytes) {
                continue;
            }
            let mut holders = fields(Value::decode(&bytes));
            holders.retain(|(_, field)| refers(&field.encode()));
            // If no field holds the id, it is the key of a map.
            let paths = Vec::from_iter(holders.into_iter().map(|(path, _)| path));
            for path in if paths.is_empty() { vec![String::new()] } else { paths } {
                count += 1;
                if count <= MAX_LISTED {
                    let entity = Subject::of(owner).to_string();
                    listed.push(json!({"entity": entity, "title": full_name(name, &path)}));
                }
            }
        }
    }
    Ok(json!({"count": count, "fields": listed}))
}
