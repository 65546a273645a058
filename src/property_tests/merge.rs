//! The laws of merging, on random forks.

use proptest::prelude::*;

use super::action::{Action, actions, empty_world};
use super::config;
use super::plain::{Heap, Kind, Model, each_kind};
use super::session::Session;
use crate::{Side, World};

/// A base and two forks of it, each with its model.
fn forks() -> impl Strategy<Value = [(World, Model); 3]> {
    (empty_world(), actions(25), actions(6), actions(6)).prop_map(|(empty, trunk, ours, theirs)| {
        let start = Session::new(empty).run(&trunk).pop().unwrap();
        let fork = |actions: &[Action]| {
            let draft = start.0.draft();
            let model = start.1.clone();
            Session { draft, model, kept: vec![start.clone()] }.run(actions).pop().unwrap()
        };
        [start.clone(), fork(&ours), fork(&theirs)]
    })
}

/// The side that changed a value. Panics if both did, differently.
fn changed<T: PartialEq>([base, ours, theirs]: [T; 3]) -> T {
    assert!(ours == theirs || ours == base || theirs == base, "a conflict was missed");
    if ours == base { theirs } else { ours }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_merge_with_an_unchanged_side_is_the_other_side([(base, _), (side, model), _] in forks()) {
        model.assert_matches(&World::merge(&base, &base, &side)?);
        model.assert_matches(&World::merge(&base, &side, &base)?);
    }

    #[test]
    fn a_clean_merge_has_the_changes_of_both_sides_in_either_order(forks in forks()) {
        let [base, ours, theirs] = forks.each_ref().map(|(world, _)| world);
        let models = forks.each_ref().map(|(_, model)| model);
        let merged = World::merge(base, ours, theirs).ok();
        prop_assert_eq!(&merged, &World::merge(base, theirs, ours).ok());
        let Some(merged) = merged else { return Ok(()) };
        merged.state().check();
        for id in models.iter().flat_map(|model| model.rows.keys()) {
            let rows = models.map(|model| model.rows.get(id));
            prop_assert_eq!(merged.contains(*id), changed(rows.map(|row| row.is_some())));
            each_kind!(K => {
                prop_assert_eq!(merged.get(*id).cloned(), changed(rows.map(|row| row?.get::<K>())));
            });
            prop_assert_eq!(merged.parent(*id), changed(models.map(|model| model.parents.get(id).copied())));
            prop_assert_eq!(merged.guid(*id), changed(models.map(|model| model.guids.get(id).copied())));
        }
        prop_assert_eq!(merged.resource().cloned(), changed(models.map(|model| model.resource)).map(Heap::of));
    }

    #[test]
    fn any_resolver_gives_a_valid_world_that_reissues_no_id(forks in forks(), mut choices: u64) {
        let [base, ours, theirs] = forks.each_ref().map(|(world, _)| world);
        let merged = World::merge_with(base, ours, theirs, |_| {
            choices = choices.rotate_left(1);
            Some([Side::Ours, Side::Theirs][choices as usize % 2])
        })?;
        merged.state().check();
        for id in merged.draft().spawn_batch([(); 50]) {
            prop_assert!(forks.iter().all(|(_, model)| !model.seen.contains(&id)), "{id} is back");
        }
    }
}
