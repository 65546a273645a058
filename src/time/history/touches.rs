//! Which steps have changed lately, so that a recorder need not look at all of them.

#[cfg(feature = "files")]
use std::collections::BTreeSet;
use std::collections::VecDeque;

use super::step::Revision;

/// A recorder that falls further behind looks at all steps once.
const MAX_KEPT: usize = 128;

/// A moment in the life of one history. No other history has it, unless it was cloned afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment(Revision);

/// The latest steps that were added, changed or removed, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Touches(VecDeque<(Moment, Revision)>);

impl Touches {
    pub fn note(&mut self, step: Revision) {
        if self.0.len() == MAX_KEPT {
            self.0.pop_front();
        }
        self.0.push_back((Moment(Revision::next()), step));
    }

    #[cfg(feature = "files")]
    pub fn now(&self) -> Option<Moment> {
        self.0.back().map(|&(moment, _)| moment)
    }

    /// `None` if that moment is too long ago, or is another history's.
    #[cfg(feature = "files")]
    pub fn since(&self, earlier: Moment) -> Option<BTreeSet<Revision>> {
        let at = self.0.iter().rposition(|&(moment, _)| moment == earlier)?;
        Some(self.0.range(at + 1..).map(|&(_, step)| step).collect())
    }
}
