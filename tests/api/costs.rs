//! What operations allocate, clone and copy.

use std::ptr;

use allocation_counter::measure;
use stillframe::{Commands, Component, Draft, Entity, EntityId, Schedule, SystemResult, World};

use crate::fixtures::{Frozen, Ledger, Pos, Tracked, Vel, movers};

/// How many entities hold their `T` at another address in `b` than in `a`.
fn copied<T: Component>(a: &World, b: &World) -> usize {
    a.query::<&T>().zip(b.query::<&T>()).filter(|(a, b)| !ptr::eq(*a, *b)).count()
}

#[test]
fn cloning_a_world_allocates_nothing() {
    let (world, _) = movers(10_000);
    assert_eq!(measure(|| drop((world.clone(), world.draft().snapshot()))).count_total, 0);
}

#[test]
fn an_edit_deep_clones_at_most_the_value_that_it_writes() {
    let ledger = Ledger::new();
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..1000).map(|n| (ledger.value(n), Pos(0))));
    let world = draft.snapshot();

    draft.set(ids[1], ledger.value(0)).unwrap();
    draft.set(ids[2], Pos(1)).unwrap();
    draft.despawn(ids[3]).unwrap();
    draft.spawn(&world.entity(ids[4]).unwrap());
    drop(world.remove::<Tracked>(ids[5]).unwrap());
    assert_eq!(ledger.clones(), 0);

    for _ in 0..2 {
        draft.get_mut::<Tracked>(ids[6]).unwrap().0 += 1;
    }
    assert_eq!(ledger.clones(), 1);
    assert_eq!(world.get::<Tracked>(ids[6]).unwrap().0, 6);
}

#[test]
fn a_mutable_query_copies_only_a_few_matches_or_else_the_blocks_that_it_visits() {
    let (world, ids) = movers(10_000);
    let world = world.add(ids[5000], Frozen).unwrap();

    let filtered = world.edit(|draft| {
        draft.query_mut::<(&mut Pos, &Vel)>().with::<Frozen>().for_each(drop);
    });
    let abandoned = world.edit(|draft| _ = draft.query_mut::<(&mut Pos, &Vel)>().next());
    for (edited, count) in [(filtered, 1), (abandoned, 4096)] {
        assert_eq!((copied::<Pos>(&world, &edited), copied::<Vel>(&world, &edited)), (count, 0));
    }
    let counted = world.edit(|draft| _ = draft.query_mut::<&mut Pos>().count());
    assert_eq!(copied::<Pos>(&world, &counted), 0);
}

#[test]
fn an_unshared_draft_writes_in_place() {
    let (world, ids) = movers(10_000);
    let mut draft = Draft::from(world);
    let writes = measure(|| ids.iter().for_each(|&id| draft.set(id, Pos(0)).unwrap()));
    assert_eq!(writes.count_total, 0);
}

#[test]
fn memory_returns_when_entities_go() {
    let mut draft = Draft::new();
    let full = measure(|| _ = draft.spawn_batch((0..100_000).map(|n| (Pos(n), [0_u64; 8]))));
    let thinned = measure(|| draft.retain(|_, id| id.index() % 100 == 0));
    let left = full.bytes_current + thinned.bytes_current;
    assert!(left < full.bytes_current / 10, "{left} of {}", full.bytes_current);

    // What stays is the allocator's bit for each free index.
    let emptied = measure(|| draft.retain(|_, _| false));
    assert!(left + emptied.bytes_current < 100_000 / 4);
}

#[test]
fn a_write_below_the_values_of_a_block_does_not_rearrange_it_each_time() {
    let (world, ids) = movers(4096);
    let mut draft = Draft::from(world);
    ids[3200..4000].iter().for_each(|&id| draft.set(id, 0_u64).unwrap());
    let mut toggle = || {
        draft.set(ids[0], 1_u64).unwrap();
        draft.remove::<u64>(ids[0]).unwrap();
        draft.set(ids[3500], 1_u64).unwrap();
    };
    toggle();
    assert_eq!(measure(toggle).count_total, 0);
}

#[test]
fn a_version_of_a_thinned_world_costs_what_is_left_of_it() {
    let mut draft = Draft::new();
    draft.spawn_batch(vec![([0.0_f32; 4],); 40_960]);
    draft.retain(|_, id| id.index() % 30 == 0);
    let mut versions = Vec::with_capacity(10);
    let kept = measure(|| {
        for _ in 0..10 {
            versions.push(draft.snapshot());
            draft.query_mut::<&mut [f32; 4]>().for_each(|value| value[0] += 1.0);
        }
    });
    assert!(kept.bytes_current / 10 < 4 * 16 * draft.len() as i64, "{}", kept.bytes_current);
}

