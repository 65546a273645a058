//! A sync beside writing every entity, when 1% of 100,000 have moved and been hurt.

use std::time::{Duration, Instant};

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_math::Quat;
use bevy_transform::prelude::{Transform, TransformPlugin};
use stillframe::{Draft, EntityId};
use stillframe_bevy::{Mirror, MirrorPlugin};

const ENTITIES: usize = 100_000;
const CHANGED: usize = ENTITIES / 100;
const ROUNDS: usize = 201;

#[derive(Clone, Debug, PartialEq)]
struct Health(u32);
#[derive(Component, Debug, PartialEq)]
struct Bar(f32);

#[derive(Resource)]
struct Shown(stillframe::World);

/// The fastest form: it counts on Bevy's rows being in the order of the ids, so it looks nothing
/// up.
fn write_all(shown: Res<Shown>, mut rows: Query<(&mut Transform, &mut Bar)>) {
    let mut rows = rows.iter_mut();
    shown.0.query::<(&stillframe::Transform, &Health)>().for_each(|(local, health)| {
        let (mut transform, mut bar) = rows.next().unwrap();
        (*transform, *bar) = (convert(local), Bar(health.0 as f32));
    });
}

/// The form that survives spawns and despawns.
fn write_all_by_id(shown: Res<Shown>, mut rows: Query<(&Id, &mut Transform, &mut Bar)>) {
    let locals = shown.0.view::<stillframe::Transform>();
    let healths = shown.0.view::<Health>();
    rows.iter_mut().for_each(|(&Id(id), mut transform, mut bar)| {
        (*transform, *bar) =
            (convert(locals.get(id).unwrap()), Bar(healths.get(id).unwrap().0 as f32));
    });
}

#[derive(Component)]
struct Id(EntityId);

fn convert(local: &stillframe::Transform) -> Transform {
    let rotation = Quat::from_array(local.rotation);
    Transform { translation: local.translation.into(), rotation, scale: local.scale.into() }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn row(name: &str, propagates: bool, mut choose: impl FnMut(usize) -> usize) {
    // Each has a world of its own, which it has just edited, as in a game.
    let mut drafts = [(); 3].map(|()| Draft::new());
    let entities = || vec![(stillframe::Transform::IDENTITY, Health(0)); ENTITIES];
    let [ids, ..] = drafts.each_mut().map(|draft| draft.spawn_batch(entities()));
    let mut apps = [App::new(), App::new(), App::new()];
    apps[0].add_plugins(MirrorPlugin::new().component(|health: &Health| Bar(health.0 as f32)));
    apps[1].add_systems(Update, write_all);
    apps[2].add_systems(Update, write_all_by_id);
    for app in &mut apps[1..] {
        app.world_mut().spawn_batch(ids.iter().map(|&id| (Id(id), Transform::IDENTITY, Bar(0.0))));
    }
    for app in apps.iter_mut().filter(|_| propagates) {
        app.add_plugins(TransformPlugin);
    }

    let mut times = [(); 3].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        let chosen = Vec::from_iter((0..CHANGED).map(|n| ids[choose(n)]));
        for ((app, draft), times) in apps.iter_mut().zip(&mut drafts).zip(&mut times) {
            // A game that can roll back keeps the last world, so nobody pays for freeing it here.
            let _kept = draft.snapshot();
            for &id in &chosen {
                draft.get_mut::<stillframe::Transform>(id).unwrap().translation[0] += 1.0;
                draft.get_mut::<Health>(id).unwrap().0 += 1;
            }
            let start = Instant::now();
            match app.world_mut().get_resource_mut::<Mirror>() {
                Some(mut mirror) => mirror.show(draft.snapshot()),
                None => app.world_mut().insert_resource(Shown(draft.snapshot())),
            }
            if propagates {
                app.update()
            } else {
                app.world_mut().run_schedule(Update)
            }
            times.push(start.elapsed());
        }
    }
    let sums = apps.each_mut().map(|app| {
        let mut all = app.world_mut().query::<(&Transform, &Bar)>();
        all.iter(app.world())
            .map(|(transform, bar)| f64::from(transform.translation.x + bar.0))
            .sum::<f64>()
    });
    assert_eq!(sums, [(2 * CHANGED * ROUNDS) as f64; 3]);

    let [ours, in_order, by_id] = times.map(median);
    let ratios = [in_order, by_id].map(|peer| ours.div_duration_f64(peer));
    println!(
        "| {name} | {ours:.2?} | {in_order:.2?} | {:.2} | {by_id:.2?} | {:.2} |",
        ratios[0], ratios[1]
    );
}

fn main() {
    println!(
        "| Changed | Mirror | All, in order | Ratio | All, by id | Ratio |\n|---|--:|--:|--:|--:|--:|"
    );
    for (propagates, suffix) in [(false, ""), (true, ", with Bevy's propagation")] {
        row(&format!("side by side{suffix}"), propagates, |n| ENTITIES / 2 + n);
        let mut random = fastrand::Rng::with_seed(1);
        row(&format!("at random{suffix}"), propagates, |_| random.usize(..ENTITIES));
    }
}
