//! The battle on Stillframe: on a draft, and through a schedule.

use std::cell::RefCell;
use std::collections::VecDeque;

use stillframe::{Draft, EntityId, Schedule, World};

use super::Battle;
use super::army::{Activity, Army, BANNER, Kind, spawn_kind};
use super::rules::*;

type Troops = Army<EntityId>;
type System = fn(&mut Draft, &mut Troops);

pub const fn systems() -> [(&'static str, System); 7] {
    [
        ("think", think),
        ("travel", travel),
        ("draw", draw),
        ("attack", attack),
        ("hit", hit),
        ("reap", reap),
        ("turn over", |draft, army| {
            army.turn_over(draft, spawn, |draft, id| draft.despawn(id).unwrap());
        }),
    ]
}

fn think(draft: &mut Draft, _: &mut Troops) {
    for (heading, route, position) in draft.query_mut::<(&mut Heading, &mut Route, &Position)>() {
        steer(heading, route, position);
    }
    for (morale, health, cover) in draft.query_mut::<(&mut Morale, &Health, Option<&Fortified>)>() {
        rally(morale, health, cover);
    }
    for (cargo, team) in draft.query_mut::<(&mut Cargo, &Team)>() {
        haul(cargo, team);
    }
}

fn travel(draft: &mut Draft, _: &mut Troops) {
    for (velocity, stamina, rest) in
        draft.query_mut::<(&mut Velocity, &mut Stamina, (&Heading, &Speed, &Morale, &Armour))>()
    {
        march(velocity, stamina, rest);
    }
    for (velocity, drag) in draft.query_mut::<(&mut Velocity, &Drag)>() {
        fall(velocity, drag);
    }
    for (position, velocity) in draft.query_mut::<(&mut Position, &Velocity)>() {
        advance(position, velocity);
    }
    for (bounds, position, speed) in draft.query_mut::<(&mut Bounds, &Position, &Speed)>() {
        enclose(bounds, position, speed);
    }
}

fn draw(draft: &mut Draft, _: &mut Troops) {
    for (pose, position, heading) in draft.query_mut::<(&mut Pose, &Position, &Heading)>() {
        place(pose, position, heading);
    }
    for sprite in draft.query_mut::<&mut Sprite>() {
        animate(sprite);
    }
    for (colour, lifetime) in draft.query_mut::<(&mut Colour, &Lifetime)>() {
        fade(colour, lifetime);
    }
    let parts = draft.parts();
    let positions = parts.view::<Position>();
    for (id, pose) in parts.query_mut::<(EntityId, &mut Pose)>().with::<Colour>() {
        follow(pose, positions.get(parts.parent(id).unwrap()).unwrap());
    }
}

fn attack(draft: &mut Draft, army: &mut Troops) {
    for (weapon, quiver, target, seat) in
        draft.query_mut::<(&mut Weapon, Option<&mut Quiver>, &mut Target<EntityId>, &Seat)>()
    {
        if is_ready(weapon, quiver) {
            army.hits.extend(target.0.map(|id| (id, weapon.damage)));
            target.0 = army.pick_target(seat.0);
        }
    }
    for (id, lifetime, damage, seat) in
        draft.query_mut::<(EntityId, &mut Lifetime, Option<&Damage>, &Seat)>()
    {
        if age(lifetime) {
            army.hits.extend(damage.and_then(|damage| Some((army.pick_target(seat.0)?, damage.0))));
            army.dead.push((id, seat.0));
        }
    }
}

fn hit(draft: &mut Draft, army: &mut Troops) {
    let (mut health, armour) = draft.views::<(&mut Health, &Armour)>();
    for (id, damage) in army.hits.drain(..) {
        if let (Some(health), Some(armour)) = (health.get_mut(id), armour.get(id)) {
            wound(health, armour, damage);
        }
    }
}

fn reap(draft: &mut Draft, army: &mut Troops) {
    for (id, health, seat) in draft.query::<(EntityId, &Health, &Seat)>() {
        if health.now <= 0 {
            army.dead.push((id, seat.0));
        }
    }
}

fn spawn(draft: &mut Draft, army: &Troops, seat: u32) -> EntityId {
    macro_rules! spawn {
        (($($first:expr),+) $(, ($($more:expr),+))?) => {
            draft.spawn(($($first,)+ $($($more,)+)?))
        };
    }
    let id = spawn_kind!(army, seat, spawn);
    if army.kind(seat) == Kind::Rider {
        draft.spawn_child(id, BANNER).unwrap();
    }
    id
}

fn sum(world: &World) -> u64 {
    let moved = world.query::<(&Position, Option<&Colour>)>().map(digest);
    moved.chain(world.query::<Written>().map(digest)).sum()
}

#[derive(Default)]
pub struct OnDraft(pub Draft);

impl Battle for OnDraft {
    const NAME: &'static str = "Stillframe";
    type Id = EntityId;

    fn spawn(&mut self, army: &Troops, seat: u32) -> EntityId {
        spawn(&mut self.0, army, seat)
    }

    fn frame(&mut self, army: &mut Troops) {
        for (_, system) in systems() {
            system(&mut self.0, army);
        }
    }

    fn digest(&mut self) -> u64 {
        sum(&self.0)
    }
}

/// Runs a schedule, and keeps the last `KEEPS` versions.
pub struct Scheduled<const KEEPS: usize> {
    schedule: Schedule<RefCell<Troops>>,
    latest: Draft,
    kept: VecDeque<World>,
}

impl<const KEEPS: usize> Default for Scheduled<KEEPS> {
    fn default() -> Self {
        let mut schedule = Schedule::<RefCell<Troops>>::new();
        for (name, system) in systems() {
            schedule = schedule.system(name, move |draft, tick| {
                system(draft, &mut tick.input.borrow_mut());
                Ok(())
            });
        }
        Self { schedule, latest: Draft::new(), kept: VecDeque::new() }
    }
}

impl<const KEEPS: usize> Battle for Scheduled<KEEPS> {
    const NAME: &'static str = "Stillframe";
    type Id = EntityId;

    fn spawn(&mut self, army: &Troops, seat: u32) -> EntityId {
        spawn(&mut self.latest, army, seat)
    }

    fn frame(&mut self, army: &mut Troops) {
        if self.kept.len() == KEEPS {
            self.kept.pop_front();
        }
        let input = RefCell::new(std::mem::replace(army, Army::new(0, Activity::All)));
        let world = self.schedule.step(0, &self.latest, &input).unwrap().world;
        (self.latest, *army) = (world.draft(), input.into_inner());
        self.kept.push_back(world);
    }

    fn digest(&mut self) -> u64 {
        sum(&self.latest)
    }
}
