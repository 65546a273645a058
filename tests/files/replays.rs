//! A replay's hashes and its file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use stillframe::FileErrorKind::{Damaged, Invalid, Limit, Unregistered, WrongKind};
use stillframe::{FileError, Recording, Replay, ReplayError, Schedule, World};
use tempfile::TempDir;

use crate::fixtures::{Pos, Random, assert_fails, points, pos, registry};

pub const GOLDEN: &[u8] = include_bytes!("golden/v2.replay");

/// An input that is refused.
const POISON: i16 = i16::MIN;

/// From `changed_at` on it is another build, which names the world otherwise.
fn build(changed_at: u64) -> Schedule<i16> {
    Schedule::<i16>::new().system("push", move |draft, tick| {
        if *tick.input == POISON {
            return Err("poison".into());
        }
        let push = f32::from(*tick.input) * (tick.number % 7) as f32;
        draft.query_mut::<&mut Pos>().for_each(|pos| pos.x += push);
        if tick.number >= changed_at {
            draft.set_resource(String::from("changed"));
        }
        Ok(())
    })
}

fn schedule() -> Schedule<i16> {
    build(u64::MAX)
}

fn file() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bug.rec");
    (folder, path)
}

fn load(path: &Path) -> Result<Replay<i16>, FileError> {
    Replay::load(&registry(), schedule(), path)
}

fn play(replay: &mut Replay<i16>, ticks: i16) {
    (0..ticks).for_each(|n| drop(replay.advance(n % 11 - 5).unwrap()));
}

/// Goes back in each way, and ends with a tick that fails. The golden file was recorded with it.
fn eventful(replay: &mut Replay<i16>) {
    play(replay, 9);
    replay.edit(107, |draft| _ = draft.spawn((pos(1.0),))).unwrap();
    replay.set_input(106, 99).unwrap();
    replay.remove_edit(107).unwrap();
    replay.edit(100, |draft| _ = draft.spawn((pos(2.0),))).unwrap();
    replay.edit(103, |draft| draft.set_resource(String::from("edited"))).unwrap();
    replay.edit(103, |draft| _ = draft.spawn(())).unwrap();
    play(replay, 2);
    replay.advance(POISON).unwrap_err();
}

fn from_a_save() -> Replay<i16> {
    Replay::starting_at(schedule(), 100, points(10).0)
}

#[track_caller]
fn assert_same(loaded: &mut Replay<i16>, replay: &mut Replay<i16>) {
    let ticks = replay.first_tick()..=replay.last_tick();
    assert_eq!(loaded.first_tick()..=loaded.last_tick(), ticks);
    assert!(loaded.edits().eq(replay.edits()) && loaded.failed_input() == replay.failed_input());
    for tick in ticks.rev() {
        assert_eq!(loaded.input(tick), replay.input(tick));
        assert_eq!(loaded.at(tick).unwrap(), replay.at(tick).unwrap());
    }
    loaded.verify().unwrap();
}

#[track_caller]
fn assert_diverges<T>(result: Result<T, ReplayError>, at: u64, component: &str) {
    let Err(error) = result else { panic!("it did not diverge") };
    let text = error.to_string();
    assert!(
        text.starts_with(&format!("tick {at} came out otherwise than before, in {component}:")),
        "{text}"
    );
    assert!(matches!(error, ReplayError::Diverged { tick, .. } if tick == at));
}

#[test]
fn a_system_that_reads_a_static_counter_is_caught_at_the_first_tick_that_differs() {
    static COUNTER: AtomicU32 = AtomicU32::new(0);
    let schedule = schedule().system("leak", |draft, tick| {
        // It heals at once, so only a hash can show it.
        let leak = if tick.number == 61 { COUNTER.fetch_add(1, Relaxed) } else { 0 };
        draft.set_resource(leak.to_string());
        Ok(())
    });
    let mut replay = Replay::new(schedule, points(10).0);
    replay.check_with(&registry());
    replay.set_byte_limit(Some(0));
    play(&mut replay, 100);
    assert!(replay.at(60).is_ok());
    assert_diverges(replay.at(80), 61, "name");
    assert_diverges(replay.fork().verify(), 61, "name");
}

