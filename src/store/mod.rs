//! Publishing worlds to other threads.
//!
//! A [`Store`] holds an atomic pointer to the latest version, which readers load without a lock. A
//! writer first takes a *turn*, which is the store's write lock, and then swaps the pointer. A new
//! way to write is a method that takes a turn and ends by calling `Store::swap`.

mod replaced;
mod snapshot;
mod turns;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt::{self, Debug};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arc_swap::ArcSwap;
pub use snapshot::{Snapshot, StaleError};

use self::replaced::ReplacedVersions;
use self::snapshot::Published;
use self::turns::{Turn, Turns};
use crate::threads::lock;
use crate::world::{Draft, World};

/// Publishes the latest [`World`] to any number of threads. A clone is a handle to the same store.
///
/// Readers take no lock and never see half an update. Writers take turns in order of arrival, so no
/// update is lost. Version numbers count up from 0.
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
/// A store has no undo. For that, use a [`SharedHistory`](crate::SharedHistory) in its place.
///
/// # With rayon
///
/// Writers may be rayon jobs, and an update may run parallel queries. Such a query runs in a
/// dedicated pool. That pool has as many threads as the pool that the query would otherwise have
/// used, or a single thread if four such queries are already running. Your pool's other settings,
/// such as a start handler, do not apply.
///
/// An update may also make rayon calls of its own. If every thread of the pool is waiting to write,
/// one of them runs the pool's jobs meanwhile. This needs the feature `rayon`.
///
/// One hazard remains. A thread that waits inside a rayon call runs other jobs of its pool. If the
/// pool is still starting jobs that write to this store, such a job can start on a thread that is
/// in the middle of the update's own work. The update then panics or deadlocks. Parallel queries
/// are safe from this, and so are rayon calls inside their closures. Do any other parallel work
/// before the update, and then use [`publish_if`](Self::publish_if) or [merge](World::merge).
///
/// # Deadlocks
///
/// Writing to a store from inside one of its own updates panics, as does writing from one of that
/// update's parallel queries. The store cannot detect two other cases, which deadlock as with any
/// lock: an update that waits for a thread of yours which writes to the store, and two updates that
/// each write to the other's store.
#[derive(Clone)]
pub struct Store(Arc<StoreState>);

/// What all handles to one store share.
struct StoreState {
    /// The latest version.
    current: ArcSwap<Published>,
    /// The version number of `current`, or of the version that is about to replace it.
    ///
    /// A writer raises this before it swaps `current`. So a [`Reader`] that checks it never keeps a
    /// version older than one that another thread has already seen.
    announced: AtomicU64,
    /// The write lock.
    turns: Turns,
    /// The replaced versions that are yet to be freed. `None` unless the store was made by
    /// `with_deferred_reclaim`.
    replaced: Option<Mutex<ReplacedVersions>>,
    /// For each schedule with observers that steps this store, the world that its last step
    /// produced. An *observer* is code that a schedule runs when values have changed. Comparing
    /// with this world shows it what other writers have changed between two steps. The key is the
    /// names of the schedule's observers.
    observed: Mutex<BTreeMap<Vec<String>, World>>,
}

impl Store {
    /// A store that holds `world` as version 0. A replaced world is freed by whichever thread drops
    /// the last handle to it.
    pub fn new(world: World) -> Self {
        Self::build(world, None)
    }

    /// Like [`new`](Self::new), but readers never free a world. This suits render and audio
    /// threads.
    ///
    /// The store keeps each replaced world until nobody else holds it. A later writer, or a call to
    /// [`reclaim`](Self::reclaim), then frees it. Any worlds that remain are freed with the last
    /// `Store` or [`Reader`], so keep one of those on a thread that may free memory.
    ///
    /// If two such stores have published the very same world, each waits for the other to release
    /// it. That world is freed only when one of the stores is dropped.
    pub fn with_deferred_reclaim(world: World) -> Self {
        Self::build(world, Some(Mutex::default()))
    }

