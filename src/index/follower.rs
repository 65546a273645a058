//! Makes the table of any world, from that of the most similar one that was seen lately.

use std::sync::Arc;

use super::recent::Recent;
use super::table::{Edit, Entry, Table};
use crate::change::ColumnVersion;
use crate::component::Component;
use crate::id::EntityId;
use crate::storage::Likeness;
use crate::world::World;

/// Editing the entries of one entity costs about as much as building those of this many.
const BUILDS_PER_EDIT: usize = 8;

/// How an index makes entries of values of type `T`.
pub trait Scheme<T> {
    type Key: Ord + Clone;
    type Value: PartialEq + Clone;

    /// A function that adds the entries of one value to a list, with no key twice.
    fn reader(&self) -> impl FnMut(EntityId, &T, &mut Entries<T, Self>);

    /// From entries in id order.
    fn table(&self, entries: Entries<T, Self>) -> Table<Self::Key, Self::Value>;
}

type Entries<T, S> = Vec<Entry<<S as Scheme<T>>::Key, <S as Scheme<T>>::Value>>;

pub struct Follower<T, S: Scheme<T>> {
    pub scheme: S,
    recent: Recent<Version<T, S>>,
}

struct Version<T, S: Scheme<T>> {
    source: ColumnVersion<T>,
    /// The number of values in `source`.
    len: usize,
    table: Table<S::Key, S::Value>,
}

impl<T: Component, S: Scheme<T>> Follower<T, S> {
    pub fn new(scheme: S) -> Self {
        Self { scheme, recent: Recent::new() }
    }

    #[track_caller]
    pub fn table_of(&self, world: &World) -> Table<S::Key, S::Value> {
        let versions = self.recent.versions();
        let nearest = nearest(&versions, &ColumnVersion::of(world));
        let followed = nearest.and_then(|(at, pages)| match pages {
            0 => Some((versions[at].clone(), at)),
            _ => Some((Arc::new(self.follow(&versions[at], world)?), at)),
        });
        let (version, reach) = followed.unwrap_or_else(|| (Arc::new(self.build(world)), 0));
        let table = version.table.clone();
        self.recent.keep(version, reach);
        table
    }

    fn build(&self, world: &World) -> Version<T, S> {
        let len = world.query::<&T>().count();
        let mut entries = Vec::with_capacity(len);
        let mut read = self.scheme.reader();
        world.query::<(EntityId, &T)>().for_each(|(id, value)| read(id, value, &mut entries));
        Version { source: ColumnVersion::of(world), len, table: self.scheme.table(entries) }
    }

    /// `None` if so much has changed that building is quicker.
    fn follow(&self, base: &Version<T, S>, world: &World) -> Option<Version<T, S>> {
        let source = ColumnVersion::of(world);
        let mut len = base.len;
        let mut patience = base.len / BUILDS_PER_EDIT;
        let mut read = self.scheme.reader();
        let mut edits = Vec::new();
        let mut old = Vec::new();
        let mut new = Vec::new();
        // Not by `==`, which may ignore a part that the key depends on.
        for (number, offsets) in base.source.pages_unlike(&source, Likeness::Shared) {
            let older = base.source.page(number);
            let newer = source.page(number);
            for offset in offsets.offsets() {
                if let Some((id, value)) = older(offset) {
                    read(id, value, &mut old);
                    len -= 1;
                }
                if let Some((id, value)) = newer(offset) {
                    read(id, value, &mut new);
                    len += 1;
                }
                if old != new {
                    patience = patience.checked_sub(1)?;
                    edits.extend(old.drain(..).map(|entry| Edit { entry, is_added: false }));
                    edits.extend(new.drain(..).map(|entry| Edit { entry, is_added: true }));
                }
                old.clear();
                new.clear();
            }
        }
        Some(Version { source, len, table: base.table.edited(edits) })
    }
}

/// The place of the first of the versions that share most with `source`, and how many pages it does
/// not share. The limit rises in steps, so that a far version costs little more than the nearest.
fn nearest<T: Component, S: Scheme<T>>(
    versions: &[Arc<Version<T, S>>],
    source: &ColumnVersion<T>,
) -> Option<(usize, usize)> {
    let mut best = None;
    let mut limit = 1_usize;
    while best.is_none() && !versions.is_empty() {
        limit = limit.saturating_mul(16);
        for (at, version) in versions.iter().enumerate() {
            let pages = version.source.unshared(source).take(limit).count();
            if pages < limit {
                (best, limit) = (Some((at, pages)), pages);
            }
        }
    }
    best
}
