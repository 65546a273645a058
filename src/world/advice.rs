//! Helpful compile errors for code that tries to mutate a [`World`], as other ECS crates allow.
//!
//! The hidden methods here can never be called, because their bound is implemented for no type.
//! They exist so that the compiler reports the bound's message. Without them, it answers
//! `world.spawn(..)` by suggesting `despawn`.

use std::iter::Empty;

use super::World;
use crate::id::EntityId;

/// A bound that no type satisfies, and whose error message points to `Draft`.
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
    /// Gives the uncallable methods a body of any type.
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
