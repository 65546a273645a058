//! Follows one field of one entity or resource through a run.
//!
//! A *stage* is the world within a tick, after one system. A *transition* leads from one recorded
//! world to the next: to a stage, or to the end of a tick.

use anyhow::Result;

use super::transitions::{Moment, Position, Transition, transitions};
use crate::debug::Source;
use crate::reflect::cbor::same;
use crate::reflect::path::locate;
use crate::reflect::{Registry, Subject, Value};
use crate::world::World;

/// Names one field, such as the `hp` in the `health` of entity `7v0`.
pub struct Field {
    /// An entity, or the world if the field is in a resource.
    pub subject: Subject,
    /// With the empty name, the field stands for the subject itself: it is `true` while that
    /// exists.
    pub component: String,
    /// The path of the field within the component. The empty path means the whole value.
    pub path: String,
}

/// A change of a field. A value of `None` means that the field did not exist.
pub struct FieldTransition {
    pub moment: Moment,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Field {
    /// Calls `visit` with the field's value at the first of `ticks`, and at each later tick where
    /// the value has changed. It reads no stages. A tick that cannot be read does not end the
    /// pass: `visit` gets its error, and then the value at the next readable tick.
    pub fn values(
        &self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        mut visit: impl FnMut(u64, Result<Option<Value>>),
    ) -> Result<()> {
        // The outer option is `None` if the value at the previous tick is unknown.
        let mut previous: Option<Option<Vec<u8>>> = None;
        for tick in ticks {
            match source.world(tick) {
                Ok(world) => {
                    let now = self.encoded(&source.registry, &world)?;
                    if previous.is_none_or(|previous| !same(previous.as_deref(), now.as_deref())) {
                        visit(tick, Ok(now.as_deref().map(Value::decode)));
                    }
                    previous = Some(now);
                }
                Err(error) => {
                    visit(tick, Err(error));
                    previous = None;
                }
            }
        }
        Ok(())
    }

    /// The changes of the field in these ticks, stage by stage. Ticks are read as they are needed.
    /// The caller must stop at the first error.
    pub fn changes(
        &self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
    ) -> impl Iterator<Item = Result<FieldTransition>> {
        let registry = source.registry.clone();
        // The encoded field after the latest transition, so that each world is encoded only once.
        let mut current = None;
        let mut change_in = move |transition: Result<Transition>| {
            let Transition { moment, older, newer, is_jump, .. } = transition?;
            // At a jump, `older` is not the world in which the previous transition ended.
            let before = if is_jump { self.encoded(&registry, &older)? } else { current.take() };
            current = self.encoded(&registry, &newer)?;
            if same(before.as_deref(), current.as_deref()) {
                return Ok(None);
            }
            let [before, after] =
                [&before, &current].map(|side| side.as_deref().map(Value::decode));
            Ok(Some(FieldTransition { moment, before, after }))
        };
        transitions(source, ticks).filter_map(move |transition| change_in(transition).transpose())
    }

    /// The last change in these ticks whose position (its tick and stage) is accepted by `counts`.
    pub fn last_change(
        &self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        counts: impl Fn(Position) -> bool,
    ) -> Result<Option<FieldTransition>> {
        let mut last = None;
        for change in self.changes(source, ticks) {
            let change = change?;
            if counts(change.moment.position()) {
                last = Some(change);
            }
        }
        Ok(last)
    }

    /// The encoding of the field in `world`. `None` if the subject, the component or the path does
    /// not exist there.
    fn encoded(&self, registry: &Registry, world: &World) -> Result<Option<Vec<u8>>> {
        if self.component.is_empty() {
            return Ok(self.subject.exists(world).then(|| Value::Bool(true).encode()));
        }
        let value = self.subject.encoded(registry, world, &self.component)?;
        Ok(value.and_then(|bytes| Some(bytes[locate(&bytes, &self.path).ok()?].to_vec())))
    }
}
