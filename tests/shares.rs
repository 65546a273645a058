//! Saving to a file system that cannot flush a file or set its mode, as some shares cannot.
//!
//! The two functions below take the place of the C library's, so this is a program of its own.
#![cfg(all(target_os = "linux", feature = "files"))]

use std::ffi::c_int;
use std::fs::{self, File};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use stillframe::{Recorder, Registry, World};

const EPERM: c_int = 1;
const EIO: c_int = 5;
const EINVAL: c_int = 22;
const ENOSYS: c_int = 38;
const ENOTSUP: c_int = 95;

/// What both fail with for a file. For a folder, `fsync` always fails with `EIO`.
static ERROR: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" {
    safe fn __errno_location() -> *mut c_int;
}

fn fail(error: c_int) -> c_int {
    // SAFETY: the C library gives the address of this thread's `errno`.
    unsafe { *__errno_location() = error };
    -1
}

#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    let is_folder =
        fs::metadata(format!("/proc/self/fd/{descriptor}")).is_ok_and(|metadata| metadata.is_dir());
    fail(if is_folder { EIO } else { ERROR.load(SeqCst) })
}

#[unsafe(no_mangle)]
extern "C" fn fchmod(_: c_int, _: u32) -> c_int {
    fail(ERROR.load(SeqCst))
}

#[test]
fn a_save_does_without_what_is_not_supported_and_an_error_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("level");
    let registry = Registry::new();
    let mut world = World::new();
    fs::write(&path, "old").unwrap();
    for error in [EPERM, EINVAL, ENOSYS, ENOTSUP] {
        ERROR.store(error, SeqCst);
        assert_eq!(File::open(&path).unwrap().sync_all().unwrap_err().raw_os_error(), Some(error));
        world = world.edit(|draft| _ = draft.spawn(()));
        Recorder::create(&registry, &path).unwrap().record(0, world.clone()).unwrap();
        registry.save(&world, &path).unwrap();
        assert_eq!(registry.load(&path).unwrap(), world);
    }

    ERROR.store(EIO, SeqCst);
    assert_eq!(
        registry.save(&World::new(), &path).unwrap_err().io_error().unwrap().raw_os_error(),
        Some(EIO)
    );
    assert_eq!((registry.load(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (world, 1));
}
