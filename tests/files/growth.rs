//! Ten times the work costs about ten times as much, counted in the bytes that it allocates.

use stillframe::{
    Draft, EntityId, FieldConflict, Format, History, HistoryRecorder, Registry, Side, World,
};

use crate::fixtures::{Counted, Target, pos, registry, serialized};

#[track_caller]
fn assert_linear(small: u32, work: impl Fn(u32)) {
    let [few, many] = [small, 10 * small].map(|size| allocation_counter::measure(|| work(size)));
    assert!(many.bytes_total < 16 * few.bytes_total, "{few:?}\n{many:?}");
}

#[test]
fn recording_a_step_looks_only_at_that_step() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut history = History::with_value(World::new(), Counted(0));
    history.set_step_limit(Some(200));
    let mut recorder = HistoryRecorder::create(&registry(), &history, &file).unwrap();
    for step in 0..400 {
        history.edit("Move", |draft| draft.set_resource(pos(step as f32)));
        if step % 3 == 0 {
            history.undo();
        }
        let ((), calls) = serialized(|| recorder.record(&history).unwrap());
        assert!(calls <= 12, "{calls} at step {step}");
    }
    let loaded = registry().load_history::<Counted>(&file).unwrap();
    assert!(loaded.steps().map(|step| step.world()).eq(history.steps().map(|step| step.world())));
}

/// Our side despawns all of a chain, whose end theirs refers to. The merge keeps it.
fn keep_chain(len: u32, link: fn(&mut Draft, EntityId) -> EntityId) {
    let mut base = Draft::new();
    let holder = base.spawn(());
    let first = base.spawn(());
    let last = (0..len).fold(first, |previous, _| link(&mut base, previous));
    let ours = base.snapshot().edit(|draft| draft.retain(|_, id| id == holder));
    let theirs = base.snapshot().set(holder, Target(last)).unwrap();
    let keep = |_: &FieldConflict| Some(Side::Theirs);
    assert_eq!(registry().merge_with(&base, &ours, &theirs, keep).unwrap(), theirs);
}

#[test]
fn a_merge_keeps_a_deep_tree_or_a_chain_of_references_in_one_go() {
    assert_linear(100, |len| {
        keep_chain(len, |draft, parent| draft.spawn_child(parent, ()).unwrap());
    });
    assert_linear(40, |len| keep_chain(len, |draft, previous| draft.spawn((Target(previous),))));
    assert_linear(40, |len| {
        keep_chain(len, |draft, previous| {
            let parent = draft.spawn(());
            draft.spawn_child(parent, (Target(previous),)).map(|_| parent).unwrap()
        });
    });
}

#[test]
fn each_prefab_costs_the_same_however_many_a_level_has() {
    assert_linear(100, |count| {
        let registry = registry();
        let mut level = Draft::new();
        for n in 0..count {
            let prefab = World::new().edit(|draft| _ = draft.spawn((pos(n as f32),)));
            registry.set_prefab(&mut level, &n.to_string(), &prefab).unwrap();
            registry.instantiate(&mut level, &n.to_string()).unwrap();
        }
        assert_eq!(level.prefab_names().count(), count as usize);
    });
}

#[test]
fn each_unknown_name_costs_the_same_however_many_a_save_has() {
    assert_linear(100, |count| {
        let registry = Registry::new();
        let mut draft = Draft::new();
        for n in 0..count {
            let id = draft.spawn(());
            registry.set_component(&mut draft, id, &format!("mod.{n}"), &n).unwrap();
        }
        let text = registry.encode(&draft, Format::Json).unwrap();
        assert_eq!(registry.decode(&text).unwrap(), *draft);
    });
}
