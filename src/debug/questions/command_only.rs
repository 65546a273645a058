//! The questions that the `stillframe` command asks, and the viewer does not.
//!
//! A *subject* is an entity, or the world as the holder of the resources. A *stage* is the world
//! within a tick, after one system. An *onset* is a change after which a field meets a condition,
//! when it did not before.

use std::collections::BTreeMap;
use std::mem;
use std::ops::ControlFlow::{self, Continue};

use anyhow::{Result, bail};

use super::Field;
use super::find::{ConditionSearch, Match, Tested};
use super::transitions::{Moment, Transition, transitions};
use crate::debug::fields::path_in;
use crate::debug::{Source, explained};
use crate::reflect::path::locate;
use crate::reflect::{FieldChange, Registry, Subject, field_changes};
use crate::world::World;

/// Which ticks of a run can be read.
#[derive(Default)]
pub struct Readable {
    /// The number of readable ticks.
    pub count: usize,
    /// The first and the last tick of each stretch of readable ticks.
    pub ranges: Vec<[u64; 2]>,
    /// For each stretch of unreadable ticks, the error of its first tick.
    pub problems: Vec<String>,
}

/// Tries to read each of `ticks`, with its stages, for the `verify` command.
pub fn readable(source: &mut Source, ticks: impl Iterator<Item = u64>) -> Readable {
    let mut found = Readable::default();
    let mut last_was_readable = None;
    for tick in ticks {
        let frame = source.frame(tick);
        match (&frame, found.ranges.last_mut()) {
            (Ok(_), Some([_, last])) if last_was_readable == Some(true) => *last = tick,
            (Ok(_), _) => found.ranges.push([tick, tick]),
            (Err(_), _) if last_was_readable == Some(false) => {}
            (Err(error), _) => found.problems.push(explained(error)),
        }
        found.count += usize::from(frame.is_ok());
        last_was_readable = Some(frame.is_ok());
    }
    found
}

/// Calls `visit` with each change of `subject` in these ticks. Returns the world of the last tick,
/// in which the caller can check whether a subject that never changed exists at all.
pub fn log(
    source: &mut Source,
    subject: Subject,
    ticks: impl Iterator<Item = u64>,
    mut visit: impl FnMut(&Moment, FieldChange) -> Result<()>,
) -> Result<World> {
    let registry = source.registry.clone();
    let mut last = World::new();
    for transition in transitions(source, ticks) {
        let Transition { moment, older, newer, .. } = transition?;
        for change in field_changes(&registry, [&older, &newer], subject)? {
            visit(&moment, change)?;
        }
        last = newer;
    }
    Ok(last)
}

impl Field {
    /// Splits a full name such as `health.hp` into a component and a path. A component's name may
    /// contain dots, so this goes by the components that `subject` has in `world`. It fails if
    /// `subject` has no such field there.
    pub fn named(registry: &Registry, world: &World, subject: Subject, name: &str) -> Result<Self> {
        subject.require(world)?;
        let values = subject.values(registry, world)?;
        let names = Vec::from_iter(values.iter().map(|value| value.name()));
        let mut problem =
            format!("{subject} has no component with {name}: its components are {names:?}");
        for (value, component) in values.iter().zip(names) {
            let Some(path) = path_in(name, component) else { continue };
            match locate(&value.bytes, path) {
                Ok(_) => {
                    return Ok(Self { subject, component: component.into(), path: path.into() });
                }
                Err(miss) => problem = format!("in {component:?}, {}", miss.explain()),
            }
        }
        bail!(problem)
    }
}

impl ConditionSearch<'_> {
    /// Calls `visit` once for each tick and each field that meets the condition in that tick, even
    /// if only for one stage, until `visit` breaks. The moment of a match is the field's first
    /// onset in the tick, or the end of the tick if the field has met the condition all along.
    pub fn matches(
        &mut self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        mut visit: impl FnMut(Match) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let registry = source.registry.clone();
        let condition = self.condition;
        // The values of the fields that meet the condition now, by subject and component. A scan
        // sees only changes, so these must be remembered.
        let mut holding = BTreeMap::new();
        // The moment and the value of each match in the current tick, under the same keys.
        let mut in_tick = BTreeMap::new();
        for transition in transitions(source, ticks) {
            let Transition { moment, older, newer, is_start, is_jump } = transition?;
            if is_jump {
                holding.clear();
            }
            let mut note = |tested: Tested, reports_onsets: bool| {
                let key = || (tested.subject, tested.component.to_owned());
                if let Some(value) = tested.matched {
                    if tested.is_onset && reports_onsets {
                        in_tick.entry(key()).or_insert_with(|| (moment.clone(), value.clone()));
                    }
                    if condition.is_state() {
                        holding.insert(key(), value);
                    }
                } else if !holding.is_empty() {
                    holding.remove(&key());
                }
                Continue(())
            };
            if is_jump {
                // `older` does not continue the previous transition, as at the first tick that is
                // read. So refill `holding` from all its values. `note` never breaks, so the
                // results of both scans can be dropped.
                _ = self.scan(&registry, [&World::new(), &older], |tested| note(tested, false))?;
            }
            // What the run starts with has not "appeared".
            let reports_onsets = condition.is_state() || !is_start;
            _ = self.scan(&registry, [&older, &newer], |tested| note(tested, reports_onsets))?;
            if moment.stage.is_some() {
                continue;
            }

            // The tick has ended, so report its matches in the order of their moments.
            for (key, value) in &holding {
                in_tick.entry(key.clone()).or_insert_with(|| (moment.clone(), value.clone()));
            }
            let mut found = Vec::from_iter(mem::take(&mut in_tick));
            found.sort_by_key(|(_, (moment, _))| moment.position());
            for ((subject, component), (moment, value)) in &found {
                let path = path_in(&condition.field, component).expect("it was found by its name");
                if visit(Match { moment, subject: *subject, component, path, value })?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
