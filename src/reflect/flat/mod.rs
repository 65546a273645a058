//! Values as bare words, with no names and no lengths among them.
//!
//! All else about a value is its *shape*, which is carried along as one number. For most types the
//! compiler works that out, and what is left of their `Serialize` is a copy of the fields. One
//! [`walk`] serves three consumers: [`hash`], [`rows`] and [`weigh`].

mod hash;
mod lanes;
mod reread;
mod rows;
mod walk;
mod weigh;

pub use hash::{Hasher, Long};
pub use lanes::{Lane, MAX_WORDS};
pub use rows::Rows;
pub use walk::{Shape, Stop};
pub use weigh::weigh;
