//! Merging three files for git. Git keeps only the result, so that carries whatever is needed
//! later: the conflicts that are still open, and how entities were renumbered.

mod choices;
mod merge;
mod renumberings;

pub use choices::settle;
pub use merge::{Version, merge};
