use stillframe::{
    Draft, Entity, EntityId, Error, History, Lookup, Neighbours, Reader, Snapshot, SpatialIndex,
    Store, ValueIndex, World,
};

use crate::fixtures::{Frozen, Pos, Vel, counted, movers, on_small_stack, panic_message};

#[test]
fn every_handle_crosses_threads() {
    fn crosses<T: Send + Sync + 'static>() {}
    let _ = crosses::<(Entity, World, Draft, Store, Reader, Snapshot, History, Error)>;
    let _ = crosses::<(ValueIndex<Pos, i32>, Lookup<i32>, SpatialIndex<Pos, 2>, Neighbours<2>)>;
    let (world, ids) = movers(2);
    assert_eq!(
        std::thread::spawn(move || world.get(ids[1]).copied()).join().unwrap(),
        Some(Pos(1))
    );
}

#[test]
fn each_edit_of_a_world_gives_a_new_version() -> Result<(), Error> {
    let entity = Entity::new().set(Pos(1));
    let id = entity.id();
    let inserted = World::new().insert(entity.clone())?;
    let added = inserted.add(id, Vel(2))?;
    let set = added.set(id, Pos(3))?;
    let removed = set.remove::<Vel>(id)?;
    let replaced = removed.replace(Entity::with_id(id).set(Frozen))?;

    assert!(replaced.despawn(id)?.is_empty());
    assert_eq!(replaced.entity(id), Some(Entity::with_id(id).set(Frozen)));
    assert_eq!(removed.entity(id), Some(entity.set(Pos(3))));
    assert_eq!(set.entity(id), Some(entity.set_all((Pos(3), Vel(2)))));
    assert_eq!(added.entity(id), Some(entity.set(Vel(2))));
    assert_eq!(inserted.entity(id), Some(entity));
    Ok(())
}

#[test]
fn a_failed_transaction_leaves_the_draft_as_it_was() {
    let (world, ids) = movers(3);
    let mut draft = world.draft();
    let result = draft.try_edit(|draft| {
        draft.despawn(ids[0])?;
        draft.add(ids[1], Pos(9))
    });
    assert!(matches!(result, Err(Error::DuplicateComponent { id, .. }) if id == ids[1]));
    assert_eq!(draft.finish(), world);
}

#[test]
fn entities_come_out_in_id_order_however_they_went_in() {
    let entity = |n| Entity::with_id(EntityId::custom(n)).set(n);
    let mut world: World = [900_000, 3].map(entity).into_iter().collect();
    world.extend([128, 0].map(entity));

    assert!(world.entities().eq([0, 3, 128, 900_000].map(entity)));
    assert!(panic_message(|| world.extend([entity(3)])).contains("custom:3"));
    assert_eq!(world.len(), 4);
}

#[test]
fn retain_decides_on_the_world_as_it_was() {
    let mut draft = movers(10).0.draft();
    draft.retain(|world, id| world.len() == 10 && world.get::<Pos>(id).unwrap().0 % 4 == 0);
    assert!(draft.query::<&Pos>().eq(&[Pos(0), Pos(4), Pos(8)]));
}

#[test]
fn tuples_are_set_and_removed_together() -> Result<(), Error> {
    let mut draft = Draft::new();
    let id = draft.spawn((Pos(0),));
    draft.set_all(id, (Pos(1), Vel(2), Frozen))?;
    draft.remove_all::<(Vel, u8)>(id)?;
    assert_eq!(draft.entity(id), Some(Entity::with_id(id).set_all((Pos(1), Frozen))));
    Ok(())
}

#[test]
fn resources_are_versioned_with_the_world() {
    let first = World::new().edit(|draft| draft.set_resource(vec![1]));
    let mut draft = first.draft();
    draft.resource_mut::<Vec<i32>>().unwrap().push(2);

    assert_ne!(*draft, first);
    assert_eq!(draft.remove_resource(), Some(vec![1, 2]));
    assert_eq!((draft.resource::<Vec<i32>>(), first.resource()), (None, Some(&vec![1])));
}

#[test]
fn an_untouched_nan_in_a_copied_page_is_equal() {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch([(f32::NAN,), (1.0,)]);
    let world = draft.finish();
    assert_eq!(world.set(ids[1], 1.0_f32).unwrap(), world);
    assert_ne!(world.set(ids[0], 1.0_f32).unwrap(), world);
}

