//! What saving and loading an undo history need from it, beyond its public methods.

use std::collections::BTreeMap;

use super::History;
use super::step::{AuthorId, Authorship, Revision, Role, Step};
use super::touches::Touches;
use super::tree::StepTree;
use crate::world::World;

/// A history as it was read from a file. A [`Revision`] means nothing outside its process, so steps
/// are identified by the numbers that the file gives them.
pub struct LoadedHistory<T> {
    /// In ascending order of their numbers, so that a parent comes before its children.
    pub steps: Vec<LoadedStep<T>>,
    /// The steps that a redo from their parents goes to. Of two siblings, the one listed later
    /// wins. A number that is not in `steps` is ignored.
    pub preferred: Vec<u64>,
    /// The current step, which must be in `steps`.
    pub current: u64,
    /// The world of the current step, with an id allocator that never issues an id that any step
    /// has used.
    pub world: World,
    /// The step that was last marked as saved, if any.
    pub saved: Option<u64>,
}

/// One step of a [`LoadedHistory`]. It refers to its parent and its author by their numbers.
pub struct LoadedStep<T> {
    pub number: u64,
    pub parent: Option<u64>,
    pub label: String,
    pub author: Option<u64>,
    pub world: World,
    pub value: T,
}

impl<T> LoadedHistory<T> {
    /// Builds the history, giving each step a new revision.
    pub fn into_history(self) -> History<T> {
        let mut tree = StepTree::new();
        let mut revisions = BTreeMap::new();
        // No `Author` of this process gets these ids. They only serve the next save.
        let mut authors = BTreeMap::new();
        for LoadedStep { number, parent, label, author, mut world, value } in self.steps {
            world.prefer_unique_ids(true);
            let revision = tree.add(parent.map(|parent| revisions[&parent]), label, world, value);
            revisions.insert(number, revision);
            tree.get_mut(revision).authorship = author.map(|author| Authorship {
                author: *authors.entry(author).or_insert_with(AuthorId::next),
                role: Role::Edit,
                gesture: None,
            });
        }
        for &revision in self.preferred.iter().filter_map(|number| revisions.get(number)) {
            tree.prefer(revision);
        }
        // If the saved step is gone, a revision that no step has makes every step count as
        // modified.
        let saved = self.saved.and_then(|number| revisions.get(&number).copied());
        let saved = saved.unwrap_or_else(Revision::next);
        let revision = revisions[&self.current];
        let mut current = self.world;
        current.prefer_unique_ids(true);
        History { tree, revision, current, saved, gesture: None, prefers_unique_ids: true }
    }
}

impl<T> History<T> {
    /// The revision that was last marked as saved. It may belong to no step.
    pub(crate) fn saved(&self) -> Revision {
        self.saved
    }

    /// The log of the steps that have changed most recently, so that a recorder need not compare
    /// all steps with its file.
    pub(crate) fn touches(&self) -> &Touches {
        &self.tree.touches
    }
}

impl<T> Step<T> {
    pub(crate) fn author(&self) -> Option<AuthorId> {
        self.authorship.as_ref().map(|authorship| authorship.author)
    }
}
