//! Files that format version 1 wrote. They are never written again: if one stops loading, so do
//! those of users. A new version adds files of its own.

use std::ffi::CString;
use std::fs;
use std::io::Cursor;

use stillframe::{
    Affine, Ending, Entity, EntityId, Frame, GuidPolicy, IdPolicy, Keep, Place, Recorder,
    Recording, Registry, Slots, Stage, Transform, World,
};

use crate::fixtures::{self, Pos, Target, pos, unseal};
use crate::golden_2;
use crate::sample::Sample;

pub const SAVE: &[u8] = include_bytes!("golden/v1.save");
pub const JSON: &[u8] = include_bytes!("golden/v1.json");
pub const PATCH: &[u8] = include_bytes!("golden/v1.patch");
pub const RECORDING: &[u8] = include_bytes!("golden/v1.recording");
const CHECKSUM: u128 = 0x2f73604a_77813fb6_c839a604_51b5ab40;

pub fn registry() -> Registry {
    let mut registry = fixtures::registry();
    registry.register::<Vec<Sample>>("samples").unwrap().version(2);
    registry.register::<Slots<u8>>("slots").unwrap();
    registry
}

/// Two versions of a world that has some of everything.
pub fn worlds() -> [World; 2] {
    let mut draft =
        World::builder().ids(IdPolicy::Packed24x8).guids(GuidPolicy::Seeded(7)).build().draft();
    let ids = draft.spawn_batch((0..6_u8).map(|n| (pos(n.into()),)));
    ids[1..4].iter().for_each(|&id| draft.attach(id, ids[0], Keep::Local).unwrap());
    draft.set_resource("level".to_owned());
    let older = draft.snapshot();

    draft.despawn(ids[5]).unwrap();
    draft.despawn(ids[2]).unwrap();
    draft.attach_at(ids[3], Place::FirstIn(ids[0]), Keep::Local).unwrap();
    draft.remove::<Pos>(ids[4]).unwrap();
    draft.remove_resource::<String>();
    draft.set_resource(pos(0.1));
    let mut slots = Slots::new();
    slots.insert(9_u8, Transform::IDENTITY);
    let pose = Transform::from_translation([1.0, 2.0, 3.0]);
    draft
        .set_all(ids[0], (pose, Affine::from(pose), ids[1], Target(EntityId::DEAD), slots))
        .unwrap();
    let samples = vec![
        Sample::Unit,
        Sample::Integers(u128::MAX, i128::MIN, -1),
        Sample::Floats { single: [0.1, -0.0, f32::NEG_INFINITY], double: 1e-300 },
        Sample::Options(Some(None)),
        Sample::Grid([((1, 2), CString::new([255]).unwrap())].into()),
    ];
    for id in ["custom:42", "unique:1c0ffee5ca1ab1e5", "9v3"] {
        draft.insert(Entity::with_id(id.parse().unwrap()).set(format!("«{id}»"))).unwrap();
    }
    draft.set(EntityId::custom(42), samples).unwrap();
    [older, draft.finish()]
}

/// What the recording holds. Tick 11 was written twice.
pub fn frames() -> [Frame; 2] {
    let [older, newer] = worlds();
    let mut last = Frame::new(11, newer);
    (last.label, last.stages) =
        ("after a rollback".into(), vec![Stage::new("undo", older.clone())]);
    [Frame::new(10, older), last]
}

#[test]
fn version_1_opens_whole() {
    let [older, newer] = worlds();
    let registry = registry();
    let mut recording = Recording::new(&registry, Cursor::new(RECORDING)).unwrap();
    assert_eq!([10, 11].map(|tick| recording.frame(tick).unwrap().unwrap()), frames());
    assert_eq!(recording.ending(), Ending::Complete);

    let patched = registry.track(&older).unwrap().apply(PATCH).unwrap().clone();
    let [binary, json] = [SAVE, JSON].map(|bytes| registry.decode(bytes).unwrap());
    for world in [binary, json, patched, recording.at(11).unwrap().unwrap()] {
        assert_eq!(world, newer);
        assert_eq!(registry.checksum(&world).unwrap(), CHECKSUM);
    }
}

#[test]
fn a_recording_of_version_1_becomes_one_of_version_2_and_takes_more_ticks() {
    let [older, newer] = worlds();
    let registry = registry();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.rec");
    fs::write(&path, RECORDING).unwrap();

    let [reused, waiting] = golden_2::queues();
    let packable = older.edit(|draft| _ = draft.spawn_batch(vec![(pos(1.0),); 300]));
    let appended = [newer, packable, reused, waiting];
    let mut follower = Recording::open(&registry, &path).unwrap();
    let mut recorder = Recorder::append(&registry, &path).unwrap();
    // A crash at this point leaves a whole recording, in which only the version has changed.
    let upgraded = [&RECORDING[..8], &[2], &RECORDING[9..]].concat();
    assert_eq!(fs::read(&path).unwrap(), upgraded);
    (12..).zip(&appended).for_each(|(tick, world)| recorder.record(tick, world.clone()).unwrap());
    recorder.close().unwrap();

    let file = fs::read(&path).unwrap();
    assert!(file.starts_with(&upgraded));
    assert!(follower.refresh().unwrap());
    assert_eq!(follower.at(13).unwrap().as_ref(), Some(&appended[1]));
    let mut recording = Recording::open(&registry, &path).unwrap();
    assert_eq!((recording.ending(), recording.is_closed()), (Ending::Complete, true));
    assert_eq!([10, 11].map(|tick| recording.frame(tick).unwrap().unwrap()), frames());
    for (tick, world) in (12..).zip(&appended) {
        let read = recording.at(tick).unwrap().unwrap();
        assert_eq!(registry.checksum(&read).unwrap(), registry.checksum(world).unwrap());
    }
}

#[test]
fn another_cbor_reader_agrees_with_the_specification() {
    let body: ciborium::Value = ciborium::from_reader(&*unseal(SAVE)).unwrap();
    let (_, sections) = body.as_map().unwrap().last().unwrap();
    let mut names = Vec::new();
    for section in sections.as_array().unwrap() {
        let [name, _, _, owners, bytes] = &section.as_array().unwrap()[..] else { panic!() };
        let mut bytes = &bytes.as_bytes().unwrap()[..];
        for _ in owners.as_array().unwrap() {
            ciborium::from_reader::<ciborium::Value, _>(&mut bytes).unwrap();
        }
        assert!(bytes.is_empty());
        names.push(name.as_text().unwrap());
    }
    assert_eq!(names[..4], ["name", "pos", "samples", "slots"]);
}
