//! Keeps a rayon pool running while all of its threads wait for their turn to write to a store.
//!
//! A *turn* is a hold on the store's write lock. The update that has the turn may have handed work
//! to that same pool, and would then never end. So one of the waiting threads runs the pool's jobs
//! meanwhile. Only one does, because a second could steal half of a job and then block inside
//! another writer, leaving that job unfinished.

/// A thread's position in the rayon pool that it belongs to.
#[derive(Clone, Copy)]
pub struct RayonWorker {
    /// The thread's index within the pool.
    pub index: usize,
    /// The number of threads in the pool.
    pub pool_size: usize,
}

#[cfg(feature = "rayon")]
impl RayonWorker {
    /// `None` if this thread is not in a rayon pool.
    pub fn of_this_thread() -> Option<Self> {
        let index = rayon::current_thread_index()?;
        Some(Self { index, pool_size: rayon::current_num_threads() })
    }

    /// Runs one pending job of the pool, and returns whether there was one.
    ///
    /// The job may be another writer, which waits and runs jobs in turn. The calls can nest as
    /// deeply as the pool has jobs, so the stack is grown on demand, on the targets where `stacker`
    /// can.
    pub fn run_a_job(self) -> bool {
        /// The stack that each job gets at least: half of what a rayon thread starts with.
        const MIN_STACK_BYTES: usize = 1 << 20;
        /// The size of a new stack segment, large enough that many nested jobs share one.
        const NEW_STACK_BYTES: usize = 16 << 20;

        let yielded = stacker::maybe_grow(MIN_STACK_BYTES, NEW_STACK_BYTES, rayon::yield_now);
        yielded == Some(rayon::Yield::Executed)
    }
}

/// Without the feature `rayon`, no thread is known to be in a pool.
#[cfg(not(feature = "rayon"))]
impl RayonWorker {
    pub fn of_this_thread() -> Option<Self> {
        None
    }

    pub fn run_a_job(self) -> bool {
        false
    }
}
