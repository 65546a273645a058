//! Recordings of values that are packed: by their shapes, or as the pages of paged lists.

use std::collections::BTreeMap;
use std::io::Cursor;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Limit, Unsavable};
use stillframe::{
    Component, Draft, EntityId, Format, PagedVec, Recorder, Recording, Registry, Timeline, Value,
    World,
};

use crate::fixtures::{
    Counted, Pos, Random, assert_fails, holding, points, pos, registry, serialized,
};

fn record(registry: &Registry, worlds: &[World]) -> Vec<u8> {
    let mut recorder = Recorder::new(registry, Vec::new()).unwrap();
    (0..).zip(worlds).for_each(|(tick, world)| recorder.record(tick, world.clone()).unwrap());
    recorder.into_inner()
}

fn run(first: &World, ticks: u32, mut step: impl FnMut(&mut Draft, u32)) -> Vec<World> {
    let mut draft = first.draft();
    Vec::from_iter((0..ticks).map(|tick| (step(&mut draft, tick), draft.snapshot()).1))
}

/// Checks every bit of every tick, read in order and out of it, with the types and without.
#[track_caller]
fn assert_exact(registry: &Registry, worlds: &[World]) {
    let file = record(registry, worlds);
    let saves =
        Vec::from_iter(worlds.iter().map(|world| registry.encode(world, Format::Binary).unwrap()));
    for reader in [registry, &Registry::new()] {
        let mut recording = Recording::new(reader, Cursor::new(&file)).unwrap();
        for tick in (0..worlds.len()).chain((0..worlds.len()).map(|n| n * 7 % worlds.len())) {
            let read = recording.at(tick as u64).unwrap().unwrap();
            assert!(reader.encode(&read, Format::Binary).unwrap() == saves[tick], "tick {tick}");
        }
    }
}

/// Entities come, go and change their values, which `make` draws.
#[track_caller]
fn assert_churn_is_exact<T: Component + Serialize + DeserializeOwned>(make: fn(&mut Random) -> T) {
    let mut random = Random(7);
    let (registry, first) = holding(make(&mut random));
    let worlds = run(&first, 24, |draft, tick| {
        let odds = [3, 40, 400][tick as usize % 3];
        for id in Vec::from_iter(draft.ids()) {
            match random.below(odds) {
                _ if tick % 8 == 7 && id.index() % 40 > 0 => draft.despawn(id).unwrap(),
                0 if random.below(4) == 0 => draft.despawn(id).unwrap(),
                0 if random.below(4) == 0 => drop(draft.remove::<T>(id)),
                0 => draft.set(id, make(&mut random)).unwrap(),
                _ => {}
            }
        }
        draft.spawn_batch((0..random.below(90)).map(|_| (make(&mut random),)));
    });
    assert_exact(&registry, &worlds);
}

#[test]
fn every_kind_of_number_comes_back_to_the_bit() {
    type Floats = (f32, f64, [f32; 2]);
    type Integers = ((u8, u16, u32, u64), (i8, i16, i32, i64), bool, (), EntityId);

    assert_churn_is_exact::<(Floats, Integers)>(|random| {
        let mut bits = || {
            [random.bits(), random.bits() >> random.below(64), u64::MAX, 1 << 63][random.below(4)]
        };
        let floats = (f32::from_bits(bits() as u32), f64::from_bits(bits()), [-0.0, bits() as f32]);
        let unsigned = (bits() as u8, bits() as u16, bits() as u32, bits());
        let signed = (bits() as i8, bits() as i16, bits() as i32, bits() as i64);
        let id = EntityId::from_bits(bits()).unwrap_or(EntityId::DEAD);
        (floats, (unsigned, signed, bits() % 2 == 0, (), id))
    });
}

