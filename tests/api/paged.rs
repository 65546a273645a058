use std::iter::repeat_n;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stillframe::{PagedVec, Weights, World};

use crate::fixtures::{Ledger, panic_message};

/// A length near the edge of a page, or of a level of the tree.
fn length() -> impl Strategy<Value = usize> {
    let edges = prop::sample::select(vec![0, 128, 256, 4096, 4224, 8192, 131_072]);
    (edges, 0..5_usize).prop_map(|(edge, near)| (edge + near).saturating_sub(2))
}

fn bytes(lists: &[&PagedVec<u32>]) -> usize {
    let world =
        |list: &&PagedVec<u32>| World::new().edit(|draft| draft.set_resource((*list).clone()));
    Weights::new().heap_bytes(&Vec::from_iter(lists.iter().map(world)))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 40, ..ProptestConfig::default() })]

    #[test]
    fn a_paged_list_acts_as_a_vec_and_its_clones_stay(edits in prop::collection::vec((0..7, length()), 1..12)) {
        let mut list = PagedVec::new();
        let mut model = Vec::new();
        let mut kept = Vec::<(PagedVec<u32>, _)>::new();
        for (step, (edit, at)) in (0_u32..).zip(edits) {
            match edit {
                0 => (list, model) = ((0..at as u32).collect(), (0..at as u32).collect()),
                1 => {
                    list.extend(repeat_n(step, at.saturating_sub(list.len())));
                    model.resize(at.max(model.len()), step);
                }
                2 => _ = (list.truncate(at), model.truncate(at)),
                3 => (0..3).for_each(|_| assert_eq!(list.pop(), model.pop())),
                4 => prop_assert_eq!(list.get_mut(at).map(|item| *item = step), model.get_mut(at).map(|item| *item = step)),
                5 => list.iter_mut().zip(&mut model).take(at).for_each(|(a, b)| (*a, *b) = (*a | 1, *b | 1)),
                _ => kept.iter().for_each(|(older, _)| list.share_equal(older)),
            }
            kept.push((list.clone(), model.clone()));
        }
        for (old, then) in &kept {
            prop_assert!(old.iter().eq(then) && old.iter().rev().eq(then.iter().rev()));
            prop_assert_eq!((old.len(), old.iter().skip(130).len()), (then.len(), then.iter().skip(130).len()));
            prop_assert_eq!((*old == list, list == *old), (*then == model, *then == model));
        }
    }
}

#[test]
fn a_write_clones_one_page_and_a_comparison_skips_the_others() {
    let ledger = Ledger::new();
    let older = PagedVec::from_iter((0..100_000).map(|n| ledger.value(n)));
    let mut newer = older.clone();
    newer[77_777].0 = 0;
    newer[77_778].0 = 0;
    assert_eq!((ledger.clones(), older[77_777].0), (128, 77_777));

    #[derive(Clone, Debug)]
    struct Untouchable;
    impl PartialEq for Untouchable {
        fn eq(&self, _: &Self) -> bool {
            panic!("a shared item was compared")
        }
    }
    let older = PagedVec::from_iter((0..100_000).map(|n| (n >= 128).then_some(Untouchable)));
    let mut newer = older.clone();
    newer[5] = None;
    assert!(older == newer);
}

#[test]
fn a_list_with_a_nan_equals_its_copy() {
    let [a, b, c] = [f32::NAN, f32::NAN, 0.0].map(|last| PagedVec::from(vec![1.0, last]));
    assert!(a == b && a != c);
}

#[test]
fn equal_pages_are_shared_again() {
    let older = PagedVec::from_iter(0..100_000);
    let mut newer = older.clone();
    newer.iter_mut().for_each(|item| *item = (*item).max(1));
    newer.extend(0..50_000);
    let apart = bytes(&[&older, &newer]);
    let expected = Vec::from_iter(newer.iter().copied());
    newer.share_equal(&older);
    assert!(newer.iter().eq(&expected));
    assert!(
        bytes(&[&older, &newer]) < bytes(&[&newer]) + 5000 && apart > bytes(&[&newer]) + 400_000
    );
}

#[test]
fn a_panic_in_a_clone_or_a_drop_leaves_a_list_whole() {
    for nth in 1..300 {
        let ledger = Ledger::new();
        let mut list = PagedVec::from_iter((0..400).map(|n| ledger.value(n)));
        let shared = (nth % 2 == 0).then(|| list.clone());
        ledger.panic_at(nth);
        _ = catch_unwind(AssertUnwindSafe(|| {
            list.pop();
            list.truncate(130);
            list.push(ledger.value(130));
        }));
        ledger.panic_at(0);
        assert!(list.iter().map(|item| item.0).eq(0..list.len()));
        drop((list, shared));
        assert_eq!(ledger.living(), 0);
    }
}

#[test]
fn an_index_past_the_end_panics_as_a_vecs_does() {
    let mut list = PagedVec::from_iter(0..4096);
    assert!(panic_message(|| list[4096]).contains("the len is 4096 but the index is 4096"));
    assert!(panic_message(|| list[8192] = 0).contains("the index is 8192"));
}

#[cfg(feature = "serde")]
#[test]
fn to_serde_it_is_a_sequence() {
    use serde_test::{Token, assert_tokens};

    for len in [0, 3, 300] {
        let items = (0..len).map(|n| Token::U16(n as u16));
        let tokens =
            [Token::Seq { len: Some(len) }].into_iter().chain(items).chain([Token::SeqEnd]);
        assert_tokens(&PagedVec::from_iter(0..len as u16), &Vec::from_iter(tokens));
    }
}
