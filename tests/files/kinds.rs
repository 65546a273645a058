//! Which kind owns a block of ids is saved, so a loaded world places its spawns as the original
//! does.

use std::io::Cursor;

use serde::{Deserialize, Serialize};
use stillframe::{
    Draft, EntityId, Format, History, IdPolicy, Recorder, Recording, Registry, Replay, Schedule,
    World,
};

use crate::fixtures::{FORMATS, pos};

#[derive(Clone, Debug, PartialEq)]
struct Handle<const N: u8>;

/// A later name of the type that is registered as "pos".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Spot {
    x: f32,
    y: f32,
}

fn registry() -> Registry {
    let mut registry = crate::fixtures::registry();
    registry.register_transient::<Handle<0>>().unwrap();
    registry.register_transient::<Handle<1>>().unwrap();
    registry
}

/// Spawns four kinds in turn, three of which differ only in their transient types.
fn spawn_mixed(draft: &mut Draft, count: usize) -> Vec<EntityId> {
    Vec::from_iter((0..count).map(|n| match n % 4 {
        0 => draft.spawn((pos(0.0),)),
        1 => draft.spawn((pos(1.0), Handle::<0>)),
        2 => draft.spawn((pos(2.0), Handle::<1>)),
        _ => draft.spawn((String::from("sign"),)),
    }))
}

/// A world in which some kinds have blocks, and some indexes are free.
fn mixed(count: usize) -> World {
    World::new().edit(|draft| {
        spawn_mixed(draft, count).into_iter().step_by(9).for_each(|id| draft.despawn(id).unwrap());
    })
}

fn next_ids(world: &World) -> Vec<EntityId> {
    let mut draft = world.draft();
    let mut ids = spawn_mixed(&mut draft, 100);
    // A copy goes where it would have gone, although its original has lost a transient value.
    for original in [1, 140].map(|nth| draft.ids().nth(nth).unwrap()).repeat(10) {
        ids.extend(draft.copy([original], &registry().id_holders()).unwrap().ids.into_values());
        ids.push(draft.spawn(&draft.entity(original).unwrap()));
    }
    // So does a copy of an entity that is no longer alive.
    for _ in 0..4 {
        let original = draft.entity(draft.ids().last().unwrap()).unwrap();
        draft.despawn(original.id()).unwrap();
        ids.push(draft.spawn(&original));
    }
    ids
}

#[test]
fn a_loaded_world_issues_the_same_ids_even_after_a_tool_without_the_types() {
    for (format, count) in
        FORMATS.into_iter().flat_map(|format| [100, 135, 900].map(|n| (format, n)))
    {
        let world = mixed(count);
        let saved = registry().encode(&world, format).unwrap();
        let tool = Registry::new();
        let resaved = tool.encode(&tool.decode(&saved).unwrap(), format).unwrap();
        for file in [saved, resaved] {
            let loaded = registry().decode(&file).unwrap();
            assert!(loaded.issues_same_ids(&world));
            assert_eq!(next_ids(&loaded), next_ids(&world));
        }
    }
}

#[test]
fn a_kind_outlasts_new_names_of_its_type() {
    let world = mixed(900);
    let mut later = Registry::new();
    later.register::<Spot>("spot").unwrap().formerly("pos").unwrap();
    for format in FORMATS {
        let mut loaded = later.decode(&registry().encode(&world, format).unwrap()).unwrap().draft();
        assert_eq!(loaded.spawn((Spot { x: 0.0, y: 0.0 },)), world.draft().spawn((pos(0.0),)));
    }
}

#[test]
fn a_kind_outlasts_the_move_of_a_transient_type() {
    #[derive(Clone, Debug, PartialEq)]
    struct Handle<const N: u8>;

    let world = mixed(900);
    let mut later = crate::fixtures::registry();
    later.register_transient::<Handle<1>>().unwrap();
    for format in FORMATS {
        let mut loaded = later.decode(&registry().encode(&world, format).unwrap()).unwrap().draft();
        let original = world.draft().spawn((pos(0.0), self::Handle::<1>));
        assert_eq!(loaded.spawn((pos(0.0), Handle::<1>)), original);
    }
}

#[test]
fn a_type_that_is_registered_after_a_load_keeps_its_blocks_in_the_next_save() {
    let saved = registry().encode(&mixed(900), Format::Binary).unwrap();
    let mut draft = Registry::new().decode(&saved).unwrap().draft();
    draft.spawn_batch(vec![(pos(0.0),); 20]);
    let loaded = registry().decode(&registry().encode(&draft, Format::Binary).unwrap()).unwrap();
    assert_eq!(loaded.draft().spawn((pos(0.0),)), draft.spawn((pos(0.0),)));
}

