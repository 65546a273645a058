//! The steps of *authors*, who each undo only their own edits.
//!
//! An author's undo is a new step that *reverts* an earlier one. Each step says who made it and
//! why, so an author has no stacks to keep. What it can undo is read from the steps that lead to
//! the current one, and stays right after a jump, an eviction or an undo of the whole history.

use std::iter::successors;

use super::gestures::is_own_step;
use super::step::{AuthorId, Authorship, Revision, Role, Step};
use super::{History, is_no_step};
use crate::change::{Conflict, MergeError, Side};
use crate::world::{Draft, World};

/// The label of an author's undo is this, followed by the label of the edit.
const UNDO_PREFIX: &str = "Undo ";

/// What an author's undo or redo would do.
pub struct Reversal {
    /// The step to revert.
    pub step: Revision,
    /// The label of the edit.
    pub label: String,
    /// The author and the role of the new step.
    pub authorship: Authorship,
}

/// Finding what to revert. Each method takes time linear in the steps that it passes.
impl<T> History<T> {
    /// The author's last edit or redo that is still in effect.
    pub(super) fn next_undo(&self, author: AuthorId) -> Option<Reversal> {
        let (step, _) = self.last_not_reverted(author, Role::Undo)?;
        let authorship = Authorship { author, role: Role::Undo, gesture: None };
        Some(Reversal { step: step.revision, label: step.label().into(), authorship })
    }

    /// The author's last undo that is still in effect, unless the author has edited since.
    pub(super) fn next_redo(&self, author: AuthorId) -> Option<Reversal> {
        let (step, role) = self.last_not_reverted(author, Role::Redo)?;
        (role == Role::Undo).then(|| Reversal {
            step: step.revision,
            label: step.label()[UNDO_PREFIX.len()..].into(),
            authorship: Authorship { author, role: Role::Redo, gesture: None },
        })
    }

    /// The author's last step that neither has the role `reverting`, nor has been reverted by a
    /// step with that role. Those pair up like brackets.
    fn last_not_reverted(&self, author: AuthorId, reverting: Role) -> Option<(&Step<T>, Role)> {
        let mut unpaired = 0_usize;
        for step in self.path_from(self.revision) {
            match step.authorship.as_ref().filter(|by| by.author == author).map(|by| by.role) {
                None => {}
                Some(role) if role == reverting => unpaired += 1,
                Some(_) if unpaired > 0 => unpaired -= 1,
                Some(role) => return Some((step, role)),
            }
        }
        None
    }

    /// A step and its ancestors, except for the oldest, which has no parent to go back to.
    pub(super) fn path_from(&self, last: Revision) -> impl Iterator<Item = &Step<T>> {
        let path = successors(self.step(last), |step| self.step(step.parent?));
        path.take_while(|step| step.parent.is_some())
    }
}

/// Making steps.
impl<T: Clone> History<T> {
    /// Makes a step of an undo or a redo. After an error nothing has changed.
    pub(super) fn revert(
        &mut self,
        Reversal { step, label, authorship }: Reversal,
        resolve: &mut dyn FnMut(&Conflict) -> Option<Side>,
    ) -> Result<(), MergeError> {
        let step = self.step(step).expect("the step was just found");
        let parent = step.parent.and_then(|parent| self.step(parent)).expect("it has a parent");
        let world = reverted(&self.current, [&parent.world, &step.world], resolve)?;
        let prefix = if authorship.role == Role::Undo { UNDO_PREFIX } else { "" };
        self.commit_beside_gestures(format!("{prefix}{label}"), world, Some(authorship));
        Ok(())
    }

    /// Keeps an edit of the current world, which an author or any thread has made.
    pub(super) fn keep_edit(&mut self, label: String, edited: Draft, by: Option<Authorship>) {
        let is_in_own_gesture =
            by.is_none() && self.gesture.is_some() && !self.has_foreign_gesture();
        let is_step = match by.as_ref().or(self.current_step().authorship.as_ref()) {
            Some(_) => is_own_step(&self.current, &edited),
            None => !is_no_step(&self.current, &edited),
        };
        if is_step && !is_in_own_gesture {
            self.commit_beside_gestures(label, edited.finish(), by);
        } else {
            self.edit(label, |draft| *draft = edited);
        }
    }
}

/// The `current` world without the step from `before` to `after`.
fn reverted(
    current: &World,
    [before, after]: [&World; 2],
    resolve: &mut dyn FnMut(&Conflict) -> Option<Side>,
) -> Result<World, MergeError> {
    // A merge needs one id policy, so a step's change of policy is taken back afterwards.
    let world =
        World::merge_with(after, current, &before.under_policy_of(current, current)?, resolve)?;
    if before.id_policy() != after.id_policy() && after.id_policy() == current.id_policy() {
        return world.under_policy_of(before, before);
    }
    Ok(world)
}
