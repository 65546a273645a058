//! Whole blocks against a plain model: filled, thinned, and edited beside while versions share
//! them.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::component::Component;
use crate::{AnyOf, Draft, Entity, EntityId, Has, World};

/// The entities reach from just before one block to just after the next.
const FIRST: u32 = 4000;
const LEN: u32 = 4400;

/// An inline type that is wide enough for a shared block to take many edits.
type Wide = [u32; 4];
type Narrow = u32;
type Boxed = Box<u32>;
type Tag = ();

/// The number that each entity has in each of the four types. That of a `Tag` is 0.
type Model = BTreeMap<EntityId, [Option<u32>; 4]>;

/// Some entities: the first, the step to the next, and how many there are at most.
type Stride = (u32, usize, usize);

#[derive(Clone, Debug)]
enum Action {
    Set(usize, Stride, u32),
    Remove(usize, Stride),
    Mutate(usize, Stride),
    Despawn(Stride),
    /// Writes to the entities with a tag, or to those without.
    Query(bool),
    Among(Stride),
    Keep,
    Rewind(Index),
}

fn action() -> impl Strategy<Value = Action> {
    let first = prop_oneof![0..LEN, select(&[0, 95, 96, 223, 224, 4191, 4192][..])];
    let count = select(&[1, 3, 20, 70, 300, 5000, 5000][..]);
    let stride = (first, select(&[1, 1, 2, 5, 40, 130][..]), count).boxed();
    prop_oneof![
        5 => (0..4_usize, stride.clone(), 0..1000_u32).prop_map(|(t, ids, n)| Action::Set(t, ids, n)),
        3 => (0..4_usize, stride.clone()).prop_map(|(t, ids)| Action::Remove(t, ids)),
        3 => (0..3_usize, stride.clone()).prop_map(|(t, ids)| Action::Mutate(t, ids)),
        1 => stride.clone().prop_map(Action::Despawn),
        2 => any::<bool>().prop_map(Action::Query),
        1 => stride.prop_map(Action::Among),
        4 => Just(Action::Keep),
        1 => any::<Index>().prop_map(Action::Rewind),
    ]
}

/// Every other stride goes downwards.
fn ids((first, step, count): Stride) -> Vec<EntityId> {
    let numbers = (FIRST + first..FIRST + LEN).step_by(step).take(count);
    let mut ids = Vec::from_iter(numbers.map(EntityId::custom));
    if first % 2 == 1 {
        ids.reverse();
    }
    ids
}

fn apply(action: &Action, draft: &mut Draft, model: &mut Model) {
    let raise = |row: &mut [Option<u32>; 4], at: usize| row[at] = row[at].map(|n| n + 1);
    match *action {
        Action::Set(at, stride, n) => ids(stride).into_iter().for_each(|id| {
            if !draft.contains(id) {
                draft.insert(Entity::with_id(id)).unwrap();
            }
            let n = if at == 3 { 0 } else { n + id.index() as u32 };
            model.entry(id).or_default()[at] = Some(n);
            match at {
                0 => draft.set::<Wide>(id, [n; 4]),
                1 => draft.set::<Narrow>(id, n),
                2 => draft.set::<Boxed>(id, n.into()),
                _ => draft.set::<Tag>(id, ()),
            }
            .unwrap();
        }),
        Action::Remove(at, stride) => ids(stride).into_iter().for_each(|id| {
            let Some(row) = model.get_mut(&id) else { return };
            let removed = match at {
                0 => draft.remove::<Wide>(id).unwrap().map(|wide| wide[0]),
                1 => draft.remove::<Narrow>(id).unwrap(),
                2 => draft.remove::<Boxed>(id).unwrap().map(|boxed| *boxed),
                _ => draft.remove::<Tag>(id).unwrap().map(|()| 0),
            };
            assert_eq!(removed, row[at].take());
        }),
        Action::Mutate(at, stride) => ids(stride).into_iter().for_each(|id| {
            let number = match at {
                0 => draft.get_mut::<Wide>(id).map(|wide| &mut wide[0]),
                1 => draft.get_mut::<Narrow>(id),
                _ => draft.get_mut::<Boxed>(id).map(|boxed| &mut **boxed),
            };
            number.into_iter().for_each(|n| *n += 1);
            model.entry(id).and_modify(|row| raise(row, at));
        }),
        Action::Despawn(stride) => ids(stride).into_iter().for_each(|id| {
            assert_eq!(draft.despawn(id).is_ok(), model.remove(&id).is_some());
        }),
        Action::Query(is_tagged) => {
            let all = draft.query_mut::<(&mut Wide, Option<&mut Narrow>)>();
            for (wide, narrow) in if is_tagged { all.with::<Tag>() } else { all.without::<Tag>() } {
                wide[0] += 1;
                narrow.into_iter().for_each(|n| *n += 1);
            }
            let matches =
                model.values_mut().filter(|row| row[0].is_some() && row[3].is_some() == is_tagged);
            matches.for_each(|row| (0..2).for_each(|at| raise(row, at)));
        }
        Action::Among(stride) => {
            draft.query_mut::<&mut Wide>().among(ids(stride)).for_each(|wide| wide[0] += 1);
            ids(stride)
                .into_iter()
                .for_each(|id| _ = model.entry(id).and_modify(|row| raise(row, 0)));
        }
        Action::Keep | Action::Rewind(_) => {}
    }
}

