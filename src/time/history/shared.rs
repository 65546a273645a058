//! [`SharedHistory`]: a history behind a store.

use std::convert::Infallible;
use std::fmt::{self, Debug};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::History;
use super::step::Authorship;
use crate::store::{Reader, Snapshot, Store};
use crate::threads::lock;
use crate::world::Draft;

/// A [`History`] that threads share. A clone is a handle to the same history.
///
/// Any thread edits, undoes and redoes. Each of those is one turn of a writer, which both changes
/// the history and publishes its current world, so the two always agree. Readers take no lock. What
/// [`Store`] says of rayon and of deadlocks holds here too.
///
/// [`undo`](Self::undo) takes back the last step, whoever made it. To take back only one's own
/// edits, make them through an [`Author`](crate::Author).
///
/// ```
/// use stillframe::{History, SharedHistory, World};
///
/// let shared = SharedHistory::new(History::new(World::new()));
/// std::thread::scope(|scope| {
///     for _ in 0..4 {
///         scope.spawn(|| shared.edit("Add a lamp", |draft| draft.spawn(("lamp",))));
///     }
/// });
/// let before = shared.snapshot();
/// assert!(shared.undo());
/// assert_eq!((before.len(), shared.snapshot().len()), (4, 3));
/// ```
pub struct SharedHistory<T = ()> {
    /// Its latest world is the history's current one, except during a turn.
    store: Store,
    /// It is locked only during a turn of the store, so nobody ever waits for it.
    history: Arc<Mutex<History<T>>>,
}

impl<T> SharedHistory<T> {
    /// Shares `history`, and publishes its current world as version 0.
    pub fn new(history: History<T>) -> Self {
        Self { store: Store::new(history.current().clone()), history: Arc::new(history.into()) }
    }

    /// The current world. O(1), and lock-free. Its version number rises with each change, also with
    /// an undo.
    pub fn snapshot(&self) -> Snapshot {
        self.store.snapshot()
    }

    /// Like [`Store::reader`].
    pub fn reader(&self) -> Reader {
        self.store.reader()
    }

    /// Like [`Store::wait_for_newer`].
    pub fn wait_for_newer(&self, version: u64, timeout: Duration) -> Option<Snapshot> {
        self.store.wait_for_newer(version, timeout)
    }

    /// Like [`History::undo`]. Returns whether there was a step to take back.
    #[track_caller]
    pub fn undo(&self) -> bool {
        self.write(|history| history.undo().is_some())
    }

    /// Like [`History::redo`]. Returns whether there was a step to make again.
    #[track_caller]
    pub fn redo(&self) -> bool {
        self.write(|history| history.redo().is_some())
    }

    /// Waits for its turn, calls `f` with the history, and publishes the current world if that has
    /// changed. This is the way to labels, limits, gestures, the saved mark and files. Other
    /// writers wait meanwhile, so take a world or a clone out for slow work.
    ///
    /// A gesture that `f` begins belongs to this thread: only its [edits](Self::edit) become part
    /// of it, and only it can end or cancel it. The edit of another thread or of an author becomes
    /// a step before the gesture, and stays if that is cancelled. If it builds on what the gesture
    /// has done so far, it cuts the gesture in two. A history has one such gesture at a time, so
    /// threads that drag at once need an [`Author`](crate::Author) each.
    ///
    /// ```
    /// use stillframe::{History, SharedHistory, World};
    ///
    /// let shared = SharedHistory::new(History::new(World::new()));
    /// shared.with_history(|history| history.set_step_limit(Some(100)));
    /// shared.edit("Dusk", |draft| draft.set_resource("night"));
    ///
    /// let (revision, world) = shared.with_history(|history| (history.revision(), history.current().clone()));
    /// // Save `world` here, while others go on editing.
    /// shared.with_history(|history| history.mark_saved(revision));
    /// assert!(!shared.with_history(|history| history.is_modified()));
    /// ```
    ///
    /// # Panics
    ///
    /// If called from inside another call that writes to this history. So do all such calls.
    #[track_caller]
    pub fn with_history<R>(&self, f: impl FnOnce(&mut History<T>) -> R) -> R {
        self.write(|history| history.apart_from_foreign_gesture(f))
    }

    /// One turn of a writer, in which `f` may change the history.
    #[track_caller]
    pub(super) fn write<R>(&self, f: impl FnOnce(&mut History<T>) -> R) -> R {
        let turn = self.store.take_turn();
        let mut history = lock(&self.history);
        let published = history.current().address();
        // A history stays valid through a panic, and readers must see whatever `f` did before it.
        let result = catch_unwind(AssertUnwindSafe(|| f(&mut history)));
        let changed = (history.current().address() != published).then(|| history.current().clone());
        drop(history);
        match changed {
            Some(world) => drop(self.store.swap(turn, world)),
            None => drop(turn),
        }
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl<T: Clone> SharedHistory<T> {
    /// Waits for its turn, lets `f` edit the current world, and publishes the result as a step.
    /// Returns what `f` does. As with [`History::edit`], there is no step if the world stays equal
    /// or `f` panics.
    ///
    /// This call cannot tell an `Err` from any other result. To make no step on an error, call
    /// [`try_edit`](Self::try_edit).
    #[track_caller]
    pub fn edit<R>(&self, label: impl Into<String>, f: impl FnOnce(&mut Draft) -> R) -> R {
        let Ok(result) = self.try_edit(label, |draft| Ok::<R, Infallible>(f(draft)));
        result
    }

    /// Like [`edit`](Self::edit), for a closure that may fail.
    ///
    /// # Errors
    ///
    /// The error of `f`. Nothing has changed then.
    #[track_caller]
    pub fn try_edit<R, E>(
        &self,
        label: impl Into<String>,
        f: impl FnOnce(&mut Draft) -> Result<R, E>,
    ) -> Result<R, E> {
        self.try_edit_by(None, label.into(), f)
    }

    #[track_caller]
    pub(super) fn try_edit_by<R, E>(
        &self,
        by: Option<Authorship>,
        label: String,
        f: impl FnOnce(&mut Draft) -> Result<R, E>,
    ) -> Result<R, E> {
        self.write(|history| {
            let mut draft = history.current().draft();
            let result = f(&mut draft)?;
            history.keep_edit(label, draft, by);
            Ok(result)
        })
    }
}

impl<T> Clone for SharedHistory<T> {
    fn clone(&self) -> Self {
        Self { store: self.store.clone(), history: Arc::clone(&self.history) }
    }
}

impl<T> Debug for SharedHistory<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedHistory").field(&self.snapshot()).finish()
    }
}
