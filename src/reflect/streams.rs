//! The values that may differ between two worlds, name by name.
//!
//! Files and checksums compare encoded bytes, which tell more than `PartialEq` does. So this finds
//! every value that the worlds do not share in memory, equal or not.

use std::any::TypeId;
use std::borrow::Cow;
use std::collections::BTreeMap;

use super::columns::UnknownColumns;
use super::error::Result;
use super::registry::{Entry, Registry};
use super::unknown::UnknownComponents;
use crate::change::{Diff, PageChange, Pair, value_of};
use crate::storage::{AnyValue, Likeness, Mask};

#[derive(Clone, Copy)]
pub enum Held<'a> {
    Typed(&'a Entry, &'a dyn AnyValue),
    Encoded(&'a [u8]),
}

impl<'a> Held<'a> {
    pub fn bytes(self, depth: usize) -> Result<Cow<'a, [u8]>> {
        if let Self::Encoded(bytes) = self {
            return Ok(bytes.into());
        }
        let mut bytes = Vec::new();
        self.encode(&mut bytes, depth).map(|()| bytes.into())
    }

    #[inline]
    pub fn encode(self, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        match self {
            Self::Typed(entry, value) => return entry.codec.encode(value, out, depth),
            Self::Encoded(bytes) => out.extend_from_slice(bytes),
        }
        Ok(())
    }
}

/// The values of one name and version, by ascending owner.
pub struct Stream<'a> {
    pub name: &'a str,
    pub version: u32,
    pub values: Box<dyn Iterator<Item = Pair<Held<'a>>> + 'a>,
}

impl<'a> Stream<'a> {
    fn new(name: &'a str, version: u32, values: impl Iterator<Item = Pair<Held<'a>>> + 'a) -> Self {
        Self { name, version, values: Box::new(values) }
    }
}

/// In the order of names. A name may have streams of unknown values before its typed one.
pub fn streams<'a>(registry: &'a Registry, diff: &'a Diff) -> Result<Vec<Stream<'a>>> {
    streams_except(registry, diff, |_, _| Ok(Mask::EMPTY))
}

/// The same, less the offsets that `take` returns when it is shown a page of a registered type.
pub fn streams_except<'a>(
    registry: &'a Registry,
    diff: &'a Diff,
    mut take: impl FnMut(&Entry, &PageChange) -> Result<Mask>,
) -> Result<Vec<Stream<'a>>> {
    let unknown = TypeId::of::<UnknownComponents>();
    let types = diff.types().into_iter().filter(|it| it.1 != TypeId::of::<UnknownColumns>());
    let walks = types.map(|it| (it, diff.walk(it.1, Likeness::Shared)));
    let (mut untyped, typed): (Vec<_>, Vec<_>) = walks.partition(|((_, id), _)| *id == unknown);
    let mut streams = Vec::new();
    if let Some((_, mut walk)) = untyped.pop() {
        // A typed value that comes or goes may hide or reveal an unknown one.
        typed.iter().for_each(|(_, other)| walk.widen(other));
        streams.extend(split_by_name(registry, diff, walk.values()));
    }
    for (name, version, values) in UnknownColumns::changes(diff) {
        let values = values.map(|(id, a, b)| (id, a.map(Held::Encoded), b.map(Held::Encoded)));
        streams.push(Stream::new(name, version, values));
    }
    let mut registered = Vec::new();
    for (component, walk) in typed {
        registered.extend(registry.by_type(component)?.map(|entry| (entry, walk)));
    }
    registered.sort_by_key(|(entry, _)| &entry.name);
    for (entry, mut walk) in registered {
        walk.divert(|page| take(entry, page))?;
        let held = move |value| Held::Typed(entry, value);
        let values = walk.values().map(move |(id, a, b)| (id, a.map(held), b.map(held)));
        streams.push(Stream::new(&entry.name, entry.version, values));
    }
    streams.sort_by_key(|stream| stream.name);
    Ok(streams)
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
                    let entry = registry.entry(unknown.name());
                    entry.is_none_or(|entry| {
                        value_of(world.state(), owner, entry.component).is_none()
                    })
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
    streams
        .into_iter()
        .map(|((name, version), pairs)| Stream::new(name, version, pairs.into_iter()))
}
