//! The merge driver for git, which merges three saves: the common *base*, "ours" and "theirs".
//!
//! Git keeps nothing of a merge but the resulting file. So whatever is needed later is stored in
//! that file, as two resources:
//!
//! - the conflicts that are still open, which `choices` writes and settles;
//! - the entities that were given new ids, which `renumberings` follows in later merges.
//!
//! `merge` ties the two together. The merge of the worlds themselves is in [`crate::merge`].

mod choices;
mod merge;
mod renumberings;

pub use choices::settle;
pub use merge::{MergeInput, merge};
