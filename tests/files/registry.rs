use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Invalid, Registration, TooNew, Unregistered, Unsavable};
use stillframe::{
    Draft, EntityId, Format, PagedVec, Registry, Timeline, UnknownComponents, Value, World,
};

use crate::fixtures::{FORMATS, Pos, Target, assert_fails, holding, points, pos, registry};

#[test]
fn a_file_knows_a_type_by_its_name_alone() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Position {
        x: f32,
        y: f32,
    }
    let (world, ids) = points(2);
    let world = world.set(ids[0], Target(ids[1])).unwrap();
    let mut reversed = Registry::new();
    reversed.register::<Target>("target").unwrap();
    reversed.register::<Position>("pos").unwrap();
    for format in FORMATS {
        let bytes = registry().encode(&world, format).unwrap();
        let loaded = reversed.decode(&bytes).unwrap();
        assert_eq!(loaded.get(ids[1]), Some(&Position { x: 1.0, y: 0.5 }));
        assert_eq!(reversed.encode(&loaded, format).unwrap(), bytes);
    }
}

#[test]
fn a_name_or_a_type_is_registered_once() {
    let mut registry = registry();
    assert_fails(registry.register::<u8>("pos"), Registration, &["\"pos\"", "already"]);
    assert_fails(registry.register::<Pos>("other"), Registration, &["Pos", "as \"pos\""]);
    assert_fails(registry.register_transient::<Pos>(), Registration, &["Pos"]);
    assert_fails(registry.register::<u8>("stillframe.x"), Registration, &["reserved"]);
    registry.register::<u8>("byte").unwrap();
}

#[test]
fn an_unregistered_type_fails_by_name_unless_it_is_transient() {
    let (plain, ids) = points(1);
    for world in [plain.set(ids[0], 7_u16).unwrap(), plain.edit(|draft| draft.set_resource(7_u16))]
    {
        let mut registry = registry();
        assert_fails(registry.encode(&world, Format::Binary), Unregistered, &["`u16`"]);
        assert_fails(registry.checksum(&world), Unregistered, &["`u16`"]);
        registry.register_transient::<u16>().unwrap();
        assert_eq!(
            registry.decode(&registry.encode(&world, Format::Json).unwrap()).unwrap(),
            plain
        );
        assert_eq!(registry.checksum(&world).unwrap(), registry.checksum(&plain).unwrap());
    }
}

#[test]
fn an_unknown_component_outlives_edits_and_saves() {
    let mut with_plugin = registry();
    with_plugin.register::<f32>("plugin.fog").unwrap().version(3);
    let (world, ids) = points(3);
    let world = world.set(ids[1], 0.1_f32).unwrap().edit(|draft| draft.set_resource(0.2_f32));
    let edit = |world: &World| world.despawn(ids[0]).unwrap().set(ids[1], pos(9.0)).unwrap();
    for format in FORMATS {
        let bytes = with_plugin.encode(&world, format).unwrap();
        let loaded = registry().decode(&bytes).unwrap();
        assert_eq!(loaded.unknown_names(), ["plugin.fog"]);
        let fog = loaded.get::<UnknownComponents>(ids[1]).unwrap().get("plugin.fog").unwrap();
        assert_eq!((fog.version(), fog.value()), (3, Value::Float(0.1)));
        for saver in [&registry(), &with_plugin] {
            let saved = saver.encode(&edit(&loaded), format).unwrap();
            assert_eq!(with_plugin.decode(&saved).unwrap(), edit(&world));
        }

        let mut strict = registry();
        strict.set_strict(true);
        assert_fails(strict.decode(&bytes), Unregistered, &["\"plugin.fog\"", "strict"]);
        assert_fails(strict.encode(&loaded, format), Unsavable, &["\"plugin.fog\""]);
    }
}