#[test]
fn each_way_of_writing_gives_the_same_inputs_edits_and_worlds_and_plays_on() {
    let (_folder, path) = file();
    for way in 0..3 {
        let mut replay = from_a_save();
        if way == 0 {
            replay.start_saving(&registry(), &path).unwrap();
        }
        eventful(&mut replay);
        match way {
            0 => replay.finish_saving().unwrap(),
            1 => replay.save(&registry(), &path).unwrap(),
            _ => replay.save_inputs(&registry(), &path).unwrap(),
        }
        assert!(Recording::open(&registry(), &path).unwrap().is_closed());
        let mut loaded = load(&path).unwrap();
        assert_same(&mut loaded, &mut replay);
        assert!(loaded.advance(*loaded.failed_input().unwrap()).is_err());
        for replay in [&mut loaded, &mut replay] {
            replay.set_input(105, 1).unwrap();
            play(replay, 3);
        }
        assert_same(&mut loaded, &mut replay);
    }
}

#[test]
fn the_golden_replay_opens_whole() {
    let (_folder, path) = file();
    let mut replay = from_a_save();
    fs::write(&path, GOLDEN).unwrap();
    eventful(&mut replay);
    assert_same(&mut load(&path).unwrap(), &mut replay);
    assert_diverges(Replay::load(&registry(), build(110), &path).unwrap().verify(), 110, "name");
}

#[test]
fn a_recording_follows_any_changes_and_can_be_loaded_at_any_moment() {
    let (_folder, path) = file();
    let mut random = Random(4);
    let mut replay = from_a_save();
    play(&mut replay, 5);
    replay.start_saving(&registry(), &path).unwrap();
    for _ in 0..60 {
        let tick = 101 + random.below((replay.last_tick() - 100) as usize) as u64;
        match random.below(5) {
            0 => replay.set_input(tick, random.below(9) as i16).unwrap(),
            1 => replay.edit(tick, |draft| draft.set_resource(tick.to_string())).unwrap(),
            2 if tick.is_multiple_of(2) => {
                let first = replay.edits().next();
                replay.remove_edit(first.unwrap_or(tick)).unwrap();
            }
            2 => drop(replay.at(tick).unwrap()),
            _ => play(&mut replay, 3),
        }
        assert_same(&mut load(&path).unwrap(), &mut replay.fork());
    }
}

#[test]
fn a_changed_build_learns_where_it_parts_and_can_go_on_from_there() {
    let (_folder, path) = file();
    let mut replay = Replay::new(schedule(), points(3).0);
    play(&mut replay, 3000);
    replay.save(&registry(), &path).unwrap();
    let recording = Recording::open(&registry(), &path).unwrap();
    assert!(
        recording.frame_infos().map(|frame| frame.tick).eq((0..3000).step_by(256).chain([3000]))
    );

    let mut changed = Replay::load(&registry(), build(777), &path).unwrap();
    assert_eq!(changed.at(776).unwrap(), replay.at(776).unwrap());
    assert_diverges(changed.verify(), 777, "name");
    assert_diverges(changed.at(3000), 2049, "name");
    changed.edit(776, |_| {}).unwrap();
    assert!(changed.at(3000).unwrap().query::<&Pos>().eq(replay.at(3000).unwrap().query::<&Pos>()));
}

#[test]
fn a_past_that_fails_is_saved_and_fails_again() {
    let (_folder, path) = file();
    let mut replay = from_a_save();
    play(&mut replay, 20);
    replay.set_input(110, POISON).unwrap();
    replay.save(&registry(), &path).unwrap();
    let error = load(&path).unwrap().at(120).unwrap_err();
    assert!(matches!(error, ReplayError::Step(error) if error.tick == 110));
}

