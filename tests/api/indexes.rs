//! What the indexes find, beside a search of everything.

use std::array;
use std::ops::{Bound, RangeBounds};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use stillframe::{Draft, EntityId, Group, Neighbour, SpatialIndex, ValueIndex, World};

use crate::fixtures::{Pos, movers, panic_message};

const OPEN: f64 = f64::INFINITY;

#[derive(Clone, Debug, PartialEq)]
struct At<const N: usize>([f64; N]);

/// What turns one version into another. A number stands for a value, or for a run of values.
#[derive(Clone, Debug)]
enum Edit {
    Spawn { group: u8, count: u32, value: u32 },
    Set { from: Index, count: usize, value: u32 },
    Remove { from: Index, count: usize },
    Despawn { from: Index, count: usize },
}

/// Each step starts from the latest version, or from any.
fn histories() -> impl Strategy<Value = Vec<(Option<Index>, Vec<Edit>)>> {
    let from = any::<Index>;
    let count = || select(&[1_usize, 1, 1, 3, 70, 400]);
    let edit = prop_oneof![
        (0..2_u8, select(&[1, 5, 300]), any::<u32>())
            .prop_map(|(group, count, value)| Edit::Spawn { group, count, value }),
        (from(), count(), any::<u32>()).prop_map(|(from, count, value)| Edit::Set {
            from,
            count,
            value
        }),
        (from(), count()).prop_map(|(from, count)| Edit::Remove { from, count }),
        (from(), count()).prop_map(|(from, count)| Edit::Despawn { from, count }),
    ];
    vec((proptest::option::weighted(0.4, from()), vec(edit, 0..3)), 1..25)
}

/// The versions of a history in the order in which they were made. The first has `start` entities.
fn versions<T: stillframe::Component>(
    start: u32,
    history: &[(Option<Index>, Vec<Edit>)],
    make: impl Fn(u64) -> T,
) -> Vec<World> {
    let values =
        |first: u32| (u64::from(first)..).map(|n| (make(stillframe::Seed::new(n).to_bits()),));
    let mut worlds =
        vec![World::new().edit(|draft| _ = draft.spawn_batch(values(0).take(start as usize)))];
    for (parent, edits) in history {
        let mut draft = parent.map_or(&worlds[worlds.len() - 1], |pick| pick.get(&worlds)).draft();
        for edit in edits {
            let ids = Vec::from_iter(draft.query::<EntityId>());
            let some = |from: &Index, count| ids.iter().skip(from.index(ids.len() + 1)).take(count);
            match edit {
                &Edit::Spawn { group, count, value } => {
                    for bundle in values(value).take(count as usize) {
                        draft.spawn_in(Group::new(group), bundle);
                    }
                }
                Edit::Set { from, count, value } => {
                    draft.set_batch(some(from, *count).copied().zip(values(*value))).unwrap();
                }
                Edit::Remove { from, count } => {
                    some(from, *count).for_each(|&id| _ = draft.remove::<T>(id).unwrap());
                }
                Edit::Despawn { from, count } => {
                    some(from, *count).for_each(|&id| draft.despawn(id).unwrap());
                }
            }
        }
        worlds.push(draft.finish());
    }
    worlds
}

/// Mostly quarters between -32 and 32, so that arithmetic is exact and many lie on a boundary.
fn point<const N: usize>(bits: u64) -> [f64; N] {
    array::from_fn(|axis| match (bits >> (axis * 16)) as u16 {
        0..100 => f64::NAN,
        100..200 => f64::NEG_INFINITY,
        far @ 200..600 => f64::from(far) * -1e9,
        near => f64::from(near % 256) / 4.0 - 32.0,
    })
}

