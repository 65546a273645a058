//! What operations allocate, clone and copy.

use std::ptr;

use allocation_counter::measure;
use stillframe::{Component, Draft, Entity, EntityId, World};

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
fn a_mutable_query_copies_only_the_pages_that_it_visits_and_writes() {
    let (world, ids) = movers(10_000);
    let world = world.add(ids[5000], Frozen).unwrap();

    let filtered = world.edit(|draft| {
        draft.query_mut::<(&mut Pos, &Vel)>().with::<Frozen>().for_each(drop);
    });
    let abandoned = world.edit(|draft| _ = draft.query_mut::<(&mut Pos, &Vel)>().next());
    for edited in [filtered, abandoned] {
        assert_eq!((copied::<Pos>(&world, &edited), copied::<Vel>(&world, &edited)), (128, 0));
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
fn scattered_custom_ids_cost_bounded_memory_each() {
    let mut draft = Draft::new();
    let used = measure(|| {
        let numbers = (0..10_000_u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 2);
        draft
            .extend(numbers.map(|n| Entity::with_id(EntityId::try_custom(n).unwrap()).set(Pos(0))));
    });
    assert!(used.bytes_current / 10_000 < 600, "{} bytes", used.bytes_current);
}
