//! [`Author`]: one of several who edit a shared history, and undo only their own edits.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use super::History;
use super::revert::Reversal;
use super::shared::SharedHistory;
use super::step::{AuthorId, Authorship, Role};
use crate::change::{Conflict, MergeError, Side, summary};
use crate::world::Draft;

/// A person or a background job that edits a [`SharedHistory`], and can take back its own edits
/// while those of the others stay.
///
/// An undo is a new step of the history, labelled `Undo ` and the edit's label. It costs as much as
/// the edit did, plus a little for each step and each spawn, despawn or move since. An edit can be
/// undone for as long as the history's limits keep its step. Authors are not saved with a history.
///
/// An undo does not look inside components. If it despawns an entity whose id another has put into
/// a component since, that id leads nowhere until a redo. If the history counts its ids, or has a
/// 32-bit id policy, a spawn may take the index of a despawned entity. Undoing that despawn is then
/// refused.
///
/// ```
/// use stillframe::{History, SharedHistory, World};
///
/// let shared = SharedHistory::new(History::new(World::new()));
/// let mut user = shared.author();
/// let mut importer = shared.author();
/// let lamp = user.edit("Add a lamp", |draft| draft.spawn(("lamp",)));
/// importer.edit("Import a tree", |draft| draft.spawn(("tree",)));
///
/// assert!(user.undo()?);
/// assert!(shared.snapshot().query::<&&str>().eq(&["tree"]));
///
/// assert!(user.redo()?);
/// importer.edit("Bake light", |draft| draft.set(lamp, 60_u32))?;
/// assert!(user.undo().is_err()); // the baked light would go with the lamp
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Author<T = ()> {
    shared: SharedHistory<T>,
    id: AuthorId,
    /// The label of the open gesture. Its step points to it weakly.
    gesture: Option<Arc<str>>,
}

impl<T> SharedHistory<T> {
    /// A new author, who has nothing to undo yet. O(1).
    pub fn author(&self) -> Author<T> {
        Author { shared: self.clone(), id: AuthorId::next(), gesture: None }
    }
}

impl<T: Clone> Author<T> {
    /// Like [`SharedHistory::edit`], as a step of this author. After it there is nothing to redo.
    /// An edit that changes nothing makes no step, so the next undo takes back the edit before it.
    #[track_caller]
    pub fn edit<R>(&mut self, label: impl Into<String>, f: impl FnOnce(&mut Draft) -> R) -> R {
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
        &mut self,
        label: impl Into<String>,
        f: impl FnOnce(&mut Draft) -> Result<R, E>,
    ) -> Result<R, E> {
        let label = self.gesture.as_deref().map_or_else(|| label.into(), String::from);
        self.shared.try_edit_by(Some(self.authorship_of_edit()), label, f)
    }

    /// Takes back this author's last edit that is still in effect. Returns `false` if there is
    /// none.
    ///
    /// # Errors
    ///
    /// If that would lose another's edit. Nothing has changed then.
    #[track_caller]
    pub fn undo(&mut self) -> Result<bool, UndoError> {
        self.undo_with(|_| None)
    }

    /// Like [`undo`](Self::undo), asking `resolve` about each place that another has changed since.
    /// [`Side::Ours`] keeps what is there now, and [`Side::Theirs`] restores what was there before
    /// the edit. So `|_| Some(Side::Ours)` loses nothing of the others', and takes back the rest.
    /// An entity that stays for another's sake keeps its whole tree, as [`Conflict::Despawned`]
    /// says.
    ///
    /// # Errors
    ///
    /// If `resolve` returns `None`. Nothing has changed then.
    #[track_caller]
    pub fn undo_with(
        &mut self,
        mut resolve: impl FnMut(&Conflict) -> Option<Side>,
    ) -> Result<bool, UndoError> {
        self.end_gesture();
        self.revert(|history| history.next_undo(self.id), &mut resolve)
    }

    /// Makes again the edit that this author last took back. Returns `false` if there is none.
    ///
    /// # Errors
    ///
    /// If that would lose another's edit. Nothing has changed then.
    #[track_caller]
    pub fn redo(&mut self) -> Result<bool, UndoError> {
        self.redo_with(|_| None)
    }

