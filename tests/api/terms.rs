//! `Has`, `AnyOf`, and the ways through a query that hold several items.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use stillframe::{AnyOf, Draft, EntityId, Group, Has, Seed, World};

use crate::fixtures::{Frozen, Ledger, Pos, Tracked, Vel, movers, panic_message};

/// Worlds of stretches that lie near and far, in which each type is absent, rare, common or on all.
fn worlds() -> impl Strategy<Value = World> {
    let shares = [(); 3].map(|()| select(&[0_u64, 0, 1, 50, 100]));
    vec((select(&[0, 0, 1, 200]), select(&[1, 130, 5000]), shares), 0..6).prop_map(|stretches| {
        let mut draft = Draft::new();
        for (group, len, shares) in stretches {
            for n in 0..len {
                let id = draft.spawn_in(Group::new(group), ());
                let draw = |kind: usize| Seed::new(id.to_bits()).child(kind as u64).to_bits();
                let [pos, vel, frozen] = [0, 1, 2].map(|kind| draw(kind) % 100 < shares[kind]);
                pos.then(|| draft.set(id, Pos(n)).unwrap());
                vel.then(|| draft.set(id, Vel(n)).unwrap());
                frozen.then(|| draft.set(id, Frozen).unwrap());
            }
        }
        draft.finish()
    })
}

type Either<'a> = (EntityId, (Option<&'a Pos>, Option<&'a Vel>), bool);

fn by_lookups(world: &World) -> Vec<Either<'_>> {
    let all = world.query::<EntityId>();
    let all = all.map(|id| (id, (world.get(id), world.get(id)), world.get::<Frozen>(id).is_some()));
    all.filter(|row| row.1 != (None, None)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 60, ..Default::default()
    })]

    #[test]
    fn the_terms_give_what_lookups_give(world in worlds()) {
        type Q<'a> = (EntityId, AnyOf<(&'a Pos, &'a Vel)>, Has<Frozen>);
        let expected = by_lookups(&world);
        let mut folded = Vec::new();
        world.query::<Q>().for_each(|item| folded.push(item));
        assert!(folded == expected && world.query::<Q>().eq(expected.clone()));
        assert_eq!(world.query::<Q>().count(), expected.len());
        assert!(world.query::<EntityId>().filter_map(|id| world.query_one::<Q>(id)).eq(expected));

        let frozen = world.query::<Has<Frozen>>();
        assert!(frozen.eq(world.query::<Option<&Frozen>>().map(|frozen| frozen.is_some())));

        let nested = world.query::<(EntityId, AnyOf<((&Pos, &Vel), &Frozen)>)>().map(|row| row.0);
        let all = world.query::<(EntityId, Option<(&Pos, &Vel)>, Has<Frozen>)>();
        assert!(nested.eq(all.filter(|row| row.1.is_some() || row.2).map(|row| row.0)));

        #[cfg(feature = "rayon")]
        {
            use rayon::prelude::*;
            assert_eq!(world.query::<Q>().into_par_iter().collect::<Vec<_>>(), folded);
        }
    }

    #[test]
    fn any_of_writes_what_two_queries_write(world in worlds()) {
        let together = world.edit(|draft| {
            for (pos, vel) in draft.query_mut::<AnyOf<(&mut Pos, &mut Vel)>>().without::<Frozen>() {
                pos.into_iter().for_each(|pos| pos.0 += 1);
                vel.into_iter().for_each(|vel| vel.0 -= 1);
            }
        });
        let apart = world.edit(|draft| {
            draft.query_mut::<&mut Pos>().without::<Frozen>().for_each(|pos| pos.0 += 1);
            draft.query_mut::<&mut Vel>().without::<Frozen>().for_each(|vel| vel.0 -= 1);
        });
        assert_eq!(together, apart);
    }

    #[test]
    fn among_gives_what_lookups_give(world in worlds(), picks in vec(any::<Index>(), 0..300)) {
        let all = Vec::from_iter(world.query::<EntityId>().chain([EntityId::DEAD]));
        let ids = picks.iter().map(|pick| *pick.get(&all));
        let mut met = std::collections::BTreeSet::new();
        let wanted = ids.clone().filter(|&id| met.insert(id) && world.get::<Frozen>(id).is_none());
        let expected = wanted.filter_map(|id| world.query_one::<(EntityId, &Pos)>(id));

        let mut draft = world.draft();
        let found = draft.query_mut::<(EntityId, &mut Pos)>().without::<Frozen>().among(ids);
        assert!(found.map(|(id, pos)| (id, &*pos)).eq(expected));
    }
}

#[test]
fn among_skips_a_stale_id_and_clones_only_the_values_that_it_names() {
    let ledger = Ledger::new();
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..1000).map(|n| (ledger.value(n),)));
    draft.despawn(ids[0]).unwrap();
    draft.spawn((ledger.value(0),));
    let _older = draft.snapshot();
    let before = ledger.clones();
    let found = draft.query_mut::<&mut Tracked>().among([ids[301], ids[0], ids[300]]);
    assert!(found.map(|row| row.0).eq([301, 300]));
    assert_eq!(ledger.clones() - before, 2);
}

#[test]
fn among_refuses_a_query_that_has_begun() {
    let (world, ids) = movers(3);
    let mut query = world.query::<&Pos>();
    query.next();
    assert!(panic_message(|| query.among(ids)).contains("item"));
}

#[test]
fn has_may_not_name_a_type_that_is_written() {
    let mut draft = movers(1).0.draft();
    assert!(panic_message(|| draft.query_mut::<(&mut Pos, Has<Pos>)>().count()).contains("Pos"));
}

#[test]
fn each_pair_comes_once_and_in_order() {
    for count in [0, 1, 2, 200] {
        let mut pairs = Vec::new();
        movers(count).0.query::<&Pos>().for_each_pair(|a, b| pairs.push((a.0, b.0)));
        assert!(pairs.into_iter().eq((0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)))));
    }
}
