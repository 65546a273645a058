//! Saves, checksums and recordings, on values that vary.

use std::any::TypeId;

use hecs::serialize::column::{self, DeserializeContext, SerializeContext};
use hecs::{Archetype, ColumnBatchBuilder, ColumnBatchType};
use serde::de::SeqAccess;
use serde::ser::SerializeTuple;
use stillframe::{Draft, EntityId, Format, Recorder, Registry, Tracker, World};

use crate::contestants::{Ecs, Ours};
use crate::data::{Body, Matrix, Position, Velocity, digest, shuffled};
use crate::heap::peak_of;
use crate::race::{Entrant, race};
use crate::report::{Report, bytes, seconds};

pub fn run(report: &mut Report) {
    for size in [100_000, 1_000_000] {
        report.time("load", size, Some(1.5), |size| {
            let ours = save(&world(size).0);
            let theirs = hecs_save(&hecs_world(size));
            vec![
                Entrant::fresh(
                    Ours::NAME,
                    World::new,
                    move |world| *world = load(&ours),
                    positions,
                ),
                Entrant::fresh(
                    "hecs",
                    hecs::World::new,
                    move |world| *world = hecs_load(&theirs),
                    hecs_positions,
                ),
            ]
        });
        report.time("save, verified", size, Some(1.5), |size| {
            let ours = world(size).0;
            let theirs = hecs_world(size);
            let both = move |world: &mut hecs::World| *world = hecs_load(&hecs_save(&theirs));
            vec![
                Entrant::fresh(
                    Ours::NAME,
                    Vec::new,
                    move |bytes| *bytes = save(&ours),
                    |bytes| positions(&mut load(bytes)),
                ),
                Entrant::fresh("hecs, save and load", hecs::World::new, both, hecs_positions),
            ]
        });
    }
    report.row("save and load, per entity", 1_000_000, None, seconds, || {
        let each = |size| {
            let run = |world: &mut World| *world = load(&save(world));
            race(vec![Entrant::repeated("", world(size).0, 1, run, positions)])[0].1 / size as f64
        };
        vec![("", each(1_000_000)), ("at 100k", each(100_000))]
    });
    report.row("peak bytes of save and load, per entity", 1_000_000, None, bytes, || {
        let each = |size| {
            let (world, _) = world(size);
            peak_of(|| load(&save(&world))) / size as f64
        };
        vec![("", each(1_000_000)), ("at 100k", each(100_000))]
    });
    report.time("checksum after one edit", 100_000, Some(0.01), |size| {
        let (world, ids) = world(size);
        let edited = world.set(ids[0], Position([0.0; 3])).unwrap();
        let tracker = registry().track(&world).unwrap();
        let same = edited.clone();
        let update = move |tracker: &mut Tracker| _ = tracker.update(&edited).unwrap();
        let full = move |checksum: &mut u128| *checksum = registry().checksum(&same).unwrap();
        vec![
            Entrant::fresh(
                Ours::NAME,
                move || tracker.clone(),
                update,
                |tracker| tracker.checksum() as u64,
            ),
            Entrant::fresh("a full one", || 0, full, |checksum| *checksum as u64),
        ]
    });
    for size in [100_000, 1_000_000] {
        report.row("bytes of a tick, 1% changed whole", size, Some(0.03), bytes, || {
            let (world, ids) = world(size);
            let mut recorder = Recorder::new(&registry(), Vec::new()).unwrap();
            let mut draft = world.draft();
            ids.iter()
                .zip(bodies(size / 100, 2))
                .for_each(|(&id, bundle)| draft.set_all(id, bundle).unwrap());
            let [keyframe, both] = [(0, world), (1, draft.finish())].map(|(tick, world)| {
                recorder.record(tick, world).unwrap();
                recorder.get_ref().len() as f64
            });
            vec![("", both - keyframe), ("keyframe", keyframe)]
        });
    }
}

