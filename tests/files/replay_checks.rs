//! A replay that has been given a registry invents no desync, and misses none that it can see.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stillframe::{Component, Registry, Replay, ReplayError, Schedule, World};
use tempfile::NamedTempFile;

#[derive(Clone, Debug, PartialEq)]
struct GpuHandle(u32);

fn with_handles() -> (Registry, Schedule) {
    static HANDLES: AtomicU32 = AtomicU32::new(0);
    let mut registry = Registry::new();
    registry.register_transient::<GpuHandle>().unwrap();
    let schedule = Schedule::new().system("upload", |draft, _| {
        draft.spawn((GpuHandle(HANDLES.fetch_add(1, Relaxed)),));
        Ok(())
    });
    (registry, schedule)
}

#[test]
fn a_transient_component_is_no_difference_once_a_replay_is_saved_or_loaded() {
    let (registry, schedule) = with_handles();
    let file = NamedTempFile::new().unwrap();
    let mut replay = Replay::new(schedule, World::new());
    replay.set_byte_limit(Some(0));
    (0..20).for_each(|_| _ = replay.advance(()).unwrap());
    replay.save(&registry, &file).unwrap();
    (0..20).for_each(|_| _ = replay.advance(()).unwrap());
    assert_eq!(replay.at(30).unwrap().len(), 30);

    let load = || Replay::load(&registry, with_handles().1, &file).unwrap();
    assert!(load().divergence(&mut load()).unwrap().is_none());
    assert!(replay.divergence(&mut load()).unwrap().is_none());
}

#[test]
fn a_type_that_comes_after_a_save_and_is_not_registered_does_not_stop_the_run() {
    let schedule = Schedule::new().system("count", |draft, tick| {
        draft.set_resource(tick.number);
        Ok(())
    });
    let mut replay = Replay::new(schedule, World::new());
    replay.set_byte_limit(Some(0));
    replay.save(&Registry::new(), NamedTempFile::new().unwrap()).unwrap();
    (0..9).for_each(|_| _ = replay.advance(()).unwrap());
    assert_eq!(replay.at(5).unwrap().resource(), Some(&5_u64));
}

/// The type under test is there only at the ticks that `value` gives one for. At `cheats_at` the
/// clock is wrong, and then right again.
fn build<T: Component + Serialize + DeserializeOwned>(
    value: fn(u32) -> Option<T>,
    cheats_at: u64,
) -> (Registry, Schedule) {
    let mut registry = Registry::new();
    registry.register::<T>("it").unwrap();
    registry.register::<i64>("clock").unwrap();
    let schedule = Schedule::new().system("write", move |draft, tick| {
        draft.set_resource(tick.number as i64 + i64::from(tick.number == cheats_at));
        match value(tick.number as u32) {
            Some(value) => draft.set_resource(value),
            None => _ = draft.remove_resource::<T>(),
        }
        Ok(())
    });
    (registry, schedule)
}

fn verify((registry, schedule): (Registry, Schedule), path: &Path) -> Option<u64> {
    match Replay::load(&registry, schedule, path).unwrap().verify() {
        Ok(()) => None,
        Err(ReplayError::Diverged { tick, .. }) => Some(tick),
        Err(error) => panic!("{error}"),
    }
}

