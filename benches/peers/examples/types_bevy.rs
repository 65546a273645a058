//! A program on `bevy_ecs` whose build is timed.

mod types;

use std::hint::black_box;

use bevy_ecs::prelude::{Component, World};
use types::for_each_type;

#[derive(Component, Clone, Debug, PartialEq)]
struct Position([f32; 2]);

macro_rules! system {
    ($Type:ident) => {
        #[derive(Component, Clone, Debug, PartialEq)]
        struct $Type([f32; 2]);

        fn system(world: &mut World) {
            let id = world.spawn((Position([0.0; 2]), $Type([1.0; 2]))).id();
            for (mut value, position) in world.query::<(&mut $Type, &Position)>().iter_mut(world) {
                value.0[0] += position.0[1];
            }
            black_box(world.get::<$Type>(id).map(|value| value.0));
            black_box(world.entity_mut(id).take::<$Type>().is_some());
        }
        black_box(system as fn(&mut World))(&mut World::new());
    };
}

fn main() {
    for_each_type!(system);
}
