//! Publishing worlds to other threads.

mod replaced;
mod snapshot;
mod turns;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt::{self, Debug};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwap;
pub use snapshot::{Snapshot, StaleError};

use self::replaced::Replaced;
use self::snapshot::Published;
use self::turns::{Turn, Turns};
use crate::world::{Draft, World};

/// Publishes the latest [`World`] to any number of threads. A clone is the same store.
///
/// Readers take no lock and never see half an update. Writers take turns in order of arrival, so
/// no update is lost. Versions count up from 0.
///
/// ```
/// use stillframe::{Store, World};
///
/// let store = Store::new(World::new());
/// let before = store.snapshot();
/// std::thread::scope(|scope| {
///     for _ in 0..4 {
///         scope.spawn(|| store.update(|draft| _ = draft.spawn(("visitor",))));
///     }
/// });
///
/// assert_eq!((before.version(), before.len()), (0, 0));
/// assert_eq!((store.snapshot().version(), store.snapshot().len()), (4, 4));
/// ```
///
/// # With rayon
///
/// Writers may be rayon jobs, and an update may run parallel queries. Those then run in a pool that
/// serves only them. It has as many threads as the pool that they would have run in, or one if four
/// such queries are running already. Other settings, such as a start handler, do not apply.
///
/// An update may also make rayon calls of its own. If all threads of that pool are waiting to write,
/// one of them runs the pool's jobs meanwhile. That needs the feature `rayon`.
///
/// One case is left. While a thread waits in rayon, it takes up other jobs of its pool. So if that
/// pool is still starting jobs that write to this store, one of those can land on top of the
/// update's own work, which then panics or never ends. Parallel queries are safe from that, and so
/// are the calls in their closures. Do other parallel work before the update, and then
/// [`publish_if`](Self::publish_if) or [merge](World::merge).
///
/// # What would wait for itself
///
/// A write from inside an update of the same store panics, also from one of its parallel queries.
/// The store cannot see that an update waits for a thread of your own, nor that two updates each
/// write to the other's store. As with any lock, such a write never ends.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    current: ArcSwap<Published>,
    /// The version of `current`, or of the one about to replace it. Being raised first, it never
    /// lets a [`Reader`] keep a version that is older than one seen elsewhere.
    announced: AtomicU64,
    turns: Turns,
    /// `None` unless reclaiming is deferred.
    replaced: Option<Replaced>,
    /// For each schedule that has observers, by their names, the world that its last step made.
    observed: Mutex<Observed>,
}

type Observed = BTreeMap<Vec<String>, World>;

impl Store {
    /// A store that holds `world` as version 0. A replaced world is freed by whichever thread
    /// lets go of it last.
    pub fn new(world: World) -> Self {
        Self::build(world, None)
    }

    /// Like [`new`](Self::new), but readers never free a world: for render and audio threads.
    ///
    /// The store keeps each replaced world until nobody else holds it. Then a later writer frees
    /// it, or a call of [`reclaim`](Self::reclaim). Whatever is left goes with the last `Store` or
    /// [`Reader`], so keep one on another thread. Two such stores that have published the very same
    /// world each wait for the other, and it is freed only when one of them is dropped.
    pub fn with_deferred_reclaim(world: World) -> Self {
        Self::build(world, Some(Replaced::default()))
    }

    fn build(world: World, replaced: Option<Replaced>) -> Self {
        Self(Arc::new(Shared {
            current: ArcSwap::from_pointee(Published { version: 0, world }),
            announced: AtomicU64::new(0),
            turns: Turns::default(),
            replaced,
            observed: Mutex::default(),
        }))
    }

    /// The latest version. O(1), and lock-free.
    #[inline]
    pub fn snapshot(&self) -> Snapshot {
        Snapshot(self.0.current.load_full())
    }

    /// A handle for a thread that reads often. O(1).
    pub fn reader(&self) -> Reader {
        Reader { store: self.clone(), latest: self.snapshot() }
    }

