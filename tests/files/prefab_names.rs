//! Two prefabs of one name stay two when they meet in a level, and one prefab stays one.

use stillframe::{Draft, EntityId, History, Instance, Keep, World};

use crate::fixtures::{Pos, registry};
use crate::prefabs::outline;

fn named(name: &str) -> World {
    World::new().edit(|draft| _ = draft.spawn((name.to_owned(),)))
}

pub fn instances(level: &World) -> Vec<String> {
    level.query::<EntityId>().with::<Instance>().map(|id| outline(level, id)).collect()
}

/// `level` with this prefab, and an instance of it.
fn with_instance(level: &World, name: &str, prefab: &World) -> World {
    level.edit(|level| {
        registry().set_prefab(level, name, prefab).unwrap();
        registry().instantiate(level, name).unwrap();
    })
}

fn with_door(level: &World, material: &str) -> World {
    level.edit(|level| registry().set_prefab(level, "door", &named(material)).unwrap())
}

fn with_room_at(level: &World, x: f32) -> World {
    let room = registry().prefab(level, "room").unwrap();
    let room = room.set(room.roots().next().unwrap(), Pos { x, y: 0.0 }).unwrap();
    level.edit(|level| registry().set_prefab(level, "room", &room).unwrap())
}

fn pasted(level: &World, source: &World) -> World {
    level.edit(|level| _ = level.copy_from(source, source.ids(), &registry().id_holders()).unwrap())
}

fn sorted_instances(level: &World) -> Vec<String> {
    let mut all = instances(level);
    all.sort();
    all
}

#[test]
fn a_pasted_or_merged_instance_stays_what_it_is_beside_another_prefab_of_its_name() {
    let base = History::new(World::new()).current().clone();
    let [wooden, iron] = ["wood", "iron"].map(|name| {
        base.edit(|level| {
            registry().set_prefab(level, "door", &named(name)).unwrap();
            registry().instantiate(level, "door").unwrap();
        })
    });
    let paste = |level: &mut Draft| {
        _ = level.copy_from(&iron, iron.ids(), &registry().id_holders()).unwrap();
    };
    let merged = registry().merge(&base, &wooden, &iron).unwrap();
    for mut level in [wooden.edit(paste).draft(), merged.draft()] {
        paste(&mut level);
        assert!(level.prefab_names().eq(["door", "door (2)"]));
        registry().set_prefab(&mut level, "door", &named("oak")).unwrap();
        assert_eq!(instances(&level), ["oak", "iron", "iron"]);
        registry().set_prefab(&mut level, "door (2)", &named("steel")).unwrap();
        assert_eq!(instances(&level), ["oak", "steel", "steel"]);
    }

    // Their branch goes on, and still calls its own prefab "door".
    let later = iron.edit(|level| registry().set_prefab(level, "door", &named("steel")).unwrap());
    assert_eq!(instances(&registry().merge(&iron, &merged, &later).unwrap()), ["wood", "steel"]);
}

#[test]
fn an_instance_pasted_from_a_level_with_another_version_of_the_prefab_follows() {
    let mut door = History::new(World::new());
    let (_, root) = door.try_edit("Add", |door| door.try_spawn(("wood".to_owned(),))).unwrap();
    let [old, new] = ["wood", "oak"].map(|name| {
        door.edit("Rename", |door| door.set(root, name.to_owned()).unwrap());
        World::new().edit(|level| {
            registry().set_prefab(level, "door", door.current()).unwrap();
            registry().instantiate(level, "door").unwrap();
        })
    });
    let mut level = new.draft();
    level.copy_from(&old, old.ids(), &registry().id_holders()).unwrap();
    registry().set_prefab(&mut level, "door", door.current()).unwrap();
    assert_eq!(instances(&level), ["oak", "oak"]);
}

#[test]
fn a_prefab_that_has_got_a_number_is_recognised_when_it_comes_back() {
    let base = History::new(World::new()).current().clone();
    let [wooden, iron] = ["wood", "iron"].map(|name| with_instance(&base, "door", &named(name)));
    let merged = registry().merge(&base, &wooden, &iron).unwrap();
    let back = registry().merge(&iron, &with_door(&iron, "steel"), &merged).unwrap();
    assert_eq!(sorted_instances(&back), ["steel", "wood"]);
    assert!(back.prefab_names().eq(["door", "door (2)"]));

    let back = pasted(&iron, &pasted(&wooden, &iron));
    assert_eq!(sorted_instances(&with_door(&back, "steel")), ["steel", "steel", "wood"]);
}

#[test]
fn a_duplicate_of_a_prefab_is_not_taken_for_its_original() {
    let plain = with_door(&World::new(), "wood");
    let with_duplicate = with_instance(&plain, "door (2)", &named("wood"));
    assert_eq!(instances(&with_door(&pasted(&plain, &with_duplicate), "oak")), ["wood"]);
}

#[test]
fn a_nested_prefab_follows_its_own_and_not_another_of_its_name() {
    let room = with_instance(&World::new(), "door", &named("iron")).edit(|room| {
        let door = room.roots().next().unwrap();
        let root = room.spawn(("room".to_owned(),));
        room.attach(door, root, Keep::Local).unwrap();
    });
    let base = History::new(World::new()).current().clone();
    let wooden = with_door(&base, "wood");
    let furnished = with_instance(&with_door(&base, "iron"), "room", &room);
    let merged = registry().merge(&base, &wooden, &furnished).unwrap();
    for level in [merged, pasted(&wooden, &furnished)] {
        let mut level = with_door(&with_room_at(&level, 1.0), "oak").draft();
        assert_eq!(instances(&level), ["room@1,0(iron)"]);
        for material in ["steel", "glass"] {
            registry().set_prefab(&mut level, "door (2)", &named(material)).unwrap();
            assert_eq!(instances(&level), [format!("room@1,0({material})")]);
        }
    }
}

#[test]
fn an_instance_from_a_level_of_format_2_follows_the_prefab_of_its_name() {
    let old = registry().decode(include_bytes!("golden/v2.level.save")).unwrap();
    let level = with_room_at(&pasted(&with_room_at(&old, 5.0), &old), 7.0);
    assert!(level.prefab_names().eq(old.prefab_names()));
    let all = instances(&level);
    assert_eq!(all[..2], all[2..]);
}
