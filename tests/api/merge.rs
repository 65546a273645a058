use stillframe::{
    Conflict, Draft, EntityId, GuidPolicy, IdPolicy, Keep, MergeError, Place, Side, Uuid, World,
};

use crate::fixtures::{Pos, movers, on_small_stack};

fn only_conflict(base: &World, ours: &World, theirs: &World) -> Conflict {
    let error = World::merge(base, ours, theirs).unwrap_err();
    let [conflict] = error.conflicts() else { panic!("{error}") };
    conflict.clone()
}

/// The merge when every conflict goes our way, and when it goes theirs.
fn both_ways(base: &World, ours: &World, theirs: &World) -> [World; 2] {
    [Side::Ours, Side::Theirs]
        .map(|side| World::merge_with(base, ours, theirs, |_| Some(side)).unwrap())
}

/// Each fork spawns a child of one parent, and an entity that refers to it.
fn spawning_forks(mut base: Draft) -> (EntityId, [World; 3]) {
    let parent = base.spawn(());
    let fork = |name: &'static str| {
        base.snapshot().edit(|draft| {
            let child = draft.spawn_child(parent, (name,)).unwrap();
            draft.spawn((child,));
        })
    };
    (parent, [base.snapshot(), fork("ours"), fork("theirs")])
}

#[test]
fn forks_that_both_spawn_merge_under_unique_ids() {
    let (parent, [base, ours, theirs]) =
        spawning_forks(World::builder().ids(IdPolicy::Unique).build().draft());
    let merged = World::merge(&base, &ours, &theirs).unwrap();
    let referred = merged.query::<&EntityId>().map(|&id| merged.get::<&str>(id).unwrap());
    assert!(referred.eq(&["ours", "theirs"]));
    assert!(merged.children(parent).eq(ours.children(parent).chain(theirs.children(parent))));
}

#[test]
fn forks_that_both_spawn_clash_under_generational_ids_even_after_a_despawn() {
    let (_, [base, ours, theirs]) = spawning_forks(Draft::new());
    let error = World::merge(&base, &ours, &theirs).unwrap_err();
    assert!(error.to_string().contains("both sides spawned an entity as 1v0"), "{error}");
    assert_eq!(both_ways(&base, &ours, &theirs), [ours.clone(), theirs]);

    let briefly = base.edit(|draft| {
        let id = draft.spawn(());
        draft.despawn(id).unwrap();
    });
    assert!(matches!(only_conflict(&base, &ours, &briefly), Conflict::IdClash { .. }));
}

#[test]
fn seeded_forks_clash_on_guids_and_the_loser_gets_a_new_one() {
    let builder = World::builder().ids(IdPolicy::Unique).guids(GuidPolicy::Seeded(3));
    let (_, [base, ours, theirs]) = spawning_forks(builder.build().draft());
    let error = World::merge(&base, &ours, &theirs).unwrap_err();
    assert!(matches!(error.conflicts(), [Conflict::DuplicateGuid { .. }, _]));
    for (merged, winner) in both_ways(&base, &ours, &theirs).iter().zip([&ours, &theirs]) {
        assert!(winner.ids().all(|id| merged.guid(id) == winner.guid(id)));
        assert_eq!(merged.ids().filter_map(|id| merged.find_guid(merged.guid(id)?)).count(), 5);
    }
}

