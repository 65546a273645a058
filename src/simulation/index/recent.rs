//! Which versions an index keeps.
//!
//! An index cannot tell which run a world belongs to. So it keeps the latest version of each
//! thread, and more of the others the further back it has had to reach.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A run that only goes forward still asks for `previous` and `before` in turn.
const LEAST_ROOM: usize = 2;
/// Each version can hold a whole table and a whole column.
const MOST_ROOM: usize = 32;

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
}

impl<V> Recent<V> {
    pub fn new() -> Self {
        Self(Mutex::new(Kept { versions: Vec::new(), room: LEAST_ROOM }))
    }

    /// Latest first.
    pub fn versions(&self) -> Vec<Arc<V>> {
        self.lock().versions.iter().map(|(version, _)| version.clone()).collect()
    }

    /// Makes `version` the latest. `reach` is the place in the list of the one that it came from.
    pub fn keep(&self, version: Arc<V>, reach: usize) {
        let thread = THREAD.try_with(Arc::downgrade).unwrap_or_default();
        let mut kept = self.lock();
        kept.room = kept.room.max(2 * (reach + 1)).min(MOST_ROOM);
        let Kept { versions, room } = &mut *kept;

        versions.retain(|(other, _)| !Arc::ptr_eq(other, &version));
        for (_, owner) in versions.iter_mut().filter(|(_, owner)| owner.ptr_eq(&thread)) {
            *owner = Weak::new();
        }
        versions.insert(0, (version, thread));

        let beyond = versions.len().min(*room)..;
        let _evicted = Vec::from_iter(versions.extract_if(beyond, |it| it.1.strong_count() == 0));
        drop(kept);
    }

    fn lock(&self) -> MutexGuard<'_, Kept<V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
