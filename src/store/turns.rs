//! Lets writers take turns, and wakes those who wait for one to end.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

/// A first-come, first-served lock, so that a busy simulation cannot starve another writer.
#[derive(Default)]
pub struct Turns {
    /// The writers in order of arrival. The first has the turn.
    queue: Mutex<VecDeque<ThreadId>>,
    turn_ended: Condvar,
}

/// The right to publish, until it is dropped.
pub struct Turn<'a>(&'a Turns);

impl Turns {
    /// Waits for this thread's turn. Panics if it has the turn already.
    #[track_caller]
    pub fn take(&self) -> Turn<'_> {
        let me = thread::current().id();
        let mut queue = self.queue();
        if queue.front() == Some(&me) {
            drop(queue);
            panic!(
                "a store was written to from inside its own `update`, which would wait for itself \
                 forever: edit the draft that the closure was given"
            );
        }
        queue.push_back(me);
        drop(self.turn_ended.wait_while(queue, |queue| queue.front() != Some(&me)));
        Turn(self)
    }

    /// Waits until `done` holds, asking again each time that a turn ends.
    pub fn wait_until(&self, timeout: Duration, done: impl Fn() -> bool) {
        drop(self.turn_ended.wait_timeout_while(self.queue(), timeout, |_| !done()));
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<ThreadId>> {
        // No user code runs under this lock, so nothing poisons it.
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.queue().pop_front();
        self.0.turn_ended.notify_all();
    }
}