#[test]
fn a_debug_text_that_leaves_things_out_hides_no_edit_beside_a_nan() {
    /// Shows so many of its values, or with `{:#?}` all of them if that is any.
    #[derive(Clone, PartialEq)]
    struct Terse<const SHOWN: usize>([f32; 2]);

    impl<const SHOWN: usize> std::fmt::Debug for Terse<SHOWN> {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.0[..if f.alternate() { 2 * SHOWN } else { SHOWN }].fmt(f)
        }
    }

    fn is_change<T: stillframe::Component>(values: [T; 2]) -> bool {
        let [a, b] = values.map(|value| World::new().edit(|draft| _ = draft.spawn((value,))));
        a != b
    }

    assert!(is_change([1.0, 2.0].map(|x| Terse::<0>([f32::NAN, x]))));
    assert!(is_change([1.0, 2.0].map(|x| Terse::<1>([f32::NAN, x]))));
    assert!(!is_change([1.0, 1.0].map(|x| Terse::<1>([f32::NAN, x]))));
    let shared = stillframe::Opaque::new(1);
    assert!(is_change(
        [shared.clone(), stillframe::Opaque::new(2)].map(|opaque| (f32::NAN, opaque))
    ));
    assert!(!is_change([shared.clone(), shared].map(|opaque| (f32::NAN, opaque))));
}

#[test]
fn debug_is_short_for_a_million_entities() {
    let text = format!("{:?}", movers(1_000_000).0);
    assert!(text.len() < 1000, "{text}");
    assert!(text.contains("Pos\": 1000000") && text.contains("and 999992 more"), "{text}");
}

#[test]
fn asking_for_a_reference_type_gives_advice() {
    let (world, ids) = movers(1);
    let messages = [
        panic_message(|| world.get::<&Pos>(ids[0]).is_some()),
        panic_message(|| world.draft().get_mut::<&Pos>(ids[0]).is_some()),
        panic_message(|| world.entity(ids[0]).unwrap().has::<&Pos>()),
        panic_message(|| world.query::<&Pos>().without::<&Vel>().count()),
        panic_message(|| world.draft().query_mut::<&mut Pos>().without::<&Vel>().count()),
        panic_message(|| world.draft().query_mut::<&mut Pos>().with::<&Pos>().count()),
    ];
    assert!(messages.iter().all(|message| message.contains("leave out the `&`")));
    assert_eq!(world.get::<&str>(ids[0]), None);
    assert_eq!(world.entity(ids[0]).unwrap().add::<&Pos>(&Pos(0)).unwrap().len(), 3);
}

#[test]
fn asking_for_a_tuple_of_stored_types_gives_advice() {
    let (world, ids) = movers(1);
    let messages = [
        panic_message(|| world.get::<(&Pos, &Vel)>(ids[0]).is_some()),
        panic_message(|| world.draft().remove::<(Pos, Vel)>(ids[0]).is_ok()),
        panic_message(|| world.draft().query_mut::<&mut Pos>().without::<(Pos, Vel)>().count()),
    ];
    assert!(messages.iter().all(|message| message.contains("one type at a time")));

    let world = world.edit(|draft| draft.set_all(ids[0], (1_u8, 2_u16)).unwrap());
    assert!(!world.has::<(Pos, Pos)>(ids[0]) && !world.has::<(u8, u16)>(ids[0]));
}

#[test]
fn a_tuple_gives_advice_though_only_one_member_is_there_or_a_member_is_generic() {
    let (world, ids) = movers(1);
    type Table = std::collections::BTreeMap<u8, u8>;
    let messages = [
        panic_message(|| world.query::<&Pos>().without::<(Vel, crate::fixtures::Frozen)>().count()),
        panic_message(|| world.has::<(Table, Pos)>(ids[0])),
        panic_message(|| world.has::<(Option<&Pos>,)>(ids[0])),
        panic_message(|| world.draft().query_mut::<&mut (Pos, Vel)>().count()),
    ];
    assert!(messages.iter().all(|message| message.contains("one type at a time")));
}

