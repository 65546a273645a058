//! Events and relations.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bevy_ecs::message::{Message, MessageReader, MessageWriter, Messages};
use bevy_ecs::prelude::{IntoScheduleConfigs, ResMut};
use bevy_ecs::schedule::SingleThreadedExecutor;
use stillframe::{EntityId, OnDespawn, Schedule, World};

use crate::contestants::{Ecs, Ours};
use crate::data::{Position, Velocity, advance, digest};
use crate::race::Entrant;
use crate::report::Report;

const SIZE: usize = 100_000;
const EVENTS: u64 = 10_000;

#[derive(Message, Clone, Debug, PartialEq)]
struct Hit {
    target: u64,
    damage: u32,
}

#[derive(Clone, Debug, PartialEq)]
struct Aim(EntityId);

pub fn run(report: &mut Report) {
    report.time("10,000 events sent and heard", SIZE, Some(1.5), |_| {
        vec![our_events(false), bevy_messages()]
    });
    report.time("10,000 events sent at once and heard", SIZE, Some(1.5), |_| {
        vec![our_events(true), bevy_messages()]
    });
    report.time("a tick with an idle relation", SIZE, Some(1.05), |_| {
        let related = moving().relation(|aim: &Aim| aim.0, OnDespawn::Remove);
        vec![aiming(Ours::NAME, related), aiming("without", moving())]
    });
}

fn hits() -> impl Iterator<Item = Hit> {
    (0..EVENTS).map(|target| Hit { target, damage: 3 })
}

/// The work of hearing one event, which is the same for both.
#[inline]
fn tally(total: &AtomicU64, hit: &Hit) {
    total.store(total.load(Relaxed).wrapping_add(hit.target ^ u64::from(hit.damage)), Relaxed);
}

fn our_events(at_once: bool) -> Entrant {
    let total = Arc::new(AtomicU64::new(0));
    let heard = Arc::clone(&total);
    let schedule = Schedule::new()
        .system("send", move |draft, _| {
            match at_once {
                true => draft.send_batch(hits()),
                false => hits().for_each(|hit| draft.send(hit)),
            }
            Ok(())
        })
        .on("hear", move |_, _, hit: &Hit| {
            tally(&heard, hit);
            Ok(())
        });
    let step = move |world: &mut World| *world = schedule.step(1, world, &()).unwrap().world;
    let world = Ours::batched(SIZE).0.0.finish();
    Entrant::repeated(Ours::NAME, world, 20, step, move |_| total.load(Relaxed))
}

fn bevy_messages() -> Entrant {
    let total = Arc::new(AtomicU64::new(0));
    let heard = Arc::clone(&total);
    let update = |mut messages: ResMut<Messages<Hit>>| messages.update();
    let send = |mut writer: MessageWriter<Hit>| hits().for_each(|hit| _ = writer.write(hit));
    let hear =
        move |mut reader: MessageReader<Hit>| reader.read().for_each(|hit| tally(&heard, hit));
    let mut schedule = bevy_ecs::schedule::Schedule::default();
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule.add_systems((update, send, hear).chain());
    let mut world = bevy_ecs::world::World::new();
    world.init_resource::<Messages<Hit>>();
    let step = move |world: &mut bevy_ecs::world::World| schedule.run(world);
    Entrant::repeated("bevy_ecs", world, 20, step, move |_| total.load(Relaxed))
}

fn moving() -> Schedule {
    Schedule::new().system("advance", |draft, _| {
        draft.query_mut::<(&mut Position, &Velocity)>().for_each(|(p, v)| advance(p, v));
        Ok(())
    })
}

/// Steps a world in which each entity aims at the next.
fn aiming(name: &'static str, schedule: Schedule) -> Entrant {
    let (Ours(mut draft), ids) = Ours::batched(SIZE);
    ids.windows(2).for_each(|pair| draft.add(pair[0], Aim(pair[1])).unwrap());
    let step = move |world: &mut World| *world = schedule.step(1, world, &()).unwrap().world;
    Entrant::repeated(name, draft.finish(), 10, step, |world| digest(world.query::<&Position>()))
}
