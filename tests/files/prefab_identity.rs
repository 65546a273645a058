//! A prefab and its parts stay what they are, and an override stays until it is reverted.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use stillframe::{
    Draft, EntityId, Format, History, Instance, Keep, Override, Place, Registry, Side, World,
};

use crate::fixtures::{FORMATS, Pos, Target, pos, registry};
use crate::prefab_names::instances;
use crate::prefabs::{add, car, find, outline};

fn follow(level: &mut Draft, car: &World) {
    registry().set_prefab(level, "car", car).unwrap();
}

fn reload(world: &World, format: Format) -> Draft {
    registry().decode(&registry().encode(world, format).unwrap()).unwrap().draft()
}

#[test]
fn an_override_stays_while_a_slider_takes_the_prefab_through_its_value() {
    for format in FORMATS {
        let (mut car, root, mut level, placed) = car();
        level.get_mut::<Pos>(placed).unwrap().x = 12.0;
        for x in [10.0, 11.0, 12.0, 12.0, 13.0] {
            car.set(root, Pos { x, y: x }).unwrap();
            follow(&mut level, &car);
            level = reload(&level, format);
            assert_eq!(level.get(placed), Some(&Pos { x: 12.0, y: x }));
            let listed = registry().overrides(&level, placed).unwrap();
            assert!(matches!(&listed[..], [Override::Field(field)] if field.path == "x"));
        }
        assert_eq!(registry().revert(&mut level, placed, |_| true).unwrap(), 1);
        car.set(root, pos(14.0)).unwrap();
        follow(&mut level, &car);
        assert_eq!(level.entity(placed).unwrap().len(), 3);
        assert_eq!(level.get(placed), Some(&pos(14.0)));
    }
}

#[test]
fn each_kind_of_override_stays_while_the_prefab_does_the_same_and_takes_it_back() {
    type Edit = fn(&mut Draft, [EntityId; 3]);
    let edits: [Edit; 5] = [
        |draft, [_, wheel, _]| _ = draft.remove::<Target>(wheel),
        |draft, [_, _, seat]| draft.set(seat, pos(1.0)).unwrap(),
        |draft, [_, _, seat]| draft.despawn(seat).unwrap(),
        |draft, [_, wheel, seat]| draft.attach(seat, wheel, Keep::Local).unwrap(),
        |draft, [root, _, seat]| draft.attach_at(seat, Place::FirstIn(root), Keep::Local).unwrap(),
    ];
    for edit in edits {
        let (car, root, mut level, placed) = car();
        let ids =
            |world: &World, root| ["car", "wheel", "seat"].map(|name| find(world, root, name));
        let in_level = ids(&level, placed);
        edit(&mut level, in_level);
        let overridden = outline(&level, placed);
        let agreeing = car.snapshot().edit(|draft| edit(draft, ids(&car, root)));
        for version in [&agreeing, &car, &agreeing] {
            follow(&mut level, version);
            assert_eq!(outline(&level, placed), overridden);
        }
        registry().revert(&mut level, placed, |_| true).unwrap();
        follow(&mut level, &car);
        assert_eq!(outline(&level, placed), outline(&car, root));
        assert_eq!(registry().overrides(&level, placed).unwrap(), []);
    }
}

#[test]
fn a_copy_of_a_part_is_an_addition_however_it_was_made_and_wherever_it_lies() {
    let (mut car, root, mut level, placed) = car();
    let wheel = find(&car, root, "wheel");
    add(&mut car, wheel, "nut");
    follow(&mut level, &car);
    let other = registry().instantiate(&mut level, "car").unwrap();
    let originals = Vec::from_iter(level.subtree(placed));
    let wheel = find(&level, placed, "wheel");

    let copied = level.copy(Vec::from_iter(level.subtree(wheel)), &registry().id_holders());
    let cloned = level.spawn(&level.entity(wheel).unwrap());
    let foreign = find(&level, other, "wheel");
    let additions = [copied.unwrap().ids[&wheel], cloned, foreign];
    for id in additions {
        level.attach_at(id, Place::FirstIn(placed), Keep::Local).unwrap();
    }
    let listed = registry().overrides(&level, placed).unwrap();
    assert!(
        listed.len() == 3
            && listed
                .iter()
                .all(|found| matches!(found, Override::Added { id, .. } if additions.contains(id)))
    );
    registry().revert(&mut level, placed, |_| true).unwrap();
    assert!(level.subtree(placed).eq(originals));
}