#[test]
fn a_patch_applies_to_an_equal_world_that_has_other_kinds() {
    let [ours, theirs] = [true, false].map(|has_handle| {
        World::new().edit(|draft| {
            draft.spawn_batch(vec![(pos(0.0),); 129]);
            _ = match has_handle {
                true => draft.spawn((pos(0.0), Handle::<0>)),
                false => draft.spawn((pos(0.0),)),
            };
        })
    });
    let registry = registry();
    let later = ours.edit(|draft| _ = draft.spawn((String::from("sign"),)));
    let patch = registry.track(&ours).unwrap().patch_to(&later).unwrap();
    let mut receiver = registry.track(&theirs).unwrap();
    assert!(receiver.apply(&patch).unwrap().query::<&String>().eq(["sign"]));
}

#[test]
fn kinds_stay_apart_after_an_early_entity_is_deleted_from_a_json_save() {
    let world = World::new().edit(|draft| _ = draft.spawn_batch(vec![(pos(0.0),); 1000]));
    let saved = registry().encode(&world, Format::Json).unwrap();
    let mut json: serde_json::Value = serde_json::from_slice(&saved).unwrap();
    json["entities"].as_array_mut().unwrap().remove(5);
    let mut draft = registry().decode(json.to_string().as_bytes()).unwrap().draft();
    let ids = spawn_mixed(&mut draft, 400);
    assert_eq!(ids[399].index() - ids[395].index(), 1);
}

#[test]
fn patches_recordings_and_histories_carry_the_kinds_forwards_and_back() {
    let registry = registry();
    let worlds = [100, 900, 135, 20_000, 900].map(mixed);
    let [mut sender, mut receiver] = [(); 2].map(|()| registry.track(&World::new()).unwrap());
    let mut recorder = Recorder::new(&registry, Vec::new()).unwrap();
    for (tick, world) in (0..).zip(&worlds) {
        let patched = receiver.apply(&sender.patch_to(world).unwrap()).unwrap();
        assert_eq!(next_ids(patched), next_ids(world));
        recorder.record(tick, world.clone()).unwrap();
    }
    let mut recording = Recording::new(&registry, Cursor::new(recorder.into_inner())).unwrap();
    for (tick, world) in (0..).zip(&worlds) {
        assert_eq!(next_ids(&recording.at(tick).unwrap().unwrap()), next_ids(world));
    }

    let mut history = History::new(World::new()).with_counted_ids();
    history.edit("Fill", |draft| _ = spawn_mixed(draft, 900));
    history.edit("More", |draft| _ = draft.spawn_batch(vec![(pos(5.0), String::new()); 50]));
    history.undo();
    let file = tempfile::NamedTempFile::new().unwrap();
    registry.save_history(&history, file.path()).unwrap();
    let loaded = registry.load_history::<()>(file.path()).unwrap().with_counted_ids();
    assert!(loaded.current().issues_same_ids(history.current()));
}

#[test]
fn a_saved_replay_with_an_edit_that_takes_blocks_verifies() {
    let schedule = || {
        Schedule::<()>::new().system("spawn", |draft, _| {
            spawn_mixed(draft, 40);
            Ok(())
        })
    };
    let mut replay = Replay::new(schedule(), World::new());
    _ = replay.advance(()).unwrap();
    replay.edit(1, |draft| _ = spawn_mixed(draft, 500)).unwrap();
    let last = replay.advance(()).unwrap().clone();
    let file = tempfile::NamedTempFile::new().unwrap();
    replay.save_inputs(&registry(), file.path()).unwrap();
    let mut loaded = Replay::load(&registry(), schedule(), file.path()).unwrap();
    loaded.verify().unwrap();
    assert!(loaded.at(2).unwrap().issues_same_ids(&last));
}

#[test]
fn instances_of_a_prefab_are_placed_by_kind() {
    let mut prefab = Draft::new();
    let root = prefab.spawn((pos(0.0),));
    prefab.spawn_child(root, (String::from("label"),)).unwrap();
    let mut level = Draft::new();
    registry().set_prefab(&mut level, "it", &prefab).unwrap();
    let roots = Vec::from_iter((0..200).map(|_| registry().instantiate(&mut level, "it").unwrap()));
    assert_eq!(roots[199].index() - roots[100].index(), 99);
}

#[test]
fn a_file_that_names_no_policy_counts_in_order_and_wrong_kinds_are_refused() {
    let load =
        |fields: &str| registry().decode(format!(r#"{{"stillframe": 3{fields}}}"#).as_bytes());
    assert_eq!(load("").unwrap().id_policy(), IdPolicy::Generational);
    for (policy, kinds, cause) in [
        ("generational", r#"{"blocks": [1]}"#, "only the id policy `by_kind`"),
        ("by_kind", r#"{"blocks": [1]}, {"types": ["pos"], "blocks": [1]}"#, "that is taken"),
        ("by_kind", r#"{"blocks": [1048576]}"#, "does not exist"),
        ("by_kind", &["{}"; 1025].join(","), "too many"),
    ] {
        let fields =
            format!(r#", "policies": {{"ids": "{policy}"}}, "allocator": {{"kinds": [{kinds}]}}"#);
        let error = load(&fields).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(
        registry()
            .encode(&World::new(), Format::Json)
            .unwrap()
            .starts_with(b"{\n  \"stillframe\": 3")
    );
}
