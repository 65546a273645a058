//! The values that may differ between two worlds, name by name.
//!
//! Files and checksums compare encoded bytes, which tell more than `PartialEq` does. So this finds
//! every value that the worlds do not share in memory, equal or not.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use super::error::FileError;
use super::registry::{Entry, Registry};
use super::unknown::UnknownComponents;
use crate::diff::Diff;
use crate::id::{EntityId, Key};
use crate::storage::{AnyValue, Likeness, keys_unlike};
use crate::world::World;

/// The owner of resources, where they are listed among the components of entities.
pub const WORLD: EntityId = EntityId::DEAD;

#[derive(Clone, Copy)]
pub enum Held<'a> {
    Typed(&'a Entry, &'a dyn AnyValue),
    Encoded(&'a [u8]),
}

impl Held<'_> {
    #[inline]
    pub fn encode(self, out: &mut Vec<u8>, depth: usize) -> Result<(), FileError> {
        match self {
            Self::Typed(entry, value) => return entry.codec.encode(value, out, depth),
            Self::Encoded(bytes) => out.extend_from_slice(bytes),
        }
        Ok(())
    }
}

/// An owner, with its value in the older world and in the newer.
type Pair<V> = (EntityId, Option<V>, Option<V>);

/// The values of one name and version, by ascending owner.
pub struct Stream<'a> {
    pub name: &'a str,
    pub version: u32,
    pub values: Box<dyn Iterator<Item = Pair<Held<'a>>> + 'a>,
}

/// In the order of names. A name may have streams of unknown values before its typed one.
pub fn streams<'a>(registry: &'a Registry, diff: &'a Diff) -> Result<Vec<Stream<'a>>, FileError> {
    let mut streams = Vec::new();
    let mut types = BTreeSet::new();
    for state in [diff.older(), diff.newer()].map(|world| world.state()) {
        types.extend(state.columns.iter().map(|column| column.component()));
        types.extend(state.resources.values().map(|it| (it.type_name(), it.component_id())));
    }
    let types = Vec::from_iter(types.into_iter().map(|it| (it, unshared_keys(diff, it.1))));
    let unknown = TypeId::of::<UnknownComponents>();
    if types.iter().any(|&((_, id), _)| id == unknown) {
        // A typed value that comes or goes may hide or reveal an unknown one.
        let keys = types.iter().flat_map(|(_, keys)| keys).copied().collect();
        streams.extend(split_by_name(registry, diff, values(diff, unknown, keys)));
    }
    for (component, keys) in types.into_iter().filter(|&((_, id), _)| id != unknown) {
        if let Some(entry) = registry.by_type(component)? {
            let held = move |value| Held::Typed(entry, value);
            let values = values(diff, component.1, keys);
            let values = Box::new(values.map(move |(id, a, b)| (id, a.map(held), b.map(held))));
            streams.push(Stream { name: &entry.name, version: entry.version, values });
        }
    }
    streams.sort_by_key(|stream| stream.name);
    Ok(streams)
}

/// The world's own key stands for the resource of this type.
fn unshared_keys(diff: &Diff, component: TypeId) -> Vec<Key> {
    let worlds = [diff.older(), diff.newer()];
    let [a, b] = worlds.map(|world| world.state().columns.by_id(component));
    let mut keys = keys_unlike(a, b, Likeness::Shared);
    let [a, b] =
        worlds.map(|world| value(world, component, WORLD).map(|it| (&raw const *it).addr()));
    keys.extend((a != b).then_some(WORLD.key()));
    keys
}

fn value(world: &World, component: TypeId, owner: EntityId) -> Option<&dyn AnyValue> {
    match owner {
        WORLD => Some(world.state().resources.by_id(component)?.as_dyn()),
        _ => world.state().columns.by_id(component)?.get_any(owner.key()),
    }
}

fn values(
    diff: &Diff,
    component: TypeId,
    keys: Vec<Key>,
) -> impl Iterator<Item = Pair<&dyn AnyValue>> {
    let worlds = [diff.older(), diff.newer()];
    let [before, after] = worlds.map(|world| value(world, component, WORLD));
    let resource = keys.contains(&WORLD.key()).then_some((WORLD, before, after));
    let [a, b] = worlds.map(|world| world.state().columns.by_id(component));
    let components = diff.by_entity(keys, move |key| a?.get_any(key), move |key| b?.get_any(key));
    resource.into_iter().chain(components)
}

/// An unknown value is hidden by a typed one of its name, which was set after it was registered.
fn split_by_name<'a>(
    registry: &'a Registry,
    diff: &'a Diff,
    values: impl Iterator<Item = Pair<&'a dyn AnyValue>>,
) -> impl Iterator<Item = Stream<'a>> {
    let mut streams = BTreeMap::<_, Vec<Pair<Held>>>::new();
    for (owner, before, after) in values {
        let [before, after] =
            [(before, diff.older()), (after, diff.newer())].map(|(all, world)| {
                let all = all.and_then(<dyn AnyValue>::downcast::<UnknownComponents>);
                all.into_iter().flat_map(UnknownComponents::iter).filter(move |unknown| {
                    let entry = registry.by_name(unknown.name()).ok().flatten();
                    entry.is_none_or(|entry| value(world, entry.component, owner).is_none())
                })
            });
        for value in before {
            let pair = (owner, Some(Held::Encoded(&value.bytes)), None);
            streams.entry((value.name(), value.version)).or_default().push(pair);
        }
        for value in after {
            let pairs = streams.entry((value.name(), value.version)).or_default();
            let before = pairs.pop_if(|(last, ..)| *last == owner).and_then(|(_, it, _)| it);
            pairs.push((owner, before, Some(Held::Encoded(&value.bytes))));
        }
    }
    streams.into_iter().map(|((name, version), pairs)| Stream {
        name,
        version,
        values: Box::new(pairs.into_iter()),
    })
}
