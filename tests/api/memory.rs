use stillframe::{Draft, GuidPolicy, History, IdPolicy, PagedVec, Timeline, Weights, World};

use crate::fixtures::{Frozen, Pos, movers};

/// Checks a reported size against what the allocator says that `make` holds.
#[track_caller]
fn assert_counted<T>(make: impl FnOnce() -> T, reported: impl FnOnce(&T) -> usize) {
    let mut made = None;
    let held = allocation_counter::measure(|| made = Some(make())).bytes_current as f64;
    let ratio = reported(&made.unwrap()) as f64 / held;
    assert!((0.9..1.1).contains(&ratio), "reported {ratio} of {held} bytes");
}

fn nudged(world: &World, step: usize) -> World {
    let id = IdPolicy::Generational.id((step * 7919 % world.len()) as u32, 0).unwrap();
    world.set(id, Pos(-1 - step as i32)).unwrap()
}

/// The most that one nudge holds, when it copies a block of positions. Whole steps are dropped, so
/// what is kept may fall short of a limit by this much.
const LARGEST_STEP: usize = 4096 * size_of::<Pos>() + 2000;

#[test]
fn a_world_of_any_shape_reports_its_bytes_within_a_tenth() {
    assert_counted(|| movers(20_000).0, World::heap_bytes);
    let sparse = || movers(20_000).0.edit(|draft| draft.retain(|_, id| id.index() % 40 == 0));
    assert_counted(sparse, World::heap_bytes);
    let boxed =
        || World::new().edit(|draft| _ = draft.spawn_batch(vec![([0_u8; 600], Frozen); 999]));
    assert_counted(boxed, World::heap_bytes);
    let scene = || {
        let builder = World::builder().ids(IdPolicy::Packed24x8).guids(GuidPolicy::Seeded(0));
        builder.build().edit(|draft| {
            let root = draft.spawn(());
            (0..20_000).for_each(|n| _ = draft.spawn_child(root, (Pos(n),)).unwrap());
            draft.retain(|_, id| id.index() < 15_000);
        })
    };
    assert_counted(scene, World::heap_bytes);
}

#[test]
fn a_history_counts_shared_pages_once_and_keeps_to_its_limit() {
    for limit in [None, Some(1_000_000)] {
        let make = || {
            let mut history = History::new(movers(20_000).0);
            history.set_byte_limit(limit);
            for step in 0..2000 {
                history.commit("Nudge", nudged(history.current(), step));
            }
            history
        };
        assert_counted(make, History::heap_bytes);
        if let Some(limit) = limit {
            let held = make().heap_bytes();
            assert!((limit - LARGEST_STEP..=limit).contains(&held), "{held} bytes");
        }
    }
}

#[test]
fn a_timeline_counts_shared_pages_once_and_keeps_to_its_limit() {
    let make = || {
        let mut timeline = Timeline::new();
        let mut world = movers(20_000).0;
        timeline.set_byte_limit(Some(1_000_000));
        for step in 0..2000 {
            world = nudged(&world, step);
            timeline.record(step as u64 - step as u64 % 7 / 5, world.clone());
        }
        timeline
    };
    assert_counted(make, Timeline::heap_bytes);
    assert!((1_000_000 - LARGEST_STEP..=1_000_000).contains(&make().heap_bytes()));
}

/// Checks that a timeline of these versions comes to hold about its limit, by the allocator.
#[track_caller]
fn assert_limited(
    weights: Weights,
    start: impl Fn() -> World,
    ticks: u64,
    step: impl Fn(&mut Draft, u64),
) {
    const LIMIT: usize = 4_000_000;
    let mut kept = None;
    let heap = allocation_counter::measure(|| {
        let timeline = kept.insert(Timeline::new());
        let mut draft = start().draft();
        timeline.set_byte_limit(Some(LIMIT));
        timeline.set_weights(weights);
        for tick in 0..ticks {
            step(&mut draft, tick);
            timeline.record(tick, draft.snapshot());
        }
    });
    let ratio = heap.bytes_current as f64 / LIMIT as f64;
    let timeline = kept.unwrap();
    assert!((0.75..1.15).contains(&ratio), "{ratio} of the limit, in {} ticks", timeline.len());
    assert!(
        timeline.len() < ticks as usize
            && timeline.fork(ticks).heap_bytes() == timeline.heap_bytes()
    );
}

#[test]
fn a_limit_counts_what_components_and_resources_own_by_their_weights() {
    let weights = || Weights::new().with(|bytes: &Vec<u8>| bytes.capacity());
    assert_limited(weights(), World::new, 100, |draft, _| draft.set_resource(vec![0_u8; 100_000]));
    assert_limited(weights(), World::new, 100, |draft, _| {
        draft.retain(|_, _| false);
        draft.spawn((vec![0_u8; 100_000],));
    });

    let mut history = History::new(World::new());
    history.set_byte_limit(Some(1_000_000));
    for n in 0..100 {
        history.edit("Paint", |draft| draft.set_resource(vec![n as u8; 100_000]));
    }
    assert_eq!(history.steps().len(), 9);
    history.set_weights(Weights::new().with(|list: &Vec<u8>| 2 * list.capacity()));
    assert_eq!(history.steps().len(), 4);
}

