//! Listeners: code that runs within a tick for each event of one type.

use std::any::TypeId;

use super::system::{StepError, SystemResult, Tick, catch_failure};
use crate::component::Component;
use crate::storage::{Events, Heard};
use crate::world::{Draft, NewEvents};

/// A listener as a schedule holds it. It has no state of its own.
pub(super) struct Listener<I: ?Sized> {
    pub name: String,
    /// The id of the resource that holds the heard events of its type.
    heard_type: TypeId,
    run: Box<ListenerFn<I>>,
}

/// Calls the user's code for each new event.
type ListenerFn<I> = dyn Fn(&mut Draft, &Tick<I>, &NewEvents) -> SystemResult + Send + Sync;

impl<I: ?Sized> Listener<I> {
    pub fn new<E: Component>(
        name: String,
        run: impl Fn(&mut Draft, &Tick<I>, &E) -> SystemResult + Send + Sync + 'static,
    ) -> Self {
        let run_each = move |draft: &mut Draft, tick: &Tick<I>, new: &NewEvents| {
            let events = Events::<E, Heard>::of(new.heard.as_dyn()).last_batch();
            events.iter().try_for_each(|event| run(draft, tick, event))
        };
        Self { name, heard_type: TypeId::of::<Events<E, Heard>>(), run: Box::new(run_each) }
    }

    /// Runs the listener if some of the new events are of its type. Returns whether it ran.
    pub fn run_if_due(
        &self,
        draft: &mut Draft,
        tick: &Tick<I>,
        new_events: &[NewEvents],
    ) -> Result<bool, StepError> {
        let Some(new) = new_events.iter().find(|new| new.heard.component_id() == self.heard_type)
        else {
            return Ok(false);
        };
        let run = |draft: &mut Draft| (self.run)(draft, tick, new);
        catch_failure(&self.name, tick.number, || tick.run(draft, run)).map(|()| true)
    }
}