/// The neighbours at any distance, nearest first, each with its squared distance.
fn everything<const N: usize>(
    world: &World,
    size: [f64; N],
    from: [f64; N],
) -> Vec<(f64, Neighbour<N>)> {
    let way = |axis: usize, to: f64| {
        if size[axis] == OPEN {
            return to - from[axis];
        }
        let way = to.rem_euclid(size[axis]) - from[axis].rem_euclid(size[axis]);
        let ways = [way, way - size[axis], way + size[axis]];
        ways.into_iter().min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap()
    };
    let mut found = Vec::from_iter(world.query::<(EntityId, &At<N>)>().map(|(id, At(to))| {
        let offset = array::from_fn(|axis| way(axis, to[axis]));
        (offset.iter().map(|x| x * x).sum::<f64>(), Neighbour { id, offset })
    }));
    found.retain(|entry| entry.0.is_finite());
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found
}

fn space<const N: usize>(cell: f64, size: [f64; N]) -> SpatialIndex<At<N>, N> {
    SpatialIndex::new(cell, |at: &At<N>| at.0).wrapping(size)
}

fn check_space<const N: usize>(
    history: &[(Option<Index>, Vec<Edit>)],
    cell: f64,
    size: [f64; N],
    questions: &[(u64, f64, usize)],
) {
    let index = space(cell, size);
    for world in versions(600, history, |bits| At(point::<N>(bits))) {
        let followed = index.of(&world);
        let fresh = space(cell, size).of(&world);
        for &(bits, radius, count) in questions {
            let from = point(bits);
            let all = everything(&world, size, point(bits));
            let mut found = Vec::from_iter(followed.within(from, radius));
            assert!(fresh.within(from, radius).eq(found.clone()), "the past shows in the order");

            let near = all.iter().filter(|entry| entry.0 <= radius * radius);
            let mut expected = Vec::from_iter(near.map(|entry| entry.1));
            [&mut found, &mut expected]
                .into_iter()
                .for_each(|list| list.sort_by_key(|neighbour| neighbour.id));
            assert_eq!(found, expected);

            let nearest = Vec::from_iter(all.iter().take(count).map(|entry| entry.1));
            assert_eq!(Vec::from_iter(followed.nearest(from, count)), nearest);
        }
    }
}

fn bound() -> impl Strategy<Value = Bound<u8>> {
    prop_oneof![
        (0..42_u8).prop_map(Bound::Included),
        (0..42_u8).prop_map(Bound::Excluded),
        Just(Bound::Unbounded)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 40, ..Default::default()
    })]

    #[test]
    fn values_are_those_that_a_search_finds(
        start in select(&[0, 100, 5000]),
        history in histories(),
        key in 0..42_u8,
        bounds in (bound(), bound()),
    ) {
        let index = ValueIndex::<Vec<u8>, u8>::with_keys(|bytes, keys| keys.extend(bytes));
        let keys = |bits: u64| {
            Vec::from_iter(bits.to_le_bytes()[1..].iter().map(|byte| byte % 40).take(bits as usize % 4))
        };
        for world in versions(start, &history, keys) {
            let lists = world.query::<(EntityId, &Vec<u8>)>();
            let pairs = lists.flat_map(|(id, keys)| keys.iter().map(move |&key| (key, id)));
            let all = std::collections::BTreeSet::from_iter(pairs);
            let values = index.of(&world);
            assert!(values.get(&key).eq(all.iter().filter(|entry| entry.0 == key).map(|entry| entry.1)));
            let inside = all.iter().filter(|entry| bounds.contains(&entry.0));
            assert!(values.range(bounds).eq(inside.map(|entry| entry.1)));
        }
    }

    #[test]
    fn neighbours_are_those_that_a_search_finds(
        history in histories(),
        cell in select(&[0.01, 1.0, 3.3, 8.0, 1000.0]),
        [x, y, z] in [(); 3].map(|()| select(&[OPEN, OPEN, 0.25, 7.0, 20.5, 64.0])),
        questions in vec((any::<u64>(), select(&[0.0, 1.0, 5.0, 13.0, 1e13, OPEN]), 0..700_usize), 2),
    ) {
        check_space(&history, cell, [x], &questions);
        check_space(&history, cell, [x, y], &questions);
        check_space(&history, cell, [x, y, z], &questions);
    }
}