    /// A store at version 0, which defers reclaiming if `replaced` is `Some`.
    fn build(world: World, replaced: Option<Mutex<ReplacedVersions>>) -> Self {
        Self(Arc::new(StoreState {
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

    /// A handle that makes frequent reads from one thread cheaper. O(1).
    pub fn reader(&self) -> Reader {
        Reader { store: self.clone(), latest: self.snapshot() }
    }

    /// Blocks until the store has a version newer than `version`, and returns the latest snapshot.
    ///
    /// Returns `None` if `timeout` passes first. Inside an update of this store it does not wait,
    /// because no version can be published meanwhile.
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
        // This runs under the mutex of `turns`, so it must not load `current`. Dropping that handle
        // could run a user's destructor under the mutex.
        let is_past = || self.0.announced.load(Ordering::SeqCst) > version;
        self.0.turns.wait_until(timeout, is_past);
        while is_past() {
            let snapshot = self.snapshot();
            if snapshot.version() > version {
                return Some(snapshot);
            }
            // The writer has announced its version, but has not swapped it in yet.
            std::thread::yield_now();
        }
        None
    }

    /// Waits for its turn, calls `f` once on a draft of the latest world, and publishes the result.
    /// It costs as much as the edits do.
    ///
    /// If `f` panics, nothing is published and the store stays usable. To return a value from `f`,
    /// call [`edit`](Self::edit). To use `?` in it, call [`try_update`](Self::try_update).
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

    /// Like [`update`](Self::update), but returns what `f` does, such as the id that it has
    /// spawned. The world is published even if that is an `Err`.
    ///
    /// ```
    /// # let store = stillframe::Store::default();
    /// let ship = store.edit(|draft| draft.spawn(("ship",)));
    /// assert!(store.snapshot().contains(ship));
    /// ```
    ///
    /// # Panics
    ///
    /// If called from inside an update of the same store.
    #[track_caller]
    pub fn edit<R>(&self, f: impl FnOnce(&mut Draft) -> R) -> R {
        let Ok((_, result)) = self.try_update(|draft| Ok::<R, Infallible>(f(draft)));
        result
    }

    /// Like [`update`](Self::update), for a closure that may fail.
    ///
    /// ```
    /// # let store = stillframe::Store::default();
    /// let (snapshot, ship) = store.try_update(|draft| {
    ///     let ship = draft.spawn(("ship",));
    ///     draft.set(ship, 100_u32)?;
    ///     Ok::<_, stillframe::Error>(ship) // `?` alone does not determine the error type
    /// })?;
    /// assert!(snapshot.contains(ship));
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns the error of `f`, and publishes nothing.
    ///
    /// # Panics
    ///
    /// If called from inside an update of the same store.
    #[track_caller]
    pub fn try_update<R, E>(
        &self,
        f: impl FnOnce(&mut Draft) -> Result<R, E>,
    ) -> Result<(Snapshot, R), E> {
        let turn = self.take_turn();
        let mut draft = self.snapshot().draft();
        let result = f(&mut draft)?;
        Ok((self.swap(turn, draft.finish()), result))
    }

    /// Waits for its turn and publishes `world`, regardless of what the store holds. O(1), plus the
    /// cost of freeing whatever only the replaced world held.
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
    /// If called from inside an update of the same store.
    #[track_caller]
    pub fn publish(&self, world: World) -> Snapshot {
        let turn = self.take_turn();
        // Observers treat this as a rewind: they continue from `world`, and report no changes for
        // the jump. The worlds that they last saw are kept until the turn has ended, because a
        // component's destructor may write to the store.
        let rewind = |seen: &mut World| std::mem::replace(seen, world.clone());
        let _forgotten = Vec::from_iter(lock(&self.0.observed).values_mut().map(rewind));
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
    /// [`StaleError`] if `expected` is not the latest snapshot, or came from another store.
    ///
    /// # Panics
    ///
    /// If called from inside an update of the same store.
    #[track_caller]
    pub fn publish_if(&self, expected: &Snapshot, world: World) -> Result<Snapshot, StaleError> {
        let turn = self.take_turn();
        let current = self.snapshot();
        if Arc::ptr_eq(&current.0, &expected.0) {
            Ok(self.swap(turn, world))
        } else {
            Err(StaleError { expected: expected.version(), current, rejected: world })
        }
    }

    /// Frees, on this thread, the replaced worlds that nobody holds any more, and returns how many
    /// there were. It does nothing unless reclaiming [is deferred](Self::with_deferred_reclaim).
    ///
    /// The search is bounded, so that a call after each update stays cheap even while a long
    /// timeline holds many worlds. It stops after a run of worlds that are all still held, 128 for
    /// each update since the last call, and the next call resumes there. If there has been no
    /// update since the last call, it checks every world.
    pub fn reclaim(&self) -> usize {
        let Some(replaced) = &self.0.replaced else { return 0 };
        // Bind the worlds, so that their destructors run after the mutex is unlocked.
        let unused = lock(replaced).reclaim();
        unused.len()
    }

    /// The world that the schedule with these observers produced in its last step of this store.
    /// Call it only within an update.
    pub(crate) fn observed_by(&self, observers: &[String]) -> Option<World> {
        lock(&self.0.observed).get(observers).cloned()
    }

    /// Records the world for [`observed_by`](Self::observed_by). Call it only within an update.
    pub(crate) fn set_observed_by(&self, observers: Vec<String>, world: World) {
        lock(&self.0.observed).insert(observers, world);
    }

    /// Waits for this thread's turn as a writer.
    #[track_caller]
    pub(crate) fn take_turn(&self) -> Turn<'_> {
        self.0.turns.take()
    }

    /// Publishes `world` as the next version, and ends the turn.
    pub(crate) fn swap(&self, turn: Turn<'_>, world: World) -> Snapshot {
        let version = self.0.announced.fetch_add(1, Ordering::SeqCst) + 1;
        let published = Arc::new(Published { version, world });
        let old = self.0.current.swap(Arc::clone(&published));
        // End the turn before any world is dropped, so that destructors neither delay other writers
        // nor deadlock by writing to the store.
        drop(turn);
        if let Some(replaced) = &self.0.replaced {
            // Bind the worlds, so that their destructors run after the mutex is unlocked.
            let _unused = lock(replaced).push(old);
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

// A writer that panics publishes nothing, so a panic cannot leave a store half updated.
impl UnwindSafe for Store {}
impl RefUnwindSafe for Store {}

/// One thread's handle to a [`Store`]. It caches the latest snapshot, so asking again is nearly
/// free.
///
/// An idle reader keeps the version that it last saw in memory.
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
    /// The latest version. Lock-free, and only a single atomic load unless there is a new version.
    #[inline]
    pub fn latest(&mut self) -> &Snapshot {
        if self.store.0.announced.load(Ordering::Acquire) != self.latest.version() {
            self.refresh();
        }
        &self.latest
    }

    /// The slow path of [`latest`](Self::latest), kept out of line.
    #[cold]
    fn refresh(&mut self) {
        self.latest = self.store.snapshot();
    }
}