    /// Blocks until the store is past `version`, and returns the latest snapshot. `None` if
    /// `timeout` runs out first, and at once inside an update of this store, where none can come.
    ///
    /// ```
    /// use stillframe::{Store, World};
    ///
    /// use std::time::Duration;
    ///
    /// let store = Store::new(World::new());
    /// assert!(store.wait_for_newer(0, Duration::ZERO).is_none());
    /// store.update(|draft| draft.set_resource("ready"));
    /// assert_eq!(store.wait_for_newer(0, Duration::ZERO).unwrap().version(), 1);
    /// ```
    pub fn wait_for_newer(&self, version: u64, timeout: Duration) -> Option<Snapshot> {
        // Not `current`: letting go of that under the lock could run a destructor there.
        let is_past = || self.0.announced.load(Ordering::SeqCst) > version;
        self.0.turns.wait_until(timeout, is_past);
        while is_past() {
            let snapshot = self.snapshot();
            if snapshot.version() > version {
                return Some(snapshot);
            }
            // The writer stands between announcing its version and swapping it in.
            std::thread::yield_now();
        }
        None
    }

    /// Waits for its turn, calls `f` once on a draft of the latest world, and publishes that.
    /// Costs what the edits do. If `f` panics, nothing is published and the store goes on. To use
    /// `?` in `f`, or to return a value from it, call [`try_update`](Self::try_update).
    ///
    /// ```
    /// use stillframe::{Store, World};
    ///
    /// let store = Store::new(World::new());
    /// std::thread::scope(|scope| {
    ///     for _ in 0..4 {
    ///         scope.spawn(|| store.update(|draft| _ = draft.spawn(("sheep",))));
    ///     }
    /// });
    /// assert_eq!(store.snapshot().len(), 4);
    /// ```
    ///
    /// # Panics
    ///
    /// If called from inside an update of the same store.
    #[track_caller]
    pub fn update(&self, f: impl FnOnce(&mut Draft)) -> Snapshot {
        let Ok((snapshot, ())) = self.try_update(|draft| {
            f(draft);
            Ok::<(), Infallible>(())
        });
        snapshot
    }

    /// Like [`update`](Self::update), for a closure that returns a value or fails.
    ///
    /// ```
    /// # let store = stillframe::Store::default();
    /// let (snapshot, ship) = store.try_update(|draft| {
    ///     let ship = draft.spawn(("ship",));
    ///     draft.set(ship, 100_u32)?;
    ///     Ok::<_, stillframe::Error>(ship) // a `?` does not tell the closure's error type
    /// })?;
    /// assert!(snapshot.contains(ship));
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// That of `f`. Nothing is published then.
    ///
    /// # Panics
    ///
    /// As [`update`](Self::update).
    #[track_caller]
    pub fn try_update<R, E>(
        &self,
        f: impl FnOnce(&mut Draft) -> Result<R, E>,
    ) -> Result<(Snapshot, R), E> {
        let turn = self.0.turns.take();
        let mut draft = self.snapshot().draft();
        let result = f(&mut draft)?;
        Ok((self.swap(turn, draft.finish()), result))
    }

    /// Waits for its turn and publishes `world`, whatever the store holds. O(1), plus freeing what
    /// only the replaced world held.
    ///
    /// ```
    /// use stillframe::{Store, World};
    ///
    /// let store = Store::new(World::new());
    /// let start = World::from(store.snapshot());
    /// store.update(|draft| _ = draft.spawn(("mistake",)));
    /// let rewound = store.publish(start);
    /// assert_eq!((rewound.version(), rewound.len()), (2, 0));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`update`](Self::update).
    #[track_caller]
    pub fn publish(&self, world: World) -> Snapshot {
        let turn = self.0.turns.take();
        // Observers take it for a rewind, and go on from there. What they saw is freed after the
        // turn.
        let rewind = |seen: &mut World| std::mem::replace(seen, world.clone());
        let _forgotten = Vec::from_iter(self.observed().values_mut().map(rewind));
        self.swap(turn, world)
    }

