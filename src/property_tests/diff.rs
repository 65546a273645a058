//! A diff against one worked out from two plain models.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::action::versions;
use super::config;
use super::plain::{Heap, Kind, Model, each_kind};
use crate::{Diff, Difference, EntityId};

/// Compares every entity in every way.
fn assert_naive(older: &Model, newer: &Model, diff: &Diff) {
    let ids = BTreeSet::from_iter(older.rows.keys().chain(newer.rows.keys()).copied());
    let only = |a: &Model, b: &Model| {
        Vec::from_iter(a.rows.keys().copied().filter(|id| !b.rows.contains_key(id)))
    };
    assert_eq!(Vec::from_iter(diff.spawned()), only(newer, older));
    assert_eq!(Vec::from_iter(diff.despawned()), only(older, newer));
    let mut count = only(newer, older).len() + only(older, newer).len();

    /// The ids for which `get` differs, with both answers.
    macro_rules! naive {
        (|$model:ident, $id:ident| $get:expr) => {{
            let get = |$model: &Model, $id: &EntityId| $get;
            let all = ids.iter().map(|id| (*id, get(older, id), get(newer, id)));
            Vec::from_iter(all.filter(|(_, a, b)| a != b).inspect(|_| count += 1))
        }};
    }
    each_kind!(K => assert_eq!(
        Vec::from_iter(diff.changes::<K>().map(|change| (change.id, change.before.cloned(), change.after.cloned()))),
        naive!(|model, id| model.rows.get(id).and_then(|row| row.get::<K>())),
    ));

    let mut guids = Vec::new();
    let mut parents = Vec::new();
    let mut orders = Vec::new();
    for difference in diff.differences() {
        match difference {
            Difference::Guid { id, before, after } => guids.push((id, before, after)),
            Difference::Parent { id, before, after } => parents.push((id, before, after)),
            Difference::Order { id } => orders.push(id),
            _ => {}
        }
    }
    assert_eq!(guids, naive!(|model, id| model.guids.get(id).copied()));
    assert_eq!(parents, naive!(|model, id| model.parents.get(id).copied()));
    let stays = |child: &EntityId| older.parents.get(child) == newer.parents.get(child);
    let reordered =
        naive!(|model, id| Vec::from_iter(model.children(*id).iter().copied().filter(stays)));
    assert_eq!(orders, Vec::from_iter(reordered.into_iter().map(|(id, ..)| id)));

    let [before, after] = [older, newer].map(|model| model.resource.map(Heap::of));
    assert_eq!(diff.resource(), (before != after).then_some((before.as_ref(), after.as_ref())));
    count += usize::from(before != after);
    assert_eq!((diff.differences().count(), diff.is_empty()), (count, count == 0));
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_diff_lists_what_a_naive_comparison_finds(versions in versions(40)) {
        let (last, last_model) = versions.last().unwrap();
        for pair in versions.windows(2) {
            let [(a, a_model), (b, b_model)] = pair else { unreachable!() };
            assert_naive(a_model, b_model, &a.diff(b));
        }
        for (world, model) in versions.iter().step_by(8) {
            assert_naive(last_model, model, &last.diff(world));
            assert_naive(model, last_model, &model.rebuild().diff(last));
        }
    }
}
