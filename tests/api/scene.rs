use std::collections::BTreeSet;

use stillframe::{
    Draft, Entity, EntityId, Error, GuidPolicy, History, HoldsIds, IdHolders, IdPolicy, Keep,
    Place, Slots, Transform, World,
};

use crate::fixtures::{Ledger, on_small_stack, panic_message};

#[derive(Clone, Debug, PartialEq)]
struct Target(EntityId);

impl HoldsIds for Target {
    fn visit_ids(&mut self, visit: &mut dyn FnMut(&mut EntityId)) {
        visit(&mut self.0);
    }
}

fn with_guids(policy: GuidPolicy) -> Draft {
    World::builder().guids(policy).build().draft()
}

#[test]
fn a_guid_goes_with_its_entity_and_never_with_a_copy() {
    let mut draft = Draft::new();
    let id = draft.spawn(("sword",));
    assert_eq!(draft.guid(id), None);
    let guid = draft.ensure_guid(id).unwrap();
    let sword = draft.entity(id).unwrap();

    let instance = draft.spawn(&sword);
    let duplicate = draft.insert(sword.duplicate()).unwrap();
    assert_eq!((draft.guid(instance), draft.guid(duplicate)), (None, None));
    assert_eq!(World::new().insert(sword.set(1)).unwrap().find_guid(guid), Some(id));

    draft.replace(Entity::with_id(id)).unwrap();
    assert_eq!(draft.guid(id), Some(guid));
    draft.despawn(id).unwrap();
    draft.set_guid(instance, guid).unwrap();
    let before = draft.snapshot();
    let error = draft.insert(sword).unwrap_err();
    assert!(matches!(error, Error::DuplicateGuid { holder, .. } if holder == instance));
    assert_eq!(*draft, before);
}

#[test]
fn a_seed_gives_the_same_guids_on_every_machine_and_undo_reissues_none() {
    let mut draft = with_guids(GuidPolicy::Seeded(1));
    let mut history = History::new(draft.snapshot());
    let id = draft.spawn(());
    let first = draft.guid(id).unwrap();
    assert_eq!(first.to_string(), "4a679b01-e5e1-8782-89da-a6f9bc42cae9");

    history.commit("Spawn", draft.finish());
    let mut draft = history.undo().unwrap().draft();
    let id = draft.spawn(());
    assert_ne!(draft.guid(id).unwrap(), first);
}

#[test]
fn going_back_restores_the_guid_the_link_and_references() {
    let mut draft = with_guids(GuidPolicy::Random);
    let player = draft.spawn(());
    let sword = draft.spawn_child(player, ("sword",)).unwrap();
    draft.set(player, Target(sword)).unwrap();
    let guid = draft.guid(sword).unwrap();
    let mut history = History::new(draft.finish());
    history.commit("Drop", history.current().despawn(sword).unwrap());
    assert_eq!((history.current().find_guid(guid), history.current().parent(sword)), (None, None));

    let past = history.undo().unwrap();
    assert_eq!(past.find_guid(guid), Some(past.get::<Target>(player).unwrap().0));
    assert_eq!(past.parent(sword), Some(player));
}

#[test]
fn a_cycle_is_refused_by_name() {
    let mut draft = Draft::new();
    let a = draft.spawn(());
    let b = draft.spawn_child(a, ()).unwrap();
    let c = draft.spawn_child(b, ()).unwrap();
    let before = draft.snapshot();
    for (parent, cycle) in [(a, ": 0v0 under 0v0"), (c, ": 0v0 under 2v0 under 1v0 under 0v0")] {
        let message = draft.attach(a, parent, Keep::World).unwrap_err().to_string();
        assert!(message.ends_with(cycle), "{message}");
    }
    assert!(matches!(draft.spawn_child(Place::After(a), ()), Err(Error::NoParent { .. })));
    assert_eq!(*draft, before);
}

#[test]
fn equal_hierarchies_are_equal_whatever_edits_led_to_them() {
    let mut draft = Draft::new();
    let parent = draft.spawn(());
    let [a, b] = [(); 2].map(|()| draft.spawn_child(parent, ()).unwrap());
    let before = draft.snapshot();
    draft.attach(a, parent, Keep::Local).unwrap();
    assert_ne!(*draft, before);
    draft.attach(b, parent, Keep::Local).unwrap();
    assert_eq!(*draft, before);
}

#[test]
fn deep_and_wide_hierarchies_need_no_deep_stack() {
    const COUNT: usize = 100_000;
    on_small_stack(|| {
        for shape in ["downwards", "upwards", "wide"] {
            let mut draft = Draft::new();
            let ids = draft.spawn_batch(vec![(Transform::from_translation([1.0; 3]),); COUNT]);
            for pair in ids.windows(2) {
                let (child, parent) = match shape {
                    "downwards" => (pair[1], pair[0]),
                    "upwards" => (pair[0], pair[1]),
                    _ => (pair[1], ids[0]),
                };
                draft.attach(child, parent, Keep::Local).unwrap();
            }
            let root = draft.roots().next().unwrap();
            assert_eq!(draft.descendants(root).count(), COUNT - 1);
            let (last, pose) = draft.world_transforms().last().unwrap();
            assert_eq!(pose.translation()[0], if shape == "wide" { 2.0 } else { COUNT as f32 });
            assert_eq!(draft.world_transform(last), Some(pose));

            let kept = draft.snapshot();
            let copied = draft.copy(kept.subtree(root), &IdHolders::new()).unwrap();
            draft.despawn(root).unwrap();
            draft.despawn_keeping_children(copied.ids[&root]).unwrap();
            assert_eq!(draft.len(), COUNT - 1);
        }
    });
}

