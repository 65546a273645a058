//! Keeps each open gesture of a shared history one step, whatever others do meanwhile.
//!
//! The steps of the open gestures are the last ones on the path to the current step. Any other edit
//! is moved before them, so that a gesture can still replace its step, or be cancelled. An edit
//! that builds on what a gesture has done cannot be moved. It *cuts* the gesture: the step so far
//! is finished, and the gesture goes on in a new one.

use std::mem;
use std::thread;

use super::step::{AuthorId, Authorship, Revision, Step};
use super::{Gesture, History, is_no_step};
use crate::world::World;

/// Whose open gesture a step belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Gesturer {
    /// The history's own gesture, whose step is always the very last.
    History,
    Author(AuthorId),
}

/// One of the last steps, or a new one, while they are being put in order.
struct LooseStep<T> {
    /// The step's revision, for as long as the history has it unchanged.
    revision: Option<Revision>,
    label: String,
    world: World,
    /// `None` for a new step, which will clone the value of its parent.
    value: Option<T>,
    authorship: Option<Authorship>,
    /// `None` once the step is finished.
    gesturer: Option<Gesturer>,
}

impl<T> History<T> {
    /// Whether a gesture is open that another thread began.
    pub(super) fn has_foreign_gesture(&self) -> bool {
        self.gesture.as_ref().is_some_and(|gesture| gesture.thread != thread::current().id())
    }

    /// Calls `f`, which cannot add to, end or cancel a gesture that another thread began. If `f`
    /// changes the current step, that gesture is cut. If it begins a gesture, the other one is
    /// over.
    pub(super) fn apart_from_foreign_gesture<R>(&mut self, f: impl FnOnce(&mut Self) -> R) -> R {
        let foreign = if self.has_foreign_gesture() { self.gesture.take() } else { None };
        let before = self.revision;
        let result = f(self);
        if let Some(gesture) = foreign.filter(|_| self.gesture.is_none()) {
            let is_whole = self.revision == before && self.step(gesture.start).is_some();
            let start = if is_whole { gesture.start } else { self.revision };
            self.gesture = Some(Gesture { start, ..gesture });
        }
        result
    }
}

impl<T: Clone> History<T> {
    /// Commits an edit of the current world as a step before those of the open gestures, or as a
    /// further part of its author's own gesture.
    pub(super) fn commit_beside_gestures(
        &mut self,
        label: String,
        world: World,
        authorship: Option<Authorship>,
    ) {
        let gesturer = authorship.as_ref().and_then(gesturing_author);
        let step = LooseStep { revision: None, label, world, value: None, authorship, gesturer };
        self.rearrange(Some(step));
    }

    /// Moves the step of a gesture that has just ended before those of the open ones.
    pub(super) fn settle_gestures(&mut self) {
        self.rearrange(None);
    }

    /// The step of the author's open gesture, unless it has none or has just been cut.
    pub(super) fn gesture_step_of(&self, author: AuthorId) -> Option<&Step<T>> {
        let mut steps = self.gesture_steps().into_iter();
        steps.find(|step| self.gesturer_of(step) == Some(Gesturer::Author(author)))
    }

    fn rearrange(&mut self, new: Option<LooseStep<T>>) {
        let old = self.gesture_steps();
        let start = old.first().and_then(|step| step.parent).unwrap_or(self.revision);
        let mut steps = Vec::from_iter(old.into_iter().map(|step| self.loosen(step)).chain(new));
        // This runs the `Clone` and `==` of components, which may panic, so it changes nothing yet.
        put_in_order(&self.step(start).expect("it is a step's parent").world, &mut steps);

        let open = steps.split_off(steps.partition_point(|step| step.gesturer.is_none()));
        let unchanged = steps.iter().map_while(|step| step.revision);
        let last_kept = unchanged.last().unwrap_or(start);
        let own_gesture = self.gesture.take();
        while self.revision != last_kept {
            self.retract_to(self.current_step().parent.expect("`start` is an ancestor"));
        }
        for mut step in steps {
            // The mark of a gesture is what lets later edits pass a step.
            step.authorship.iter_mut().for_each(|authorship| authorship.gesture = None);
            match step.revision.filter(|&revision| revision <= last_kept) {
                Some(revision) => self.tree.get_mut(revision).authorship = step.authorship,
                None => self.add_loose(step),
            }
        }
        // The limits apply before the open steps come back, so each of those keeps its parent.
        self.trim();
        let mut own_start = self.revision;
        for step in open {
            let is_own = step.gesturer == Some(Gesturer::History);
            self.add_loose(step);
            own_start = if is_own { own_start } else { self.revision };
        }
        self.gesture = own_gesture.map(|gesture| Gesture { start: own_start, ..gesture });
    }

