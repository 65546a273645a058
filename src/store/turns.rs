//! The write lock of a store, which writers get in order of arrival.
//!
//! A *turn* is one writer's hold on the lock. Other threads can also wait for turns to end, which
//! is how they wait for a new version.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::threads::{RayonWorker, WriterGuard, lock, works_for};

/// How long a turn may last before a waiting rayon thread suspects that the turn is waiting for the
/// thread's own pool. It is long enough that an ordinary update ends first.
const STALL_TIMEOUT: Duration = Duration::from_millis(20);

/// A first-come, first-served lock, so that a busy simulation cannot starve another writer.
#[derive(Default)]
pub struct Turns {
    queue: Mutex<TurnQueue>,
    /// Wakes the threads that wait for a new version. Each waiting writer has its own signal
    /// instead, so that the end of a turn wakes only the next writer.
    turn_ended: Condvar,
}

/// The state of the lock. No user code runs while its mutex is held.
#[derive(Default)]
struct TurnQueue {
    /// The thread whose turn it is.
    holder: Option<ThreadId>,
    /// The waiting writers, in order of arrival.
    waiting: VecDeque<Waiter>,
    /// How many threads wait for a new version. Without any, the end of a turn needs no system
    /// call.
    watchers: usize,
    /// How many turns have ended. It also serves as the number of the current turn.
    ended: u64,
    /// The number of the turn that has *stalled*: it has lasted so long, with a whole rayon pool
    /// waiting, that a waiter has begun to run the pool's jobs. During that turn the waiter goes
    /// from job to job without waiting for [`STALL_TIMEOUT`] again.
    stalled_turn: Option<u64>,
}

/// A writer that waits for its turn.
struct Waiter {
    thread: ThreadId,
    /// Notified when the turn is passed to this writer.
    signal: Arc<Condvar>,
    /// Whether the thread belongs to a rayon pool.
    is_in_a_pool: bool,
}

/// The right to publish. Dropping it passes the turn to the next writer.
pub struct Turn<'a> {
    turns: &'a Turns,
    /// Marks this thread as a writer, so that its parallel queries get a pool of their own.
    _writer: WriterGuard,
}

impl Turns {
    /// Waits for this thread's turn.
    ///
    /// Panics if that would deadlock, because the current turn belongs to this thread or waits for
    /// a query that this thread runs.
    #[track_caller]
    pub fn take(&self) -> Turn<'_> {
        let me = thread::current().id();
        let mut queue = lock(&self.queue);
        if queue.holder.is_some_and(works_for) {
            // Unlock first, so that the panic does not poison the mutex.
            drop(queue);
            panic!(
                "a store or a shared history was written to from inside its own `update` or edit, which \
                 would wait for itself forever: edit the draft that the closure was given. A rayon call of your own in \
                 the closure can cause this too, as the reference for `Store` explains"
            );
        }
        if queue.holder.is_some() {
            queue = self.wait_for_turn(me, queue);
        }
        queue.holder = Some(me);
        Turn { turns: self, _writer: WriterGuard::begin() }
    }

    /// Joins the queue, and returns once the turn has been passed to this thread or is free.
    ///
    /// If every thread of a rayon pool waits here, the current turn may itself be waiting for a job
    /// in that pool. The pool's first thread therefore runs the pool's jobs while it waits.
    fn wait_for_turn<'a>(
        &'a self,
        me: ThreadId,
        mut queue: MutexGuard<'a, TurnQueue>,
    ) -> MutexGuard<'a, TurnQueue> {
        let worker = RayonWorker::of_this_thread();
        let signal = Arc::<Condvar>::default();
        let waiter =
            || Waiter { thread: me, signal: Arc::clone(&signal), is_in_a_pool: worker.is_some() };
        let is_not_mine = |queue: &mut TurnQueue| queue.holder != Some(me);
        queue.waiting.push_back(waiter());
        // Only the first thread of a rayon pool runs jobs. Any other thread simply blocks.
        let Some(worker) = worker.filter(|worker| worker.index == 0) else {
            return signal.wait_while(queue, is_not_mine).unwrap_or_else(PoisonError::into_inner);
        };
        loop {
            let turn = queue.ended;
            if queue.stalled_turn != Some(turn) {
                let waited = signal.wait_timeout_while(queue, STALL_TIMEOUT, is_not_mine);
                queue = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
            if queue.holder == Some(me) {
                return queue;
            }
            let waiting_in_pools =
                queue.waiting.iter().filter(|waiter| waiter.is_in_a_pool).count();
            // There is no stall if turns are still ending, or if the pool has a thread left to run
            // its jobs.
            if queue.ended != turn || waiting_in_pools < worker.pool_size {
                queue.stalled_turn = None;
                continue;
            }
            // Leave the queue while running a job, since the job may want a turn too.
            queue.stalled_turn = Some(turn);
            queue.waiting.retain(|waiter| waiter.thread != me);
            drop(queue);
            let has_run_a_job = worker.run_a_job();
            queue = lock(&self.queue);
            if queue.holder.is_none() {
                return queue;
            }
            // Rejoin at the front, since this thread has already waited.
            queue.waiting.push_front(waiter());
            // With no job to run, go back to sleeping rather than spin.
            if !has_run_a_job {
                queue.stalled_turn = None;
            }
        }
    }

    /// Waits until `done` returns `true` or `timeout` passes, checking each time that a turn ends.
    ///
    /// Returns at once if the current turn is this thread's own, or waits for a query that this
    /// thread runs, since that turn cannot end. The caller must check for itself whether it is
    /// done.
    pub fn wait_until(&self, timeout: Duration, done: impl Fn() -> bool) {
        let mut queue = lock(&self.queue);
        if !queue.holder.is_some_and(works_for) {
            queue.watchers += 1;
            let waited = self.turn_ended.wait_timeout_while(queue, timeout, |_| !done());
            waited.unwrap_or_else(PoisonError::into_inner).0.watchers -= 1;
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.turns.queue);
        // Hand the turn over directly, so that a newcomer cannot overtake the queue.
        let next = queue.waiting.pop_front();
        queue.holder = next.as_ref().map(|waiter| waiter.thread);
        queue.ended += 1;
        let is_watched = queue.watchers > 0;
        drop(queue);
        if let Some(waiter) = next {
            waiter.signal.notify_one();
        }
        if is_watched {
            self.turns.turn_ended.notify_all();
        }
    }
}
