//! The tree of steps behind an undo history, and the rule for evicting steps when it is over a
//! limit.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::step::{Revision, Step};
use super::touches::Touches;
use crate::world::{Budget, Weights, World};

/// The steps of a history. They refer to each other by revision rather than by pointer, so a tree
/// of any depth is dropped without recursion. `T` is the user's value in each step.
///
/// A step's *redo target* is the child that a redo goes to, which is the last of its children.
#[derive(Clone, Debug)]
pub struct StepTree<T> {
    /// All steps, oldest first. A parent is older than its children, so the first step is the root.
    steps: BTreeMap<Revision, Step<T>>,
    /// The steps that have no children.
    leaves: BTreeSet<Revision>,
    /// The sum of [`Step::overhead`] over all steps.
    overhead: usize,
    /// How many steps to keep besides the current one.
    pub step_limit: Option<usize>,
    /// The byte limit, and under a limit, a running count of the bytes in the steps' worlds. The
    /// history adds its current world to that count.
    pub budget: Budget,
    /// A log of the steps that have changed most recently, for keeping a file up to date.
    pub touches: Touches,
}

impl<T> StepTree<T> {
    pub fn new() -> Self {
        Self {
            steps: BTreeMap::new(),
            leaves: BTreeSet::new(),
            overhead: 0,
            step_limit: None,
            budget: Budget::default(),
            touches: Touches::default(),
        }
    }

    pub fn get(&self, revision: Revision) -> Option<&Step<T>> {
        self.steps.get(&revision)
    }

    /// A step for writing, which is logged as changed. Panics if there is no such step.
    pub fn get_mut(&mut self, revision: Revision) -> &mut Step<T> {
        self.touches.note(revision);
        self.steps.get_mut(&revision).expect("the step is kept")
    }

    /// All steps, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Step<T>> + ExactSizeIterator {
        self.steps.values()
    }

    /// Adds a step under a new revision, and makes it the redo target of its parent.
    pub fn add(
        &mut self,
        parent: Option<Revision>,
        label: String,
        world: World,
        value: T,
    ) -> Revision {
        let revision = Revision::next();
        if let Some(parent) = parent {
            self.get_mut(parent).children.push(revision);
            self.leaves.remove(&parent);
        }
        let step = Step {
            revision,
            parent,
            children: Vec::new(),
            label: label.into(),
            world,
            value,
            authorship: None,
        };
        self.budget.hold(&step.world);
        self.overhead += step.overhead();
        self.leaves.insert(revision);
        self.steps.insert(revision, step);
        self.touches.note(revision);
        revision
    }

    /// Removes a step, which must be a leaf, or a root with one child, so that the tree stays
    /// connected.
    pub fn remove(&mut self, revision: Revision) {
        let step = self.steps.remove(&revision).expect("the step is kept");
        self.touches.note(revision);
        self.budget.release(&step.world);
        self.overhead -= step.overhead();
        self.leaves.remove(&revision);
        for &child in &step.children {
            self.get_mut(child).parent = None;
        }
        if let Some(parent) = step.parent {
            let siblings = &mut self.get_mut(parent).children;
            siblings.retain(|&sibling| sibling != revision);
            if siblings.is_empty() {
                self.leaves.insert(parent);
            }
        }
    }

    /// Replaces the world of a step.
    pub fn set_world(&mut self, revision: Revision, world: World) {
        // Holding before releasing means that only the pages that differ are visited.
        self.budget.hold(&world);
        let old = mem::replace(&mut self.get_mut(revision).world, world);
        self.budget.release(&old);
    }

    /// Makes a step the redo target of its parent, by moving it to the end of the parent's
    /// children.
    pub fn prefer(&mut self, revision: Revision) {
        if let Some(parent) = self.steps[&revision].parent {
            let siblings = &mut self.get_mut(parent).children;
            let at = siblings.iter().rposition(|&sibling| sibling == revision);
            siblings[at.expect("a parent lists its child")..].rotate_left(1);
        }
    }

    /// Evicts steps until the limits are met, or only `current` remains. Each time it evicts the
    /// oldest step that can go without splitting the tree: the root if it has one child, or else a
    /// leaf.
    pub fn trim(&mut self, current: Revision) {
        while self.step_limit.is_some_and(|limit| self.steps.len() - 1 > limit)
            || self.budget.is_exceeded(self.overhead)
        {
            let root = self.iter().next().filter(|root| root.children.len() == 1);
            let mut ends = root.map(Step::revision).into_iter().chain(self.leaves.iter().copied());
            let Some(oldest) = ends.find(|&end| end != current) else { return };
            self.remove(oldest);
        }
    }

    /// Sets the byte limit. `current` is the history's current world, which counts beside the
    /// steps.
    pub fn set_byte_limit(&mut self, limit: Option<usize>, current: &World) {
        self.budget.set(limit, self.steps.values().map(Step::world).chain([current]));
    }

    /// Sets how the memory that values own is counted. `current` counts beside the steps.
    pub fn set_weights(&mut self, weights: Weights, current: &World) {
        self.budget.set_weights(weights, self.steps.values().map(Step::world).chain([current]));
    }

    /// The bytes that the steps and the world `current` hold, counting shared memory once.
    pub fn heap_bytes(&self, current: &World) -> usize {
        let worlds = self.iter().map(Step::world).chain([current]);
        self.budget.bytes(worlds).saturating_add(self.overhead)
    }
}
