//! Keeps a rayon pool going while all of its threads wait for their turn at a store.
//!
//! The update that they wait for may have handed work to that very pool. So one of them runs the
//! pool's jobs meanwhile. It is only one, so that nobody steals half of a job and then gets stuck
//! under another writer.

/// A job that is run meanwhile may be another writer, which waits and helps in turn. So there can be
/// as many frames on the stack as the pool has jobs. Each job gets at least so much of it, which is
/// half of what a rayon thread starts with.
#[cfg(feature = "rayon")]
const LEAST_STACK_BYTES: usize = 1 << 20;
#[cfg(feature = "rayon")]
const NEW_STACK_BYTES: usize = 16 << 20;

/// This thread's place in a rayon pool.
#[derive(Clone, Copy)]
pub struct Seat {
    pub index: usize,
    pub pool_size: usize,
}

#[cfg(feature = "rayon")]
impl Seat {
    pub fn of_this_thread() -> Option<Self> {
        Some(Self {
            index: rayon::current_thread_index()?,
            pool_size: rayon::current_num_threads(),
        })
    }

    /// Runs one job of the pool, and tells whether there was one.
    pub fn run_a_job(self) -> bool {
        let yielded = stacker::maybe_grow(LEAST_STACK_BYTES, NEW_STACK_BYTES, rayon::yield_now);
        yielded == Some(rayon::Yield::Executed)
    }
}

#[cfg(not(feature = "rayon"))]
impl Seat {
    pub fn of_this_thread() -> Option<Self> {
        None
    }

    pub fn run_a_job(self) -> bool {
        false
    }
}
