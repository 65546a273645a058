use std::fs;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use stillframe::FileErrorKind::{Damaged, Invalid, Io, Unregistered};
use stillframe::{Ending, Format, Frame, IdPolicy, Recorder, Recording, Stage, World};

use crate::fixtures::{assert_fails, points, pos, registry};

/// The world at a tick, from that of the tick before. One entity moves.
fn step(world: &World, tick: u64) -> World {
    let id = IdPolicy::Generational.id((tick * 7919 % world.len() as u64) as u32, 0).unwrap();
    world.set(id, pos(-0.37 * tick as f32)).unwrap()
}

fn run(entities: u32) -> impl Iterator<Item = (u64, World)> {
    std::iter::successors(Some((0, points(entities).0)), |(tick, world)| {
        Some((tick + 1, step(world, tick + 1)))
    })
}

fn recorded(entities: u32, ticks: usize) -> Vec<u8> {
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    run(entities).take(ticks).for_each(|(tick, world)| recorder.record(tick, world).unwrap());
    recorder.into_inner()
}

/// Checks that a recording holds the start of a [`run`], and gives the number of its ticks.
#[track_caller]
fn assert_run<R: Read + Seek>(recording: &mut Recording<R>, entities: u32) -> usize {
    let count = recording.frame_infos().len();
    for (tick, world) in run(entities).take(count) {
        assert_eq!(recording.at(tick).unwrap(), Some(world));
    }
    count
}

#[test]
fn one_edit_versions_take_little_room_in_the_file_and_in_memory() {
    let bytes = recorded(10_000, 1000);
    let first = points(10_000).0;
    let save = registry().encode(&first, Format::Binary).unwrap();
    assert!(bytes.len() < 3 * save.len(), "{} beside {}", bytes.len(), save.len());
    let timeline = Recording::new(&registry(), Cursor::new(bytes)).unwrap().timeline(..).unwrap();
    assert_eq!(
        (timeline.len(), timeline.at(999)),
        (1000, run(10_000).nth(999).map(|frame| frame.1))
    );
    assert!(timeline.heap_bytes() < first.heap_bytes() + 1000 * 4096);
}

#[test]
fn a_seek_reads_little_of_a_long_recording() {
    struct Counting<'a>(Cursor<Vec<u8>>, &'a AtomicUsize);
    impl Read for Counting<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).inspect(|&len| _ = self.1.fetch_add(len, Ordering::Relaxed))
        }
    }
    impl Seek for Counting<'_> {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.0.seek(to)
        }
    }
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    let mut draft = points(20_000).0.draft();
    for tick in 0..200 {
        let moved = draft.query_mut::<&mut crate::fixtures::Pos>().step_by(2);
        moved.for_each(|pos| pos.y += pos.x.sqrt());
        recorder.record(tick, draft.snapshot()).unwrap();
    }
    let bytes = recorder.into_inner();
    let read = AtomicUsize::new(0);
    let len = bytes.len();
    let mut recording = Recording::new(&registry(), Counting(Cursor::new(bytes), &read)).unwrap();
    read.store(0, Ordering::Relaxed);
    assert_eq!(recording.at(199).unwrap().unwrap(), *draft);
    assert!(read.into_inner() < len / 5);
}

#[test]
fn a_tick_that_is_written_again_drops_the_later_ones() {
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    for (tick, count) in [(1, 1), (2, 2), (5, 3), (2, 4), (3, 5)] {
        recorder.record(tick, points(count).0).unwrap();
    }
    let mut recording = Recording::new(&registry(), Cursor::new(recorder.into_inner())).unwrap();
    assert!(recording.frame_infos().map(|frame| (frame.tick, frame.changes)).eq([
        (1, 2),
        (2, 2),
        (3, 2)
    ]));
    assert_eq!((recording.at(2).unwrap(), recording.at(5).unwrap()), (Some(points(4).0), None));
    assert_eq!(recording.timeline(2..).unwrap().len(), 2);
}

