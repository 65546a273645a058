//! Undo and redo.

use std::collections::VecDeque;

use crate::world::World;

/// Names one version in a [`History`]. A later commit has a greater revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(u64);

/// Labelled undo and redo over worlds. A step holds only the pages that it changed.
///
/// Undo does not rewind the id allocator, so a new entity never takes an undone one's id.
///
/// ```
/// use stillframe::{History, World};
///
/// let mut history = History::new(World::new());
/// let mut draft = history.current().draft();
/// let lamp = draft.spawn(("lamp",));
/// history.commit("Add lamp", draft.finish());
///
/// assert!(!history.undo().unwrap().contains(lamp));
/// assert!(history.redo().unwrap().contains(lamp));
/// ```
#[derive(Clone, Debug)]
pub struct History {
    /// Oldest first, and never empty.
    steps: VecDeque<Step>,
    current: usize,
    last_revision: Revision,
    step_limit: usize,
}

#[derive(Clone, Debug)]
struct Step {
    label: String,
    world: World,
}

impl History {
    /// A history that starts at `world` and has no limit. O(1).
    pub fn new(world: World) -> Self {
        Self {
            steps: VecDeque::from([Step { label: String::new(), world }]),
            current: 0,
            last_revision: Revision(0),
            step_limit: usize::MAX,
        }
    }

    /// Keeps at most `steps` steps from now on, or all if `None`. The oldest go first, then those
    /// that could be redone. The current version always stays. O(1) per step dropped.
    pub fn set_step_limit(&mut self, steps: Option<usize>) {
        self.step_limit = steps.unwrap_or(usize::MAX);
        self.enforce_limit();
    }

    /// The current version. O(1).
    pub fn current(&self) -> &World {
        &self.steps[self.current].world
    }

    /// Makes `world` the current version, as a step that can be undone. The steps that could have
    /// been redone are dropped. Costs the ids that the step has issued.
    pub fn commit(&mut self, label: impl Into<String>, mut world: World) -> Revision {
        world.absorb_allocator(self.current());
        self.steps.truncate(self.current + 1);
        self.steps.push_back(Step { label: label.into(), world });
        self.current += 1;
        self.last_revision.0 += 1;
        self.enforce_limit();
        self.last_revision
    }

    /// Goes one step back. `None` at the oldest version. Costs the step's spawns and despawns.
    pub fn undo(&mut self) -> Option<&World> {
        self.go_to(self.current.checked_sub(1)?)
    }

    /// Goes one step forward. `None` at the newest version. Costs the step's spawns and despawns.
    pub fn redo(&mut self) -> Option<&World> {
        self.go_to(self.current + 1)
    }

    /// The label of the step that [`undo`](Self::undo) would take back. O(1).
    pub fn undo_label(&self) -> Option<&str> {
        (self.current > 0).then(|| &*self.steps[self.current].label)
    }

    /// The label of the step that [`redo`](Self::redo) would make again. O(1).
    pub fn redo_label(&self) -> Option<&str> {
        Some(&self.steps.get(self.current + 1)?.label)
    }

    fn go_to(&mut self, step: usize) -> Option<&World> {
        let later = self.current().clone();
        self.steps.get_mut(step)?.world.adopt_allocator(&later);
        self.current = step;
        Some(self.current())
    }

    fn enforce_limit(&mut self) {
        while self.steps.len() - 1 > self.step_limit {
            if self.current > 0 {
                self.current -= 1;
                self.steps.pop_front();
            } else {
                self.steps.pop_back();
            }
        }
    }
}
