//! Whoever owns the time chooses the ids: unique under a `History`, and counted in a step.

use stillframe::{
    Draft, EntityId, Error, History, IdPolicy, MergeError, Replay, ReplayError, Schedule, World,
};

fn next_id(world: &World) -> String {
    world.draft().spawn(()).to_string()
}

fn spawns_unique(world: &World) -> bool {
    next_id(world).starts_with("unique:")
}

/// Spawns in each way that a system can.
fn breeding() -> Schedule {
    Schedule::new().system("breed", |draft, tick| {
        let id = draft.spawn(("calf",));
        draft.ensure_guid(id)?;
        draft.spawn_batch([(); 200]);
        draft.set_resource(tick.previous.draft().spawn(()));
        tick.commands.by(id).spawn(("lamb",));
        Ok(())
    })
}

#[test]
fn every_world_of_a_history_spawns_unique_ids_and_so_does_what_is_derived_from_it() {
    let mut history = History::new(World::new());
    history.commit("From elsewhere", World::new().edit(|draft| draft.set_resource(1)));
    history.edit("Play", |draft| *draft = breeding().step(1, draft, &()).unwrap().world.into());
    history
        .edit("Equal", |draft| *draft = Schedule::new().step(1, draft, &()).unwrap().world.into());
    assert!(history.steps().all(|step| spawns_unique(step.world())));
    assert!(spawns_unique(&history.current().edit(|draft| draft.set_resource(2))));
    assert!(spawns_unique(history.undo().unwrap()));

    let batch = history.current().draft().spawn_batch([(); 300]);
    assert!(batch.iter().all(|id| id.to_string().starts_with("unique:")));
    assert_eq!(history.current().id_policy(), IdPolicy::ByKind);
}

#[test]
fn a_history_counts_if_it_is_asked_to_and_leaves_the_32_bit_policies_alone() {
    let mut history = History::new(World::new());
    history.edit("Add", |draft| _ = draft.spawn(()));
    let unique = history.current().clone();
    let mut history = history.with_counted_ids();
    history.commit("Again", unique);
    assert!(history.steps().all(|step| next_id(step.world()) == "0v0"));
    assert_eq!(next_id(history.undo().unwrap()), "0v0");

    for policy in [IdPolicy::Packed24x8, IdPolicy::Salted16x16] {
        let history = History::new(World::builder().ids(policy).build());
        assert!(policy.pack(history.current().draft().spawn(())).is_some());
    }
}

#[test]
fn a_level_from_a_history_plays_the_same_twice() {
    let mut history = History::new(World::new());
    history.edit("Add", |draft| _ = draft.spawn(("cow",)));
    let play = || {
        let stepped = breeding().step(1, history.current(), &()).unwrap().world;
        stepped.edit(|draft| _ = draft.spawn(("visitor",)))
    };
    assert_eq!(play(), play());

    let replay = || {
        let mut replay = Replay::new(breeding(), history.current().clone());
        replay.edit(0, |draft| _ = draft.spawn(("player",))).unwrap();
        (0..40).for_each(|_| _ = replay.advance(()).unwrap());
        replay.verify().unwrap();
        replay.at(40).unwrap()
    };
    assert_eq!(replay(), replay());
}

#[test]
fn a_policy_of_unique_ids_is_kept_in_a_step_and_so_refused_by_a_replay() {
    let world = World::builder().ids(IdPolicy::Unique).build();
    assert!(spawns_unique(&breeding().step(1, &world, &()).unwrap().world));

    let mut replay = Replay::new(breeding(), world);
    let error = replay.advance(()).unwrap_err();
    assert!(matches!(error, ReplayError::UniqueIds) && error.to_string().contains("set_id_policy"));
    replay.edit(0, |draft| draft.set_id_policy(IdPolicy::Generational).unwrap()).unwrap();
    _ = replay.advance(()).unwrap();
    replay.verify().unwrap();
}

#[test]
fn another_policy_issues_no_id_again_and_refuses_those_that_it_cannot_hold() {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch([(); 3]);
    draft.despawn(ids[1]).unwrap();
    let before = draft.snapshot();
    let refusal = draft.set_id_policy(IdPolicy::Salted16x16);
    assert!(matches!(refusal, Err(Error::InvalidId { id, .. }) if id == ids[0]));
    assert!(draft.issues_same_ids(&before));

    draft.set_id_policy(IdPolicy::Packed24x8).unwrap();
    assert_eq!(next_id(&draft), "3v0");
    draft.set_id_policy(IdPolicy::ByKind).unwrap();
    assert!(*draft == before && draft.issues_same_ids(&before));
}

#[test]
fn a_change_of_policy_is_a_step_of_a_history_and_its_undo_issues_no_id_again() {
    let mut history = History::new(World::builder().ids(IdPolicy::Unique).build());
    let step = history.edit("Count", |draft| {
        draft.set_id_policy(IdPolicy::Generational).unwrap();
        assert!(spawns_unique(draft));
    });
    assert!(step.is_some() && history.current().id_policy() == IdPolicy::Generational);

    let mut history = history.with_counted_ids();
    history.edit("Pack", |draft| {
        draft.set_id_policy(IdPolicy::Packed24x8).unwrap();
        draft.spawn(());
    });
    assert_eq!(next_id(history.undo().unwrap()), "0v1");
}

#[test]
fn a_deletion_is_reverted_under_its_id_after_another_spawn() {
    let mut draft = Draft::new();
    let lamp = draft.spawn(("lamp",));
    let switch = draft.spawn(("switch", lamp));
    let mut history = History::new(draft.finish());
    let mistake = history.commit("Delete lamp", history.current().despawn(lamp).unwrap());
    history.edit("Add table", |draft| _ = draft.spawn(("table",)));

    let after = history.step(mistake).unwrap();
    let before = history.step(after.parent().unwrap()).unwrap();
    let reverted = World::merge(after.world(), history.current(), before.world()).unwrap();
    assert!(reverted.query::<&&str>().eq(&["lamp", "switch", "table"]));
    assert_eq!(reverted.get(*reverted.get::<EntityId>(switch).unwrap()), Some(&"lamp"));
}

#[test]
fn a_background_thread_and_the_user_both_spawn_and_keep_their_ids() {
    let mut history = History::new(World::new());
    let base = history.current().clone();
    let mut background = base.draft();
    let job = std::thread::spawn(move || (background.spawn(("tree",)), background.finish()));
    let (_, chair) = history.try_edit("Add", |draft| draft.try_spawn(("chair",))).unwrap();
    let (tree, theirs) = job.join().unwrap();

    let merged = World::merge(&base, history.current(), &theirs).unwrap();
    assert_eq!([chair, tree].map(|id| merged.get(id)), [Some(&"chair"), Some(&"tree")]);
    assert!(spawns_unique(&merged));
}

#[test]
fn sides_that_have_both_switched_their_policy_merge() {
    let base = World::new().edit(|draft| _ = draft.spawn(("room",)));
    let [ours, theirs] = ["chair", "tree"].map(|name| {
        base.edit(|draft| {
            draft.set_id_policy(IdPolicy::Unique).unwrap();
            draft.spawn((name,));
        })
    });
    let merged = World::merge(&base, &ours, &theirs).unwrap();
    assert_eq!((merged.len(), merged.id_policy()), (3, IdPolicy::Unique));
    assert!(matches!(World::merge(&base, &base, &theirs), Err(MergeError::IdPolicies { .. })));
}
