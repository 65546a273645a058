use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use stillframe::FileErrorKind::{Invalid, Missing};
use stillframe::{
    Draft, EntityId, Format, GuidPolicy, History, IdPolicy, Instance, Keep, Override, Place,
    Registry, Value, World,
};

use crate::fixtures::{FORMATS, Pos, Target, assert_fails, pos, registry};

pub fn find(world: &World, root: EntityId, name: &str) -> EntityId {
    world
        .subtree(root)
        .find(|&id| world.get::<String>(id).is_some_and(|text| text == name))
        .unwrap()
}

/// A subtree by names, so that an instance reads as its prefab does.
pub fn outline(world: &World, id: EntityId) -> String {
    let name = |id| world.get::<String>(id).map_or("?", String::as_str);
    let at = world.get::<Pos>(id).map_or(String::new(), |pos| format!("@{},{}", pos.x, pos.y));
    let target =
        world.get::<Target>(id).map_or(String::new(), |target| format!(">{}", name(target.0)));
    let children = Vec::from_iter(world.children(id).map(|child| outline(world, child)));
    let children =
        if children.is_empty() { String::new() } else { format!("({})", children.join(" ")) };
    format!("{}{at}{target}{children}", name(id))
}

pub fn add(draft: &mut Draft, parent: EntityId, name: &str) -> EntityId {
    draft.spawn_child(parent, (name.to_owned(),)).unwrap()
}

/// A prefab and its root, and a level with one instance and its root.
pub fn car() -> (Draft, EntityId, Draft, EntityId) {
    let mut car = Draft::new();
    let mut level = Draft::new();
    let root = car.spawn(("car".to_owned(), Pos { x: 0.0, y: 0.0 }));
    let [wheel, _] = ["wheel", "seat"].map(|name| add(&mut car, root, name));
    car.set(wheel, Target(root)).unwrap();
    level.spawn_batch([(); 5]);
    registry().set_prefab(&mut level, "car", &car).unwrap();
    let placed = registry().instantiate(&mut level, "car").unwrap();
    assert_eq!(outline(&level, placed), "car@0,0(wheel>car seat)");
    (car, root, level, placed)
}

#[test]
fn an_override_outlasts_a_save_and_a_change_of_that_field_and_the_others_follow() {
    for format in FORMATS {
        let (car, root, mut level, placed) = car();
        level.get_mut::<Pos>(placed).unwrap().x = 5.0;
        let reload = |world: &World| {
            registry().decode(&registry().encode(world, format).unwrap()).unwrap().draft()
        };
        let mut car = reload(&car);
        let mut level = reload(&level);
        car.set(root, Pos { x: 1.0, y: 2.0 }).unwrap();
        registry().set_prefab(&mut level, "car", &car).unwrap();
        assert_eq!(outline(&level, placed), "car@5,2(wheel>car seat)");
        assert_eq!(registry().prefab(&level, "car").unwrap(), *car);
        assert!(
            level.prefab_names().eq(["car"])
                && level.dangling(&registry().id_holders()).unwrap().is_empty()
        );
    }
}

#[test]
fn children_follow_unless_the_instance_has_made_them_its_own() {
    let (mut car, root, mut level, plain) = car();
    let [edited, emptied] = [(); 2].map(|()| registry().instantiate(&mut level, "car").unwrap());
    level.set(find(&level, edited, "seat"), pos(1.0)).unwrap();
    add(&mut level, edited, "flag");
    level.despawn(find(&level, emptied, "wheel")).unwrap();

    let wheel = find(&car, root, "wheel");
    let roof = add(&mut car, root, "roof");
    car.despawn(find(&car, root, "seat")).unwrap();
    car.attach_at(roof, Place::FirstIn(root), Keep::Local).unwrap();
    let nut = add(&mut car, wheel, "nut");
    car.set(roof, Target(nut)).unwrap();
    registry().set_prefab(&mut level, "car", &car).unwrap();

    assert_eq!(outline(&level, plain), "car@0,0(roof>nut wheel>car(nut))");
    assert_eq!(outline(&level, edited), "car@0,0(roof>nut seat@1,0.5 flag wheel>car(nut))");
    assert_eq!(outline(&level, emptied), "car@0,0(roof>?)");
}

#[test]
fn parts_that_refer_to_each_other_go_together() {
    let (mut car, root, mut level, placed) = car();
    let [wheel, seat] = ["wheel", "seat"].map(|name| find(&car, root, name));
    car.set(wheel, Target(seat)).and(car.set(seat, Target(wheel))).unwrap();
    registry().set_prefab(&mut level, "car", &car).unwrap();
    car.retain(|_, id| id == root);
    registry().set_prefab(&mut level, "car", &car).unwrap();
    assert_eq!(outline(&level, placed), "car@0,0");
}

