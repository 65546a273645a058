//! Values that were loaded without their types behave as they would with them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stillframe::{
    Conflict, Difference, Draft, EntityId, Format, Registry, Replay, Schedule, Side,
    UnknownComponents, Value, Weights, World,
};

use crate::fixtures::{Pos, Target, pos, registry};

/// A world whose entities each have a position and a name, with a name as a resource too.
fn named_points(count: u32) -> (World, Vec<EntityId>) {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..count).map(|n| (pos(n as f32), format!("point {n}"))));
    draft.set_resource(String::from("level"));
    (draft.finish(), ids)
}

fn untyped(world: &World) -> World {
    Registry::new().decode(&registry().encode(world, Format::Binary).unwrap()).unwrap()
}

fn typed(world: &World) -> World {
    registry().decode(&Registry::new().encode(world, Format::Binary).unwrap()).unwrap()
}

fn with(world: &World, id: EntityId, name: &str, value: &impl serde::Serialize) -> World {
    world.try_edit(|draft| Registry::new().set_component(draft, id, name, value)).unwrap()
}

#[test]
fn a_diff_lists_each_unknown_value_by_its_name() {
    let (world, ids) = named_points(3);
    let before = untyped(&world);
    let after = with(&before, ids[1], "name", &"middle");
    let diff = before.diff(&after);
    assert_eq!(diff.to_string(), "1v0 name: \"point 1\" -> \"middle\"\n");
    let Some(Difference::Component { after: Some(value), .. }) = diff.differences().next() else {
        panic!("{diff}");
    };
    assert_eq!(value.unknown_name(), Some("name"));
    assert!(diff.changes::<UnknownComponents>().map(|change| change.id).eq([ids[1]]));
    assert_eq!(with(&after, ids[1], "name", &"point 1"), before);
}

#[test]
fn edits_to_different_unknown_components_of_one_entity_merge() {
    let (world, ids) = named_points(3);
    let base = untyped(&world);
    let ours = with(&base, ids[1], "name", &"middle");
    let theirs = with(&base, ids[1], "pos", &pos(9.0));
    let merged = typed(&World::merge(&base, &ours, &theirs).unwrap());
    assert_eq!(merged.query_one::<(&Pos, &String)>(ids[1]), Some((&pos(9.0), &"middle".into())));
}

#[test]
fn a_conflict_over_an_unknown_component_names_it() {
    let (world, ids) = named_points(1);
    let base = untyped(&world);
    let [ours, theirs] = ["left", "right"].map(|name| with(&base, ids[0], "name", &name));
    let error = World::merge(&base, &ours, &theirs).unwrap_err();
    let [conflict @ Conflict::Component { unknown_name, .. }] = error.conflicts() else {
        panic!("{error}");
    };
    assert_eq!(unknown_name.as_deref(), Some("name"));
    assert_eq!(conflict.to_string(), "both sides changed the `name` of entity 0v0");
    assert_eq!(format!("{:?}", conflict.value_in(&theirs).unwrap()), "\"right\"");
    assert_eq!(World::merge_with(&base, &ours, &theirs, |_| Some(Side::Theirs)).unwrap(), theirs);
}

#[test]
fn unknown_components_are_read_set_and_removed_like_one_component() {
    let (world, ids) = named_points(2);
    let mut draft = untyped(&world).draft();
    let first = draft.get::<UnknownComponents>(ids[0]).unwrap().clone();
    assert!(first.iter().map(|value| value.name()).eq(["name", "pos"]));
    assert!(draft.add(ids[1], first.clone()).is_err());

    let second = draft.remove::<UnknownComponents>(ids[1]).unwrap().unwrap();
    assert!(draft.query::<EntityId>().without::<UnknownComponents>().eq([ids[1]]));
    draft.add(ids[1], first.clone()).unwrap();
    draft.set(ids[0], second).unwrap();
    let marked = draft.spawn((first.clone(), 0_u8));
    draft.spawn_batch([(first,)]);
    assert_eq!(draft.query_mut::<(&mut u8, &UnknownComponents)>().count(), 1);
    draft.remove_all::<(u8,)>(marked).unwrap();
    assert!(typed(&draft).query::<&Pos>().eq(&[1.0, 0.0, 0.0, 0.0].map(pos)));

    let resources = draft.resource::<UnknownComponents>().unwrap();
    assert_eq!(resources.get("name").unwrap().value(), Value::Text("level".into()));
    let resources = draft.remove_resource::<UnknownComponents>().unwrap();
    assert_eq!((draft.resources().len(), draft.resource::<UnknownComponents>()), (0, None));
    draft.set_resource(resources);
    assert_eq!(typed(&draft).resource(), Some(&String::from("level")));
}

