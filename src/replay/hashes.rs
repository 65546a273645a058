//! A few bytes of hash for each tick of a replay, which show whether the tick is reproduced when it
//! is simulated again.
//!
//! A *name* here is the name under which a component or resource type is registered.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;
use std::num::{NonZeroU16, NonZeroU32};

use crate::paged::PagedVec;

/// The names under which a world stores its prefabs and the marks of their instances.
pub const PREFAB_NAMES: [&str; 4] =
    ["stillframe.prefabs", "stillframe.instance", "stillframe.part", "stillframe.overrides"];

/// A short hash of one world, cut from its full fingerprint. No hash is zero, so an `Option` of one
/// takes no more room.
pub struct Digest {
    /// The hash of the whole world, which tells whether two worlds differ.
    pub whole: NonZeroU32,
    /// The hash of the values of each name, which tells where two worlds differ.
    pub names: BTreeMap<String, NonZeroU16>,
}

impl Digest {
    /// `None` if the whole hashes agree, and otherwise the names whose hashes differ.
    pub fn differences(&self, other: &Self) -> Option<Vec<String>> {
        (self.whole != other.whole).then(|| self.differing_names(other))
    }

    /// The names whose hashes differ, or that only one of the digests has, in sorted order.
    pub fn differing_names(&self, other: &Self) -> Vec<String> {
        let all = BTreeSet::from_iter(self.names.keys().chain(other.names.keys())).into_iter();
        all.filter(|name| self.names.get(*name) != other.names.get(*name)).cloned().collect()
    }
}

/// The digests of a replay's ticks, stored as one column for each name. A digest has the same index
/// as its tick's input, so index 0 is the tick after the first. Any digest may be missing.
#[derive(Clone, Default)]
pub struct Hashes {
    whole: PagedVec<Option<NonZeroU32>>,
    names: BTreeMap<String, PagedVec<Option<NonZeroU16>>>,
    /// The hashes from a file that was written before some types changed their layout (their
    /// fields, number widths, version or name). Of these, only the hashes of names outside
    /// `changed_names` are still valid.
    outdated: Option<Box<Hashes>>,
    /// The names of the types whose layout has changed since `outdated` was written.
    changed_names: BTreeSet<String>,
}

impl Hashes {
    /// The hash of the whole world at an index. Unlike [`get`](Self::get), it does not allocate.
    pub fn whole(&self, index: usize) -> Option<NonZeroU32> {
        *self.whole.get(index)?
    }

    /// Reassembles the digest at an index.
    pub fn get(&self, index: usize) -> Option<Digest> {
        let whole = self.whole(index)?;
        let columns = self.names.iter();
        let names =
            columns.filter_map(|(name, column)| Some((name.clone(), (*column.get(index)?)?)));
        Some(Digest { whole, names: names.collect() })
    }

    /// The names in which `digest` differs from the digest at an index. Empty if there is none.
    pub fn differing_names(&self, index: usize, digest: &Digest) -> Vec<String> {
        self.get(index).map(|stored| digest.differing_names(&stored)).unwrap_or_default()
    }

    /// Like [`differing_names`](Self::differing_names), for the outdated hashes that are still
    /// valid.
    pub fn outdated_differences(&self, index: usize, digest: &Digest) -> Vec<String> {
        let Some(outdated) = &self.outdated else { return Vec::new() };
        let mut names = outdated.differing_names(index, digest);
        names.retain(|name| !self.changed_names.contains(name));
        names
    }

    /// Whether a difference in just these `names` says nothing about the systems. That is so for
    /// the library's own marks of prefabs, in a file that was written when those had another form.
    pub fn excuses(&self, names: &[String]) -> bool {
        let is_excused =
            |name: &String| PREFAB_NAMES.contains(&&**name) && self.changed_names.contains(name);
        !names.is_empty() && names.iter().all(is_excused)
    }

    /// Stores a digest at an index that has none yet.
    pub fn insert(&mut self, index: usize, digest: Digest) {
        set_padded(&mut self.whole, index, digest.whole);
        for (name, hash) in digest.names {
            set_padded(self.names.entry(name).or_default(), index, hash);
        }
    }

    /// Drops the digests from index `len` on, including outdated ones.
    pub fn truncate(&mut self, len: usize) {
        self.whole.truncate(len);
        self.names.values_mut().for_each(|column| column.truncate(len));
        self.outdated.iter_mut().for_each(|outdated| outdated.truncate(len));
    }

    /// Drops the first `count` digests, so that the others move to lower indexes.
    pub fn drop_first(&mut self, count: usize) {
        drop_first(&mut self.whole, count);
        self.names.values_mut().for_each(|column| drop_first(column, count));
        self.outdated.iter_mut().for_each(|outdated| outdated.drop_first(count));
    }

    /// An estimate of the heap memory that the hashes take.
    pub fn bytes(&self) -> usize {
        let outdated = self.outdated.as_ref().map_or(0, |outdated| outdated.bytes());
        list_bytes(&self.whole) + self.names.values().map(list_bytes).sum::<usize>() + outdated
    }
}

#[cfg(feature = "files")]
impl Hashes {
    /// Marks all these hashes as outdated. They are then compared only in the names that are not
    /// among `changed_names`, and every tick counts as having no digest.
    pub fn into_outdated(self, changed_names: BTreeSet<String>) -> Self {
        Self { outdated: Some(Box::new(self)), changed_names, ..Self::default() }
    }

    /// The lowest index that has no digest. A save simulates again from there, to fill in the rest.
    pub fn first_missing(&self) -> usize {
        self.whole.iter().take_while(|hash| hash.is_some()).count()
    }
}

/// Sets `column[index]`, after padding the column with `None` if it is too short.
fn set_padded<T: Clone>(column: &mut PagedVec<Option<T>>, index: usize, value: T) {
    column.extend(repeat_n(None, (index + 1).saturating_sub(column.len())));
    column[index] = Some(value);
}

/// Estimates the heap memory of a list in O(1), without what its items point to. The page headers
/// and the tree above them take under one byte for each item.
pub fn list_bytes<T>(list: &PagedVec<T>) -> usize {
    list.len() * (size_of::<T>() + 1)
}

/// Drops up to `count` items from the front of a list. It takes time for the items that stay.
pub fn drop_first<T: Clone>(list: &mut PagedVec<T>, count: usize) {
    *list = (count..list.len()).map(|index| list[index].clone()).collect();
}
