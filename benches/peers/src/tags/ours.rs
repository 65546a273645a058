//! The game of tags on Stillframe.

use std::collections::VecDeque;

use stillframe::{Draft, EntityId, World};

use super::*;

/// It keeps the last `KEEPS` versions.
pub struct Ours<const KEEPS: usize> {
    draft: Draft,
    seats: Vec<EntityId>,
    kept: VecDeque<World>,
}

fn enlist(draft: &mut Draft, id: EntityId, class: Class) {
    match class {
        Class::Knight => draft.set_all(id, (Alive, Knight)),
        Class::Mage => draft.set_all(id, (Alive, Mage)),
        Class::Archer => draft.set_all(id, (Alive, Archer)),
    }
    .unwrap();
}

impl<const KEEPS: usize> Game for Ours<KEEPS> {
    const NAME: &'static str = "Stillframe";

    fn new(size: usize) -> Self {
        let mut draft = Draft::new();
        let seats = Vec::from_iter((0..size as u32).map(|seat| {
            let id = draft.spawn(unit(seat));
            enlist(&mut draft, id, class(seat, 0));
            id
        }));
        Self { draft, seats, kept: VecDeque::new() }
    }

    fn frame(&mut self, frame: u32) {
        let Self { draft, seats, kept } = self;
        let now = [frame, seats.len() as u32];
        for (position, velocity) in
            draft.query_mut::<(&mut Position, &Velocity)>().without::<Dead>()
        {
            advance(position, velocity);
        }
        for health in draft.query_mut::<&mut Health>().with::<Knight>() {
            heal(health);
        }
        let mut fired = Vec::new();
        for unit in draft.query_mut::<(&mut Cooldown, &Position, &Seat)>().with::<Mage>() {
            fired.extend(fire(unit, MAGE_DAMAGE, now));
        }
        for unit in draft.query_mut::<(&mut Cooldown, &Position, &Seat)>().with::<Archer>() {
            fired.extend(fire(unit, ARCHER_DAMAGE, now));
        }

        let mut landed = Vec::new();
        for (id, shot) in draft.query_mut::<(EntityId, &mut Shot)>() {
            if expires(&mut shot.life) {
                landed.push((id, *shot));
            }
        }
        let mut health = draft.view_mut::<Health>();
        for (_, shot) in &landed {
            health.get_mut(seats[shot.target as usize]).unwrap().0 -= shot.damage;
        }
        landed.into_iter().for_each(|(id, _)| draft.despawn(id).unwrap());
        fired.into_iter().for_each(|missile| _ = draft.spawn(missile));

        let mut risen = Vec::new();
        for (id, dead, health, seat) in
            draft.query_mut::<(EntityId, &mut Dead, &mut Health, &Seat)>()
        {
            if expires(&mut dead.0) {
                *health = Health(100);
                risen.push((id, class(seat.0, frame)));
            }
        }
        let mut fallen = Vec::new();
        for (id, health) in draft.query::<(EntityId, &Health)>().with::<Alive>() {
            if health.0 <= 0 {
                fallen.push(id);
            }
        }
        for (id, class) in risen {
            draft.remove::<Dead>(id).unwrap();
            enlist(draft, id, class);
        }
        for id in fallen {
            draft.remove_all::<(Alive, Knight, Mage, Archer)>(id).unwrap();
            draft.set(id, Dead(FRAMES_DEAD)).unwrap();
        }

        if KEEPS > 0 {
            kept.truncate(KEEPS - 1);
            kept.push_front(draft.snapshot());
        }
    }

    fn digest(&mut self) -> u64 {
        self.draft.query::<(&Seat, &Position, &Health)>().map(digest).sum()
    }
}
