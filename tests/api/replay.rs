use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stillframe::{Bisection, Draft, EntityId, Replay, ReplayError, Schedule, World};

/// An input that the first system refuses.
const POISON: u32 = u32::MAX;

/// Counts the ticks that are simulated.
#[derive(Clone, Default)]
struct Steps(Arc<AtomicU64>);

impl Steps {
    fn of<T>(&self, run: impl FnOnce() -> T) -> u64 {
        let before = self.0.load(Relaxed);
        run();
        self.0.load(Relaxed) - before
    }

    /// Each input and each tick's number leave a lasting mark, and entities come and go.
    fn schedule(&self) -> Schedule<u32> {
        let steps = self.0.clone();
        Schedule::<u32>::new()
            .system("stir", move |draft, tick| {
                steps.fetch_add(1, Relaxed);
                if *tick.input == POISON {
                    return Err("poison".into());
                }
                let mark = u64::from(*tick.input) + tick.number;
                draft
                    .query_mut::<&mut u64>()
                    .for_each(|value| *value = value.wrapping_mul(31).wrapping_add(mark));
                Ok(())
            })
            .system("turn over", |draft, tick| {
                if tick.input % 5 == 1 {
                    let id = draft.ids().last().unwrap();
                    draft.despawn(id)?;
                    draft.spawn((tick.number,));
                }
                Ok(())
            })
    }
}

fn start(entities: u64) -> World {
    World::new().edit(|draft| _ = draft.spawn_batch((0..entities).map(|n| (n,))))
}

fn run(steps: &Steps, entities: u64, ticks: u32) -> Replay<u32> {
    let mut replay = Replay::new(steps.schedule(), start(entities));
    (0..ticks).for_each(|input| drop(replay.advance(input).unwrap()));
    replay
}

fn first(world: &World) -> u64 {
    *world.query::<&u64>().next().unwrap()
}

fn set_first(draft: &mut Draft, value: u64) {
    *draft.query_mut::<&mut u64>().next().unwrap() = value;
}

#[derive(Clone, Debug)]
enum Action {
    Advance(u32, usize),
    Seek(usize),
    SetInput(usize, u32),
    Edit(usize, u64),
    RemoveEdit(usize),
    Fork,
    Limit(Option<usize>),
    Check,
}

fn actions() -> impl Strategy<Value = Vec<(usize, Action)>> {
    let any_tick = || 0..1000_usize;
    let input = || prop_oneof![9 => 0..10_u32, 1 => Just(POISON)];
    let action = prop_oneof![
        4 => (input(), 1..150_usize).prop_map(|(input, ticks)| Action::Advance(input, ticks)),
        6 => any_tick().prop_map(Action::Seek),
        3 => (any_tick(), input()).prop_map(|(tick, input)| Action::SetInput(tick, input)),
        2 => (any_tick(), any::<u64>()).prop_map(|(tick, value)| Action::Edit(tick, value)),
        1 => any_tick().prop_map(Action::RemoveEdit),
        1 => Just(Action::Fork),
        2 => proptest::option::of(0..40_000_usize).prop_map(Action::Limit),
        1 => Just(Action::Check),
    ];
    proptest::collection::vec((0..4_usize, action), 1..40)
}

/// Keeps every world, up to the first tick that fails.
#[derive(Clone)]
struct Model {
    inputs: Vec<u32>,
    worlds: Vec<World>,
    /// What each edited tick sets the first entity to.
    edits: BTreeMap<u64, u64>,
}

impl Model {
    const FIRST: u64 = 37;

    fn simulate_after(&mut self, at: usize, schedule: &Schedule<u32>) {
        self.worlds.truncate(at + 1);
        while let Some(input) = self.inputs.get(self.worlds.len() - 1) {
            let tick = Self::FIRST + self.worlds.len() as u64;
            let Ok(frame) = schedule.step(tick, self.worlds.last().unwrap(), input) else { break };
            let edit = self.edits.get(&tick);
            self.worlds.push(
                frame
                    .world
                    .edit(|draft| edit.into_iter().for_each(|&value| set_first(draft, value))),
            );
        }
    }

