//! [`History`]: undo and redo over a tree of worlds.
//!
//! A *step* is one version in the tree, and a *revision* identifies it. A *gesture* is a series of
//! commits, such as those of a drag, that end up as one step. To *amend* a step is to replace its
//! world with an equal one, which keeps an edit that `==` ignores without adding a step.

mod author;
mod gestures;
#[cfg(feature = "files")]
mod parts;
mod revert;
mod shared;
mod step;
mod touches;
mod tree;

use std::convert::Infallible;
use std::thread::{self, ThreadId};

pub use author::{Author, UndoError};
#[cfg(feature = "files")]
pub(crate) use parts::{LoadedHistory, LoadedStep};
pub use shared::SharedHistory;
#[cfg(feature = "files")]
pub(crate) use step::AuthorId;
pub use step::{Revision, Step};
#[cfg(feature = "files")]
pub(crate) use touches::Moment;

use self::tree::StepTree;
use crate::world::{Draft, Weights, World};

/// Labelled undo and redo over worlds. A step holds only the pages of memory that it changed, and
/// shares the rest.
///
/// The steps form a tree: a commit after an undo keeps the abandoned branch, and
/// [`jump`](Self::jump) goes to any step. Going back does not rewind the id allocator, so a new
/// entity never gets the id or the GUID of an entity that was undone. Each step also holds a
/// [`value`](Self::value) of your type `T`, such as a selection.
///
/// The worlds of a history, and all that are derived from them, spawn *unique* ids. So two threads,
/// or two people with copies of one file, never give one id to two entities, and their work can be
/// merged. That is not saved with a world, and does not apply to the 32-bit id policies.
///
/// An undo, a redo or a jump takes time proportional to the spawns and despawns between the two
/// versions, however large the worlds are. Other methods take O(log s), where `s` is the number of
/// steps, unless they say otherwise.
///
/// ```
/// use stillframe::{History, World};
///
/// let mut history = History::new(World::new());
/// history.edit("Add lamp", |draft| _ = draft.spawn(("lamp",)));
///
/// assert_eq!(history.undo_label(), Some("Add lamp"));
/// assert_eq!(history.undo().unwrap().len(), 0);
/// assert_eq!(history.redo().unwrap().len(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct History<T = ()> {
    tree: StepTree<T>,
    /// The current step, which is always in `tree`.
    revision: Revision,
    /// The world of the current step, but with an id allocator that never issues an id that any
    /// step has used.
    current: World,
    /// The step that the user's file holds. If no step matches the file, this is an unused
    /// revision.
    saved: Revision,
    /// The open gesture, if any.
    gesture: Option<Gesture>,
    /// Whether the worlds spawn unique ids, as far as their id policy leaves the choice.
    prefers_unique_ids: bool,
}

/// A series of commits that will end up as one step.
#[derive(Clone, Debug)]
struct Gesture {
    label: String,
    /// The step that was current when the gesture began. Each commit becomes its child.
    start: Revision,
    /// The thread that began it. In a shared history, the edits of other threads stay out of it.
    thread: ThreadId,
}

/// Whether going from one world to the other is too little for a step of its own.
fn is_no_step(older: &World, newer: &World) -> bool {
    let policies = |world: &World| (world.id_policy(), world.guid_policy());
    older == newer && policies(older) == policies(newer)
}

impl History {
    /// A history that starts at `world`, counts as saved, and has no limit.
    pub fn new(world: World) -> Self {
        Self::with_value(world, ())
    }
}

/// Making steps.
impl<T: Clone> History<T> {
    /// Like [`new`](History::new), with a value for the first step. Each new step starts with a
    /// clone of the value of the step that was current.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::with_value(World::new(), "nothing is selected");
    /// history.edit("Add lamp", |draft| _ = draft.spawn(("lamp",)));
    /// *history.value_mut() = "the lamp is selected";
    /// history.undo();
    /// assert_eq!(*history.value(), "nothing is selected");
    /// ```
    pub fn with_value(mut world: World, value: T) -> Self {
        world.prefer_unique_ids(true);
        let mut tree = StepTree::new();
        let revision = tree.add(None, String::new(), world.clone(), value);
        Self {
            tree,
            revision,
            current: world,
            saved: revision,
            gesture: None,
            prefers_unique_ids: true,
        }
    }

