//! A byte limit holds for what values own, with no weights given.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Debug};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use stillframe::{Component, Draft, History, PagedVec, Replay, Schedule, Timeline, Weights, World};

use crate::fixtures::{Pos, movers};

const LIMIT: usize = 2_000_000;
/// About a twentieth of the limit, in bytes.
const SIZE: usize = 100_000;
const TICKS: u64 = 80;

#[derive(Clone, Debug, PartialEq)]
struct Field<T> {
    tick: u64,
    cells: T,
}

#[derive(Clone, Debug, PartialEq)]
enum Cell {
    Empty,
    Full { mass: f64, speed: [f64; 3] },
}

/// What `make` leaves allocated while its result lives.
fn held<T>(make: impl FnOnce() -> T) -> usize {
    let mut made = None;
    allocation_counter::measure(|| made = Some(make())).bytes_current as usize
}

/// Each of the three keeps a new resource for each tick.
#[track_caller]
fn assert_limits_hold<T: Component>(cells: fn(u64) -> T) {
    let write =
        move |draft: &mut Draft, tick| draft.set_resource(Field { tick, cells: cells(tick) });
    let timeline = held(|| {
        let mut timeline = Timeline::new();
        timeline.set_byte_limit(Some(LIMIT));
        (0..TICKS)
            .for_each(|tick| timeline.record(tick, World::new().edit(|draft| write(draft, tick))));
        timeline
    });
    let history = held(|| {
        let mut history = History::new(World::new());
        history.set_byte_limit(Some(LIMIT));
        (0..TICKS).for_each(|tick| _ = history.edit("Paint", |draft| write(draft, tick)));
        history
    });
    let replay = held(|| {
        let schedule = Schedule::new().system("write", move |draft, tick| {
            write(draft, tick.number);
            Ok(())
        });
        let mut replay = Replay::new(schedule, World::new());
        replay.set_byte_limit(Some(LIMIT));
        (0..TICKS).for_each(|_| _ = replay.advance(()).unwrap());
        replay
    });
    for bytes in [timeline, history, replay] {
        assert!((LIMIT / 12..2 * LIMIT).contains(&bytes), "{bytes} bytes are held");
    }
}

#[test]
fn lists_of_numbers_of_any_width_keep_within_twice_the_limit() {
    assert_limits_hold(|tick| vec![tick as u8; SIZE]);
    assert_limits_hold(|_| vec![0_u64; SIZE / 8]);
    assert_limits_hold(|tick| Box::<[f32]>::from(vec![tick as f32; SIZE / 4]));
    assert_limits_hold(|_| Arc::new(vec![vec![0.5_f64; 100]; SIZE / 800]));
}

#[test]
fn text_maps_and_enums_keep_within_twice_the_limit() {
    assert_limits_hold(|_| "a \"[quoted\" line\n".repeat(SIZE / 17));
    assert_limits_hold(|_| vec![String::from("name"); SIZE / 28]);
    assert_limits_hold(|_| HashMap::<_, _>::from_iter((0..3000_u64).map(|n| (n, n))));
    assert_limits_hold(|_| BTreeMap::from_iter((0..2000).map(|n| (n.to_string(), true))));
    assert_limits_hold(|_| {
        let mut cells = vec![Cell::Empty; SIZE / size_of::<Cell>()];
        cells[7] = Cell::Full { mass: 1.0, speed: [0.0; 3] };
        cells
    });
}

#[test]
fn empty_options_and_small_maps_keep_within_twice_the_limit() {
    assert_limits_hold(|_| vec![None::<String>; SIZE / 24]);
    assert_limits_hold(|_| vec![BTreeMap::from([(1_u64, 1_u64)]); SIZE / 200]);
}

#[test]
fn boxes_that_begin_alike_are_not_taken_for_one_arc() {
    #[derive(Clone, Debug, PartialEq)]
    struct Chunk(Box<[u32; 1024]>);

    let bytes = held(|| {
        let mut timeline = Timeline::new();
        let mut draft = Draft::new();
        timeline.set_byte_limit(Some(LIMIT));
        draft.spawn_batch(vec![(Chunk(Box::new([0; 1024])),); 32]);
        for tick in 0..TICKS {
            draft.query_mut::<&mut Chunk>().for_each(|chunk| chunk.0[1000] += 1);
            timeline.record(tick, draft.snapshot());
        }
        timeline
    });
    assert!(bytes < 2 * LIMIT, "{bytes} bytes are held");
}