#[test]
fn an_edited_part_that_the_prefab_loses_and_gets_back_is_there_once_and_follows_again() {
    let (car, root, mut level, placed) = car();
    let mut prefab = History::new(car.finish());
    let seat = find(prefab.current(), root, "seat");
    for y in [1.0, 2.0] {
        prefab.edit("Move", |car| {
            car.set_all(seat, (Pos { x: 0.0, y }, Target(find(car, root, "wheel")))).unwrap();
        });
    }
    follow(&mut level, prefab.current());
    let own_seat = find(&level, placed, "seat");
    level.get_mut::<Pos>(own_seat).unwrap().x = 9.0;

    prefab.edit("Delete", |car| car.retain(|_, id| id == root));
    follow(&mut level, prefab.current());
    assert_eq!(outline(&level, placed), "car@0,0(seat@9,2>?)");
    let mut other = Draft::new();
    other.copy_from(&level, level.subtree(placed), &registry().id_holders()).unwrap();

    prefab.undo();
    prefab.undo();
    for mut world in [reload(&level, Format::Json), other] {
        follow(&mut world, prefab.current());
        assert_eq!(instances(&world), ["car@0,0(wheel>car seat@9,1>wheel)"]);
        let text = String::from_utf8(registry().encode(&world, Format::Json).unwrap()).unwrap();
        assert_eq!(text.matches(r#""policies""#).count(), 2, "an old version is still kept");
    }
}

#[test]
fn an_override_stays_with_its_part_when_the_prefabs_file_is_merged() {
    let (car, root, mut level, placed) = car();
    let base = History::new(car.finish()).current().clone();
    let [ours, theirs] = ["roof", "horn"].map(|name| base.edit(|car| _ = add(car, root, name)));
    follow(&mut level, &theirs);
    level.set(find(&level, placed, "horn"), pos(9.0)).unwrap();
    follow(&mut level, &registry().merge(&base, &ours, &theirs).unwrap());
    assert_eq!(outline(&level, placed), "car@0,0(wheel>car seat roof horn@9,0.5)");
}

#[test]
fn an_override_does_not_pass_to_a_part_that_has_taken_the_counted_id_of_an_undone_one() {
    let (car, root, mut level, placed) = car();
    let [roofed, horned] =
        ["roof", "horn"].map(|name| car.snapshot().edit(|car| _ = add(car, root, name)));
    follow(&mut level, &roofed);
    let bare = registry().instantiate(&mut level, "car").unwrap();
    level.set(find(&level, placed, "roof"), pos(9.0)).unwrap();
    level.despawn(find(&level, bare, "roof")).unwrap();
    follow(&mut level, &car);

    let redone = level.snapshot().edit(|level| follow(level, &roofed));
    assert_eq!(outline(&redone, placed), "car@0,0(wheel>car seat roof@9,0.5)");
    follow(&mut level, &horned);
    assert_eq!(
        instances(&level),
        ["car@0,0(wheel>car seat roof@9,0.5 horn)", "car@0,0(wheel>car seat horn)"]
    );
}

#[test]
fn an_unchanged_prefab_changes_nothing_whatever_bytes_it_comes_from() {
    let mut registry = registry();
    registry.register::<HashMap<String, u32>>("loot").unwrap();
    let chest = |nan: f32| {
        let loot =
            HashMap::<_, _>::from_iter((0..30_u32).map(|count| (format!("item {count}"), count)));
        World::new().edit(|draft| _ = draft.spawn((loot, pos(nan))))
    };
    let levels = [f32::NAN, -f32::NAN].map(|nan| {
        World::new().edit(|level| {
            registry.set_prefab(level, "chest", &chest(nan)).unwrap();
            registry.instantiate(level, "chest").unwrap();
        })
    });
    assert!(levels[0].query::<&Instance>().eq(levels[1].query::<&Instance>()));

    for format in FORMATS {
        let reload = |world| registry.decode(&registry.encode(world, format).unwrap()).unwrap();
        let mut history = History::new(reload(&levels[0]));
        let file = chest(-f32::NAN);
        history.edit("Again", |level| registry.set_prefab(level, "chest", &reload(&file)).unwrap());
        assert!(!history.is_modified());
    }
}

#[test]
fn no_change_of_a_prefab_conflicts_with_an_override_or_a_despawn() {
    let (car, root, mut base, placed) = car();
    let doomed = registry().instantiate(&mut base, "car").unwrap();
    let changed = car.snapshot().edit(|car| {
        car.set(root, Pos { x: 1.0, y: 2.0 }).unwrap();
        car.despawn(find(car, root, "seat")).unwrap();
        add(car, root, "roof");
    });
    let updated = base.snapshot().edit(|level| follow(level, &changed));
    let edited = base.snapshot().edit(|level| {
        level.get_mut::<Pos>(placed).unwrap().x = 5.0;
        level.set(find(level, placed, "seat"), pos(9.0)).unwrap();
        level.despawn(doomed).unwrap();
    });
    for (ours, theirs) in [(&updated, &edited), (&edited, &updated)] {
        let merged = registry().merge(&base, ours, theirs).unwrap();
        assert_eq!(merged, edited.edit(|level| follow(level, &changed)));
    }
}

#[test]
fn a_conflict_in_a_prefab_is_raised_once_and_all_instances_follow_the_answer() {
    let (car, root, mut base, _) = car();
    registry().instantiate(&mut base, "car").unwrap();
    let [ours, theirs] = [1.0, 2.0].map(|x| {
        base.snapshot()
            .edit(|level| follow(level, &car.snapshot().set(root, Pos { x, y: 0.0 }).unwrap()))
    });
    let error = registry().merge(&base, &ours, &theirs).unwrap_err();
    assert_eq!(error.conflicts().len(), 1);
    assert_eq!(
        registry().merge_with(&base, &ours, &theirs, |_| Some(Side::Theirs)).unwrap(),
        theirs
    );
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Spot([f32; 2]);

/// A later program, in which `pos` is called `spot`. It may or may not still read the old form.
pub fn later_program(migrates: bool) -> Registry {
    let mut registry = Registry::new();
    registry.register::<Target>("target").unwrap();
    registry.register::<String>("name").unwrap();
    let spot = registry.register::<Spot>("spot").unwrap().version(2);
    if migrates {
        spot.migrate(1, |old: Pos| Spot([old.x, old.y])).formerly("pos").unwrap();
    }
    registry.set_strict(true);
    registry
}

#[test]
fn a_levels_prefabs_are_migrated_when_it_is_loaded() {
    let (_, _, mut garage, inner) = car();
    garage.retain(|world, id| id == inner || world.parent(id).is_some());
    let mut level = Draft::new();
    registry().set_prefab(&mut level, "garage", &garage).unwrap();
    let [migrating, latest] = [true, false].map(later_program);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("undo");
    registry().save_history(&History::new(level.snapshot()), &path).unwrap();
    let mut loaded = Vec::from(
        FORMATS
            .map(|format| migrating.decode(&registry().encode(&level, format).unwrap()).unwrap()),
    );
    loaded.push(migrating.load_history::<()>(&path).unwrap().current().clone());
    loaded.push(migrating.extract(&registry().embed(&level).unwrap()).unwrap());
    for world in loaded {
        let mut level =
            latest.decode(&migrating.encode(&world, Format::Json).unwrap()).unwrap().draft();
        let placed = latest.instantiate(&mut level, "garage").unwrap();
        assert_eq!(level.get(placed), Some(&Spot([0.0, 0.0])));
        let garage = latest.prefab(&level, "garage").unwrap();
        assert_eq!(latest.prefab(&garage, "car").unwrap().query::<&Spot>().count(), 1);

        let before = level.snapshot();
        latest.set_prefab(&mut level, "garage", &garage).unwrap();
        assert_eq!(*level, before);
    }
}

#[test]
fn a_prefab_comes_back_whole_whatever_its_values_look_like() {
    let blind = Registry::new();
    let odd = r#"[{"@id": "x"}, {"@@": 1}, {"$map": [["$id", 1]]}, {"$id": "0v0"}, {"$float": "inf"}, {"$bytes": "00"}]"#;
    let prefab = World::new().edit(|draft| {
        let root = draft.spawn(());
        blind
            .set_component(draft, root, "$odd", &odd.parse::<stillframe::Value>().unwrap())
            .unwrap();
        let gone = draft.spawn(());
        draft.despawn(gone).unwrap();
    });
    let level = World::new().edit(|level| blind.set_prefab(level, "odd", &prefab).unwrap());
    for format in FORMATS {
        let loaded = blind.prefab(&reload(&level, format), "odd").unwrap();
        assert!(loaded == prefab && loaded.issues_same_ids(&prefab));
    }
}

#[test]
fn a_part_that_one_side_has_begun_to_refer_to_outlasts_its_removal_from_the_prefab() {
    let (mut car, root, level, placed) = car();
    let base = History::new(level.finish()).current().clone();
    car.despawn(find(&car, root, "seat")).unwrap();
    let removed = base.edit(|level| follow(level, &car));
    for is_new_instance in [false, true] {
        let mut referring = base.draft();
        let other = registry().instantiate(&mut referring, "car").unwrap();
        let [used, unused] = if is_new_instance { [other, placed] } else { [placed, other] };
        let seat = find(&referring, used, "seat");
        let driver = referring.spawn((Target(seat),));
        for [ours, theirs] in [[&removed, &referring], [&referring, &removed]] {
            let merged = registry().merge(&base, ours, theirs).unwrap();
            assert_eq!(merged.get(driver), Some(&Target(seat)));
            assert_eq!(outline(&merged, used), "car@0,0(wheel>car seat)");
            assert_eq!(outline(&merged, unused), "car@0,0(wheel>car)");
        }
    }
}
