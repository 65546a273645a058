//! Flattens a value into bare 32-bit *words*: its numbers, with no names or lengths among them.
//!
//! Everything else about the value is hashed into one number, its *shape*. For most types the
//! compiler computes the shape, and their `Serialize` compiles down to a copy of the fields.
//!
//! One serializer, in [`walk`], feeds three sinks: [`hash`] for fingerprints, [`rows`] for
//! recordings and [`mod@weigh`] for memory estimates. A new consumer implements [`walk::Sink`] in a
//! file of its own.

mod hash;
mod lanes;
mod row_reader;
mod rows;
mod walk;
mod weigh;

pub use hash::{Hasher, LongValue};
pub use lanes::{Lane, MAX_WORDS};
pub use rows::Rows;
pub use walk::Shape;
pub use weigh::weigh;