/// Random positions and velocities, and matrices that turn about one axis and move.
fn bodies(count: usize, seed: u64) -> impl Iterator<Item = Body> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(move |_| {
        let [[x, y, z], velocity] = [1000.0, 1.0].map(|most| [(); 3].map(|()| random.f32() * most));
        let (sin, cos) = (random.f32() * 6.0).sin_cos();
        let matrix = [cos, sin, 0., 0., -sin, cos, 0., 0., 0., 0., 1., 0., x, y, z, 1.];
        (Position([x, y, z]), Velocity(velocity), Matrix(matrix))
    })
}

pub fn world(size: usize) -> (World, Vec<EntityId>) {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch(bodies(size, 1));
    (draft.finish(), shuffled(ids))
}

pub fn registry() -> Registry {
    let mut registry = Registry::new();
    registry.register::<Position>("position").unwrap();
    registry.register::<Velocity>("velocity").unwrap();
    registry.register::<Matrix>("matrix").unwrap();
    registry
}

fn save(world: &World) -> Vec<u8> {
    registry().encode(world, Format::Binary).unwrap()
}

fn load(bytes: &[u8]) -> World {
    registry().decode(bytes).unwrap()
}

fn positions(world: &mut World) -> u64 {
    digest(world.query::<&Position>())
}

fn hecs_world(size: usize) -> hecs::World {
    let mut world = hecs::World::new();
    world.spawn_batch(bodies(size, 1)).for_each(drop);
    world
}

fn hecs_positions(world: &mut hecs::World) -> u64 {
    digest(world.query_mut::<&Position>())
}

/// CBOR by `cbor4ii`, and the same LZ4 as ours.
fn hecs_save(world: &hecs::World) -> Vec<u8> {
    let buffer = Vec::with_capacity(world.len() as usize * 128);
    let mut out = cbor4ii::serde::Serializer::new(cbor4ii::core::utils::BufWriter::new(buffer));
    column::serialize(world, &mut Bodies, &mut out).unwrap();
    lz4_flex::compress_prepend_size(out.into_inner().buffer())
}

fn hecs_load(bytes: &[u8]) -> hecs::World {
    let bytes = lz4_flex::decompress_size_prepended(bytes).unwrap();
    let mut input =
        cbor4ii::serde::Deserializer::new(cbor4ii::core::utils::SliceReader::new(&bytes));
    column::deserialize(&mut Bodies, &mut input).unwrap()
}

/// Knows that every archetype in use has the three components.
struct Bodies;

impl SerializeContext for Bodies {
    fn component_count(&self, archetype: &Archetype) -> usize {
        assert!(archetype.has_dynamic(TypeId::of::<Matrix>()));
        3
    }

    fn serialize_component_ids<S: SerializeTuple>(
        &mut self,
        _: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        (0..3_u8).try_for_each(|id| out.serialize_element(&id))?;
        out.end()
    }

    fn serialize_components<S: SerializeTuple>(
        &mut self,
        archetype: &Archetype,
        mut out: S,
    ) -> Result<S::Ok, S::Error> {
        column::try_serialize::<Position, _>(archetype, &mut out)?;
        column::try_serialize::<Velocity, _>(archetype, &mut out)?;
        column::try_serialize::<Matrix, _>(archetype, &mut out)?;
        out.end()
    }
}

impl DeserializeContext for Bodies {
    fn deserialize_component_ids<'de, A: SeqAccess<'de>>(
        &mut self,
        mut ids: A,
    ) -> Result<ColumnBatchType, A::Error> {
        while ids.next_element::<u8>()?.is_some() {}
        let mut types = ColumnBatchType::new();
        types.add::<Position>().add::<Velocity>().add::<Matrix>();
        Ok(types)
    }

    fn deserialize_components<'de, A: SeqAccess<'de>>(
        &mut self,
        count: u32,
        mut columns: A,
        batch: &mut ColumnBatchBuilder,
    ) -> Result<(), A::Error> {
        column::deserialize_column::<Position, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Velocity, _>(count, &mut columns, batch)?;
        column::deserialize_column::<Matrix, _>(count, &mut columns, batch)
    }
}
