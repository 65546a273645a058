//! The answer that lists the events of the tick in view, each with its sender.
//!
//! A *stage* is the world within a tick, after one system. A world holds the events of a type in
//! two lists: those that were heard, and then those that wait. Within a tick the two together only
//! grow. So the sender of the nth event is the first stage that has n of them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::viewed_tick::ViewedTick;
use crate::debug::shortened;
use crate::id::WORLD;
use crate::reflect::cbor::Token;
use crate::reflect::{EVENT_PREFIXES, Encodable, Registry, Value};
use crate::storage::AnyEvents;
use crate::world::World;

/// The most events of one type that are listed.
const MAX_LISTED: usize = 100;

/// Events of one type that were heard, or that wait.
#[derive(Clone, Copy)]
enum List<'a> {
    Typed(&'a dyn AnyEvents),
    /// The encoding of a list, from a file.
    Encoded(&'a [u8]),
}

/// For each type by its name: the list that was heard, and the one that waits.
type Lists<'a> = BTreeMap<String, [Option<List<'a>>; 2]>;

/// If `resource` names a list of events: the name of their type, and whether they wait.
pub fn event_name(resource: &str) -> Option<(&str, bool)> {
    let [sent, heard] = EVENT_PREFIXES.map(|prefix| resource.strip_prefix(prefix));
    Some((sent.or(heard)?, sent.is_some()))
}

/// The events that the tick has had up to the stage in view, as the `Events` of `assets/api.js`.
pub fn events(viewed: &ViewedTick) -> Result<Json> {
    let registry = &viewed.registry;
    let at_start = viewed.start.as_ref().map(|start| lists(registry, start)).transpose()?;
    let at_stages = viewed.frame.stages.iter().map(|stage| lists(registry, &stage.world));
    let at_stages = at_stages.collect::<Result<Vec<_>>>()?;
    let mut types = Vec::new();
    for (name, both) in lists(registry, &viewed.world)? {
        let count_in = |lists: &Lists| lists.get(&name).map_or(0, count_of_both);
        // What the last tick has heard is forgotten as this one begins.
        let waiting_at_start = at_start.as_ref().and_then(|lists| lists.get(&name)?[1]);
        let early = waiting_at_start.map_or(0, List::count);
        let texts = both.into_iter().flatten().map(|list| list.texts(registry));
        let texts = texts.collect::<Result<Vec<_>>>()?.concat();
        let events = texts.into_iter().take(MAX_LISTED).enumerate().map(|(position, text)| {
            let is_early = position < early;
            let stage = at_stages.iter().position(|lists| !is_early && count_in(lists) > position);
            json!({"text": text, "stage": stage, "early": is_early})
        });
        types.push(
            json!({"name": name, "count": count_of_both(&both), "events": Vec::from_iter(events)}),
        );
    }
    Ok(types.into())
}

fn lists<'a>(registry: &'a Registry, world: &'a World) -> Result<Lists<'a>> {
    let mut lists = Lists::new();
    for events in world.state().resources().values().filter_map(|value| value.as_dyn().as_events())
    {
        let (rust_name, _) = events.event_type();
        let name = registry.by_type(events.event_type())?.map_or(rust_name, |entry| &entry.name);
        lists.entry(name.into()).or_default()[usize::from(!events.is_heard())] =
            Some(List::Typed(events));
    }
    for value in world.state().unknown().values(WORLD.key()) {
        if let Some((name, waits)) = event_name(value.name) {
            lists.entry(name.into()).or_default()[usize::from(waits)] =
                Some(List::Encoded(value.bytes));
        }
    }
    Ok(lists)
}

fn count_of_both(both: &[Option<List>; 2]) -> usize {
    both.iter().flatten().map(|list| list.count()).sum()
}

impl List<'_> {
    fn count(self) -> usize {
        match self {
            Self::Typed(events) => events.count(),
            Self::Encoded(mut bytes) => match Token::take(&mut bytes) {
                Token::List(len) => len,
                _ => 0,
            },
        }
    }

    /// The first [`MAX_LISTED`] events as text. That of a type without a name is its `Debug` text.
    fn texts(self, registry: &Registry) -> Result<Vec<String>> {
        let positions = 0..self.count().min(MAX_LISTED);
        let printed = |bytes: &[u8]| shortened(&Value::decode(bytes).to_string());
        match self {
            Self::Typed(events) => {
                let entry = registry.by_type(events.event_type())?;
                let text = |event| match entry {
                    Some(entry) => {
                        Ok(printed(&Encodable::Typed(entry, event).bytes(registry.limits.depth)?))
                    }
                    None => Ok(shortened(&format!("{event:?}"))),
                };
                positions.map(|position| text(events.get(position))).collect()
            }
            Self::Encoded(mut bytes) => {
                Token::take(&mut bytes);
                Ok(positions.map(|_| printed(Token::take_value(&mut bytes))).collect())
            }
        }
    }
}
