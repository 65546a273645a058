//! What each thread knows of the turns that wait for it.

use std::cell::{Cell, OnceCell};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

/// The writers that wait for a pool's present query, outermost first.
pub type Employers = Arc<Mutex<Vec<ThreadId>>>;

thread_local! {
    /// How many turns this thread holds.
    static TURNS: Cell<usize> = const { Cell::new(0) };
    /// Set on the threads of a pool, as they start.
    pub static EMPLOYERS: OnceCell<Employers> = const { OnceCell::new() };
}

/// Marks its thread as one that holds a turn, until it is dropped.
pub struct Writing(PhantomData<*const ()>);

impl Writing {
    pub fn begin() -> Self {
        TURNS.set(TURNS.get() + 1);
        Self(PhantomData)
    }

    #[cfg(feature = "rayon")]
    pub fn is_under_way() -> bool {
        TURNS.get() > 0
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        TURNS.set(TURNS.get() - 1);
    }
}

/// Whether `writer` is this thread, or waits for a query that this thread runs.
pub fn works_for(writer: ThreadId) -> bool {
    writer == thread::current().id() || employers().contains(&writer)
}

pub fn employers() -> Vec<ThreadId> {
    let list = |it: &Employers| it.lock().unwrap_or_else(PoisonError::into_inner).clone();
    // A destructor may write to a store after this thread's locals have gone.
    EMPLOYERS.try_with(|it| it.get().map(list)).ok().flatten().unwrap_or_default()
}
