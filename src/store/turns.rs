//! Lets writers take turns, and wakes those who wait for one to end.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::threads::{Writing, works_for};

/// A first-come, first-served lock, so that a busy simulation cannot starve another writer.
#[derive(Default)]
pub struct Turns {
    queue: Mutex<Queue>,
    /// For those who wait for a new version. Each writer has a signal of its own.
    turn_ended: Condvar,
}

#[derive(Default)]
struct Queue {
    holder: Option<ThreadId>,
    /// In order of arrival.
    waiting: VecDeque<(ThreadId, Arc<Condvar>)>,
}

/// The right to publish, until it is dropped.
pub struct Turn<'a> {
    turns: &'a Turns,
    _writing: Writing,
}

impl Turns {
    /// Waits for this thread's turn. Panics if the present turn waits for this thread.
    #[track_caller]
    pub fn take(&self) -> Turn<'_> {
        let (me, mut queue) = (thread::current().id(), self.queue());
        if queue.holder.is_some_and(works_for) {
            drop(queue);
            panic!(
                "a store was written to from inside its own `update`, which would wait for itself \
                 forever: edit the draft that the closure was given. A rayon call of your own in \
                 the closure can cause this too, as the reference for `Store` explains"
            );
        }
        if queue.holder.is_none() {
            queue.holder = Some(me);
        } else {
            let signal = Arc::<Condvar>::default();
            queue.waiting.push_back((me, Arc::clone(&signal)));
            drop(signal.wait_while(queue, |queue| queue.holder != Some(me)));
        }
        Turn { turns: self, _writing: Writing::begin() }
    }

    /// Waits until `done` holds, asking again each time that a turn ends. It gives up at once if
    /// the present turn waits for this thread.
    pub fn wait_until(&self, timeout: Duration, done: impl Fn() -> bool) {
        let queue = self.queue();
        if !queue.holder.is_some_and(works_for) {
            drop(self.turn_ended.wait_timeout_while(queue, timeout, |_| !done()));
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        // No user code runs under this lock, so nothing poisons it.
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut queue = self.turns.queue();
        let (next, signal) = queue.waiting.pop_front().unzip();
        queue.holder = next;
        drop(queue);
        if let Some(signal) = signal {
            signal.notify_one();
        }
        self.turns.turn_ended.notify_all();
    }
}
