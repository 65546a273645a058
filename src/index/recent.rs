//! The eviction policy of an index's cache: least recently used, with a capacity that adapts.
//!
//! A *version* is what the index has cached for one world. An index cannot tell which simulation or
//! fork a world belongs to, so it goes by how the versions are used:
//!
//! - The version that each living thread used last is *pinned*, and is not evicted.
//! - A version's *depth* is its position in the list, most recent first. A cache hit raises the
//!   capacity to twice the depth that it reached.
//! - The oldest unpinned version stays for a while beyond the capacity, as a *probe*. Without it,
//!   forks that take turns would miss every time, and the capacity would never grow to fit them.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Even a simulation that only goes forward alternates between two worlds: the last tick's, and a
/// snapshot from within the current tick.
const MIN_CAPACITY: usize = 2;
/// Bounds the memory, since each version can hold a whole tree and a whole column.
const MAX_CAPACITY: usize = 32;

thread_local! {
    /// Identifies the current thread. Weak pointers to it die when the thread ends.
    static THREAD: Arc<()> = Arc::default();
}

/// The versions that an index has cached, each of type `V`. The lock is never held while a user's
/// code runs.
pub struct RecentVersions<V>(Mutex<VersionList<V>>);

struct VersionList<V> {
    /// Most recently used first. A version is pinned while the thread pointer beside it is alive.
    versions: Vec<(Arc<V>, Weak<()>)>,
    /// How many of the most recent versions are safe from eviction. It never shrinks.
    capacity: usize,
    /// How many versions that were newer than the probe have been evicted.
    evicted_since_probe: usize,
}

impl<V> VersionList<V> {
    /// The depth of the probe, which is the oldest version that is not pinned.
    fn probe(&self) -> Option<usize> {
        self.versions.iter().rposition(|(_, thread)| thread.strong_count() == 0)
    }
}

impl<V> RecentVersions<V> {
    pub fn new() -> Self {
        let list = VersionList { versions: vec![], capacity: MIN_CAPACITY, evicted_since_probe: 0 };
        Self(Mutex::new(list))
    }

    /// All cached versions, most recently used first.
    pub fn versions(&self) -> Vec<Arc<V>> {
        self.lock().versions.iter().map(|(version, _)| version.clone()).collect()
    }

    /// Puts `version` at the front, pins it for this thread, and evicts what no longer fits.
    /// `depth` is the depth of the cached version that it was made from, or 0 if there was none.
    pub fn insert(&self, version: Arc<V>, depth: usize) {
        // A thread that is shutting down has lost its `THREAD`, and pins nothing.
        let this_thread = THREAD.try_with(Arc::downgrade).unwrap_or_default();
        let mut list = self.lock();

        // A hit on the probe would have been deeper if nothing in front of it had been evicted.
        let hit_probe = list.probe() == Some(depth);
        let skipped = if hit_probe { mem::take(&mut list.evicted_since_probe) } else { 0 };
        list.capacity = list.capacity.max(2 * (depth + skipped + 1)).min(MAX_CAPACITY);

        list.versions.retain(|(other, _)| !Arc::ptr_eq(other, &version));
        // Unpin the version that this thread used before.
        for (_, thread) in &mut list.versions {
            if thread.ptr_eq(&this_thread) {
                *thread = Weak::new();
            }
        }
        list.versions.insert(0, (version, this_thread));

        // Once the probe is older than any capacity could cover, it is evicted like the others.
        let keeps_probe = list.evicted_since_probe < MAX_CAPACITY;
        let end = list.probe().filter(|_| keeps_probe).unwrap_or(list.versions.len());
        let excess = list.capacity.min(end)..end;
        let unpinned = list.versions.extract_if(excess, |(_, thread)| thread.strong_count() == 0);
        let evicted = Vec::from_iter(unpinned);
        list.evicted_since_probe =
            if keeps_probe { list.evicted_since_probe + evicted.len() } else { 0 };
        // Unlock first: dropping `evicted` runs the destructors of a user's components.
        drop(list);
    }

    fn lock(&self) -> MutexGuard<'_, VersionList<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
