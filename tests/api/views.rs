use crate::fixtures::{Frozen, Pos, Vel, movers, panic_message};

#[test]
fn a_view_refuses_a_stale_id_and_writes_only_its_draft() {
    let (world, ids) = movers(300);
    let mut draft = world.draft();
    draft.despawn(ids[0]).unwrap();
    let heir = draft.spawn((Pos(-1),));
    let mut view = draft.view_mut::<Pos>();
    assert_eq!((view.get(ids[0]), view.get(heir)), (None, Some(&Pos(-1))));
    assert_eq!(view.get_mut(ids[0]), None);
    view.get_mut(ids[200]).unwrap().0 = 0;

    assert_eq!(draft.view().get(ids[200]), Some(&Pos(0)));
    assert_eq!(world.view().get(ids[200]), Some(&Pos(200)));
    assert_eq!(world.view::<Frozen>().get(ids[200]), None);
}

#[test]
fn several_views_are_held_together() {
    let (world, ids) = movers(300);
    let mut draft = world.remove::<Vel>(ids[7]).unwrap().draft();
    let (mut positions, velocities, mut frozen) = draft.views::<(&mut Pos, &Vel, &mut Frozen)>();
    for &id in &ids {
        positions.get_mut(id).unwrap().0 += velocities.get(id).map_or(0, |vel| vel.0);
        assert_eq!(frozen.get_mut(id), None);
    }
    assert!(draft.query::<&Pos>().map(|pos| pos.0).eq((0..300).map(|n| n + i32::from(n != 7))));
    assert!(world.query::<&Pos>().map(|pos| pos.0).eq(0..300));
}

#[test]
fn views_that_alias_a_written_type_panic_with_its_name() {
    let (world, ids) = movers(1);
    let mut draft = world.draft();
    let messages = [
        panic_message(|| _ = draft.views::<(&mut Pos, &Pos)>()),
        panic_message(|| _ = draft.views::<(&mut Pos, (&Vel, &mut Pos))>()),
    ];
    assert!(messages.iter().all(|message| message.contains("fixtures::Pos")), "{messages:?}");
    let (a, b) = draft.views::<(&Pos, &Pos)>();
    assert_eq!([a.get(ids[0]), b.get(ids[0])], [Some(&Pos(0)); 2]);
}