fn placed<const N: usize>(points: &[[f64; N]]) -> (World, Vec<EntityId>) {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch(points.iter().map(|&point| (At(point),)));
    (draft.finish(), ids)
}

/// The places in `points` of those that are within `radius` of `from`, in the order found.
fn found<const N: usize>(
    index: &SpatialIndex<At<N>, N>,
    points: &[[f64; N]],
    from: [f64; N],
    radius: f64,
) -> Vec<usize> {
    let (world, ids) = placed(points);
    index
        .of(&world)
        .within(from, radius)
        .map(|neighbour| ids.binary_search(&neighbour.id).unwrap())
        .collect()
}

#[test]
fn neighbours_come_by_cell_with_the_first_axis_lowest_and_then_by_id() {
    let points = [[1.5, 1.5], [-0.5, 1.5], [1.9, 0.9], [1.1, 0.1], [0.5, -0.5], [0.5, 0.5]];
    assert_eq!(found(&space(1.0, [OPEN; 2]), &points, [0.5; 2], 3.0), [4, 5, 2, 3, 1, 0]);
    assert_eq!(found(&space(1.0, [10.0; 2]), &points, [0.5; 2], 3.0), [5, 2, 3, 0, 1, 4]);
}

#[test]
fn a_radius_larger_than_a_wrapping_space_finds_each_once() {
    let points = [[0.0, 0.0], [5.0, 5.0], [9.9, 0.1]];
    for radius in [10.0, 25.0, f64::MAX, OPEN] {
        assert_eq!(found(&space(1.0, [10.0; 2]), &points, [1.0; 2], radius), [0, 2, 1]);
    }
}

#[test]
fn two_on_one_point_find_each_other() {
    assert_eq!(found(&space(1.0, [OPEN]), &[[0.0], [-0.0], [1e-320]], [0.0], 0.0), [0, 1]);
}

#[test]
fn a_flock_across_the_edge_has_short_offsets() {
    let (world, _) = placed(&[[99.0, 1.0], [1.0, 99.0], [-1.0, 301.0]]);
    let neighbours = space(10.0, [100.0; 2]).of(&world);
    let offsets = neighbours.within([99.0, 99.0], 5.0).map(|neighbour| neighbour.offset);
    assert_eq!(Vec::from_iter(offsets), [[0.0, 2.0], [0.0, 2.0], [2.0, 0.0]]);
}

#[test]
fn what_is_not_finite_is_nowhere_and_no_radius_below_zero_holds_anything() {
    let index = space(1.0, [OPEN]);
    let points = [[f64::NAN], [OPEN], [-OPEN], [1.0]];
    assert_eq!(found(&index, &points, [0.0], OPEN), [3]);
    for (from, radius) in [(f64::NAN, OPEN), (OPEN, OPEN), (1.0, f64::NAN), (1.0, -1.0)] {
        assert_eq!(found(&index, &points, [from], radius), [0; 0]);
        assert_eq!(index.of(&placed(&points).0).nearest([f64::NAN], 3).count(), 0);
    }
}

#[test]
fn distances_neither_overflow_nor_vanish() {
    for (unit, cell) in
        [1e-300, 1.0, 1e300].into_iter().flat_map(|unit| [(unit, 1e-320), (unit, 1e308)])
    {
        let points = [[3.0, 4.0], [6.0, 8.0], [0.0, 0.0]].map(|point| point.map(|x| x * unit));
        let index = space(cell, [OPEN; 2]);
        let (world, ids) = placed(&points);
        assert_eq!(found(&index, &points, [0.0; 2], 7.0 * unit).len(), 2, "{unit} in {cell}");
        let nearest = Vec::from_iter(index.of(&world).nearest([0.0; 2], usize::MAX));
        assert!(nearest.iter().map(|neighbour| neighbour.id).eq([ids[2], ids[0], ids[1]]));
        assert!((nearest[2].distance() / unit - 10.0).abs() < 1e-12);
    }
    let ends = [[f64::MAX], [f64::MIN]];
    assert_eq!(found(&space(1.0, [OPEN]), &ends, [f64::MAX], f64::MAX), [0]);
}