#[test]
fn values_pass_between_shapes_and_to_and_from_having_none() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Mixed {
        Unit,
        Nested(Option<Option<i16>>),
        Fields {
            #[serde(default, skip_serializing_if = "Option::is_none")]
            a: Option<u8>,
            b: u8,
        },
        List(Vec<Option<u32>>),
        Map(BTreeMap<u8, f32>),
        Text(String, u128),
        Any(Value),
        Paged(PagedVec<u8>),
        Untagged(Bare),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Bare {
        Number(u64),
    }
    assert_churn_is_exact(|random| match (random.below(9), random.below(200)) {
        (0, _) => Mixed::Unit,
        (1, n) => Mixed::Nested([None, Some(None), Some(Some(-(n as i16)))][n % 3]),
        (2, n) => Mixed::Fields { a: (n > 99).then_some(1), b: n as u8 },
        (3, n) => {
            Mixed::List((0..n % 40).map(|_| (random.below(2) > 0).then_some(n as u32)).collect())
        }
        (4, n) => Mixed::Map((0..n as u8 % 40).map(|key| (key, n as f32)).collect()),
        (5, n) => Mixed::Text(n.to_string(), 0),
        (6, n) => Mixed::Any(Value::Unsigned(n as u128)),
        (7, n) => Mixed::Paged((0..2 * n).map(|byte| byte as u8).collect()),
        (_, n) => Mixed::Untagged(Bare::Number(n as u64)),
    });
    // These have more shapes than a type may state.
    assert_churn_is_exact(|random| [(); 12].map(|()| (random.below(2) > 0).then_some(1_u8)));
}

#[test]
fn steady_and_falling_motion_take_under_a_byte_a_value() {
    let first = points(5000).0;
    let mut random = Random(1);
    let mut speeds =
        Vec::from_iter((0..5000).map(|_| [(); 2].map(|()| random.below(999) as f32 / 9000.0)));
    let worlds = run(&first, 100, |draft, tick| {
        for (pos, [x, y]) in draft.query_mut::<&mut Pos>().zip(&mut speeds) {
            *y -= 0.001;
            (pos.x, pos.y) =
                if tick == 0 { (pos.x + 300.0, 700.0) } else { (pos.x + *x, pos.y + *y) };
        }
    });
    let bytes = record(&registry(), &worlds).len();
    assert!(bytes < 5000 * 100, "{bytes}");
    assert_exact(&registry(), &worlds[..20]);
}

#[test]
fn a_tick_counts_the_values_that_changed() {
    let worlds = run(&points(6).0, 5, |draft, tick| {
        draft.spawn((pos(0.0),));
        draft.query_mut::<&mut Pos>().take(tick as usize).for_each(|pos| pos.x += 1.0);
    });
    let recording = Recording::new(&registry(), Cursor::new(record(&registry(), &worlds))).unwrap();
    assert!(recording.frame_infos().map(|frame| frame.changes).eq([14, 3, 4, 5, 6]));
}

#[test]
fn a_packed_value_that_would_not_come_back_is_refused_and_named() {
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Lossy(u8, #[serde(skip)] u8);
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Renamed {
        #[serde(rename(serialize = "other"))]
        field: u8,
    }

    let (registry, _) = holding(Lossy::default());
    let mut recorder = Recorder::new(&registry, Vec::new()).unwrap();
    let mut draft = Draft::new();
    let ids = draft.spawn_batch(vec![(Lossy::default(),); 300]);
    recorder.record(0, draft.snapshot()).unwrap();
    draft.set(ids[0], Lossy(1, 0)).unwrap();
    assert_fails(
        recorder.record(1, draft.snapshot().set(ids[200], Lossy(0, 1)).unwrap()),
        Unsavable,
        &["200v0"],
    );
    recorder.record(1, draft.snapshot()).unwrap();
    let mut recording = Recording::new(&registry, Cursor::new(recorder.into_inner())).unwrap();
    assert_eq!(
        (recording.at(1).unwrap().unwrap(), recording.frame_infos().last().unwrap().changes),
        (draft.finish(), 1)
    );

    let (registry, world) = holding(Renamed::default());
    let world = world.edit(|draft| _ = draft.spawn_batch(vec![(Renamed::default(),); 20]));
    assert_fails(
        Recorder::new(&registry, Vec::new()).unwrap().record(0, world),
        Unsavable,
        &["field"],
    );

    let (registry, world) = holding(PagedVec::from(vec![Lossy::default(); 1000]));
    let mut recorder = Recorder::new(&registry, Vec::new()).unwrap();
    recorder.record(0, world.clone()).unwrap();
    let spoiled = world
        .edit(|draft| draft.query_mut::<&mut PagedVec<Lossy>>().for_each(|list| list[500].1 = 1));
    assert_fails(recorder.record(1, spoiled), Unsavable, &["0v0", "skipped field"]);
}

#[test]
fn packed_values_migrate_and_follow_a_type_that_has_changed() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Wider {
        y: f64,
        #[serde(default)]
        z: u8,
        x: f64,
    }

    let file = record(&registry(), &[points(50).0]);
    let [mut renamed, mut migrated] = [Registry::new(), Registry::new()];
    renamed.register::<Wider>("place").unwrap().formerly("pos").unwrap();
    let migrate = |old: Pos| Wider { y: old.y.into(), z: 0, x: old.x.into() };
    migrated.register("pos").unwrap().version(2).migrate(1, migrate);
    for registry in [renamed, migrated] {
        let world = Recording::new(&registry, Cursor::new(&file)).unwrap().at(0).unwrap().unwrap();
        assert!(world.query::<&Wider>().cloned().eq((0..50).map(|n| Wider {
            y: 0.5,
            z: 0,
            x: n.into()
        })));
    }
}