#[test]
fn after_a_cut_at_any_byte_whole_ticks_read_and_appending_resumes() {
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    let mut ends = vec![recorder.get_ref().len()];
    for (tick, world) in run(3).take(4) {
        let mut frame = Frame::new(tick, world);
        frame.stages.extend((tick == 2).then(|| Stage::new("halfway", points(2).0)));
        recorder.record_frame(frame).unwrap();
        ends.push(recorder.get_ref().len());
    }
    let bytes = recorder.into_inner();
    let folder = tempfile::tempdir().unwrap();
    for cut in 0..=bytes.len() {
        let path = folder.path().join(cut.to_string());
        fs::write(&path, &bytes[..cut]).unwrap();
        let mut recording = Recording::open(&registry(), &path).unwrap();
        let whole = assert_run(&mut recording, 3);
        assert_eq!(whole, ends[1..].iter().filter(|&&end| end <= cut).count());
        assert_eq!(matches!(recording.ending(), Ending::Cut { .. }), !ends.contains(&cut));

        let mut recorder = Recorder::append(&registry(), &path).unwrap();
        run(3).take(6).skip(whole).for_each(|(tick, world)| recorder.record(tick, world).unwrap());
        recording.refresh().unwrap();
        assert_eq!((assert_run(&mut recording, 3), recording.ending()), (6, Ending::Complete));
    }
}

#[test]
fn a_run_is_finished_once_it_is_closed_and_until_it_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.rec");
    let mut ticks = run(50);
    let mut recorder = Recorder::create(&registry(), &path).unwrap();
    let mut reader = Recording::open(&registry(), &path).unwrap();
    let mut state = || (reader.refresh().unwrap(), reader.is_closed());
    for _ in 0..2 {
        let (tick, world) = ticks.next().unwrap();
        recorder.record(tick, world).unwrap();
        assert_eq!(state(), (true, false));
        recorder.close().unwrap();
        assert_eq!(state(), (false, true));
        recorder = Recorder::append(&registry(), &path).unwrap();
    }
    assert_eq!(assert_run(&mut reader, 50), 2);
}

#[test]
fn appending_spares_a_file_that_is_damaged_in_use_or_no_recording() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let mut damaged = recorded(3, 5);
    damaged[12] ^= 1;
    for (bytes, kind) in [(damaged, Damaged), (b"notes".to_vec(), Invalid)] {
        fs::write(&path, &bytes).unwrap();
        assert_fails(Recorder::append(&registry(), &path), kind, &["run"]);
        assert_eq!(fs::read(&path).unwrap(), bytes);
    }
    let _first = Recorder::create(&registry(), &path).unwrap();
    if cfg!(unix) {
        assert_fails(Recorder::create(&registry(), &path), Io, &["another recorder"]);
    }
}

