//! What each writer does with what it finds at its path.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use stillframe::FileErrorKind::Io;
use stillframe::{FileError, Recorder, Recording, Replay, Schedule, World};

use crate::fixtures::{assert_fails, points, registry};

type Writer = fn(&Path) -> Result<(), FileError>;

const WRITERS: [Writer; 3] = [
    |path| registry().save(&points(1).0, path),
    |path| Recorder::create(&registry(), path)?.record(0, points(1).0),
    |path| Recorder::append(&registry(), path)?.record(0, points(1).0),
];

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

fn entries(folder: impl AsRef<Path>) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn links_are_followed_even_to_nothing_and_the_mode_stays() {
    for write in WRITERS {
        let folder = tempfile::tempdir().unwrap();
        let [real, near, far, plain] =
            ["real", "sub/near", "far", "plain"].map(|name| folder.path().join(name));
        fs::create_dir(folder.path().join("sub")).unwrap();
        symlink("../real", &near).unwrap();
        symlink("sub/near", &far).unwrap();
        fs::write(&plain, "").unwrap();
        write(&far).unwrap();
        assert_eq!(mode(&real), mode(&plain));

        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        write(&far).unwrap();
        assert!(near.is_symlink() && far.is_symlink() && fs::read(&real).unwrap().len() > 50);
        assert_eq!((mode(&real), entries(&folder)), (0o640, 4));
    }
}

#[test]
fn what_is_no_writable_regular_file_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    assert!(Command::new("mkfifo").arg(at("pipe")).status().unwrap().success());
    fs::create_dir(at("folder")).unwrap();
    fs::write(at("frozen"), "").unwrap();
    fs::set_permissions(at("frozen"), Permissions::from_mode(0o444)).unwrap();
    symlink("pipe", at("to pipe")).unwrap();
    symlink("circle", at("circle")).unwrap();
    for (name, cause) in [
        ("pipe", "not a regular file"),
        ("to pipe", "not a regular file"),
        ("folder", "directory"),
        ("frozen", "read-only"),
        ("circle", "symbolic links"),
        ("missing/file", "No such file"),
        ("missing/", "directory"),
    ] {
        WRITERS.iter().for_each(|write| assert_fails(write(&at(name)), Io, &[name, cause]));
    }
    assert!(fs::metadata(at("pipe")).unwrap().file_type().is_fifo());
    assert_eq!((fs::read(at("frozen")).unwrap().len(), entries(&folder)), (0, 5));
}

#[test]
fn a_name_may_be_as_long_as_the_file_system_allows() {
    for write in WRITERS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("n".repeat(255));
        write(&path).and_then(|()| write(&path)).unwrap();
        assert_fails(write(&folder.path().join("n".repeat(256))), Io, &["too long"]);
        assert_eq!(entries(&folder), 1);
    }
}

#[test]
fn a_file_that_is_being_recorded_is_refused_to_every_other_writer() {
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["run", "link"].map(|name| folder.path().join(name));
    fs::write(&path, "an earlier run").unwrap();
    symlink(&path, &link).unwrap();
    let mut recorder = Recorder::create(&registry(), &path).unwrap();
    for write in WRITERS {
        [&path, &link].iter().for_each(|path| assert_fails(write(path), Io, &["another recorder"]));
    }
    recorder.record(7, points(2).0).unwrap();
    assert_eq!(Recording::open(&registry(), &path).unwrap().at(7).unwrap(), Some(points(2).0));
    assert_eq!(entries(&folder), 2);
}

#[test]
fn saves_to_one_path_do_not_hinder_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("level");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..20).for_each(|_| WRITERS[0](&path).unwrap()));
        }
    });
    assert_eq!((registry().load(&path).unwrap(), entries(&folder)), (points(1).0, 1));
}

#[test]
fn an_old_recording_stays_until_the_new_one_has_a_tick() {
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["run", "link"].map(|name| folder.path().join(name));
    Recorder::create(&registry(), &path).unwrap().record(1, points(1).0).unwrap();
    fs::hard_link(&path, &link).unwrap();
    let old = fs::read(&path).unwrap();

    let mut recorder = Recorder::create(&registry(), &path).unwrap();
    recorder.record(2, World::new().edit(|draft| draft.set_resource(0_u8))).unwrap_err();
    assert_eq!(fs::read(&path).unwrap(), old);
    drop(recorder);
    assert_eq!((fs::read(&path).unwrap(), entries(&folder)), (old.clone(), 2));

    Recorder::create(&registry(), &path).unwrap().record(2, points(2).0).unwrap();
    assert_eq!(Recording::open(&registry(), &path).unwrap().at(2).unwrap(), Some(points(2).0));
    assert_eq!((fs::read(&link).unwrap(), entries(&folder)), (old, 2));
}

#[test]
fn an_old_replay_stays_until_the_new_one_has_all_of_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bug.rec");
    let mut replay = Replay::new(Schedule::new(), points(1).0);
    (0..9).for_each(|_| _ = replay.advance(()).unwrap());
    replay.save(&registry(), &path).unwrap();
    let old = fs::read(&path).unwrap();

    // The last tick is the first that cannot be written.
    replay.edit(9, |draft| draft.set_resource(0_u8)).unwrap();
    replay.start_saving(&registry(), &path).unwrap_err();
    assert_eq!((fs::read(&path).unwrap(), entries(&folder)), (old, 1));
}

#[test]
fn closing_a_recorder_whose_only_tick_failed_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.rec");
    std::fs::write(&path, "the last run").unwrap();
    let mut recorder = stillframe::Recorder::create(&stillframe::Registry::new(), &path).unwrap();
    let unregistered = stillframe::World::new().edit(|draft| draft.set_resource('x'));
    assert!(recorder.record(0, unregistered).is_err() && recorder.close().is_err());
    assert_eq!(std::fs::read(&path).unwrap(), b"the last run");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}
