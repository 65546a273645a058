//! Bytes that must follow the change, and not the world.

use std::io::Cursor;

use stillframe::{Draft, Format, Keep, Place, Recorder, Recording, Timeline};

use crate::fixtures::{FORMATS, Target, holding, points, pos, registry};

#[test]
fn a_patch_of_a_few_moves_among_many_siblings_is_small() {
    let mut draft = Draft::new();
    let parent = draft.spawn(());
    let ids = Vec::from_iter((0..100_000).map(|_| draft.spawn_child(parent, ()).unwrap()));
    let before = draft.snapshot();
    let start = registry().track(&draft).unwrap();
    let swap = |a: usize, b: usize| vec![(a, Place::After(ids[b])), (b, Place::Before(ids[a + 1]))];
    for moves in [
        swap(0, 99_999),
        swap(30_000, 60_000),
        vec![(500, Place::After(ids[501]))],
        vec![(0, Place::LastIn(parent))],
        vec![(99_999, Place::FirstIn(parent))],
        Vec::from_iter((100..120).map(|at| (at, Place::Before(ids[70_000])))),
    ] {
        let after = before.edit(|draft| {
            moves.iter().for_each(|&(at, to)| draft.attach_at(ids[at], to, Keep::Local).unwrap());
        });
        let mut sender = start.clone();
        let mut patch = Vec::new();
        let heap = allocation_counter::measure(|| patch = sender.patch_to(&after).unwrap());
        assert!(patch.len() < 1000 && heap.bytes_total < 100_000, "{} and {heap:?}", patch.len());
        assert_eq!(start.clone().apply(&patch).unwrap(), &after);
    }
}

#[test]
fn the_worlds_of_a_recording_share_across_keyframes_as_those_of_the_run_did() {
    let (world, ids) = points(20_000);
    let mut draft = world.draft();
    let mut live = Timeline::new();
    let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
    for tick in 0..100 {
        ids[..1000].iter().for_each(|&id| draft.set(id, pos(-(tick as f32))).unwrap());
        live.record(tick, draft.snapshot());
        recorder.record(tick, draft.snapshot()).unwrap();
    }
    let mut recording = Recording::new(&registry(), Cursor::new(recorder.into_inner())).unwrap();
    let mut one_by_one = Timeline::new();
    (0..100).for_each(|tick| one_by_one.record(tick, recording.at(tick).unwrap().unwrap()));
    for read in [one_by_one, recording.timeline(..).unwrap()] {
        assert!(read.divergence(&live).is_none());
        assert!(read.heap_bytes() < live.heap_bytes() * 6 / 5, "{}", read.heap_bytes());
    }
}

#[test]
fn a_loaded_world_takes_no_more_memory_than_the_one_that_was_saved() {
    let mut draft = Draft::new();
    let leader = draft.spawn(());
    draft.spawn_batch((0..10_000).map(|n| (pos(n as f32), Target(leader))));
    let saved = draft.finish();
    for format in FORMATS {
        let loaded = registry().decode(&registry().encode(&saved, format).unwrap()).unwrap();
        let sizes = [loaded.heap_bytes(), saved.heap_bytes()];
        assert!(sizes[0] <= sizes[1] * 21 / 20, "{format:?}: {sizes:?}");
    }
}

#[test]
fn a_long_list_is_saved_and_loaded_as_json_in_a_small_multiple_of_its_text() {
    let (registry, world) = holding(Vec::from_iter((0..500_000).map(|n| n as u8)));
    let mut text = Vec::new();
    let save =
        allocation_counter::measure(|| text = registry.encode(&world, Format::Json).unwrap());
    let load = allocation_counter::measure(|| assert!(registry.decode(&text).unwrap() == world));
    let size = text.len() as u64;
    assert!(save.bytes_max < 3 * size && load.bytes_max < size, "{size}: {save:?}, {load:?}");
}
