//! One version in a history.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::world::World;

/// Names one [`Step`] of a [`History`](crate::History). A later commit has a greater revision,
/// and no two commits of a process have the same, even in different histories.
///
/// ```
/// use stillframe::{History, Revision, World};
///
/// let mut history = History::new(World::new());
/// let empty: Revision = history.revision();
/// history.edit("Add lamp", |draft| _ = draft.spawn(("lamp",)));
/// assert!(history.jump(empty).unwrap().is_empty());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(u64);

impl Revision {
    pub(super) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// One version in a [`History`](crate::History), as a history panel lists it.
///
/// ```
/// use stillframe::{History, World};
///
/// let mut history = History::new(World::new());
/// let root = history.revision();
/// history.edit("Add lamp", |draft| _ = draft.spawn(("lamp",)));
/// let step = history.step(history.revision()).unwrap();
/// assert_eq!((step.label(), step.parent()), ("Add lamp", Some(root)));
/// ```
#[derive(Clone, Debug)]
pub struct Step<T = ()> {
    pub(super) revision: Revision,
    pub(super) parent: Option<Revision>,
    /// The last is the one that a redo goes to.
    pub(super) children: Vec<Revision>,
    pub(super) label: Box<str>,
    pub(super) world: World,
    pub(super) value: T,
}

impl<T> Step<T> {
    /// The name of this step.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The step that an undo goes to from here. `None` for the oldest.
    pub fn parent(&self) -> Option<Revision> {
        self.parent
    }

    /// The label that it was committed with. That of the version a history starts at is empty.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The world that was committed, with any [later edit that left it
    /// equal](crate::History::edit).
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Your value, as it was when the history last left this step.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// The steps that were made from this one. A redo goes to the last.
    pub fn children(&self) -> &[Revision] {
        &self.children
    }

    /// What the step takes beside its world, in a map whose nodes are a little over half full.
    pub(super) fn overhead(&self) -> usize {
        size_of::<(Revision, Self)>() * 11 / 6 + size_of::<[Revision; 4]>() + self.label.len()
    }
}
