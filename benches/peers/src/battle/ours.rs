//! The battle on Stillframe: on a draft, and through a schedule.

use std::cell::RefCell;
use std::collections::VecDeque;

use stillframe::{Draft, EntityId, Group, Schedule, World};

use super::Battle;
use super::army::{Army, BANNER, Kind, spawn_kind};
use super::rules::*;

type Troops = Army<EntityId>;
type System = fn(&mut Draft, &mut Troops);

const BANNERS: Group = Group::new(Kind::ALL.len() as u8);
const KEPT: usize = 8;

pub const fn systems<const GROUPED: bool>() -> [(&'static str, System); 7] {
    [
        ("think", think),
        ("travel", travel),
        ("draw", draw),
        ("attack", attack),
        ("hit", hit),
        ("reap", reap),
        ("turn over", |draft, army| {
            army.turn_over(draft, spawn::<GROUPED>, |draft, id| draft.despawn(id).unwrap());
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
    let positions = draft.view::<Position>();
    let mut riders = Vec::new();
    for id in draft.query::<EntityId>().with::<Colour>().with::<Pose>() {
        riders.push(*positions.get(draft.parent(id).unwrap()).unwrap());
    }
    for (pose, rider) in draft.query_mut::<&mut Pose>().with::<Colour>().zip(&riders) {
        follow(pose, rider);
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

fn spawn<const GROUPED: bool>(draft: &mut Draft, army: &Troops, seat: u32) -> EntityId {
    let kind = Kind::of(seat);
    let [group, banners] =
        if GROUPED { [Group::new(kind as u8), BANNERS] } else { [Group::default(); 2] };
    macro_rules! spawn {
        ($bundle:expr $(, $more:expr)?) => {{
            let id = draft.spawn_in(group, $bundle);
            $(draft.set_all(id, $more).unwrap();)?
            id
        }};
    }
    let id = spawn_kind!(army, seat, spawn);
    if kind == Kind::Rider {
        draft.spawn_child_in(banners, id, BANNER).unwrap();
    }
    id
}

fn sum(world: &World) -> u64 {
    let moved = world.query::<(&Position, Option<&Colour>)>().map(digest);
    moved.chain(world.query::<Written>().map(digest)).sum()
}

pub type Grouped = OnDraft<true>;
pub type Mixed = OnDraft<false>;

#[derive(Default)]
pub struct OnDraft<const GROUPED: bool>(pub Draft);

impl<const GROUPED: bool> Battle for OnDraft<GROUPED> {
    const NAME: &'static str = "Stillframe";
    type Id = EntityId;

    fn spawn(&mut self, army: &Troops, seat: u32) -> EntityId {
        spawn::<GROUPED>(&mut self.0, army, seat)
    }

    fn frame(&mut self, army: &mut Troops) {
        for (_, system) in systems::<GROUPED>() {
            system(&mut self.0, army);
        }
    }

    fn digest(&mut self) -> u64 {
        sum(&self.0)
    }
}

/// In groups, keeping the last versions.
pub struct Scheduled {
    schedule: Schedule<RefCell<Troops>>,
    latest: Draft,
    kept: VecDeque<World>,
}

impl Default for Scheduled {
    fn default() -> Self {
        let mut schedule = Schedule::<RefCell<Troops>>::new();
        for (name, system) in systems::<true>() {
            schedule = schedule.system(name, move |draft, tick| {
                system(draft, &mut tick.input.borrow_mut());
                Ok(())
            });
        }
        Self { schedule, latest: Draft::new(), kept: VecDeque::new() }
    }
}

impl Battle for Scheduled {
    const NAME: &'static str = "Stillframe";
    type Id = EntityId;

    fn spawn(&mut self, army: &Troops, seat: u32) -> EntityId {
        spawn::<true>(&mut self.latest, army, seat)
    }

    fn frame(&mut self, army: &mut Troops) {
        if self.kept.len() == KEPT {
            self.kept.pop_front();
        }
        let input = RefCell::new(std::mem::replace(army, Army::new(0)));
        let world = self.schedule.step(0, &self.latest, &input).unwrap().world;
        (self.latest, *army) = (world.draft(), input.into_inner());
        self.kept.push_back(world);
    }

    fn digest(&mut self) -> u64 {
        sum(&self.latest)
    }
}
