//! Makes an index's B-tree for any world, by updating the cached tree of the most similar world.

use std::sync::Arc;

use super::btree::{BTree, EntryChange, IndexEntry};
use super::recent::RecentVersions;
use crate::change::ColumnVersion;
use crate::component::Component;
use crate::id::EntityId;
use crate::storage::Likeness;
use crate::world::World;

/// Updating the entries of one entity costs about as much as building the entries of this many
/// entities from scratch.
const BUILDS_PER_UPDATE: usize = 8;

/// How one kind of index turns components of type `T` into entries.
pub trait Indexer<T> {
    /// What the entries are sorted by.
    type Key: Ord + Clone;
    /// What an entry holds beside its key and its entity.
    type Value: PartialEq + Clone;

    /// Returns a function that appends the entries of one component to a list, with no key twice.
    /// The function may own scratch space that it reuses between calls.
    fn entry_writer(&self) -> impl FnMut(EntityId, &T, &mut Entries<T, Self>);

    /// Builds a tree from entries that are in id order.
    fn build_tree(&self, entries: Entries<T, Self>) -> BTree<Self::Key, Self::Value>;
}

/// A list of the entries that the indexer `X` makes from components of type `T`.
type Entries<T, X> = Vec<IndexEntry<<X as Indexer<T>>::Key, <X as Indexer<T>>::Value>>;

/// An indexer `X` of the component type `T`, and the trees that it has made for recent worlds.
pub struct TreeCache<T, X: Indexer<T>> {
    pub indexer: X,
    recent: RecentVersions<CachedTree<T, X>>,
}

/// A tree, and a snapshot of the *column* that it indexes: all components of type `T` in one world.
/// A column is stored in *pages* of 128, which worlds share until they write to them.
struct CachedTree<T, X: Indexer<T>> {
    column: ColumnVersion<T>,
    /// The number of components in `column`.
    len: usize,
    tree: BTree<X::Key, X::Value>,
}

impl<T: Component, X: Indexer<T>> TreeCache<T, X> {
    pub fn new(indexer: X) -> Self {
        Self { indexer, recent: RecentVersions::new() }
    }

    /// Returns the tree that indexes the `T`s of `world`, and caches it.
    #[track_caller]
    pub fn tree_of(&self, world: &World) -> BTree<X::Key, X::Value> {
        let cached = self.recent.versions();
        // `depth` is the tree's position in the cache, most recent first, from which the cache
        // learns how large it should be. `pages` is how many pages differ.
        let reused =
            most_similar(cached.iter().map(|version| &version.column), &ColumnVersion::of(world))
                .and_then(|(depth, pages)| match pages {
                    0 => Some((cached[depth].clone(), depth)),
                    _ => Some((Arc::new(self.update(&cached[depth], world)?), depth)),
                });
        let (version, depth) = reused.unwrap_or_else(|| (Arc::new(self.build(world)), 0));
        let tree = version.tree.clone();
        self.recent.insert(version, depth);
        tree
    }

    /// Indexes `world` from scratch.
    fn build(&self, world: &World) -> CachedTree<T, X> {
        let len = world.query::<&T>().count();
        let mut entries = Vec::with_capacity(len);
        let mut write = self.indexer.entry_writer();
        world.query::<(EntityId, &T)>().for_each(|(id, value)| write(id, value, &mut entries));
        CachedTree { column: ColumnVersion::of(world), len, tree: self.indexer.build_tree(entries) }
    }

    /// Indexes `world` by applying its differences from `base` to the tree of `base`. Returns
    /// `None` if so many entries differ that building from scratch is quicker.
    fn update(&self, base: &CachedTree<T, X>, world: &World) -> Option<CachedTree<T, X>> {
        let column = ColumnVersion::of(world);
        let mut len = base.len;
        let mut updates_left = base.len / BUILDS_PER_UPDATE;
        let mut write = self.indexer.entry_writer();
        let mut changes = Vec::new();
        // The entries of one entity, before and after.
        let mut old = Vec::new();
        let mut new = Vec::new();
        // Compare components by pointer, since `==` may ignore a field that the key depends on.
        for (number, offsets) in base.column.pages_unlike(&column, Likeness::Shared) {
            let old_page = base.column.page(number);
            let new_page = column.page(number);
            for offset in offsets.offsets() {
                if let Some((id, value)) = old_page(offset) {
                    write(id, value, &mut old);
                    len -= 1;
                }
                if let Some((id, value)) = new_page(offset) {
                    write(id, value, &mut new);
                    len += 1;
                }
                if old != new {
                    updates_left = updates_left.checked_sub(1)?;
                    changes.extend(old.drain(..).map(|entry| EntryChange { entry, adds: false }));
                    changes.extend(new.drain(..).map(|entry| EntryChange { entry, adds: true }));
                }
                old.clear();
                new.clear();
            }
        }
        Some(CachedTree { column, len, tree: base.tree.with_changes(changes) })
    }
}

/// Finds the cached column that differs from `column` in the fewest pages, or the first of several
/// such columns. Returns its position in `cached` and that number of pages.
pub fn most_similar<'a, T: Component>(
    cached: impl ExactSizeIterator<Item = &'a ColumnVersion<T>> + Clone,
    column: &ColumnVersion<T>,
) -> Option<(usize, usize)> {
    let mut best = None;
    // Counting stops at a limit, which grows until some tree is under it. So a very different
    // column costs little more to examine than the most similar one.
    let mut limit = 1_usize;
    while best.is_none() && cached.len() > 0 {
        limit = limit.saturating_mul(16);
        for (index, version) in cached.clone().enumerate() {
            let pages = version.unshared(column).take(limit).count();
            if pages < limit {
                best = Some((index, pages));
                limit = pages;
            }
        }
    }
    best
}