/// Both for a file that was saved, and for one that a crash ended.
#[track_caller]
fn assert_plays_and_is_checked<Old, New>(old: fn(u32) -> Option<Old>, new: fn(u32) -> Option<New>)
where
    Old: Component + Serialize + DeserializeOwned,
    New: Component + Serialize + DeserializeOwned,
{
    let [saved, crashed] = [(); 2].map(|()| NamedTempFile::new().unwrap());
    let (registry, schedule) = build(old, 0);
    let start = schedule.step(0, &World::new(), &()).unwrap().world;
    let mut replay = Replay::new(schedule, start);
    replay.start_saving(&registry, &crashed).unwrap();
    (0..100).for_each(|_| _ = replay.advance(()).unwrap());
    replay.save(&registry, &saved).unwrap();
    for file in [saved, crashed] {
        assert_eq!(verify(build(new, 0), file.path()), None);
        assert_eq!(verify(build(new, 37), file.path()), Some(37));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health<N> {
    hp: N,
    max: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Swapped {
    max: u32,
    hp: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum State<T> {
    Idle,
    Busy(String, Vec<T>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged<N> {
    Hurt { hp: N },
}

#[test]
fn a_saved_replay_plays_after_fields_changed_places_or_were_widened() {
    let old = |hp| Some(Health { hp, max: 500 });
    assert_plays_and_is_checked(old, |hp| Some(Swapped { hp, max: 500 }));
    assert_plays_and_is_checked(old, |hp| Some(Health { hp: u64::from(hp), max: 500 }));
    assert_plays_and_is_checked(
        |hp| Some(Tagged::Hurt { hp }),
        |hp| Some(Tagged::Hurt { hp: u64::from(hp) }),
    );
}

#[test]
fn it_plays_also_if_the_changed_part_is_in_none_of_its_worlds() {
    fn at_tick_3<T>(tick: u32, item: T) -> Option<State<T>> {
        Some(if tick == 3 { State::Busy("a".into(), vec![item]) } else { State::Idle })
    }
    assert_plays_and_is_checked(|tick| at_tick_3(tick, 1_u32), |tick| at_tick_3(tick, 1_u64));
    assert_plays_and_is_checked(
        |tick| (tick == 3).then_some(Health { hp: 1_u32, max: 2 }),
        |tick| (tick == 3).then_some(Swapped { hp: 1, max: 2 }),
    );
}

#[test]
fn a_changed_type_is_checked_at_the_worlds_and_one_with_a_new_variant_at_each_tick() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Longer {
        Asleep,
        Idle,
        Busy(String, Vec<u8>),
    }
    let file = NamedTempFile::new().unwrap();
    let save = |(registry, schedule): (Registry, Schedule)| {
        let mut replay = Replay::new(schedule, World::new());
        (0..100).for_each(|_| _ = replay.advance(()).unwrap());
        replay.save(&registry, &file).unwrap();
    };
    save(build(|hp| Some(Health { hp, max: 500 }), 0));
    let wrong = |hp| Some(Swapped { hp, max: if hp < 37 { 500 } else { 9 } });
    assert_eq!(verify(build(wrong, 0), file.path()), Some(40));

    save(build(|_| Some(State::<u8>::Idle), 0));
    let dozing = |tick| Some(if tick == 37 { Longer::Asleep } else { Longer::Idle });
    assert_eq!(verify(build(dozing, 0), file.path()), Some(37));
}

#[test]
fn an_edit_that_waits_to_be_made_again_or_no_longer_fits_is_in_the_file() {
    let schedule = || {
        Schedule::<bool>::new().system("clear", |draft, tick| {
            draft.retain(|_, _| !tick.input);
            Ok(())
        })
    };
    let registry = crate::fixtures::registry();
    let (start, ids) = crate::fixtures::points(1);
    let [appended, saved] = [(); 2].map(|()| NamedTempFile::new().unwrap());
    let mut replay = Replay::new(schedule(), start);
    replay.start_saving(&registry, &appended).unwrap();
    (0..9).for_each(|_| _ = replay.advance(false).unwrap());
    replay.edit(5, |draft| draft.set(ids[0], String::from("named")).unwrap()).unwrap();
    replay.set_input(3, true).unwrap();
    replay.save(&registry, &saved).unwrap();

    for file in [appended, saved] {
        let mut loaded = Replay::load(&registry, schedule(), &file).unwrap();
        assert!(loaded.at(9).unwrap_err().to_string().contains("edit of tick 5"));
        loaded.set_input(3, false).unwrap();
        assert_eq!(loaded.at(9).unwrap().get::<String>(ids[0]).unwrap(), "named");
    }
}
