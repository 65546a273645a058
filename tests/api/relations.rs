use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use stillframe::{Draft, EntityId, OnDespawn, Schedule, Seed, World};

use crate::fixtures::{Pos, movers, on_small_stack};

/// It is removed when its target goes.
#[derive(Clone, Debug, PartialEq)]
struct Aim(EntityId);
/// Its entity goes with its target.
#[derive(Clone, Debug, PartialEq)]
struct Aboard(EntityId);

fn related<I>() -> Schedule<I> {
    Schedule::new()
        .relation(|aim: &Aim| aim.0, OnDespawn::Remove)
        .relation(|aboard: &Aboard| aboard.0, OnDespawn::Despawn)
}

fn is_sound(world: &World) -> bool {
    let aims = world.query::<&Aim>().map(|aim| aim.0);
    aims.chain(world.query::<&Aboard>().map(|aboard| aboard.0)).all(|target| world.contains(target))
}

/// What the rules make of a world, by scanning it until nothing changes.
fn cleaned(world: &World) -> World {
    let mut draft = world.draft();
    let adrift = |world: &World| {
        let mut all = world.query::<(EntityId, &Aboard)>();
        all.find(|(_, aboard)| !world.contains(aboard.0)).map(|(id, _)| id)
    };
    while let Some(id) = adrift(&draft) {
        draft.despawn(id).unwrap();
    }
    let settled = draft.snapshot();
    for (id, aim) in settled.query::<(EntityId, &Aim)>() {
        if !settled.contains(aim.0) {
            draft.remove::<Aim>(id).unwrap();
        }
    }
    draft.finish()
}

/// A few random spawns, despawns, links and moves in the hierarchy.
fn stir(draft: &mut Draft, seed: Seed) {
    for step in 0..seed.below(6) {
        let seed = seed.child(step);
        let ids = Vec::from_iter(draft.ids().take(150));
        let [a, b] = [1, 2].map(|n| ids[seed.child(n).below(ids.len() as u64) as usize]);
        match seed.below(10) {
            0 | 1 => _ = draft.spawn((Aboard(a), Aim(b))),
            2 => _ = draft.spawn((Pos(0),)),
            3 => draft.set(a, Aim(b)).unwrap(),
            4 => draft.set(a, Aboard(b)).unwrap(),
            5 => draft.set(a, Aim(EntityId::DEAD)).unwrap(),
            6 => _ = draft.remove::<Aboard>(a).unwrap(),
            7 => _ = draft.spawn_child(a, (Aim(b),)).unwrap(),
            _ => draft.despawn(a).unwrap(),
        }
        if draft.is_empty() {
            draft.spawn(());
        }
    }
}

#[test]
fn the_rules_do_what_a_scan_would_in_any_order_of_versions() {
    let schedule = related::<Seed>()
        .system("stir first", |draft, tick| {
            stir(draft, tick.input.child(99));
            Ok(())
        })
        .system("check before", |draft, _| {
            assert!(is_sound(draft));
            draft.spawn(());
            Ok(())
        })
        .system("stir", |draft, tick| {
            stir(draft, *tick.input);
            Ok(())
        })
        .keep_stages(true);
    // With few links the relations scan, and beside many idle ones they use their indexes.
    let mut worlds = vec![movers(200).0];
    for tick in 0..1500 {
        if tick == 1350 {
            worlds = vec![worlds[1349].edit(|draft| {
                let post = draft.spawn(());
                draft.spawn_batch((0..4000).map(|_| (Aim(post), Aboard(post))));
            })];
        }
        let seed = Seed::new(tick);
        // Mostly the latest world, and at times an old one, as after a rollback.
        let back = if seed.below(8) == 0 { seed.child(0).below(40) as usize } else { 0 };
        let start = worlds[worlds.len().saturating_sub(1 + back)].edit(|draft| {
            draft.spawn(());
            stir(draft, seed.child(1));
        });
        let frame = schedule.step(tick, &start, &seed.child(2)).unwrap();
        let stirred = frame.stages.iter().find(|stage| stage.name == "stir").unwrap();
        assert_eq!(frame.world, cleaned(&stirred.world));

        // A schedule with nothing cached also frees the same ids in the same order.
        let [cached, fresh] = [&related(), &schedule].map(|other| other.step(0, &start, &seed));
        let first_stage = |frame: stillframe::Frame| frame.stages.into_iter().next().unwrap().world;
        let expected = cached.unwrap().world;
        assert_eq!(expected, cleaned(&start));
        assert!(expected == start || expected.issues_same_ids(&first_stage(fresh.unwrap())));
        worlds.push(frame.world);
    }
}

#[test]
fn a_long_chain_and_a_long_circle_go_whole() {
    on_small_stack(|| {
        for is_circle in [false, true] {
            let (world, ids) = movers(50_000);
            let mut draft = world.draft();
            ids.windows(2).for_each(|pair| draft.set(pair[0], Aboard(pair[1])).unwrap());
            if is_circle {
                draft.set(ids[49_999], Aboard(ids[0])).unwrap();
            }
            let watcher = draft.spawn((Aim(ids[0]), Pos(1)));
            let schedule = related();
            let mut draft = schedule.step(1, &draft, &()).unwrap().world.draft();
            assert_eq!(draft.len(), 50_001);
            draft.despawn(ids[49_999]).unwrap();
            let world = schedule.step(2, &draft, &()).unwrap().world;
            assert!(world.ids().eq([watcher]) && !world.has::<Aim>(watcher));
        }
    });
}