#[test]
fn each_kind_of_conflict_is_named_and_either_side_can_win() {
    let (base, ids) = movers(4);
    let [a, b, c, d] = ids[..] else { unreachable!() };
    let base = base
        .edit(|draft| [b, c, d].iter().for_each(|&id| draft.attach(id, a, Keep::Local).unwrap()));
    let attach =
        |child, parent| base.edit(|draft| draft.attach(child, parent, Keep::Local).unwrap());
    let set = |n| base.set(b, Pos(n)).unwrap();
    let resource = |n: u8| base.edit(|draft| draft.set_resource(n));
    let guid = |id, n| base.edit(|draft| draft.set_guid(id, Uuid::from_u128(n)).unwrap());
    for (ours, theirs, message) in [
        (set(8), set(9), "both sides changed the `api::fixtures::Pos` of entity 1v0"),
        (set(8), base.remove::<Pos>(b).unwrap(), "both sides changed the `api::fixtures::Pos`"),
        (resource(1), resource(2), "both sides changed the resource `u8`"),
        (guid(a, 1), guid(a, 2), "both sides changed the GUID of entity 0v0"),
        (guid(a, 1), guid(b, 1), "our entity 0v0 and their entity 1v0 both have the GUID"),
        (attach(b, c), attach(b, d), "both sides changed the parent of entity 1v0"),
        (attach(b, a), attach(c, a), "both sides reordered the children of entity 0v0"),
        (set(8), base.despawn(b).unwrap(), "their side despawned entity 1v0, which ours changed"),
        (base.despawn(b).unwrap(), set(8), "our side despawned entity 1v0, which theirs changed"),
        (attach(b, c), attach(c, b), "the parents would form a cycle: 2v0 under 1v0 under 2v0"),
    ] {
        let conflict = only_conflict(&base, &ours, &theirs).to_string();
        assert!(conflict.starts_with(message), "{conflict}");
        assert_eq!(both_ways(&base, &ours, &theirs), [ours, theirs], "{conflict}");
    }
}

#[test]
fn a_child_whose_new_parent_is_despawned_is_kept() {
    let (base, ids) = movers(2);
    let ours = base.despawn(ids[0]).unwrap();
    let theirs = base.edit(|draft| draft.attach(ids[1], ids[0], Keep::Local).unwrap());
    assert!(matches!(
        only_conflict(&base, &ours, &theirs),
        Conflict::Despawned { by: Side::Ours, .. }
    ));
    assert_eq!(both_ways(&base, &ours, &theirs), [ours, theirs]);
}

#[test]
fn worlds_of_different_id_policies_do_not_merge() {
    let other = World::builder().ids(IdPolicy::Unique).build();
    let error = World::merge(&World::new(), &World::new(), &other).unwrap_err();
    assert!(matches!(error, MergeError::IdPolicies { other: IdPolicy::Unique, .. }));
}

#[test]
fn a_deep_chain_merges_on_a_small_stack() {
    on_small_stack(|| {
        let (base, ids) = movers(100_000);
        let chain = base.edit(|draft| {
            ids.windows(2).for_each(|pair| draft.attach(pair[0], pair[1], Keep::Local).unwrap());
        });
        assert_eq!(World::merge(&base, &base, &chain).unwrap(), chain);
    });
}

/// A house with a room, in which are a lamp with a bulb and a chair.
fn house() -> (World, [EntityId; 5]) {
    let mut draft = Draft::new();
    let house = draft.spawn(());
    let room = draft.spawn_child(house, ()).unwrap();
    let [lamp, chair] = [(); 2].map(|()| draft.spawn_child(room, ()).unwrap());
    let bulb = draft.spawn_child(lamp, ()).unwrap();
    (draft.finish(), [house, room, lamp, chair, bulb])
}

#[test]
fn an_edit_inside_a_despawned_subtree_can_be_kept_with_all_of_it() {
    let (base, [house, room, lamp, ..]) = house();
    let razed = base.despawn(house).unwrap();
    let edited = base.set(lamp, Pos(1)).unwrap();
    let error = World::merge(&base, &razed, &edited).unwrap_err();
    assert!(error.conflicts().iter().filter_map(Conflict::id).eq([house, room, lamp]));
    assert_eq!(both_ways(&base, &razed, &edited), [razed.clone(), edited.clone()]);
    assert_eq!(both_ways(&base, &edited, &razed), [edited, razed]);
}