#[test]
fn setting_a_tuple_of_components_gives_advice_unless_it_is_a_component_already() {
    let mut draft = Draft::new();
    let id = draft.spawn(());
    let messages = [
        panic_message(|| draft.snapshot().set(id, (Pos(0), Vel(0))).is_ok()),
        panic_message(|| draft.snapshot().add(id, (Pos(0),)).is_ok()),
        panic_message(|| draft.snapshot().set(id, (Pos(0), "orc")).is_ok()),
        panic_message(|| stillframe::Entity::new().set((Pos(0), Vel(0))).len()),
    ];
    assert!(messages.iter().all(|message| message.contains("call `set_all`")));

    draft.set(id, (1_u8, 2.0_f32)).and(draft.set(id, (Pos(1), Pos(2)))).unwrap();
    draft.set_all(id, ((Pos(0), Vel(0)),)).unwrap();
    draft.set(id, (Pos(3), Vel(4))).unwrap();
    assert_eq!(draft.get(id), Some(&(Pos(3), Vel(4))));
}

#[test]
fn a_resource_that_is_set_while_it_is_lent_stays_and_is_reported() {
    let mut draft = Draft::new();
    draft.set_resource(Pos(1));
    let lent = draft.lend_resource(|draft, _: &mut Pos| draft.set_resource(Pos(2)));
    assert!(matches!(lent, Err(stillframe::Error::ResourceSetWhileLent { .. })));
    assert_eq!(draft.resource(), Some(&Pos(2)));
}

#[test]
fn full_pages_of_large_components_fit_a_small_stack() {
    on_small_stack(|| {
        let mut draft = Draft::new();
        let ids = draft.spawn_batch((0..300).map(|_| ([1_u8; 128], [1_u8; 8192])));
        let before = draft.snapshot();
        for (small, large) in draft.query_mut::<(&mut [u8; 128], &mut [u8; 8192])>() {
            (small[0], large[0]) = (2, 2);
        }
        let first = |world: &World| world.get::<[u8; 8192]>(ids[299]).unwrap()[0];
        assert_eq!((first(&before), first(&draft)), (1, 2));
    });
}

#[test]
fn a_despawn_leaves_no_value_behind_among_many_types() {
    #[derive(Clone, Debug, PartialEq)]
    struct Nth<const TENS: u8, const ONES: u8>;

    macro_rules! setters {
        ($($tens:literal)*) => { [$(setters!(@ $tens: 0 1 2 3 4 5 6 7 8 9)),*].concat() };
        (@ $tens:literal: $($ones:literal)*) => {
            [$((|draft, id| draft.set(id, Nth::<$tens, $ones>).unwrap()) as fn(&mut Draft, EntityId)),*]
        };
    }
    let setters = setters!(0 1 2 3);
    let mut draft = Draft::new();
    let keeper = draft.spawn(());
    setters.iter().for_each(|set| set(&mut draft, keeper));
    let kept = draft.snapshot();

    for stride in 1..setters.len() {
        // Each takes the last one's index, and would show what that left.
        let id = draft.spawn(());
        assert_eq!(draft.entity(id), Some(Entity::with_id(id)));
        setters.iter().rev().step_by(stride).for_each(|set| set(&mut draft, id));
        draft.despawn(id).unwrap();
        assert_eq!(*draft, kept);
    }
}

#[test]
fn a_batch_with_a_dead_id_sets_nothing() {
    let (world, ids) = movers(2);
    let mut draft = world.draft();
    let error = draft.set_batch([ids[0], EntityId::DEAD].map(|id| (id, (Pos(9),)))).unwrap_err();
    assert!(matches!(error, Error::NoSuchEntity { .. }) && *draft == world);

    draft.set_batch([(ids[1], (Pos(7),)), (ids[0], (Pos(8),)), (ids[1], (Pos(9),))]).unwrap();
    assert!(draft.query::<&Pos>().eq(&[Pos(8), Pos(9)]));
}

#[test]
fn a_lent_resource_is_away_meanwhile_and_comes_back_even_after_a_panic() {
    let world = counted(1);
    let mut draft = world.draft();
    let lend = |draft: &mut Draft, count: &mut u32| {
        *count += 1;
        let error = draft.lend_resource(|_, _: &mut u32| ()).unwrap_err();
        panic!("{error}")
    };
    assert!(panic_message(|| draft.lend_resource(lend)).contains("no resource of type `u32`"));
    assert_eq!([&world, &draft].map(World::resource::<u32>), [Some(&1), Some(&2)]);
}

#[test]
fn resources_are_listed_by_name_with_their_values() {
    let world = counted(1).edit(|draft| draft.set_resource('c'));
    assert!(world.resources().map(|resource| resource.type_name()).eq(["char", "u32"]));
    assert!(world.resources().map(|resource| resource.downcast_ref::<u32>()).eq([None, Some(&1)]));
}
