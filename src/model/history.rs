//! A history against a plain list of models.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::action::empty_world;
use super::config;
use super::plain::{Model, Row, Small};
use crate::{History, World};

#[derive(Clone, Debug)]
enum Move {
    /// Despawns every nth entity, and then spawns some.
    Commit(usize, usize),
    Undo,
    Redo,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let commit = (1..5_usize, 0..100_usize).prop_map(|(nth, spawns)| Move::Commit(nth, spawns));
    prop::collection::vec(prop_oneof![commit, Just(Move::Undo), Just(Move::Redo)], 1..30)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn undo_restores_content_and_never_reissues_an_id(empty in empty_world(), moves in moves()) {
        let policy = empty.id_policy();
        let mut history = History::new(World::builder().ids(policy).build());
        let (mut models, mut current) = (vec![Model::new(policy)], 0);
        let mut issued = BTreeSet::new();
        for step in moves {
            match step {
                Move::Commit(nth, spawns) => {
                    let (mut draft, mut model) = (history.current().draft(), models[current].clone());
                    for id in history.current().ids().step_by(nth) {
                        draft.despawn(id)?;
                        model.rows.remove(&id);
                    }
                    for id in draft.spawn_batch(vec![(Small(1),); spawns]) {
                        prop_assert!(issued.insert(id), "{id} was issued twice");
                        model.enter(id, Row([None, Some(1), None, None]));
                    }
                    history.commit("", draft.finish());
                    current += 1;
                    models.splice(current.., [model]);
                }
                Move::Undo => {
                    prop_assert_eq!(history.undo().is_some(), current > 0);
                    current = current.saturating_sub(1);
                }
                Move::Redo => {
                    prop_assert_eq!(history.redo().is_some(), current + 1 < models.len());
                    current = (current + 1).min(models.len() - 1);
                }
            }
            models[current].assert_matches(history.current());
        }
    }
}
