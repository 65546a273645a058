//! A game whose state is in tags that come and go, with short-lived shots.
//!
//! Each unit is alive or dead, and of one of three classes. About one in a hundred dies in each
//! frame, and rises later in another class. The rules are shared.

mod bevy;
mod hecs;
mod ours;

use bevy_ecs::component::Component;

use crate::battle::mix;
use crate::race::{Entrant, repetitions};
use crate::report::Report;

const SIZES: [usize; 2] = [4000, 65_000];
/// Frames before any is timed. By then the classes are mixed, and units die and rise at a steady
/// rate.
const WARM_UP: usize = 300;
/// How many versions are kept.
const KEPT: usize = 8;

macro_rules! components {
    ($($item:item)*) => {$( #[derive(Component, Clone, Copy, Debug, PartialEq)] $item )*};
}

components! {
    struct Seat(u32);
    struct Position([f32; 2]);
    struct Velocity([f32; 2]);
    struct Health(i32);
    struct Cooldown(u32);
    struct Alive;
    struct Dead(u32);
    struct Knight;
    struct Mage;
    struct Archer;
    struct Shot { target: u32, damage: i32, life: u32 }
}

type Unit = (Seat, Position, Velocity, Health, Cooldown, Alive);
type Missile = (Position, Velocity, Shot);

trait Game: 'static {
    const NAME: &'static str;

    /// Spawns each [`unit`], and gives it the tag of its [`class`].
    fn new(size: usize) -> Self;
    fn frame(&mut self, number: u32);
    fn digest(&mut self) -> u64;
}

pub fn run(report: &mut Report) {
    for size in SIZES {
        let peers = |ours| vec![ours, entrant::<hecs::Hecs>(size), entrant::<bevy::Bevy>(size)];
        report.time("tags", size, Some(1.3), |size| peers(entrant::<ours::Ours<0>>(size)));
        report.time("tags, keeping 8 versions", size, Some(1.7), |size| {
            peers(entrant::<ours::Ours<KEPT>>(size))
        });
    }
}

fn entrant<G: Game>(size: usize) -> Entrant {
    let frame = |(game, number): &mut (G, u32)| {
        *number += 1;
        game.frame(*number);
    };
    let mut state = (G::new(size), 0);
    (0..WARM_UP).for_each(|_| frame(&mut state));
    let frames = (repetitions(size) / 4).max(2);
    Entrant::repeated(G::NAME, state, frames, frame, |(game, _)| game.digest())
}

enum Class {
    Knight,
    Mage,
    Archer,
}

fn class(seat: u32, frame: u32) -> Class {
    match mix(seat, frame) % 3 {
        0 => Class::Knight,
        1 => Class::Mage,
        _ => Class::Archer,
    }
}

fn unit(seat: u32) -> Unit {
    let random = mix(seat, u32::MAX);
    let [x, y] = [random % 1024, random / 1024 % 1024].map(|coordinate| coordinate as f32);
    let health = Health(1 + (random % 100) as i32);
    (
        Seat(seat),
        Position([x, y]),
        Velocity([y / 500.0, x / 500.0]),
        health,
        Cooldown(random % 30),
        Alive,
    )
}

#[inline]
fn advance(position: &mut Position, velocity: &Velocity) {
    position.0 = [0, 1].map(|axis| position.0[axis] + velocity.0[axis] / 60.0);
}

#[inline]
fn heal(health: &mut Health) {
    health.0 = (health.0 + 1).min(100);
}

/// The shot that a unit fires in this frame, if it does. `size` is the number of units.
#[inline]
fn fire(
    (cooldown, position, seat): (&mut Cooldown, &Position, &Seat),
    damage: i32,
    [frame, size]: [u32; 2],
) -> Option<Missile> {
    cooldown.0 = cooldown.0.checked_sub(1).unwrap_or(30);
    (cooldown.0 == 0).then(|| {
        let shot = Shot { target: mix(seat.0, frame) % size, damage, life: 6 };
        (*position, Velocity([30.0, 0.0]), shot)
    })
}

/// Counts down, and tells whether the time is up.
#[inline]
fn expires(frames: &mut u32) -> bool {
    *frames -= 1;
    *frames == 0
}

const FRAMES_DEAD: u32 = 20;
const MAGE_DAMAGE: i32 = 90;
const ARCHER_DAMAGE: i32 = 50;

/// A hash of one unit. A sum of them does not depend on the order.
fn digest((seat, position, health): (&Seat, &Position, &Health)) -> u64 {
    mix(seat.0 ^ position.0[0].to_bits(), health.0 as u32).into()
}
