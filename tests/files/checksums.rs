use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use stillframe::{Draft, FileErrorKind, Keep, World};

use crate::fixtures::{Pos, Target, assert_fails, holding, points, pos, registry};

fn checksum(world: &World) -> u128 {
    registry().checksum(world).unwrap()
}

#[test]
fn the_sign_of_a_nan_and_the_order_of_a_map_do_not_count() {
    let of = |(registry, world): (stillframe::Registry, World)| registry.checksum(&world).unwrap();
    assert_eq!(of(holding(f32::NAN)), of(holding(-f32::NAN)));
    assert_eq!(of(holding(f64::NAN)), of(holding(-f64::NAN)));
    assert_ne!(of(holding(0.0_f64)), of(holding(-0.0_f64)));
    assert_ne!(of(holding(0.1_f64)), of(holding(f64::from(0.1_f32))));
    let map = |step: u32| HashMap::<_, _>::from_iter((0..50_u32).rev().map(|n| (n, n * step % 50)));
    assert_eq!(
        of(holding(map(1))),
        of(holding(HashMap::<_, _>::from_iter((0..50_u32).zip(0_u32..))))
    );
    assert_ne!(of(holding(map(1))), of(holding(map(7))));
}

#[test]
fn every_kind_of_change_counts() {
    let (world, ids) = points(3);
    let attach = |order: [usize; 2]| {
        world.edit(|draft| {
            order.iter().for_each(|&n| draft.attach(ids[n], ids[0], Keep::Local).unwrap());
        })
    };
    let worlds = [
        world.set(ids[0], pos(1.0)).unwrap().set(ids[1], pos(0.0)).unwrap(),
        world.edit(|draft| _ = draft.spawn(())),
        world
            .edit(|draft| _ = draft.spawn(()))
            .edit(|draft| draft.retain(|_, id| ids.contains(&id))),
        world.edit(|draft| draft.set_resource(pos(0.0))),
        world.edit(|draft| _ = draft.ensure_guid(ids[0])),
        attach([1, 2]),
        attach([2, 1]),
        world.clone(),
    ];
    assert_eq!(
        std::collections::BTreeSet::from_iter(worlds.iter().map(checksum)).len(),
        worlds.len()
    );
}

#[test]
fn a_peer_that_mispredicts_and_replays_ends_as_one_that_never_did() {
    let (start, ids) = points(5);
    let replay = |draft: &mut Draft| {
        draft.despawn(ids[3]).unwrap();
        draft.spawn_batch([(pos(7.0),), (pos(8.0),)]);
    };
    let mut tracker = registry().track(&start).unwrap();
    let guess = start.despawn(ids[1]).unwrap().edit(|draft| _ = draft.spawn_batch([(); 3]));
    tracker.update(&guess).unwrap();
    assert_eq!(tracker.update(&start.edit(replay)).unwrap(), checksum(&points(5).0.edit(replay)));
}

#[test]
fn a_checksum_per_name_narrows_a_desync() {
    let (world, ids) = points(2);
    let [a, b] =
        [0, 1].map(|n| registry().track(&world.set(ids[0], Target(ids[n])).unwrap()).unwrap());
    let pairs = a.component_checksums().zip(b.component_checksums());
    assert!(pairs.map(|(a, b)| (a.0, a == b)).eq([("pos", true), ("target", false)]));
}

#[test]
fn a_patch_carries_what_equality_cannot_see() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Blind(u8);
    impl PartialEq for Blind {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }
    let mut registry = registry();
    registry.register::<Blind>("blind").unwrap();
    let (world, ids) = points(1);
    let older = world.set(ids[0], Blind(1)).unwrap();
    let newer = older.set(ids[0], Blind(2)).unwrap().set(ids[0], pos(-0.0)).unwrap();
    assert_eq!(older, newer);

    let mut receiver = registry.track(&older).unwrap();
    let patch = receiver.clone().patch_to(&newer).unwrap();
    let (blind, pos) = receiver.apply(&patch).unwrap().query_one::<(&Blind, &Pos)>(ids[0]).unwrap();
    assert!(blind.0 == 2 && pos.x.is_sign_negative());
    assert_fails(receiver.apply(&patch), FileErrorKind::WrongBase, &["checksum"]);
    assert_eq!(receiver.checksum(), registry.checksum(&newer).unwrap());
}

#[test]
fn a_change_that_the_encoding_cannot_show_fails_the_patch() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Skips(u8, #[serde(skip)] u8);

    let (registry, older) = holding(Skips(1, 0));
    let newer = older.set(older.ids().next().unwrap(), Skips(1, 7)).unwrap();
    let patch = registry.track(&older).unwrap().patch_to(&newer);
    assert_fails(patch, FileErrorKind::Unsavable, &["would come back as Skips(1, 0)"]);
}

#[test]
fn a_typed_value_hides_an_unknown_one_of_its_name() {
    let (typed, ids) = points(1);
    let saved = registry().encode(&typed, stillframe::Format::Binary).unwrap();
    let unknown = stillframe::Registry::new().decode(&saved).unwrap();
    let both = unknown.set(ids[0], pos(7.0)).unwrap();
    let moved = typed.set(ids[0], pos(7.0)).unwrap();
    let revealed = both.remove::<Pos>(ids[0]).unwrap();
    let alone = both.remove::<stillframe::UnknownComponents>(ids[0]).unwrap();

    let [mut sender, mut receiver] =
        [&unknown, &typed].map(|world| registry().track(world).unwrap());
    for (sent, seen) in [(&both, &moved), (&revealed, &typed), (&both, &moved), (&alone, &moved)] {
        assert_eq!(receiver.apply(&sender.patch_to(sent).unwrap()).unwrap(), seen);
        assert_eq!(checksum(sent), checksum(seen));
    }
}
