//! The rows of the tree.

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::parameters::Parameters;
use super::sight::Sight;
use crate::id::EntityId;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{Registry, Subject, Value, changed_subjects, field_changes};
use crate::state::EncodedValue;
use crate::world::World;

/// No longer value is searched for a name.
const LONGEST_NAMED: usize = 4096;

/// The first of the roots, of one entity's children, or of those that pass the filters. `reveal`
/// names an entity whose row is wanted too, however far down the list it is.
pub fn entities(sight: &Sight, asked: &Parameters) -> Result<Json> {
    let registry = &sight.registry;
    let [base, world] = sight.both();
    let search = asked.text("search").trim().to_lowercase();
    let limit = asked.parse::<usize>("limit")?;
    let parent = asked.parse("parent").ok();
    let only_changed = !asked.text("changed").is_empty();
    let is_filtered = parent.is_none() && (only_changed || !search.is_empty());
    let is_match =
        |&id: &EntityId| search.is_empty() || matches(registry, home(sight, id), id, &search);
    let listed: Box<dyn Iterator<Item = EntityId>> = match parent {
        Some(parent) => Box::new(world.children(parent)),
        None if only_changed => {
            let subjects = changed_subjects(base, world).into_iter();
            let ids = subjects.filter_map(|it| it.entity(world).or(it.entity(base)));
            Box::new(ids.filter(|&id| is_changed(sight, id).unwrap_or(true)).filter(is_match))
        }
        None if is_filtered => Box::new(world.ids().filter(is_match)),
        None => Box::new(world.roots()),
    };
    let mut ids = Vec::from_iter(listed.take(limit.saturating_add(1)));
    let more = ids.len() > limit;
    ids.truncate(limit);

    let is_below =
        |id: &EntityId| world.contains(*id) && world.parent(*id) == parent && !ids.contains(id);
    let revealed = asked.optional("reveal")?.filter(|id| !is_filtered && is_below(id));
    Ok(json!({
        "rows": ids.iter().map(|&id| row(sight, id)).collect::<Result<Json>>()?,
        "revealed": revealed.map(|id| row(sight, id)).transpose()?,
        "more": more, "total": world.len(),
    }))
}

fn row(sight: &Sight, id: EntityId) -> Result<Json> {
    let world = sight.world();
    let values = Subject::Id(id).values(&sight.registry, home(sight, id))?;
    Ok(json!({
        "id": id.to_string(), "name": name(&values), "changed": is_changed(sight, id)?,
        "components": Vec::from_iter(values.iter().map(|it| it.name())),
        "hasChildren": world.children(id).next().is_some(), "alive": world.contains(id),
    }))
}

/// The world that has the entity.
fn home(sight: &Sight, id: EntityId) -> &World {
    sight.both()[usize::from(sight.world().contains(id))]
}

fn is_changed(sight: &Sight, id: EntityId) -> Result<bool> {
    Ok(!field_changes(&sight.registry, sight.both(), Subject::Id(id))?.is_empty())
}

/// The outermost text in a component or a field that is called a name.
fn name(values: &[EncodedValue]) -> Option<String> {
    let is_name = |name: &str| name.to_lowercase().ends_with("name");
    let named = values.iter().filter(|it| it.size() <= LONGEST_NAMED).flat_map(|value| {
        fields(value.value()).into_iter().filter_map(move |(path, field)| {
            let Value::Text(text) = field else { return None };
            let rank = (!is_name(value.name()), path.len());
            (is_name(value.name()) || is_name(&full_name(value.name(), &path)))
                .then_some((rank, text))
        })
    });
    named.min_by_key(|&(rank, _)| rank).map(|(_, text)| text)
}

fn matches(registry: &Registry, world: &World, id: EntityId, search: &str) -> bool {
    let has = |text: &str| text.to_lowercase().contains(search);
    let texts = |value| {
        fields(value).into_iter().any(|(_, it)| matches!(it, Value::Text(text) if has(&text)))
    };
    id.to_string().starts_with(search)
        || world.guid(id).is_some_and(|guid| guid.to_string().starts_with(search))
        || Subject::Id(id)
            .values(registry, world)
            .into_iter()
            .flatten()
            .any(|it| has(it.name()) || texts(it.value()))
}
