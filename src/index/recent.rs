//! Which versions an index keeps.
//!
//! An index cannot tell which run a world belongs to. So it keeps the latest version of each
//! thread, and more of the others the further back it has had to reach. One old version lingers
//! beyond those, or forks that take turns would never be seen to come round again.

use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A run that only goes forward still asks for `previous` and `before` in turn.
const LEAST_ROOM: usize = 2;
/// Each version can hold a whole table and a whole column.
const MAX_ROOM: usize = 32;

thread_local! {
    /// Stands for a thread, for as long as it lives.
    static THREAD: Arc<()> = Arc::default();
}

/// The lock is never held while a user's code runs.
pub struct Recent<V>(Mutex<Kept<V>>);

struct Kept<V> {
    /// Latest first, each with the thread whose latest it is.
    versions: Vec<(Arc<V>, Weak<()>)>,
    room: usize,
    /// How many versions have gone while the oldest lingered.
    passed: usize,
}

impl<V> Kept<V> {
    /// The place of the oldest version that is no thread's latest.
    fn oldest(&self) -> Option<usize> {
        self.versions.iter().rposition(|(_, owner)| owner.strong_count() == 0)
    }
}

impl<V> Recent<V> {
    pub fn new() -> Self {
        Self(Mutex::new(Kept { versions: Vec::new(), room: LEAST_ROOM, passed: 0 }))
    }

    /// Latest first.
    pub fn versions(&self) -> Vec<Arc<V>> {
        self.lock().versions.iter().map(|(version, _)| version.clone()).collect()
    }

    /// Makes `version` the latest. `reach` is the place in the list of the one that it came from.
    pub fn keep(&self, version: Arc<V>, reach: usize) {
        let thread = THREAD.try_with(Arc::downgrade).unwrap_or_default();
        let mut kept = self.lock();
        let skipped = if kept.oldest() == Some(reach) { mem::take(&mut kept.passed) } else { 0 };
        kept.room = kept.room.max(2 * (reach + skipped + 1)).min(MAX_ROOM);

        kept.versions.retain(|(other, _)| !Arc::ptr_eq(other, &version));
        for (_, owner) in kept.versions.iter_mut().filter(|(_, owner)| owner.ptr_eq(&thread)) {
            *owner = Weak::new();
        }
        kept.versions.insert(0, (version, thread));

        let lingers = kept.passed < MAX_ROOM;
        let end = kept.oldest().filter(|_| lingers).unwrap_or(kept.versions.len());
        let beyond = kept.room.min(end)..end;
        let gone = Vec::from_iter(kept.versions.extract_if(beyond, |it| it.1.strong_count() == 0));
        kept.passed = if lingers { kept.passed + gone.len() } else { 0 };
        drop(kept);
    }

    fn lock(&self) -> MutexGuard<'_, Kept<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