#[test]
fn of_many_values_a_sample_is_read_and_it_gives_their_size() {
    static PRINTED: AtomicUsize = AtomicUsize::new(0);
    #[derive(Clone, PartialEq)]
    struct Name(String);
    impl Debug for Name {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            PRINTED.fetch_add(1, Relaxed);
            self.0.fmt(f)
        }
    }

    let names = (0..20_000).map(|n| (Name("x".repeat(n % 7 * 100)),));
    let mut world = World::new();
    let bytes = held(|| world = world.edit(|draft| _ = draft.spawn_batch(names)));
    let counted = world.heap_bytes();
    assert!(counted.abs_diff(bytes) < bytes / 8, "{counted} for {bytes}");
    assert!(PRINTED.load(Relaxed) < 1000);
}

#[test]
fn a_value_that_grows_at_once_or_bit_by_bit_keeps_within_twice_the_limit() {
    assert_limits_hold(|tick| vec![0_u32; if tick < 20 { 10 } else { SIZE / 4 }]);
    assert_limits_hold(|tick| vec![0_u32; SIZE / 160 * tick as usize]);
}

#[test]
fn a_list_whose_type_tells_its_width_is_counted_exactly() {
    let world = World::new().edit(|draft| draft.set_resource(vec![7_u16; SIZE]));
    assert!((2 * SIZE..2 * SIZE + 2000).contains(&world.heap_bytes()));
}

#[test]
fn an_arc_that_many_entities_share_counts_once() {
    let mesh = Arc::new(vec![0.5_f32; SIZE / 4]);
    let sprites = (0..1000).map(|tick| (Field { tick, cells: mesh.clone() }, mesh.clone()));
    let world = World::new().edit(|draft| _ = draft.spawn_batch(sprites));
    assert!(world.heap_bytes() < 5 * SIZE, "{}", world.heap_bytes());
}

#[test]
fn a_paged_list_counts_by_its_pages_behind_an_arc_and_after_a_nan() {
    let mut list = PagedVec::from(vec![0_u64; SIZE]);
    let holding = |list: &PagedVec<u64>| {
        World::new().edit(|draft| draft.set_resource((f32::NAN, Arc::new(list.clone()))))
    };
    let before = holding(&list);
    list[5] = 1;
    let both = Weights::new().heap_bytes([&before, &holding(&list)]);
    assert!((8 * SIZE..9 * SIZE).contains(&both), "{both}");
}

#[test]
fn weighing_compares_nothing_and_formats_only_a_sample_of_large_values() {
    static FORMATTED: AtomicUsize = AtomicUsize::new(0);

    #[derive(Clone)]
    struct Item;
    impl PartialEq for Item {
        fn eq(&self, _: &Self) -> bool {
            panic!("it was compared");
        }
    }
    impl Debug for Item {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            FORMATTED.fetch_add(1, Relaxed);
            f.write_str("1")
        }
    }

    let mut timeline = Timeline::new();
    timeline.set_byte_limit(Some(LIMIT));
    let paged = World::new().edit(|draft| draft.set_resource(PagedVec::from(vec![Item])));
    for tick in 0..320 {
        timeline.record(tick, paged.edit(|draft| draft.set_resource(vec![Item; SIZE])));
    }
    assert!(timeline.len() < 10 && FORMATTED.load(Relaxed) < 20 * SIZE);
}

#[test]
fn many_small_edits_of_a_moving_world_keep_within_the_limit_and_all_stay() {
    let (world, ids) = movers(20_000);
    let schedule = Schedule::new().system("move", |draft, _| {
        draft.query_mut::<&mut Pos>().for_each(|pos| pos.0 += 1);
        Ok(())
    });
    let mut replay = Replay::new(schedule, world);
    replay.set_byte_limit(Some(LIMIT));
    let heap = allocation_counter::measure(|| {
        for (tick, &id) in (1..=200).zip(&ids) {
            _ = replay.advance(()).unwrap();
            replay.edit(tick, |draft| draft.set(id, Pos(-1000)).unwrap()).unwrap();
        }
    });
    assert!(replay.heap_bytes() <= LIMIT && (heap.bytes_current as usize) < LIMIT * 11 / 10);
    let positions =
        Vec::from_iter(replay.at(77).unwrap().query::<&Pos>().map(|pos| pos.0).take(77));
    assert_eq!(positions, Vec::from_iter((-1000..=-924).rev()));
}