#[test]
fn a_limit_counts_a_paged_list_by_its_shared_pages_with_no_weight() {
    #[derive(Clone, Debug, PartialEq)]
    struct Map<T: stillframe::Component>(u8, Option<Box<PagedVec<T>>>);

    fn edit<T: stillframe::Component>(item: fn(u64) -> T) -> impl Fn(&mut Draft, u64) {
        move |draft, tick| match draft.resource_mut::<Map<T>>() {
            Some(Map(_, list)) => {
                list.as_mut().unwrap()[tick as usize * 7919 % 20_000] = item(tick);
            }
            None => draft.set_resource(Map(0, Some(Box::new((0..20_000).map(item).collect())))),
        }
    }
    assert_limited(Weights::new(), World::new, 3000, edit(|n| n));
    let text = Weights::new().with(String::capacity);
    assert_limited(text, World::new, 1000, edit(|n| format!("{n:50}").as_str().to_owned()));
    assert_limited(Weights::new(), World::new, 1500, edit(|n| PagedVec::from(vec![n])));
}

#[test]
fn a_limit_holds_while_guids_and_free_indexes_churn() {
    for ids in [IdPolicy::Generational, IdPolicy::Packed24x8] {
        let empty = World::builder().ids(ids).guids(GuidPolicy::Seeded(1)).build();
        let start = || empty.edit(|draft| _ = draft.spawn_batch([(); 5000]));
        assert_limited(Weights::new(), start, 100, |draft, tick| {
            draft.retain(|_, id| id.index() % 25 != tick % 25);
            draft.spawn_batch(vec![(); 5000 - draft.len()]);
        });
    }
}

#[test]
fn a_limit_counts_its_own_table_among_small_boxed_values() {
    let start = || World::new().edit(|draft| _ = draft.spawn_batch(vec![(String::new(),); 2000]));
    assert_limited(Weights::new(), start, 100, |draft, _| {
        draft.query_mut::<&mut String>().for_each(drop);
    });
}

#[test]
fn pages_that_a_query_left_equal_are_shared_again() {
    let (older, ids) = movers(20_000);
    let older = older.edit(|draft| {
        ids.iter().for_each(|&id| draft.set(id, id.to_string()).unwrap());
        draft.set_resource(String::from("level"));
    });
    let mut draft = older.draft();
    draft.query_mut::<(&mut Pos, &mut String)>().for_each(drop);
    draft.resource_mut::<String>();
    draft.set_all(ids[7], (Pos(-1), String::new())).unwrap();
    draft.remove_all::<(Pos, String)>(ids[300]).unwrap();
    ids[1280..1408].iter().for_each(|&id| draft.despawn(id).unwrap());
    draft.spawn((Pos(1280), String::from("new")));

    let unshared = draft.snapshot();
    let added = |world: &World| Weights::new().heap_bytes([&older, world]) - older.heap_bytes();
    draft.share_equal::<Pos>(&older);
    draft.share_equal::<String>(&older);
    assert_eq!(*draft, unshared);
    assert!(added(&unshared) > 1_000_000 && added(&draft) < 20_000, "{}", added(&draft));
    assert!(std::ptr::eq::<String>(draft.resource().unwrap(), older.resource().unwrap()));
}

#[test]
fn kept_versions_of_the_guid_index_are_counted_within_a_third() {
    for (spawns_per_step, steps) in [(1, 500), (100, 40), (5000, 4)] {
        let mut timeline = Timeline::new();
        let held = allocation_counter::measure(|| {
            let mut draft = World::builder().guids(GuidPolicy::Seeded(0)).build().draft();
            draft.spawn_batch([(); 10_000]);
            for tick in 0..steps {
                draft.spawn_batch(vec![(); spawns_per_step]);
                timeline.record(tick, draft.snapshot());
            }
        });
        let ratio = timeline.heap_bytes() as f64 / held.bytes_current as f64;
        assert!((0.75..1.33).contains(&ratio), "{spawns_per_step} spawns a step: {ratio}");
    }
}

#[test]
fn branches_of_the_guid_index_are_each_counted() {
    let mut kept = None;
    let held = allocation_counter::measure(|| {
        let empty = World::builder().guids(GuidPolicy::Random).build();
        let mut history = History::new(empty.edit(|draft| _ = draft.spawn_batch([(); 10_000])));
        for _ in 0..5 {
            history.edit("Paste", |draft| _ = draft.spawn_batch([(); 5000]));
            history.undo();
        }
        kept = Some(history);
    });
    let ratio = kept.unwrap().heap_bytes() as f64 / held.bytes_current as f64;
    assert!((0.75..1.33).contains(&ratio), "{ratio}");
}
