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
use crate::id::EntityId;
use crate::storage::AnyValue;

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
    for component in types {
        let values = unshared(diff, component.1);
        if component.1 == TypeId::of::<UnknownComponents>() {
            streams.splice(..0, split_by_name(values));
        } else if let Some(entry) = registry.by_type(component)? {
            let held = move |value| Held::Typed(entry, value);
            let values = Box::new(values.map(move |(id, a, b)| (id, a.map(held), b.map(held))));
            streams.push(Stream { name: &entry.name, version: entry.version, values });
        }
    }
    streams.sort_by_key(|stream| stream.name);
    Ok(streams)
}

fn unshared(diff: &Diff, component: TypeId) -> impl Iterator<Item = Pair<&dyn AnyValue>> {
    let states = [diff.older(), diff.newer()].map(|world| world.state());
    let [before, after] = states.map(|state| Some(state.resources.by_id(component)?.as_dyn()));
    let address = |value: Option<&dyn AnyValue>| value.map(|it| (&raw const *it).addr());
    let resource = (address(before) != address(after)).then_some((WORLD, before, after));
    let [a, b] = states.map(|state| state.columns.by_id(component));
    let keys = a.or(b).map_or(Vec::new(), |any| any.unshared_keys(a.and(b)));
    let components = diff.by_entity(keys, move |key| a?.get_any(key), move |key| b?.get_any(key));
    resource.into_iter().chain(components)
}

fn split_by_name<'a>(
    values: impl Iterator<Item = Pair<&'a dyn AnyValue>>,
) -> impl Iterator<Item = Stream<'a>> {
    let mut streams = BTreeMap::<_, Vec<Pair<Held>>>::new();
    for (owner, before, after) in values {
        let [before, after] = [before, after].map(|all| {
            let all = all.and_then(<dyn AnyValue>::downcast::<UnknownComponents>);
            all.into_iter().flat_map(UnknownComponents::iter)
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
