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
        sync(&file)?;
        drop(file);
        let _claim = Claim::take(&self.target)?;
        self.rename()
    }

    fn rename(self) -> io::Result<()> {
        self.temporary.persist(&self.target)?;
        // The new file is in place, so nothing may be an error any more. A folder that cannot be
        // listed cannot be flushed either, and a power cut may then bring the old file back.
        _ = File::open(folder(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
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
            if_supported(file.set_permissions(old.permissions()))?;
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

/// Waits until a file has reached the disk, if its file system can tell.
pub fn sync(file: &File) -> io::Result<()> {
    if_supported(file.sync_all())
}

/// Some shares and removable disks have no modes, or cannot be flushed. Each says so in its own way.
fn if_supported(result: io::Result<()>) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    match result {
        Err(error) if matches!(error.kind(), Unsupported | InvalidInput | PermissionDenied) => {
            Ok(())
        }
        result => result,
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

/// Opens an empty file that is written bit by bit, and is to lie at `path`. If something lies there
/// already, that stays until the [`Handover`] is made.
pub fn begin_afresh(path: &Path) -> io::Result<(File, Option<Handover>)> {
    let old = open_exclusive(path)?;
    let metadata = old.metadata()?;
    if metadata.len() == 0 {
        return Ok((old, None));
    }
    let replacement = Replacement::beside(follow_links(path)?, Some(metadata))?;
    let new = replacement.finish()?;
    lock(&new, File::try_lock)?;
    Ok((new.try_clone()?, Some(Handover { replacement, new, old })))
}

/// A new file beside an old one, both locked. Dropping it removes the new one.
pub struct Handover {
    replacement: Replacement,
    new: File,
    old: File,
}

impl Handover {
    /// Puts the new file in the place of the old, once what it has so far has reached the disk.
    pub fn make(self) -> io::Result<()> {
        let Self { replacement, new, old } = self;
        sync(&new)?;
        // Windows does not replace a file that is open.
        let old = cfg!(unix).then_some(old);
        replacement.rename()?;
        // Emptying it tells a reader that has the old file open, and no path to it, that its run is
        // gone. A hard link keeps the contents.
        if let Some(old) = old.filter(has_no_name) {
            _ = old.set_len(0);
        }
        Ok(())
    }
}

/// Whether `path` now leads to another file than the one that had this metadata.
#[cfg(unix)]
pub fn is_replaced(path: &Path, opened: &Metadata) -> bool {
    fs::metadata(path).is_ok_and(|now| (now.dev(), now.ino()) != (opened.dev(), opened.ino()))
}

#[cfg(unix)]
fn has_no_name(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.nlink() == 0)
}

// Elsewhere the standard library tells neither.
#[cfg(not(unix))]
pub fn is_replaced(_: &Path, _: &Metadata) -> bool {
    false
}

#[cfg(not(unix))]
fn has_no_name(_: &File) -> bool {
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