    fn assert_same(&self, at: usize, found: Result<World, ReplayError>) {
        match (self.worlds.get(at), found) {
            (Some(world), Ok(found)) => assert!(*world == found && world.issues_same_ids(&found)),
            (None, Err(ReplayError::Step(error))) => {
                assert_eq!(error.tick, Self::FIRST + self.worlds.len() as u64);
            }
            (world, found) => panic!("expected {world:?}, found {found:?}"),
        }
    }

    fn apply(&mut self, replay: &mut Replay<u32>, action: &Action, schedule: &Schedule<u32>) {
        let tick = |at: usize| Self::FIRST + at as u64;
        let len = self.inputs.len();
        match *action {
            Action::Advance(input, ticks) => {
                for at in len..len + ticks {
                    self.inputs.push(input);
                    self.simulate_after(at.min(self.worlds.len() - 1), schedule);
                    self.assert_same(at + 1, replay.advance(input));
                    if self.worlds.len() <= at + 1 {
                        self.inputs.pop();
                        break;
                    }
                }
            }
            Action::Seek(at) => self.assert_same(at % (len + 1), replay.at(tick(at % (len + 1)))),
            Action::SetInput(at, input) if len > 0 => {
                replay.set_input(tick(at % len + 1), input).unwrap();
                self.inputs[at % len] = input;
                self.simulate_after(at % len, schedule);
            }
            Action::Edit(at, value) => {
                let at = at % (len + 1);
                let edit = |draft: &mut Draft| set_first(draft, value);
                assert_eq!(replay.edit(tick(at), edit).is_ok(), at < self.worlds.len());
                if let Some(world) = self.worlds.get_mut(at) {
                    *world = world.edit(edit);
                    self.edits.insert(tick(at), value);
                    self.simulate_after(at, schedule);
                }
            }
            Action::RemoveEdit(nth) if !self.edits.is_empty() => {
                let edited = *self.edits.keys().nth(nth % self.edits.len()).unwrap();
                assert!(replay.remove_edit(edited).unwrap());
                self.edits.remove(&edited);
                if edited == Self::FIRST {
                    self.worlds[0] = start(3);
                }
                self.simulate_after((edited - Self::FIRST).saturating_sub(1) as usize, schedule);
            }
            Action::Limit(bytes) => replay.set_byte_limit(bytes),
            #[cfg(feature = "files")]
            Action::Check => {
                let mut registry = stillframe::Registry::new();
                registry.register::<u64>("mark").unwrap();
                replay.check_with(&registry);
            }
            _ => {}
        }
        assert_eq!(replay.last_tick(), tick(self.inputs.len()));
        assert!(replay.edits().eq(self.edits.keys().copied()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_replay_agrees_with_a_model_that_keeps_every_world(actions in actions()) {
        let steps = Steps::default();
        let model = Model { inputs: Vec::new(), worlds: vec![start(3)], edits: BTreeMap::new() };
        let mut branches = vec![(Replay::starting_at(steps.schedule(), Model::FIRST, start(3)), model)];
        for (branch, action) in actions {
            let branch = branch % branches.len();
            let (replay, model) = &mut branches[branch];
            model.apply(replay, &action, &steps.schedule());
            if let Action::Fork = action {
                let fork = (replay.fork(), model.clone());
                branches.push(fork);
            }
        }
        for (replay, model) in &mut branches {
            for at in (0..=model.inputs.len()).rev().step_by(7) {
                model.assert_same(at, replay.at(Model::FIRST + at as u64));
            }
            replay.set_byte_limit(Some(usize::MAX));
            let running = replay.heap_bytes();
            replay.set_byte_limit(None);
            prop_assert_eq!(replay.heap_bytes(), running);
        }
    }
}

#[test]
fn under_a_limit_seeks_and_steps_back_stay_cheap_anywhere() {
    let steps = Steps::default();
    let limit = 1_000_000;
    let mut replay = None;
    let held = allocation_counter::measure(|| {
        let replay = replay.insert(run(&steps, 500, 0));
        replay.set_byte_limit(Some(limit));
        assert_eq!(steps.of(|| (0..20_000).for_each(|n| drop(replay.advance(n).unwrap()))), 20_000);
        for tick in [19_990, 3001, 12_345, 1100] {
            assert!(steps.of(|| replay.at(tick).unwrap()) <= 512);
            let back =
                steps.of(|| (1..=1000).for_each(|back| drop(replay.at(tick - back).unwrap())));
            assert!(back <= 6000, "{back} steps");
        }
    });
    assert!(replay.unwrap().heap_bytes() <= limit);
    assert!((limit * 3 / 4..limit * 5 / 4).contains(&(held.bytes_max as usize)), "{held:?}");
}

#[test]
fn a_rollback_simulates_each_tick_once_and_only_when_asked() {
    let steps = Steps::default();
    let mut replay = run(&steps, 3, 5000);
    replay.set_input(4993, 0).unwrap();
    for _ in 0..40 {
        let late = replay.last_tick() - 6;
        assert_eq!(steps.of(|| replay.set_input(late, 0).unwrap()), 0);
        assert_eq!(steps.of(|| replay.advance(0).unwrap()), 8 + u64::from(late == 4994));
    }
    assert!(steps.of(|| replay.edit(10, |_| {}).unwrap()) <= 32);
    assert_eq!(steps.of(|| replay.at(20).unwrap()), 10);
}

#[test]
fn a_fork_shares_its_past_and_parts_at_the_first_change() {
    let steps = Steps::default();
    let mut replay = run(&steps, 5000, 300);
    let mut fork = None;
    let bytes = allocation_counter::measure(|| fork = Some(replay.fork())).bytes_total;
    assert!((bytes as usize) < replay.heap_bytes() / 20);

    let mut fork = fork.unwrap();
    assert!(replay.divergence(&mut fork).unwrap().is_none());
    fork.set_input(280, 0).unwrap();
    let mut parting = None;
    assert!(steps.of(|| parting = replay.divergence(&mut fork).unwrap()) < 20);
    let (tick, diff) = parting.unwrap();
    assert_eq!((tick, diff.newer()), (280, &fork.at(280).unwrap()));
    assert_eq!((replay.input(280), fork.input(280), fork.input(0)), (Some(&279), Some(&0), None));
}

#[test]
fn a_tick_that_fails_changes_nothing_and_can_be_reproduced() {
    let mut replay = run(&Steps::default(), 3, 10);
    let last = replay.at(10).unwrap();
    let error = replay.advance(POISON).unwrap_err().to_string();
    assert_eq!(error, "system \"stir\" failed at tick 11: poison");
    assert_eq!((replay.last_tick(), replay.at(10).unwrap()), (10, last));
    assert_eq!(
        replay.fork().advance(*replay.failed_input().unwrap()).unwrap_err().to_string(),
        error
    );
    drop(replay.advance(0).unwrap());
    assert_eq!(replay.failed_input(), None);
}

#[test]
fn a_tick_that_the_replay_lacks_is_named() {
    let mut replay = Replay::starting_at(Steps::default().schedule(), u64::MAX - 1, start(1));
    drop(replay.advance(0).unwrap());
    assert!(replay.at(5).unwrap_err().to_string().starts_with("there is no tick 5"));
    assert!(matches!(replay.set_input(u64::MAX - 1, 0), Err(ReplayError::NoInput { .. })));
    assert!(matches!(replay.edit(0, |_| {}), Err(ReplayError::NoSuchTick { .. })));
    assert!(matches!(replay.advance(0), Err(ReplayError::NoSuchTick { .. })));
    assert_eq!(replay.find(.., |_| false).unwrap(), None);
}

#[test]
fn with_no_hashes_a_difference_shows_at_the_next_kept_world_and_is_never_kept() {
    let outside = Arc::new(AtomicU64::new(0));
    let read = outside.clone();
    let schedule = Schedule::new().system("leak", move |draft, tick| {
        let leak = if tick.number == 40 { read.load(Relaxed) } else { 0 };
        draft.query_mut::<&mut u64>().for_each(|value| *value += 1 + leak);
        Ok(())
    });
    let mut replay = Replay::new(schedule, start(1));
    replay.set_byte_limit(Some(0));
    (0..100).for_each(|_| drop(replay.advance(()).unwrap()));
    replay.set_byte_limit(None);

    outside.store(1, Relaxed);
    for tick in [50, 50, 41, 99] {
        let Err(ReplayError::Diverged { tick, last_equal_tick, components, .. }) = replay.at(tick)
        else {
            panic!("tick {tick} was shown");
        };
        assert_eq!((last_equal_tick, tick, components), (0, 100, vec!["u64".to_owned()]));
    }
    assert!(replay.find(.., |world| first(world) > 45).is_err());
    outside.store(0, Relaxed);
    assert!((0..=100).all(|tick| first(&replay.at(tick).unwrap()) == tick));
}

#[test]
fn a_search_that_panics_leaves_the_replay_usable() {
    let mut replay = run(&Steps::default(), 3, 1000);
    let expected = replay.fork().at(501).unwrap();
    let search = || replay.find(.., |world| *world == expected && panic!("planted"));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(search)).is_err());
    assert_eq!(replay.at(501).unwrap(), expected);
    replay.verify().unwrap();
}

#[test]
fn the_searches_find_the_tick_and_the_system_or_the_edit() {
    let ship = EntityId::custom(1);
    let add = |amount: i32| {
        move |draft: &mut Draft, tick: &stillframe::Tick<(bool, bool)>| {
            let is_due = if amount < 0 { tick.input.0 } else { tick.input.1 };
            *draft.get_mut::<i32>(ship).unwrap() += amount * i32::from(is_due);
            Ok(())
        }
    };
    let schedule = Schedule::new().system("hit", add(-10)).system("heal", add(3));
    let start =
        World::new().edit(|draft| _ = draft.insert(stillframe::Entity::with_id(ship).set(5_i32)));
    let mut replay = Replay::new(schedule, start);
    for tick in 1..=3000 {
        drop(replay.advance((tick == 701 || tick == 1500, (1499..=1500).contains(&tick))).unwrap());
    }
    replay.edit(2001, |draft| draft.set(ship, -1_i32).unwrap()).unwrap();
    let hp = |world: &World| *world.get::<i32>(ship).unwrap();

    assert_eq!(
        replay.changes(.., hp).unwrap(),
        [(0, 5), (701, -5), (1499, -2), (1500, -9), (2001, -1)]
    );
    assert_eq!(replay.changes(800..1500, hp).unwrap(), [(800, -5), (1499, -2)]);
    let is_sunk = |world: &World| hp(world) < 0;
    assert_eq!(
        replay.bisect(.., is_sunk).unwrap(),
        Bisection::Found { last_good: 700, first_bad: 701 }
    );
    assert_eq!(replay.bisect(701..9999, is_sunk).unwrap(), Bisection::BadFromStart);
    assert_eq!(replay.bisect(5000.., is_sunk).unwrap(), Bisection::NeverBad);
    assert_eq!(replay.find(.., |world| hp(world) == -2).unwrap(), Some(1499));
    assert_eq!(replay.find(..0, is_sunk).unwrap(), None);

    let mut why =
        |tick| replay.last_change(tick, hp).unwrap().map(|change| (change.tick, change.system));
    assert_eq!(why(700), None);
    assert_eq!(why(1498), Some((701, Some("hit".into()))));
    assert_eq!(why(1500), Some((1500, Some("heal".into()))));
    assert_eq!(why(3000), Some((2001, None)));
    replay.edit(0, |draft| draft.set(ship, 6_i32).unwrap()).unwrap();
    assert_eq!(
        replay.last_change(9, hp).unwrap().map(|change| (change.tick, change.system)),
        Some((0, None))
    );
}

#[test]
fn a_replay_can_go_to_another_thread() {
    let mut replay = run(&Steps::default(), 3, 10);
    let expected = replay.at(4).unwrap();
    assert_eq!(std::thread::spawn(move || replay.at(4).unwrap()).join().unwrap(), expected);
}
