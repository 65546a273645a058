//! A program on Stillframe whose build is timed.

mod types;

use std::hint::black_box;

use stillframe::Draft;
use types::for_each_type;

#[derive(Clone, Debug, PartialEq)]
struct Position([f32; 2]);

macro_rules! system {
    ($Type:ident) => {
        #[derive(Clone, Debug, PartialEq)]
        struct $Type([f32; 2]);

        fn system(world: &mut Draft) {
            let id = world.spawn((Position([0.0; 2]), $Type([1.0; 2])));
            for (value, position) in world.query_mut::<(&mut $Type, &Position)>() {
                value.0[0] += position.0[1];
            }
            black_box(world.get::<$Type>(id).map(|value| value.0));
            black_box(world.remove::<$Type>(id).is_ok());
        }
        black_box(system as fn(&mut Draft))(&mut Draft::new());
    };
}

fn main() {
    for_each_type!(system);
}
