use serde::{Deserialize, Serialize};
use stillframe::FileErrorKind::{Invalid, Unregistered};
use stillframe::{Recorder, Recording, Registry, Replay, Schedule, World};

use crate::fixtures::{FORMATS, Pos, assert_fails, points, pos, registry};

/// A world that has heard `heard`, and in which `waiting` was sent since.
fn with_events(heard: &[f32], waiting: &[f32]) -> World {
    let send = |world: &World, all: &[f32]| {
        world.edit(|draft| all.iter().for_each(|&x| draft.send(pos(x))))
    };
    send(&Schedule::new().step(1, &send(&points(2).0, heard), &()).unwrap().world, waiting)
}

fn next_tick(world: &World) -> Vec<Pos> {
    Schedule::new().step(2, world, &()).unwrap().world.events().cloned().collect()
}

#[test]
fn events_are_saved_with_whether_they_were_heard_also_by_a_tool_without_their_type() {
    let registry = registry();
    let world = with_events(&[1.0, 2.0], &[3.0]);
    for format in FORMATS {
        let saved = registry.encode(&world, format).unwrap();
        let untyped = Registry::new().decode(&saved).unwrap();
        for bytes in [Registry::new().encode(&untyped, format).unwrap(), saved] {
            let loaded = registry.decode(&bytes).unwrap();
            assert_eq!(loaded, world);
            assert!(loaded.events::<Pos>().eq(&[pos(1.0), pos(2.0)]));
            assert_eq!(next_tick(&loaded), [pos(3.0)]);
        }
        assert_eq!(Registry::new().checksum(&untyped).unwrap(), registry.checksum(&world).unwrap());
    }
}

#[test]
fn hashes_patches_and_recordings_tell_all_states_of_events_apart() {
    let registry = registry();
    let worlds = [
        with_events(&[], &[]),
        with_events(&[1.0], &[]),
        with_events(&[], &[1.0]),
        with_events(&[1.0, 2.0], &[]),
        with_events(&[2.0, 1.0], &[]),
        with_events(&[1.0], &[2.0]),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("events.rec");
    let mut recorder = Recorder::create(&registry, &path).unwrap();
    let mut fingerprinter = registry.fingerprinter();
    let mut hashes = std::collections::BTreeSet::new();
    let [mut sender, mut receiver] = [(); 2].map(|()| registry.track(&World::new()).unwrap());
    for (tick, world) in (0..).zip(&worlds) {
        let fingerprint = fingerprinter.fingerprint(world).unwrap();
        assert_eq!(fingerprint, registry.fingerprinter().fingerprint(world).unwrap());
        assert!(hashes.insert(fingerprint) && hashes.insert(registry.checksum(world).unwrap()));
        assert_eq!(receiver.apply(&sender.patch_to(world).unwrap()).unwrap(), world);
        recorder.record(tick, world.clone()).unwrap();
    }
    recorder.close().unwrap();
    let mut recording = Recording::open(&registry, &path).unwrap();
    for (tick, world) in (0..).zip(&worlds) {
        assert_eq!(&recording.at(tick).unwrap().unwrap(), world);
    }
}

#[test]
fn events_follow_their_types_migrations_and_former_names() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Spot(i32);

    let mut newer = Registry::new();
    let spot = newer.register::<Spot>("spot").unwrap().version(2);
    spot.migrate(1, |old: Pos| Spot(old.x as i32)).formerly("pos").unwrap();
    for format in FORMATS {
        let saved = registry().encode(&with_events(&[1.0], &[2.0]), format).unwrap();
        let loaded = newer.decode(&saved).unwrap();
        assert!(loaded.events::<Spot>().eq(&[Spot(1)]));
        assert!(
            Schedule::new().step(2, &loaded, &()).unwrap().world.events::<Spot>().eq(&[Spot(2)])
        );
    }
}

#[test]
fn a_save_names_an_unregistered_event_and_leaves_out_a_transient_one() {
    let world = World::new().edit(|draft| draft.send(pos(1.0)));
    let mut registry = Registry::new();
    assert_fails(registry.encode(&world, FORMATS[0]), Unregistered, &["`files::fixtures::Pos`"]);
    assert_fails(registry.fingerprinter().fingerprint(&world), Unregistered, &["fixtures::Pos"]);
    registry.register_transient::<Pos>().unwrap();
    assert_eq!(
        registry.decode(&registry.encode(&world, FORMATS[0]).unwrap()).unwrap(),
        World::new()
    );
    assert_eq!(registry.checksum(&world).unwrap(), registry.checksum(&World::new()).unwrap());
}

#[test]
fn no_entity_can_be_given_a_list_of_events() {
    let registry = registry();
    let (world, ids) = points(1);
    let given =
        registry.set_component(&mut world.draft(), ids[0], "stillframe.sent.pos", &[pos(1.0)]);
    assert_fails(given, Invalid, &["no entity has them"]);
}

#[test]
fn a_replay_with_events_and_confirmed_ticks_saves_and_verifies() {
    let schedule = || {
        Schedule::<f32>::new()
            .system("send", |draft, tick| {
                draft.send(pos(*tick.input));
                Ok(())
            })
            .on("spawn", |draft, _, event: &Pos| {
                draft.spawn((event.clone(),));
                Ok(())
            })
    };
    let registry = registry();
    let folder = tempfile::tempdir().unwrap();
    let [whole, rest] = ["whole.rec", "rest.rec"].map(|name| folder.path().join(name));
    let mut replay = Replay::new(schedule(), World::new());
    replay.check_with(&registry);
    replay.start_saving(&registry, &whole).unwrap();
    for tick in 1..=200_u64 {
        drop(replay.advance(0.0).unwrap());
        replay.set_input(tick.saturating_sub(3).max(1), tick as f32).unwrap();
        if tick % 40 == 36 {
            replay.edit(tick, |draft| draft.send(pos(-1.0))).unwrap();
        }
        replay.confirm(tick.saturating_sub(4)).unwrap();
    }
    let last = replay.at(200).unwrap();
    assert_eq!(last.len(), 205);
    replay.finish_saving().unwrap();
    replay.save(&registry, &rest).unwrap();
    for (path, first_tick) in [(whole, 0), (rest, 196)] {
        let mut loaded = Replay::load(&registry, schedule(), path).unwrap();
        loaded.verify().unwrap();
        assert_eq!((loaded.first_tick(), loaded.at(200).unwrap()), (first_tick, last.clone()));
    }
}
