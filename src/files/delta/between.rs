//! Works out a delta from two worlds.

use super::{Delta, Section};
use crate::change::{Diff, Placement};
use crate::id::{EntityId, Key, WORLD};
use crate::reflect::cbor::Decoder;
use crate::reflect::{Encodable, Policies, Registry, RegistryError, Result, Stream, streams};
use crate::world::World;

impl Delta<'static> {
    /// The whole of a world. Every value is checked to come back.
    pub fn whole(registry: &Registry, world: &World) -> Result<Self> {
        let policies = Policies::of(world);
        let delta = Self::between(registry, &policies.empty_world()?, world)?;
        Ok(Self { start: Some(policies), ..delta })
    }

    /// What turns `older` into `newer`, at the cost of the pages that they do not share.
    pub fn between(registry: &Registry, older: &World, newer: &World) -> Result<Self> {
        if Policies::of(older) != Policies::of(newer) {
            return Self::whole(registry, newer);
        }
        let diff = older.diff(newer);
        let mut delta = Self::without_values(&diff);
        for stream in streams(registry, &diff)? {
            delta.values.extend(Section::of(registry, newer, stream, |_, value, out| {
                value.map_or(Ok(()), |it| it.encode(out, registry.limits.depth)).map(|()| true)
            })?);
        }
        Ok(delta)
    }

    /// The entities, GUIDs and places that differ between two worlds of the same policies.
    pub fn without_values(diff: &Diff) -> Self {
        let older = diff.older();
        let newer = diff.newer();
        let [old_allocator, allocator] = [older, newer].map(|it| it.state().roster().allocator());
        let [old_drawn, drawn] = [older, newer].map(|it| it.state().guids().drawn());

        let latest = old_allocator.differences(allocator).filter(|&(key, before, after)| {
            let occupant = newer.state().roster().occupant(key).filter(|&id| !older.contains(id));
            !(before < after && after == occupant.map(EntityId::generation))
        });
        let queued = allocator.free_list().queued_since(old_allocator.free_list());
        let [front, queue] = queued.map(|keys| keys.into_iter().map(Key::spawned_index).collect());
        let guids = diff.guid_changes().filter(|change| newer.contains(change.id));
        Self {
            guids_drawn: (drawn != old_drawn).then_some(drawn),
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

/// What [`Delta::changes`] would give, with no value encoded.
#[cfg(feature = "live")]
pub fn count_changes(registry: &Registry, [older, newer]: [&World; 2]) -> Result<usize> {
    let diff = older.diff(newer);
    let values = streams(registry, &diff)?.into_iter().flat_map(|stream| stream.values);
    let changed = values.filter(|pair| match *pair {
        (_, Some(Encodable::Typed(_, a)), Some(Encodable::Typed(_, b))) => !a.same(b),
        (_, Some(Encodable::Encoded(a)), Some(Encodable::Encoded(b))) => a != b,
        (owner, ..) => owner == WORLD || newer.contains(owner),
    });
    Ok(Delta::without_values(&diff).changes() + changed.count())
}

impl Section<'static> {
    /// `None` if nothing has changed. `encode` is given each owner's newer value or its absence. It
    /// appends that and returns `true`, or deals with it in some other way.
    pub fn of(
        registry: &Registry,
        newer: &World,
        Stream { name, version, values }: Stream,
        mut encode: impl FnMut(EntityId, Option<Encodable>, &mut Vec<u8>) -> Result<bool>,
    ) -> Result<Option<Self>> {
        let depth = registry.limits.depth;
        let mut removed = Vec::new();
        let mut owners = Vec::new();
        let mut bytes = Vec::new();
        let mut old_bytes = Vec::new();
        let mut add = |owner: EntityId,
                       before: Option<Encodable>,
                       after: Option<Encodable>|
         -> Result<()> {
            let start = bytes.len();
            if !encode(owner, after, &mut bytes)? {
                return Ok(());
            }
            let Some(after) = after else {
                removed.extend((owner == WORLD || newer.contains(owner)).then(|| owner.key()));
                return Ok(());
            };
            old_bytes.clear();
            if before.is_some_and(|it| it.encode(&mut old_bytes, depth).is_ok())
                && old_bytes == bytes[start..]
                // Equal bytes for unequal values mean that a field is lost, which `verify` will
                // report.
                && !matches!((before, after), (Some(Encodable::Typed(_, a)), Encodable::Typed(_, b)) if !a.same(b))
            {
                bytes.truncate(start);
                return Ok(());
            }
            owners.push(owner.key());
            match after {
                Encodable::Typed(entry, value) => entry.codec.verify(value, &bytes[start..], depth),
                Encodable::Encoded(bytes) => verify_unknown(registry, name, version, bytes),
            }
        };
        for (owner, before, after) in values {
            add(owner, before, after).map_err(|error| error.in_entity(owner).in_component(name))?;
        }
        let is_needed = !removed.is_empty() || !owners.is_empty();
        let name = name.to_owned().into();
        let bytes = bytes.into();
        Ok(is_needed.then_some(Self { name, version, removed, owners, bytes }))
    }
}

/// The value was read by another registry, or before its name was registered.
fn verify_unknown(registry: &Registry, name: &str, version: u32, bytes: &[u8]) -> Result<()> {
    let mut input = Decoder::new(bytes, registry.limits.depth);
    let result = match registry.by_name(name) {
        Ok(Some(entry)) => input.or_leniently(|input| entry.decode(version, input)).map(drop),
        Ok(None) => input.raw().map(drop).map_err(RegistryError::from),
        Err(error) => Err(error),
    };
    result.map_err(RegistryError::on_reading_back)
}