#[test]
fn the_limit_binds_what_is_unpacked_and_a_writer_keeps_to_it() {
    let (roomy, _) = holding([0_u8; 30]);
    let world = World::new().edit(|draft| _ = draft.spawn_batch([([0_u8; 30],); 2000]));
    let mut tight = roomy.clone();
    tight.limits_mut().decompressed_bytes = 100_000;
    let worlds = run(&world, 3, |draft, _| {
        draft.query_mut::<&mut [u8; 30]>().for_each(|bytes| bytes[0] += 1);
    });
    let mut recording = Recording::new(&tight, Cursor::new(record(&roomy, &worlds))).unwrap();
    assert_fails(recording.at(0), Limit, &["decompressed_bytes", "\"it\""]);
    let mut recording = Recording::new(&tight, Cursor::new(record(&tight, &worlds))).unwrap();
    assert_eq!(recording.at(2).unwrap().unwrap(), worlds[2]);
}

type Chunks = BTreeMap<u8, Option<PagedVec<Counted>>>;

fn chunk(len: usize) -> Option<PagedVec<Counted>> {
    Some((0..len as u32).map(Counted).collect())
}

#[test]
fn paged_lists_grow_shrink_move_and_go_in_components_and_resources() {
    let (registry, first) = holding(Chunks::new());
    let mut random = Random(3);
    let worlds = run(
        &first.edit(|draft| draft.set_resource(Chunks::from([(99, chunk(60_000))]))),
        40,
        |draft, tick| {
            let id = draft.ids().next().unwrap();
            let mut chunks = draft.get::<Chunks>(id).cloned().unwrap_or_default();
            for _ in 0..3 {
                let key = random.below(4) as u8;
                let len = random.below(5) * 127 + random.below(4);
                match (random.below(7), chunks.get_mut(&key).and_then(Option::as_mut)) {
                    (0, Some(list)) => list.truncate(len),
                    (1, Some(list)) => list.extend((0..len as u32).map(Counted)),
                    (2, Some(list)) => {
                        list.iter_mut().skip(len).take(1).for_each(|item| item.0 = tick);
                    }
                    (3, Some(list)) => {
                        _ = Some(list.clone()).map(|copy| chunks.insert(3 - key, Some(copy)));
                    }
                    (4, _) => _ = chunks.remove(&key),
                    _ => _ = chunks.insert(key, chunk(len)),
                }
            }
            match tick % 10 {
                3 => drop(draft.remove::<Chunks>(id)),
                6 => {
                    _ = draft.despawn(id).map(|()| {
                        draft.spawn((draft.get::<Chunks>(id).cloned().unwrap_or(chunks),))
                    });
                }
                _ => draft.set(id, chunks).unwrap(),
            }
        },
    );
    assert_exact(&registry, &worlds);

    let (plain, _) = holding(BTreeMap::<u8, Option<Vec<u32>>>::new());
    let read =
        Recording::new(&plain, Cursor::new(record(&registry, &worlds))).unwrap().at(39).unwrap();
    assert_eq!(plain.checksum(&read.unwrap()).unwrap(), registry.checksum(&worlds[39]).unwrap());
}