#[test]
#[should_panic(expected = "call `Registry::set_component`")]
fn borrowing_unknown_components_mutably_panics_with_advice() {
    let (world, ids) = named_points(1);
    untyped(&world).draft().get_mut::<UnknownComponents>(ids[0]);
}

#[test]
fn unknown_values_count_as_memory_and_versions_share_them() {
    let (world, ids) = named_points(10_000);
    let bare = world.edit(|draft| {
        ids.iter().for_each(|&id| draft.remove_all::<(Pos, String)>(id).unwrap());
    });
    let mut loaded = None;
    let held = allocation_counter::measure(|| loaded = Some(untyped(&world))).bytes_current;
    let before = loaded.unwrap();
    assert!(before.heap_bytes() > bare.heap_bytes() + 200_000);
    assert!((0.8..1.25).contains(&(before.heap_bytes() as f64 / held as f64)));

    let after = with(&before, ids[5000], "name", &"middle");
    assert!(Weights::new().heap_bytes([&before, &after]) < before.heap_bytes() + 8000);
}

#[test]
fn a_replays_edit_of_one_unknown_value_leaves_the_others_to_the_new_past() {
    let (world, ids) = named_points(1);
    let id = ids[0];
    let schedule = || {
        Schedule::<f32>::new().system("move", move |draft, tick| {
            Ok(Registry::new().set_component(draft, id, "pos", &pos(*tick.input))?)
        })
    };
    let mut replay = Replay::new(schedule(), untyped(&world));
    _ = replay.advance(1.0).unwrap();
    let rename = |draft: &mut Draft| Registry::new().set_component(draft, id, "name", "new");
    replay.edit(1, |draft| rename(draft).unwrap()).unwrap();
    replay.set_input(1, 2.0).unwrap();
    let last = typed(&replay.at(1).unwrap());
    assert_eq!(last.query_one::<(&Pos, &String)>(id), Some((&pos(2.0), &"new".into())));
}