#[test]
fn a_recording_that_is_cut_at_any_byte_is_the_run_as_it_once_was() {
    let (_folder, path) = file();
    let mut replay = from_a_save();
    let mut states = Vec::new();
    replay.start_saving(&registry(), &path).unwrap();
    for step in 0..8 {
        states.push((fs::metadata(&path).unwrap().len() as usize, replay.fork()));
        match step {
            4 => replay.edit(103, |draft| _ = draft.spawn((pos(1.0),))).unwrap(),
            5 => replay.edit(102, |draft| draft.set_resource(String::from("edited"))).unwrap(),
            _ => play(&mut replay, 1),
        }
    }
    let bytes = fs::read(&path).unwrap();
    let cut = path.with_extension("cut");
    let mut under_way = 0;
    for len in 0..bytes.len() {
        fs::write(&cut, &bytes[..len]).unwrap();
        let Some((_, state)) = states.iter_mut().rfind(|(end, _)| *end <= len) else {
            assert_fails(load(&cut), WrongKind, &["no inputs"]);
            continue;
        };
        let mut loaded = load(&cut).unwrap();
        let last = state.last_tick();
        assert!(loaded.last_tick() == last && loaded.edits().eq(state.edits()));
        assert_eq!(loaded.at(last).unwrap(), state.at(last).unwrap());
        under_way += usize::from(loaded.failed_input() == Some(&-5));
    }
    assert!(under_way > 0, "the input is written before its tick is made");
}

#[test]
fn a_save_that_is_cut_at_any_byte_is_the_start_of_the_same_run() {
    let (_folder, path) = file();
    let mut replay = from_a_save();
    eventful(&mut replay);
    replay.save_inputs(&registry(), &path).unwrap();
    let bytes = fs::read(&path).unwrap();
    let mut lasts = BTreeSet::new();
    for len in 0..bytes.len() {
        fs::write(&path, &bytes[..len]).unwrap();
        let Ok(mut loaded) = load(&path) else { continue };
        let last = loaded.last_tick();
        assert_eq!(loaded.at(last).unwrap(), replay.at(last).unwrap());
        lasts.insert(last);
    }
    assert_eq!(lasts, [100, 103, 111].into());
}

#[test]
fn a_run_that_could_not_be_hashed_again_is_still_tested_against_its_worlds() {
    static SHIFT: AtomicU32 = AtomicU32::new(0);
    let leaking = || {
        schedule().system("leak", |draft, _| {
            draft.set_resource(SHIFT.load(Relaxed).to_string());
            Ok(())
        })
    };
    let (_folder, path) = file();
    let mut replay = Replay::new(leaking(), points(3).0);
    play(&mut replay, 10);
    SHIFT.store(1, Relaxed);
    replay.save(&registry(), &path).unwrap();
    let mut loaded = Replay::load(&registry(), leaking(), &path).unwrap();
    assert_eq!(loaded.at(10).unwrap(), replay.at(10).unwrap());
    assert_diverges(loaded.verify(), 1, "name");
}

#[test]
fn a_flipped_bit_never_gives_another_past() {
    let (_folder, path) = file();
    let mut replay = from_a_save();
    eventful(&mut replay);
    let mut refused = 0;
    for at in 0..GOLDEN.len() {
        let mut bytes = GOLDEN.to_vec();
        bytes[at] ^= 1 << (at % 8);
        fs::write(&path, bytes).unwrap();
        load(&path)
            .map_or_else(|_| refused += 1, |mut loaded| assert_same(&mut loaded, &mut replay));
    }
    assert!(refused > GOLDEN.len() / 2);
}

#[test]
fn a_file_that_cannot_be_played_is_refused_with_its_cause() {
    let (_folder, path) = file();
    let with = |bytes: &[u8]| fs::write(&path, bytes).map(|()| &path).unwrap();
    assert_fails(load(with(crate::golden::RECORDING)), WrongKind, &["bug.rec", "no inputs"]);
    assert_fails(load(with(crate::golden::SAVE)), WrongKind, &["a Stillframe save"]);
    assert_fails(load(with(&[GOLDEN, &[7; 99]].concat())), Damaged, &["cut it there"]);
    let other = Replay::load(&registry(), Schedule::<String>::new(), with(GOLDEN));
    assert_fails(other, Invalid, &["the input of tick 101"]);

    let mut replay = Replay::new(Schedule::<()>::new(), World::new());
    (0..5000).for_each(|_| drop(replay.advance(()).unwrap()));
    replay.save_inputs(&registry(), &path).unwrap();
    assert!(fs::metadata(&path).unwrap().len() < 400);
    let mut tight = registry();
    tight.limits_mut().decompressed_bytes = 10_000;
    assert_fails(
        Replay::load(&tight, Schedule::<()>::new(), &path),
        Limit,
        &["decompressed_bytes"],
    );
}