#[test]
fn overrides_are_listed_and_reverted_one_by_one() {
    let (_, _, mut level, placed) = car();
    assert_eq!(registry().overrides(&level, placed).unwrap(), []);
    let wheel = find(&level, placed, "wheel");
    level.set(placed, Pos { x: 1.0, y: 2.0 }).unwrap();
    level.remove::<Target>(wheel).unwrap();
    level.despawn(find(&level, placed, "seat")).unwrap();
    let trailer = add(&mut level, placed, "trailer");
    level.attach(wheel, trailer, Keep::Local).unwrap();

    let kinds =
        registry().overrides(&level, placed).unwrap().into_iter().map(|change| match change {
            Override::Field(field) => {
                format!("{}.{} {:?}", field.component, field.path, field.after)
            }
            other => format!("{other:?}").split(' ').next().unwrap().into(),
        });
    let fields = ["pos.x Some(Float(1.0))", "pos.y Some(Float(2.0))", "target. None"];
    assert!(kinds.eq(["Moved", "Removed", "Added"].into_iter().chain(fields)));

    let is_chosen = |change: &Override| {
        matches!(change, Override::Field(field) if field.path == "y")
            || matches!(change, Override::Added { .. })
    };
    registry().revert(&mut level, placed, is_chosen).unwrap();
    assert_eq!(outline(&level, placed), "car@1,0(wheel)");
    assert_fails(registry().overrides(&level, wheel), Missing, &["not the root"]);
}

#[test]
fn copies_follow_too_in_another_world_and_from_an_old_clipboard() {
    let (mut car, root, mut level, placed) = car();
    let holders = registry().id_holders();
    let clipboard = level.snapshot();
    let mut other = Draft::new();
    let copy = level.copy(Vec::from_iter(level.subtree(placed)), &holders).unwrap().ids[&placed];
    let spare = level
        .copy([find(&level, placed, "seat")], &holders)
        .unwrap()
        .ids
        .into_values()
        .next()
        .unwrap();
    let abroad = other.copy_from(&level, level.subtree(copy), &holders).unwrap().ids[&copy];
    car.set(find(&car, root, "seat"), pos(1.0)).unwrap();
    registry().set_prefab(&mut level, "car", &car).unwrap();
    let pasted =
        level.copy_from_version(&clipboard, clipboard.subtree(placed), &holders).unwrap().ids
            [&placed];
    assert_eq!(registry().overrides(&level, pasted).unwrap(), []);

    for world in [&mut level, &mut other] {
        registry().set_prefab(world, "car", &car).unwrap();
    }
    for (world, id) in [(&level, copy), (&level, pasted), (&other, abroad)] {
        assert_eq!(outline(world, id), outline(&car, root));
    }
    assert!(
        matches!(*registry().overrides(&level, placed).unwrap(), [Override::Added { id, .. }] if id == spare)
    );
}

#[test]
fn an_update_is_undone_like_any_edit_and_can_be_made_again() {
    let (mut car, root, level, placed) = car();
    let mut history = History::new(level.finish());
    for name in ["roof", "horn"] {
        add(&mut car, root, name);
        history.try_edit("Update", |level| registry().set_prefab(level, "car", &car)).unwrap();
        assert_eq!(outline(history.current(), placed), outline(&car, root));
        assert_eq!(
            history.edit("Again", |level| registry().set_prefab(level, "car", &car).unwrap()),
            None
        );
        assert_eq!(outline(history.undo().unwrap(), placed), "car@0,0(wheel>car seat)");
    }
}

#[test]
fn an_instance_that_a_merge_brings_in_can_still_follow() {
    let (mut car, root, base, _) = car();
    let mut ours = base.snapshot().draft();
    let mut theirs = base.snapshot().draft();
    add(&mut car, root, "roof");
    registry().set_prefab(&mut ours, "car", &car).unwrap();
    registry().instantiate(&mut theirs, "car").unwrap();
    let by_field = registry().merge(&base, &ours, &theirs).unwrap();
    for mut merged in [by_field.draft(), World::merge(&base, &ours, &theirs).unwrap().draft()] {
        registry().set_prefab(&mut merged, "car", &car).unwrap();
        let outlines = merged.query::<EntityId>().with::<Instance>().map(|id| outline(&merged, id));
        assert!(outlines.eq([(); 2].map(|()| outline(&car, root))));
    }
}

