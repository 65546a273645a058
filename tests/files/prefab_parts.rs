//! A part is there once, and stays the same entity, while it comes, goes and moves in its prefab.

use stillframe::{
    Choice, Draft, EntityId, GuidPolicy, History, IdPolicy, Instance, Keep, Place, Side, Value,
    World,
};

use crate::fixtures::{Pos, Target, registry};
use crate::prefabs::{add, find, outline};

/// A level that has one instance of the prefab `root(a(b) c d)`.
#[derive(Clone)]
struct Level {
    prefab: Draft,
    draft: Draft,
    placed: EntityId,
}

impl Level {
    fn new(mut draft: Draft) -> Self {
        let mut prefab = editor();
        let root = prefab.spawn(("root".to_owned(),));
        let [a, ..] = ["a", "c", "d"].map(|name| add(&mut prefab, root, name));
        add(&mut prefab, a, "b");
        registry().set_prefab(&mut draft, "it", &prefab).unwrap();
        let placed = registry().instantiate(&mut draft, "it").unwrap();
        Self { prefab, draft, placed }
    }

    /// Makes an edit of the prefab, which the level then follows.
    fn in_prefab(mut self, edit: impl FnOnce(&mut Draft, EntityId)) -> Self {
        let root = self.prefab.roots().next().unwrap();
        edit(&mut self.prefab, root);
        registry().set_prefab(&mut self.draft, "it", &self.prefab).unwrap();
        self
    }

    fn in_instance(mut self, edit: impl FnOnce(&mut Draft, EntityId)) -> Self {
        edit(&mut self.draft, self.placed);
        self
    }

    fn with_prefab_of(self, other: &Self) -> Self {
        self.in_prefab(|prefab, _| *prefab = other.prefab.clone())
    }

    #[track_caller]
    fn is(self, expected: &str, overrides: usize) -> Self {
        assert_eq!(outline(&self.draft, self.placed), expected);
        let listed = registry().overrides(&self.draft, self.placed).unwrap();
        assert_eq!(listed.len(), overrides, "{listed:?}");
        self
    }
}

fn editor() -> Draft {
    History::new(World::new()).current().draft()
}

/// An empty level for each way of issuing ids.
fn empty_levels() -> [Draft; 4] {
    let with_guids = World::builder().guids(GuidPolicy::Random).build();
    let packed = World::builder().ids(IdPolicy::Packed24x8).build();
    [editor(), History::new(with_guids).current().draft(), Draft::new(), packed.draft()]
}

fn despawn(name: &str) -> impl FnOnce(&mut Draft, EntityId) {
    move |draft, root| draft.despawn(find(draft, root, name)).unwrap()
}

fn attach(name: &str, parent: &str) -> impl FnOnce(&mut Draft, EntityId) {
    move |draft, root| {
        draft.attach(find(draft, root, name), find(draft, root, parent), Keep::Local).unwrap();
    }
}

fn spawn(name: &str, parent: &str) -> impl FnOnce(&mut Draft, EntityId) {
    move |draft, root| _ = add(draft, find(draft, root, parent), name)
}

fn place(name: &str, x: f32) -> impl FnOnce(&mut Draft, EntityId) {
    move |draft, root| draft.set(find(draft, root, name), Pos { x, y: 0.0 }).unwrap()
}

fn aim(name: &str, target: &str) -> impl FnOnce(&mut Draft, EntityId) {
    move |draft, root| {
        draft.set(find(draft, root, name), Target(find(draft, root, target))).unwrap();
    }
}

fn revert(draft: &mut Draft, root: EntityId) {
    registry().revert(draft, root, |_| true).unwrap();
}

#[test]
fn a_part_that_the_prefab_loses_and_gets_back_is_the_same_entity() {
    for draft in empty_levels().into_iter().take(2) {
        let before = Level::new(draft).in_instance(aim("d", "c"));
        let mut lost = before.clone().in_prefab(despawn("c"));
        let holders = registry().id_holders();
        let copied = lost.draft.copy(Vec::from_iter(lost.draft.ids()), &holders).unwrap();
        let copy = copied.ids[&lost.placed];

        let back = lost.with_prefab_of(&before).is("root(a(b) c d>c)", 1);
        let c = find(&before.draft, before.placed, "c");
        assert_eq!(back.draft.entity(c), before.draft.entity(c));
        assert_eq!(back.draft.parent(c), Some(back.placed));
        assert_eq!(back.draft.subtree(copy).count(), 5);
    }
}

#[test]
fn a_part_that_has_come_back_on_one_side_takes_the_edit_of_the_other() {
    for draft in empty_levels() {
        let base = Level::new(draft).in_instance(aim("d", "c"));
        let edited = base.clone().in_instance(place("c", 9.0));
        let by_the_prefab = base.clone().in_prefab(despawn("c")).with_prefab_of(&base);
        let by_a_revert = base.clone().in_instance(despawn("c")).in_instance(revert);
        let by_a_revert = by_a_revert.in_instance(aim("d", "c"));
        for side in [by_the_prefab, by_a_revert] {
            for [ours, theirs] in [[&side, &edited], [&edited, &side]] {
                let merged = registry().merge(&base.draft, &ours.draft, &theirs.draft).unwrap();
                assert_eq!(outline(&merged, base.placed), "root(a(b) c@9,0 d>c)");
            }
        }
    }
}

