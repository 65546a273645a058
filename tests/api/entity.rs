use std::sync::Mutex;

use stillframe::{Entity, EntityId, Error, Opaque};

use crate::fixtures::{Frozen, Pos, Vel};

#[test]
fn an_edit_leaves_earlier_versions_as_they_were() -> Result<(), Error> {
    let first = Entity::new().add(23)?;
    let second = first.add("text")?;
    let third = second.set(56);

    assert_eq!([&first, &second, &third].map(Entity::len), [1, 2, 2]);
    assert_eq!(
        [&first, &second, &third].map(|entity| entity.get().copied()),
        [23, 23, 56].map(Some)
    );
    assert_eq!(third.id(), first.id());
    assert_eq!(second.remove::<&str>(), first);
    assert_eq!(first.remove::<Pos>(), first);
    Ok(())
}

#[test]
fn adding_a_type_twice_names_the_type_and_the_entity() {
    let error = Entity::with_id(EntityId::custom(7)).set(Pos(1)).add(Pos(2)).unwrap_err();
    let message = error.to_string();
    assert!(message.contains("Pos") && message.contains("custom:7"), "{message}");
}

#[test]
fn new_entities_and_duplicates_have_ids_of_their_own() {
    let original = Entity::default().set(Pos(1));
    let copy = original.duplicate();
    assert_ne!(copy, original);
    assert_eq!(copy.get(), Some(&Pos(1)));
    assert_ne!(Entity::default().id(), original.id());
}

#[test]
fn tuples_are_set_and_removed_together() {
    let entity = Entity::new().set(Pos(0)).set_all((Pos(1), Vel(2), Frozen, Pos(3)));
    assert_eq!((entity.len(), entity.get()), (3, Some(&Pos(3))));
    assert_eq!(entity.remove_all::<(Pos, Frozen, u8)>(), Entity::with_id(entity.id()).set(Vel(2)));
}

#[test]
fn components_are_listed_by_type_name() {
    let entity = Entity::new().set_all((7_u8, 'x', true));
    let listed =
        entity.components().map(|component| format!("{}={component:?}", component.type_name()));
    assert_eq!(Vec::from_iter(listed), ["bool=true", "char='x'", "u8=7"]);
    assert!(entity.components().filter_map(|component| component.downcast_ref::<u8>()).eq([&7]));
}

#[test]
fn an_opaque_value_is_equal_only_to_its_clones() {
    let entity = Entity::new().set(Opaque::new(Mutex::new(1)));
    assert_eq!(entity.set(Frozen).remove::<Frozen>(), entity);
    assert_ne!(entity.set(Opaque::new(Mutex::new(1))), entity);
}
