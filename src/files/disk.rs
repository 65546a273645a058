//! Safe writing to a path. Every file that the crate writes goes through this module.
//!
//! It follows symbolic links, and keeps an existing file's mode and owner. It refuses anything but
//! a writable regular file, and a file that a recorder has open. After an error the old file is
//! unchanged, and no temporary file is left behind.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// New contents for a path. They go to a temporary file, which [`commit`](Self::commit) renames
/// over the target. Dropping a replacement removes the temporary file.
///
/// No file stays open between calls, so thousands of replacements can exist at once. Each write
/// reopens the file, so write in large pieces.
pub struct Replacement {
    /// The path to replace, with symbolic links resolved.
    target: PathBuf,
    temporary: TempPath,
    /// The metadata of the file that is being replaced, if there is one.
    old: Option<Metadata>,
}

impl Replacement {
    /// Checks that `path` may be written, and creates an empty temporary file beside it.
    pub fn begin(path: &Path) -> io::Result<Self> {
        let old = check_writable(path)?;
        let target = follow_links(path)?;
        // Fail now, before the contents are written, if a recorder has the file. The lock is
        // released at once, and `commit` takes it again.
        SharedLock::take(&target)?;
        Self::beside(target, old)
    }

    /// Flushes the new contents to the disk, and then renames them over the target.
    pub fn commit(self) -> io::Result<()> {
        let file = self.open_with_old_mode()?;
        sync(&file)?;
        drop(file);
        let _lock = SharedLock::take(&self.target)?;
        self.rename()
    }