#[test]
fn a_level_follows_a_prefab_within_a_prefab_within_a_prefab() {
    let (mut car, root, ..) = car();
    let wrap = |name: &str, inner: &str, prefab: &World| {
        let mut outer = Draft::new();
        let top = outer.spawn((name.to_owned(),));
        registry().set_prefab(&mut outer, inner, prefab).unwrap();
        let placed = registry().instantiate(&mut outer, inner).unwrap();
        outer.attach(placed, top, Keep::Local).unwrap();
        (outer, top)
    };
    let (mut garage, top) = wrap("garage", "car", &car);
    garage.get_mut::<Pos>(find(&garage, top, "car")).unwrap().x = 7.0;
    let (street, _) = wrap("street", "garage", &garage);
    let (mut level, town) = wrap("town", "street", &street);

    car.set(root, Pos { x: 1.0, y: 2.0 }).unwrap();
    add(&mut car, root, "roof");
    registry().set_prefab(&mut level, "car", &car).unwrap();
    assert_eq!(outline(&level, town), "town(street(garage(car@7,2(wheel>car seat roof))))");

    let before = level.snapshot();
    assert_fails(
        registry().set_prefab(&mut level, "car", &street),
        Invalid,
        &["\"car\" would contain itself"],
    );
    assert_fails(registry().set_prefab(&mut level, "street", &before), Invalid, &["itself"]);
    assert_fails(registry().set_prefab(&mut level, "none", &World::new()), Invalid, &["0 roots"]);
    assert_fails(registry().instantiate(&mut level, "bus"), Missing, &["no prefab \"bus\""]);
    assert_eq!(*level, before);
}

#[test]
fn unknown_components_follow_by_field_too() {
    let (mut car, root, level, placed) = car();
    let blind = Registry::new();
    let reload = |world: &World| {
        blind.decode(&registry().encode(world, Format::Binary).unwrap()).unwrap().draft()
    };
    let mut level = reload(&level);
    blind.set_field(&mut level, placed, "pos", "x", &5.0).unwrap();
    car.set(root, Pos { x: 1.0, y: 2.0 }).unwrap();
    blind.set_prefab(&mut level, "car", &reload(&car)).unwrap();
    assert_eq!(
        ["x", "y"].map(|path| blind.field(&level, placed, "pos", path).unwrap()),
        [5.0, 2.0].map(Value::Float)
    );
}

#[test]
fn two_branches_that_take_the_same_update_get_each_new_part_once() {
    for (ids, guids) in
        [(IdPolicy::Generational, GuidPolicy::OnDemand), (IdPolicy::Unique, GuidPolicy::Random)]
    {
        let (mut car, root, ..) = car();
        let mut base = World::builder().ids(ids).guids(guids).build().draft();
        registry().set_prefab(&mut base, "car", &car).unwrap();
        let placed = registry().instantiate(&mut base, "car").unwrap();
        let roof = add(&mut car, root, "roof");
        let rack = add(&mut car, roof, "rack");
        car.set(root, Target(rack)).unwrap();
        let [ours, theirs] = [0, 1].map(|earlier| {
            base.snapshot().edit(|draft| {
                draft.spawn_batch(vec![(); earlier]);
                registry().set_prefab(draft, "car", &car).unwrap();
            })
        });
        let merged = registry().merge(&base, &ours, &theirs).unwrap();
        assert_eq!((outline(&merged, placed), merged.len()), (outline(&car, root), 6));
    }
}

#[test]
fn an_override_stays_with_an_inner_part_whose_id_another_copy_of_the_outer_prefab_has_used() {
    let (mut car, root, mut garage, inner) = car();
    garage.retain(|world, id| id == inner || world.parent(id).is_some());
    let mut level = Draft::new();
    registry().set_prefab(&mut level, "garage", &garage).unwrap();
    let placed = registry().instantiate(&mut level, "garage").unwrap();
    add(&mut car, root, "roof");
    registry().set_prefab(&mut level, "car", &car).unwrap();
    level.set(find(&level, placed, "roof"), pos(9.0)).unwrap();

    add(&mut garage, inner, "tarp");
    registry().set_prefab(&mut garage, "car", &car).unwrap();
    registry().set_prefab(&mut level, "garage", &garage).unwrap();
    assert_eq!(outline(&level, placed), "car@0,0(wheel>car seat tarp roof@9,0.5)");

    let pivot = garage.spawn(());
    garage.attach(inner, pivot, Keep::Local).unwrap();
    assert_fails(registry().set_prefab(&mut level, "garage", &garage), Invalid, &["another root"]);
}