    /// Like [`publish`](Self::publish), but only if `expected` is still the latest snapshot.
    ///
    /// ```
    /// use stillframe::{Store, World};
    ///
    /// let store = Store::new(World::new());
    /// loop {
    ///     let seen = store.snapshot();
    ///     let planned = seen.edit(|draft| draft.set_resource("a slow plan"));
    ///     if store.publish_if(&seen, planned).is_ok() {
    ///         break;
    ///     }
    /// }
    /// assert_eq!(store.snapshot().resource(), Some(&"a slow plan"));
    /// ```
    ///
    /// # Errors
    ///
    /// [`StaleError`] if it is not, or if it came from another store.
    ///
    /// # Panics
    ///
    /// As [`update`](Self::update).
    #[track_caller]
    pub fn publish_if(&self, expected: &Snapshot, world: World) -> Result<Snapshot, StaleError> {
        let turn = self.0.turns.take();
        let current = self.snapshot();
        if Arc::ptr_eq(&current.0, &expected.0) {
            Ok(self.swap(turn, world))
        } else {
            Err(StaleError { expected: expected.version(), current, rejected: world })
        }
    }

    /// Frees, on this thread, the replaced worlds that nobody holds any more, and counts them. It
    /// does nothing unless reclaiming [is deferred](Self::with_deferred_reclaim).
    ///
    /// So that a call after each update stays cheap beside a long timeline, it stops once it has
    /// found nothing in 128 worlds for each update since the last call, and goes on from there the
    /// next time. With no update since the last call, it looks at all.
    pub fn reclaim(&self) -> usize {
        self.0.replaced.as_ref().map_or(0, |replaced| replaced.reclaim().len())
    }

    /// Call this and [`set_observed_by`](Self::set_observed_by) only within an update.
    pub(crate) fn observed_by(&self, observers: &[String]) -> Option<World> {
        self.observed().get(observers).cloned()
    }

    pub(crate) fn set_observed_by(&self, observers: Vec<String>, world: World) {
        self.observed().insert(observers, world);
    }

    fn observed(&self) -> MutexGuard<'_, Observed> {
        // No user code runs under this lock, so nothing poisons it.
        self.0.observed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn swap(&self, turn: Turn<'_>, world: World) -> Snapshot {
        let version = self.0.announced.fetch_add(1, Ordering::SeqCst) + 1;
        let published = Arc::new(Published { version, world });
        let old = self.0.current.swap(Arc::clone(&published));
        // Destructors run after the turn, so they neither hold up writers nor deadlock.
        drop(turn);
        if let Some(replaced) = &self.0.replaced {
            drop(replaced.push(old));
        }
        Snapshot(published)
    }
}

impl Default for Store {
    fn default() -> Self {
        Self::new(World::new())
    }
}

impl Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.snapshot()).finish()
    }
}

// A writer that panics publishes nothing.
impl UnwindSafe for Store {}
impl RefUnwindSafe for Store {}

/// One thread's view of a [`Store`], which makes asking again nearly free.
///
/// An idle reader keeps the version that it last saw alive.
///
/// ```
/// use stillframe::{Store, World};
///
/// let store = Store::new(World::new());
/// let mut reader = store.reader();
/// store.update(|draft| _ = draft.spawn(("lamp",)));
/// assert_eq!(reader.latest().len(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct Reader {
    store: Store,
    latest: Snapshot,
}

impl Reader {
    /// The latest version. Lock-free, and a single atomic load unless there is a new one.
    #[inline]
    pub fn latest(&mut self) -> &Snapshot {
        if self.store.0.announced.load(Ordering::Acquire) != self.latest.version() {
            self.refresh();
        }
        &self.latest
    }

    #[cold]
    fn refresh(&mut self) {
        self.latest = self.store.snapshot();
    }
}