#[test]
fn going_back_to_any_earlier_world_is_exact_wherever_its_values_lay_meanwhile() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Lying {
        Packed(u8),
        Paged(PagedVec<u8>),
        Plain(String),
    }
    let (registry, first) = holding(Lying::Packed(0));
    let list = PagedVec::from(vec![1; 130]);
    let mut random = Random(5);
    // These make a keyframe dear, so that the ticks build on each other.
    let first = first.edit(|draft| _ = draft.spawn_batch(vec![(Lying::Packed(0),); 2000]));
    let mut worlds = vec![first];
    for tick in 0..120 {
        let value = [Lying::Packed(tick), Lying::Paged(list.clone()), Lying::Plain("a".into())];
        let value = value[random.below(3)].clone();
        let back = if random.below(3) == 0 { random.below(worlds.len().min(4)) } else { 0 };
        let mut draft = worlds[worlds.len() - 1 - back].draft();
        let id = draft.ids().nth(random.below(2)).unwrap();
        match random.below(4) {
            _ if back > 0 => {}
            0 => _ = draft.despawn(id).map(|()| draft.spawn((value,))),
            1 => drop(draft.remove::<Lying>(id)),
            _ => draft.set(id, value).unwrap(),
        }
        worlds.push(draft.finish());
    }
    assert_exact(&registry, &worlds);
}

#[test]
fn an_entity_that_takes_over_an_index_keeps_the_same_values() {
    let mut registry = registry();
    let list = chunk(300).unwrap();
    registry.register::<PagedVec<Counted>>("list").unwrap();
    let (first, ids) = points(5000);
    let worlds = run(&first, 4, |draft, _| {
        let id = draft.ids().nth(9).unwrap();
        draft.despawn(id).unwrap();
        let successor = draft.spawn((pos(9.0),));
        draft.set(successor, list.clone()).unwrap();
        assert_eq!(successor.index(), ids[9].index());
    });
    assert_exact(&registry, &worlds);
}

#[test]
fn a_list_that_its_type_does_not_read_as_a_paged_one_comes_back_too() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Buffered {
        List(PagedVec<u16>),
        Other(Value),
    }
    let (registry, first) = holding(Buffered::List((0..1000).collect()));
    let worlds = run(&first, 4, |draft, tick| {
        let Some(Buffered::List(list)) = draft.query_mut::<&mut Buffered>().next() else {
            panic!()
        };
        list[tick as usize * 200] = 0;
    });
    assert_exact(&registry, &worlds);
}

#[test]
fn one_changed_cell_costs_its_page_to_write_to_read_and_to_keep() {
    let (registry, _) = holding(Chunks::new());
    let first = World::new().edit(|draft| draft.set_resource(Chunks::from([(5, chunk(200_000))])));
    let worlds = run(&first, 30, |draft, tick| {
        let chunks = draft.resource_mut::<Chunks>().unwrap();
        chunks.get_mut(&5).unwrap().as_mut().unwrap()[tick as usize * 5003] = Counted(0);
    });
    let mut recorder = Recorder::new(&registry, Vec::new()).unwrap();
    recorder.record(0, first.clone()).unwrap();
    let keyframe = recorder.get_ref().len();
    let mut live = Timeline::new();
    for (tick, world) in (1..).zip(&worlds) {
        assert_eq!(serialized(|| recorder.record(tick, world.clone()).unwrap()).1, 2 * 128);
        live.record(tick, world.clone());
    }
    assert!(recorder.get_ref().len() < keyframe + 30 * 800);

    let mut recording = Recording::new(&registry, Cursor::new(recorder.into_inner())).unwrap();
    recording.at(0).unwrap();
    let (read, decoded) = serialized(|| recording.timeline(1..).unwrap());
    assert!(decoded <= 30 * 128 && read.divergence(&live).is_none());
    assert!(read.heap_bytes() < live.heap_bytes() * 6 / 5);
}