fn assert_matches(world: &World, model: &Model) {
    type Row<'a> = (EntityId, Option<&'a Wide>, Option<&'a Narrow>, Option<&'a Boxed>, Has<Tag>);

    world.state().check();
    let rows = world.query::<Row>().map(|(id, wide, narrow, boxed, is_tagged)| {
        assert_eq!((world.get(id), world.get(id)), (wide, narrow));
        (
            id,
            [wide.map(|wide| wide[0]), narrow.copied(), boxed.map(|n| **n), is_tagged.then_some(0)],
        )
    });
    assert!(rows.eq(model.clone()));

    // Without a boxed term, runs are cut.
    let pairs = Vec::from_iter(model.values().filter_map(|row| row[0].zip(row[1])));
    let both = || world.query::<(&Wide, &Narrow)>();
    assert!(both().map(|(wide, &narrow)| (wide[0], narrow)).eq(pairs.iter().copied()));
    let mut folded = Vec::new();
    both().for_each(|(wide, &narrow)| folded.push((wide[0], narrow)));
    assert_eq!((&folded, both().count()), (&pairs, pairs.len()));
    let sliced = both().slices().flat_map(|(wide, narrow)| wide.iter().zip(narrow));
    assert!(sliced.map(|(wide, &narrow)| (wide[0], narrow)).eq(pairs));

    let either = world.query::<AnyOf<(&Narrow, &Tag)>>();
    let expected = model.values().map(|row| (row[1], row[3])).filter(|&any| any != (None, None));
    assert!(either.map(|(narrow, tag)| (narrow.copied(), tag.map(|()| 0))).eq(expected));
}

/// Checks that a diff lists exactly the entities whose number of the type `at` differs.
fn assert_diff<T: Component>([older, newer]: [&(World, Model); 2], at: usize) {
    let number = |model: &Model, id| model.get(&id).and_then(|row| row[at]);
    let all = (FIRST..FIRST + LEN).map(EntityId::custom);
    let expected = all.filter(|&id| number(&older.1, id) != number(&newer.1, id));
    assert!(older.0.diff(&newer.0).changes::<T>().map(|change| change.id).eq(expected));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: super::config().cases.div_ceil(6), ..super::config() })]

    #[test]
    fn blocks_agree_with_their_model(is_filled: bool, actions in vec(action(), 1..24)) {
        let mut draft = Draft::new();
        let mut model = Model::new();
        for at in (0..2).filter(|_| is_filled) {
            apply(&Action::Set(at, (0, 1, LEN as usize), 0), &mut draft, &mut model);
        }
        let mut kept = vec![(draft.snapshot(), model.clone())];
        for action in actions.iter().chain([&Action::Keep]) {
            match action {
                Action::Keep => kept.push((draft.snapshot(), model.clone())),
                Action::Rewind(version) => {
                    draft = version.get(&kept).0.draft();
                    model = version.get(&kept).1.clone();
                }
                _ => apply(action, &mut draft, &mut model),
            }
        }
        for (world, model) in &kept {
            assert_matches(world, model);
        }
        for versions in kept.windows(2) {
            assert_diff::<Narrow>([&versions[0], &versions[1]], 1);
            assert_diff::<Boxed>([&versions[0], &versions[1]], 2);
        }
    }
}
