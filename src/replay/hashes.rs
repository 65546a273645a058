//! What each tick came out as, in a few bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;
use std::num::{NonZeroU16, NonZeroU32};

use crate::paged::PagedVec;

/// A few bits of a world's fingerprint, which tell whether it differs, and fewer of each name's,
/// which tell where.
pub struct Digest {
    pub whole: NonZeroU32,
    pub names: BTreeMap<String, NonZeroU16>,
}

impl Digest {
    /// `None` if they agree, and else the names in which they do not.
    pub fn differences(&self, other: &Self) -> Option<Vec<String>> {
        (self.whole != other.whole).then(|| self.differing_names(other).cloned().collect())
    }

    pub fn differing_names<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        let all = BTreeSet::from_iter(self.names.keys().chain(other.names.keys()));
        all.into_iter().filter(|name| self.names.get(*name) != other.names.get(*name))
    }
}

/// Digests by the position of their inputs, in a column for each name. Any may be missing.
#[derive(Clone, Default)]
pub struct Hashes {
    whole: PagedVec<Option<NonZeroU32>>,
    names: BTreeMap<String, PagedVec<Option<NonZeroU16>>>,
    outdated: Option<Box<Outdated>>,
}

/// The hashes from a file that was written before some types changed their layout. Those of the
/// other names still hold.
#[derive(Clone)]
struct Outdated {
    hashes: Hashes,
    changed_names: BTreeSet<String>,
}

impl Hashes {
    /// Sets these aside, to be compared only in the names that are not among `changed_names`.
    #[cfg(feature = "files")]
    pub fn into_outdated(self, changed_names: BTreeSet<String>) -> Self {
        Self {
            outdated: Some(Box::new(Outdated { hashes: self, changed_names })),
            ..Self::default()
        }
    }

    /// The names in which a digest differs from the outdated one at its position, if it has one.
    pub fn outdated_differences(&self, at: usize, digest: &Digest) -> Vec<String> {
        let Some(outdated) = &self.outdated else { return Vec::new() };
        let Some(old) = outdated.hashes.get(at) else { return Vec::new() };
        let names = digest.differing_names(&old);
        names.filter(|name| !outdated.changed_names.contains(*name)).cloned().collect()
    }

    pub fn get(&self, at: usize) -> Option<Digest> {
        let whole = (*self.whole.get(at)?)?;
        let names =
            self.names.iter().filter_map(|(name, it)| Some((name.clone(), (*it.get(at)?)?)));
        Some(Digest { whole, names: names.collect() })
    }

    pub fn contains(&self, at: usize) -> bool {
        self.whole.get(at).is_some_and(Option::is_some)
    }

    #[cfg(feature = "files")]
    pub fn first_missing(&self) -> usize {
        self.whole.iter().take_while(|it| it.is_some()).count()
    }

    /// There must be none at that position.
    pub fn insert(&mut self, at: usize, Digest { whole, names }: Digest) {
        set(&mut self.whole, at, whole);
        names.into_iter().for_each(|(name, it)| set(self.names.entry(name).or_default(), at, it));
    }

    pub fn truncate(&mut self, len: usize) {
        self.whole.truncate(len);
        self.names.values_mut().for_each(|column| column.truncate(len));
        self.outdated.iter_mut().for_each(|outdated| outdated.hashes.truncate(len));
    }

    pub fn bytes(&self) -> usize {
        let outdated = self.outdated.as_ref().map_or(0, |outdated| outdated.hashes.bytes());
        list_bytes(&self.whole) + self.names.values().map(list_bytes).sum::<usize>() + outdated
    }
}

fn set<T: Clone>(column: &mut PagedVec<Option<T>>, at: usize, value: T) {
    column.extend(repeat_n(None, (at + 1).saturating_sub(column.len())));
    column[at] = Some(value);
}

/// In O(1). The header of a page and its place in the tree take under a byte for each item.
pub fn list_bytes<T>(list: &PagedVec<T>) -> usize {
    list.len() * (size_of::<T>() + 1)
}
