//! Recordings that change under their reader, or that a power cut has ended.

use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;

use stillframe::FileErrorKind::Invalid;
use stillframe::{Ending, Frame, Recorder, Recording, World};

use crate::fixtures::{assert_fails, points, pos, registry};

/// Runs differ in one value of tick 1, so all their other blocks are the same to the byte.
fn worlds(run: f32, ticks: usize) -> Vec<World> {
    let (mut world, ids) = points(5000);
    let next = |tick| {
        world = world.set(ids[tick], pos(if tick == 1 { run } else { -1.0 })).unwrap();
        world.clone()
    };
    (0..ticks).map(next).collect()
}

fn record(mut recorder: Recorder, worlds: Vec<World>) {
    (0..).zip(worlds).for_each(|(tick, world)| recorder.record(tick, world).unwrap());
}

fn create(path: &Path) -> Recorder {
    Recorder::create(&registry(), path).unwrap()
}

#[cfg(unix)]
#[test]
fn a_new_run_to_the_same_path_is_told_however_alike_it_is() {
    for later_ticks in [1, 100, 200, 300] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.rec");
        record(create(&path), worlds(1.5, 200));
        let by_file = Recording::new(&registry(), File::open(&path).unwrap());
        let readers = [Recording::open(&registry(), &path), by_file].map(Result::unwrap);
        record(create(&path), worlds(2.5, later_ticks));
        for mut reader in readers {
            assert_fails(reader.at(150), Invalid, &["replaced"]);
            assert_fails(reader.refresh(), Invalid, &["replaced"]);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_is_written_over_or_renamed_over_is_told() {
    for renames in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let [path, other] = ["run.rec", "other.rec"].map(|name| folder.path().join(name));
        record(create(&path), worlds(1.5, 20));
        record(create(&other), worlds(2.5, 30));
        let mut reader = Recording::open(&registry(), &path).unwrap();
        let last = reader.at(19).unwrap();
        if renames { fs::rename(&other, &path) } else { fs::copy(&other, &path).map(drop) }
            .unwrap();
        assert_fails(reader.refresh(), Invalid, &["replaced"]);
        assert_eq!((reader.at(19).unwrap(), reader.at(20).unwrap()), (last, None));
    }
}

#[test]
fn a_reader_that_came_before_the_recorder_follows_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut reader = Recording::open(&registry(), &file).unwrap();
    record(create(file.path()), worlds(1.5, 3));
    assert!(reader.refresh().unwrap());
    assert_eq!(reader.at(2).unwrap(), worlds(1.5, 3).pop());
}

#[test]
fn zeros_from_any_byte_on_count_as_a_cut() {
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    let ends = [0, 1, 2].map(|tick| {
        let mut frame = Frame::new(tick, points(tick as u32).0);
        frame.label = "label".into();
        recorder.record_frame(frame).unwrap();
        recorder.get_ref().len()
    });
    let whole = recorder.into_inner();
    let folder = tempfile::tempdir().unwrap();
    for kept in 0..=whole.len() {
        let bytes = [&whole[..kept], &[0; 4096]].concat();
        let complete = ends.iter().filter(|&&end| bytes[..end] == whole[..end]).count();
        let recording = Recording::new(&registry(), Cursor::new(&bytes)).unwrap();
        assert!(matches!(recording.ending(), Ending::Cut { .. }), "{kept}");
        assert_eq!(recording.frame_infos().len(), complete, "{kept}");

        let path = folder.path().join(kept.to_string());
        fs::write(&path, bytes).unwrap();
        Recorder::append(&registry(), &path).unwrap().record(9, points(9).0).unwrap();
        let mut resumed = Recording::open(&registry(), &path).unwrap();
        assert_eq!(
            (resumed.timeline(..).unwrap().len(), resumed.ending()),
            (complete + 1, Ending::Complete)
        );
    }
    let holed = [&whole[..ends[0]], &[0; 4096], &whole[ends[0]..]].concat();
    let recording = Recording::new(&registry(), Cursor::new(holed)).unwrap();
    assert!(matches!(recording.ending(), Ending::Damaged { .. }));
}
