//! An editor's files in format version 2: a level with prefabs, and a save with hash sets.

use std::collections::{HashMap, HashSet};
use std::fs;

use stillframe::{Draft, EntityId, History, Registry, World};

use crate::fixtures::{self, Pos, Target, pos};

const LEVEL_JSON: &[u8] = include_bytes!("golden/v2.level.json");
const LEVEL_SAVE: &[u8] = include_bytes!("golden/v2.level.save");
const LEVEL_HISTORY: &[u8] = include_bytes!("golden/v2.level.history");
const SETS_JSON: &[u8] = include_bytes!("golden/v2.sets.json");
const SETS_SAVE: &[u8] = include_bytes!("golden/v2.sets.save");

fn name(text: &str) -> String {
    text.to_owned()
}

fn named(world: &World, wanted: &str) -> Vec<EntityId> {
    let names = world.query::<(EntityId, &String)>();
    names.filter(|(_, name)| *name == wanted).map(|(id, _)| id).collect()
}

/// The inner prefab: a lamp whose bulb refers to it.
fn lamp(bulb_position: Pos) -> World {
    World::new().edit(|draft| {
        let lamp = draft.spawn((name("lamp"), pos(0.0)));
        draft.spawn_child(lamp, (name("bulb"), bulb_position, Target(lamp))).unwrap();
    })
}

/// Two rooms, each with a lamp. The first room overrides a field of its bulb, has lost its door and
/// has gained a rug.
fn level(registry: &Registry) -> History {
    let mut room = Draft::new();
    let root = room.spawn((name("room"),));
    room.spawn_child(root, (name("door"),)).unwrap();
    registry.set_prefab(&mut room, "lamp", &lamp(pos(1.0))).unwrap();
    let inner = registry.instantiate(&mut room, "lamp").unwrap();
    room.attach(inner, root, stillframe::Keep::Local).unwrap();
    room.set(inner, pos(5.0)).unwrap();

    let mut history = History::new(World::new()).with_counted_ids();
    history.edit("Place rooms", |draft| {
        registry.set_prefab(draft, "room", &room).unwrap();
        registry.instantiate(draft, "room").unwrap();
        registry.instantiate(draft, "room").unwrap();
    });
    history.edit("Override", |draft| {
        draft.get_mut::<Pos>(named(draft, "bulb")[0]).unwrap().x = 9.0;
        draft.despawn(named(draft, "door")[0]).unwrap();
        draft.spawn_child(named(draft, "room")[0], (name("rug"),)).unwrap();
    });
    history
}

#[track_caller]
fn assert_follows_and_keeps_overrides(registry: &Registry, level: &World) {
    let rooms = named(level, "room");
    let counts = rooms.iter().map(|&room| registry.overrides(level, room).unwrap().len());
    assert_eq!(Vec::from_iter(counts), [3, 0]);

    let mut draft = level.draft();
    registry.set_prefab(&mut draft, "lamp", &lamp(Pos { x: 2.0, y: 3.0 })).unwrap();
    let positions = |name| {
        let ids = named(&draft, name).into_iter();
        Vec::from_iter(ids.map(|id| draft.get::<Pos>(id).unwrap().clone()))
    };
    assert_eq!(positions("bulb"), [Pos { x: 9.0, y: 3.0 }, Pos { x: 2.0, y: 3.0 }]);
    assert_eq!(positions("lamp"), [pos(5.0), pos(5.0)]);
    assert_eq!(["door", "rug"].map(|name| named(&draft, name).len()), [1, 1]);
    for bulb in named(&draft, "bulb") {
        assert_eq!(draft.get::<Target>(bulb).map(|target| target.0), draft.parent(bulb));
    }
}

#[test]
fn a_level_with_nested_prefabs_opens_with_its_overrides_and_still_follows() {
    let registry = fixtures::registry();
    let expected = level(&registry);
    for bytes in [LEVEL_JSON, LEVEL_SAVE] {
        let loaded = registry.decode(bytes).unwrap();
        assert!(
            loaded
                .query::<(&String, Option<&Pos>)>()
                .eq(expected.current().query::<(&String, Option<&Pos>)>())
        );
        assert_follows_and_keeps_overrides(&registry, &loaded);
    }
}

#[test]
fn the_history_of_that_level_opens_and_undoes_the_overrides() {
    let registry = fixtures::registry();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, LEVEL_HISTORY).unwrap();
    let mut history: History = registry.load_history(&file).unwrap();
    assert_follows_and_keeps_overrides(&registry, history.current());

    let before = history.undo().unwrap();
    assert_eq!(registry.overrides(before, named(before, "room")[0]).unwrap(), []);
}

type Sets = (HashSet<u16>, HashMap<String, HashSet<EntityId>>);

fn sets() -> (Registry, World) {
    let friends = |count| HashSet::from_iter((0..count).map(EntityId::custom));
    let by_name = (0..9).map(|count| (format!("clan {count}"), friends(count)));
    fixtures::holding::<Sets>(((0..200).collect(), by_name.collect()))
}

/// The items lie in these files in the random order that their sets had.
#[test]
fn a_save_with_hash_sets_opens_whole() {
    let (registry, world) = sets();
    for bytes in [SETS_JSON, SETS_SAVE] {
        assert_eq!(registry.decode(bytes).unwrap(), world);
    }
}
