//! Saves, checksums, patches and recordings of random worlds.

use std::io::Cursor;

use proptest::prelude::*;

use super::action::{Action, actions, empty_world};
use super::config;
use super::plain::{Kind, Model, each_kind};
use super::session::Session;
use crate::{Format, Group, IdPolicy, Recorder, Recording, Registry, World};

fn registry() -> Registry {
    let mut registry = Registry::new();
    each_kind!(K => registry.register::<K>(&K::INDEX.to_string()).unwrap());
    registry
}

/// A version after each action, in some cases behind a long queue of free indexes.
fn versions(most: usize) -> impl Strategy<Value = Vec<(World, Model)>> {
    (empty_world(), actions(most), any::<bool>()).prop_map(|(empty, actions, long_queue)| {
        let mut session = Session::new(empty);
        if long_queue && session.model.policy == IdPolicy::Packed24x8 {
            session.apply(&Action::SpawnBatch(Group::default(), 0, 1100));
            session.apply(&Action::Retain(250));
        }
        session.run(&actions)
    })
}

fn assert_same_future(a: &World, b: &World) {
    assert!(a.issues_same_ids(b));
    let [a, b] = [a, b].map(|world| {
        let mut draft = world.draft();
        let ids = draft.spawn_batch([(); 200]);
        let is_repeatable = world.id_policy() != IdPolicy::Unique;
        Vec::from_iter(ids.into_iter().map(|id| (is_repeatable.then_some(id), draft.guid(id))))
    });
    assert_eq!(a, b);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases / 4, ..config() })]

    #[test]
    fn a_save_loads_equal_with_the_types_or_through_a_tool_without(versions in versions(30)) {
        let (world, model) = versions.last().unwrap();
        let registry = registry();
        let tool = Registry::new();
        for (format, other) in [(Format::Binary, Format::Json), (Format::Json, Format::Binary)] {
            let bytes = registry.encode(world, format)?;
            let untyped = tool.decode(&bytes)?;
            prop_assert_eq!(tool.checksum(&untyped)?, registry.checksum(world)?);
            for loaded in [registry.decode(&bytes)?, registry.decode(&tool.encode(&untyped, other)?)?] {
                model.assert_matches(&loaded);
                assert_same_future(world, &loaded);
                prop_assert_eq!(&registry.encode(&loaded, format)?, &bytes);
            }
        }
    }

    #[test]
    fn an_embedded_world_comes_back_from_the_text_of_others(versions in versions(10)) {
        let (world, model) = versions.last().unwrap();
        let registry = registry();
        let embedded = registry.embed(world)?;
        let json = serde_json::from_str(&serde_json::to_string(&embedded)?)?;
        for read in [json, ron::from_str(&ron::to_string(&embedded)?)?] {
            let extracted = registry.extract(&read)?;
            model.assert_matches(&extracted);
            assert_same_future(world, &extracted);
        }
    }

    #[test]
    fn patches_and_hashes_follow_any_sequence_of_worlds(versions in versions(15)) {
        let registry = registry();
        let mut sender = registry.track(&World::new())?;
        let mut receiver = sender.clone();
        let mut tool = Registry::new().track(&World::new())?;
        let mut fingerprinter = registry.fingerprinter();
        for (world, _) in versions.iter().chain(versions.iter().rev().step_by(3)) {
            let patch = sender.patch_to(world)?;
            let received = receiver.apply(&patch)?;
            received.state().check();
            prop_assert_eq!(registry.encode(received, Format::Binary)?, registry.encode(world, Format::Binary)?);
            prop_assert_eq!(received, world);
            prop_assert_eq!(fingerprinter.fingerprint(world)?, registry.fingerprinter().fingerprint(received)?);
            tool.apply(&patch)?.state().check();
            prop_assert_eq!(sender.checksum(), registry.checksum(world)?);
        }
    }

    #[test]
    fn a_recording_gives_each_tick_back_in_any_order(versions in versions(20)) {
        let mut recorder = Recorder::new(&registry(), Vec::new())?;
        for (tick, (world, _)) in (0..).zip(&versions) {
            recorder.record(tick, world.clone())?;
        }
        let mut recording = Recording::new(&registry(), Cursor::new(recorder.into_inner()))?;
        for tick in (0..versions.len()).map(|n| n * 23 % versions.len()) {
            let read = recording.at(tick as u64)?.unwrap();
            read.state().check();
            prop_assert_eq!(&read, &versions[tick].0);
            assert_same_future(&read, &versions[tick].0);
        }
    }
}
