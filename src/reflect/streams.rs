//! The values that may differ between two worlds, name by name.
//!
//! Files and checksums compare encoded bytes, which tell more than `PartialEq` does. So this finds
//! every value that the worlds do not share in memory, equal or not.

use std::borrow::Cow;

use super::error::Result;
use super::registry::{RegisteredType, Registry};
use crate::change::{Diff, PageChange, Pair, UnknownWalk};
use crate::state::EncodedRef;
use crate::storage::{AnyValue, Likeness, Mask};

#[derive(Clone, Copy)]
pub enum Encodable<'a> {
    Typed(&'a RegisteredType, &'a dyn AnyValue),
    Encoded(&'a [u8]),
}

impl<'a> Encodable<'a> {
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
    pub values: Box<dyn Iterator<Item = Pair<Encodable<'a>>> + 'a>,
}

impl<'a> Stream<'a> {
    fn new(
        name: &'a str,
        version: u32,
        values: impl Iterator<Item = Pair<Encodable<'a>>> + 'a,
    ) -> Self {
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
    mut take: impl FnMut(&RegisteredType, &PageChange) -> Result<Mask>,
) -> Result<Vec<Stream<'a>>> {
    let mut registered = Vec::new();
    for component in diff.types() {
        if let Some(entry) = registry.by_type(component)? {
            registered.push((entry, diff.walk(entry.component, Likeness::Shared)));
        }
    }
    let typed_pages = registered.iter().flat_map(|(_, walk)| walk.page_numbers());
    let mut streams = unknown_streams(registry, diff, typed_pages);
    registered.sort_by_key(|(entry, _)| &entry.name);
    for (entry, mut walk) in registered {
        walk.divert(|page| take(entry, page))?;
        let held = move |value| Encodable::Typed(entry, value);
        let values = walk.values().map(move |(id, a, b)| (id, a.map(held), b.map(held)));
        streams.push(Stream::new(&entry.name, entry.version, values));
    }
    streams.sort_by_key(|stream| stream.name);
    Ok(streams)
}

/// A stream for each name and version of the unknown values.
///
/// A name may have been registered after its values were loaded. A typed value then hides the
/// unknown one of its owner. So unknown values may also appear and vanish in the `typed_pages`,
/// where typed values have changed.
fn unknown_streams<'a>(
    registry: &'a Registry,
    diff: &'a Diff,
    typed_pages: impl Iterator<Item = u64>,
) -> Vec<Stream<'a>> {
    let [older, newer] = diff.states();
    let mut pages = older.unknown().unshared_pages(newer.unknown());
    if !newer.unknown().is_empty() {
        pages.extend(typed_pages);
    }
    let mut streams = Vec::new();
    for mut walk in UnknownWalk::over([older, newer], pages) {
        walk.hidden_by = registry.entry(walk.name).map(|entry| entry.component);
        for version in walk.versions() {
            // A value that passes to another version leaves this stream, and enters another.
            let held = move |value: Option<EncodedRef<'a>>| {
                Some(Encodable::Encoded(value.filter(|value| value.version == version)?.bytes))
            };
            let values = walk.clone().values().filter_map(move |(owner, before, after)| {
                let [before, after] = [before, after].map(held);
                (before.is_some() || after.is_some()).then_some((owner, before, after))
            });
            streams.push(Stream::new(walk.name, version, values));
        }
    }
    streams
}
