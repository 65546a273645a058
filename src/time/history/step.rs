//! A [`Step`] is one version in an undo history, and a [`Revision`] identifies it.

use std::sync::Weak;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::world::World;

/// Identifies one [`Step`] of a [`History`](crate::History). A later commit has a greater revision,
/// and no two commits in a process have the same revision, even in different histories.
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
    /// A revision that is greater than all that this process has made so far.
    pub(super) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// One version in a [`History`](crate::History), as a history panel lists it. `T` is the type of
/// the [`value`](Self::value) that you keep with each step.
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
    /// A redo goes to the last child.
    pub(super) children: Vec<Revision>,
    pub(super) label: Box<str>,
    pub(super) world: World,
    pub(super) value: T,
    /// `None` unless an [`Author`](crate::Author) made the step.
    pub(super) authorship: Option<Authorship>,
}

/// Tells an author from all others in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AuthorId(u64);

impl AuthorId {
    pub fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Which author made a step, and why.
#[derive(Clone, Debug)]
pub(super) struct Authorship {
    pub author: AuthorId,
    pub role: Role,
    /// Marks the step of a gesture that may still be moved or replaced. The author holds the strong
    /// pointer for as long as the gesture is open, so dropping an author ends its gesture.
    pub gesture: Option<Weak<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Edit,
    /// It takes back the author's last edit or redo that was in effect.
    Undo,
    /// It takes back the author's last undo that was in effect.
    Redo,
}

impl<T> Step<T> {
    /// The revision that identifies this step.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The step that an undo goes to from here. `None` for the oldest step.
    pub fn parent(&self) -> Option<Revision> {
        self.parent
    }

    /// The label that the step was committed with. The step that a history starts with has an empty
    /// label.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The world that was committed. If a later [edit](crate::History::edit) changed only what `==`
    /// ignores, such as `0.0` to `-0.0`, it made no step of its own, and this world includes it.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The data that you keep with this step, such as a selection. A commit clones it from the step
    /// that was current, and [`History::value_mut`](crate::History::value_mut) changes it while
    /// this step is current.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// The steps that were committed on top of this one. A redo goes to the last of them.
    pub fn children(&self) -> &[Revision] {
        &self.children
    }

    /// An estimate of the bytes that the step takes, apart from the contents of its world. It
    /// counts towards the history's byte limit.
    pub(super) fn overhead(&self) -> usize {
        // The first term is the step's entry in a `BTreeMap`, whose nodes use about 6 of their 11
        // places when filled in order. The second is `children`, since a `Vec` first allocates room
        // for 4.
        size_of::<(Revision, Self)>() * 11 / 6 + size_of::<[Revision; 4]>() + self.label.len()
    }
}
