use stillframe::{History, World};

use crate::fixtures::{Pos, counted, on_small_stack};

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

#[test]
fn a_drag_is_one_step_and_undoing_it_is_clean() {
    let mut history = History::new(counted(0));
    history.begin_gesture("Drag");
    let revisions: Vec<_> = (1..=100).map(|x| history.commit("", counted(x))).collect();
    assert_eq!(history.end_gesture(), Some(revisions[99]));
    assert_eq!((history.steps().len(), history.undo_label()), (2, Some("Drag")));
    assert_eq!(history.undo(), Some(&counted(0)));
    assert!(!history.is_modified());
    assert_eq!(history.redo(), Some(&counted(100)));

    history.mark_saved(revisions[50]);
    assert!(history.is_modified(), "an autosave caught the middle of the drag");
    history.mark_saved(history.revision());
    history.undo();
    history.commit("Another", counted(7));
    assert!(history.is_modified());
}

#[test]
fn a_gesture_can_be_cancelled_under_any_limit_and_undo_ends_it() {
    let mut history = History::new(counted(0));
    history.begin_gesture("Drag");
    history.commit("", counted(1));
    assert_eq!(history.undo(), Some(&counted(0)));
    assert_eq!(history.redo_label(), Some("Drag"));

    history.set_byte_limit(Some(0));
    history.begin_gesture("Drag");
    history.commit("", counted(2));
    history.cancel_gesture();
    assert_eq!((history.current(), history.steps().len()), (&counted(0), 1));
}

#[test]
fn an_edit_that_fails_or_changes_nothing_leaves_no_step() {
    let mut history = History::with_value(counted(0), "first selection");
    assert_eq!(history.edit("Same", |draft| draft.set_resource(0_u32)), None);
    let failed = history.try_edit("Fails", |draft| {
        draft.set_resource(1_u32);
        Err::<(), _>("no")
    });
    assert_eq!((failed, history.steps().len()), (Err("no"), 1));

    history.edit("Count", |draft| draft.set_resource(1_u32)).unwrap();
    *history.value_mut() = "second selection";
    history.undo();
    assert_eq!((*history.value(), history.is_modified()), ("first selection", false));
}

#[test]
fn a_million_steps_need_no_deep_stack() {
    on_small_stack(|| {
        let mut history = History::new(counted(0));
        let start = history.revision();
        (1..1_000_000).for_each(|n| _ = history.commit("", counted(n)));
        assert_eq!(history.jump(start), Some(&counted(0)));
    });
}

#[test]
fn an_edit_hands_back_what_it_made() {
    let mut history = History::new(World::new());
    let (revision, id) = history.try_edit("Add", |draft| draft.try_spawn(())).unwrap();
    assert!(revision == Some(history.revision()) && history.current().contains(id));
}

#[test]
fn a_revision_of_another_history_names_no_step_here() {
    let mut closed = History::new(counted(0));
    let mut open = History::new(counted(0));
    let late_autosave = closed.commit("", counted(1));
    open.commit("", counted(2));
    open.mark_saved(late_autosave);
    assert!(open.is_modified() && open.jump(late_autosave).is_none());
}
