use stillframe::{Draft, EntityId};

use crate::fixtures::{Frozen, Pos, Vel, movers};

#[test]
fn slices_write_every_match_and_no_older_version() {
    let (world, ids) = movers(1000);
    let mut draft = world.draft();
    ids.iter().step_by(7).for_each(|&id| draft.set(id, Frozen).unwrap());
    for (positions, velocities) in
        draft.query_mut::<(&mut Pos, &Vel)>().without::<Frozen>().slices()
    {
        assert!(!positions.is_empty() && positions.len() == velocities.len());
        positions.iter_mut().zip(velocities).for_each(|(pos, vel)| pos.0 += vel.0);
    }
    assert!(draft.query::<&Pos>().map(|pos| pos.0).eq((0..1000).map(|n| n + (n % 7).min(1))));
    assert!(world.query::<&Pos>().map(|pos| pos.0).eq(0..1000));
}

#[test]
fn slices_go_on_where_a_query_stopped_and_end_where_an_option_does() {
    let (world, ids) = movers(10);
    let world = world.remove::<Vel>(ids[5]).unwrap();
    let mut query = world.query::<(&Pos, Option<&Vel>)>();
    query.next();
    let cuts: Vec<_> = query.slices().map(|(pos, vel)| (pos.len(), vel.is_some())).collect();
    assert_eq!(cuts, [(4, true), (1, false), (4, true)]);
}

#[test]
fn a_batch_gives_what_single_spawns_give() {
    let (world, ids) = movers(700);
    let holed = world.edit(|draft| draft.retain(|_, id| !ids[100..400].contains(&id)));
    let bundles = (0..10_000).map(|n| (Pos(n), n.to_string()));
    let mut batched: Draft = holed.draft();
    let mut single: Draft = holed.draft();
    let ids: Vec<EntityId> = bundles.clone().map(|bundle| single.spawn(bundle)).collect();
    assert_eq!(batched.spawn_batch(bundles), ids);
    assert_eq!(*batched, *single);
}
