//! The components that every contestant stores, and the work that is done on them.

use bevy_ecs::component::Component;
use serde::{Deserialize, Serialize};

/// What all three libraries accept as a component.
pub trait Data:
    Component<Mutability = bevy_ecs::component::Mutable> + stillframe::Component + Copy
{
}

impl<T> Data for T where
    T: Component<Mutability = bevy_ecs::component::Mutable> + stillframe::Component + Copy
{
}

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position(pub [f32; 3]);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Velocity(pub [f32; 3]);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Matrix(pub [f32; 16]);

/// As many further types as a workload needs.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Extra<const A: usize, const B: usize = 0>(pub f32);

/// Calls `$add!(value)` with a value of each of ten types for each number given.
macro_rules! ten_types_for_each {
    ($add:ident: $($a:literal)*) => {$( ten_types_for_each!(@ $add $a: 0 1 2 3 4 5 6 7 8 9); )*};
    (@ $add:ident $a:literal: $($b:literal)*) => {$( $add!($crate::data::Extra::<$a, $b>(0.0)); )*};
}
pub(crate) use ten_types_for_each;

pub type Body = (Position, Velocity, Matrix);

#[inline]
pub fn body(n: usize) -> Body {
    let x = n as f32;
    (Position([x, 1.0, 2.0]), Velocity([0.5, x, -1.0]), Matrix([x; 16]))
}

#[inline]
pub fn advance(position: &mut Position, velocity: &Velocity) {
    for axis in 0..3 {
        position.0[axis] += velocity.0[axis];
    }
}

/// Work that is bound by arithmetic, and that the compiler vectorises for no contestant.
#[inline]
pub fn orbit(position: &mut Position, velocity: &Velocity) {
    for _ in 0..10 {
        position.0[0] = (position.0[0] + velocity.0[0]).sin();
    }
}

/// A hash of positions that does not depend on their order.
pub fn digest<'a>(positions: impl IntoIterator<Item = &'a Position>) -> u64 {
    let mix = |hash: u64, x: &f32| (hash ^ u64::from(x.to_bits())).wrapping_mul(0x100_0000_01B3);
    let hashes = positions.into_iter().map(|position| position.0.iter().fold(1, mix));
    hashes.fold(0, |sum, hash| sum.wrapping_add(hash ^ hash >> 29))
}

/// `items` in an order that is random, and the same for every list of this length.
pub fn shuffled<T>(mut items: Vec<T>) -> Vec<T> {
    fastrand::Rng::with_seed(1).shuffle(&mut items);
    items
}