#[test]
fn observers_and_listeners_see_sound_links_and_what_the_rules_have_done() {
    let (world, ids) = movers(4);
    let [ship, sailor, gunner, other] = ids[..] else { unreachable!() };
    let world = world.edit(|draft| {
        draft.set(sailor, Aboard(ship)).unwrap();
        draft.set_all(gunner, (Aim(sailor), Aboard(other))).unwrap();
    });
    let schedule = related()
        .system("sink", move |draft, _| Ok(draft.despawn(ship)?))
        .observe::<Aim>("aim lost", move |draft, _, diff| {
            assert!(is_sound(draft) && diff.changes::<Aim>().all(|change| change.id == gunner));
            draft.send(other);
            Ok(())
        })
        .on("scuttle", |draft, _, &id: &EntityId| Ok(draft.despawn(id)?));
    let names = schedule.trace(1, &world, &()).unwrap().into_iter().map(|(name, _)| name);
    assert!(names.eq(["sink", "relations", "aim lost", "scuttle", "relations"]));
    assert!(schedule.step(1, &world, &()).unwrap().world.is_empty());
}

/// A schedule with the relation [`Aim`], and the count of the links that it has read.
fn counting_reads<I: ?Sized>() -> (Schedule<I>, Arc<AtomicUsize>) {
    let reads = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&reads);
    let target = move |aim: &Aim| {
        counter.fetch_add(1, Relaxed);
        aim.0
    };
    (Schedule::new().relation(target, OnDespawn::Remove), reads)
}

#[test]
fn a_tick_reads_only_the_links_that_changed() {
    let (schedule, reads) = counting_reads::<Option<EntityId>>();
    let schedule = schedule
        .system("move", |draft, _| {
            draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += 1);
            Ok(())
        })
        .system("kill", |draft, tick| Ok(tick.input.map_or(Ok(()), |id| draft.despawn(id))?));
    let (world, ids) = movers(20_000);
    let mut world = world.edit(|draft| {
        ids.windows(2).for_each(|pair| draft.set(pair[0], Aim(pair[1])).unwrap());
    });
    let mut reads_of = |victim| {
        reads.store(0, Relaxed);
        world = schedule.step(1, &world, &victim).unwrap().world;
        reads.load(Relaxed)
    };
    assert!(reads_of(Some(ids[5])) >= 19_999, "the first tick builds the caches");
    assert_eq!(reads_of(None), 0);
    for victim in [9000, 17_000, 300] {
        let count = reads_of(Some(ids[victim]));
        assert!(count < 1000, "{count}");
    }
    assert_eq!(world.query::<&Aim>().count(), 19_999 - 2 * 4);
}

#[test]
fn despawns_of_a_kind_that_is_no_target_read_no_link() {
    let (schedule, reads) = counting_reads::<[EntityId]>();
    let schedule = schedule.system("kill", |draft, tick| {
        Ok(tick.input.iter().try_for_each(|&id| draft.despawn(id))?)
    });
    let (world, ids) = movers(1000);
    let mut draft = world.draft();
    let archers = draft.spawn_batch(ids.iter().map(|&id| (Aim(id),)));
    let shots = draft.spawn_batch([("shot",); 1000]);
    let world = schedule.step(1, &draft, &[]).unwrap().world;

    reads.store(0, Relaxed);
    let world = schedule.step(2, &world, &shots[..500]).unwrap().world;
    assert_eq!(reads.load(Relaxed), 0);

    // Once a link leads to a shot, the despawns of shots count.
    let world = world.set(archers[0], Aim(shots[500])).unwrap();
    let world = schedule.step(3, &world, &[]).unwrap().world;
    let world = schedule.step(4, &world, &shots[500..]).unwrap().world;
    assert!(!world.has::<Aim>(archers[0]) && world.query::<&Aim>().count() == 999);
}

#[test]
fn many_rounds_of_despawns_after_all_links_were_written_do_not_each_read_all() {
    let (world, ids) = movers(10_000);
    let world = world.edit(|draft| {
        ids.windows(2).for_each(|pair| draft.set(pair[0], Aim(pair[1])).unwrap());
    });
    let (schedule, reads) = counting_reads::<()>();
    let schedule = schedule
        .system("rewrite", |draft, _| {
            draft.query_mut::<&mut Aim>().for_each(|aim| *aim = Aim(aim.0));
            draft.send(200_usize);
            Ok(())
        })
        .on("kill", move |draft, _, &left: &usize| {
            draft.despawn(ids[left * 40])?;
            if left > 1 {
                draft.send(left - 1);
            }
            Ok(())
        });
    let world = schedule.step(1, &world, &()).unwrap().world;
    assert_eq!(world.query::<&Aim>().count(), 9999 - 2 * 200);
    assert!(reads.load(Relaxed) < 20 * 10_000, "{reads:?}");
}
