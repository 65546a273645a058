use stillframe::{GuidPolicy, History, IdPolicy, Timeline, World};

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

#[test]
fn a_world_of_any_shape_reports_its_bytes_within_a_tenth() {
    assert_counted(|| movers(20_000).0, World::heap_bytes);
    let sparse = || movers(20_000).0.edit(|draft| draft.retain(|_, id| id.index() % 40 == 0));
    assert_counted(sparse, World::heap_bytes);
    let boxed = || World::new().edit(|draft| _ = draft.spawn_batch([([0_u8; 200], Frozen); 999]));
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
        assert!(limit.is_none_or(|limit| (limit - 5000..=limit).contains(&make().heap_bytes())));
    }
}

#[test]
fn a_timeline_counts_shared_pages_once_and_keeps_to_its_limit() {
    let make = || {
        let (mut timeline, mut world) = (Timeline::new(), movers(20_000).0);
        timeline.set_byte_limit(Some(1_000_000));
        for step in 0..2000 {
            world = nudged(&world, step);
            timeline.record(step as u64 - step as u64 % 7 / 5, world.clone());
        }
        timeline
    };
    assert_counted(make, Timeline::heap_bytes);
    assert!((995_000..=1_000_000).contains(&make().heap_bytes()));
}
