//! The one way in which a file is written to a path.
//!
//! It follows symbolic links, keeps a file's mode and owner, and refuses what is not a writable
//! regular file, or is being recorded. After an error the old file is as it was, and alone.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// New contents for a path. They appear whole when they are committed, or not at all.
///
/// It has no file open between calls, so that there can be thousands. Write in large pieces.
pub struct Replacement {
    /// No symbolic link.
    target: PathBuf,
    temporary: TempPath,
    old: Option<Metadata>,
}

impl Replacement {
    pub fn begin(path: &Path) -> io::Result<Self> {
        let old = inspect(path)?;
        let target = follow_links(path)?;
        Claim::take(&target)?;
        Self::beside(target, old)
    }

    /// Returns once the new contents have reached the disk.
    pub fn commit(self) -> io::Result<()> {
        let file = self.finish()?;
        file.sync_all()?;
        drop(file);
        let _claim = Claim::take(&self.target)?;
        self.temporary.persist(&self.target)?;
        if cfg!(unix) { File::open(folder(&self.target))?.sync_all() } else { Ok(()) }
    }

    /// For a program that must clean up where no destructor runs.
    #[cfg(feature = "cli")]
    pub fn temporary(&self) -> &Path {
        &self.temporary
    }

    fn beside(target: PathBuf, old: Option<Metadata>) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create_new(true);
        // Until it has the old file's owner and mode, it is nobody else's to read.
        #[cfg(unix)]
        options.mode(if old.is_some() { 0o600 } else { 0o666 });
        // Not named after the target, whose name may be as long as a name can be.
        let made = tempfile::Builder::new()
            .prefix(".stillframe-")
            .make_in(folder(&target), |it| options.open(it));
        Ok(Self { temporary: made?.into_temp_path(), target, old })
    }

    /// Opens the new file, and gives it the owner and the mode of the old.
    fn finish(&self) -> io::Result<File> {
        let file = File::options().read(true).write(true).open(&self.temporary)?;
        if let Some(old) = &self.old {
            // Only root may give a file away, and others only to their own groups.
            #[cfg(unix)]
            let _ = fchown(&file, None, Some(old.gid())).and(fchown(&file, Some(old.uid()), None));
            file.set_permissions(old.permissions())?;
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

/// Opens or creates a file that is written bit by bit. No other writer gets it until it is closed.
pub fn open_exclusive(path: &Path) -> io::Result<File> {
    loop {
        inspect(path)?;
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        lock(&file, File::try_lock)?;
        if !is_replaced(path, &file.metadata()?) {
            return Ok(file);
        }
    }
}

/// Empties a file from [`open_exclusive`]. Where it can, it puts another file in its stead, so that
/// a reader of the old contents cannot take the new for their continuation.
pub fn start_afresh(path: &Path, old: File) -> io::Result<File> {
    let metadata = old.metadata()?;
    // A file may be writable where its folder is not.
    let replace = || -> Option<File> {
        let replacement =
            Replacement::beside(follow_links(path).ok()?, Some(metadata.clone())).ok()?;
        let new = replacement.finish().ok()?;
        can_stand_in(&new.metadata().ok()?, &metadata).then_some(())?;
        lock(&new, File::try_lock).ok()?;
        replacement.temporary.persist(&replacement.target).ok().map(|()| new)
    };
    let new = (metadata.len() > 0).then(replace).flatten();
    old.set_len(0)?;
    Ok(new.unwrap_or(old))
}

/// Whether `path` now leads to another file than the one that had this metadata.
#[cfg(unix)]
pub fn is_replaced(path: &Path, opened: &Metadata) -> bool {
    fs::metadata(path).is_ok_and(|now| (now.dev(), now.ino()) != (opened.dev(), opened.ino()))
}

/// Whether replacing `old` would neither part it from a hard link nor change its owner.
#[cfg(unix)]
fn can_stand_in(new: &Metadata, old: &Metadata) -> bool {
    old.nlink() == 1 && (new.uid(), new.gid()) == (old.uid(), old.gid())
}

// Elsewhere the standard library tells neither, and a recording is emptied in place.
#[cfg(not(unix))]
pub fn is_replaced(_: &Path, _: &Metadata) -> bool {
    false
}

#[cfg(not(unix))]
fn can_stand_in(_: &Metadata, _: &Metadata) -> bool {
    false
}

/// Keeps recorders away from a file that is about to be replaced. It does not hinder other saves.
struct Claim(File);

impl Claim {
    fn take(target: &Path) -> io::Result<Option<Self>> {
        if inspect(target)?.is_none() {
            return Ok(None);
        }
        let file = File::options().read(true).write(true).open(target)?;
        lock(&file, File::try_lock_shared)?;
        // Windows does not replace a file that is open, which there refuses a recorder's too.
        Ok(cfg!(unix).then(|| Self(file)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Closing is not enough while a child process, just forked, has the file open too.
        _ = self.0.unlock();
    }
}

/// A file system without locks is no reason to refuse. On Windows a lock would keep readers out.
fn lock(file: &File, how: fn(&File) -> Result<(), TryLockError>) -> io::Result<()> {
    if cfg!(unix) && matches!(how(file), Err(TryLockError::WouldBlock)) {
        let cause = "another recorder has it open, or something else holds a lock on it";
        return Err(io::Error::new(ErrorKind::ResourceBusy, cause));
    }
    Ok(())
}

/// The file at `path`, if there is one and it may be written.
fn inspect(path: &Path) -> io::Result<Option<Metadata>> {
    let (kind, cause) = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
        Ok(it) if it.is_dir() => (ErrorKind::IsADirectory, "it is a directory, not a regular file"),
        Ok(it) if !it.is_file() => {
            (ErrorKind::InvalidInput, "it is a pipe, a socket or a device, not a regular file")
        }
        Ok(it) if it.permissions().readonly() => (ErrorKind::PermissionDenied, "it is read-only"),
        Ok(it) => return Ok(Some(it)),
    };
    Err(io::Error::new(kind, cause))
}

/// The absolute path at the end of a chain of links, where there need not be a file yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), fs::read_link(path)) {
        // A circle of links gives another error, so this ends.
        (Err(error), Ok(next)) if error.kind() == ErrorKind::NotFound => {
            follow_links(&folder(path).join(next))
        }
        (Err(error), _) if error.kind() == ErrorKind::NotFound => std::path::absolute(path),
        (found, _) => found,
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
