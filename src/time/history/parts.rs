//! A history as a file has it.

use std::collections::BTreeMap;

use super::step::Revision;
use super::tree::StepTree;
use crate::world::World;

/// One tree of steps, each with a number.
pub struct Parts<T> {
    /// Each with its parent, which comes before it, and its label, world and value.
    pub steps: Vec<(u64, Option<u64>, String, World, T)>,
    /// Each becomes the one to redo, in turn, if it is there.
    pub preferred: Vec<u64>,
    pub current: u64,
    /// That of the current step, with an allocator that has seen all steps.
    pub world: World,
    pub saved: Option<u64>,
}

impl<T> Parts<T> {
    /// The tree, the current step and its world, and the saved step.
    pub(super) fn assemble(self) -> (StepTree<T>, Revision, World, Revision) {
        let mut tree = StepTree::new();
        let mut revisions = BTreeMap::new();
        for (number, parent, label, world, value) in self.steps {
            let revision = tree.add(parent.map(|it| revisions[&it]), label, world, value);
            revisions.insert(number, revision);
        }
        self.preferred.iter().filter_map(|it| revisions.get(it)).for_each(|&it| tree.prefer(it));
        let saved = self.saved.and_then(|it| revisions.get(&it).copied());
        (tree, revisions[&self.current], self.world, saved.unwrap_or_else(Revision::next))
    }
}
