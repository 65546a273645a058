//! Keeps rayon from deadlocking with the writers of a [`Store`](crate::Store).
//!
//! A *writer* is a thread that holds a store's write lock, which is called its *turn*. A rayon
//! thread that has to wait runs other jobs meanwhile. If the thread is a writer, or works for one,
//! such a job might ask for the very turn that is waiting for it. So:
//!
//! - `pools` runs a writer's parallel queries on dedicated threads, which take no other jobs.
//! - `writer` tracks which writers each thread works for, so that a store can detect a deadlock.
//! - `rayon_worker` lets a thread that waits for its turn run the jobs of its own pool.

mod lock;
#[cfg(feature = "rayon")]
mod pools;
mod rayon_worker;
mod writer;

pub use lock::lock;
#[cfg(feature = "rayon")]
pub use pools::apart;
pub use rayon_worker::RayonWorker;
pub use writer::{WriterGuard, works_for};