    /// Makes `world` the current version, as a step that can be undone. This takes time
    /// proportional to the ids that `world` has issued since the previous version, plus under a
    /// byte limit the pages that it has changed.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// let planned = history.current().edit(|draft| _ = draft.spawn(("lamp",)));
    /// history.commit("Add lamp", planned);
    /// assert_eq!(history.undo_label(), Some("Add lamp"));
    /// ```
    pub fn commit(&mut self, label: impl Into<String>, world: World) -> Revision {
        let (label, parent) = match &self.gesture {
            Some(gesture) => (gesture.label.clone(), gesture.start),
            None => (label.into(), self.revision),
        };
        let previous = self.revision;
        let revision = self.add_step(parent, label, world, self.value().clone());
        // Within a gesture, each commit replaces the step of the commit before it.
        if previous != parent {
            self.tree.remove(previous);
        }
        self.trim();
        revision
    }

    /// Lets `f` edit a draft of the current version, and commits the result. If the result is equal
    /// to the current version and has its policies, this makes no step and returns `None`.
    ///
    /// In that case an edit that `==` ignores, such as from `0.0` to `-0.0`, becomes part of the
    /// current step. It counts as [a modification](Self::is_modified) if `Debug` shows it. To make
    /// such an edit a step that can be undone, call [`commit`](Self::commit) instead.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// assert!(history.edit("Dusk", |draft| draft.set_resource("night")).is_some());
    /// assert!(history.edit("Dusk again", |draft| draft.set_resource("night")).is_none());
    /// ```
    pub fn edit(
        &mut self,
        label: impl Into<String>,
        f: impl FnOnce(&mut Draft),
    ) -> Option<Revision> {
        let Ok((revision, ())) = self.try_edit(label, |draft| {
            f(draft);
            Ok::<(), Infallible>(())
        });
        revision
    }

    /// Like [`edit`](Self::edit), for a closure that returns a value or fails.
    ///
    /// ```
    /// # let mut history = stillframe::History::new(stillframe::World::new());
    /// let (_, lamp) = history.try_edit("Add a desk and a lamp", |draft| {
    ///     let desk = draft.spawn(("desk",));
    ///     draft.spawn_child(desk, ("lamp",))
    /// })?;
    /// assert!(history.current().contains(lamp));
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The error of `f`. The history is then unchanged.
    pub fn try_edit<R, E>(
        &mut self,
        label: impl Into<String>,
        f: impl FnOnce(&mut Draft) -> Result<R, E>,
    ) -> Result<(Option<Revision>, R), E> {
        let mut draft = self.current.draft();
        let result = f(&mut draft)?;
        if !is_no_step(&self.current, &draft) {
            return Ok((Some(self.commit(label, draft.finish())), result));
        }
        // The draft is equal. But if it was written to, which gives it a new address, it may hold
        // an edit that `==` ignores.
        if draft.address() != self.current.address() {
            self.amend(draft.finish());
            self.trim();
        }
        Ok((None, result))
    }
}

/// Reading and moving.
impl<T> History<T> {
    /// Makes the history's worlds spawn counted ids, as a world outside a history does. Those are
    /// the same in each run, but two forks that both spawn then conflict when they are merged. It
    /// is not saved with the history. Linear in the number of steps.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let history = History::new(World::new()).with_counted_ids();
    /// assert_eq!(history.current().draft().spawn(()).to_string(), "0v0");
    /// ```
    #[must_use]
    pub fn with_counted_ids(mut self) -> Self {
        let counting = |world: &World| {
            let mut world = world.clone();
            world.prefer_unique_ids(false);
            world
        };
        let steps = self.steps().map(|step| (step.revision, counting(&step.world)));
        for (revision, world) in Vec::from_iter(steps) {
            self.tree.set_world(revision, world);
        }
        self.set_current(self.revision, counting(&self.current));
        Self { prefers_unique_ids: false, ..self }
    }

    /// The current version. O(1).
    pub fn current(&self) -> &World {
        &self.current
    }

    /// The revision of the current step. O(1).
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Your value at the current step, such as a selection. Undo and redo bring it back.
    pub fn value(&self) -> &T {
        &self.current_step().value
    }

    /// Your value at the current step, for writing. Changing it makes no step, and does not count
    /// as [a modification](Self::is_modified).
    pub fn value_mut(&mut self) -> &mut T {
        &mut self.tree.get_mut(self.revision).value
    }

    /// Goes to the parent of the current step, and returns its world. Returns `None` at the oldest
    /// step.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// history.edit("Add lamp", |draft| _ = draft.spawn(("lamp",)));
    /// assert_eq!(history.undo().map(World::len), Some(0));
    /// assert_eq!(history.redo().map(World::len), Some(1));
    /// ```
    pub fn undo(&mut self) -> Option<&World> {
        self.end_gesture();
        // A redo must come back here, even if the parent has a newer child.
        self.tree.prefer(self.revision);
        self.jump(self.current_step().parent?)
    }

