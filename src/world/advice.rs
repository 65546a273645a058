//! Compile errors for those who treat a world as a mutable ECS's. Without these methods, which
//! nobody can call, the compiler answers `world.spawn(..)` by suggesting `despawn`.

use std::iter::Empty;

use super::World;
use crate::id::EntityId;

/// Implemented for no type.
///
/// ```compile_fail,E0277
/// stillframe::World::new().spawn((1,));
/// ```
#[diagnostic::on_unimplemented(
    message = "a `World` is immutable, so only a `Draft` has this method",
    label = "this needs a draft",
    note = "use `world.edit(|draft| ..)`, `world.draft()` or `store.update(|draft| ..)`"
)]
pub trait NeedsDraft {
    fn never<T>() -> T;
}

#[doc(hidden)]
impl World {
    pub fn spawn<B: NeedsDraft>(&self, _: B) -> EntityId {
        B::never()
    }

    pub fn query_mut<Q: NeedsDraft>(&self) -> Empty<Q> {
        Q::never()
    }

    pub fn get_mut<T: NeedsDraft>(&self, _: EntityId) -> Option<T> {
        T::never()
    }
}
