//! The game: two armies on a road. Each soldier has a flag, and shoots at an enemy in sight.

use serde::{Deserialize, Serialize};
use stillframe::{
    Draft, EntityId, OnDespawn, Registry, RegistryError, Schedule, SystemResult, Tick, Visible,
    World,
};

/// Where each player's soldiers enter the road.
const CAMPS: [i32; 2] = [0, 60];
const SIGHT: i32 = 8;

/// What a player asks for in one tick.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Wait,
    Recruit,
}

pub type Orders = [Order; 2];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Soldier {
    pub player: usize,
    pub place: i32,
}

/// Only its owner sees this, and the two components after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health(u32);

/// The enemy at which a soldier shoots. It is removed when that enemy falls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aim(pub EntityId);

/// An entity that a soldier carries. It is despawned when that soldier falls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flag(pub EntityId);

/// An event within a tick.
#[derive(Clone, Debug, PartialEq)]
struct Shot(EntityId);

/// An event that players in sight of it are shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fallen {
    place: i32,
}

pub fn registry() -> Result<Registry, RegistryError> {
    let mut registry = Registry::new();
    registry.register::<Soldier>("soldier")?;
    registry.register::<Health>("health")?;
    registry.register::<Aim>("aim")?;
    registry.register::<Flag>("flag")?;
    registry.register::<Fallen>("fallen")?;
    Ok(registry)
}

pub fn schedule() -> Schedule<Orders> {
    Schedule::new()
        .relation(|aim: &Aim| aim.0, OnDespawn::Remove)
        .relation(|flag: &Flag| flag.0, OnDespawn::Despawn)
        .system("recruit", recruit)
        .system("march", march)
        .system("shoot", shoot)
        .on("wound", wound)
}

fn recruit(draft: &mut Draft, tick: &Tick<Orders>) -> SystemResult {
    for (player, place) in CAMPS.into_iter().enumerate() {
        if tick.input[player] == Order::Recruit {
            let soldier = draft.spawn((Soldier { player, place }, Health(12)));
            draft.spawn((Flag(soldier),));
        }
    }
    Ok(())
}

/// A soldier without an aim takes one, or else walks towards the other camp and leaves there.
fn march(draft: &mut Draft, tick: &Tick<Orders>) -> SystemResult {
    let before = draft.snapshot();
    for (id, soldier) in draft.query_mut::<(EntityId, &mut Soldier)>().without::<Aim>() {
        let enemy = before.query::<(EntityId, &Soldier)>().find(|(_, other)| {
            other.player != soldier.player && (other.place - soldier.place).abs() <= SIGHT
        });
        let way = CAMPS[1 - soldier.player] - soldier.place;
        match enemy {
            Some((enemy, _)) => _ = tick.commands.by(id).set(id, Aim(enemy)),
            None if way == 0 => _ = tick.commands.by(id).despawn(id),
            None => soldier.place += way.signum(),
        }
    }
    Ok(())
}

fn shoot(draft: &mut Draft, tick: &Tick<Orders>) -> SystemResult {
    for (id, aim) in draft.query::<(EntityId, &Aim)>() {
        tick.commands.by(id).send(Shot(aim.0));
    }
    Ok(())
}

fn wound(draft: &mut Draft, _: &Tick<Orders>, &Shot(target): &Shot) -> SystemResult {
    // An earlier shot of this tick may have felled the target.
    let Some((health, soldier)) = draft.query_one_mut::<(&mut Health, &Soldier)>(target) else {
        return Ok(());
    };
    health.0 -= 1;
    if health.0 == 0 {
        let place = soldier.place;
        draft.despawn(target)?;
        draft.send(Fallen { place });
    }
    Ok(())
}

/// The fog of war: a player sees all of their own soldiers, and the places of enemies near them.
pub fn show(world: &World, player: usize, visible: &mut Visible) {
    let soldiers = || world.query::<(EntityId, &Soldier)>();
    let own = || soldiers().filter(|(_, soldier)| soldier.player == player);
    let is_in_sight = |place: i32| own().any(|(_, soldier)| (soldier.place - place).abs() <= SIGHT);
    let in_sight = soldiers().filter(|(_, soldier)| is_in_sight(soldier.place));
    let own_flags = world.query::<(EntityId, &Flag)>().filter(|(_, flag)| {
        world.get::<Soldier>(flag.0).is_some_and(|bearer| bearer.player == player)
    });

    visible.components::<(Soldier,)>(in_sight.map(|(id, _)| id));
    visible.components::<(Health, Aim)>(own().map(|(id, _)| id));
    visible.components::<(Flag,)>(own_flags.map(|(id, _)| id));
    visible.events(|fallen: &Fallen| is_in_sight(fallen.place));
}
