//! The costs of single operations, which have no peer to stand beside.

use divan::{Bencher, black_box};
use stillframe::{Draft, Entity, EntityId, Store, World};

const SIZES: [u32; 2] = [1000, 1_000_000];

fn main() {
    divan::main();
}

/// A world, and an id from its middle.
fn world(size: u32) -> (World, EntityId) {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..size).map(|n| (n, [n as f32; 3])));
    (draft.finish(), ids[ids.len() / 2])
}

fn entity() -> Entity {
    Entity::new().set_all((0_u8, 0_u16, 0_u32, 0_u64, 0_i8, 0_i16, 0_i32, 0_i64))
}

#[divan::bench]
fn entity_get(bencher: Bencher) {
    let entity = entity();
    bencher.bench(|| black_box(&entity).get::<u32>().copied());
}

#[divan::bench]
fn entity_set(bencher: Bencher) {
    let entity = entity();
    bencher.bench(|| black_box(&entity).set(1_u32));
}

#[divan::bench(args = SIZES)]
fn world_set(bencher: Bencher, size: u32) {
    let (world, id) = world(size);
    bencher.bench(|| world.set(black_box(id), 1_u32));
}

#[divan::bench(args = SIZES)]
fn world_entity(bencher: Bencher, size: u32) {
    let (world, id) = world(size);
    bencher.bench(|| world.entity(black_box(id)));
}

#[divan::bench(args = SIZES)]
fn compare_after_one_edit(bencher: Bencher, size: u32) {
    let (world, id) = world(size);
    let edited = world.set(id, 1_u32).unwrap();
    bencher.bench(|| black_box(&world) == black_box(&edited));
}

#[divan::bench(args = SIZES)]
fn store_update(bencher: Bencher, size: u32) {
    let (world, id) = world(size);
    let store = Store::new(world);
    bencher.bench(|| store.update(|draft| draft.set(id, 1_u32).unwrap()));
}
