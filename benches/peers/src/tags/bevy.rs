//! The game of tags on `bevy_ecs`, with cached queries, no scheduler and no change detection.

use bevy_ecs::prelude::*;

use super::*;

type R<T> = &'static T;
type W<T> = &'static mut T;
type Rising = (Entity, W<Dead>, W<Health>, R<Seat>);
type Shooter = (W<Cooldown>, R<Position>, R<Seat>);

pub struct Bevy {
    advance: QueryState<(W<Position>, R<Velocity>), Without<Dead>>,
    heal: QueryState<W<Health>, With<Knight>>,
    mages: QueryState<Shooter, With<Mage>>,
    archers: QueryState<Shooter, With<Archer>>,
    shots: QueryState<(Entity, W<Shot>)>,
    wound: QueryState<W<Health>>,
    dead: QueryState<Rising>,
    living: QueryState<(Entity, R<Health>), With<Alive>>,
    world: World,
    seats: Vec<Entity>,
}

fn enlist(mut entity: EntityWorldMut, class: Class) -> Entity {
    match class {
        Class::Knight => entity.insert((Alive, Knight)).id(),
        Class::Mage => entity.insert((Alive, Mage)).id(),
        Class::Archer => entity.insert((Alive, Archer)).id(),
    }
}

impl Game for Bevy {
    const NAME: &'static str = "bevy_ecs";

    fn new(size: usize) -> Self {
        let mut world = World::new();
        let spawn = |seat| enlist(world.spawn(unit(seat)), class(seat, 0));
        Self {
            seats: (0..size as u32).map(spawn).collect(),
            advance: world.query_filtered(),
            heal: world.query_filtered(),
            mages: world.query_filtered(),
            archers: world.query_filtered(),
            shots: world.query(),
            wound: world.query(),
            dead: world.query(),
            living: world.query_filtered(),
            world,
        }
    }

    fn frame(&mut self, frame: u32) {
        let world = &mut self.world;
        let now = [frame, self.seats.len() as u32];
        for (mut position, velocity) in self.advance.iter_mut(world) {
            advance(position.bypass_change_detection(), velocity);
        }
        for mut health in self.heal.iter_mut(world) {
            heal(health.bypass_change_detection());
        }
        let mut fired = Vec::new();
        for (mut cooldown, position, seat) in self.mages.iter_mut(world) {
            fired.extend(fire(
                (cooldown.bypass_change_detection(), position, seat),
                MAGE_DAMAGE,
                now,
            ));
        }
        for (mut cooldown, position, seat) in self.archers.iter_mut(world) {
            fired.extend(fire(
                (cooldown.bypass_change_detection(), position, seat),
                ARCHER_DAMAGE,
                now,
            ));
        }

        let mut landed = Vec::new();
        for (id, mut shot) in self.shots.iter_mut(world) {
            if expires(&mut shot.bypass_change_detection().life) {
                landed.push((id, *shot));
            }
        }
        let mut wounded = self.wound.query_mut(&mut *world);
        for (_, shot) in &landed {
            let mut health = wounded.get_mut(self.seats[shot.target as usize]).unwrap();
            health.bypass_change_detection().0 -= shot.damage;
        }
        landed.into_iter().for_each(|(id, _)| _ = world.despawn(id));
        fired.into_iter().for_each(|missile| _ = world.spawn(missile));

        let mut risen = Vec::new();
        for (id, mut dead, mut health, seat) in self.dead.iter_mut(world) {
            if expires(&mut dead.bypass_change_detection().0) {
                *health.bypass_change_detection() = Health(100);
                risen.push((id, class(seat.0, frame)));
            }
        }
        let mut fallen = Vec::new();
        for (id, health) in self.living.iter(world) {
            if health.0 <= 0 {
                fallen.push(id);
            }
        }
        for (id, class) in risen {
            let mut entity = world.entity_mut(id);
            entity.remove::<Dead>();
            enlist(entity, class);
        }
        for id in fallen {
            world
                .entity_mut(id)
                .remove::<(Alive, Knight, Mage, Archer)>()
                .insert(Dead(FRAMES_DEAD));
        }
    }

    fn digest(&mut self) -> u64 {
        self.world.query::<(&Seat, &Position, &Health)>().iter(&self.world).map(digest).sum()
    }
}