fn edit(draft: &mut Draft, root: EntityId, prefix: &str, edits: &[(u8, Index, Index)]) {
    for (count, (kind, a, b)) in edits.iter().enumerate() {
        let ids = Vec::from_iter(draft.subtree(root));
        let [a, b] = [*a.get(&ids), *b.get(&ids)];
        match kind {
            0 => draft.set(a, pos(count as f32)).unwrap(),
            1 => draft.set(a, Target(b)).unwrap(),
            2 => _ = draft.remove::<Pos>(a),
            3 if a != root => draft.despawn(a).unwrap(),
            4 => _ = draft.attach(a, b, Keep::Local),
            5 => _ = draft.attach_at(a, Place::Before(b), Keep::Local),
            _ => _ = add(draft, a, &format!("{prefix}{count}")),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_untouched_instance_is_its_prefab_and_so_is_one_that_is_reverted(
        rounds in vec([(); 2].map(|()| vec((0..8_u8, any::<Index>(), any::<Index>()), 0..8)), 1..4),
    ) {
        let (mut car, root, mut level, untouched) = car();
        let edited = registry().instantiate(&mut level, "car").unwrap();
        for (round, [of_prefab, of_instance]) in rounds.iter().enumerate() {
            edit(&mut car, root, &format!("part{round}."), of_prefab);
            edit(&mut level, edited, "own", of_instance);
            registry().set_prefab(&mut level, "car", &car).unwrap();
            assert_eq!(outline(&level, untouched), outline(&car, root));
            assert_eq!(registry().overrides(&level, untouched).unwrap(), []);
        }
        registry().revert(&mut level, edited, |_| true).unwrap();
        assert_eq!(outline(&level, edited), outline(&car, root));
        assert_eq!(registry().overrides(&level, edited).unwrap(), []);
    }
}

#[test]
fn a_part_that_a_merge_has_brought_in_early_is_not_spawned_again() {
    let mut base = World::builder().ids(IdPolicy::Unique).build().draft();
    let mut level = Draft::new();
    let root = base.spawn(("imp".to_owned(),));
    registry().set_prefab(&mut level, "imp", &base).unwrap();
    let placed = registry().instantiate(&mut level, "imp").unwrap();
    let imps =
        ["wing", "claw"].map(|name| base.snapshot().edit(|draft| _ = add(draft, root, name)));
    let levels = imps.each_ref().map(|imp| {
        level.snapshot().edit(|draft| registry().set_prefab(draft, "imp", imp).unwrap())
    });
    let imp = registry().merge(&base, &imps[0], &imps[1]).unwrap();
    for side in [stillframe::Side::Ours, stillframe::Side::Theirs] {
        let merged = registry().merge_with(&level, &levels[0], &levels[1], |_| Some(side));
        let mut merged = merged.unwrap().draft();
        registry().set_prefab(&mut merged, "imp", &imp).unwrap();
        assert_eq!(outline(&merged, placed), outline(&imp, root));
        assert_eq!(registry().overrides(&merged, placed).unwrap(), []);
    }
}

#[test]
fn an_id_that_leads_nowhere_stays_while_other_fields_follow_or_are_reverted() {
    let blind = Registry::new();
    let mut imp = Draft::new();
    let mut level = Draft::new();
    let root = imp.spawn(());
    let gone = Value::Id(EntityId::custom(3));
    let stats: Value = r#"{"hp": 1, "target": null}"#.parse().unwrap();
    blind.set_component(&mut imp, root, "stats", &stats).unwrap();
    blind.set_prefab(&mut level, "imp", &imp).unwrap();
    let placed = blind.instantiate(&mut level, "imp").unwrap();
    blind.set_field(&mut level, placed, "stats", "target", &gone).unwrap();

    blind.set_field(&mut imp, root, "stats", "hp", &2).unwrap();
    blind.set_prefab(&mut level, "imp", &imp).unwrap();
    blind.set_field(&mut level, placed, "stats", "hp", &9).unwrap();
    assert_eq!(
        blind
            .revert(&mut level, placed, |change| change.to_string().contains("hp: 2 -> 9"))
            .unwrap(),
        1
    );
    let now = blind.field(&level, placed, "stats", "").unwrap();
    assert_eq!(now.to_string(), r#"{"hp": 2, "target": {"$id": "custom:3"}}"#);
    let left = blind.overrides(&level, placed).unwrap();
    assert!(
        matches!(&left[..], [Override::Field(field)] if field.after == Some(gone.clone())),
        "{left:?}"
    );
}
