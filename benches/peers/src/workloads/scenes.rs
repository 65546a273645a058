//! World transforms of a forest in which every node has moved.

use bevy_app::App;
use bevy_ecs::hierarchy::ChildOf;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};
use bevy_transform::prelude::{GlobalTransform, Transform as BevyTransform, TransformPlugin};
use stillframe::{Affine, Draft, Keep, Transform};

use crate::contestants::{Ecs, Ours};
use crate::data::{Position, digest};
use crate::race::Entrant;
use crate::report::Report;

/// A rotation by a third of a turn. With whole-numbered moves, no contestant rounds at all.
const ROTATION: [f32; 4] = [0.5; 4];

pub fn run(report: &mut Report) {
    report.time("world transforms, all moved", 100_000, Some(1.0), |n| vec![ours(n), bevy(n)]);
}

/// Trees of 100 nodes, each with up to 4 children.
fn parent(node: usize) -> Option<usize> {
    let within = node % 100;
    (within > 0).then(|| node - within + (within - 1) / 4)
}

fn checksum(origins: impl Iterator<Item = [f32; 3]>) -> u64 {
    digest(&Vec::from_iter(origins.map(|origin| Position(origin.map(|x| x + 0.0)))))
}

fn ours(size: usize) -> Entrant {
    let mut draft = Draft::new();
    let ids =
        draft.spawn_batch(vec![(Transform { rotation: ROTATION, ..Default::default() },); size]);
    for node in 0..size {
        if let Some(parent) = parent(node) {
            draft.attach(ids[node], ids[parent], Keep::Local).unwrap();
        }
    }
    let run = |(draft, poses): &mut (Draft, Vec<Affine>)| {
        draft.query_mut::<&mut Transform>().for_each(|local| local.translation[0] += 1.0);
        poses.clear();
        draft.world_transforms().for_each(|(_, pose)| poses.push(pose));
    };
    Entrant::repeated(Ours::NAME, (draft, Vec::new()), 1, run, |(_, poses)| {
        checksum(poses.iter().map(Affine::translation))
    })
}

/// Its own systems, on two threads, without the search for trees that did not move.
fn bevy(size: usize) -> Entrant {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(2).build());
    let mut app = App::new();
    app.add_plugins(TransformPlugin);
    app.insert_resource(bevy_transform::StaticTransformOptimizations::Disabled);
    let local = BevyTransform::from_rotation(bevy_math::Quat::from_array(ROTATION));
    let ids: Vec<_> = app.world_mut().spawn_batch(vec![local; size]).collect();
    for node in 0..size {
        if let Some(parent) = parent(node) {
            app.world_mut().entity_mut(ids[node]).insert(ChildOf(ids[parent]));
        }
    }
    app.update();
    let mut locals = app.world_mut().query::<&mut BevyTransform>();
    let run = move |app: &mut App| {
        locals.iter_mut(app.world_mut()).for_each(|mut local| local.translation.x += 1.0);
        app.world_mut().run_schedule(bevy_app::PostUpdate);
    };
    Entrant::repeated("bevy_transform", app, 1, run, |app| {
        let mut poses = app.world_mut().query::<&GlobalTransform>();
        checksum(poses.iter(app.world()).map(|pose| pose.translation().into()))
    })
}
