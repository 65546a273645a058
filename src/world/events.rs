//! Sending and reading events. `storage/events.rs` says how a world holds them.

use std::any::TypeId;

use super::{Draft, World};
use crate::component::Component;
use crate::storage::{AnyEvents, BoxedValue, Events, Heard, Sent};

/// The events of one type that have just become heard ones.
pub struct NewEvents {
    /// All that the tick has heard of that type so far. The new events are its last batch.
    pub heard: BoxedValue,
    pub count: usize,
}

impl Draft {
    /// Sends an event. Each [listener](crate::Schedule::on) of its type hears it once: in this tick
    /// if a system sends it, and otherwise at the start of the next. O(r) for `r` resources.
    ///
    /// Events are part of the world, so they roll back with it. Those of a registered type are
    /// saved and hashed too. An event waits for as long as no schedule steps the world.
    ///
    /// ```
    /// use stillframe::{Draft, Schedule};
    ///
    /// let mut draft = Draft::new();
    /// draft.send("dawn");
    /// let world = Schedule::new().step(1, &draft, &())?.world;
    /// assert!(world.events::<&str>().eq(&["dawn"]));
    /// # Ok::<(), stillframe::StepError>(())
    /// ```
    #[inline]
    pub fn send<E: Component>(&mut self, event: E) {
        let resources = self.state_mut().resources_mut();
        match resources.by_id_mut(TypeId::of::<Events<E, Sent>>()) {
            Some(sent) => Events::<E, Sent>::waiting_in(sent).push(event),
            None => resources.set(Events::<E, Sent>::boxed(vec![event])),
        }
    }

    /// Sends each of these events. It is several times as quick as a [`send`](Self::send) for each.
    pub fn send_batch<E: Component>(&mut self, events: impl IntoIterator<Item = E>) {
        let mut events = Vec::from_iter(events);
        if events.is_empty() {
            return;
        }
        let resources = self.state_mut().resources_mut();
        match resources.by_id_mut(TypeId::of::<Events<E, Sent>>()) {
            Some(sent) => Events::<E, Sent>::waiting_in(sent).append(&mut events),
            None => resources.set(Events::<E, Sent>::boxed(events)),
        }
    }

    /// Drops the events that the last tick has heard.
    pub(crate) fn forget_heard_events(&mut self) {
        for (component, _) in self.event_lists(true) {
            self.state_mut().resources_mut().put(component, None);
        }
    }

    pub(crate) fn has_waiting_events(&self) -> bool {
        !self.event_lists(false).is_empty()
    }

    /// Makes all waiting events heard ones, and returns them by type.
    pub(crate) fn hear_events(&mut self) -> Vec<NewEvents> {
        let mut new_events = Vec::new();
        for (component, heard_type) in self.event_lists(false) {
            let resources = self.state_mut().resources_mut();
            let sent = resources.put(component, None).expect("it was just listed");
            let events = sent.as_dyn().as_events().expect("it was just listed");
            let count = events.count();
            let heard = events.appender(true)(resources.put(heard_type, None), sent);
            resources.set(heard.clone());
            new_events.push(NewEvents { heard, count });
        }
        new_events
    }
}

impl World {
    /// The events of type `E` that were heard in the tick that made this world, in the order in
    /// which they were sent. That includes those without a listener. O(log r) for `r` resources.
    pub fn events<E: Component>(&self) -> impl Iterator<Item = &E> {
        let heard = self.state().resources().by_id(TypeId::of::<Events<E, Heard>>());
        heard.into_iter().flat_map(|heard| Events::<E, Heard>::of(heard.as_dyn()).iter())
    }

    /// For each resource of events that are heard, or that wait: its id, and that of the heard
    /// events of its type.
    fn event_lists(&self, are_heard: bool) -> Vec<(TypeId, TypeId)> {
        let is_wanted = |events: &&dyn AnyEvents| events.is_heard() == are_heard;
        let lists = self.state().resources().values().filter_map(|value| {
            let heard_type = value.as_dyn().as_events().filter(is_wanted)?.heard_type();
            Some((value.component_id(), heard_type))
        });
        lists.collect()
    }
}
