//! Files that format version 2 wrote. Like those of version 1, they are never written again.

use std::io::Cursor;

use stillframe::{EntityId, IdPolicy, PagedVec, Recording, Registry, World};

use crate::fixtures::{self, Pos, Target, pos};

pub const RECORDING: &[u8] = include_bytes!("golden/v2.recording");
pub const PATCH: &[u8] = include_bytes!("golden/v2.patch");
const LAST_FINGERPRINT: u128 = 0x5ada6747_f9c3d4c5_14223117_4108dfeb;

/// It has several shapes, and with them every kind of number.
type Order = Result<(bool, u8, i16, u64), Option<(i64, f64)>>;
type Layers = (String, Vec<PagedVec<u16>>);

pub fn registry() -> Registry {
    let mut registry = fixtures::registry();
    registry.register::<Order>("order").unwrap().version(3);
    registry.register::<Layers>("layers").unwrap();
    registry
}

fn order(n: u16) -> Order {
    match n % 3 {
        0 => Ok((n > 99, n as u8, -(n as i16), u64::from(n) << 30)),
        1 => Err(Some((i64::MIN + i64::from(n), f64::from(n) / 8.0))),
        _ => Err(None),
    }
}

/// What the recording holds, from tick 0. Its values move in a way for each predictor.
pub fn run() -> Vec<World> {
    let mut draft = World::builder().ids(IdPolicy::Generational).build().draft();
    let ids = draft.spawn_batch((0..140_u8).map(|n| (Pos { x: 300.0 + f32::from(n), y: 700.0 },)));
    for (n, &id) in (0..).zip(&ids).step_by(5) {
        draft.set_all(id, (order(n), Target(ids[usize::from(n / 2)]))).unwrap();
    }
    draft.spawn_batch([(); 1000]);
    let layer = |len| PagedVec::from_iter((0..len).map(|n| n % 7));
    draft.set_resource::<Layers>(("ground".into(), vec![layer(130), layer(300)]));

    Vec::from_iter((0..8).map(|tick: u16| {
        for (n, pos) in (1_u8..).zip(draft.query_mut::<&mut Pos>()) {
            pos.x += f32::from(n % 9) / 16.0;
            pos.y -= f32::from(tick) * f32::from(n % 5);
        }
        let layers = &mut draft.resource_mut::<Layers>().unwrap().1;
        match tick {
            1 => layers[1][200] = 999,
            2 => layers.swap(0, 1),
            3 => layers[1].extend(0..200),
            4 => draft.set_all(ids[5], (order(3), Target(EntityId::DEAD))).unwrap(),
            5 => draft.despawn(ids[10]).unwrap(),
            6 => _ = draft.spawn((pos(-0.0), String::from("reborn"))),
            7 => draft.resource_mut::<Layers>().unwrap().1.clear(),
            _ => {}
        }
        draft.snapshot()
    }))
}

/// What the patch leads from and to: one spawn back, in a queue of free indexes.
pub fn queues() -> [World; 2] {
    let mut draft = World::builder().ids(IdPolicy::Packed24x8).build().draft();
    draft.spawn_batch([(); 5000]).into_iter().skip(2000).for_each(|id| draft.despawn(id).unwrap());
    let waiting = draft.snapshot();
    draft.spawn(());
    [draft.finish(), waiting]
}

#[test]
fn version_2_opens_whole_with_its_types_and_without() {
    let typed = registry();
    let run = run();
    for registry in [&typed, &Registry::new()] {
        let mut recording = Recording::new(registry, Cursor::new(RECORDING)).unwrap();
        assert!(recording.is_closed() && recording.frame_infos().len() == run.len());
        for (tick, world) in (0..).zip(&run) {
            let read = recording.at(tick).unwrap().unwrap();
            assert_eq!(registry.checksum(&read).unwrap(), typed.checksum(world).unwrap());
        }
    }
    let last = Recording::new(&typed, Cursor::new(RECORDING)).unwrap().at(6).unwrap().unwrap();
    assert_eq!(last, run[6]);
    assert_eq!(typed.fingerprinter().fingerprint(&last).unwrap(), LAST_FINGERPRINT);

    let [reused, waiting] = queues();
    let mut tracker = typed.track(&reused).unwrap();
    assert_eq!(tracker.apply(PATCH).unwrap().draft().spawn(()), waiting.draft().spawn(()));
}

#[test]
fn a_patch_that_goes_back_over_a_spawn_is_small() {
    let [reused, waiting] = queues();
    let mut tracker = registry().track(&reused).unwrap();
    let [back, forth] = [&waiting, &reused].map(|world| tracker.patch_to(world).unwrap());
    assert!(back.len() < 200 && forth.len() < 200);
    assert_eq!([back[8], forth[8]], [2, 2]);
}
