//! Edits that `==` does not see.

use stillframe::{Draft, EntityId, History, World};

/// Equal in any order, as an `IndexMap` is.
#[derive(Clone, Debug)]
struct Layers(Vec<u8>);

impl PartialEq for Layers {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.iter().all(|item| other.0.contains(item))
    }
}

fn start() -> (World, [EntityId; 2]) {
    let mut draft = Draft::new();
    draft.set_resource(0.0_f64);
    let ids = [(); 2].map(|()| draft.spawn((0.0_f32, Layers(vec![1, 2]))));
    (draft.finish(), ids)
}

fn edit(draft: &mut Draft, id: EntityId) {
    draft.set_resource(-0.0_f64);
    draft.set_all(id, (-0.0_f32, Layers(vec![2, 1]))).unwrap();
}

fn is_edited(world: &World, id: EntityId) -> [bool; 3] {
    let (x, layers) = world.query_one::<(&f32, &Layers)>(id).unwrap();
    [world.resource::<f64>().unwrap().is_sign_negative(), x.is_sign_negative(), layers.0 == [2, 1]]
}

#[test]
fn a_history_keeps_them_through_undo_and_redo_without_a_step() {
    let (world, [id, _]) = start();
    let mut history = History::new(World::new());
    history.set_byte_limit(Some(usize::MAX));
    history.commit("Start", world.clone());
    let step = history.edit("Reorder", |draft| {
        edit(draft, id);
        let brief = draft.spawn(());
        draft.despawn(brief).unwrap();
    });
    assert_eq!((step, is_edited(history.current(), id)), (None, [true; 3]));
    assert!(history.current().issues_same_ids(&world));
    history.undo();
    assert_eq!(is_edited(history.redo().unwrap(), id), [true; 3]);
}

#[test]
fn a_gesture_keeps_them_unless_it_is_cancelled() {
    for (commits, keeps) in [(false, false), (false, true), (true, false), (true, true)] {
        let (world, [id, _]) = start();
        let mut history = History::new(world);
        history.begin_gesture("Drag");
        if commits {
            history.edit("", |draft| draft.set(id, 5.0_f32).unwrap());
        }
        history.edit("", |draft| edit(draft, id));
        if keeps {
            assert_eq!(history.end_gesture(), None);
        } else {
            history.cancel_gesture();
        }
        assert_eq!(is_edited(history.current(), id), [keeps; 3]);
        assert_eq!(is_edited(history.jump(history.revision()).unwrap(), id), [keeps; 3]);
    }
}

#[test]
fn a_merge_has_those_of_either_side() {
    let (base, [id, neighbour]) = start();
    let edited = base.edit(|draft| edit(draft, id));
    let beside = base.set(neighbour, 7.0_f32).unwrap();
    let unshared = start().0.set(neighbour, 7.0_f32).unwrap();
    for other in [&base, &beside, &unshared] {
        for [ours, theirs] in [[&edited, other], [other, &edited]] {
            let merged = World::merge(&base, ours, theirs).unwrap();
            assert_eq!((is_edited(&merged, id), &merged), ([true; 3], other));
        }
    }
}

#[test]
fn they_give_way_to_a_change_without_a_conflict() {
    let (base, [id, _]) = start();
    let edited = base.edit(|draft| edit(draft, id));
    let changed = base.set(id, 7.0_f32).unwrap();
    for [ours, theirs] in [[&edited, &changed], [&changed, &edited]] {
        let merged = World::merge(&base, ours, theirs).unwrap();
        assert_eq!((merged.get(id), is_edited(&merged, id)), (Some(&7.0_f32), [true, false, true]));
    }
}

#[test]
fn they_leave_a_history_modified_where_writing_the_same_values_does_not() {
    for is_gesture in [false, true] {
        let (world, [id, _]) = start();
        let mut history = History::new(world);
        let mut is_modified_by_edit = || {
            if is_gesture {
                history.begin_gesture("Drag");
            }
            history.edit("Reorder", |draft| edit(draft, id));
            history.end_gesture();
            let is_modified = history.is_modified();
            history.mark_saved(history.revision());
            is_modified
        };
        assert_eq!([is_modified_by_edit(), is_modified_by_edit()], [true, false]);
    }
}

#[test]
fn sharing_equal_values_does_not_undo_them() {
    let mut draft = Draft::new();
    let id = draft.spawn((0.0_f32, vec![0.0_f64]));
    draft.set_resource(0.0_f32);
    let older = draft.snapshot();
    draft.set_all(id, (-0.0_f32, vec![-0.0_f64])).unwrap();
    draft.set_resource(-0.0_f32);
    draft.share_equal::<f32>(&older);
    draft.share_equal::<Vec<f64>>(&older);
    let kept =
        (draft.query_one::<(&f32, &Vec<f64>)>(id).unwrap(), draft.resource::<f32>().unwrap());
    assert_eq!(format!("{kept:?}"), "((-0.0, [-0.0]), -0.0)");

    let older = stillframe::PagedVec::from(vec![0.0_f32; 300]);
    let mut list = older.clone();
    list[200] = -0.0;
    list.share_equal(&older);
    assert!(list[200].is_sign_negative());
}
