//! Property tests: random actions on a draft and on a plain model, which must agree.
//!
//! They live inside the crate so that they can call the invariant checker.

mod action;
mod authors;
mod blocks;
mod compare;
mod diff;
#[cfg(feature = "files")]
mod files;
mod history;
mod merge;
mod parallel;
mod plain;
mod scene;
mod session;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use self::action::{actions, empty_world, versions};
use self::session::Session;

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_kept_version_agrees_with_its_model(empty in empty_world(), actions in actions(60)) {
        let mut session = Session::new(empty);
        for action in &actions {
            session.apply(action);
            session.draft.state().check();
        }
        session.keep();
        for (world, model) in &session.kept {
            model.assert_matches(world);
        }
    }

    #[test]
    fn worlds_are_equal_when_their_models_are(versions in versions(12)) {
        for (a, a_model) in &versions {
            for (b, b_model) in &versions {
                prop_assert_eq!(a == b, a_model.content() == b_model.content());
            }
        }
        let (last, model) = versions.last().unwrap();
        prop_assert_eq!(&model.rebuild(), last);
    }
}
