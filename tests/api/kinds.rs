//! A plain spawn puts an entity beside the others that have the same types.

use std::collections::BTreeSet;

use allocation_counter::measure;
use stillframe::{
    Commands, Component, Draft, Entity, EntityId, Group, History, IdHolders, IdPolicy, World,
};

use crate::fixtures::{Frozen, Pos, Vel};

/// Spawns a mover, or else a rock.
type Spawner<'a> = &'a dyn Fn(&mut Draft, bool);

fn indexes(ids: impl IntoIterator<Item = EntityId>) -> Vec<u64> {
    ids.into_iter().map(EntityId::index).collect()
}

/// In how many runs of consecutive indexes the entities with a `T` lie, after the first 200.
fn runs<T: Component>(world: &World) -> usize {
    let indexes = indexes(world.query::<EntityId>().with::<T>());
    indexes[200..].chunk_by(|a, b| a + 1 == *b).count()
}

/// Spawns 1,000 movers and 1,000 rocks in turn.
fn in_turn(draft: &mut Draft, mut spawn: impl FnMut(&mut Draft, bool)) {
    (0..2000).for_each(|n| spawn(draft, n % 2 == 0));
}

fn plainly(draft: &mut Draft, is_mover: bool) {
    _ = if is_mover { draft.spawn((Pos(0), Vel(1))) } else { draft.spawn((Pos(0), Frozen)) };
}

/// A stored replay is simulated again, so these ids are part of the file format.
#[test]
fn the_first_128_ids_come_in_order_and_then_each_kind_gets_a_block() {
    let mut draft = Draft::new();
    let spawn = |n: i32| if n % 2 == 0 { draft.spawn((n,)) } else { draft.spawn((n, 'b')) };
    let ids = indexes((0..140).map(spawn));
    assert!(ids[..136].iter().copied().eq(0..136));
    assert_eq!(ids[136..], [4096, 8192, 4097, 8193]);
}

#[test]
fn one_kind_alone_gets_the_ids_that_it_would_get_in_order() {
    let mut draft = Draft::new();
    draft.spawn(("camera",));
    assert!(indexes(draft.spawn_batch([(0_u8,); 10_000])).into_iter().eq(1..=10_000));
}

#[test]
fn a_batch_reuses_the_ids_that_single_spawns_would() {
    let mut draft = Draft::new();
    (0..5).for_each(|_| in_turn(&mut draft, plainly));
    draft.retain(|_, id| id.index() % 7 > 2 && !(4200..4500).contains(&id.index()));
    let mut singly = draft.clone();
    let movers = |count| (0..count).map(|n| (Pos(n), Vel(-n)));
    for count in [1, 70, 300, 6000] {
        let ids = Vec::from_iter(movers(count).map(|mover| singly.spawn(mover)));
        assert_eq!(draft.spawn_batch(movers(count)), ids);
        assert_eq!(draft.snapshot(), singly.snapshot());
    }
}

#[test]
fn every_way_to_spawn_keeps_kinds_apart() {
    let templates = [Entity::new().set(Pos(0)).set(Frozen), Entity::new().set(Pos(0)).set(Vel(1))];
    let original = |draft: &Draft, is_mover| draft.ids().nth(usize::from(is_mover)).unwrap();
    let ways: [Spawner; 6] = [
        &plainly,
        &|draft, is_mover| _ = draft.spawn(&templates[usize::from(is_mover)]),
        &|draft, is_mover| _ = draft.spawn(&draft.entity(original(draft, is_mover)).unwrap()),
        &|draft, is_mover| _ = draft.copy([original(draft, is_mover)], &IdHolders::new()).unwrap(),
        &|draft, is_mover| {
            let parent = original(draft, false);
            draft.spawn_child(parent, &templates[usize::from(is_mover)]).unwrap();
        },
        &|draft, is_mover| {
            let commands = Commands::new();
            commands.by(original(draft, false)).spawn(&templates[usize::from(is_mover)]);
            commands.apply(draft).unwrap();
        },
    ];
    for spawn in ways {
        for mut draft in [Draft::new(), History::new(World::new()).current().draft()] {
            draft.spawn_batch(&templates);
            in_turn(&mut draft, spawn);
            assert!(runs::<Vel>(&draft) <= 3 && runs::<Frozen>(&draft) <= 3);
        }
    }
    let mut in_order = World::builder().ids(IdPolicy::Generational).build().draft();
    in_turn(&mut in_order, plainly);
    assert_eq!(runs::<Vel>(&in_order), 800);
}

