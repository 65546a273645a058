//! The steps of a history, and which of them go when there are too many.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::step::{Revision, Step};
use super::touches::Touches;
use crate::world::{Budget, Weights, World};

/// Steps refer to each other by revision, so a tree of any depth is dropped without recursion.
#[derive(Clone, Debug)]
pub struct StepTree<T> {
    steps: BTreeMap<Revision, Step<T>>,
    leaves: BTreeSet<Revision>,
    /// The sum of the steps' overheads.
    overhead: usize,
    pub step_limit: Option<usize>,
    pub budget: Budget,
    pub touches: Touches,
}

impl<T> StepTree<T> {
    pub fn new() -> Self {
        let (steps, leaves, budget, touches) = Default::default();
        Self { steps, leaves, overhead: 0, step_limit: None, budget, touches }
    }

    pub fn get(&self, revision: Revision) -> Option<&Step<T>> {
        self.steps.get(&revision)
    }

    pub fn get_mut(&mut self, revision: Revision) -> &mut Step<T> {
        self.touches.note(revision);
        self.steps.get_mut(&revision).expect("the step is kept")
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Step<T>> + ExactSizeIterator {
        self.steps.values()
    }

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
        let step =
            Step { revision, parent, children: Vec::new(), label: label.into(), world, value };
        self.budget.hold(&step.world);
        self.overhead += step.overhead();
        self.leaves.insert(revision);
        self.steps.insert(revision, step);
        self.touches.note(revision);
        revision
    }

    /// Takes out a leaf, or a root with one child.
    pub fn remove(&mut self, revision: Revision) -> Step<T> {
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
        step
    }

    pub fn set_world(&mut self, revision: Revision, world: World) {
        self.budget.hold(&world);
        let old = mem::replace(&mut self.get_mut(revision).world, world);
        self.budget.release(&old);
    }

    /// Makes a step the one that a redo from its parent goes to.
    pub fn prefer(&mut self, revision: Revision) {
        if let Some(parent) = self.steps[&revision].parent {
            let siblings = &mut self.get_mut(parent).children;
            let at = siblings.iter().rposition(|&sibling| sibling == revision);
            siblings[at.expect("a parent lists its child")..].rotate_left(1);
        }
    }

    /// Drops the oldest steps that can go without splitting the tree, but never `current`.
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

    pub fn set_byte_limit(&mut self, limit: Option<usize>, current: &World) {
        self.budget.set(limit, self.steps.values().map(Step::world).chain([current]));
    }

    pub fn set_weights(&mut self, weights: Weights, current: &World) {
        self.budget.set_weights(weights, self.steps.values().map(Step::world).chain([current]));
    }

    pub fn heap_bytes(&self, current: &World) -> usize {
        self.budget
            .bytes(self.iter().map(Step::world).chain([current]))
            .saturating_add(self.overhead)
    }
}
