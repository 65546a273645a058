use std::collections::{BTreeMap, BTreeSet};

use stillframe::{Draft, Seed};

fn order(by: Seed, seeds: &[Seed]) -> Vec<usize> {
    by.shuffle(seeds.iter().zip(0..)).map(|(_, n)| n).collect()
}

/// The figures come from a second implementation.
#[test]
fn the_bits_and_the_order_are_the_promised_ones() {
    let root = Seed::new(42);
    let last = Seed::new(u64::MAX).child(u64::MAX).at(u64::MAX);
    assert_eq!(
        [Seed::new(0), root, root.child(0), root.at(0), last].map(Seed::to_bits),
        [
            0x4821_8226_ff3c_d4bf,
            0xb29e_d950_786f_5ae3,
            0xd533_d0de_c3d1_2c43,
            0x8652_85a4_392b_64e7,
            0x4002_4ee3_30bf_3f3b
        ]
    );
    assert_eq!(
        order(Seed::new(7), &Vec::from_iter((0..10).map(Seed::new))),
        [7, 6, 1, 3, 0, 4, 9, 5, 8, 2]
    );
}

#[test]
fn a_seed_comes_back_from_its_bits() {
    assert_eq!(Seed::from_bits(Seed::new(7).to_bits()), Seed::new(7));
}

#[test]
fn no_two_ways_of_deriving_meet() {
    let mut seeds = BTreeSet::new();
    for (a, b) in (0..100).flat_map(|a| (0..100).map(move |b| (a, b))) {
        let root = Seed::new(a);
        let fixed = Seed::new(1000);
        seeds.extend([root.child(b), root.at(b), fixed.child(a).child(b), fixed.child(a).at(b)]);
        seeds.extend([fixed.at(a).child(b), fixed.at(a).at(b)]);
    }
    assert_eq!(seeds.len(), 6 * 100 * 100);
}

#[test]
fn each_order_is_about_as_likely_as_any_other() {
    let seeds = [0, 1, 2, 3].map(|n| Seed::new(0).child(n));
    let mut counts = BTreeMap::new();
    for tick in 0..24_000 {
        *counts.entry(order(Seed::new(0).at(tick), &seeds)).or_insert(0) += 1;
    }
    assert!(
        counts.len() == 24 && counts.values().all(|count| (880..1120).contains(count)),
        "{counts:?}"
    );
}

#[test]
fn others_may_come_and_go_without_changing_who_is_first() {
    let seeds = Vec::from_iter((0..5000).map(Seed::new));
    let all = order(Seed::new(1), &seeds);
    for len in [0, 1, 2, 3, 100, 4999] {
        let kept = Vec::from_iter(all.iter().copied().filter(|&n| n < len));
        assert_eq!(order(Seed::new(1), &seeds[..len]), kept);
    }
}

#[test]
fn those_with_equal_seeds_keep_their_order() {
    let found = order(Seed::new(1), &Vec::from_iter((0..3000).map(|n| Seed::new(n % 3))));
    assert!(found.chunks(1000).all(|chunk| chunk.iter().copied().eq((chunk[0]..3000).step_by(3))));
}

#[test]
fn one_more_birth_leaves_the_draws_of_all_others_and_their_children_alone() {
    let run = |has_stray: bool| {
        let mut draft = Draft::new();
        draft.spawn_batch((0..20).map(|n| (Seed::new(n), 0_u64, false)));
        for tick in 1..=20 {
            if has_stray && tick == 2 {
                draft.spawn((Seed::new(99), 0_u64, true));
            }
            let mut born = Vec::new();
            for (seed, sum, &is_stray) in draft.query_mut::<(&Seed, &mut u64, &bool)>() {
                let draw = seed.at(tick).to_bits() % 100;
                *sum += draw;
                born.extend((draw < 15).then(|| (seed.child(tick), 0_u64, is_stray)));
            }
            draft.spawn_batch(born);
        }
        let others = draft.query::<(&Seed, &u64, &bool)>().filter(|row| !row.2);
        (BTreeMap::from_iter(others.map(|row| (*row.0, *row.1))), draft.len())
    };
    let (plain, len) = run(false);
    let (paired, longer) = run(true);
    assert!(len > 100 && longer > len + 1, "{len}, {longer}");
    assert_eq!(plain, paired);
}

#[test]
fn fractions_are_spread_evenly_and_a_mix_depends_on_both_seeds() {
    assert_eq!([0, 1 << 63].map(|bits| Seed::from_bits(bits).fraction()), [0.0, 0.5]);
    assert!(Seed::from_bits(u64::MAX).fraction() < 1.0);
    let mut tenths = [0; 10];
    for (run, agent) in (0..100).flat_map(|run| (0..100).map(move |agent| (run, agent))) {
        tenths[(Seed::new(run).mix(Seed::new(agent)).fraction() * 10.0) as usize] += 1;
    }
    assert!(tenths.iter().all(|count| (900..1100).contains(count)), "{tenths:?}");
    assert_eq!(Seed::new(1).mix(Seed::new(2)).to_bits(), 8244604799185254752);
}

#[test]
fn a_number_below_a_bound_has_no_bias() {
    let draws = |bound| (0..30_000).map(move |n| Seed::new(n).below(bound));
    // A remainder would give the lowest third of this range half of the draws. Scaling alone would
    // give as many to the multiples of 3.
    let bound = 3 << 62;
    let low = draws(bound).filter(|&number| number < bound / 3).count();
    let multiples = draws(bound).filter(|number| number % 3 == 0).count();
    assert!([low, multiples].iter().all(|count| count.abs_diff(10_000) < 400), "{low} {multiples}");
    assert!(BTreeSet::from_iter(draws(6)).into_iter().eq(0..6));
    assert!(draws(1).all(|number| number == 0));
    assert!(crate::fixtures::panic_message(|| Seed::new(1).below(0)).contains("below 0"));
}
