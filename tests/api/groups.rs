use stillframe::IdPolicy::{Generational, Packed24x8, Salted16x16, Unique};
use stillframe::{Commands, Draft, Entity, EntityId, Error, Group, World};

use crate::fixtures::Pos;

const SHIPS: Group = Group::new(1);
const SHOTS: Group = Group::new(200);

/// The id at an offset from the start of a group.
fn id(group: u32, offset: u32, generation: u32) -> EntityId {
    Generational.id((group << 24) + offset, generation).unwrap()
}

#[test]
fn a_group_reuses_its_own_lowest_free_index() {
    let mut draft = Draft::new();
    let ids = [SHOTS, SHIPS, SHOTS, Group::default()].map(|group| draft.spawn_in(group, ()));
    assert_eq!(ids, [id(200, 0, 0), id(1, 0, 0), id(200, 1, 0), id(0, 0, 0)]);

    draft.retain(|_, id| id != ids[0] && id != ids[3]);
    assert_eq!(draft.spawn_in(SHIPS, ()), id(1, 1, 0));
    assert_eq!(draft.spawn_in(SHOTS, ()), id(200, 0, 1));
    assert_eq!(draft.spawn(()), id(0, 0, 1));
}

#[test]
fn a_group_steps_over_inserted_entities() {
    let mut draft = Draft::new();
    draft.extend([0, 2, 130].map(|offset| Entity::with_id(id(1, offset, 0))));
    let free = (0..303).filter(|offset| ![0, 2, 130].contains(offset));
    let expected = Vec::from_iter(free.map(|offset| id(1, offset, 0)));
    assert_eq!(draft.spawn_batch_in(SHIPS, [(); 300]), expected);
}

#[test]
fn a_full_group_spills_into_the_next_and_the_last_runs_out() {
    let mut draft = Draft::new();
    let [next_to_last, last] = [254, 255].map(Group::new);
    for _ in 0..2 << 8 {
        draft.spawn_batch_in(next_to_last, [(); 1 << 16]);
    }
    for group in [next_to_last, last] {
        assert!(matches!(draft.try_spawn_in(group, ()), Err(Error::IdsExhausted { .. })));
    }

    draft.despawn(id(255, 9, 0)).unwrap();
    let commands = Commands::new();
    let before = draft.len();
    commands.by(EntityId::DEAD).spawn_in(last, ()).spawn_in(last, ());
    assert!(matches!(commands.apply(&mut draft), Err(Error::IdsExhausted { .. })));
    assert_eq!(draft.len(), before);
    assert_eq!(draft.spawn_in(next_to_last, ()), id(255, 9, 1));
}

#[test]
fn children_and_commands_take_a_group() {
    let mut draft = Draft::new();
    let ship = draft.spawn_in(SHIPS, ());
    let shot = draft.spawn_child_in(SHOTS, ship, (Pos(0),)).unwrap();
    assert_eq!((shot, draft.parent(shot)), (id(200, 0, 0), Some(ship)));

    let commands = Commands::new();
    commands.by(ship).spawn_in(SHOTS, (Pos(1),)).spawn((Pos(2),));
    commands.apply(&mut draft).unwrap();
    let expected = [(id(0, 0, 0), &Pos(2)), (shot, &Pos(0)), (id(200, 1, 0), &Pos(1))];
    assert!(draft.query::<(EntityId, &Pos)>().eq(expected));
}

#[test]
fn unique_ids_of_a_group_are_consecutive() {
    let mut draft = World::builder().ids(Unique).build().draft();
    // No other test draws from these two.
    let pairs = [(); 100].map(|()| [77, 78].map(|n| draft.spawn_in(Group::new(n), ())));
    let follows = |a: EntityId, b: EntityId| a.index() + 1 == b.index();
    assert!(pairs.is_sorted_by(|a, b| follows(a[0], b[0]) && follows(a[1], b[1])));
}

#[test]
fn the_32_bit_policies_ignore_groups() {
    for policy in [Packed24x8, Salted16x16] {
        let [mut grouped, mut plain] =
            [(); 2].map(|()| World::builder().ids(policy).build().draft());
        assert_eq!(grouped.spawn_in(SHOTS, ()), plain.spawn(()));
        assert_eq!(grouped.spawn_batch_in(SHIPS, [(); 300]), plain.spawn_batch([(); 300]));
    }
}

#[cfg(feature = "files")]
#[test]
fn a_loaded_world_goes_on_in_each_group_and_its_file_is_small() {
    use stillframe::{Format, Registry};

    let mut draft = Draft::new();
    let ids = [SHIPS, SHOTS, SHOTS].map(|group| draft.spawn_in(group, ()));
    draft.despawn(ids[1]).unwrap();
    for format in [Format::Binary, Format::Json] {
        let bytes = Registry::new().encode(&draft, format).unwrap();
        assert!(bytes.len() < 1000, "{} bytes", bytes.len());
        let mut loaded = Registry::new().decode(&bytes).unwrap().draft();
        let next = [SHIPS, SHOTS, SHOTS].map(|group| loaded.spawn_in(group, ()));
        assert_eq!(next, [id(1, 1, 0), id(200, 0, 1), id(200, 2, 0)]);
    }
}
