//! [`ValueIndex`], which finds entities by keys that are computed from one component.

use std::any::type_name;
use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::btree::{BTree, IndexEntry};
use super::cache::{Indexer, TreeCache};
use crate::component::Component;
use crate::id::EntityId;
use crate::world::World;

/// Finds the entities of any world by a key that is computed from their component `T`.
///
/// The index is only a cache: its answers depend on nothing but the world that it is given. So it
/// needs no rollback and no saving, and a system can capture it. Its clones share one cache.
///
/// ```
/// use stillframe::{Draft, ValueIndex};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Unit { team: u8, hp: u32 }
///
/// let by_team = ValueIndex::new(|unit: &Unit| unit.team);
/// let mut draft = Draft::new();
/// let ids = draft.spawn_batch([2, 1, 2].map(|team| (Unit { team, hp: 10 },)));
/// let before = draft.snapshot();
/// draft.despawn(ids[0])?;
///
/// assert!(by_team.of(&draft).get(&2).eq([ids[2]]));
/// assert!(by_team.of(&before).range(1..).eq([ids[1], ids[0], ids[2]]));
/// # Ok::<(), stillframe::Error>(())
/// ```
///
/// # Costs
///
/// [`of`](Self::of) starts from the most similar cached world, and reads both versions of each page
/// of `T` that differs. If the keys of over an eighth of the values differ, it sorts from scratch.
///
/// The cache holds the `T`s and the sorted keys of the world that each thread used last, and of 3
/// recent worlds. That number rises to as many as 33 when forks take turns or a simulation goes
/// back in time. So values that the cache holds are not written in place.
pub struct ValueIndex<T, K: Ord + Clone>(Arc<TreeCache<T, KeyIndexer<T, K>>>);

/// The entities of one world by key, from [`ValueIndex::of`]. It borrows nothing, so you can use it
/// while editing the draft that it came from. Cloning is O(1).
///
/// ```
/// use stillframe::ValueIndex;
///
/// # let mut draft = stillframe::Draft::new();
/// let ids = draft.spawn_batch([(30_u32,), (10,), (20,)]);
/// let by_age = ValueIndex::new(|age: &u32| *age).of(&draft);
/// assert!(by_age.get(&10).eq([ids[1]]));
/// assert!(by_age.range(15..).eq([ids[2], ids[0]]));
/// ```
#[derive(Clone)]
pub struct Lookup<K>(BTree<K, ()>);

/// Makes an entry for each distinct key of a component.
struct KeyIndexer<T, K>(Box<AddKeys<T, K>>);

/// The user's function, which appends a component's keys to a list.
type AddKeys<T, K> = dyn Fn(&T, &mut Vec<K>) + Send + Sync;

impl<T: Component, K: Ord + Clone + Send + Sync + 'static> ValueIndex<T, K> {
    /// An index with one key for each value. `key` must depend on the value alone.
    pub fn new(key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        Self::with_keys(move |value, keys| keys.push(key(value)))
    }

    /// An index with any number of keys for each value, which `keys` adds to an empty list. A key
    /// that is added twice counts once.
    ///
    /// With ids as keys, the index finds the entities that refer to a given entity:
    ///
    /// ```
    /// use stillframe::{Draft, EntityId, ValueIndex};
    ///
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Friends(Vec<EntityId>);
    ///
    /// let admirers =
    ///     ValueIndex::<Friends, EntityId>::with_keys(|friends, keys| keys.extend(&friends.0));
    /// let mut draft = Draft::new();
    /// let cat = draft.spawn(());
    /// let dog = draft.spawn(());
    /// let child = draft.spawn((Friends(vec![cat, dog]),));
    /// assert!(admirers.of(&draft).get(&dog).eq([child]));
    /// ```
    pub fn with_keys(keys: impl Fn(&T, &mut Vec<K>) + Send + Sync + 'static) -> Self {
        Self(Arc::new(TreeCache::new(KeyIndexer(Box::new(keys)))))
    }

    /// The entities of `world` by key. The [cost](Self#costs) is proportional to how much `world`
    /// differs from a cached one.
    #[track_caller]
    pub fn of(&self, world: &World) -> Lookup<K> {
        Lookup(self.0.tree_of(world))
    }
}

impl<K: Ord + Clone> Lookup<K> {
    /// The entities with this key, in ascending id order. O(log n), plus O(1) for each entity.
    pub fn get<'a, Q>(&'a self, key: &Q) -> impl Iterator<Item = EntityId> + use<'a, K, Q>
    where
        K: Borrow<Q>,
        Q: Ord + ?Sized,
    {
        let start = self.0.seek(|other, _| other.borrow() < key);
        // The iterator compares with the tree's copy of the key, so it need not borrow `key`.
        let found = start.first().map(|first| &first.key).filter(|&found| found.borrow() == key);
        let entries = self.0.entries_from(start);
        entries.take_while(move |entry| Some(&entry.key) == found).map(|entry| entry.id)
    }

    /// The entities with a key in `bounds`, by key and then by id. O(log n), plus O(1) for each.
    ///
    /// An entity appears once for each of its keys in the range. A range that ends before it starts
    /// is empty.
    pub fn range(&self, bounds: impl RangeBounds<K>) -> impl Iterator<Item = EntityId> {
        let start = self.0.seek(|key, _| match bounds.start_bound() {
            Bound::Included(start) => key < start,
            Bound::Excluded(start) => key <= start,
            Bound::Unbounded => false,
        });
        let entries = self.0.entries_from(start);
        entries.take_while(move |entry| bounds.contains(&entry.key)).map(|entry| entry.id)
    }
}

impl<T, K: Ord + Clone> Indexer<T> for KeyIndexer<T, K> {
    type Key = K;
    type Value = ();

    fn entry_writer(&self) -> impl FnMut(EntityId, &T, &mut Vec<IndexEntry<K, ()>>) {
        let mut keys = Vec::new();
        move |id, value, entries| {
            (self.0)(value, &mut keys);
            if keys.len() > 1 {
                keys.sort_unstable();
                keys.dedup();
            }
            while let Some(key) = keys.pop() {
                entries.push(IndexEntry { key, id, value: () });
            }
        }
    }

    fn build_tree(&self, mut entries: Vec<IndexEntry<K, ()>>) -> BTree<K, ()> {
        // The sort is stable, so entries with equal keys stay in id order.
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        BTree::from_sorted(entries.into_iter())
    }
}

impl<T, K: Ord + Clone> Clone for ValueIndex<T, K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T, K: Ord + Clone> Debug for ValueIndex<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ValueIndex<{}, {}>", type_name::<T>(), type_name::<K>())
    }
}

impl<K> Debug for Lookup<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lookup<{}>", type_name::<K>())
    }
}
