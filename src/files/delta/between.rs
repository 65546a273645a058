//! Works out a delta from two worlds.

use std::collections::BTreeSet;
use std::iter::successors;

use super::{Delta, Policies, Section};
use crate::change::{Diff, Placement, WORLD};
use crate::id::{EntityId, Key};
use crate::reflect::cbor::Decoder;
use crate::reflect::{FileError, Held, Registry, Result, Stream, streams};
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
        let [old_allocator, allocator] = [older, newer].map(|it| it.state().roster().allocator());
        let [old_drawn, drawn] = [older, newer].map(|it| it.state().guids().drawn());

        let latest = old_allocator.differences(allocator).filter(|&(key, before, after)| {
            let occupant = newer.state().roster().occupant(key).filter(|&id| !older.contains(id));
            !(before < after && after == occupant.map(EntityId::generation))
        });
        let queue = allocator.free_list().queued_since(old_allocator.free_list());
        let guids = diff.guid_changes().filter(|change| newer.contains(change.id));
        let mut values = Vec::new();
        for stream in streams(registry, &diff)? {
            values.push(section(registry, newer, stream)?);
        }
        values.retain(|section| !section.removed.is_empty() || !section.owners.is_empty());
        Ok(Self {
            start: None,
            guids_drawn: (drawn != old_drawn).then_some(drawn),
            despawned: diff.despawned().map(EntityId::key).collect(),
            latest: latest.map(|(key, _, after)| (key.spawned_index(), after)).collect(),
            spawned: diff.spawned().map(EntityId::key).collect(),
            generations: diff.spawned().map(EntityId::generation).collect(),
            queue: queue.into_iter().map(Key::spawned_index).collect(),
            guids: guids.map(|change| (change.id.key(), change.after.copied())).collect(),
            places: places(&diff),
            values,
        })
    }
}

/// The entities that changed their parent, and the siblings that it takes to make each new order.
fn places(diff: &Diff) -> Vec<Placement> {
    let (newer, hierarchy) = (diff.newer(), diff.newer().state().hierarchy());
    let reparented = diff.parent_changes().map(|(id, ..)| id).filter(|&id| newer.contains(id));
    let displaced = diff.reorderings().flat_map(|(_, orders)| orders.displaced());
    let moved = BTreeSet::from_iter(reparented.chain(displaced));
    let previous = |id| hierarchy.link(id)?.previous;
    let firsts = moved.iter().filter(|&&id| previous(id).is_none_or(|it| !moved.contains(&it)));
    let runs = firsts.flat_map(|&first| {
        successors(Some(first), |&id| hierarchy.next_sibling(id).filter(|it| moved.contains(it)))
    });
    runs.map(|id| Placement::new(id, hierarchy.parent(id), previous(id))).collect()
}

fn section(registry: &Registry, newer: &World, stream: Stream) -> Result<Section<'static>> {
    let Stream { name, version, values } = stream;
    let depth = registry.limits.depth;
    let mut section = Section { name: name.to_owned().into(), version, ..Section::default() };
    let (bytes, mut old_bytes) = (section.bytes.to_mut(), Vec::new());

    // Tells whether the value has changed, and leaves its bytes if so.
    let mut append = |before: Option<Held>, after: Held| -> Result<bool> {
        let start = bytes.len();
        after.encode(bytes, depth)?;
        old_bytes.clear();
        if before.is_some_and(|it| it.encode(&mut old_bytes, depth).is_ok())
            && old_bytes == bytes[start..]
            // Equal bytes for unequal values mean that a field is lost, which `verify` will report.
            && !matches!((before, after), (Some(Held::Typed(_, a)), Held::Typed(_, b)) if !a.same(b))
        {
            bytes.truncate(start);
            return Ok(false);
        }
        match after {
            Held::Typed(entry, value) => entry.codec.verify(value, &bytes[start..], depth)?,
            Held::Encoded(bytes) => verify_unknown(registry, name, version, bytes)?,
        }
        Ok(true)
    };
    for (owner, before, after) in values {
        match after.map(|after| append(before, after)) {
            Some(Ok(true)) => section.owners.push(owner.key()),
            Some(Err(error)) => return Err(error.of(owner).named(name)),
            None if owner == WORLD || newer.contains(owner) => section.removed.push(owner.key()),
            _ => {}
        }
    }
    Ok(section)
}

/// The value was read by another registry, or before its name was registered.
fn verify_unknown(registry: &Registry, name: &str, version: u32, bytes: &[u8]) -> Result<()> {
    let mut input = Decoder::new(bytes, registry.limits.depth);
    let result = match registry.by_name(name) {
        Ok(Some(entry)) => entry.decode(version, &mut input).map(drop),
        Ok(None) => input.raw().map(drop).map_err(FileError::from),
        Err(error) => Err(error),
    };
    result.map_err(FileError::on_reading_back)
}
