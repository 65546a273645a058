//! A hash set or a hash map saves, hashes, patches and merges as its B-tree twin does.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::io::Cursor;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stillframe::{Component, EntityId, Recorder, Recording, Replay, Schedule, World};

use crate::fixtures::{FORMATS, holding};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Key {
    Zebra,
    Cell { y: i16, x: i16 },
    Named(String, Option<char>),
    Path(Vec<u8>),
    Ant(EntityId),
}

fn keys() -> Vec<Key> {
    let mut keys = vec![Key::Zebra];
    for n in 0..40_i16 {
        keys.push(Key::Cell { y: n % 5 - 2, x: 300 - 20 * n });
        keys.push(Key::Named(
            "a\0".repeat(n as usize % 3) + &n.to_string(),
            "é".chars().nth(n as usize % 2),
        ));
        keys.push(Key::Path(vec![n as u8 % 3; n as usize / 3]));
        keys.push(Key::Ant(format!("{n}v1").parse().unwrap()));
    }
    keys
}

/// The saves in each format, the checksum and the fingerprint.
fn forms<T: Component + Serialize + DeserializeOwned>(value: T) -> ([Vec<u8>; 2], [u128; 2]) {
    let (registry, world) = holding(value);
    let hashes = [registry.checksum(&world), registry.fingerprinter().fingerprint(&world)];
    (FORMATS.map(|format| registry.encode(&world, format).unwrap()), hashes.map(Result::unwrap))
}

#[track_caller]
fn assert_twins<K: Component + Ord + Hash + Serialize + DeserializeOwned>(keys: Vec<K>) {
    let entries = || keys.iter().cloned().zip(0_u32..);
    let hashed = (HashSet::<_>::from_iter(keys.clone()), HashMap::<_, _>::from_iter(entries()));
    let sorted = (BTreeSet::from_iter(keys.clone()), BTreeMap::from_iter(entries()));
    assert!(forms(hashed) == forms(sorted));
}

#[test]
fn the_bytes_and_the_hashes_are_those_of_the_twin() {
    assert_twins(keys());
    assert_twins(Vec::from_iter(-300..300_i32));
    assert_twins(Vec::from_iter(
        (0..99).map(|n| (i128::MIN + n, u128::MAX - n as u128, n % 2 == 0)),
    ));
}

#[test]
fn they_are_found_in_a_tagged_enum_and_when_written_as_pairs() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Seen { cells: Option<HashSet<u16>> },
    }
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    #[serde(from = "Vec<(u8, u8)>")]
    struct Pairs(HashMap<u8, u8>);
    impl From<Vec<(u8, u8)>> for Pairs {
        fn from(pairs: Vec<(u8, u8)>) -> Self {
            Self(pairs.into_iter().collect())
        }
    }
    impl Serialize for Pairs {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.iter().map(|(key, value)| [key, value]))
        }
    }
    let value = || {
        let pairs = Pairs((0..50).map(|n| (n, 1)).collect());
        (Tagged::Seen { cells: Some((0..50).collect()) }, pairs)
    };
    assert!(forms(value()) == forms(value()));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Scout {
    hp: u32,
    seen: HashSet<u16>,
    odds: HashMap<u8, f32>,
}

fn scout(hp: u32, seen: u16) -> Scout {
    Scout { hp, seen: (0..seen).collect(), odds: (0..4).map(|n| (n, f32::from(n))).collect() }
}

#[test]
fn a_patch_and_a_packed_recording_take_them() {
    let (registry, start) = holding(scout(1, 0));
    let world = start.edit(|draft| _ = draft.spawn_batch((0..30).map(|hp| (scout(hp, 9),))));
    let patch = registry.track(&start).unwrap().patch_to(&world).unwrap();
    assert_eq!(registry.track(&start).unwrap().apply(&patch).unwrap(), &world);

    let mut recorder = Recorder::new(&registry, Vec::new()).unwrap();
    recorder.record(0, world.clone()).unwrap();
    let mut recording = Recording::new(&registry, Cursor::new(recorder.into_inner())).unwrap();
    assert_eq!(recording.at(0).unwrap(), Some(world));
}

#[test]
fn a_set_that_one_side_left_alone_is_no_conflict() {
    let (registry, base) = holding(scout(1, 50));
    let id = base.ids().next().unwrap();
    let [ours, theirs] = [scout(2, 50), scout(1, 60)].map(|scout| base.set(id, scout).unwrap());
    assert_eq!(registry.merge(&base, &ours, &theirs).unwrap().get(id), Some(&scout(2, 60)));
}

#[test]
fn a_map_with_a_nan_equals_its_loaded_copy() {
    let (registry, world) = holding(HashMap::<_, _>::from_iter((0..30_u8).map(|n| (n, f32::NAN))));
    for format in FORMATS {
        assert_eq!(registry.decode(&registry.encode(&world, format).unwrap()).unwrap(), world);
    }
}

#[test]
fn a_saved_replay_with_them_verifies() {
    let schedule = || {
        Schedule::new().system("look", |draft, tick| {
            draft.set_resource(scout(1, 20 * tick.number as u16));
            Ok(())
        })
    };
    let (registry, _) = holding(scout(1, 0));
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut replay = Replay::new(schedule(), World::new());
    (0..20).for_each(|_| _ = replay.advance(()).unwrap());
    replay.save(&registry, &file).unwrap();
    Replay::load(&registry, schedule(), &file).unwrap().verify().unwrap();
}
