//! A short log of which steps of a history have been *touched*: added, changed or removed.
//!
//! A recorder, which keeps a file up to date with a history, reads the log so that it need not
//! compare every step after each edit.

use std::collections::VecDeque;

use super::step::Revision;

/// How many touches the log keeps. One edit touches only a few steps, and a recorder that falls
/// further behind than this merely looks at all steps once.
const MAX_KEPT: usize = 128;

/// A position in the log of one history. It is drawn from the process-wide counter of revisions, so
/// no other history has the same moment, except a clone that was made afterwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment(Revision);

/// The most recent touches, oldest first: the moment of each, and the step that was touched.
#[derive(Clone, Debug, Default)]
pub struct Touches(VecDeque<(Moment, Revision)>);

impl Touches {
    /// Logs that `step` has been added, changed or removed.
    pub fn note(&mut self, step: Revision) {
        if self.0.len() == MAX_KEPT {
            self.0.pop_front();
        }
        self.0.push_back((Moment(Revision::next()), step));
    }
}

#[cfg(feature = "files")]
impl Touches {
    /// The moment of the latest touch.
    pub fn now(&self) -> Option<Moment> {
        self.0.back().map(|&(moment, _)| moment)
    }

    /// The steps that were touched after `earlier`. Returns `None` if that moment has dropped out
    /// of the log, or belongs to another history.
    pub fn since(&self, earlier: Moment) -> Option<std::collections::BTreeSet<Revision>> {
        let position = self.0.iter().rposition(|&(moment, _)| moment == earlier)?;
        Some(self.0.range(position + 1..).map(|&(_, step)| step).collect())
    }
}
