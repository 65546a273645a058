//! A history that threads share, and authors who undo their own edits.

use std::sync::Mutex;
use std::thread;

use stillframe::{Conflict, Draft, EntityId, History, IdPolicy, Keep, SharedHistory, Side};

use crate::fixtures::{Pos, Vel, movers, panic_message};

fn shared(count: i32) -> (SharedHistory, Vec<EntityId>) {
    let (world, ids) = movers(count);
    (SharedHistory::new(History::new(world)), ids)
}

fn put(id: EntityId, n: i32) -> impl FnOnce(&mut Draft) {
    move |draft| draft.set(id, Pos(n)).unwrap()
}

fn positions(shared: &SharedHistory) -> Vec<i32> {
    shared.snapshot().query::<&Pos>().map(|pos| pos.0).collect()
}

fn labels(shared: &SharedHistory) -> Vec<String> {
    shared.with_history(|history| history.steps().skip(1).map(|step| step.label().into()).collect())
}

#[test]
fn on_four_threads_each_undo_takes_back_the_last_edit() {
    let shared = SharedHistory::new(History::new(Draft::new().finish()));
    shared.edit("Begin", |draft| draft.set_resource(Vec::<u32>::new()));
    // Each edit checks that it finds the stack that a plain model of the turns so far has.
    let model = Mutex::new(Vec::new());
    let work = |thread: u32| {
        for n in 0..500 {
            shared.edit("Push", |draft| {
                let mut model = model.lock().unwrap();
                assert_eq!(draft.resource(), Some(&*model));
                model.push(thread * 1000 + n);
                draft.set_resource(model.clone());
            });
            if n % 4 > 0 {
                shared.with_history(|history| {
                    assert_eq!(*shared.snapshot(), *history.current());
                    history.undo();
                    model.lock().unwrap().pop();
                });
            }
        }
    };
    thread::scope(|scope| (0..4).for_each(|thread| _ = scope.spawn(move || work(thread))));
    assert_eq!(shared.snapshot().resource::<Vec<u32>>().map(Vec::len), Some(500));
    assert_eq!(shared.snapshot().version(), 1 + 2000 + 1500);
}

#[test]
fn an_edit_that_fails_or_panics_or_changes_nothing_makes_no_step() {
    let (shared, ids) = shared(1);
    let mut author = shared.author();
    let fail = |draft: &mut Draft| {
        put(ids[0], 5)(draft);
        draft.despawn(EntityId::DEAD)
    };
    assert!(shared.try_edit("Fail", fail).is_err() && author.try_edit("Fail", fail).is_err());
    panic_message(|| shared.edit("Panic", |draft| fail(draft).unwrap()));
    panic_message(|| author.edit("Panic", |draft| fail(draft).unwrap()));
    assert!(panic_message(|| shared.edit("Nest", |_| shared.undo())).contains("inside its own"));
    assert_eq!(shared.snapshot().version(), 0);
    shared.edit("Nothing", put(ids[0], 0));
    author.edit("Nothing", put(ids[0], 0));
    assert_eq!((shared.undo(), author.undo(), positions(&shared)), (false, Ok(false), vec![0]));
}

#[test]
fn what_the_history_did_before_a_panic_is_published() {
    let (shared, ids) = shared(1);
    panic_message(|| {
        shared.with_history(|history| {
            history.edit("Move", put(ids[0], 5));
            panic!("planted");
        });
    });
    assert_eq!(positions(&shared), [5]);
    assert!(shared.undo() && positions(&shared) == [0] && shared.redo() && !shared.redo());
}

