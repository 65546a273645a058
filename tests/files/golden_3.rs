//! Files that format version 3 wrote. Like the older ones, they are never written again.
//!
//! Most hold one run, with kinds, events, a relation, a parallel set and a large value.

use std::fs;
use std::io::Cursor;

use stillframe::{
    Choice, Draft, EntityId, Frame, History, Instance, OnDespawn, PagedVec, PatchReceiver,
    Recording, Registry, Replay, Schedule, World,
};

use crate::fixtures::{self, Pos, Target, pos};

const SAVE: &[u8] = include_bytes!("golden/v3.save");
const JSON: &[u8] = include_bytes!("golden/v3.json");
const RECORDING: &[u8] = include_bytes!("golden/v3.recording");
const REPLAY: &[u8] = include_bytes!("golden/v3.replay");
const HISTORY: &[u8] = include_bytes!("golden/v3.history");
const LEVEL: &[u8] = include_bytes!("golden/v3.level.json");
/// A sender's patches to tick 1, and from there to tick 2.
pub const PATCHES: [&[u8]; 2] =
    [include_bytes!("golden/v3.first.patch"), include_bytes!("golden/v3.second.patch")];

const TICKS: u8 = 12;
const LAST_CHECKSUM: u128 = 0xd34a4220_d4495068_8197970b_7a851303;
const LAST_FINGERPRINT: u128 = 0x41edfc8b_69767b79_6637519f_6744b6cc;

pub fn registry() -> Registry {
    let mut registry = fixtures::registry();
    registry.register::<PagedVec<u16>>("cells").unwrap();
    registry
}

fn start() -> World {
    let mut draft = Draft::new();
    draft.set_resource(PagedVec::from_iter(0..600_u16));
    for n in 0..80_u8 {
        let post = draft.spawn((pos(n.into()),));
        draft.spawn((pos(0.0), Target(post)));
    }
    draft.finish()
}

/// The input is how many names are sent. Each that is heard replaces the first post.
fn schedule() -> Schedule<u8> {
    let set = Schedule::<u8>::new()
        .system("drift", |draft, _| {
            draft.query_mut::<&mut Pos>().for_each(|position| position.y += 0.25);
            Ok(())
        })
        .system("call", |draft, tick| {
            draft.resource_mut::<PagedVec<u16>>().unwrap()[40 * tick.number as usize] = 7;
            draft.send_batch((0..*tick.input).map(|n| format!("{}.{n}", tick.number)));
            Ok(())
        });
    Schedule::new()
        .keep_stages(true)
        .relation(|target: &Target| target.0, OnDespawn::Despawn)
        .parallel(set)
        .on("answer", |draft, _, name: &String| {
            let first = draft.query::<EntityId>().with::<Pos>().without::<Target>().next();
            draft.despawn(first.ok_or("there is no post")?)?;
            draft.spawn((name.clone(),));
            Ok(())
        })
}

/// The frame of each tick from 0.
fn run() -> Vec<Frame> {
    let mut frames = vec![Frame::new(0, start())];
    for tick in 1..=TICKS {
        let previous = &frames[usize::from(tick) - 1].world;
        frames.push(schedule().step(tick.into(), previous, &(tick % 3 + 1)).unwrap());
    }
    frames
}

/// The last world of the run, with an event that waits and an id that has not been issued.
fn last_world() -> World {
    run().pop().unwrap().world.edit(|draft| {
        draft.send(String::from("later"));
        draft.set_resource(Target("900v0".parse().unwrap()));
    })
}

fn in_a_file(bytes: &[u8]) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn the_saves_open_whole_with_their_types_and_without_and_go_on_issuing_the_same_ids() {
    for bytes in [SAVE, JSON] {
        for registry in [registry(), Registry::new()] {
            assert_eq!(registry.checksum(&registry.decode(bytes).unwrap()).unwrap(), LAST_CHECKSUM);
        }
        let loaded = registry().decode(bytes).unwrap();
        assert_eq!(loaded, last_world());
        assert_eq!(registry().fingerprinter().fingerprint(&loaded).unwrap(), LAST_FINGERPRINT);
        let next_id = |world: &World| world.draft().spawn((pos(0.0), Target(EntityId::DEAD)));
        assert_eq!(next_id(&loaded), next_id(&last_world()));
    }
}

#[test]
fn the_recording_has_its_stages_and_the_patches_apply() {
    let frames = run();
    let mut recording = Recording::new(&registry(), Cursor::new(RECORDING)).unwrap();
    for frame in &frames {
        assert_eq!(recording.frame(frame.tick).unwrap().as_ref(), Some(frame));
    }
    let besides = frames[1].stages.iter().map(|stage| stage.is_beside_previous);
    assert!(besides.eq([false, true, false, false]));

    let mut receiver = PatchReceiver::new(&registry());
    for (patch, frame) in PATCHES.into_iter().zip(&frames[1..]) {
        assert!(receiver.receive(patch).unwrap());
        assert_eq!((receiver.world(), u64::from(receiver.count())), (&frame.world, frame.tick));
    }
}

/// Its edits at ticks 4 and 9 each spawn an entity and send an event.
#[test]
fn the_replay_verifies() {
    let mut replay = Replay::load(&registry(), schedule(), in_a_file(REPLAY)).unwrap();
    replay.set_byte_limit(Some(0));
    replay.verify().unwrap();
    assert!(replay.edits().eq([4, 9]));
    assert_eq!(replay.at(3).unwrap(), run()[3].world);
    assert!(replay.at(10).unwrap().events::<String>().eq(["edit", "10.0", "10.1"]));
}

/// Two authors have each named an entity, and the first has taken that back.
#[test]
fn the_history_has_its_steps_and_keeps_its_authors_when_saved_again() {
    let file = in_a_file(HISTORY);
    let mut history: History = registry().load_history(&file).unwrap();
    registry().save_history(&history, &file).unwrap();
    let saved = fixtures::bodies(&fs::read(&file).unwrap());
    let authors = saved.iter().filter_map(|body| {
        let record: ciborium::Value = ciborium::from_reader(&**body).unwrap();
        let fields = record.as_map()?[0].1.as_map()?;
        let (_, author) = fields.iter().find(|(key, _)| key.as_text() == Some("author"))?;
        u8::try_from(author.as_integer()?).ok()
    });
    assert!(authors.eq([1, 2, 1]));
    assert!(history.current().query::<&String>().eq(["second"]));
    assert!(history.undo().unwrap().query::<&String>().eq(["first", "second"]));
}

/// Both sides have moved one instance of a prefab: ours to 5, and theirs to 6.
#[test]
fn the_level_has_its_prefab_its_override_and_its_open_conflict() {
    let registry = registry();
    let mut level = registry.decode(LEVEL).unwrap().draft();
    let lamp = level.query::<EntityId>().with::<Instance>().next().unwrap();
    assert_eq!((level.get(lamp), level.open_conflicts().count()), (Some(&pos(5.0)), 1));
    assert_eq!(registry.overrides(&level, lamp).unwrap().len(), 1);
    let number = level.open_conflicts().next().unwrap().number;
    registry.settle(&mut level, [number], Choice::Theirs).unwrap();
    assert_eq!(level.get(lamp), Some(&pos(6.0)));
    let placed = registry.instantiate(&mut level, "lamp").unwrap();
    assert_eq!((level.get(placed), level.children(placed).count()), (Some(&pos(1.0)), 1));
}
