//! Tracks which writers the current thread works for.
//!
//! A *writer* is a thread that holds a *turn*, which is a store's write lock. A thread works for a
//! writer if it is that writer, or if it runs a parallel query that the writer waits for.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use super::lock::lock;

/// The writers that wait for the query that a *dedicated pool* is running, outermost first. Such a
/// pool is lent to one writer's parallel query, and runs nothing else. There are several if a
/// query's closure updates another store and runs a query there.
pub type WaitingWriters = Arc<Mutex<Vec<ThreadId>>>;

thread_local! {
    /// How many turns this thread holds.
    static TURNS_HELD: Cell<usize> = const { Cell::new(0) };
    /// The list that this thread shares with its pool. Only the threads of a dedicated pool have
    /// one, and they set it as they start.
    pub static WAITING_WRITERS: RefCell<Option<WaitingWriters>> = const { RefCell::new(None) };
}

/// Marks the current thread as a writer until it is dropped. The raw pointer makes the guard
/// `!Send`, so that it is dropped on the thread that it marks.
pub struct WriterGuard(PhantomData<*const ()>);

impl WriterGuard {
    /// Counts one more turn for this thread. A store calls it as the thread takes its turn.
    pub fn begin() -> Self {
        TURNS_HELD.set(TURNS_HELD.get() + 1);
        Self(PhantomData)
    }

    /// Whether the current thread holds a turn at any store.
    #[cfg(feature = "rayon")]
    pub fn is_held() -> bool {
        TURNS_HELD.get() > 0
    }
}

impl Drop for WriterGuard {
    fn drop(&mut self) {
        TURNS_HELD.set(TURNS_HELD.get() - 1);
    }
}

/// Whether `writer` is this thread, or waits for a query that this thread runs. If so, this thread
/// must not wait for that writer's turn to end, or it would deadlock.
pub fn works_for(writer: ThreadId) -> bool {
    writer == thread::current().id() || waiting_writers().contains(&writer)
}

/// The writers that wait for the query that this thread is running.
pub fn waiting_writers() -> Vec<ThreadId> {
    // A destructor may write to a store after this thread's locals have been destroyed.
    match WAITING_WRITERS.try_with(|cell| cell.borrow().clone()) {
        Ok(Some(writers)) => lock(&writers).clone(),
        _ => Vec::new(),
    }
}
