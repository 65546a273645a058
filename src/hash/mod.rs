//! Hashes of worlds that are the same in every process and release.
//!
//! A [`checksum`] works on encoded values, so it needs no types. A [`fingerprint`] needs the types,
//! and is many times quicker. `docs/format.md` specifies both.

mod checksum;
mod fingerprint;

pub(crate) use checksum::Sums;
pub use fingerprint::Fingerprinter;
