//! Entities by a key of one component.

use std::any::type_name;
use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::follower::{Follower, Scheme};
use super::table::{Entry, Table};
use crate::component::Component;
use crate::id::EntityId;
use crate::world::World;

/// Finds entities by a key of their `T`, in any world.
///
/// It is only a cache: its answers depend on the world that it is given. So it needs no rollback
/// and no saving, and a system can capture it. Its clones share what it remembers.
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
/// [`of`](Self::of) starts from the most similar world that it remembers, and reads the pages of
/// `T` that differ, in both. Where the keys of over an eighth of the values differ, it sorts anew.
///
/// It remembers the `T`s and the answers of the latest world of each thread, and of 3 recent ones.
/// That rises to as many as 33 where forks take turns, or a run goes back. The next write to a page
/// that it remembers copies that page.
pub struct ValueIndex<T, K: Ord + Clone>(Arc<Follower<T, Keys<T, K>>>);

/// The entities of one world by key, from [`ValueIndex::of`]. It borrows nothing, so the draft that
/// it was made of can be edited meanwhile. Cloning is O(1).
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
pub struct Lookup<K>(Table<K, ()>);

struct Keys<T, K>(Box<AddKeys<T, K>>);

type AddKeys<T, K> = dyn Fn(&T, &mut Vec<K>) + Send + Sync;

impl<T: Component, K: Ord + Clone + Send + Sync + 'static> ValueIndex<T, K> {
    /// An index with one key for each value. `key` must depend on the value alone.
    pub fn new(key: impl Fn(&T) -> K + Send + Sync + 'static) -> Self {
        Self::with_keys(move |value, keys| keys.push(key(value)))
    }

    /// An index with any number of keys for each value, which `keys` adds to an empty list. A key
    /// that is added twice counts once.
    ///
    /// With ids as keys, it tells who refers to an entity:
    ///
    /// ```
    /// use stillframe::{Draft, EntityId, ValueIndex};
    ///
    /// #[derive(Clone, Debug, PartialEq)]
    /// struct Friends(Vec<EntityId>);
    ///
    /// let admirers = ValueIndex::<Friends, EntityId>::with_keys(|it, keys| keys.extend(&it.0));
    /// let mut draft = Draft::new();
    /// let cat = draft.spawn(());
    /// let dog = draft.spawn(());
    /// let child = draft.spawn((Friends(vec![cat, dog]),));
    /// assert!(admirers.of(&draft).get(&dog).eq([child]));
    /// ```
    pub fn with_keys(keys: impl Fn(&T, &mut Vec<K>) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Follower::new(Keys(Box::new(keys)))))
    }

    /// The entities of `world` by key. It [costs](Self#costs) what has changed.
    #[track_caller]
    pub fn of(&self, world: &World) -> Lookup<K> {
        Lookup(self.0.table_of(world))
    }
}

impl<K: Ord + Clone> Lookup<K> {
    /// The entities with this key, in ascending id order. O(log n), and O(1) each.
    pub fn get<'a, Q>(&'a self, key: &Q) -> impl Iterator<Item = EntityId> + use<'a, K, Q>
    where
        K: Borrow<Q>,
        Q: Ord + ?Sized,
    {
        let start = self.0.seek(|other, _| other.borrow() < key);
        let found = start.first().map(|first| &first.key).filter(|&found| found.borrow() == key);
        self.0.entries_from(start).take_while(move |it| Some(&it.key) == found).map(|it| it.id)
    }

    /// The entities with a key in `bounds`, by key and then by id. O(log n), and O(1) each.
    ///
    /// An entity comes once for each such key. A range that ends before it starts has none.
    pub fn range(&self, bounds: impl RangeBounds<K>) -> impl Iterator<Item = EntityId> {
        let start = self.0.seek(|key, _| match bounds.start_bound() {
            Bound::Included(start) => key < start,
            Bound::Excluded(start) => key <= start,
            Bound::Unbounded => false,
        });
        self.0.entries_from(start).take_while(move |it| bounds.contains(&it.key)).map(|it| it.id)
    }
}

impl<T, K: Ord + Clone> Scheme<T> for Keys<T, K> {
    type Key = K;
    type Value = ();

    fn reader(&self) -> impl FnMut(EntityId, &T, &mut Vec<Entry<K, ()>>) {
        let mut keys = Vec::new();
        move |id, value, entries| {
            (self.0)(value, &mut keys);
            if keys.len() > 1 {
                keys.sort_unstable();
                keys.dedup();
            }
            while let Some(key) = keys.pop() {
                entries.push(Entry { key, id, value: () });
            }
        }
    }

    fn table(&self, mut entries: Vec<Entry<K, ()>>) -> Table<K, ()> {
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        Table::from_sorted(entries.into_iter())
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
