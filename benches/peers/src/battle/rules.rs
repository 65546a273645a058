//! The components of the battle, and what each system does to one entity.

use bevy_ecs::component::Component;
use serde::{Deserialize, Serialize};

const STEP: f32 = 1.0 / 60.0;

macro_rules! components {
    ($($item:item)*) => {$( #[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)] $item )*};
}

components! {
    pub struct Seat(pub u32);
    pub struct Position(pub [f32; 3]);
    pub struct Velocity(pub [f32; 3]);
    pub struct Heading(pub [f32; 2]);
    pub struct Speed(pub f32);
    pub struct Stamina(pub f32);
    pub struct Morale(pub f32);
    pub struct Health { pub now: i32, pub most: i32 }
    pub struct Armour(pub i32);
    pub struct Team(pub u8);
    pub struct Fortified(pub bool);
    pub struct Weapon { pub damage: i32, pub cooldown: u32, pub reload: u32 }
    pub struct Quiver(pub u16);
    pub struct Target<Id: Send + Sync + 'static>(pub Option<Id>);
    pub struct Damage(pub i32);
    pub struct Lifetime(pub u32);
    pub struct Drag(pub f32);
    pub struct Colour(pub [f32; 4]);
    pub struct Sprite { pub frame: u32, pub frames: u32 }
    pub struct Bounds { pub low: [f32; 3], pub high: [f32; 3] }
    pub struct Pose(pub [f32; 16]);
    pub struct Route { pub stops: [[f32; 2]; 11], pub next: u32 }
    pub struct Cargo(pub [[u32; 10]; 5]);
}

/// Calls a macro with all of those, and any more.
macro_rules! with_components {
    ($call:ident, $Id:ty $(, $More:ty)*) => {
        $call!(
            Seat, Position, Velocity, Heading, Speed, Stamina, Morale, Health, Armour, Team,
            Fortified, Weapon, Quiver, Target<$Id>, Damage, Lifetime, Drag, Colour, Sprite, Bounds,
            Pose, Route, Cargo $(, $More)*
        )
    };
}
pub(super) use with_components;

#[inline]
pub fn steer(heading: &mut Heading, route: &mut Route, position: &Position) {
    let [x, y] = route.stops[route.next as usize];
    let x = x - position.0[0];
    let y = y - position.0[1];
    let distance = (x * x + y * y).sqrt();
    if distance < 1.0 {
        route.next = (route.next + 1) % route.stops.len() as u32;
    } else {
        heading.0 = [x / distance, y / distance];
    }
}

#[inline]
pub fn rally(morale: &mut Morale, health: &Health, fortified: Option<&Fortified>) {
    let cover = if fortified.is_some_and(|fortified| fortified.0) { 0.01 } else { 0.0 };
    morale.0 = morale.0 * 0.95 + 0.05 * health.now as f32 / health.most as f32 + cover;
}

#[inline]
pub fn march(
    velocity: &mut Velocity,
    stamina: &mut Stamina,
    (heading, speed, morale, armour): (&Heading, &Speed, &Morale, &Armour),
) {
    let pace = speed.0 * (0.5 + 0.5 * morale.0) * stamina.0;
    stamina.0 = 0.99 * stamina.0 + 0.01 - 0.0005 * armour.0 as f32;
    velocity.0 = [heading.0[0] * pace, heading.0[1] * pace, 0.0];
}

#[inline]
pub fn fall(velocity: &mut Velocity, drag: &Drag) {
    velocity.0 = velocity.0.map(|speed| speed * drag.0);
    velocity.0[2] -= 9.8 * STEP;
}

#[inline]
pub fn advance(position: &mut Position, velocity: &Velocity) {
    for axis in 0..3 {
        position.0[axis] += velocity.0[axis] * STEP;
    }
}

#[inline]
pub fn enclose(bounds: &mut Bounds, position: &Position, speed: &Speed) {
    let reach = 0.5 + speed.0 * STEP;
    *bounds = Bounds {
        low: position.0.map(|centre| centre - reach),
        high: position.0.map(|centre| centre + reach),
    };
}

#[inline]
pub fn place(pose: &mut Pose, position: &Position, heading: &Heading) {
    let [x, y] = heading.0;
    [pose.0[0], pose.0[1], pose.0[4], pose.0[5]] = [x, y, -y, x];
    pose.0[12..15].copy_from_slice(&position.0);
}

/// A banner stays above its rider.
#[inline]
pub fn follow(pose: &mut Pose, rider: &Position) {
    pose.0[12..15].copy_from_slice(&[rider.0[0], rider.0[1], rider.0[2] + 2.0]);
}

#[inline]
pub fn animate(sprite: &mut Sprite) {
    sprite.frame = if sprite.frame + 1 < sprite.frames { sprite.frame + 1 } else { 0 };
}

#[inline]
pub fn fade(colour: &mut Colour, lifetime: &Lifetime) {
    colour.0[3] = lifetime.0 as f32 / 32.0;
}

#[inline]
pub fn haul(cargo: &mut Cargo, team: &Team) {
    cargo.0[usize::from(team.0)][0] += 1;
}

/// Tells whether the weapon strikes in this frame.
#[inline]
pub fn is_ready(weapon: &mut Weapon, quiver: Option<&mut Quiver>) -> bool {
    if weapon.cooldown > 0 {
        weapon.cooldown -= 1;
        return false;
    }
    weapon.cooldown = weapon.reload;
    if let Some(quiver) = quiver {
        quiver.0 = quiver.0.checked_sub(1).unwrap_or(20);
    }
    true
}

/// Tells whether the time is up.
#[inline]
pub fn age(lifetime: &mut Lifetime) -> bool {
    lifetime.0 -= 1;
    lifetime.0 == 0
}

#[inline]
pub fn wound(health: &mut Health, armour: &Armour, damage: i32) {
    health.now -= (damage - armour.0).max(1);
}

/// What the systems have written, for each entity that has a pose.
pub type Written<'a> = (
    (&'a Pose, Option<&'a Health>, Option<&'a Bounds>),
    (Option<&'a Sprite>, Option<&'a Quiver>, Option<&'a Cargo>),
);

/// A hash of one entity's part of the result. A sum of them does not depend on the order.
pub fn digest(part: impl std::fmt::Debug) -> u64 {
    use std::hash::{DefaultHasher, Hash, Hasher};

    let mut hasher = DefaultHasher::new();
    format!("{part:?}").hash(&mut hasher);
    hasher.finish() >> 24
}