    /// Goes to the child that was last committed or undone, and returns its world. Returns `None`
    /// if the current step has no child.
    pub fn redo(&mut self) -> Option<&World> {
        self.end_gesture();
        self.jump(*self.current_step().children.last()?)
    }

    /// Goes to any step, and returns its world. Returns `None` if the step is no longer kept.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// let day = history.edit("Dawn", |draft| draft.set_resource("day")).unwrap();
    /// history.undo();
    /// history.edit("Dusk", |draft| draft.set_resource("night")); // another branch
    /// assert_eq!(history.jump(day).unwrap().resource(), Some(&"day"));
    /// ```
    pub fn jump(&mut self, revision: Revision) -> Option<&World> {
        // For a step that is not kept, return before anything changes.
        self.tree.get(revision)?;
        // The limits wait until after the move, so that they cannot evict the target. But closing a
        // gesture that changed nothing removes its step, and if that is the target, the history
        // stays at the equal step where the gesture began.
        self.close_gesture();
        if self.tree.get(revision).is_some() {
            self.move_to(revision);
        }
        self.trim();
        Some(&self.current)
    }

    /// The label of the step that [`undo`](Self::undo) would take back.
    pub fn undo_label(&self) -> Option<&str> {
        self.current_step().parent.map(|_| self.current_step().label())
    }

    /// The label of the step that [`redo`](Self::redo) would make again.
    pub fn redo_label(&self) -> Option<&str> {
        self.step(*self.current_step().children.last()?).map(Step::label)
    }

    /// The step with this revision, if it is still kept.
    pub fn step(&self, revision: Revision) -> Option<&Step<T>> {
        self.tree.get(revision)
    }

    /// The steps of all branches, oldest first. O(1) each.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// for time in ["day", "night"] {
    ///     history.edit(time, |draft| draft.set_resource(time));
    /// }
    /// assert!(history.steps().map(|step| step.label()).eq(["", "day", "night"]));
    /// ```
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step<T>> + ExactSizeIterator {
        self.tree.iter()
    }

    /// Records which revision your file holds. That need not be the current revision, since a save
    /// in the background may finish after further edits.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// history.edit("Add lamp", |draft| _ = draft.spawn(("lamp",)));
    /// history.mark_saved(history.revision());
    /// assert!(!history.is_modified());
    /// history.undo();
    /// assert!(history.is_modified());
    /// ```
    pub fn mark_saved(&mut self, revision: Revision) {
        self.saved = revision;
    }

    /// Whether the current step is not the saved step, or has been edited since it was saved. O(1).
    pub fn is_modified(&self) -> bool {
        self.revision != self.saved
    }

    fn current_step(&self) -> &Step<T> {
        self.tree.get(self.revision).expect("the current step is kept")
    }

    /// Adds a step and makes it the current one. It does not enforce the limits.
    fn add_step(
        &mut self,
        parent: Revision,
        label: String,
        mut world: World,
        value: T,
    ) -> Revision {
        // `world` may have been made from an older version, whose allocator is behind.
        world.state_mut().skip_ids_of(self.current.state());
        world.prefer_unique_ids(self.prefers_unique_ids);
        let revision = self.tree.add(Some(parent), label, world.clone(), value);
        self.set_current(revision, world);
        revision
    }

    /// Makes an existing step the current one, without rewinding the id allocator.
    fn move_to(&mut self, revision: Revision) {
        // `get_mut` logs the step as touched, so that a recorder looks at it again.
        let mut world = self.tree.get_mut(revision).world.clone();
        world.state_mut().resume_ids_after(self.current.state());
        self.set_current(revision, world);
    }

    /// Replaces the values of the current world with those of `equal`, a world that is equal to it
    /// but may hold edits that `==` ignores.
    ///
    /// The current step gets those values too, unless a gesture is open. A gesture may still be
    /// cancelled, so then the step is amended only when the gesture closes.
    fn amend(&mut self, equal: World) {
        // The step and the current world have different allocators, and each keeps its own.
        let with_allocator_of = |old: &World| {
            let mut new = equal.clone();
            new.state_mut().issue_ids_as(old.state());
            new
        };
        if self.gesture.is_none() {
            let old = self.current_step().world.clone();
            if !self.is_modified() && old.diff(&equal).has_edit_that_equality_ignores() {
                // The saved step is about to change, so no step will match the file any more.
                self.saved = Revision::next();
            }
            self.tree.set_world(self.revision, with_allocator_of(&old));
        }
        self.set_current(self.revision, with_allocator_of(&self.current));
    }