#[test]
fn a_gesture_neither_swallows_nor_cancels_the_edits_of_others() {
    let (shared, ids) = shared(3);
    let elsewhere =
        |id, n| thread::scope(|scope| _ = scope.spawn(|| shared.edit("Job", put(id, n))));
    let mut author = shared.author();
    shared.with_history(|history| history.begin_gesture("Drag"));
    shared.edit("", put(ids[0], 10));
    elsewhere(ids[1], 11);
    shared.edit("", put(ids[0], 20));
    author.edit("Paint", put(ids[2], 12));
    assert_eq!(positions(&shared), [20, 11, 12]);
    assert_eq!(labels(&shared), ["Job", "Paint", "Drag"]);
    shared.with_history(History::cancel_gesture);
    assert_eq!(positions(&shared), [0, 11, 12]);

    // An edit of the very value that is dragged cuts the gesture in two.
    shared.with_history(|history| history.begin_gesture("Drag"));
    shared.edit("", put(ids[0], 10));
    elsewhere(ids[0], 30);
    shared.edit("", put(ids[0], 40));
    shared.with_history(History::cancel_gesture);
    assert_eq!(positions(&shared), [30, 11, 12]);
    assert_eq!((author.undo(), positions(&shared)), (Ok(true), vec![30, 11, 2]));
}

#[test]
fn an_author_undoes_and_redoes_in_order_among_the_edits_of_others() {
    let (shared, ids) = shared(2);
    let [mut first, mut second] = [(); 2].map(|()| shared.author());
    for n in [10, 20] {
        first.edit(format!("To {n}"), put(ids[0], n));
        second.edit("Other", put(ids[1], n));
    }
    assert_eq!((first.undo_label().as_deref(), first.redo_label()), (Some("To 20"), None));
    assert_eq!([first.undo(), first.undo(), first.undo()], [Ok(true), Ok(true), Ok(false)]);
    assert_eq!((positions(&shared), first.redo_label()), (vec![0, 20], Some("To 10".into())));
    assert_eq!((second.undo(), first.redo()), (Ok(true), Ok(true)));
    assert_eq!(positions(&shared), [10, 10]);
    assert_eq!(labels(&shared)[4..], ["Undo To 20", "Undo To 10", "Undo Other", "To 10"]);
    first.edit("New", put(ids[0], 7));
    assert_eq!((first.redo(), second.redo()), (Ok(false), Ok(true)));
}

#[test]
fn an_undo_that_would_lose_an_edit_is_refused_and_names_the_place() {
    let (shared, ids) = shared(2);
    let mut author = shared.author();
    author.edit("Move both", |draft| ids.iter().for_each(|&id| put(id, 10)(draft)));
    shared.edit("Other", put(ids[1], 20));
    let version = shared.snapshot().version();
    let error = author.undo().unwrap_err();
    assert!(error.to_string().starts_with("cannot undo or redo \"Move both\""), "{error}");
    assert!(error.to_string().ends_with("Pos` of entity 1v0"), "{error}");
    assert!(matches!(error.conflicts(), [Conflict::Component { id, .. }] if *id == ids[1]));
    assert_eq!(shared.snapshot().version(), version);

    assert_eq!(author.undo_with(|_| Some(Side::Ours)), Ok(true));
    assert_eq!(positions(&shared), [0, 20]);
    shared.edit("Other", put(ids[0], 30));
    assert!(author.redo().is_err());
}

#[test]
fn a_spawn_is_not_undone_once_another_has_built_on_it() {
    let builds: [fn(&mut Draft, EntityId); 4] = [
        |draft, id| draft.set(id, Pos(1)).unwrap(),
        |draft, id| draft.set(id, Vel(1)).unwrap(),
        |draft, id| _ = draft.remove::<Pos>(id),
        |draft, id| _ = draft.spawn_child(id, ()),
    ];
    for build in builds {
        let (shared, _) = shared(0);
        let [mut author, mut other] = [(); 2].map(|()| shared.author());
        let id = author.edit("Add", |draft| draft.spawn((Pos(0),)));
        other.edit("Build", |draft| build(draft, id));
        assert_eq!(author.undo().unwrap_err().conflicts()[0].id(), Some(id));
        assert_eq!((other.undo(), author.undo(), shared.snapshot().len()), (Ok(true), Ok(true), 0));
    }
}

