//! The game: two ships, each with a turret that fires short-lived shots.

use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};
use stillframe::{
    Behaviour, Behaviours, Draft, EntityId, GuidPolicy, Registry, RegistryError, Schedule,
    SystemResult, Tick, Transform, World,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub steer: i8,
    pub fire: bool,
}

pub type Inputs = [Input; 2];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ship {
    pub player: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Turret {
    player: usize,
    /// Ticks until the turret can fire again.
    cooldown: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shot {
    /// Ticks until the shot is despawned.
    pub life: u32,
}

impl Behaviour<Inputs> for Turret {
    fn tick(&mut self, draft: &mut Draft, id: EntityId, tick: &Tick<Inputs>) -> SystemResult {
        self.cooldown = self.cooldown.saturating_sub(1);
        if self.cooldown == 0 && tick.input[self.player].fire {
            self.cooldown = 3;
            let muzzle = draft.world_transform(id).ok_or("the turret is gone")?.translation();
            let shot = draft.spawn((Shot { life: 20 }, Transform::from_translation(muzzle)));
            draft.spawn_child(shot, (Transform::from_translation([0.0, -0.5, 0.0]),))?;
        }
        Ok(())
    }
}

impl Behaviour<Inputs> for Shot {
    fn tick(&mut self, draft: &mut Draft, id: EntityId, _: &Tick<Inputs>) -> SystemResult {
        draft.get_mut::<Transform>(id).ok_or("a shot has no place")?.translation[1] += 0.7;
        self.life -= 1;
        if self.life == 0 {
            draft.despawn(id)?;
        }
        Ok(())
    }
}

pub fn first_world() -> Result<World, stillframe::Error> {
    World::builder().guids(GuidPolicy::Seeded(1)).build().try_edit(|draft| {
        for player in 0..2 {
            let ship = draft.spawn((Ship { player }, Transform::IDENTITY));
            let mount = Transform::from_translation([0.0, 1.0, 0.0]);
            draft.spawn_child(ship, (Turret { player, cooldown: 0 }, mount))?;
        }
        Ok(())
    })
}

pub fn registry() -> Result<Registry, RegistryError> {
    let mut registry = Registry::new();
    registry.register::<Ship>("ship")?;
    registry.register::<Turret>("turret")?;
    registry.register::<Shot>("shot")?;
    Ok(registry)
}

/// With `bug`, the game is nondeterministic: the ships drift by a counter that is outside the
/// world, and so is not rolled back.
pub fn schedule(bug: bool) -> Schedule<Inputs> {
    let hidden = AtomicU32::new(0);
    Schedule::<Inputs>::new()
        .system("steer", move |draft, tick| {
            let drift =
                if bug { hidden.fetch_add(1, Ordering::Relaxed) as f32 / 1000.0 } else { 0.0 };
            for (ship, transform) in draft.query_mut::<(&Ship, &mut Transform)>() {
                transform.translation[0] += 0.1 * f32::from(tick.input[ship.player].steer) + drift;
            }
            Ok(())
        })
        .behaviours("act", Behaviours::new().with::<Turret>().with::<Shot>())
}

/// A player's scripted input. It changes every few frames, so the other peer often guesses wrong.
pub fn press(player: usize, frame: i32) -> Input {
    let beat = frame / (5 + 2 * player as i32);
    Input { steer: (beat * beat % 3 - beat % 2) as i8, fire: beat % 3 != 0 }
}
