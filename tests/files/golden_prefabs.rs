//! Files of format version 2 whose hashes cover prefabs: a replay whose systems use them, and a
//! patch.

use std::fs;

use stillframe::{EntityId, Format, Instance, Registry, Replay, Schedule, World};

use crate::fixtures::{Pos, pos, registry};
use crate::prefab_identity::later_program;

const REPLAY: &[u8] = include_bytes!("golden/v2.prefabs.replay");
const LEVEL: &[u8] = include_bytes!("golden/v2.level.save");
const PATCH: &[u8] = include_bytes!("golden/v2.level.patch");

fn imp(x: f32, has_wing: bool) -> World {
    World::new().edit(|draft| {
        let root = draft.spawn(("imp".to_owned(), pos(x)));
        draft.spawn_child(root, ("tail".to_owned(),)).unwrap();
        if has_wing {
            draft.spawn_child(root, ("wing".to_owned(),)).unwrap();
        }
    })
}

/// Each tick places an imp, and tick 4 changes the prefab. The replay has 8 ticks.
fn schedule(speed: f32) -> Schedule {
    let registry = registry();
    Schedule::new().system("summon", move |draft, tick| {
        if tick.number == 4 {
            registry.set_prefab(draft, "imp", &imp(2.0, true))?;
        }
        let placed = registry.instantiate(draft, "imp")?;
        draft.get_mut::<Pos>(placed).unwrap().y = tick.number as f32 * speed;
        Ok(())
    })
}

#[test]
fn a_replay_whose_systems_use_prefabs_still_verifies() {
    let folder = tempfile::tempdir().unwrap();
    let [old, resaved] = ["old", "resaved"].map(|name| folder.path().join(name));
    fs::write(&old, REPLAY).unwrap();
    for path in [&old, &resaved] {
        let mut replay = Replay::load(&registry(), schedule(1.0), path).unwrap();
        replay.verify().unwrap();
        assert_eq!([5, 2, 8].map(|tick| replay.at(tick).unwrap().len()), [15, 4, 24]);
        replay.save(&registry(), &resaved).unwrap();
    }
    assert!(Replay::load(&registry(), schedule(2.0), &old).unwrap().verify().is_err());
}

/// The patch places a third room.
#[test]
fn a_patch_of_a_level_with_prefabs_still_applies() {
    for registry in [registry(), Registry::new()] {
        let mut tracker = registry.track(&registry.decode(LEVEL).unwrap()).unwrap();
        let level = tracker.apply(PATCH).unwrap();
        let rooms = level.query::<EntityId>().with::<Instance>();
        let counts = rooms.map(|room| registry.overrides(level, room).unwrap().len());
        assert_eq!(Vec::from_iter(counts), [3, 0, 0]);
    }
}

#[test]
fn the_prefabs_of_an_old_level_are_migrated_into_readable_values() {
    let [migrating, latest] = [true, false].map(later_program);
    let text = migrating.encode(&migrating.decode(LEVEL).unwrap(), Format::Json).unwrap();
    assert!(!String::from_utf8_lossy(&text).contains("bytes"));
    let mut level = latest.decode(&text).unwrap().draft();
    latest.instantiate(&mut level, "room").unwrap();
    let rooms = level.query::<EntityId>().with::<Instance>();
    assert_eq!(
        Vec::from_iter(rooms.map(|room| latest.overrides(&level, room).unwrap().len())),
        [3, 0, 0]
    );
}

#[test]
fn two_branches_of_an_old_level_that_change_its_prefab_merge_by_field() {
    let base = registry().decode(LEVEL).unwrap();
    let [ours, theirs] = ["door", "room"].map(|name| {
        let mut room = registry().prefab(&base, "room").unwrap().draft();
        let (id, _) = room.query::<(EntityId, &String)>().find(|(_, own)| *own == name).unwrap();
        room.set(id, pos(7.0)).unwrap();
        base.edit(|level| registry().set_prefab(level, "room", &room).unwrap())
    });
    let merged = registry().merge(&base, &ours, &theirs).unwrap();
    let moved = merged.query::<(&String, &Pos)>().filter(|(_, at)| **at == pos(7.0));
    assert!(moved.map(|(name, _)| name).eq(["room", "room", "door"]));
    assert!(merged.prefab_names().eq(["room"]));
}
