//! From a world to a JSON save.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use crate::change::WORLD;
use crate::files::FORMAT_VERSION;
use crate::files::delta::{Delta, Policies};
use crate::id::{EntityId, Key};
use crate::reflect::cbor::Decoder;
use crate::reflect::{FileErrorKind, Plain, Registry, Result, UNSTATED, Value};
use crate::world::World;

/// A world that has been encoded, and can no longer fail to be written.
pub struct Writer<'a> {
    world: &'a World,
    delta: Delta<'static>,
    versions: BTreeMap<String, u32>,
}

/// A top-level field. The entities are made one at a time, since a tree of all would be large.
enum Part<'a> {
    Whole(Value),
    Entities(Box<dyn Iterator<Item = Value> + 'a>),
}

/// What is left of a section: its name, its owners and their values.
type Cursor<'a> = (&'a str, &'a [Key], Decoder<'a>);

impl<'a> Writer<'a> {
    pub fn new(registry: &Registry, world: &'a World) -> Result<Self> {
        let (delta, mut versions) = (Delta::whole(registry, world)?, BTreeMap::new());
        for section in &delta.values {
            let other = versions.insert(section.name.to_string(), section.version);
            if other.is_some_and(|it| it != section.version) {
                let cause = "the world has it in two versions, which only the binary form can hold";
                return Err(FileErrorKind::Unsavable.because(cause).named(&section.name));
            }
        }
        versions.retain(|_, version| *version != UNSTATED);
        Ok(Self { world, delta, versions })
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        self.write(&mut out).expect("a string takes any text");
        out
    }

    pub fn tree(&self) -> Plain {
        Plain(Value::object(self.parts().map(|(key, part)| match part {
            Part::Whole(value) => (key, value),
            Part::Entities(entities) => (key, Value::List(entities.collect())),
        })))
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        for (at, (key, part)) in self.parts().enumerate() {
            write!(out, "{}\n  \"{key}\": ", if at == 0 { '{' } else { ',' })?;
            match part {
                Part::Whole(value) => Plain(value).write_pretty(out, 2)?,
                Part::Entities(entities) => {
                    out.push('[');
                    for (at, entity) in entities.enumerate() {
                        out.push_str(if at == 0 { "\n    " } else { ",\n    " });
                        Plain(entity).write_pretty(out, 4)?;
                    }
                    out.push_str("\n  ]");
                }
            }
        }
        out.write_str("\n}\n")
    }

    fn parts(&self) -> impl Iterator<Item = (&'static str, Part<'_>)> {
        let sections = self.delta.values.iter();
        let mut cursors: Vec<Cursor> = sections
            .map(|it| (&*it.name, &*it.owners, Decoder::new(&it.bytes, usize::MAX)))
            .collect();
        let resources = take_values(&mut cursors, WORLD);
        let entities =
            self.world.ids().map(move |id| self.record(id, take_values(&mut cursors, id)));
        let Policies { ids, guids } = Policies::of(self.world);
        let policies = Value::object([("ids", Value::Text(ids)), ("guids", Value::Text(guids))]);
        let versions = self.versions.iter().map(|(name, &version)| (name, number(version)));
        let parts = [
            ("stillframe", Part::Whole(number(FORMAT_VERSION))),
            ("policies", Part::Whole(policies)),
            ("versions", Part::Whole(Value::object(versions))),
            ("resources", Part::Whole(resources)),
            ("entities", Part::Entities(Box::new(entities))),
            ("allocator", Part::Whole(self.allocator())),
        ];
        parts.into_iter().filter(|(_, part)| !matches!(part, Part::Whole(value) if is_blank(value)))
    }

    fn record(&self, id: EntityId, components: Value) -> Value {
        // The order of the file is that of ids, and needs no list.
        let children = Some(id).filter(|&id| !self.world.children(id).is_sorted());
        let children = children.into_iter().flat_map(|id| self.world.children(id));
        without_blanks([
            ("id", Value::text(id)),
            ("guid", self.world.guid(id).map_or(Value::Null, Value::text)),
            ("parent", self.world.parent(id).map_or(Value::Null, Value::text)),
            ("children", Value::List(children.map(Value::text).collect())),
            ("components", components),
        ])
    }

    fn allocator(&self) -> Value {
        let latest = self.delta.latest.iter();
        let latest =
            latest.filter_map(|&(at, latest)| Some(Value::List(vec![number(at), number(latest?)])));
        without_blanks([
            ("guids_drawn", self.delta.guids_drawn.map_or(Value::Null, number)),
            ("slots", Value::List(latest.collect())),
            ("queue", Value::List(self.delta.queue.iter().copied().map(number).collect())),
        ])
    }
}

/// The values of the next owner.
fn take_values(cursors: &mut [Cursor], owner: EntityId) -> Value {
    let mut values = Vec::new();
    for (name, owners, input) in cursors {
        if let Some(rest) = owners.strip_prefix(&[owner.key()]) {
            *owners = rest;
            values.push((*name, Value::read(input).expect("it was just encoded").escape().0));
        }
    }
    Value::object(values)
}

fn number(n: impl Into<u128>) -> Value {
    Value::Unsigned(n.into())
}

fn is_blank(value: &Value) -> bool {
    [Value::Null, Value::List(Vec::new()), Value::Map(Vec::new())].contains(value)
}

fn without_blanks<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::object(fields.into_iter().filter(|(_, value)| !is_blank(value)))
}
