//! The life of one field: its values, its next change, and why it is as it is.

use std::ops::ControlFlow::{self, Break, Continue};

use anyhow::Result;
#[cfg(feature = "cli")]
use anyhow::{Context, bail};

use super::pass::{Moment, Position, pass};
#[cfg(feature = "cli")]
use crate::debug::fields::path_in;
use crate::debug::source::Source;
use crate::reflect::cbor::same;
use crate::reflect::path::locate;
use crate::reflect::{Registry, Subject, Value};
use crate::world::World;

pub struct Field {
    pub subject: Subject,
    pub component: String,
    pub path: String,
}

pub struct Change {
    pub moment: Moment,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl Field {
    /// By a name such as `health.hp`, which must be there in `world`.
    #[cfg(feature = "cli")]
    pub fn named(registry: &Registry, world: &World, subject: Subject, name: &str) -> Result<Self> {
        subject.require(world)?;
        let values = subject.values(registry, world)?;
        let mut miss = None;
        for value in &values {
            let Some(path) = path_in(name, value.name()) else { continue };
            match locate(&value.bytes, path) {
                Ok(_) => {
                    return Ok(Self { subject, component: value.name().into(), path: path.into() });
                }
                Err(it) => miss = Some(format!("in {:?}, {}", value.name(), it.explain())),
            }
        }
        let names = Vec::from_iter(values.iter().map(|it| it.name()));
        bail!(miss.with_context(|| format!(
            "{subject} has no component with {name}: its components are {names:?}"
        ))?)
    }

    /// Visits its value at the first of the ticks, and at each where that differs from the last. A
    /// tick that cannot be read gives its error.
    pub fn values(
        &self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        mut visit: impl FnMut(u64, Result<Option<Value>>),
    ) -> Result<()> {
        let mut last: Option<Option<Vec<u8>>> = None;
        for tick in ticks {
            match source.world(tick) {
                Ok(world) => {
                    let now = self.read(&source.registry, &world)?;
                    if last.as_ref().is_none_or(|last| !same(last.as_deref(), now.as_deref())) {
                        visit(tick, Ok(now.as_deref().map(Value::decode)));
                    }
                    last = Some(now);
                }
                Err(error) => {
                    visit(tick, Err(error));
                    last = None;
                }
            }
        }
        Ok(())
    }

    /// The first change in these ticks that comes after a position.
    pub fn next_change(
        &self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        after: Position,
    ) -> Result<Option<Change>> {
        let mut found = None;
        self.changes(source, ticks, |change| {
            found = (change.moment.position() > after).then_some(change);
            if found.is_some() { Break(()) } else { Continue(()) }
        })?;
        Ok(found)
    }

    /// The last change in these ticks, of those whose positions count.
    pub fn last_change(
        &self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        counts: impl Fn(Position) -> bool,
    ) -> Result<Option<Change>> {
        let mut found = None;
        self.changes(source, ticks, |change| {
            if counts(change.moment.position()) {
                found = Some(change);
            }
            Continue(())
        })?;
        Ok(found)
    }

    fn changes(
        &self,
        source: &mut Source,
        ticks: impl Iterator<Item = u64>,
        mut visit: impl FnMut(Change) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut last = None;
        pass(source, ticks, |registry, moment, [older, newer]| {
            let known = last.take().filter(|_| !moment.is_jump);
            let before = known.map_or_else(|| self.read(registry, older), Ok)?;
            let after = last.insert(self.read(registry, newer)?);
            if same(before.as_deref(), after.as_deref()) {
                return Ok(Continue(()));
            }
            let [before, after] = [&before, after].map(|it| it.as_deref().map(Value::decode));
            Ok(visit(Change { moment: moment.clone(), before, after }))
        })
        .map(drop)
    }

    fn read(&self, registry: &Registry, world: &World) -> Result<Option<Vec<u8>>> {
        let value = self.subject.encoded(registry, world, &self.component)?;
        Ok(value.and_then(|bytes| Some(bytes[locate(&bytes, &self.path).ok()?].to_vec())))
    }
}
