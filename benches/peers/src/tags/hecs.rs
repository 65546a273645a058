//! The game of tags on hecs. Each change of state is one `exchange`, so an entity moves only once.

use ::hecs::{Entity, Satisfies, World};

use super::*;

pub struct Hecs {
    world: World,
    seats: Vec<Entity>,
}

impl Game for Hecs {
    const NAME: &'static str = "hecs";

    fn new(size: usize) -> Self {
        let mut world = World::new();
        let seats = Vec::from_iter((0..size as u32).map(|seat| {
            let id = world.spawn(unit(seat));
            match class(seat, 0) {
                Class::Knight => world.insert_one(id, Knight),
                Class::Mage => world.insert_one(id, Mage),
                Class::Archer => world.insert_one(id, Archer),
            }
            .unwrap();
            id
        }));
        Self { world, seats }
    }

    fn frame(&mut self, frame: u32) {
        let Self { world, seats } = self;
        let now = [frame, seats.len() as u32];
        for (position, velocity) in
            world.query_mut::<(&mut Position, &Velocity)>().without::<&Dead>()
        {
            advance(position, velocity);
        }
        for health in world.query_mut::<&mut Health>().with::<&Knight>() {
            heal(health);
        }
        let mut fired = Vec::new();
        for unit in world.query_mut::<(&mut Cooldown, &Position, &Seat)>().with::<&Mage>() {
            fired.extend(fire(unit, MAGE_DAMAGE, now));
        }
        for unit in world.query_mut::<(&mut Cooldown, &Position, &Seat)>().with::<&Archer>() {
            fired.extend(fire(unit, ARCHER_DAMAGE, now));
        }

        let mut landed = Vec::new();
        for (id, shot) in world.query_mut::<(Entity, &mut Shot)>() {
            if expires(&mut shot.life) {
                landed.push((id, *shot));
            }
        }
        let mut health = world.view_mut::<&mut Health>();
        for (_, shot) in &landed {
            health.get_mut(seats[shot.target as usize]).unwrap().0 -= shot.damage;
        }
        drop(health);
        landed.into_iter().for_each(|(id, _)| world.despawn(id).unwrap());
        fired.into_iter().for_each(|missile| _ = world.spawn(missile));

        let mut risen = Vec::new();
        for (id, dead, health, seat) in world.query_mut::<(Entity, &mut Dead, &mut Health, &Seat)>()
        {
            if expires(&mut dead.0) {
                *health = Health(100);
                risen.push((id, class(seat.0, frame)));
            }
        }
        let mut fallen = Vec::new();
        let living = world.query_mut::<(Entity, &Health, Satisfies<&Knight>, Satisfies<&Mage>)>();
        for (id, health, is_knight, is_mage) in living.with::<&Alive>() {
            if health.0 <= 0 {
                fallen.push((id, is_knight, is_mage));
            }
        }
        for (id, class) in risen {
            match class {
                Class::Knight => world.exchange::<(Dead,), _>(id, (Alive, Knight)),
                Class::Mage => world.exchange::<(Dead,), _>(id, (Alive, Mage)),
                Class::Archer => world.exchange::<(Dead,), _>(id, (Alive, Archer)),
            }
            .unwrap();
        }
        let dead = (Dead(FRAMES_DEAD),);
        for (id, is_knight, is_mage) in fallen {
            match (is_knight, is_mage) {
                (true, _) => world.exchange::<(Alive, Knight), _>(id, dead).map(drop),
                (_, true) => world.exchange::<(Alive, Mage), _>(id, dead).map(drop),
                _ => world.exchange::<(Alive, Archer), _>(id, dead).map(drop),
            }
            .unwrap();
        }
    }

    fn digest(&mut self) -> u64 {
        self.world.query_mut::<(&Seat, &Position, &Health)>().into_iter().map(digest).sum()
    }
}