#[test]
fn a_part_that_one_side_removes_from_the_prefab_and_the_other_changes_is_one_conflict() {
    for draft in empty_levels() {
        let base = Level::new(draft);
        // Where ids are counted, this spawn takes the index of the part.
        let ours = base.clone().in_prefab(despawn("c")).in_instance(spawn("e", "d"));
        let theirs = base.clone().in_prefab(aim("c", "d")).in_instance(place("c", 9.0));
        let [base_world, ours, theirs] = [&base, &ours, &theirs].map(|level| &*level.draft);
        let open = registry().merge_leaving_conflicts(base_world, ours, theirs).unwrap();
        assert_eq!(open.open_conflicts().count(), 1);

        let mut settled = open.draft();
        registry().settle(&mut settled, [1], Choice::Theirs).unwrap();
        let at_once = registry().merge_with(base_world, ours, theirs, |_| Some(Side::Theirs));
        for world in [settled.finish(), at_once.unwrap()] {
            assert_eq!(outline(&world, base.placed), "root(a(b) c@9,0>d d(e))");
        }
        let mut settled = open.draft();
        registry().settle(&mut settled, [1], Choice::Ours).unwrap();
        assert_eq!(outline(&settled, base.placed), "root(a(b) c@9,0>d d(e))");
    }
}

#[test]
fn a_new_part_does_not_conflict_with_the_removal_of_its_parent() {
    for draft in empty_levels() {
        let base = Level::new(draft);
        let grown = base.clone().in_prefab(spawn("e", "c"));
        let cut = base.clone().in_instance(despawn("c"));
        for [ours, theirs] in [[&grown, &cut], [&cut, &grown]] {
            let merged = registry().merge(&base.draft, &ours.draft, &theirs.draft).unwrap();
            assert_eq!(outline(&merged, base.placed), "root(a(b) d)");
        }
    }
}

#[test]
fn a_part_that_the_prefab_moves_through_a_removed_one_follows_again() {
    let left = Level::new(editor()).in_instance(despawn("a")).in_prefab(attach("c", "a"));
    let left = left.is("root(c d)", 1).in_prefab(attach("c", "b"));
    left.clone().in_prefab(attach("c", "d")).is("root(d(c))", 1);
    left.clone().in_prefab(despawn("c")).is("root(d)", 1);
    left.clone().in_instance(revert).is("root(a(b(c)) d)", 0);
    left.in_instance(attach("c", "d")).in_prefab(attach("c", "root")).is("root(d(c))", 2);
}

#[test]
fn a_part_that_was_taken_out_of_a_removed_one_stays_where_it_was_put() {
    let level = Level::new(editor()).in_instance(attach("b", "c")).in_instance(despawn("a"));
    let level = level.in_prefab(attach("b", "c")).in_prefab(attach("b", "d"));
    level.is("root(c(b) d)", 2);
}

#[test]
fn a_part_that_was_added_under_a_removed_one_appears_when_it_moves_out() {
    let level = Level::new(editor()).in_instance(despawn("a"));
    let level = level.in_prefab(spawn("e", "a")).in_prefab(spawn("f", "e"));
    let level = level.in_prefab(aim("d", "f")).in_prefab(place("f", 1.0)).is("root(c d>?)", 1);
    level.in_prefab(attach("e", "c")).is("root(c(e(f@1,0)) d>f)", 1);
}

#[test]
fn a_nested_part_keeps_its_overrides_when_it_is_moved_out_or_its_instance_is_unpacked() {
    type Edit = fn(&mut Draft, [EntityId; 3]);
    let cases: [(Edit, &str); 3] = [
        (|outer, [_, nested, _]| _ = outer.remove::<Instance>(nested), "top(root(a c@9,0 d))"),
        (
            |outer, [top, _, c]| outer.attach_at(c, Place::FirstIn(top), Keep::Local).unwrap(),
            "top(c@9,0 root(a d))",
        ),
        (|outer, [top, _, c]| outer.attach(c, top, Keep::Local).unwrap(), "top(root(a d) c@9,0)"),
    ];
    for (edit, expected) in cases {
        let Level { draft: mut outer, placed: nested, .. } = Level::new(editor());
        let top = outer.spawn(("top".to_owned(),));
        outer.attach(nested, top, Keep::Local).unwrap();
        let mut level = editor();
        registry().set_prefab(&mut level, "outer", &outer).unwrap();
        let placed = registry().instantiate(&mut level, "outer").unwrap();
        place("c", 9.0)(&mut level, placed);
        despawn("b")(&mut level, placed);

        let c = find(&outer, top, "c");
        edit(&mut outer, [top, nested, c]);
        registry().set_prefab(&mut level, "outer", &outer).unwrap();
        assert_eq!(outline(&level, placed), expected);
    }
}

/// In format version 2, a mark did not say whose it was, and a copy kept it.
#[test]
fn an_old_copy_of_a_part_never_takes_its_role() {
    let level = Level::new(editor()).in_instance(|draft, root| {
        let original = find(draft, root, "c");
        let mark = registry().field(draft, original, "stillframe.part", "").unwrap();
        let Value::Map(mut mark) = mark else { panic!("{mark}") };
        mark.retain(|(key, _)| *key != Value::Text("tie".into()));
        for id in [original, add(draft, root, "copy")] {
            registry()
                .set_component(draft, id, "stillframe.part", &Value::Map(mark.clone()))
                .unwrap();
        }
    });
    let level = level.in_prefab(place("c", 1.0)).in_instance(|draft, root| {
        draft.attach_at(find(draft, root, "copy"), Place::FirstIn(root), Keep::Local).unwrap();
    });
    level.in_prefab(place("c", 2.0)).is("root(copy a(b) c@2,0 d)", 1);
}

#[test]
fn an_unchanged_prefab_changes_nothing_after_an_orphan_is_gone() {
    let level = Level::new(editor()).in_instance(place("c", 9.0)).in_prefab(despawn("c"));
    let level = level.in_instance(despawn("c"));
    assert_eq!(*level.clone().in_prefab(|_, _| {}).draft, *level.draft);
}
