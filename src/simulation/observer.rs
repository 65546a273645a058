//! Observers: code that runs within a tick whenever values of one type have changed.
//!
//! `reactions.rs` decides when they run. `I` is the type of a tick's input throughout.

use std::any::TypeId;
use std::mem;

use super::system::{StepError, SystemResult, Tick, catch_failure};
use crate::change::{ColumnVersion, Diff};
use crate::component::Component;
use crate::id::WORLD;
use crate::state::UnknownComponents;
use crate::storage::{BoxedValue, Likeness};
use crate::world::{Draft, World};

/// An observer as a schedule holds it. It has no state of its own.
pub(super) struct Observer<I: ?Sized> {
    pub name: String,
    run: Box<ObserverFn<I>>,
    /// Makes a detector for the observed type, starting from the given world.
    new_detector: fn(&World) -> Box<ChangeDetector>,
}

/// The user's code. The `Diff` holds the changes that the observer has not seen yet.
type ObserverFn<I> = dyn Fn(&mut Draft, &Tick<I>, &Diff) -> SystemResult + Send + Sync;

/// Tells whether the values of one type differ from those in the last world that it was given.
type ChangeDetector = dyn FnMut(&World) -> bool;

impl<I: ?Sized> Observer<I> {
    /// An observer of the components and the resource of type `T`.
    pub fn new<T: Component>(name: String, run: Box<ObserverFn<I>>) -> Self {
        Self { name, run, new_detector: change_detector::<T> }
    }

    /// Starts to watch for changes relative to `baseline`.
    pub fn activate(&self, baseline: World) -> ActiveObserver<'_, I> {
        ActiveObserver { observer: self, has_changed: (self.new_detector)(&baseline), baseline }
    }
}

/// Makes a [`ChangeDetector`] for `T`. It holds only the components and the resource of that type,
/// and not the whole world, so it does not force the draft to copy pages of other types.
fn change_detector<T: Component>(world: &World) -> Box<ChangeDetector> {
    let resource_of = |world: &World| {
        if UnknownComponents::is::<T>() {
            return world.state().unknown().gather(WORLD.key()).map(BoxedValue::new);
        }
        world.state().resources().by_id(TypeId::of::<T>()).cloned()
    };
    let mut column = ColumnVersion::<T>::of(world);
    let mut resource = resource_of(world);
    Box::new(move |world| {
        let old_column = mem::replace(&mut column, ColumnVersion::of(world));
        let old_resource = mem::replace(&mut resource, resource_of(world));
        // For each page that the two versions do not share, `mask` marks the values that differ.
        old_resource != resource
            || old_column.pages_unlike(&column, Likeness::Equal).any(|(_, mask)| !mask.is_empty())
    })
}

/// An observer, and its state during one tick.
pub(super) struct ActiveObserver<'s, I: ?Sized> {
    pub observer: &'s Observer<I>,
    /// The world that the observer's next diff starts from: the world after its last run.
    baseline: World,
    has_changed: Box<ChangeDetector>,
}

impl<I: ?Sized> ActiveObserver<'_, I> {
    /// Runs the observer if values of its type have changed. Returns whether it ran.
    pub fn run_if_changed(&mut self, draft: &mut Draft, tick: &Tick<I>) -> Result<bool, StepError> {
        // Detecting a change calls the user's `==`, which may panic just as the observer may.
        catch_failure(&self.observer.name, tick.number, || {
            if !(self.has_changed)(draft) {
                return Ok(false);
            }
            let diff = self.baseline.diff(draft);
            tick.run(draft, |draft| (self.observer.run)(draft, tick, &diff))?;
            // Start afresh, so that the observer does not see its own changes.
            *self = self.observer.activate(draft.snapshot());
            Ok(true)
        })
    }
}