/// Runs itself again as the writer.
#[test]
fn a_killed_writer_leaves_a_recording_that_reads_and_resumes() {
    const ENTITIES: u32 = 500;
    if let Some(path) = std::env::var_os("STILLFRAME_TEST_RECORDING") {
        let mut recorder = Recorder::append(&registry(), &path).unwrap();
        let whole = Recording::open(&registry(), &path).unwrap().frame_infos().len();
        let rest = run(ENTITIES).skip(whole).take(100_000);
        return rest.for_each(|(tick, world)| recorder.record(tick, world).unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    fs::write(&path, "").unwrap();
    let mut follower = Recording::open(&registry(), &path).unwrap();
    for _ in 0..3 {
        let before = follower.frame_infos().len();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .arg("a_killed_writer")
            .env("STILLFRAME_TEST_RECORDING", &path)
            .stdout(Stdio::null());
        let mut writer = command.spawn().unwrap();
        while follower.frame_infos().len() < before + 50 && writer.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
            follower.refresh().unwrap();
        }
        writer.kill().unwrap();
        writer.wait().unwrap();
        follower.refresh().unwrap();
        assert!(assert_run(&mut follower, ENTITIES) >= before + 50);
    }
}

/// Takes a few bytes at a time, and fails at one call.
#[derive(Debug)]
struct Flaky(Vec<u8>, usize);

impl Flaky {
    fn call(&mut self) -> io::Result<()> {
        self.1 = self.1.wrapping_sub(1);
        if self.1 == 0 { Err(io::Error::other("planted")) } else { Ok(()) }
    }
}

impl Write for Flaky {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.call()?;
        self.0.write(&bytes[..bytes.len().min(20)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.call()
    }
}

#[test]
fn a_writer_that_fails_at_any_call_keeps_every_tick_that_was_confirmed() {
    for nth in 3..40 {
        let mut recorder = Recorder::new(&registry(), Flaky(Vec::new(), nth)).unwrap();
        let results: Vec<_> =
            run(3).take(20).map(|(tick, world)| recorder.record(tick, world)).collect();
        let confirmed = results.iter().take_while(|result| result.is_ok()).count();
        assert!(confirmed < 20 && results[confirmed..].iter().all(Result::is_err));
        let mut recording =
            Recording::new(&registry(), Cursor::new(recorder.into_inner().0)).unwrap();
        assert!((confirmed..=confirmed + 1).contains(&assert_run(&mut recording, 3)));
    }
}

#[test]
fn a_world_that_cannot_be_encoded_does_not_spoil_the_recording() {
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    for (tick, world) in run(3).take(3) {
        let mut bad = Frame::new(tick, world.edit(|draft| draft.set_resource(1_u8)));
        bad.stages.push(Stage::new("fine", World::new()));
        assert_fails(recorder.record_frame(bad), Unregistered, &["u8"]);
        recorder.record(tick, world).unwrap();
    }
    let mut recording = Recording::new(&registry(), Cursor::new(recorder.into_inner())).unwrap();
    assert_eq!(assert_run(&mut recording, 3), 3);
}

#[test]
fn a_background_recorder_writes_the_same_and_reports_its_errors() {
    let start = |nth| {
        Recorder::new(&registry(), Flaky(Vec::new(), nth)).unwrap().into_background(2).unwrap()
    };
    let mut recorder = start(0);
    run(9).take(50).for_each(|(tick, world)| recorder.record(tick, world).unwrap());
    assert_eq!(recorder.finish().unwrap().into_inner().0, recorded(9, 50));

    let mut recorder = start(3);
    recorder.record(0, World::new()).unwrap();
    assert_fails(recorder.finish(), Io, &["planted"]);

    // The queue holds two, and the thread fails at the one that it has taken.
    let mut recorder = start(3);
    assert_fails(
        run(9).take(4).try_for_each(|(tick, world)| recorder.record(tick, world)),
        Io,
        &["planted"],
    );
    assert_fails(recorder.finish(), Io, &["earlier error"]);
}

#[test]
#[should_panic(expected = "`u8` is not registered")]
fn a_background_recorder_that_is_dropped_does_not_swallow_its_error() {
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap().into_background(2).unwrap();
    recorder.record(0, World::new().edit(|draft| draft.set_resource(0_u8))).unwrap();
}

#[test]
fn a_recording_is_searched_as_its_timeline_is() {
    let (start, ids) = points(3);
    let record = |moved_at: u64| {
        let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
        // The ticks have gaps, and those from 150 on are rolled back and written again.
        for tick in (0..300).step_by(3).chain((150..270).step_by(2)) {
            let x = if tick >= moved_at { 9.0 } else { (tick / 100) as f32 };
            recorder.record(tick, start.set(ids[1], pos(x)).unwrap()).unwrap();
        }
        Recording::new(&registry(), Cursor::new(recorder.into_inner())).unwrap()
    };
    let mut recording = record(201);
    let timeline = recording.timeline(..).unwrap();
    let has_moved = |world: &World| world.get(ids[1]) == Some(&pos(9.0));
    for range in [0..300, 0..202, 202..999, 100..100, 400..500] {
        let bisection = recording.bisect(range.clone(), has_moved).unwrap();
        assert_eq!(bisection, timeline.bisect(range.clone(), has_moved));
        let found = recording.find(range.clone(), has_moved).unwrap();
        assert_eq!(found, timeline.find(range, has_moved));
    }
    let found = recording.bisect(.., has_moved).unwrap();
    assert_eq!(found, stillframe::Bisection::Found { last_good: 200, first_bad: 202 });
    let x = |world: &World| world.get::<crate::fixtures::Pos>(ids[1]).unwrap().x;
    assert_eq!(
        recording.changes(50.., x).unwrap(),
        [(51, 0.0), (102, 1.0), (200, 2.0), (202, 9.0)]
    );

    let (tick, diff) = recording.divergence(&mut record(231)).unwrap().unwrap();
    assert_eq!((tick, diff.differences().count()), (202, 1));
    assert!(recording.divergence(&mut record(202)).unwrap().is_none());
}

#[test]
fn an_error_of_a_recorder_names_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let unsavable = World::new().edit(|draft| _ = draft.spawn((1_u8,)));
    // These start a file, continue it, and start to replace it.
    for open in [Recorder::append, Recorder::append, Recorder::create] {
        let mut recorder = open(&registry(), &path).unwrap();
        assert_eq!(recorder.record(0, unsavable.clone()).unwrap_err().path(), Some(&*path));
    }
    let mut recorder = Recorder::create(&registry(), &path).unwrap();
    recorder.record(0, unsavable).unwrap_err();
    assert_eq!(recorder.close().unwrap_err().path(), Some(&*path));
}
