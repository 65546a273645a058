//! The answer for the tree panel, which lists entities by their hierarchy or by a filter.
//!
//! The *base* is the world that the world in view is compared with: that of the previous tick, of
//! the previous system within the tick, or of another run.

use anyhow::Result;
use caseless::Caseless;
use serde_json::{Value as Json, json};
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use super::Parameters;
use super::viewed_tick::ViewedTick;
use crate::id::EntityId;
use crate::reflect::fields::{fields, full_name};
use crate::reflect::{Subject, Value, changed_subjects, field_changes};
use crate::state::EncodedValue;
use crate::world::World;

/// A larger value is not searched for the entity's name, since it would be decoded for every row.
const MAX_NAMED_VALUE_BYTES: usize = 4096;

/// Lists the first `limit` rows of one level of the tree:
///
/// - With `parent`, the children of that entity.
/// - Otherwise, with `search` or `changed`, the entities of any depth that pass those filters.
/// - Otherwise, the roots.
///
/// `reveal` names an entity of an unfiltered level whose row is sent even if it is past the limit.
pub fn entities(viewed: &ViewedTick, parameters: &Parameters) -> Result<Json> {
    let [base, world] = viewed.base_and_world();
    let search = folded(parameters.text("search").trim());
    let limit = parameters.parse::<usize>("limit")?;
    let parent = parameters.parse("parent").ok();
    let only_changed = !parameters.text("changed").is_empty();
    let is_filtered = parent.is_none() && (only_changed || !search.is_empty());
    let is_match = |&id: &EntityId| search.is_empty() || matches_search(viewed, id, &search);
    let listed: Box<dyn Iterator<Item = EntityId>> = match parent {
        Some(parent) => Box::new(world.children(parent)),
        None if only_changed => {
            let candidates = changed_subjects(base, world).into_iter();
            let ids =
                candidates.filter_map(|subject| subject.entity(world).or(subject.entity(base)));
            // An entity that cannot be compared stays in the list, so that `row` reports the error.
            Box::new(ids.filter(|&id| is_changed(viewed, id).unwrap_or(true)).filter(is_match))
        }
        None if is_filtered => Box::new(world.ids().filter(is_match)),
        None => Box::new(world.roots()),
    };
    // Take one extra, to learn whether there are more.
    let mut ids = Vec::from_iter(listed.take(limit.saturating_add(1)));
    let more = ids.len() > limit;
    ids.truncate(limit);

    let is_past_limit = |id| world.contains(id) && world.parent(id) == parent && !ids.contains(&id);
    let revealed = parameters.optional("reveal")?.filter(|&id| !is_filtered && is_past_limit(id));
    Ok(json!({
        "rows": ids.iter().map(|&id| row(viewed, id)).collect::<Result<Json>>()?,
        "revealed": revealed.map(|id| row(viewed, id)).transpose()?,
        "more": more, "total": world.len(),
    }))
}

/// One entity, as the `Row` of `assets/api.js`.
fn row(viewed: &ViewedTick, id: EntityId) -> Result<Json> {
    let world = &viewed.world;
    let values = Subject::Id(id).values(&viewed.registry, world_with(viewed, id))?;
    Ok(json!({
        "id": id.to_string(), "name": display_name(&values), "changed": is_changed(viewed, id)?,
        "components": Vec::from_iter(values.iter().map(|value| value.name())),
        "hasChildren": world.children(id).next().is_some(), "alive": world.contains(id),
    }))
}

/// The world in view if the entity is alive there, and otherwise the base, so that an entity which
/// has just been despawned can still be listed.
fn world_with(viewed: &ViewedTick, id: EntityId) -> &World {
    let [base, world] = viewed.base_and_world();
    if world.contains(id) { world } else { base }
}

/// Whether the entity differs between the base and the world in view.
fn is_changed(viewed: &ViewedTick, id: EntityId) -> Result<bool> {
    Ok(!field_changes(&viewed.registry, viewed.base_and_world(), Subject::Id(id))?.is_empty())
}

/// Guesses an entity's name from its components: a string in a component or a field whose own name
/// ends in "name". Such a component wins over such a field, and then the shortest path wins.
fn display_name(values: &[EncodedValue]) -> Option<String> {
    let is_name = |name: &str| name.to_lowercase().ends_with("name");
    let small_values = values.iter().filter(|value| value.size() <= MAX_NAMED_VALUE_BYTES);
    let candidates = small_values.flat_map(|value| {
        let in_name_component = is_name(value.name());
        fields(value.value()).into_iter().filter_map(move |(path, field)| match field {
            Value::Text(text) if in_name_component || is_name(&full_name(value.name(), &path)) => {
                Some(((!in_name_component, path.len()), text))
            }
            _ => None,
        })
    });
    candidates.min_by_key(|&(rank, _)| rank).map(|(_, text)| text)
}

/// Whether the entity's id or GUID starts with `search`, or the name of one of its components or a
/// string in one contains it. `search` must be [`folded`].
fn matches_search(viewed: &ViewedTick, id: EntityId, search: &str) -> bool {
    let world = world_with(viewed, id);
    let contains = |text: &str| folded(text).contains(search);
    let is_matching_value =
        |value: &EncodedValue| contains(value.name()) || has_text(&value.value(), &contains);
    let values = || Subject::Id(id).values(&viewed.registry, world).unwrap_or_default();
    let digits = search.trim_start_matches("urn:uuid:").replace(['{', '}', '-'], "");
    let is_matching_guid =
        |guid: Uuid| !digits.is_empty() && guid.simple().to_string().starts_with(&digits);
    id.to_string().starts_with(search)
        || world.guid(id).is_some_and(is_matching_guid)
        || values().iter().any(is_matching_value)
}

/// Whether a string anywhere in `value` is accepted. The keys of maps do not count, since most
/// are the names of fields.
fn has_text(value: &Value, accepts: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::Text(text) => accepts(text),
        Value::Some(contents) => has_text(contents, accepts),
        Value::List(items) => items.iter().any(|item| has_text(item, accepts)),
        Value::Map(entries) => entries.iter().any(|(_, field)| has_text(field, accepts)),
        _ => false,
    }
}

/// A text in a form that ignores case, and how its accents are encoded.
fn folded(text: &str) -> String {
    text.nfd().default_case_fold().nfc().collect()
}