    /// Like [`redo`](Self::redo), asking `resolve` as [`undo_with`](Self::undo_with) does.
    ///
    /// # Errors
    ///
    /// If `resolve` returns `None`. Nothing has changed then.
    #[track_caller]
    pub fn redo_with(
        &mut self,
        mut resolve: impl FnMut(&Conflict) -> Option<Side>,
    ) -> Result<bool, UndoError> {
        self.end_gesture();
        self.revert(|history| history.next_redo(self.id), &mut resolve)
    }

    /// The label of the edit that [`undo`](Self::undo) would take back. It waits for its turn.
    #[track_caller]
    pub fn undo_label(&self) -> Option<String> {
        self.shared.write(|history| Some(history.next_undo(self.id)?.label))
    }

    /// The label of the edit that [`redo`](Self::redo) would make again. It waits for its turn.
    #[track_caller]
    pub fn redo_label(&self) -> Option<String> {
        self.shared.write(|history| Some(history.next_redo(self.id)?.label))
    }

    /// Begins a gesture, such as a drag. Until it ends, this author's edits become one step with
    /// this label. Any number of authors can be in a gesture at once.
    ///
    /// The steps of open gestures stay the last ones, so others' edits go before them. That costs
    /// each such edit a little for each spawn, despawn or move of the gestures. An edit that builds
    /// on what a gesture has done so far *cuts* it in two steps, and so does a step that is made
    /// through [`SharedHistory::with_history`].
    #[track_caller]
    pub fn begin_gesture(&mut self, label: impl Into<String>) {
        self.end_gesture();
        self.gesture = Some(label.into().into());
    }

    /// Ends the gesture, if one is open. So do an undo, a redo and another gesture.
    #[track_caller]
    pub fn end_gesture(&mut self) {
        if self.gesture.take().is_some() {
            self.shared.write(History::settle_gestures);
        }
    }

    /// Ends the gesture, if one is open, and takes back what it has done since it began or was last
    /// cut. That leaves no step.
    ///
    /// # Errors
    ///
    /// If another's open gesture builds on this one. The gesture has then ended with its step.
    #[track_caller]
    pub fn cancel_gesture(&mut self) -> Result<(), UndoError> {
        // As one more part of the gesture, the reversal leads back to where that began.
        let find = |history: &History<T>| {
            let step = history.gesture_step_of(self.id)?;
            let authorship = self.authorship_of_edit();
            Some(Reversal { step: step.revision, label: step.label().into(), authorship })
        };
        let result = self.revert(find, &mut |_| None);
        self.end_gesture();
        result.map(drop)
    }

    fn authorship_of_edit(&self) -> Authorship {
        let gesture = self.gesture.as_ref().map(Arc::downgrade);
        Authorship { author: self.id, role: Role::Edit, gesture }
    }

    #[track_caller]
    fn revert(
        &self,
        find: impl FnOnce(&History<T>) -> Option<Reversal>,
        resolve: &mut dyn FnMut(&Conflict) -> Option<Side>,
    ) -> Result<bool, UndoError> {
        self.shared.write(|history| {
            let Some(reversal) = find(history) else { return Ok(false) };
            let label = reversal.label.clone();
            let reverted = history.revert(reversal, resolve);
            reverted.map(|()| true).map_err(|cause| UndoError { label, cause })
        })
    }
}

impl<T> Debug for Author<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Author").field("id", &self.id).finish_non_exhaustive()
    }
}

/// An [`Author`]'s undo or redo would have lost another's edit, so nothing has changed. The message
/// names the places.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndoError {
    label: String,
    cause: MergeError,
}

impl UndoError {
    /// The places that others have changed since. In each, our side is the current world.
    pub fn conflicts(&self) -> &[Conflict] {
        self.cause.conflicts()
    }
}

impl Display for UndoError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = match self.conflicts() {
            [] => "the id policy".into(),
            conflicts => summary(&Vec::from_iter(conflicts.iter().map(Conflict::place))),
        };
        write!(f, "cannot undo or redo {:?}, since others have changed {places}", self.label)
    }
}

impl Error for UndoError {}
