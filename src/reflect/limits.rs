//! How much a file may hold.

use super::error::{FileErrorKind, Result};

/// Bounds on what a [`Registry`](crate::Registry) reads. They bind its saves too, so that those
/// load.
///
/// The defaults suit worlds of some millions of entities. Lower them for input from strangers: a
/// loaded world can take a few hundred times the decompressed bytes, if its ids are scattered.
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
    /// The size of a binary one when decompressed. 2 GiB by default; the format ends at 4 GiB.
    pub decompressed_bytes: usize,
    /// How deep the lists, maps, structs, enums and options of one value nest. 128 by default.
    /// Each level takes stack. A JSON file cannot nest more than 127 brackets, whatever this is.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 1 << 30, decompressed_bytes: 1 << 31, depth: 128 }
    }
}

impl Limits {
    pub(crate) fn check_file(&self, bytes: u64) -> Result<()> {
        check("file_bytes", bytes, self.file_bytes)
    }

    pub(crate) fn check_decompressed(&self, bytes: u64) -> Result<()> {
        check("decompressed_bytes", bytes, self.decompressed_bytes.min(u32::MAX as usize))
    }
}

fn check(name: &str, bytes: u64, limit: usize) -> Result<()> {
    if bytes <= limit as u64 {
        return Ok(());
    }
    // A stream is not read to its end.
    let cause = format!("{bytes} bytes or more are over the `{name}` limit of {limit}");
    Err(FileErrorKind::Limit.because(cause))
}
