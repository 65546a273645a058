use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Damaged, Invalid, Unregistered, WrongKind};
use stillframe::{EntityId, Format, History, HistoryRecorder, IdPolicy, Registry, World};

use crate::fixtures::{Pos, assert_fails, points, pos, registry};

/// All that can be seen of a history, with places for revisions.
fn seen(history: &History<u8>) -> String {
    let place = |revision| history.steps().position(|step| step.revision() == revision);
    let hash = |world| registry().checksum(world).unwrap();
    let steps = history.steps().map(|step| {
        let mut there = history.clone();
        there.jump(step.revision());
        let marks = (there.is_modified(), there.redo_label().map(String::from));
        (step.parent().map(place), step.label(), hash(step.world()), step.value(), marks)
    });
    format!("{:?}", (Vec::from_iter(steps), place(history.revision()), hash(history.current())))
}

fn act(history: &mut History<u8>, count: usize, (kind, index): (u8, Index)) {
    let label = format!("step {count}");
    let ids = Vec::from_iter(history.current().ids());
    let revision = history.steps().nth(index.index(history.steps().len())).unwrap().revision();
    match kind {
        0 if !ids.is_empty() => {
            _ = history.edit(label, |draft| draft.despawn(*index.get(&ids)).unwrap());
        }
        1 if !ids.is_empty() => {
            _ = history
                .edit(label, |draft| draft.set(*index.get(&ids), pos(count as f32)).unwrap());
        }
        2 | 3 => _ = history.undo(),
        4 => _ = history.redo(),
        5 => _ = history.jump(revision),
        6 => *history.value_mut() = count as u8,
        7 => history.mark_saved(revision),
        8 => history.set_step_limit(Some(index.index(12))),
        9 => {
            history.begin_gesture(label);
            (0..3).for_each(|n| _ = history.edit("", |draft| _ = draft.spawn((pos(n as f32),))));
            history.end_gesture();
        }
        // To `==` that is no change.
        10 => {
            _ = history.edit(label, |draft| {
                draft
                    .query_mut::<&mut Pos>()
                    .filter(|pos| pos.x == 0.0)
                    .for_each(|pos| pos.x = -pos.x);
            });
        }
        _ => _ = history.edit(label, |draft| _ = draft.spawn((pos(0.0),))),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_file_has_the_whole_tree_after_each_record(actions in vec(((0..14_u8, any::<Index>()), any::<bool>()), 0..40), is_packed: bool) {
        let folder = tempfile::tempdir().unwrap();
        let [journal, save] = ["journal", "save"].map(|name| folder.path().join(name));
        let policy = if is_packed { IdPolicy::Packed24x8 } else { IdPolicy::Generational };
        let mut history = History::with_value(World::builder().ids(policy).build(), 0);
        let mut recorder = HistoryRecorder::create(&registry(), &history, &journal).unwrap();
        for (count, (action, records)) in actions.into_iter().enumerate() {
            act(&mut history, count, action);
            if records {
                recorder.record(&history).unwrap();
                assert_eq!(seen(&registry().load_history(&journal).unwrap()), seen(&history));
            }
        }
        registry().save_history(&history, &save).unwrap();
        assert_eq!(seen(&registry().load_history(&save).unwrap()), seen(&history));
    }
}

/// Two branches. The current step is the end of the first, and the saved one that of the second.
fn sample() -> History<u8> {
    let start = points(3).0.edit(|draft| draft.set_id_policy(IdPolicy::Generational).unwrap());
    let mut history = History::with_value(start, 0).with_counted_ids();
    history.edit("Add", |draft| _ = draft.spawn(("lamp".to_owned(),)));
    let first = history.revision();
    history.undo();
    history.edit("Move", |draft| draft.query_mut::<&mut Pos>().for_each(|pos| pos.x += 1.0));
    *history.value_mut() = 7;
    history.mark_saved(history.revision());
    history.jump(first);
    history
}

#[test]
fn the_golden_history_opens_whole() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/golden/v2.history");
    assert_eq!(seen(&registry().load_history(path).unwrap()), seen(&sample()));
}

