//! Where in a run a condition is met. It costs the values that change.

#[cfg(feature = "cli")]
use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

use anyhow::Result;

use super::condition::Condition;
use super::pass::{Moment, pass};
use crate::debug::fields::path_in;
use crate::debug::source::Source;
use crate::reflect::path::locate;
use crate::reflect::{Registry, Stream, Subject, Value, streams};
use crate::world::World;

/// An error names no more of the components that there are.
const MAX_NAMED: usize = 20;

pub struct Match<'a> {
    pub moment: &'a Moment,
    pub subject: Subject,
    pub component: &'a str,
    pub path: &'a str,
    /// The field then, or as it last was if it has gone.
    pub value: &'a Value,
}

pub struct Search<'a> {
    condition: &'a Condition,
    only: Option<Subject>,
    /// Whether a field was seen that could have met the condition.
    is_sensible: bool,
    /// Why the first that came close could not.
    miss: Option<String>,
    names: BTreeSet<String>,
}

/// A value that has changed, of a component that the condition names.
struct Sighting<'a> {
    subject: Subject,
    component: &'a str,
    path: &'a str,
    /// The field if it meets the condition now, and whether that is new.
    met: Option<(Value, bool)>,
}

impl<'a> Search<'a> {
    pub fn new(condition: &'a Condition, only: Option<Subject>) -> Self {
        Self { condition, only, is_sensible: false, miss: None, names: BTreeSet::new() }
    }

    /// Visits each moment at which a field begins to meet the condition.
    pub fn onsets(
        &mut self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        mut visit: impl FnMut(Match) -> ControlFlow<()>,
    ) -> Result<()> {
        pass(source, ticks, |registry, moment, worlds| {
            if moment.is_start && !self.condition.lasts() {
                return self.scan(registry, worlds, |_| Ok(Continue(())));
            }
            self.scan(registry, worlds, |Sighting { subject, component, path, met }| {
                Ok(match met {
                    Some((value, true)) => {
                        visit(Match { moment, subject, component, path, value: &value })
                    }
                    _ => Continue(()),
                })
            })
        })
        .map(drop)
    }

    /// Visits each field once for each tick in which it meets the condition, if only for a stage.
    #[cfg(feature = "cli")]
    pub fn matches(
        &mut self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        mut visit: impl FnMut(Match) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let condition = self.condition;
        // Those that meet it now, and those that have in this tick, each from its first moment.
        let mut holding = BTreeMap::new();
        let mut in_tick = BTreeMap::new();
        pass(source, ticks, |registry, moment, [older, newer]| {
            if moment.is_jump {
                holding.clear();
            }
            let is_event = |is_new| is_new && (condition.lasts() || !moment.is_start);
            let mut note = |it: Sighting, counts: bool| {
                let key = || (it.subject, it.component.to_owned());
                match it.met {
                    Some((ref value, is_new)) => {
                        if counts && is_event(is_new) {
                            in_tick.entry(key()).or_insert_with(|| (moment.clone(), value.clone()));
                        }
                        holding.extend(condition.lasts().then(|| (key(), value.clone())));
                    }
                    None if holding.is_empty() => {}
                    None => _ = holding.remove(&key()),
                }
                Ok(Continue(()))
            };
            if moment.is_jump {
                let _ = self.scan(registry, [&World::new(), older], |it| note(it, false))?;
            }
            let _ = self.scan(registry, [older, newer], |it| note(it, true))?;
            if moment.stage.is_some() {
                return Ok(Continue(()));
            }
            for (key, value) in &holding {
                in_tick.entry(key.clone()).or_insert_with(|| (moment.clone(), value.clone()));
            }
            let mut found = Vec::from_iter(std::mem::take(&mut in_tick));
            found.sort_by_key(|(_, (moment, _))| moment.position());
            for ((subject, component), (moment, value)) in &found {
                let path = path_in(&condition.field, component).expect("it was found by its name");
                if visit(Match { moment, subject: *subject, component, path, value })?.is_break() {
                    return Ok(Break(()));
                }
            }
            Ok(Continue(()))
        })
        .map(drop)
    }

    /// What is likely wrong with the condition, if nothing that was seen could have met it.
    pub fn doubt(&self) -> Option<String> {
        let field = &self.condition.field;
        let names = Vec::from_iter(&self.names);
        let whose =
            self.only.map_or("no entity or resource has".into(), |it| format!("{it} never has"));
        let more = if names.len() > MAX_NAMED { " and more" } else { "" };
        let names = &names[..names.len().min(MAX_NAMED)];
        let unknown = || format!("{whose} {field}: the components are {names:?}{more}");
        (!self.is_sensible).then(|| self.miss.clone().unwrap_or_else(unknown))
    }

    fn scan(
        &mut self,
        registry: &Registry,
        [older, newer]: [&World; 2],
        mut visit: impl FnMut(Sighting) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let diff = older.diff(newer);
        let condition = self.condition;
        let depth = registry.limits.depth;
        let only = self.only.map(|it| [older, newer].map(|world| it.owner(world)));
        for Stream { name: component, values, .. } in streams(registry, &diff)? {
            if !self.is_sensible && !self.names.contains(component) {
                self.names.insert(component.into());
            }
            let Some(path) = path_in(&condition.field, component) else { continue };
            for (owner, before, after) in values {
                if only.is_some_and(|only| !only.contains(&Some(owner))) {
                    continue;
                }
                // A value that passes to another version of its type leaves this stream.
                let subject = Subject::of(owner);
                let [before, after] = [(before, older), (after, newer)].map(|(held, world)| {
                    move || match held {
                        Some(held) => held.bytes(depth).map(Some),
                        None => subject.encoded(registry, world, component),
                    }
                });
                let after = after()?;
                let after = after.as_deref().and_then(|it| self.field(it, component, path));
                let mut met = None;
                if condition.is_met_by(after) {
                    let before = before()?;
                    let before = before.as_deref().and_then(|it| self.field(it, component, path));
                    let is_new = !condition.is_met_by(before);
                    met = after.or(before).map(|field| (Value::decode(field), is_new));
                }
                if visit(Sighting { subject, component, path, met })?.is_break() {
                    return Ok(Break(()));
                }
            }
        }
        Ok(Continue(()))
    }

    fn field<'v>(&mut self, value: &'v [u8], component: &str, path: &str) -> Option<&'v [u8]> {
        let found = locate(value, path).map(|range| &value[range]);
        if !self.is_sensible {
            self.is_sensible = found.as_ref().is_ok_and(|field| self.condition.suits(field));
            self.miss.get_or_insert_with(|| match &found {
                Ok(field) => {
                    let name = &self.condition.field;
                    let value = Value::decode(field).to_string();
                    format!(
                        "{name} is never of the kind that is asked for: one value is {value:.100}"
                    )
                }
                Err(miss) => format!("in {component:?}, {}", miss.explain()),
            });
        }
        found.ok()
    }
}