#[test]
fn an_old_version_is_migrated_and_a_newer_one_refused() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Old {
        hp: u32,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Health {
        hp: u32,
        max: u32,
    }
    let save = |version, format| {
        let mut registry = Registry::new();
        registry.register::<Old>("health").unwrap().version(version);
        registry.encode(&holding(Old { hp: 7 }).1, format).unwrap()
    };
    let mut registry = Registry::new();
    let health = registry.register("health").unwrap().version(4);
    health.migrate(1, |old: Old| Health { hp: old.hp, max: 100 }).migrate(2, |old: Value| Health {
        hp: (old.get("hp") == Some(&Value::Unsigned(7))).into(),
        max: 2,
    });
    for format in FORMATS {
        assert_eq!(
            registry.decode(&save(1, format)).unwrap(),
            holding(Health { hp: 7, max: 100 }).1
        );
        assert_eq!(registry.decode(&save(2, format)).unwrap(), holding(Health { hp: 1, max: 2 }).1);
        assert_fails(registry.decode(&save(3, format)), Invalid, &["no migration from version 3"]);
        assert_fails(registry.decode(&save(5, format)), TooNew, &["0v0", "\"health\"", "too new"]);
    }
}

#[test]
fn a_registry_remaps_the_ids_in_all_its_types_and_in_unknown_ones() {
    let (world, ids) = points(3);
    let world = world.set(ids[1], Target(ids[2])).unwrap().set(ids[2], Target(ids[0])).unwrap();
    let untyped =
        Registry::new().decode(&registry().encode(&world, Format::Json).unwrap()).unwrap();
    for (source, holders) in
        [(world, registry().id_holders()), (untyped, Registry::new().id_holders())]
    {
        let mut level = Draft::new();
        let copied = level.copy_from(&source, [ids[1], ids[2]], &holders).unwrap();
        assert_eq!((copied.severed.len(), &*copied.severed[0].component), (1, "target"));
        let typed = registry().extract(&registry().embed(&level).unwrap()).unwrap();
        assert!(
            typed.query::<&Target>().eq(&[Target(copied.ids[&ids[2]]), Target(EntityId::DEAD)])
        );
    }
}

#[test]
fn a_list_that_a_registered_type_shares_with_another_keeps_a_running_count_true() {
    let (registry, _) = crate::fixtures::holding(PagedVec::<String>::new());
    let mut timeline = Timeline::new();
    timeline.set_weights(registry.weights());
    timeline.set_byte_limit(Some(usize::MAX));
    timeline.set_tick_limit(Some(2));
    for round in 0..20 {
        let list = PagedVec::from(vec!["x".repeat(100); 300]);
        timeline.record(2 * round, World::new().edit(|draft| draft.set_resource(list.clone())));
        timeline.record(2 * round + 1, World::new().edit(|draft| draft.set_resource((list,))));
    }
    assert!(timeline.heap_bytes() > 30_000);
    assert_eq!(timeline.heap_bytes(), timeline.fork(u64::MAX).heap_bytes());
}

#[test]
fn a_registry_finds_the_ids_that_dangle_in_all_its_types_and_in_unknown_ones() {
    let (world, ids) = points(3);
    let world = world.set(ids[0], Target(ids[1])).unwrap().set(ids[1], Target(ids[2])).unwrap();
    let world = world.despawn(ids[2]).unwrap();
    let saved = registry().encode(&world, Format::Binary).unwrap();
    let untyped = Registry::new().decode(&saved).unwrap();
    for (world, registry) in [(world, registry()), (untyped, Registry::new())] {
        let found = world.dangling(&registry.id_holders()).unwrap();
        let found =
            found.iter().map(|reference| (reference.id, &*reference.component, reference.target));
        assert!(found.eq([(Some(ids[1]), "target", ids[2])]));
    }
}

#[test]
fn a_seed_is_saved_whole_without_being_registered() {
    let seed = stillframe::Seed::new(42);
    let world = World::new().edit(|draft| {
        draft.spawn((seed.child(1),));
        draft.set_resource(seed);
    });
    for format in FORMATS {
        let saved = Registry::new().encode(&world, format).unwrap();
        assert_eq!(Registry::new().decode(&saved).unwrap(), world);
    }
}