#[test]
fn what_is_refused_changes_neither_the_replay_nor_its_recording() {
    let (folder, path) = file();
    let mut replay = from_a_save();
    replay.start_saving(&registry(), &path).unwrap();
    eventful(&mut replay);
    let mut before = replay.fork();
    let Err(ReplayError::File(error)) = replay.edit(101, |draft| draft.set_resource(1_u8)) else {
        panic!("an unregistered type was recorded");
    };
    assert_eq!(error.downcast::<FileError>().unwrap().kind(), Unregistered);
    assert!(replay.start_saving(&registry(), folder.path().join("no/such/folder")).is_err());
    assert_same(&mut replay, &mut before);

    play(&mut replay, 2);
    assert_same(&mut load(&path).unwrap(), &mut replay);
}

#[test]
fn an_input_that_cannot_be_written_ends_the_recording_and_not_the_run() {
    let (_folder, path) = file();
    let mut shallow = registry();
    shallow.limits_mut().depth = 1;
    let mut replay = Replay::new(Schedule::<Vec<Vec<u8>>>::new(), World::new());
    replay.start_saving(&shallow, &path).unwrap();
    drop(replay.advance(vec![]).unwrap());
    assert!(replay.advance(vec![vec![]]).unwrap_err().to_string().contains("input of tick 2"));
    assert_eq!(replay.last_tick(), 1);
    drop(replay.advance(vec![vec![]]).unwrap());
    let loaded = Replay::load(&shallow, Schedule::<Vec<Vec<u8>>>::new(), &path).unwrap();
    assert_eq!((replay.last_tick(), loaded.last_tick()), (2, 1));
}

#[test]
fn a_file_that_is_finished_just_after_a_late_input_ends_with_the_last_tick() {
    let (_folder, path) = file();
    let start = World::new().edit(|draft| _ = draft.spawn((pos(0.0),)));
    let mut replay = Replay::new(schedule(), start);
    replay.start_saving(&registry(), &path).unwrap();
    (0..10).for_each(|_| _ = replay.advance(1).unwrap());
    replay.set_input(8, 5).unwrap();
    replay.finish_saving().unwrap();
    let frame = replay.frame(10).unwrap();
    assert_eq!((&*frame.stages[0].name, &frame.world), ("push", &replay.at(10).unwrap()));
    assert_eq!(Recording::open(&registry(), &path).unwrap().at(10).unwrap(), Some(frame.world));
}

#[test]
fn a_replay_keeps_to_any_byte_limit_to_the_byte() {
    let mut registry = stillframe::Registry::new();
    registry.register::<u64>("count").unwrap();
    for limit in (8000..9300).step_by(40) {
        let schedule = Schedule::new().system("count", |draft, _| {
            draft.query_mut::<&mut u64>().for_each(|count| *count += 1);
            Ok(())
        });
        let mut replay =
            Replay::new(schedule, World::new().edit(|draft| _ = draft.spawn((0_u64,))));
        replay.set_byte_limit(Some(limit));
        // After 256 ticks, some worlds pass uncounted.
        for tick in 1..=400 {
            _ = replay.advance(()).unwrap();
            assert!(replay.heap_bytes() <= limit, "{} at tick {tick}", replay.heap_bytes());
        }
        // This fills in the hashes.
        replay.check_with(&registry);
        replay.verify().unwrap();
        assert!(replay.heap_bytes() <= limit, "{} over {limit}", replay.heap_bytes());
    }
}

#[test]
fn a_replay_whose_header_has_the_wrong_version_is_refused() {
    let (_folder, path) = file();
    let mut replay = from_a_save();
    eventful(&mut replay);
    replay.save(&registry(), &path).unwrap();
    for (mut bytes, version) in [(fs::read(&path).unwrap(), 2), (GOLDEN.to_vec(), 3)] {
        bytes[8] = version;
        fs::write(&path, bytes).unwrap();
        assert_fails(load(&path), Damaged, &[]);
    }
}
