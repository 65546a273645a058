//! Appending blocks to a recording or a history, so that only the end of the file can be torn.

use std::io::{self, Write};

use super::block::FileKind;
use super::disk::PendingRename;

/// A writer that flushes each write, and refuses all writes after one has failed.
///
/// A failed write may leave part of a block. Readers ignore a partial block at the end of a file,
/// but could not find any block that was written after it.
pub struct Appender<W> {
    pub writer: W,
    /// Names the file in error messages.
    kind: FileKind,
    /// Whether a write has failed or panicked.
    pub is_broken: bool,
    /// Set while an older file is still at the path. The next successful write replaces that file.
    pub pending_rename: Option<PendingRename>,
}

impl<W: Write> Appender<W> {
    pub fn new(kind: FileKind, writer: W) -> Self {
        Self { writer, kind, is_broken: false, pending_rename: None }
    }

    /// Writes and flushes `bytes`.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        // The flag is set first, so that it stays set after any early return or panic.
        if std::mem::replace(&mut self.is_broken, true) {
            let kind = self.kind.name();
            return Err(io::Error::other(format!("an earlier write to this {kind} failed")));
        }
        self.writer.write_all(bytes)?;
        self.writer.flush()?;
        self.pending_rename.take().map_or(Ok(()), PendingRename::commit)?;
        self.is_broken = false;
        Ok(())
    }
}