    /// The last steps, oldest first, as far back as they were made by gestures that are open or
    /// have just ended. A step that another branch hangs on cannot be moved, and ends the list.
    fn gesture_steps(&self) -> Vec<&Step<T>> {
        let mut steps = Vec::new();
        for step in self.path_from(self.revision) {
            let has_mark = step.authorship.as_ref().is_some_and(|by| by.gesture.is_some());
            let is_of_gesture = has_mark || self.gesturer_of(step).is_some();
            if !is_of_gesture || step.children.len() > usize::from(!steps.is_empty()) {
                break;
            }
            steps.push(step);
        }
        steps.reverse();
        steps
    }

    fn gesturer_of(&self, step: &Step<T>) -> Option<Gesturer> {
        let is_own =
            |gesture: &Gesture| step.revision == self.revision && step.revision != gesture.start;
        if self.gesture.as_ref().is_some_and(is_own) {
            return Some(Gesturer::History);
        }
        gesturing_author(step.authorship.as_ref()?)
    }

    fn loosen(&self, step: &Step<T>) -> LooseStep<T> {
        LooseStep {
            revision: Some(step.revision),
            label: step.label().into(),
            world: step.world.clone(),
            value: Some(step.value.clone()),
            authorship: step.authorship.clone(),
            gesturer: self.gesturer_of(step),
        }
    }

    fn add_loose(&mut self, step: LooseStep<T>) {
        let value = step.value.unwrap_or_else(|| self.value().clone());
        let revision = self.add_step(self.revision, step.label, step.world, value);
        self.tree.get_mut(revision).authorship = step.authorship;
    }
}

fn gesturing_author(authorship: &Authorship) -> Option<Gesturer> {
    let is_open = authorship.gesture.as_ref()?.strong_count() > 0;
    is_open.then_some(Gesturer::Author(authorship.author))
}

/// Puts the finished steps first and that of the history's own gesture last, and makes one step of
/// the parts of each gesture. `start` is the world before the first step.
fn put_in_order<T>(start: &World, steps: &mut Vec<LooseStep<T>>) {
    while let Some(late) = (1..steps.len()).find(|&position| must_move_back(steps, position)) {
        let early = late - 1;
        let before = steps[..early].last().map_or(start, |step| &step.world).clone();
        if steps[early].gesturer == steps[late].gesturer {
            steps[early].world = steps.remove(late).world;
            steps[early].revision = None;
            if !is_own_step(&before, &steps[early].world) {
                steps.remove(early);
            }
        } else if let Some(alone) = second_alone(&before, &steps[early].world, &steps[late].world) {
            steps[early].world = mem::replace(&mut steps[late].world, alone);
            steps.swap(early, late);
            steps[early].revision = None;
            steps[late].revision = None;
        } else {
            steps[early].gesturer = None;
        }
    }
}

/// Whether the step at `position` belongs before the one that precedes it, or is a part of it.
fn must_move_back<T>(steps: &[LooseStep<T>], position: usize) -> bool {
    match (steps[position - 1].gesturer, steps[position].gesturer) {
        (None, _) => false,
        (Some(Gesturer::History), _) | (_, None) => true,
        (_, gesturer) => steps[..position].iter().any(|earlier| earlier.gesturer == gesturer),
    }
}

/// The world that the second of two edits would have made without the first, or `None` if it builds
/// on the first.
fn second_alone(before: &World, first: &World, second: &World) -> Option<World> {
    let alone = World::merge(first, before, second).ok()?;
    // A merge has no conflict where the second edit takes back a part of the first, yet that part
    // would then be missing from its step.
    let is_whole = before.diff(&alone).differences().eq(first.diff(second).differences());
    (is_whole && alone.guid_policy() == second.guid_policy()).then_some(alone)
}

/// Whether an edit needs a step of its own among those of authors. Even one that `==` ignores does,
/// or it would be undone with another's step.
pub(super) fn is_own_step(before: &World, after: &World) -> bool {
    !is_no_step(before, after) || before.diff(after).has_edit_that_equality_ignores()
}
