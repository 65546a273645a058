//! Hashes of worlds that are the same in every process and release.
//!
//! A [`checksum`] hashes encoded values, so it works without their Rust types. A [`fingerprint`]
//! needs the types, and is many times quicker. Files store both, so neither may ever change.
//! `docs/format.md` specifies them.

mod checksum;
mod fingerprint;

pub(crate) use checksum::Checksums;
pub use fingerprint::Fingerprinter;
