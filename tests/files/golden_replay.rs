//! A replay in format version 2, with edits, observers, groups and seeded GUIDs.
//!
//! The run has 30 ticks and a corrected input at tick 9. The edit at tick 5 spawns a ship. Those at
//! ticks 12 and 20 spawn a decoy, and make it the target and the parent of a shot.

use std::fs;

use stillframe::{EntityId, Group, Replay, Schedule};

use crate::fixtures::{Pos, Target, pos, registry};

const SAVED: &[u8] = include_bytes!("golden/v2.observed.replay");
/// The same run, appended as it went and never finished.
const APPENDED: &[u8] = include_bytes!("golden/v2.appended.replay");

const SHOTS: Group = Group::new(2);

/// An input is how many shots are fired. The resource notes each change that the observer sees.
fn schedule() -> Schedule<u8> {
    Schedule::<u8>::new()
        .observe::<Target>("note", |draft, tick, diff| {
            let count = diff.changes::<Target>().count();
            *draft.resource_mut::<String>().unwrap() += &format!(" {}:{count}", tick.number);
            Ok(())
        })
        .system("fire", |draft, tick| {
            let ship = draft.query::<EntityId>().next().ok_or("there is no ship")?;
            for _ in 0..*tick.input {
                draft.spawn_in(SHOTS, (pos(0.0), Target(ship)));
            }
            Ok(())
        })
        .system("fly", |draft, _| {
            draft.query_mut::<&mut Pos>().for_each(|position| position.x += 1.0);
            draft.retain(|world, id| {
                !world.has::<Target>(id) || world.get::<Pos>(id).unwrap().x < 4.0
            });
            Ok(())
        })
}

/// Version 2 never showed an edit to the observers, and the hashes in these files depend on that.
#[test]
fn a_replay_with_edits_observers_and_groups_still_verifies() {
    const LAST_CHECKSUM: u128 = 0x894e1ca2_5ab03cc0_a832b730_3d5275ba;

    let file = tempfile::NamedTempFile::new().unwrap();
    let load = || Replay::load(&registry(), schedule(), &file).unwrap();
    let assert_whole = |replay: &mut Replay<u8>| {
        assert!(replay.edits().eq([5, 12, 20]));
        assert_eq!(replay.input(9), Some(&4));
        replay.set_byte_limit(Some(0));
        replay.verify().unwrap();
        assert_eq!(registry().checksum(&replay.at(30).unwrap()).unwrap(), LAST_CHECKSUM);
    };
    for bytes in [SAVED, APPENDED] {
        fs::write(&file, bytes).unwrap();
        let mut replay = load();
        assert_whole(&mut replay);
        replay.save(&registry(), &file).unwrap();
        assert_whole(&mut load());
    }
}

#[test]
fn a_replay_of_version_2_verifies_after_the_fields_of_a_type_changed_places() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Swapped {
        y: f32,
        x: f32,
    }
    let mut registry = stillframe::Registry::new();
    registry.register::<Swapped>("pos").unwrap();
    registry.register::<String>("name").unwrap();
    let schedule = Schedule::<i16>::new().system("push", |draft, tick| {
        let push = f32::from(*tick.input) * (tick.number % 7) as f32;
        draft.query_mut::<&mut Swapped>().for_each(|position| position.x += push);
        Ok(())
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, crate::replays::GOLDEN).unwrap();
    Replay::load(&registry, schedule, &file).unwrap().verify().unwrap();
}
