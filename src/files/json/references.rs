//! Finds the ids in a world's values that the world has not issued.
//!
//! If a person deletes an entity from a JSON save, other values may still refer to it. The id must
//! not be issued again, or those references would point to a new entity. So the loader marks every
//! id in a value as issued. But a world may rightly hold an id that it has yet to issue, such as
//! one from a fork. The writer lists those ids as `unissued`, so that the world loads unchanged.

use std::collections::BTreeSet;

use crate::files::delta::{Delta, Section, owner};
use crate::id::{EntityId, Origin};
use crate::reflect::cbor::Token;
use crate::reflect::{Registry, Result, ids_in};
use crate::world::World;

/// The spawned ids (as opposed to custom or unique ones) that occur in the values of `world`, but
/// that its allocator has not issued. `delta` must hold the whole of that world.
///
/// The writer lists these ids. The loader reserves those that the file does not list.
pub fn unissued_ids(
    registry: &Registry,
    world: &World,
    delta: &Delta,
) -> Result<BTreeSet<EntityId>> {
    let allocator = world.state().roster().allocator();
    let is_unissued = |id: &EntityId| {
        id.origin() == Origin::Spawned && allocator.latest(id.key()) < Some(id.generation())
    };
    let mut unissued = BTreeSet::new();
    for section in &delta.values {
        unissued.extend(ids_in(&section.bytes).filter(is_unissued));
        if has_ids_as_text(registry, section) {
            // A hand-edited save may give an id as plain text, without `$id`. Only the type knows
            // whether such a text is an id, so encode the world's values, which tags the real ids.
            for &key in &section.owners {
                let value = registry.value(world, owner(world.state(), key)?, &section.name)?;
                let ids = value.iter().flat_map(|value| ids_in(&value.bytes));
                unissued.extend(ids.filter(is_unissued));
            }
        }
    }
    Ok(unissued)
}

/// Whether the encoded values of a registered type have a plain string that reads as a spawned id,
/// like "7v2".
fn has_ids_as_text(registry: &Registry, section: &Section) -> bool {
    let is_id = |token| {
        matches!(token, Token::Text(text)
            if text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<EntityId>().is_ok())
    };
    registry.entry(&section.name).is_some() && Token::all(&section.bytes).any(is_id)
}
