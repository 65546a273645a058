//! Lets writers take turns, and wakes those who wait for one to end.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::threads::{Seat, Writing, works_for};

/// How long a turn may take before the pool that waits for it is kept going.
const PATIENCE: Duration = Duration::from_millis(20);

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
    waiting: VecDeque<Waiter>,
    /// How many turns have ended.
    ended: u64,
    /// The turn, by that count, during which a waiter is running its pool's jobs. It then goes from
    /// job to job without a pause.
    stalled: Option<u64>,
}

struct Waiter {
    thread: ThreadId,
    signal: Arc<Condvar>,
    is_in_a_pool: bool,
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
        let me = thread::current().id();
        let mut queue = self.queue();
        if queue.holder.is_some_and(works_for) {
            drop(queue);
            panic!(
                "a store was written to from inside its own `update`, which would wait for itself \
                 forever: edit the draft that the closure was given. A rayon call of your own in \
                 the closure can cause this too, as the reference for `Store` explains"
            );
        }
        if queue.holder.is_some() {
            queue = self.wait_for_turn(me, queue);
        }
        queue.holder = Some(me);
        Turn { turns: self, _writing: Writing::begin() }
    }

    /// Returns once the turn has been passed to this thread, or is nobody's.
    fn wait_for_turn<'a>(
        &'a self,
        me: ThreadId,
        mut queue: MutexGuard<'a, Queue>,
    ) -> MutexGuard<'a, Queue> {
        let seat = Seat::of_this_thread();
        let signal = Arc::<Condvar>::default();
        let waiter =
            || Waiter { thread: me, signal: Arc::clone(&signal), is_in_a_pool: seat.is_some() };
        let is_not_mine = |queue: &mut Queue| queue.holder != Some(me);
        queue.waiting.push_back(waiter());
        let Some(seat) = seat.filter(|seat| seat.index == 0) else {
            return signal.wait_while(queue, is_not_mine).unwrap_or_else(PoisonError::into_inner);
        };
        loop {
            let turn = queue.ended;
            if queue.stalled != Some(turn) {
                let waited = signal.wait_timeout_while(queue, PATIENCE, is_not_mine);
                queue = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
            if queue.holder == Some(me) {
                return queue;
            }
            let waiting_in_pools =
                queue.waiting.iter().filter(|waiter| waiter.is_in_a_pool).count();
            if queue.ended != turn || waiting_in_pools < seat.pool_size {
                queue.stalled = None;
                continue;
            }
            // It gives up its place meanwhile, since the job may want a turn too.
            queue.stalled = Some(turn);
            queue.waiting.retain(|waiter| waiter.thread != me);
            drop(queue);
            let has_run_a_job = seat.run_a_job();
            queue = self.queue();
            if queue.holder.is_none() {
                return queue;
            }
            queue.waiting.push_front(waiter());
            if !has_run_a_job {
                queue.stalled = None;
            }
        }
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
        let next = queue.waiting.pop_front();
        queue.holder = next.as_ref().map(|waiter| waiter.thread);
        queue.ended += 1;
        drop(queue);
        if let Some(waiter) = next {
            waiter.signal.notify_one();
        }
        self.turns.turn_ended.notify_all();
    }
}