#[test]
fn one_entity_after_a_full_block_does_not_cost_a_block() {
    let mut draft = Draft::new();
    draft.spawn_batch(vec![([0.0_f32; 16],); 4096]);
    assert!(measure(|| _ = draft.spawn(([0.0_f32; 16],))).bytes_current < 2000);
}

#[test]
fn scattered_custom_ids_cost_bounded_memory_each() {
    let mut draft = Draft::new();
    let used = measure(|| {
        let numbers = (0..10_000_u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 2);
        draft
            .extend(numbers.map(|n| Entity::with_id(EntityId::try_custom(n).unwrap()).set(Pos(0))));
    });
    assert!(used.bytes_current / 10_000 < 750, "{} bytes", used.bytes_current);
}

#[test]
fn following_ids_allocates_nothing() {
    let (world, ids) = movers(1000);
    let mut draft = Draft::from(world);
    let used = measure(|| {
        for &id in &ids {
            let (pos, vel) = draft.query_one_mut::<(&mut Pos, &Vel)>(id).unwrap();
            pos.0 += vel.0;
            let (mut positions, velocities) = draft.views::<(&mut Pos, &Vel)>();
            positions.get_mut(id).unwrap().0 += velocities.get(id).unwrap().0;
        }
    });
    assert_eq!(used.count_total, 0);
    assert!(draft.query::<&Pos>().map(|pos| pos.0).eq(2..1002));
}

#[test]
fn systems_copy_a_value_once_in_a_tick() {
    fn count(draft: &mut Draft) -> SystemResult {
        draft.query_mut::<&mut Tracked>().for_each(|value| value.0 += 1);
        Ok(())
    }
    let clones = |schedule: Schedule| {
        let ledger = Ledger::new();
        let world = World::new().edit(|draft| _ = draft.spawn((ledger.value(0),)));
        let next = schedule.step(1, &world, &()).unwrap().world;
        assert!(
            [&world, &next]
                .iter()
                .flat_map(|world| world.query::<&Tracked>())
                .map(|tracked| tracked.0)
                .eq([0, 3])
        );
        ledger.clones()
    };
    let names = ["a", "b", "c"].into_iter();
    let plain = || {
        let add = |schedule: Schedule, name| schedule.system(name, |draft, _| count(draft));
        names.clone().fold(Schedule::new(), add)
    };
    let with_snapshots = names.clone().fold(Schedule::new(), |schedule, name| {
        schedule.system(name, |draft, _| {
            let _before = draft.snapshot();
            count(draft)
        })
    });
    assert_eq!([plain(), plain().keep_stages(true), with_snapshots].map(clones), [1, 3, 3]);
}

#[test]
fn commands_that_cannot_fail_write_in_place() {
    let (world, ids) = movers(1000);
    let mut draft = Draft::from(world);
    let place = |draft: &Draft| ptr::from_ref(draft.get::<Pos>(ids[1]).unwrap());
    let commands = Commands::new();
    let before = place(&draft);
    commands.by(ids[0]).set(ids[0], Pos(-1)).despawn(ids[2]).spawn((Pos(-2), Vel(1)));
    commands.apply(&mut draft).unwrap();
    assert_eq!(place(&draft), before);
    assert!(draft.query::<&Pos>().take(3).eq(&[Pos(-1), Pos(1), Pos(-2)]));
}

#[test]
fn putting_an_entity_back_writes_only_what_was_changed() {
    let (world, ids) = movers(10_000);
    let entity = world.entity(ids[5]).unwrap();
    let unchanged = world.replace(entity.clone()).unwrap();
    assert_eq!(copied::<Pos>(&world, &unchanged) + copied::<Vel>(&world, &unchanged), 0);
    let moved = world.replace(entity.set(Pos(-1))).unwrap();
    assert_eq!((copied::<Pos>(&world, &moved), moved.get(ids[5])), (1, Some(&Pos(-1))));
}

#[test]
fn putting_an_entity_back_undoes_whatever_was_written_since_it_was_taken() {
    let mut draft = Draft::new();
    let id = draft.spawn((0.0_f32, Pos(1)));
    let entity = draft.entity(id).unwrap();
    let mut fork = draft.clone();
    for draft in [&mut fork, &mut draft] {
        draft.query_mut::<&mut f32>().for_each(|zero| *zero = -0.0);
        draft.set(id, Frozen).unwrap();
        drop(draft.entity(id));
        draft.replace(entity.clone()).unwrap();
        assert!(draft.get::<f32>(id).unwrap().is_sign_positive() && !draft.has::<Frozen>(id));
    }
}
