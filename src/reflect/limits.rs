//! Limits on the size of files and the nesting of values, which guard against hostile or damaged
//! input.

use super::error::{FileErrorKind, Result};

/// Limits on what a [`Registry`](crate::Registry) reads. They also apply to what it writes, so that
/// every save can be loaded again.
///
/// The defaults suit worlds of a few million entities. Lower them for untrusted input: if its ids
/// are scattered, a loaded world can take a few hundred times as much memory as the decompressed
/// file.
///
/// ```
/// let mut registry = stillframe::Registry::new();
/// registry.limits_mut().decompressed_bytes = 16 << 20;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The size of a save, a patch, or one block of a recording. 1 GiB by default.
    pub file_bytes: usize,
    /// The size of a binary save, patch or block after decompression. It also limits a replay's
    /// whole log, and the memory for its inputs and hashes. 2 GiB by default. The format allows at
    /// most 4 GiB.
    pub decompressed_bytes: usize,
    /// How deeply the lists, maps, structs, enums and options of one value may nest. 128 by
    /// default. Each level takes stack space. Whatever this limit is, a JSON file cannot nest more
    /// than 127 brackets.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 1 << 30, decompressed_bytes: 1 << 31, depth: 128 }
    }
}

impl Limits {
    /// Fails if a file or a block of this many bytes is over the limit.
    pub(crate) fn check_file(&self, bytes: u64) -> Result<()> {
        check("file_bytes", bytes, self.file_bytes)
    }

    /// Fails if this many decompressed bytes are over the limit, or over the format's 4 GiB.
    pub(crate) fn check_decompressed(&self, bytes: u64) -> Result<()> {
        check("decompressed_bytes", bytes, self.decompressed_bytes.min(u32::MAX as usize))
    }
}

/// Fails if `bytes` exceeds `limit`. `name` is that of the field of [`Limits`], for the message.
fn check(name: &str, bytes: u64, limit: usize) -> Result<()> {
    if bytes <= limit as u64 {
        return Ok(());
    }
    // "Or more", because reading a stream stops once the limit is passed.
    let cause = format!("{bytes} bytes or more are over the `{name}` limit of {limit}");
    Err(FileErrorKind::Limit.because(cause))
}