#[test]
fn a_deleted_subtree_comes_back_under_its_ids_also_after_a_change_of_policy() {
    let (shared, ids) = shared(3);
    shared.edit("Attach", |draft| draft.attach(ids[1], ids[0], Keep::Local)).unwrap();
    let mut author = shared.author();
    author.edit("Delete", |draft| draft.despawn(ids[0])).unwrap();
    let added = shared.edit("Add", |draft| draft.spawn((Pos(9),)));
    shared.edit("Switch", |draft| draft.set_id_policy(IdPolicy::Generational)).unwrap();
    assert_eq!(author.undo(), Ok(true));
    let world = shared.snapshot();
    assert!(world.parent(ids[1]) == Some(ids[0]) && world.contains(added) && world.len() == 4);
}

#[test]
fn an_author_follows_the_undo_and_the_limits_of_the_whole_history() {
    let (shared, ids) = shared(2);
    let mut author = shared.author();
    author.edit("Kept", put(ids[0], 10));
    author.edit("Abandoned", put(ids[1], 10));
    shared.undo();
    // The same change by another is not the author's to take back.
    shared.edit("Other", put(ids[1], 10));
    assert_eq!((author.undo(), positions(&shared)), (Ok(true), vec![0, 10]));
    shared.undo();
    assert_eq!((author.undo_label().as_deref(), author.redo()), (Some("Kept"), Ok(false)));

    shared.with_history(|history| history.set_step_limit(Some(3)));
    (0..5).for_each(|n| shared.edit("Other", put(ids[1], n)));
    assert_eq!((author.undo(), positions(&shared)), (Ok(false), vec![10, 4]));
}

#[test]
fn two_authors_drag_at_once_and_each_undoes_a_whole_drag() {
    let (shared, ids) = shared(2);
    let [mut first, mut second] = [(); 2].map(|()| shared.author());
    first.edit("Before", put(ids[0], 5));
    first.begin_gesture("Drag");
    second.begin_gesture("Pull");
    for n in 10..100 {
        first.edit("", put(ids[0], n));
        if n % 40 == 0 {
            second.edit("", put(ids[1], n));
        }
    }
    assert_eq!(labels(&shared), ["Before", "Drag", "Pull"]);
    assert_eq!((first.undo(), positions(&shared)), (Ok(true), vec![5, 80]));
    assert_eq!(
        (second.undo(), first.redo(), positions(&shared)),
        (Ok(true), Ok(true), vec![99, 1])
    );
    assert_eq!([first.undo(), first.undo()], [Ok(true), Ok(true)]);
    assert_eq!(positions(&shared), [0, 1]);
}

#[test]
fn an_edit_that_equality_ignores_is_its_authors_own_step() {
    let (shared, _) = shared(0);
    let [mut first, mut second] = [(); 2].map(|()| shared.author());
    shared.edit("Begin", |draft| draft.set_resource(0.0_f32));
    first.edit("Add", |draft| draft.spawn(()));
    second.edit("Negate", |draft| draft.set_resource(-0.0_f32));
    let is_negative = || shared.snapshot().resource::<f32>().unwrap().is_sign_negative();
    assert!(first.undo() == Ok(true) && is_negative());
    assert!(second.undo() == Ok(true) && !is_negative());
    first.edit("Add", |draft| draft.spawn(()));
    shared.edit("Negate", |draft| draft.set_resource(-0.0_f32));
    assert!(first.undo() == Ok(true) && is_negative());
}

#[test]
fn drags_at_once_take_a_step_each_and_push_nothing_out_of_a_limited_history() {
    let (shared, ids) = shared(4);
    shared.with_history(|history| history.set_step_limit(Some(10)));
    let [mut first, mut second, mut third] = [(); 3].map(|()| shared.author());
    third.edit("Before", put(ids[2], 7));
    first.begin_gesture("Drag");
    second.begin_gesture("Pull");
    for n in 1..=120 {
        first.edit("", put(ids[0], n));
        second.edit("", put(ids[1], n));
    }
    // The gesture that began last ends first, and its author goes on.
    second.end_gesture();
    second.edit("After", put(ids[1], 5));
    first.edit("", put(ids[0], 200));
    first.end_gesture();
    assert_eq!(labels(&shared), ["Before", "Pull", "After", "Drag"]);
    assert_eq!([first.undo(), second.undo(), third.undo()], [Ok(true), Ok(true), Ok(true)]);
    assert_eq!(positions(&shared), [0, 120, 2, 3]);
}