#[test]
fn a_kept_entity_brings_back_no_descendant_that_lost_its_conflict_or_its_index() {
    let (base, [house, room, lamp, chair, _]) = house();
    let mut razed = base.despawn(chair).unwrap().draft();
    let newcomer = razed.spawn(());
    razed.despawn(room).unwrap();
    assert_eq!(newcomer.index(), chair.index());

    let keep_room = |conflict: &Conflict| {
        Some(if conflict.id() == Some(room) { Side::Theirs } else { Side::Ours })
    };
    let merged = World::merge_with(&base, &razed, &base.set(lamp, Pos(1)).unwrap(), keep_room);
    assert!(merged.unwrap().ids().eq([house, room, newcomer]));
}

#[test]
fn a_conflict_shows_the_value_on_each_side() {
    let (base, ids) = movers(1);
    let side = |n| base.set(ids[0], Pos(n)).unwrap().edit(|draft| draft.set_resource(n));
    let ours = side(8);
    let theirs = side(9);
    let error = World::merge(&base, &ours, &theirs).unwrap_err();
    let shown = |conflict: &Conflict| {
        format!("{:?}", [&base, &ours, &theirs].map(|side| conflict.value_in(side)))
    };
    let expected = ["[Some(Pos(0)), Some(Pos(8)), Some(Pos(9))]", "[None, Some(8), Some(9)]"];
    assert_eq!(Vec::from_iter(error.conflicts().iter().map(shown)), expected);
}

#[test]
fn a_child_that_both_sides_gave_a_new_parent_of_one_id_keeps_the_winner() {
    let mut draft = Draft::new();
    let child = draft.spawn(());
    let base = draft.finish();
    let sides = ["ours", "theirs"].map(|name| {
        base.edit(|draft| {
            let parent = draft.spawn((name,));
            draft.attach(child, parent, Keep::Local).unwrap();
        })
    });
    assert_eq!(both_ways(&base, &sides[0], &sides[1]), sides);
}

#[test]
fn new_children_in_two_orders_conflict_though_only_one_side_reordered_the_old_ones() {
    let mut draft = Draft::new();
    let [parent, a, b, m, n] = [(); 5].map(|()| draft.spawn(()));
    let family = |children: &[EntityId]| {
        let attach = |draft: &mut Draft, id| draft.attach(id, parent, Keep::Local).unwrap();
        draft.snapshot().edit(|draft| children.iter().for_each(|&id| attach(draft, id)))
    };
    let conflict = only_conflict(&family(&[a, b]), &family(&[b, a, m, n]), &family(&[a, b, n, m]));
    assert!(matches!(conflict, Conflict::Order { id, .. } if id == parent));
}

#[test]
fn merging_among_many_siblings_takes_what_it_takes_among_few() {
    let bytes_among = |count: usize| {
        let mut draft = World::builder().ids(IdPolicy::Unique).build().draft();
        let parent = draft.spawn(());
        let ids = Vec::from_iter((0..count).map(|_| draft.spawn_child(parent, ()).unwrap()));
        let base = draft.finish();
        let add = |draft: &mut Draft| _ = draft.spawn_child(Place::After(ids[count / 2]), ());
        let ours = base.edit(add);
        let theirs = base.edit(|draft| {
            add(draft);
            draft.attach_at(ids[count / 2], Place::After(ids[7]), Keep::Local).unwrap();
        });
        let mut merged = World::new();
        let merge = || merged = World::merge(&base, &ours, &theirs).unwrap();
        let bytes = allocation_counter::measure(merge).bytes_total;
        assert_eq!(merged.children(parent).count(), count + 2);
        assert_eq!(merged.children(parent).nth(8), Some(ids[count / 2]));
        bytes
    };
    // Unique ids start at random, and a spawn that happens to begin a page allocates more.
    let bytes = [1000, 100_000].map(|count| bytes_among(count).min(bytes_among(count)));
    assert!(bytes[1] < 3 * bytes[0], "{bytes:?}");
}