#[test]
fn after_a_cut_at_any_byte_every_complete_step_is_there() {
    let folder = tempfile::tempdir().unwrap();
    let [path, cut] = ["whole", "cut"].map(|name| folder.path().join(name));
    let mut history = sample();
    let mut recorder = HistoryRecorder::create(&registry(), &history, &path).unwrap();
    let mut ends = vec![(fs::metadata(&path).unwrap().len() as usize, 3)];
    for steps in 4..7 {
        history.edit("More", |draft| _ = draft.spawn(()));
        recorder.record(&history).unwrap();
        ends.push((fs::metadata(&path).unwrap().len() as usize, steps));
    }
    recorder.record(&history).unwrap();
    let bytes = fs::read(&path).unwrap();
    assert_eq!(bytes.len(), ends[3].0);

    for (len, zeros) in (0..=bytes.len()).flat_map(|len| [(len, 0), (len, 4096)]) {
        fs::write(&cut, [&bytes[..len], &vec![0; zeros]].concat()).unwrap();
        let least = ends.iter().rfind(|end| end.0 <= len).map_or(0, |end| end.1);
        match registry().load_history::<u8>(&cut) {
            Ok(mut loaded) => {
                assert!(loaded.steps().len() >= least);
                let issued = Vec::from_iter(loaded.steps().flat_map(|step| step.world().ids()));
                while loaded.undo().is_some() {}
                assert!(!issued.contains(&loaded.current().draft().spawn(())));
            }
            Err(error) => assert!(least == 0 && error.kind() == Damaged, "{len}: {error}"),
        }
    }
}

#[test]
fn the_file_costs_a_save_and_the_changes_and_the_loaded_steps_share() {
    let folder = tempfile::tempdir().unwrap();
    let (world, ids) = points(20_000);
    let path = folder.path().join("undo");
    let mut history = History::new(world.clone());
    for n in 0..200 {
        history.edit("Move", |draft| draft.set(ids[n * 97], pos(-1.0)).unwrap());
        if n % 7 == 0 {
            history.undo();
        }
    }
    registry().save_history(&history, &path).unwrap();
    let save = registry().encode(&world, Format::Binary).unwrap().len();
    assert!(fs::metadata(&path).unwrap().len() as usize <= save + 200 * 200);
    let of_steps = |history: &History| {
        history.heap_bytes() - history.steps().next().unwrap().world().heap_bytes()
    };
    let loaded = of_steps(&registry().load_history(&path).unwrap());
    let first = of_steps(&history);
    assert!(loaded <= first * 11 / 10, "{loaded} {first}");
}

#[test]
fn every_step_is_migrated() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct X(f32);

    let folder = tempfile::tempdir().unwrap();
    let mut newer = Registry::new();
    let path = folder.path().join("undo");
    registry().save_history(&sample(), &path).unwrap();
    newer.register("pos").unwrap().version(2).migrate(1, |old: Pos| X(old.x));
    let loaded: History<u8> = newer.load_history(&path).unwrap();
    let sums = loaded.steps().map(|step| step.world().query::<&X>().map(|x| x.0).sum::<f32>());
    assert!(sums.eq([3.0, 3.0, 6.0]));
}

#[test]
fn what_is_wrong_is_named_and_spoils_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let [path, save] = ["undo", "save"].map(|name| folder.path().join(name));
    let mut history = sample();
    let mut recorder = HistoryRecorder::create(&registry(), &history, &path).unwrap();
    history.edit("Add a stranger", |draft| _ = draft.spawn((1_i8,)));
    assert_fails(recorder.record(&history), Unregistered, &["Add a stranger", "i8"]);
    assert_eq!(seen(&registry().load_history(&path).unwrap()), seen(&sample()));

    assert_fails(registry().load_history::<EntityId>(&path), Invalid, &["the value of the step"]);
    assert_fails(registry().load(&path), WrongKind, &["a Stillframe history"]);
    registry().save(&World::new(), &save).unwrap();
    assert_fails(registry().load_history::<u8>(&save), WrongKind, &["not a Stillframe history"]);
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x10;
        fs::write(&save, bytes).unwrap();
        assert!(registry().load_history::<u8>(&save).is_err(), "{at}");
    }
}