#[test]
fn the_order_of_a_bundles_types_does_not_count() {
    let mut draft = Draft::new();
    in_turn(&mut draft, plainly);
    let first = draft.spawn((Pos(0), Vel(1)));
    let swapped = draft.spawn((Vel(1), Pos(0)));
    let from_an_entity = draft.spawn(&Entity::new().set(Vel(1)).set(Pos(0)));
    assert_eq!(indexes([swapped, from_an_entity]), [first.index() + 1, first.index() + 2]);
}

#[test]
fn a_batch_gets_the_ids_that_its_spawns_would_get_one_by_one() {
    let mut draft = Draft::new();
    in_turn(&mut draft, plainly);
    draft.retain(|_, id| id.index() % 7 > 0);
    let mut single = draft.clone();
    let ids = Vec::from_iter((0..9000).map(|_| single.spawn((Pos(0), Vel(1)))));
    assert_eq!(draft.spawn_batch([(Pos(0), Vel(1)); 9000]), ids);
    assert!(draft.issues_same_ids(&single));
}

#[test]
fn a_free_index_goes_to_the_kind_that_had_it() {
    let mut draft = Draft::new();
    in_turn(&mut draft, plainly);
    let mover = draft.query::<EntityId>().with::<Vel>().nth(500).unwrap();
    draft.set(mover, Frozen).unwrap();
    draft.despawn(mover).unwrap();
    assert_ne!(draft.spawn((Pos(0), Frozen)).index(), mover.index());
    assert_eq!(draft.spawn((Pos(0), Vel(1))).index(), mover.index());
}

#[test]
fn the_ids_of_a_group_do_not_depend_on_other_groups() {
    let ids_of_player = |others: usize| {
        let mut draft = Draft::new();
        // More kinds than a group has room for.
        (0..others * 500).for_each(|bits| _ = draft.spawn(&entity_of_kind(bits)));
        Vec::from_iter((0..1000).map(|n| {
            (0..others).for_each(|bits| _ = draft.spawn(&entity_of_kind(n % 50 + bits)));
            draft.spawn_in(Group::new(1), &entity_of_kind(n % 3))
        }))
    };
    assert_eq!(ids_of_player(0), ids_of_player(3));
}

/// An entity that has one type for each of the low 12 bits that is set.
fn entity_of_kind(bits: usize) -> Entity {
    let mut entity = Entity::new();
    macro_rules! add {
        ($($bit:literal)*) => {$(
            if bits >> $bit & 1 == 1 {
                entity = entity.set([0_u8; $bit]);
            }
        )*};
    }
    add!(0 1 2 3 4 5 6 7 8 9 10 11);
    entity
}

#[test]
fn many_rare_kinds_waste_neither_ids_nor_memory() {
    let [by_kind, in_order] = [IdPolicy::ByKind, IdPolicy::Generational].map(|policy| {
        let mut draft = World::builder().ids(policy).build().draft();
        let spawn = |bits| _ = draft.spawn_batch([&entity_of_kind(bits); 10]);
        let bytes = measure(|| (0..3000).for_each(spawn)).bytes_current;
        (bytes, BTreeSet::from_iter(draft.ids().map(|id| id.index() / 4096)).len())
    });
    assert!(by_kind.1 < in_order.1 + 30, "{by_kind:?} {in_order:?}");
    assert!(by_kind.0 < in_order.0 + 1_000_000, "{by_kind:?} {in_order:?}");
}

#[test]
fn entities_that_copy_themselves_found_no_new_kinds() {
    let mut draft = Draft::new();
    let mut ids = draft.spawn_batch([(Pos(0), Vel(1)); 100]);
    let mut breed = |draft: &mut Draft| {
        let parent = ids[ids.len() * 7919 % 10_007 % ids.len()];
        ids.push(draft.spawn(&draft.entity(parent).unwrap()));
    };
    (0..8000).for_each(|_| breed(&mut draft));
    let mut versions = Vec::with_capacity(500);
    let kept = measure(|| {
        for _ in 0..500 {
            breed(&mut draft);
            versions.push(draft.snapshot());
        }
    });
    assert!(kept.bytes_current / 500 < 8000, "{} bytes", kept.bytes_current / 500);
}
