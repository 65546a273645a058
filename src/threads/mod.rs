//! Which threads work for a writer that has its turn at a store.
//!
//! A thread that waits in rayon runs other jobs meanwhile, and those may want the very turn that it
//! holds or works for. So a writer's parallel queries run `apart`, on threads of their own.

#[cfg(feature = "rayon")]
mod pools;
mod writer;

#[cfg(feature = "rayon")]
pub use pools::apart;
pub use writer::{Writing, works_for};
