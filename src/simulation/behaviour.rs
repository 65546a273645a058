//! Components that act.

use std::any::type_name;
use std::collections::BTreeMap;
use std::fmt::{self, Debug};

use super::schedule::Schedule;
use super::system::{SystemResult, Tick};
use crate::component::Component;
use crate::id::EntityId;
use crate::world::{Draft, World};

/// A component that is called once each tick. Its state is its value, so that rewinds with the world.
///
/// ```
/// use stillframe::{Behaviour, Behaviours, Draft, EntityId, Schedule, SystemResult, Tick};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Fuse(u32);
///
/// impl Behaviour for Fuse {
///     fn tick(&mut self, id: EntityId, draft: &mut Draft, _: &Tick) -> SystemResult {
///         self.0 -= 1;
///         if self.0 == 0 {
///             draft.despawn(id)?;
///         }
///         Ok(())
///     }
/// }
///
/// let schedule = Schedule::new().behaviours("act", Behaviours::new().with::<Fuse>());
/// let mut draft = Draft::new();
/// draft.spawn_batch([(Fuse(1),), (Fuse(5),)]);
/// assert!(schedule.step(&draft, 1, &())?.world.query::<&Fuse>().eq(&[Fuse(4)]));
/// # Ok::<(), stillframe::StepError>(())
/// ```
pub trait Behaviour<I = ()>: Component {
    /// Behaviours with a lower number run first.
    const PRIORITY: i32 = 0;

    /// Acts for entity `id`, on it or on any other.
    ///
    /// `self` is a clone, which is stored afterwards if the entity still has this type. So change
    /// your own state through `self`, and not through the draft.
    ///
    /// # Errors
    ///
    /// Any error abandons the whole tick.
    fn tick(&mut self, id: EntityId, draft: &mut Draft, tick: &Tick<I>) -> SystemResult;
}

/// A set of [`Behaviour`] types, for [`Schedule::behaviours`].
#[must_use]
pub struct Behaviours<I = ()>(BTreeMap<&'static str, Kind<I>>);

struct Kind<I> {
    priority: i32,
    holders: fn(&World) -> Vec<EntityId>,
    call: fn(EntityId, &mut Draft, &Tick<I>) -> SystemResult,
}

impl<I> Behaviours<I> {
    /// No types.
    pub fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// These types and `T`.
    pub fn with<T: Behaviour<I>>(mut self) -> Self {
        let holders = |world: &World| world.query::<EntityId>().with::<T>().collect();
        self.0
            .insert(type_name::<T>(), Kind { priority: T::PRIORITY, holders, call: call::<T, I> });
        self
    }
}

fn call<T: Behaviour<I>, I>(id: EntityId, draft: &mut Draft, tick: &Tick<I>) -> SystemResult {
    let Some(mut behaviour) = draft.get::<T>(id).cloned() else { return Ok(()) };
    behaviour.tick(id, draft, tick)?;
    if draft.has::<T>(id) {
        draft.set(id, behaviour)?;
    }
    Ok(())
}

impl<I: 'static> Schedule<I> {
    /// Adds a system that calls behaviours: by priority, then in id order, and on one entity in the
    /// order of their type names.
    ///
    /// It calls those that are there when it begins. One that is added meanwhile waits for the next
    /// tick, and one that has gone before its turn is not called.
    ///
    /// # Panics
    ///
    /// As [`system`](Self::system).
    #[track_caller]
    pub fn behaviours(self, name: impl Into<String>, behaviours: Behaviours<I>) -> Self {
        self.system(name, move |draft, tick| {
            let mut calls = Vec::new();
            for (name, kind) in &behaviours.0 {
                calls.extend((kind.holders)(draft).into_iter().map(|id| (id, name, kind)));
            }
            calls.sort_by_key(|&(id, _, kind)| (kind.priority, id));
            calls.into_iter().try_for_each(|(id, name, kind)| {
                (kind.call)(id, draft, tick)
                    .map_err(|cause| format!("`{name}` of entity {id}: {cause}").into())
            })
        })
    }
}

impl<I> Default for Behaviours<I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I> Debug for Behaviours<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
