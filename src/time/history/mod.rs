//! Undo and redo, as a tree.

#[cfg(feature = "files")]
mod parts;
mod step;
mod touches;
mod tree;

use std::convert::Infallible;
use std::mem;

#[cfg(feature = "files")]
pub(crate) use parts::Parts;
pub use step::{Revision, Step};
#[cfg(feature = "files")]
pub(crate) use touches::{Moment, Touches};

use self::tree::StepTree;
use crate::world::{Draft, Weights, World};

/// Labelled undo and redo over worlds. A step holds only the pages that it changed.
///
/// The steps form a tree: a commit after an undo keeps the abandoned branch, and
/// [`jump`](Self::jump) goes anywhere. Going back does not rewind the allocator, so a new entity
/// never takes an undone one's id or GUID. Each step also holds a [`value`](Self::value) of yours.
///
/// A move costs the spawns and despawns between the two versions, whatever their size. Other
/// methods take O(log s) among `s` steps, unless they say otherwise.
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
    revision: Revision,
    /// The world of `revision`, with an allocator that has seen all steps.
    current: World,
    saved: Revision,
    gesture: Option<Gesture>,
}

#[derive(Clone, Debug)]
struct Gesture {
    label: String,
    start: Revision,
}

impl History {
    /// A history that starts at `world`, counts as saved, and has no limit.
    pub fn new(world: World) -> Self {
        Self::with_value(world, ())
    }
}

#[cfg(feature = "files")]
impl<T> Parts<T> {
    pub fn into_history(self) -> History<T> {
        let (tree, revision, current, saved) = self.assemble();
        History { tree, revision, current, saved, gesture: None }
    }
}

/// Making steps.
impl<T: Clone> History<T> {
    /// Like [`new`](History::new), with a value for the first step. Each new step starts with a
    /// clone of the last one's.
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
    pub fn with_value(world: World, value: T) -> Self {
        let mut tree = StepTree::new();
        let revision = tree.add(None, String::new(), world.clone(), value);
        Self { tree, revision, current: world, saved: revision, gesture: None }
    }

    /// Makes `world` the current version, as a step that can be undone. Costs the ids that it has
    /// issued, and under a byte limit the pages that it has changed.
    ///
    /// ```
    /// use stillframe::{History, World};
    ///
    /// let mut history = History::new(World::new());
    /// let planned = history.current().edit(|draft| _ = draft.spawn(("lamp",)));
    /// history.commit("Add lamp", planned);
    /// assert_eq!(history.undo_label(), Some("Add lamp"));
    /// ```
    pub fn commit(&mut self, label: impl Into<String>, mut world: World) -> Revision {
        world.state_mut().skip_ids_of(self.current.state());
        let (label, parent) = match &self.gesture {
            Some(gesture) => (gesture.label.clone(), gesture.start),
            None => (label.into(), self.revision),
        };
        let revision = self.tree.add(Some(parent), label, world.clone(), self.value().clone());
        let previous = self.arrive(revision, world);
        if previous != parent {
            self.tree.remove(previous);
        }
        self.trim();
        revision
    }

    /// Commits what `f` makes of the current version. If that is equal to it there is no step, and
    /// this returns `None`.
    ///
    /// An edit that `==` ignores, such as from `0.0` to `-0.0`, then becomes part of the current
    /// step, and counts as [a modification](Self::is_modified) if `Debug` shows it. To make it a
    /// step that can be undone, [`commit`](Self::commit) it.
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
    /// That of `f`. The history is then as it was.
    pub fn try_edit<R, E>(
        &mut self,
        label: impl Into<String>,
        f: impl FnOnce(&mut Draft) -> Result<R, E>,
    ) -> Result<(Option<Revision>, R), E> {
        let mut draft = self.current.draft();
        let result = f(&mut draft)?;
        if *draft != self.current {
            return Ok((Some(self.commit(label, draft.finish())), result));
        }
        if draft.address() != self.current.address() {
            self.amend(draft.finish());
            self.trim();
        }
        Ok((None, result))
    }
}

/// Reading and moving.
impl<T> History<T> {
    /// The current version. O(1).
    pub fn current(&self) -> &World {
        &self.current
    }

    /// The name of the current step. O(1).
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// Your value at the current step, such as a selection. Undo and redo bring it back.
    pub fn value(&self) -> &T {
        &self.here().value
    }

    /// The same for writing. That makes no step and is no modification.
    pub fn value_mut(&mut self) -> &mut T {
        &mut self.tree.get_mut(self.revision).value
    }

