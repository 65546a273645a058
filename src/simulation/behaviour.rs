//! Behaviours: components with a method that a schedule calls once in each tick.

use std::any::{TypeId, type_name};
use std::fmt::{self, Debug};

use super::schedule::Schedule;
use super::system::{BehaviourError, SystemResult, Tick};
use crate::component::Component;
use crate::id::EntityId;
use crate::world::{Draft, World};

/// A component whose [`tick`](Self::tick) method is called once in each tick. All its state is in
/// the component, so the state rewinds with the world. `I` is the type of a tick's input, as in the
/// [`Schedule`] that calls it.
///
/// ```
/// use stillframe::{Behaviour, Behaviours, Draft, EntityId, Schedule, SystemResult, Tick};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Fuse(u32);
///
/// impl Behaviour for Fuse {
///     fn tick(&mut self, draft: &mut Draft, id: EntityId, _: &Tick) -> SystemResult {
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
/// assert!(schedule.step(1, &draft, &())?.world.query::<&Fuse>().eq(&[Fuse(4)]));
/// # Ok::<(), stillframe::StepError>(())
/// ```
pub trait Behaviour<I: ?Sized = ()>: Component {
    /// Behaviours with a lower number run first.
    const PRIORITY: i32 = 0;

    /// Acts on behalf of entity `id`, which has this component. It may edit any entity.
    ///
    /// `self` is a clone of the component. It is written back afterwards if the entity still has a
    /// component of this type. So change your own state through `self`, and not through the draft.
    ///
    /// # Errors
    ///
    /// Any error abandons the whole tick.
    fn tick(&mut self, draft: &mut Draft, id: EntityId, tick: &Tick<I>) -> SystemResult;
}

/// A set of [`Behaviour`] types, for [`Schedule::behaviours`]. `I` is the type of a tick's input.
///
/// ```
/// use stillframe::{Behaviour, Behaviours, Draft, EntityId, Schedule, SystemResult, Tick};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Age(u64);
/// impl Behaviour for Age {
///     fn tick(&mut self, _: &mut Draft, _: EntityId, _: &Tick) -> SystemResult {
///         self.0 += 1;
///         Ok(())
///     }
/// }
///
/// let schedule = Schedule::new().behaviours("live", Behaviours::new().with::<Age>());
/// # let mut draft = stillframe::Draft::new();
/// let tree = draft.spawn((Age(7),));
/// assert_eq!(schedule.step(1, &draft, &())?.world.get(tree), Some(&Age(8)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Behaviours<I: ?Sized = ()>(Vec<BehaviourType<I>>);

/// One implementor of [`Behaviour`], with its type erased.
struct BehaviourType<I: ?Sized> {
    component: TypeId,
    name: &'static str,
    priority: i32,
    /// Lists the entities that have this component.
    owners: fn(&World) -> Vec<EntityId>,
    /// Runs the behaviour of one entity.
    call: fn(&mut Draft, EntityId, &Tick<I>) -> SystemResult,
}

impl<I: ?Sized> Behaviours<I> {
    /// An empty set.
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Adds `T` after the other types, unless it is in the set already.
    pub fn with<T: Behaviour<I>>(mut self) -> Self {
        if self.0.iter().all(|erased| erased.component != TypeId::of::<T>()) {
            self.0.push(BehaviourType {
                component: TypeId::of::<T>(),
                name: type_name::<T>(),
                priority: T::PRIORITY,
                owners: |world| world.query::<EntityId>().with::<T>().collect(),
                call: call::<T, I>,
            });
        }
        self
    }
}

/// Calls a clone of the entity's `T` and writes it back. Does nothing if the entity has no `T`.
/// Working on a clone leaves the whole draft free for the behaviour to edit.
fn call<T: Behaviour<I>, I: ?Sized>(
    draft: &mut Draft,
    id: EntityId,
    tick: &Tick<I>,
) -> SystemResult {
    let Some(mut behaviour) = draft.get::<T>(id).cloned() else { return Ok(()) };
    behaviour.tick(draft, id, tick)?;
    // The behaviour may have removed itself, or despawned its entity.
    if draft.has::<T>(id) {
        draft.set(id, behaviour)?;
    }
    Ok(())
}

impl<I: ?Sized + 'static> Schedule<I> {
    /// Adds a system that calls behaviours: by priority, then in id order, and on one entity in the
    /// order in which their types were listed.
    ///
    /// The system calls the behaviours that exist when it begins. A behaviour that is added while
    /// it runs waits for the next tick, and one that is removed before its turn is not called.
    ///
    /// # Panics
    ///
    /// As [`system`](Self::system).
    #[track_caller]
    pub fn behaviours(self, name: impl Into<String>, behaviours: Behaviours<I>) -> Self {
        self.system(name, move |draft, tick| {
            let mut calls = Vec::new();
            for erased in &behaviours.0 {
                calls.extend((erased.owners)(draft).into_iter().map(|id| (id, erased)));
            }
            // The sort is stable, so the behaviours of one entity stay in the listed order.
            calls.sort_by_key(|&(id, erased)| (erased.priority, id));
            for (id, erased) in calls {
                let behaviour = (id, erased.name);
                (erased.call)(draft, id, tick)
                    .map_err(|cause| BehaviourError { behaviour, cause })?;
            }
            Ok(())
        })
    }
}

impl<I: ?Sized> Default for Behaviours<I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I: ?Sized> Debug for Behaviours<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|erased| erased.name)).finish()
    }
}
