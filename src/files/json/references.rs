//! Keeps a reference to an entity that was deleted by hand from coming to mean another.
//!
//! A loader counts each id in a value as issued. But a world may also hold an id that it has yet to
//! issue, such as one from a fork. The writer lists those, so that the world comes back as it was.

use std::collections::BTreeSet;

use crate::files::delta::{Delta, Section, owner};
use crate::id::{EntityId, Origin};
use crate::reflect::cbor::Token;
use crate::reflect::{Registry, Result, ids_in};
use crate::world::World;

/// The spawned ids in a world's values that it has not issued. `delta` has the whole world.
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
            // Only the type knows whether such a text is an id. It tags the ones that are.
            for &key in &section.owners {
                let value = registry.value(world, owner(world.state(), key)?, &section.name)?;
                unissued.extend(
                    value.iter().flat_map(|value| ids_in(&value.bytes)).filter(is_unissued),
                );
            }
        }
    }
    Ok(unissued)
}

fn has_ids_as_text(registry: &Registry, section: &Section) -> bool {
    let is_id = |token| {
        matches!(token, Token::Text(text)
            if text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<EntityId>().is_ok())
    };
    registry.entry(&section.name).is_some() && Token::all(&section.bytes).any(is_id)
}