    /// Renames the temporary file over the target, and flushes their folder.
    fn rename(self) -> io::Result<()> {
        self.temporary.persist(&self.target)?;
        // The new file is in place, so nothing may be an error any more. A folder that cannot be
        // listed cannot be flushed either, and a power cut may then bring the old file back.
        _ = File::open(folder(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// The path of the temporary file, so that the `stillframe` command can remove it after a
    /// signal, when no destructor runs.
    #[cfg(feature = "cli")]
    pub fn temporary(&self) -> &Path {
        &self.temporary
    }

    /// Creates the temporary file in the folder of `target`, since a rename cannot cross disks.
    fn beside(target: PathBuf, old: Option<Metadata>) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create_new(true);
        // Keep the file private until it has been given the old file's owner and mode.
        #[cfg(unix)]
        options.mode(if old.is_some() { 0o600 } else { 0o666 });
        // The name is not based on the target's, which may already be of the maximum length.
        let made = tempfile::Builder::new()
            .prefix(".stillframe-")
            .make_in(folder(&target), |path| options.open(path));
        Ok(Self { temporary: made?.into_temp_path(), target, old })
    }

    /// Opens the temporary file, and gives it the owner and the mode of the old file.
    fn open_with_old_mode(&self) -> io::Result<File> {
        let file = File::options().read(true).write(true).open(&self.temporary)?;
        if let Some(old) = &self.old {
            // Either call may be refused: only root may change the owner, and other users may pick
            // only among their own groups.
            #[cfg(unix)]
            let _ = fchown(&file, None, Some(old.gid())).and(fchown(&file, Some(old.uid()), None));
            ignore_unsupported(file.set_permissions(old.permissions()))?;
        }
        Ok(file)
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        File::options().append(true).open(&self.temporary)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Flushes a file to the disk, if its file system supports that.
pub fn sync(file: &File) -> io::Result<()> {
    ignore_unsupported(file.sync_all())
}

/// Ignores the errors with which network shares and removable disks report that they have no modes,
/// or cannot be flushed.
fn ignore_unsupported(result: io::Result<()>) -> io::Result<()> {
    match result.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::Unsupported | ErrorKind::InvalidInput | ErrorKind::PermissionDenied) => {
            Ok(())
        }
        _ => result,
    }
}

/// Opens or creates a recording or a history for reading and writing. The cursor is at byte 0, so
/// seek before appending. On Unix, this locks out other writers until the file is closed.
pub fn open_exclusive(path: &Path) -> io::Result<File> {
    loop {
        check_writable(path)?;
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        lock(&file, File::try_lock)?;
        // A save may have replaced the file between opening and locking. Then try the new one.
        if !is_replaced(path, &file.metadata()?) {
            return Ok(file);
        }
    }
}

/// Opens an empty, locked file to append to, which is to end up at `path`.
///
/// If `path` already has contents, the new file is a temporary one. The old file then stays until
/// the returned [`PendingRename`] is committed.
pub fn create_exclusive(path: &Path) -> io::Result<(File, Option<PendingRename>)> {
    let old = open_exclusive(path)?;
    let metadata = old.metadata()?;
    if metadata.len() == 0 {
        return Ok((old, None));
    }
    let replacement = Replacement::beside(follow_links(path)?, Some(metadata))?;
    let new = replacement.open_with_old_mode()?;
    lock(&new, File::try_lock)?;
    Ok((new.try_clone()?, Some(PendingRename { replacement, new, old })))
}

/// A new file that is waiting to replace an old one. Both are locked. Dropping this removes the new
/// file.
pub struct PendingRename {
    replacement: Replacement,
    new: File,
    old: File,
}

impl PendingRename {
    /// Flushes what the new file has so far to the disk, and renames it over the old file.
    pub fn commit(self) -> io::Result<()> {
        sync(&self.new)?;
        // Windows cannot replace an open file.
        #[cfg(not(unix))]
        drop(self.old);
        self.replacement.rename()?;
        // A reader may have the old file open without knowing its path. Truncating the file tells
        // that reader that its run is gone. If a hard link to the file remains, keep the contents.
        #[cfg(unix)]
        if self.old.metadata().is_ok_and(|metadata| metadata.nlink() == 0) {
            _ = self.old.set_len(0);
        }
        Ok(())
    }
}

/// Whether `path` now leads to a different file from the one whose metadata is `opened`.
#[cfg(unix)]
pub fn is_replaced(path: &Path, opened: &Metadata) -> bool {
    fs::metadata(path).is_ok_and(|now| (now.dev(), now.ino()) != (opened.dev(), opened.ino()))
}

/// Always false: outside Unix, the standard library cannot identify a file.
#[cfg(not(unix))]
pub fn is_replaced(_: &Path, _: &Metadata) -> bool {
    false
}

/// A lock on a file that is about to be replaced. It keeps recorders out, but not other saves.
struct SharedLock(File);

impl SharedLock {
    /// Fails if a recorder has the file. Returns `None` if there is no file, or no lock to hold.
    fn take(target: &Path) -> io::Result<Option<Self>> {
        if check_writable(target)?.is_none() {
            return Ok(None);
        }
        let file = File::options().read(true).write(true).open(target)?;
        lock(&file, File::try_lock_shared)?;
        // Windows cannot replace an open file, so close it there. That same rule protects a file
        // that a recorder has open.
        Ok(cfg!(unix).then(|| Self(file)))
    }
}

impl Drop for SharedLock {
    fn drop(&mut self) {
        // Closing is not enough while a child process, just forked, has the file open too.
        _ = self.0.unlock();
    }
}

/// Locks a file with `try_lock`, and fails only if a conflicting lock is held.
///
/// A file system without locks is accepted. On Windows no lock is taken, since it would keep
/// readers out.
fn lock(file: &File, try_lock: fn(&File) -> Result<(), TryLockError>) -> io::Result<()> {
    if cfg!(unix) && matches!(try_lock(file), Err(TryLockError::WouldBlock)) {
        let cause = "another recorder has it open, or something else holds a lock on it";
        return Err(io::Error::new(ErrorKind::ResourceBusy, cause));
    }
    Ok(())
}

/// The metadata of the file at `path`, or `None` if nothing is there. Fails unless it is a writable
/// regular file.
fn check_writable(path: &Path) -> io::Result<Option<Metadata>> {
    let found = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        result => result?,
    };
    let (kind, cause) = if found.is_dir() {
        (ErrorKind::IsADirectory, "it is a directory, not a regular file")
    } else if !found.is_file() {
        (ErrorKind::InvalidInput, "it is a pipe, a socket or a device, not a regular file")
    } else if found.permissions().readonly() {
        (ErrorKind::PermissionDenied, "it is read-only")
    } else {
        return Ok(Some(found));
    };
    Err(io::Error::new(kind, cause))
}

/// Resolves symbolic links to an absolute path. The file at the end need not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), fs::read_link(path)) {
        // A dangling link. A cycle of links gives a different error, so the recursion ends.
        (Err(error), Ok(next)) if error.kind() == ErrorKind::NotFound => {
            follow_links(&folder(path).join(next))
        }
        (Err(error), _) if error.kind() == ErrorKind::NotFound => std::path::absolute(path),
        (found, _) => found,
    }
}

/// The folder that contains `path`.
fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
