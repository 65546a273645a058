use stillframe::{Draft, EntityId, Error, World};

use crate::fixtures::{Frozen, Pos, Vel, movers, panic_message};

#[test]
fn a_query_takes_twelve_terms() {
    type Twelve<'a> = (
        EntityId,
        &'a mut u8,
        &'a u16,
        &'a u32,
        &'a u64,
        &'a i8,
        &'a i16,
        &'a i32,
        &'a i64,
        &'a char,
        Option<&'a bool>,
        Option<&'a mut String>,
    );
    let mut draft = Draft::new();
    let id = draft.spawn((1_u8, 2_u16, 3_u32, 4_u64, 5_i8, 6_i16, 7_i32, 8_i64, 'x', true));
    draft.spawn((1_u8,));
    let found: Vec<_> = draft.query_mut::<Twelve<'_>>().collect();
    assert_eq!(found, [(id, &mut 1, &2, &3, &4, &5, &6, &7, &8, &'x', Some(&true), None)]);
}

#[test]
fn a_type_that_the_world_never_held_matches_nothing() {
    let mut draft = movers(3).0.draft();
    assert_eq!(draft.query_mut::<(&Pos, &mut Frozen)>().count(), 0);
    assert_eq!(draft.query::<&Pos>().with::<Frozen>().count(), 0);
    assert_eq!(draft.query::<&Pos>().without::<Frozen>().count(), 3);
    assert_eq!(World::new().query::<Option<&Pos>>().next(), None);
}

#[test]
fn a_filter_may_name_a_type_that_is_written() {
    let (world, ids) = movers(3);
    let mut draft = world.remove::<Vel>(ids[1]).unwrap().draft();
    let with: Vec<_> = draft.query_mut::<(&Pos, Option<&mut Vel>)>().with::<Vel>().collect();
    assert_eq!(with, [(&Pos(0), Some(&mut Vel(1))), (&Pos(2), Some(&mut Vel(1)))]);
    let without: Vec<_> = draft.query_mut::<(&Pos, Option<&mut Vel>)>().without::<Vel>().collect();
    assert_eq!(without, [(&Pos(1), None)]);
}

#[test]
fn aliasing_a_written_type_panics_with_its_name() {
    let mut draft = Draft::new();
    let messages = [
        panic_message(|| draft.query_mut::<(&mut Pos, &Pos)>().count()),
        panic_message(|| draft.query_mut::<(&mut Pos, &Vel, &mut Pos)>().count()),
        panic_message(|| draft.query_mut::<(&Pos, (Option<&mut Pos>,))>().count()),
    ];
    assert!(messages.iter().all(|message| message.contains("fixtures::Pos")), "{messages:?}");
    assert_eq!(movers(1).0.draft().query_mut::<(&Pos, &Pos)>().count(), 1);
}

#[test]
fn items_of_a_mutable_query_can_be_held_together() {
    let mut draft = movers(300).0.draft();
    let mut all: Vec<_> = draft.query_mut::<&mut Pos>().collect();
    let [first, .., last] = &mut all[..] else { panic!("too few items") };
    std::mem::swap(*first, *last);
    assert_eq!(draft.query::<&Pos>().next(), Some(&Pos(299)));
}

#[test]
fn a_pair_is_refused_with_the_cause() {
    let (world, ids) = movers(300);
    let mut draft = world.remove::<Vel>(ids[299]).unwrap().draft();
    let mut refusal = |a, b| draft.query_pair_mut::<&mut Vel>(a, b).unwrap_err();

    assert!(matches!(refusal(ids[0], ids[0]), Error::SameEntity { .. }));
    assert!(matches!(refusal(ids[0], EntityId::DEAD), Error::NoSuchEntity { .. }));
    assert!(matches!(refusal(ids[299], ids[0]), Error::QueryMismatch { id, .. } if id == ids[299]));
    let pair = draft.query_pair_mut::<&mut Pos>(ids[299], ids[0]);
    assert_eq!(pair, Ok((&mut Pos(299), &mut Pos(0))));
}
