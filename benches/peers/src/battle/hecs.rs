//! The battle on hecs. It has no hierarchy, so a rider and its banner name each other.

use hecs::{Entity, EntityBuilder, World};

use super::Battle;
use super::army::{Army, BANNER, Kind, spawn_kind};
use super::rules::*;

#[derive(Clone, Copy)]
pub struct Parent(Entity);
#[derive(Clone, Copy)]
pub struct Child(Entity);

#[derive(Default)]
pub struct Hecs(pub World, EntityBuilder);

impl Hecs {
    fn think(&mut self) {
        let world = &mut self.0;
        for (heading, route, position) in world.query_mut::<(&mut Heading, &mut Route, &Position)>()
        {
            steer(heading, route, position);
        }
        for (morale, health, cover) in
            world.query_mut::<(&mut Morale, &Health, Option<&Fortified>)>()
        {
            rally(morale, health, cover);
        }
        for (cargo, team) in world.query_mut::<(&mut Cargo, &Team)>() {
            haul(cargo, team);
        }
    }

    fn travel(&mut self) {
        let world = &mut self.0;
        for (velocity, stamina, rest) in
            world.query_mut::<(&mut Velocity, &mut Stamina, (&Heading, &Speed, &Morale, &Armour))>()
        {
            march(velocity, stamina, rest);
        }
        for (velocity, drag) in world.query_mut::<(&mut Velocity, &Drag)>() {
            fall(velocity, drag);
        }
        for (position, velocity) in world.query_mut::<(&mut Position, &Velocity)>() {
            advance(position, velocity);
        }
        for (bounds, position, speed) in world.query_mut::<(&mut Bounds, &Position, &Speed)>() {
            enclose(bounds, position, speed);
        }
    }

    fn draw(&mut self) {
        let world = &mut self.0;
        for (pose, position, heading) in world.query_mut::<(&mut Pose, &Position, &Heading)>() {
            place(pose, position, heading);
        }
        for sprite in world.query_mut::<&mut Sprite>() {
            animate(sprite);
        }
        for (colour, lifetime) in world.query_mut::<(&mut Colour, &Lifetime)>() {
            fade(colour, lifetime);
        }
        let positions = world.view::<&Position>();
        for (pose, rider) in &mut world.query::<(&mut Pose, &Parent)>() {
            follow(pose, positions.get(rider.0).unwrap());
        }
    }

    fn attack(&mut self, army: &mut Army<Entity>) {
        let world = &mut self.0;
        for (weapon, quiver, target, seat) in
            world.query_mut::<(&mut Weapon, Option<&mut Quiver>, &mut Target<Entity>, &Seat)>()
        {
            if is_ready(weapon, quiver) {
                army.hits.extend(target.0.map(|id| (id, weapon.damage)));
                target.0 = army.pick_target(seat.0);
            }
        }
        for (id, lifetime, damage, seat) in
            world.query_mut::<(Entity, &mut Lifetime, Option<&Damage>, &Seat)>()
        {
            if age(lifetime) {
                army.hits
                    .extend(damage.and_then(|damage| Some((army.pick_target(seat.0)?, damage.0))));
                army.dead.push((id, seat.0));
            }
        }
    }

    fn hit(&mut self, army: &mut Army<Entity>) {
        let mut view = self.0.view_mut::<(&mut Health, &Armour)>();
        for (id, damage) in army.hits.drain(..) {
            if let Some((health, armour)) = view.get_mut(id) {
                wound(health, armour, damage);
            }
        }
    }

    fn reap(&mut self, army: &mut Army<Entity>) {
        for (id, health, seat) in self.0.query_mut::<(Entity, &Health, &Seat)>() {
            if health.now <= 0 {
                army.dead.push((id, seat.0));
            }
        }
    }

    fn despawn(&mut self, id: Entity) {
        if let Ok(&Child(banner)) = self.0.query_one_mut::<&Child>(id) {
            self.0.despawn(banner).unwrap();
        }
        self.0.despawn(id).unwrap();
    }
}

impl Battle for Hecs {
    const NAME: &'static str = "hecs";
    type Id = Entity;

    fn spawn(&mut self, army: &Army<Entity>, seat: u32) -> Entity {
        let Self(world, builder) = self;
        let banner = (army.kind(seat) == Kind::Rider)
            .then(|| world.spawn((BANNER.0, BANNER.1, BANNER.2, Parent(Entity::DANGLING))));
        // A builder puts a long bundle straight into its archetype, where `insert` would move it.
        macro_rules! spawn {
            ($bundle:expr) => {
                world.spawn($bundle)
            };
            ($bundle:expr, $more:expr) => {{
                builder.add_bundle($bundle).add_bundle($more);
                if let Some(banner) = banner {
                    builder.add(Child(banner));
                }
                world.spawn(builder.build())
            }};
        }
        let id = spawn_kind!(army, seat, spawn);
        if let Some(banner) = banner {
            world.query_one_mut::<&mut Parent>(banner).unwrap().0 = id;
        }
        id
    }

    fn frame(&mut self, army: &mut Army<Entity>) {
        self.think();
        self.travel();
        self.draw();
        self.attack(army);
        self.hit(army);
        self.reap(army);
        army.turn_over(self, Self::spawn, Self::despawn);
    }

    fn digest(&mut self) -> u64 {
        let moved: u64 = self.0.query::<(&Position, Option<&Colour>)>().iter().map(digest).sum();
        moved + self.0.query::<Written>().iter().map(digest).sum::<u64>()
    }
}