#[test]
fn a_point_just_below_zero_lies_at_the_edge_of_a_wrapping_space() {
    for from in [0.0, 9.999_999, -1e-30] {
        assert_eq!(found(&space(1.0, [10.0]), &[[-1e-30]], [from], 1e-3), [0]);
    }
}

#[test]
fn a_point_that_rounds_onto_the_far_edge_hides_no_neighbour() {
    for (size, cell) in
        (10..200).flat_map(|size| [1.0, 3.0, 10.0].map(|cell| (f64::from(size), cell)))
    {
        for edge in [-1e-17, size.next_down(), size] {
            for others in [[0.25, 0.5], [size - 0.25, size - 0.5]] {
                let points = [[edge], [others[0]], [others[1]], [edge]];
                for from in [[0.25], [size - 0.25], [edge]] {
                    assert_eq!(found(&space(cell, [size]), &points, from, 1.0).len(), 4);
                }
            }
        }
    }
    let tiny = [[0.0], [3e-311], [9e-311]];
    assert_eq!(found(&space(1e-312, [1e-310]), &tiny, [0.0], 2e-311), [0, 2]);
}

#[test]
fn a_space_may_have_no_dimensions_or_very_many() {
    fn check<const N: usize>() {
        let points = [[0.0; N], [1.0; N], [-0.01; N]];
        let mut near = found(&space(0.5, [OPEN; N]), &points, [0.0; N], 0.9);
        near.sort_unstable();
        assert_eq!(near, if N == 0 { &[0, 1, 2][..] } else { &[0, 2] }, "{N}");
    }
    check::<0>();
    check::<7>();
    check::<64>();
    check::<100>();
}

#[test]
fn a_cell_or_a_size_that_holds_nothing_is_refused() {
    for bad in [0.0, -1.0, f64::NAN] {
        assert!(panic_message(|| space(bad, [OPEN])).contains("a cell must be finite and above 0"));
        assert!(panic_message(|| space(1.0, [1.0, bad])).contains("each size must be above 0"));
    }
    assert!(panic_message(|| space(OPEN, [OPEN])).ends_with("not inf"));
}

#[test]
fn an_index_sees_an_edit_that_equality_ignores() {
    let signs = ValueIndex::new(|x: &f32| x.is_sign_negative());
    let mut draft = Draft::new();
    let ids = draft.spawn_batch([(0.0_f32,); 100]);
    assert_eq!(signs.of(&draft).get(&true).count(), 0);
    draft.set(ids[7], -0.0_f32).unwrap();
    assert!(signs.of(&draft).get(&true).eq([ids[7]]));
}

#[test]
fn an_index_tells_an_entity_from_the_one_whose_place_and_value_it_took() {
    let index = ValueIndex::new(|pos: &Pos| pos.0);
    let (world, ids) = movers(100);
    assert!(index.of(&world).get(&7).eq([ids[7]]));
    let mut draft = world.draft();
    draft.despawn(ids[7]).unwrap();
    let heir = draft.spawn((Pos(7),));
    assert!(heir != ids[7] && index.of(&draft).get(&7).eq([heir]));
}

#[test]
fn an_index_works_on_after_its_function_has_panicked() {
    let index = ValueIndex::new(|pos: &Pos| u8::try_from(pos.0).expect("planted"));
    let (world, ids) = movers(100);
    let values = index.of(&world);
    assert!(panic_message(|| index.of(&world.set(ids[0], Pos(-1)).unwrap())).contains("planted"));
    assert!(index.of(&world.set(ids[0], Pos(9)).unwrap()).get(&9).eq([ids[0], ids[9]]));
    assert!(values.get(&9).eq([ids[9]]));
}
