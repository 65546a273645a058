use stillframe::{History, World};

use crate::fixtures::Pos;

fn counted(n: u32) -> World {
    World::new().edit(|draft| draft.set_resource(n))
}

#[test]
fn an_undone_entity_returns_with_its_id_and_no_other_takes_it() {
    let mut history = History::new(World::new());
    let mut draft = history.current().draft();
    let e = draft.spawn((Pos(0),));
    history.commit("Spawn", draft.finish());
    history.commit("Move", history.current().set(e, Pos(1)).unwrap());

    history.undo();
    assert!(history.undo().unwrap().is_empty());
    history.redo();
    assert_eq!(history.redo().unwrap().get(e), Some(&Pos(1)));

    history.undo();
    let mut draft = history.undo().unwrap().draft();
    let f = draft.spawn((Pos(2),));
    history.commit("Spawn another", draft.finish());
    assert_ne!(e, f);
    assert_eq!(history.current().get::<Pos>(e), None);
    assert_eq!(history.redo(), None);
}

#[test]
fn a_step_limit_drops_the_oldest_steps() {
    let mut history = History::new(counted(0));
    history.set_step_limit(Some(2));
    for n in 1..=5 {
        history.commit(format!("Count to {n}"), counted(n));
    }
    assert_eq!(history.undo(), Some(&counted(4)));
    assert_eq!(
        (history.undo_label(), history.redo_label()),
        (Some("Count to 4"), Some("Count to 5"))
    );
    assert_eq!(history.undo(), Some(&counted(3)));
    assert_eq!(history.undo(), None);

    history.set_step_limit(Some(0));
    assert_eq!(history.redo(), None);
    assert_eq!(history.current(), &counted(3));
}