#[test]
fn only_where_a_drag_ended_counts_as_its_edit() {
    let drag = |path: &[i32]| {
        let (shared, ids) = shared(2);
        let mut author = shared.author();
        author.begin_gesture("Drag");
        for &n in path {
            author.edit("", put(ids[0], n));
            shared.edit("Beside", put(ids[1], 100 + n));
        }
        author.end_gesture();
        shared.edit("Other", put(ids[0], 2));
        (author.undo().is_ok(), positions(&shared)[0])
    };
    assert_eq!(drag(&[1, 2, 3]), (false, 2), "it passed through the other's value");
    assert_eq!(drag(&[1, 0]), (true, 2), "it came back, so there is nothing to undo");
}

#[test]
fn an_edit_that_takes_back_a_part_of_a_gesture_cuts_it() {
    let (shared, _) = shared(1);
    let mut author = shared.author();
    shared.with_history(|history| history.begin_gesture("Paint"));
    shared.edit("", |draft| draft.spawn_batch([(Pos(1),), (Pos(2),)]));
    author.edit("Clear", |draft| draft.retain(|_, _| false));
    shared.with_history(History::end_gesture);
    assert_eq!(labels(&shared), ["Paint", "Clear"]);
    assert_eq!((author.undo(), positions(&shared)), (Ok(true), vec![0, 1, 2]));
}

#[test]
fn a_thread_cancels_only_its_own_gesture() {
    let (shared, ids) = shared(3);
    let elsewhere = |f: &(dyn Fn(&mut History) + Sync)| {
        thread::scope(|scope| _ = scope.spawn(|| shared.with_history(f)));
    };
    shared.with_history(|history| history.begin_gesture("Drag"));
    shared.edit("", put(ids[0], 10));
    elsewhere(&History::cancel_gesture);
    elsewhere(&|history| _ = history.edit("Job", put(ids[1], 11)));
    shared.edit("", put(ids[0], 20));
    shared.with_history(History::cancel_gesture);
    assert_eq!(positions(&shared), [10, 11, 2]);

    shared.with_history(|history| history.begin_gesture("Drag"));
    elsewhere(&|history| {
        history.begin_gesture("Pull");
        history.edit("", put(ids[2], 12));
    });
    shared.with_history(History::cancel_gesture);
    assert_eq!(positions(&shared), [10, 11, 12]);
}

#[test]
fn a_cancelled_gesture_leaves_no_step_and_a_dropped_author_ends_its_own() {
    let (shared, ids) = shared(3);
    let [mut first, mut second] = [(); 2].map(|()| shared.author());
    first.edit("Before", put(ids[0], 5));
    first.begin_gesture("Nothing");
    assert_eq!((first.cancel_gesture(), positions(&shared)), (Ok(()), vec![5, 1, 2]));
    first.begin_gesture("Drag");
    second.begin_gesture("Pull");
    first.edit("", |draft| draft.spawn((Pos(9),)));
    second.edit("", put(ids[1], 11));
    assert_eq!((first.cancel_gesture(), positions(&shared)), (Ok(()), vec![5, 11, 2]));
    drop(second);
    let pull = shared.with_history(|history| history.revision());
    shared.edit("After", put(ids[2], 12));
    assert_eq!(labels(&shared), ["Before", "Pull", "After"]);
    assert!(shared.undo() && shared.with_history(|history| history.revision()) == pull);
}

#[test]
fn an_author_undoes_and_redoes_a_change_of_id_policy() {
    let (shared, _) = shared(1);
    let policy = || shared.snapshot().id_policy();
    let mut author = shared.author();
    author.edit("Switch", |draft| draft.set_id_policy(IdPolicy::Generational)).unwrap();
    assert_eq!((author.undo(), policy()), (Ok(true), IdPolicy::ByKind));
    assert_eq!((author.redo(), policy()), (Ok(true), IdPolicy::Generational));
}
