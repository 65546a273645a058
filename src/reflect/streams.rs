//! Lists the values that may differ between two worlds, as one *stream* for each name and version.
//! Saves, patches and checksums are built from these streams.
//!
//! Files and checksums depend on encoded bytes, which can differ even where `PartialEq` finds two
//! values equal. So a stream has every value that the worlds do not share in memory, equal or not.
//!
//! A value is *typed* if the world holds it as a Rust type, and *unknown* if its name was not
//! registered, so that the world holds only its encoding. Its *owner* is its entity, or the id
//! `WORLD` if it is a resource. Values are stored in *pages* of 128 entities, which two worlds
//! share unless one has written to the page.

use std::borrow::Cow;

use super::error::Result;
use super::registry::{RegisteredType, Registry};
use crate::change::{Diff, PageChange, Pair, UnknownWalk};
use crate::state::EncodedRef;
use crate::storage::{AnyValue, Likeness, Mask};

/// A borrowed value whose encoding is available on demand.
#[derive(Clone, Copy)]
pub enum Encodable<'a> {
    /// A Rust value, with the registered type that can encode it.
    Typed(&'a RegisteredType, &'a dyn AnyValue),
    /// An unknown value, which is stored in its encoding.
    Encoded(&'a [u8]),
}

impl<'a> Encodable<'a> {
    /// The value's encoding. Fails if a typed value cannot be encoded within `depth` levels.
    pub fn bytes(self, depth: usize) -> Result<Cow<'a, [u8]>> {
        if let Self::Encoded(bytes) = self {
            return Ok(bytes.into());
        }
        let mut bytes = Vec::new();
        self.encode(&mut bytes, depth).map(|()| bytes.into())
    }

    /// Appends the value's encoding to `out`.
    #[inline]
    pub fn encode(self, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        match self {
            Self::Typed(entry, value) => return entry.codec.encode(value, out, depth),
            Self::Encoded(bytes) => out.extend_from_slice(bytes),
        }
        Ok(())
    }
}

/// The values of one name and version that may differ between two worlds.
pub struct Stream<'a> {
    pub name: &'a str,
    pub version: u32,
    /// Each owner, in ascending order, with its value in the older world and in the newer.
    pub values: Box<dyn Iterator<Item = Pair<Encodable<'a>>> + 'a>,
}

/// The streams of a diff, sorted by name. Within a name, any streams of unknown values come before
/// the typed one. Fails if a type is not registered.
pub fn streams<'a>(registry: &'a Registry, diff: &'a Diff) -> Result<Vec<Stream<'a>>> {
    streams_except(registry, diff, |_, _| Ok(Mask::EMPTY))
}

/// Like [`streams`], but the caller may handle some values itself. `take` is called for each
/// changed page of a registered type, and returns the positions in that page to leave out of the
/// stream. Recordings use this for the values that they compress in their own way.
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
        let typed = move |value| Encodable::Typed(entry, value);
        let values =
            Box::new(walk.values().map(move |(id, a, b)| (id, a.map(typed), b.map(typed))));
        streams.push(Stream { name: &entry.name, version: entry.version, values });
    }
    // The sort is stable, so unknown values stay ahead of the typed values of the same name.
    streams.sort_by_key(|stream| stream.name);
    Ok(streams)
}

/// A stream for each name and version of the unknown values.
///
/// A name may have been registered after its values were loaded, and a typed value then hides its
/// owner's unknown value of that name. Adding or removing a typed value can thus hide or reveal an
/// unknown one. So this also searches `typed_pages`, the pages in which typed values have changed.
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
            // A value whose version changes is removed in one stream, and added in another.
            let of_version = move |value: Option<EncodedRef<'a>>| {
                Some(Encodable::Encoded(value.filter(|value| value.version == version)?.bytes))
            };
            let values = walk.clone().values().filter_map(move |(owner, before, after)| {
                let [before, after] = [before, after].map(of_version);
                (before.is_some() || after.is_some()).then_some((owner, before, after))
            });
            streams.push(Stream { name: walk.name, version, values: Box::new(values) });
        }
    }
    streams
}