    /// Sets the current step and world, and keeps the count of bytes up to date.
    fn set_current(&mut self, revision: Revision, world: World) {
        self.tree.budget.hold(&world);
        self.tree.budget.release(&self.current);
        // The old world is dropped last, since a component's destructor may panic.
        self.revision = revision;
        self.current = world;
    }
}

/// Gestures.
impl<T> History<T> {
    /// Begins a gesture, such as a drag. Until it ends, all commits become one step with this
    /// label.
    ///
    /// Each commit still gets a revision of its own, which is valid until the next commit replaces
    /// it. The limits are not enforced while a gesture is open. An undo, a redo, a jump or another
    /// gesture ends it.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// history.begin_gesture("Drag");
    /// for x in 1..=10 {
    ///     history.edit("Move", |draft| draft.set_resource(x));
    /// }
    /// history.end_gesture();
    /// assert_eq!((history.steps().len(), history.undo_label()), (2, Some("Drag")));
    /// ```
    pub fn begin_gesture(&mut self, label: impl Into<String>) {
        self.end_gesture();
        let thread = thread::current().id();
        self.gesture = Some(Gesture { label: label.into(), start: self.revision, thread });
    }

    /// Ends the gesture, if one is open, and returns the revision of its step. If the world is
    /// equal to the world at the start of the gesture, no step is left. Checking that costs one
    /// comparison.
    pub fn end_gesture(&mut self) -> Option<Revision> {
        let step = self.close_gesture();
        self.trim();
        step
    }

    /// If a gesture is open, goes back to where it began and discards its step.
    pub fn cancel_gesture(&mut self) {
        if let Some(gesture) = self.gesture.take() {
            self.retract_to(gesture.start);
        }
        self.trim();
    }

    /// Like [`end_gesture`](Self::end_gesture), but does not enforce the limits.
    fn close_gesture(&mut self) -> Option<Revision> {
        let start = self.gesture.take()?.start;
        let last = self.current.clone();
        if self.step(start).is_some_and(|step| is_no_step(&step.world, &last)) {
            self.retract_to(start);
        }
        // Keep any edit that `==` ignores, which `amend` has held back during the gesture, or
        // `retract_to` has just undone.
        if last.address() != self.current_step().world.address() {
            self.amend(last);
        }
        (self.revision != start).then_some(self.revision)
    }

    /// Goes back to `start`, where a gesture began, and removes the step of the gesture if it has
    /// one.
    fn retract_to(&mut self, start: Revision) {
        let step = self.revision;
        self.move_to(start);
        if step != start {
            self.tree.remove(step);
        }
    }
}

/// Limits. The oldest step is evicted first. If that step has several children, the oldest tip of a
/// branch is evicted instead. The current step always stays.
impl<T> History<T> {
    /// From now on keeps at most `steps` steps besides the current one. `None` removes the limit.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// history.set_step_limit(Some(10));
    /// for x in 0..100 {
    ///     history.edit("Move", |draft| draft.set_resource(x));
    /// }
    /// assert!(history.steps().len() <= 11);
    /// ```
    pub fn set_step_limit(&mut self, steps: Option<usize>) {
        self.tree.step_limit = steps;
        self.trim();
    }

    /// Keeps [`heap_bytes`](Self::heap_bytes) at most `bytes` from now on, unless the current world
    /// alone is larger. Setting a limit where there was none measures all steps. After that, a
    /// commit measures only what it changed.
    pub fn set_byte_limit(&mut self, bytes: Option<usize>) {
        self.tree.set_byte_limit(bytes, &self.current);
        self.trim();
    }

    /// From now on uses `weights` to count the memory that values own. Under a byte limit it
    /// measures all steps again.
    pub fn set_weights(&mut self, weights: Weights) {
        self.tree.set_weights(weights, &self.current);
        self.trim();
    }

    /// The bytes that all steps hold, using the [weights](Self::set_weights) and counting each
    /// shared page once. O(1) under a byte limit, and otherwise linear in the result.
    pub fn heap_bytes(&self) -> usize {
        self.tree.heap_bytes(&self.current)
    }

    /// Enforces the limits, unless a gesture is open and may still need the step where it began.
    fn trim(&mut self) {
        if self.gesture.is_none() {
            self.tree.trim(self.revision);
        }
    }
}