    /// Goes to the parent of the current step. `None` at the oldest.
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
        self.tree.prefer(self.revision);
        self.jump(self.here().parent?)
    }

    /// Goes to the child that was last committed or undone. `None` if there is no child.
    pub fn redo(&mut self) -> Option<&World> {
        self.end_gesture();
        self.jump(*self.here().children.last()?)
    }

    /// Goes to any step. `None` if it is no longer kept.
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
        self.tree.get(revision)?;
        self.close_gesture();
        if self.tree.get(revision).is_some() {
            self.move_to(revision);
        }
        self.trim();
        Some(&self.current)
    }

    /// The label of the step that [`undo`](Self::undo) would take back.
    pub fn undo_label(&self) -> Option<&str> {
        self.here().parent.map(|_| self.here().label())
    }

    /// The label of the step that [`redo`](Self::redo) would make again.
    pub fn redo_label(&self) -> Option<&str> {
        self.step(*self.here().children.last()?).map(Step::label)
    }

    /// The step of this name, if it is still kept.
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

    /// Notes which revision the file holds. That need not be the current one, when a save ends
    /// late.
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

    /// Whether the current step is another than the saved one, or has been edited since. O(1).
    pub fn is_modified(&self) -> bool {
        self.revision != self.saved
    }

    #[cfg(feature = "files")]
    pub(crate) fn saved(&self) -> Revision {
        self.saved
    }

    #[cfg(feature = "files")]
    pub(crate) fn touches(&self) -> &Touches {
        &self.tree.touches
    }

    fn here(&self) -> &Step<T> {
        self.tree.get(self.revision).expect("the current step is kept")
    }

    fn move_to(&mut self, revision: Revision) {
        let mut world = self.tree.get_mut(revision).world.clone();
        world.state_mut().resume_ids_after(self.current.state());
        self.arrive(revision, world);
    }

    /// Takes the values of a world that is equal to the current one. The step waits for the end of
    /// a gesture, which may yet be cancelled.
    fn amend(&mut self, equal: World) {
        let in_place_of = |old: &World| {
            let mut new = equal.clone();
            new.state_mut().issue_ids_as(old.state());
            new
        };
        if self.gesture.is_none() {
            let step = &self.here().world;
            if !self.is_modified() && step.diff(&equal).has_edit_that_equality_ignores() {
                // No step is what the file holds.
                self.saved = Revision::next();
            }
            self.tree.set_world(self.revision, in_place_of(&self.here().world));
        }
        self.arrive(self.revision, in_place_of(&self.current));
    }

    /// Returns the revision that it left.
    fn arrive(&mut self, revision: Revision, world: World) -> Revision {
        self.tree.budget.hold(&world);
        self.tree.budget.release(&self.current);
        let _left = mem::replace(&mut self.current, world);
        mem::replace(&mut self.revision, revision)
    }
}

/// Gestures.
impl<T> History<T> {
    /// From now on all commits become one step with this label, as for a drag.
    ///
    /// Each still has a revision of its own, until the next replaces it. Limits wait for the end of
    /// the gesture. Undo, redo, a jump or another gesture end it.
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
        self.gesture = Some(Gesture { label: label.into(), start: self.revision });
    }

    /// Ends the gesture, if one is open, and returns its step. It leaves none if the world is equal
    /// to that at its start, which costs a comparison.
    pub fn end_gesture(&mut self) -> Option<Revision> {
        let step = self.close_gesture();
        self.trim();
        step
    }

    /// Goes back to where the open gesture began, if there is one, and leaves no step of it.
    pub fn cancel_gesture(&mut self) {
        if let Some(gesture) = self.gesture.take() {
            self.retract_to(gesture.start);
        }
        self.trim();
    }

    fn close_gesture(&mut self) -> Option<Revision> {
        let start = self.gesture.take()?.start;
        let last = self.current.clone();
        if self.step(start).is_some_and(|step| step.world == last) {
            self.retract_to(start);
        }
        if last.address() != self.here().world.address() {
            self.amend(last);
        }
        (self.revision != start).then_some(self.revision)
    }

    fn retract_to(&mut self, start: Revision) {
        let step = self.revision;
        self.move_to(start);
        if step != start {
            self.tree.remove(step);
        }
    }
}

/// Limits. The oldest step goes first, or where the tree forks there, the oldest tip of a branch.
/// The current step always stays.
impl<T> History<T> {
    /// Keeps at most `steps` steps beside the current one from now on, or all if `None`.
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
    /// alone is larger. Setting a first limit walks all steps; after that a commit costs what it
    /// changed.
    pub fn set_byte_limit(&mut self, bytes: Option<usize>) {
        self.tree.set_byte_limit(bytes, &self.current);
        self.trim();
    }

    /// Counts what values own by these weights from now on. Under a byte limit it walks all steps.
    pub fn set_weights(&mut self, weights: Weights) {
        self.tree.set_weights(weights, &self.current);
        self.trim();
    }

    /// What all steps hold, by the [weights](Self::set_weights), and each shared page once. O(1)
    /// under a byte limit, and otherwise linear in the result.
    pub fn heap_bytes(&self) -> usize {
        self.tree.heap_bytes(&self.current)
    }

    fn trim(&mut self) {
        if self.gesture.is_none() {
            self.tree.trim(self.revision);
        }
    }
}
