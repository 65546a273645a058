//! Searches a run for fields that meet a [`Condition`]. Only the values that change are tested, so
//! the cost of a tick does not depend on the size of the world.
//!
//! A *subject* is an entity, or the world as the holder of the resources. An *onset* is a change
//! after which a field meets the condition, when it did not before.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

use anyhow::Result;

use super::Condition;
use super::transitions::{Moment, Transition, transitions};
use crate::debug::Source;
use crate::debug::fields::path_in;
use crate::reflect::path::locate;
use crate::reflect::{Encodable, Registry, Stream, Subject, Value, streams};
use crate::world::World;

/// The most components that a message lists, so that it stays readable.
const MAX_LISTED: usize = 20;

/// A field that meets the condition, and the moment at which it does.
pub struct Match<'a> {
    pub moment: &'a Moment,
    pub subject: Subject,
    pub component: &'a str,
    pub path: &'a str,
    /// The field's value at that moment, or its last value if it has just been removed.
    pub value: &'a Value,
}

/// A search for one condition. It also gathers what [`likely_mistake`](Self::likely_mistake) needs
/// to explain why nothing was found.
pub struct ConditionSearch<'a> {
    pub(super) condition: &'a Condition,
    /// The one subject to look at, or `None` for all.
    only: Option<Subject>,
    /// Whether a field has been seen that has the condition's name and a type that suits it.
    saw_suitable_field: bool,
    /// Why the first value of the named component was not suitable.
    first_miss: Option<String>,
    /// The names of the components that were seen before a suitable field was.
    seen_components: BTreeSet<String>,
}

/// The result of testing one changed value against the condition.
pub(super) struct Tested<'a> {
    pub subject: Subject,
    pub component: &'a str,
    pub path: &'a str,
    /// The value for a [`Match`], if the field meets the condition after the change.
    pub matched: Option<Value>,
    /// Whether the field meets the condition after the change, and did not before.
    pub is_onset: bool,
}

impl<'a> ConditionSearch<'a> {
    pub fn new(condition: &'a Condition, only: Option<Subject>) -> Self {
        let seen_components = BTreeSet::new();
        Self { condition, only, saw_suitable_field: false, first_miss: None, seen_components }
    }

    /// Calls `visit` each time that a field begins to meet the condition, until `visit` breaks.
    pub fn onsets(
        &mut self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        mut visit: impl FnMut(Match) -> ControlFlow<()>,
    ) -> Result<()> {
        let registry = source.registry.clone();
        for transition in transitions(source, ticks) {
            let Transition { moment, older, newer, is_start, .. } = &transition?;
            // What the run starts with has not "appeared". It is still scanned, for
            // `likely_mistake`.
            let reports_onsets = self.condition.is_state() || !is_start;
            let report = |tested: Tested| match &tested.matched {
                Some(value) if tested.is_onset && reports_onsets => {
                    let Tested { subject, component, path, .. } = tested;
                    visit(Match { moment, subject, component, path, value })
                }
                _ => Continue(()),
            };
            if self.scan(&registry, [older, newer], report)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Says what is probably wrong with the condition, such as a misspelled name. Returns `None` if
    /// the search has seen a field that could have met it.
    pub fn likely_mistake(&self) -> Option<String> {
        if self.saw_suitable_field {
            return None;
        }
        let field = &self.condition.field;
        let nobody_has = match self.only {
            Some(subject) => format!("{subject} never has"),
            None => "no entity or resource has".into(),
        };
        let names = Vec::from_iter(self.seen_components.iter().take(MAX_LISTED));
        let more = if self.seen_components.len() > MAX_LISTED { " and more" } else { "" };
        let unknown = format!("{nobody_has} {field}: the components are {names:?}{more}");
        Some(self.first_miss.clone().unwrap_or(unknown))
    }

    /// Tests each value of the condition's component that may differ between two worlds, and passes
    /// the results to `visit` until it breaks.
    pub(super) fn scan(
        &mut self,
        registry: &Registry,
        [older, newer]: [&World; 2],
        mut visit: impl FnMut(Tested) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>> {
        let diff = older.diff(newer);
        let condition = self.condition;
        // The subject may be named by a GUID, which may belong to different ids in the two worlds.
        let only_ids = self.only.map(|subject| [older, newer].map(|world| subject.owner(world)));
        for Stream { name: component, values, .. } in streams(registry, &diff)? {
            if !self.saw_suitable_field && !self.seen_components.contains(component) {
                self.seen_components.insert(component.into());
            }
            let whole = condition.is_for_any_field().then_some("");
            let Some(path) = whole.or(path_in(&condition.field, component)) else { continue };
            for (owner, before, after) in values {
                if only_ids.is_some_and(|ids| !ids.contains(&Some(owner))) {
                    continue;
                }
                let subject = Subject::of(owner);
                // A stream holds one version of a component. A value that it lacks on one side may
                // only have changed its version, so look for that value in the world.
                let encode = |value: Option<_>, world| match value {
                    Some(value) => Encodable::bytes(value, registry.limits.depth).map(Some),
                    None => subject.encoded(registry, world, component),
                };
                let mut tested =
                    Tested { subject, component, path, matched: None, is_onset: false };
                let after = encode(after, newer)?;
                let after =
                    after.as_deref().and_then(|bytes| self.field_in(bytes, component, path));
                // Most values do not match, and then the older one need not be encoded.
                if condition.is_met_by(after) {
                    let before = encode(before, older)?;
                    let before =
                        before.as_deref().and_then(|bytes| self.field_in(bytes, component, path));
                    tested.matched = after.or(before).map(Value::decode);
                    tested.is_onset = !condition.is_met_by(before);
                }
                if visit(tested).is_break() {
                    return Ok(Break(()));
                }
            }
        }
        Ok(Continue(()))
    }

    /// Returns the part of an encoded value that lies at `path`, and notes for
    /// [`likely_mistake`](Self::likely_mistake) whether it suits the condition.
    fn field_in<'v>(&mut self, value: &'v [u8], component: &str, path: &str) -> Option<&'v [u8]> {
        let found = locate(value, path).map(|range| &value[range]);
        if !self.saw_suitable_field {
            self.saw_suitable_field = found.as_ref().is_ok_and(|field| self.condition.suits(field));
            let name = &self.condition.field;
            self.first_miss.get_or_insert_with(|| match &found {
                Ok(field) => format!(
                    "{name} is never of the kind that is asked for: one value is {:.100}",
                    Value::decode(field).to_string()
                ),
                Err(miss) => format!("in {component:?}, {}", miss.explain()),
            });
        }
        found.ok()
    }
}
