//! The battle on `bevy_ecs`, with cached queries, no scheduler and no change detection.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;

use super::Battle;
use super::army::{Army, BANNER, Kind, spawn_kind};
use super::rules::*;

type R<T> = &'static T;
type W<T> = &'static mut T;
type Marcher = (R<Heading>, R<Speed>, R<Morale>, R<Armour>);
type Attacker = (W<Weapon>, Option<W<Quiver>>, W<Target<Entity>>, R<Seat>);
type Mortal = (Entity, W<Lifetime>, Option<R<Damage>>, R<Seat>);
type Banners =
    (Query<'static, 'static, (W<Pose>, R<ChildOf>)>, Query<'static, 'static, R<Position>>);

#[expect(clippy::type_complexity, reason = "each field spells out one query")]
pub struct Bevy {
    steer: QueryState<(W<Heading>, W<Route>, R<Position>)>,
    rally: QueryState<(W<Morale>, R<Health>, Option<R<Fortified>>)>,
    haul: QueryState<(W<Cargo>, R<Team>)>,
    march: QueryState<(W<Velocity>, W<Stamina>, Marcher)>,
    fall: QueryState<(W<Velocity>, R<Drag>)>,
    advance: QueryState<(W<Position>, R<Velocity>)>,
    enclose: QueryState<(W<Bounds>, R<Position>, R<Speed>)>,
    place: QueryState<(W<Pose>, R<Position>, R<Heading>)>,
    animate: QueryState<W<Sprite>>,
    fade: QueryState<(W<Colour>, R<Lifetime>)>,
    follow: SystemState<Banners>,
    attack: QueryState<Attacker>,
    age: QueryState<Mortal>,
    wound: QueryState<(W<Health>, R<Armour>)>,
    reap: QueryState<(Entity, R<Health>, R<Seat>)>,
    world: World,
}

impl Default for Bevy {
    fn default() -> Self {
        let mut world = World::new();
        Self {
            steer: world.query(),
            rally: world.query(),
            haul: world.query(),
            march: world.query(),
            fall: world.query(),
            advance: world.query(),
            enclose: world.query(),
            place: world.query(),
            animate: world.query(),
            fade: world.query(),
            follow: SystemState::new(&mut world),
            attack: world.query(),
            age: world.query(),
            wound: world.query(),
            reap: world.query(),
            world,
        }
    }
}

#[inline]
fn raw<'a, T>(value: &'a mut Mut<T>) -> &'a mut T {
    value.bypass_change_detection()
}

impl Bevy {
    fn think(&mut self) {
        for (mut heading, mut route, position) in self.steer.iter_mut(&mut self.world) {
            steer(raw(&mut heading), raw(&mut route), position);
        }
        for (mut morale, health, cover) in self.rally.iter_mut(&mut self.world) {
            rally(raw(&mut morale), health, cover);
        }
        for (mut cargo, team) in self.haul.iter_mut(&mut self.world) {
            haul(raw(&mut cargo), team);
        }
    }

    fn travel(&mut self) {
        for (mut velocity, mut stamina, rest) in self.march.iter_mut(&mut self.world) {
            march(raw(&mut velocity), raw(&mut stamina), rest);
        }
        for (mut velocity, drag) in self.fall.iter_mut(&mut self.world) {
            fall(raw(&mut velocity), drag);
        }
        for (mut position, velocity) in self.advance.iter_mut(&mut self.world) {
            advance(raw(&mut position), velocity);
        }
        for (mut bounds, position, speed) in self.enclose.iter_mut(&mut self.world) {
            enclose(raw(&mut bounds), position, speed);
        }
    }

    fn draw(&mut self) {
        for (mut pose, position, heading) in self.place.iter_mut(&mut self.world) {
            place(raw(&mut pose), position, heading);
        }
        for mut sprite in self.animate.iter_mut(&mut self.world) {
            animate(raw(&mut sprite));
        }
        for (mut colour, lifetime) in self.fade.iter_mut(&mut self.world) {
            fade(raw(&mut colour), lifetime);
        }
        let (mut banners, positions) = self.follow.get_mut(&mut self.world).unwrap();
        for (mut pose, rider) in &mut banners {
            follow(raw(&mut pose), positions.get(rider.parent()).unwrap());
        }
    }

    fn attack(&mut self, army: &mut Army<Entity>) {
        for (mut weapon, mut quiver, mut target, seat) in self.attack.iter_mut(&mut self.world) {
            if is_ready(raw(&mut weapon), quiver.as_mut().map(raw)) {
                army.hits.extend(target.0.map(|id| (id, weapon.damage)));
                raw(&mut target).0 = army.pick_target(seat.0);
            }
        }
        for (id, mut lifetime, damage, seat) in self.age.iter_mut(&mut self.world) {
            if age(raw(&mut lifetime)) {
                army.hits
                    .extend(damage.and_then(|damage| Some((army.pick_target(seat.0)?, damage.0))));
                army.dead.push((id, seat.0));
            }
        }
    }

    fn hit(&mut self, army: &mut Army<Entity>) {
        let mut query = self.wound.query_mut(&mut self.world);
        for (id, damage) in army.hits.drain(..) {
            if let Ok((mut health, armour)) = query.get_mut(id) {
                wound(raw(&mut health), armour, damage);
            }
        }
    }

    fn reap(&mut self, army: &mut Army<Entity>) {
        for (id, health, seat) in self.reap.iter(&self.world) {
            if health.now <= 0 {
                army.dead.push((id, seat.0));
            }
        }
    }
}

impl Battle for Bevy {
    const NAME: &'static str = "bevy_ecs";
    type Id = Entity;

    fn spawn(&mut self, army: &Army<Entity>, seat: u32) -> Entity {
        let world = &mut self.world;
        macro_rules! spawn {
            ($($bundle:expr),*) => {
                world.spawn(($($bundle,)*)).id()
            };
        }
        let id = spawn_kind!(army, seat, spawn);
        if army.kind(seat) == Kind::Rider {
            world.spawn((BANNER, ChildOf(id)));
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
        army.turn_over(self, Self::spawn, |battle, id| assert!(battle.world.despawn(id)));
        self.world.clear_trackers();
    }

    fn digest(&mut self) -> u64 {
        let world = &mut self.world;
        let moved: u64 =
            world.query::<(&Position, Option<&Colour>)>().iter(world).map(digest).sum();
        moved + world.query::<Written>().iter(world).map(digest).sum::<u64>()
    }
}
