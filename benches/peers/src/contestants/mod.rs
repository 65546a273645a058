//! Each library behind one trait, in its fastest form.

mod bevy;
mod hecs;
mod ours;

pub use self::bevy::Bevy;
pub use self::hecs::Hecs;
pub use self::ours::Ours;
use crate::data::{Body, Data, Position, Velocity, body};

pub trait Ecs: Default + 'static {
    const NAME: &'static str;
    type Id: Copy;

    fn spawn(&mut self, body: Body) -> Self::Id;
    fn spawn_pair(&mut self, pair: (impl Data, impl Data));
    /// Spawns a parent and its child, where the library has a hierarchy.
    fn spawn_family(&mut self);
    fn spawn_batch(&mut self, count: usize) -> Vec<Self::Id>;
    fn despawn(&mut self, id: Self::Id);
    fn add<T: Data>(&mut self, id: Self::Id, value: T);
    fn remove<T: Data>(&mut self, id: Self::Id);

    /// Visits each position and velocity with a `for` loop.
    fn by_for(&mut self, f: impl Fn(&mut Position, &Velocity));
    fn by_for_each(&mut self, f: impl Fn(&mut Position, &Velocity));

    /// Looks each id up, through a view or a cached query.
    fn get(&mut self, ids: &[Self::Id], f: impl FnMut(&Position));
    fn get_mut(&mut self, ids: &[Self::Id], f: impl FnMut(&mut Position));

    fn digest(&mut self) -> u64;

    fn batched(count: usize) -> (Self, Vec<Self::Id>) {
        let mut world = Self::default();
        let ids = world.spawn_batch(count);
        (world, ids)
    }

    fn one_by_one(count: usize) -> (Self, Vec<Self::Id>) {
        let mut world = Self::default();
        let ids = (0..count).map(|n| world.spawn(body(n))).collect();
        (world, ids)
    }
}

/// The entrants that `$make::<E>(...)` gives for each library.
macro_rules! everyone {
    ($make:ident($($argument:expr),*)) => {
        vec![
            $make::<$crate::contestants::Ours>($($argument),*),
            $make::<$crate::contestants::Hecs>($($argument),*),
            $make::<$crate::contestants::Bevy>($($argument),*),
        ]
    };
}
pub(crate) use everyone;