#[test]
fn a_destructor_that_panics_leaves_the_rest_of_a_subtree_linked() {
    let ledger = Ledger::new();
    let mut draft = with_guids(GuidPolicy::Random);
    let root = draft.spawn(());
    (0..5).fold(root, |parent, n| draft.spawn_child(parent, (ledger.value(n),)).unwrap());
    ledger.panic_at(3);
    assert!(panic_message(|| draft.despawn(root)).contains("planted"));
    assert!(draft.subtree(root).eq(draft.ids()));
    draft.despawn(root).unwrap();
    assert_eq!((draft.len(), ledger.living()), (0, 0));
}

#[test]
fn copies_refer_to_each_other_and_never_to_a_stranger() {
    let mut source = with_guids(GuidPolicy::Random);
    let outsider = source.spawn(());
    let b = source.spawn_child(outsider, (Target(outsider),)).unwrap();
    let a = source.spawn_child(Place::Before(b), (Target(b),)).unwrap();
    let holders = IdHolders::new().with::<Target>();

    let mut level = Draft::new();
    level.spawn_batch(vec![("stranger",); 3]);
    let mut guids = BTreeSet::from([a, b].map(|id| source.guid(id).unwrap()));
    for _ in 0..2 {
        let copied = level.copy_from(&source, [a, b], &holders).unwrap();
        let a = copied.ids[&a];
        let b = copied.ids[&b];
        assert_eq!(level.get(a), Some(&Target(b)));
        assert_eq!((level.get(b), level.parent(b)), (Some(&Target(EntityId::DEAD)), None));
        let [severed] = &copied.severed[..] else { panic!("{copied:?}") };
        assert_eq!((severed.id, severed.target), (b, outsider));
        guids.extend([a, b].map(|id| level.guid(id).unwrap()));
    }
    assert_eq!((level.len(), guids.len()), (7, 6));

    let copied = source.copy([b, a, b], &holders).unwrap();
    assert!(source.children(outsider).eq([a, b, copied.ids[&a], copied.ids[&b]]));
    assert_eq!((source.get(copied.ids[&b]), copied.severed), (Some(&Target(outsider)), vec![]));
}

#[test]
fn a_paste_after_a_cut_keeps_the_references_to_what_stayed() {
    let mut level = Draft::new();
    let room = level.spawn(());
    let door = level.spawn(());
    let lever = level.spawn_child(room, ()).unwrap();
    level.set(lever, vec![Some(door), Some(lever), None]).unwrap();
    let clipboard = level.snapshot();
    let holders = IdHolders::new().with::<Vec<Option<EntityId>>>();
    for (cut, parent) in [(lever, Some(room)), (room, None)] {
        level.despawn(cut).unwrap();
        let pasted = level.copy_from_version(&clipboard, [lever], &holders).unwrap().ids[&lever];
        assert_eq!(level.get(pasted), Some(&vec![Some(door), Some(pasted), None]));
        assert_eq!(level.parent(pasted), parent);
    }

    let mut rewound = Draft::new();
    let pasted = rewound.copy_from_version(&clipboard, [lever], &holders).unwrap().ids[&lever];
    assert_eq!((pasted, rewound.parent(pasted)), (room, None));
}

#[test]
fn a_copy_that_runs_out_of_ids_leaves_nothing_behind() {
    let mut draft = World::builder().ids(IdPolicy::Salted16x16).build().draft();
    let ids = draft.spawn_batch(vec![(0,); 40_000]);
    assert!(matches!(draft.copy(ids, &IdHolders::new()), Err(Error::IdsExhausted { .. })));
    assert_eq!(draft.len(), 40_000);
}

#[test]
fn a_freed_slot_renumbers_nothing_and_keeps_no_children() {
    let mut slots = Slots::new();
    let [hull, turret, barrel] = ['h', 't', 'b'].map(|key| slots.insert(key, Transform::IDENTITY));
    slots.set_parent(turret, Some(hull)).unwrap();
    slots.set_parent(barrel, Some(turret)).unwrap();
    assert!(matches!(slots.set_parent(hull, Some(barrel)), Err(Error::SlotCycle { .. })));
    assert!(matches!(slots.set_parent(hull, Some(9)), Err(Error::NoSuchSlot { slot: 9, .. })));

    assert_eq!(slots.remove(turret).unwrap().payload, 't');
    assert_eq!(slots.insert('l', Transform::IDENTITY), turret);
    assert_eq!(slots.parent(barrel), Some(hull));
    assert!(slots.iter().map(|(n, slot)| (n, slot.payload)).eq([(0, 'h'), (1, 'l'), (2, 'b')]));
}

#[test]
fn each_id_that_leads_nowhere_is_listed_once_with_its_owner() {
    let mut draft = Draft::new();
    let [alive, gone] = [(); 2].map(|()| draft.spawn(()));
    let list = draft.spawn((vec![gone, alive, EntityId::DEAD, gone], "not searched", Some(gone)));
    let hunter = draft.spawn((Target(gone),));
    draft.set_resource(Target(gone));
    let holders = IdHolders::new().with::<Target>().with::<Vec<EntityId>>();
    assert_eq!(draft.dangling(&holders).unwrap(), []);

    draft.despawn(gone).unwrap();
    draft.spawn(("in its place",));
    let found = draft.dangling(&holders).unwrap();
    let found = found
        .iter()
        .map(|reference| (reference.id, reference.component.ends_with("Target"), reference.target));
    assert!(found.eq([(None, true, gone), (Some(list), false, gone), (Some(hunter), true, gone)]));
}
