//! Which threads work for a writer that has its turn at a store.
//!
//! A thread that waits in rayon runs other jobs meanwhile, and those may want the very turn that it
//! holds or works for. So a writer's parallel queries run `apart`, on threads of their own.

mod helping;
#[cfg(feature = "rayon")]
mod pools;
mod writer;

pub use helping::Seat;
#[cfg(feature = "rayon")]
pub use pools::apart;
pub use writer::{Writing, works_for};
