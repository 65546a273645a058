use stillframe::{Keep, Place};

use crate::fixtures::{Frozen, Pos, Vel, movers};

#[test]
fn an_equal_value_or_an_untouched_nan_is_no_change() {
    let (world, ids) = movers(100);
    let world = world.edit(|draft| ids.iter().for_each(|&id| draft.set(id, f32::NAN).unwrap()));
    assert!(world.diff(&world.set(ids[3], Pos(3)).unwrap()).is_empty());
    let diff = world.diff(&world.set(ids[3], 1.0_f32).unwrap());
    assert!(diff.changes::<f32>().map(|change| change.id).eq([ids[3]]));
}

#[test]
fn a_recycled_index_is_a_despawn_and_a_spawn_even_with_the_same_value() {
    let (world, ids) = movers(1);
    let mut draft = world.despawn(ids[0]).unwrap().draft();
    let heir = draft.spawn((Pos(0),));
    let diff = draft.diff(&world);
    assert!(diff.spawned().eq([ids[0]]) && diff.despawned().eq([heir]));
    let changes = diff.changes::<Pos>().map(|change| (change.id, change.before, change.after));
    assert!(changes.eq([(ids[0], None, Some(&Pos(0))), (heir, Some(&Pos(0)), None)]));
}

#[test]
fn a_diff_prints_a_line_for_each_difference() {
    let (world, ids) = movers(3);
    let older = world.edit(|draft| {
        ids[1..].iter().for_each(|&id| draft.attach(id, ids[0], Keep::Local).unwrap());
    });
    let newer = older.edit(|draft| {
        draft.attach_at(ids[2], Place::FirstIn(ids[0]), Keep::Local).unwrap();
        draft.set(ids[1], Pos(7)).unwrap();
        draft.spawn_child(ids[1], (Frozen,)).unwrap();
        draft.set_resource(9_u8);
    });
    let expected = "0v0 children reordered
1v0 api::fixtures::Pos: Pos(1) -> Pos(7)
3v0 spawned
3v0 parent: (none) -> 1v0
3v0 api::fixtures::Frozen: (none) -> Frozen
resource u8: (none) -> 9
";
    assert_eq!(older.diff(&newer).to_string(), expected);
}

#[test]
fn a_tuple_that_only_one_world_has_as_a_component_is_no_mistake() {
    let (older, ids) = movers(1);
    let older =
        older.edit(|draft| draft.set_resource(Pos(0))).edit(|draft| draft.set_resource(Vel(0)));
    let mut newer = older.draft();
    newer.set_all(ids[0], ((Pos(1), Vel(1)),)).unwrap();
    newer.set_resource((Pos(1), Vel(1)));
    let diff = older.diff(&newer);
    assert_eq!(diff.changes::<(Pos, Vel)>().count(), 1);
    assert_eq!(diff.resource(), Some((None, Some(&(Pos(1), Vel(1))))));
}
