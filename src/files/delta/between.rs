//! Computes the delta between two worlds.
//!
//! The *owner* of a value is its entity, or `WORLD` for a resource. A *section* holds the encoded
//! values of one component name and version. It is made from a *stream*, which yields each owner
//! whose value may have changed, with its older and its newer value.

use super::{Delta, Section};
use crate::change::{Diff, Placement};
use crate::id::{EntityId, Key, WORLD};
use crate::reflect::cbor::Decoder;
use crate::reflect::{
    Encodable, Policies, Registry, RegistryError, Result, StoredKinds, Stream, streams,
};
use crate::world::World;

impl Delta<'static> {
    /// The delta from an empty world to `world`. Fails unless every value survives a round trip.
    pub fn whole(registry: &Registry, world: &World) -> Result<Self> {
        let policies = Policies::of(world);
        let delta = Self::between(registry, &policies.empty_world()?, world)?;
        Ok(Self { start: Some(policies), ..delta })
    }

    /// The delta that turns `older` into `newer`. Costs the pages that the two do not share.
    pub fn between(registry: &Registry, older: &World, newer: &World) -> Result<Self> {
        // A delta can change the id or GUID policy only by starting from an empty world.
        if Policies::of(older) != Policies::of(newer) {
            return Self::whole(registry, newer);
        }
        let diff = older.diff(newer);
        let mut delta = Self::without_values(registry, &diff);
        for stream in streams(registry, &diff)? {
            delta.values.extend(Section::of(registry, newer, stream, |_, value, out| {
                value.map_or(Ok(()), |value| value.encode(out, registry.limits.depth))?;
                Ok(true)
            })?);
        }
        Ok(delta)
    }

    /// A delta with only the changes to entities, the id allocator, GUIDs and the hierarchy. The
    /// diff's two worlds must have the same policies.
    pub fn without_values(registry: &Registry, diff: &Diff) -> Self {
        let older = diff.older();
        let newer = diff.newer();
        let old_allocator = older.state().roster().allocator();
        let allocator = newer.state().roster().allocator();
        let drawn = newer.state().guids().drawn();

        // Spawning an entity raises its index's latest generation, so leave out such changes.
        let latest = old_allocator.differences(allocator).filter(|&(key, before, after)| {
            let spawned = newer.state().roster().occupant(key).filter(|&id| !older.contains(id));
            !(before < after && after == spawned.map(EntityId::generation))
        });
        let queued = allocator.free_list().queued_since(old_allocator.free_list());
        let [front, queue] = queued.map(|keys| keys.into_iter().map(Key::spawned_index).collect());
        let kinds = allocator.kinds().changes_since(old_allocator.kinds());
        // Despawning an entity removes its GUID, so that needs no entry either.
        let guids = diff.guid_changes().filter(|change| newer.contains(change.id));
        Self {
            guids_drawn: (drawn != older.state().guids().drawn()).then_some(drawn),
            kinds: kinds.map(|changes| StoredKinds::of(registry, &changes)),
            despawned: diff.despawned().map(EntityId::key).collect(),
            latest: latest.map(|(key, _, after)| (key.spawned_index(), after)).collect(),
            spawned: diff.spawned().map(EntityId::key).collect(),
            generations: diff.spawned().map(EntityId::generation).collect(),
            front,
            queue,
            guids: guids.map(|change| (change.id.key(), change.after.copied())).collect(),
            places: diff.places().into_iter().map(Placement::from).collect(),
            ..Self::default()
        }
    }
}

/// Counts the changes between two worlds as [`Delta::changes`] would, but encodes no value. The
/// viewer shows this count.
#[cfg(feature = "live")]
pub fn count_changes(registry: &Registry, [older, newer]: [&World; 2]) -> Result<usize> {
    let diff = older.diff(newer);
    let values = streams(registry, &diff)?.into_iter().flat_map(|stream| stream.values);
    let changed = values.filter(|pair| match *pair {
        (_, Some(Encodable::Typed(_, a)), Some(Encodable::Typed(_, b))) => !a.same(b),
        (_, Some(Encodable::Encoded(a)), Some(Encodable::Encoded(b))) => a != b,
        // The values of a despawned entity do not count separately.
        (owner, ..) => owner == WORLD || newer.contains(owner),
    });
    Ok(Delta::without_values(registry, &diff).changes() + changed.count())
}

impl Section<'static> {
    /// Gathers the values of a stream whose encoding has changed, and verifies that each survives a
    /// round trip. Returns `None` if nothing has changed.
    ///
    /// `encode` is called with each owner and its newer value, which is `None` if it was removed.
    /// It either appends the value's encoding (if there is a value) and returns `true`, or returns
    /// `false` to keep the change out of the section, because it stores the change elsewhere.
    pub fn of(
        registry: &Registry,
        newer: &World,
        Stream { name, version, values }: Stream,
        mut encode: impl FnMut(EntityId, Option<Encodable>, &mut Vec<u8>) -> Result<bool>,
    ) -> Result<Option<Self>> {
        let depth = registry.limits.depth;
        let mut section = Self { name: name.to_owned().into(), version, ..Self::default() };
        let bytes = section.bytes.to_mut();
        let mut old_bytes = Vec::new();
        for (owner, before, after) in values {
            let locate = |error: RegistryError| error.in_value(owner, name);
            let start = bytes.len();
            if !encode(owner, after, bytes).map_err(locate)? {
                continue;
            }
            let Some(after) = after else {
                // Despawning an entity removes its values, so those need no entry.
                if owner == WORLD || newer.contains(owner) {
                    section.removed.push(owner.key());
                }
                continue;
            };
            // A value that lies in a copied page may not have changed. But equal bytes for unequal
            // values mean that the encoding loses a field, which the verification below reports.
            old_bytes.clear();
            if let Some(before) = before
                && before.encode(&mut old_bytes, depth).is_ok()
                && old_bytes == bytes[start..]
                && !are_unequal(before, after)
            {
                bytes.truncate(start);
                continue;
            }
            section.owners.push(owner.key());
            let verified = match after {
                Encodable::Typed(entry, value) => entry.codec.verify(value, &bytes[start..], depth),
                Encodable::Encoded(bytes) => verify_unknown(registry, name, version, bytes),
            };
            verified.map_err(locate)?;
        }
        Ok((!section.removed.is_empty() || !section.owners.is_empty()).then_some(section))
    }
}

/// Whether both values have their Rust type, and compare as different.
fn are_unequal(before: Encodable, after: Encodable) -> bool {
    matches!((before, after), (Encodable::Typed(_, a), Encodable::Typed(_, b)) if !a.same(b))
}

/// Fails unless `registry` could load a value that the world holds only in encoded form. Such a
/// value was read by another registry, or before its name was registered.
fn verify_unknown(registry: &Registry, name: &str, version: u32, bytes: &[u8]) -> Result<()> {
    let mut input = Decoder::new(bytes, registry.limits.depth);
    let result = registry.by_name(name).and_then(|entry| match entry {
        Some(entry) => input.or_leniently(|input| entry.decode(version, input)).map(drop),
        None => input.raw().map(drop).map_err(RegistryError::from),
    });
    result.map_err(RegistryError::on_reading_back)
}