/// An edit, with entities given by their positions among the living.
#[derive(Clone, Debug)]
enum Action {
    Rename(usize, usize),
    Aim(usize, usize),
    Remove(usize, &'static str),
    Despawn(usize),
    Copy(usize),
    Reinsert(usize),
    SpawnLike(usize),
    /// Reads the values by entity, which fills a cache that later edits must keep right.
    Read,
}

fn action() -> impl Strategy<Value = Action> {
    // The positions gather around the edge between two pages.
    let at = || 120..140_usize;
    prop_oneof![
        (at(), prop_oneof![0..3_usize, 250..260_usize]).prop_map(|(a, len)| Action::Rename(a, len)),
        (at(), at()).prop_map(|(a, b)| Action::Aim(a, b)),
        (at(), prop_oneof![Just("pos"), Just("name")])
            .prop_map(|(a, name)| Action::Remove(a, name)),
        at().prop_map(Action::Despawn),
        at().prop_map(Action::Copy),
        at().prop_map(Action::Reinsert),
        at().prop_map(Action::SpawnLike),
        Just(Action::Read),
    ]
}

fn apply(registry: &Registry, world: &World, action: &Action) -> World {
    let id = |position: usize| world.ids().nth(position % world.len()).unwrap();
    world.edit(|draft| match *action {
        Action::Rename(a, len) => {
            registry.set_component(draft, id(a), "name", &"x".repeat(len)).unwrap();
        }
        Action::Aim(a, b) => {
            registry.set_component(draft, id(a), "target", &Target(id(b))).unwrap();
        }
        Action::Remove(a, name) => _ = registry.remove_component(draft, id(a), name).unwrap(),
        Action::Despawn(a) => draft.despawn(id(a)).unwrap(),
        Action::Copy(a) => _ = draft.copy([id(a), id(a + 1)], &registry.id_holders()).unwrap(),
        Action::Reinsert(a) => draft.replace(world.entity(id(a)).unwrap()).unwrap(),
        Action::SpawnLike(a) => _ = draft.spawn(&world.entity(id(a)).unwrap()),
        Action::Read => _ = draft.query::<&UnknownComponents>().count(),
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 24,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_edits_give_the_same_worlds_with_the_types_and_without(
        actions in prop::collection::vec(action(), 1..16),
    ) {
        let with_types = registry();
        let without_types = Registry::new();
        let start = named_points(140).0;
        let mut versions = vec![(start.clone(), untyped(&start))];
        let mut receiver = without_types.track(&versions[0].1).unwrap();
        let mut sender = receiver.clone();
        for action in &actions {
            let (old_known, old_unknown) = versions.last().unwrap();
            let known = apply(&with_types, old_known, action);
            let unknown = apply(&without_types, old_unknown, action);
            let count = |older: &World, newer| older.diff(newer).differences().count();
            prop_assert_eq!(count(old_unknown, &unknown), count(old_known, &known));
            prop_assert_eq!(*old_unknown == unknown, *old_known == known);
            prop_assert_eq!(receiver.apply(&sender.patch_to(&unknown).unwrap()).unwrap(), &unknown);
            prop_assert_eq!(sender.checksum(), with_types.checksum(&known).unwrap());
            versions.push((known, unknown));
        }
        // Old versions are checked last, so that a later edit which reached them would show.
        for (known, unknown) in &versions {
            prop_assert_eq!(&typed(unknown), known);
            prop_assert_eq!(
                unknown.dangling(&without_types.id_holders()).unwrap(),
                known.dangling(&with_types.id_holders()).unwrap()
            );
            for id in unknown.ids() {
                let all = unknown.get::<UnknownComponents>(id);
                let by_entity = all.into_iter().flat_map(UnknownComponents::iter);
                prop_assert!(by_entity.eq(&without_types.inspect_components(unknown, id).unwrap()));
            }
        }
    }
}

#[test]
fn a_value_set_without_its_type_is_migrated_like_the_others_of_its_name() {
    let mut draft = Draft::new();
    let measured = draft.spawn((String::from("3 m"),));
    let others = draft.spawn_batch([(); 200]);
    let mut world = untyped(&draft);
    for id in [others[0], others[199]] {
        world = with(&world, id, "name", &"3 m");
    }
    let mut newer = Registry::new();
    newer.register("name").unwrap().version(2).migrate(1, |old: String| old.len());
    for format in [Format::Binary, Format::Json] {
        let bytes = Registry::new().encode(&world, format).unwrap();
        assert_eq!(Registry::new().decode(&bytes).unwrap(), world);
        let migrated = newer.decode(&bytes).unwrap();
        assert_eq!(migrated.get(measured), Some(&3_usize));
        assert!(migrated.query::<&usize>().eq(&[3; 3]));
    }
}

#[test]
fn a_type_that_is_registered_after_the_load_merges_with_its_unknown_values() {
    let (world, ids) = named_points(1);
    let id = ids[0];
    let base = untyped(&world);
    let registry = registry();
    let theirs = base.try_edit(|draft| registry.set_field(draft, id, "pos", "y", &9.0)).unwrap();
    let removed = base.edit(|draft| _ = registry.remove_component(draft, id, "pos").unwrap());
    let by_name = base.try_edit(|draft| registry.set_component(draft, id, "pos", &pos(8.0)));
    for ours in [base.set(id, pos(8.0)).unwrap(), by_name.unwrap()] {
        let merged = registry.merge(&base, &ours, &theirs).unwrap();
        assert_eq!(merged.get(id), Some(&Pos { x: 8.0, y: 9.0 }));
        assert_eq!(registry.merge(&base, &ours, &removed).unwrap_err().conflicts().len(), 1);
    }
}

#[test]
fn an_observer_of_unknown_components_sees_an_unknown_resource_change() {
    let schedule = Schedule::new()
        .system("rename", |draft, _| {
            Ok(Registry::new().set_resource_field(draft, "name", "", "new")?)
        })
        .observe::<UnknownComponents>("notice", |draft, _, _| {
            draft.set_resource(true);
            Ok(())
        });
    let frame = schedule.step(1, &untyped(&named_points(1).0), &()).unwrap();
    assert_eq!(frame.world.resource(), Some(&true));
}
