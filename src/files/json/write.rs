//! From a world to a JSON save.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::references::unissued_ids;
use super::versions::doubt_of_unlisted;
use crate::files::delta::{Delta, Section};
use crate::files::{FIRST_VERSION, THIRD_VERSION};
use crate::id::{EntityId, Key, WORLD};
use crate::reflect::cbor::Token;
use crate::reflect::{FileErrorKind, Plain, Policies, Registry, Result, UNSTATED};
use crate::world::World;

/// A world that has been encoded, and can no longer fail to be written.
pub struct Writer<'a> {
    world: &'a World,
    delta: Delta<'static>,
    versions: BTreeMap<String, u32>,
    unissued: BTreeSet<EntityId>,
}

/// A top-level field. The entities are made one at a time, since a tree of all would be large.
enum Part<'a> {
    Whole(Plain),
    Entities(Box<dyn Iterator<Item = Plain> + 'a>),
}

/// Hands out the values of a delta owner by owner.
struct ByOwner<'a> {
    /// What is left of each section: its name, its owners and their values.
    sections: Vec<(&'a str, &'a [Key], &'a [u8])>,
    /// The next owner in each section that has one, with the position of the section.
    next: BinaryHeap<Reverse<(Key, usize)>>,
}

impl<'a> Writer<'a> {
    pub fn new(registry: &Registry, world: &'a World) -> Result<Self> {
        let delta = Delta::whole(registry, world)?;
        let mut versions = BTreeMap::new();
        for section in delta.values.iter().filter(|it| it.version != UNSTATED) {
            let other = versions.insert(section.name.to_string(), section.version);
            if other.is_some_and(|it| it != section.version) {
                let cause = "the world has it in two versions, which only the binary form can hold";
                return Err(FileErrorKind::Unsavable.because(cause).in_component(&section.name));
            }
        }
        // A name that looks like a mistake has to be listed, or the file would not load.
        for section in delta.values.iter().filter(|section| section.version == UNSTATED) {
            if doubt_of_unlisted(registry, section).is_some() {
                versions.entry(section.name.to_string()).or_insert(UNSTATED);
            }
        }
        let unissued = unissued_ids(registry, world, &delta)?;
        Ok(Self { world, delta, versions, unissued })
    }

    pub fn text(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (at, (key, part)) in self.parts().enumerate() {
            out.extend(format!("{}\n  \"{key}\": ", if at == 0 { '{' } else { ',' }).as_bytes());
            match part {
                Part::Whole(value) => value.write_pretty(&mut out, 2),
                Part::Entities(entities) => {
                    out.push(b'[');
                    for (at, entity) in entities.enumerate() {
                        out.extend(if at == 0 { "\n    " } else { ",\n    " }.as_bytes());
                        entity.write_pretty(&mut out, 4);
                    }
                    out.extend(b"\n  ]");
                }
            }
        }
        out.extend(b"\n}\n");
        out
    }

    pub fn tree(&self) -> Plain {
        Plain::object(self.parts().map(|(key, part)| match part {
            Part::Whole(value) => (key, value),
            Part::Entities(entities) => (key, Plain::list(entities)),
        }))
    }

    fn parts(&self) -> impl Iterator<Item = (&'static str, Part<'_>)> {
        let mut values = ByOwner::new(&self.delta);
        let resources = values.take(WORLD);
        let entities = self.world.ids().map(move |id| self.record(id, values.take(id)));
        let Policies { ids, guids } = Policies::of(self.world);
        let policies = Plain::object([("ids", Plain::text(ids)), ("guids", Plain::text(guids))]);
        let versions = self.versions.iter().map(|(name, &version)| (&**name, number(version)));
        let format_version = if self.unissued.is_empty() { FIRST_VERSION } else { THIRD_VERSION };
        let parts = [
            ("stillframe", Part::Whole(number(format_version))),
            ("policies", Part::Whole(policies)),
            ("versions", Part::Whole(Plain::object(versions))),
            ("resources", Part::Whole(resources)),
            ("entities", Part::Entities(Box::new(entities))),
            ("allocator", Part::Whole(self.allocator())),
        ];
        parts.into_iter().filter(|(_, part)| !matches!(part, Part::Whole(it) if it.is_blank()))
    }

    fn record(&self, id: EntityId, components: Plain) -> Plain {
        // The order of the file is that of ids, and needs no list.
        let is_listed = !self.world.children(id).is_sorted();
        without_blanks([
            ("id", Some(Plain::text(id))),
            ("guid", self.world.guid(id).map(Plain::text)),
            ("parent", self.world.parent(id).map(Plain::text)),
            ("children", is_listed.then(|| Plain::list(self.world.children(id).map(Plain::text)))),
            ("components", Some(components)),
        ])
    }

    fn allocator(&self) -> Plain {
        let latest = self.delta.latest.iter();
        let latest =
            latest.filter_map(|&(at, latest)| Some(Plain::list([at, latest?].map(number))));
        without_blanks([
            ("guids_drawn", self.delta.guids_drawn.map(number)),
            ("slots", Some(Plain::list(latest))),
            ("queue", Some(Plain::list(self.delta.queue.iter().copied().map(number)))),
            ("unissued", Some(Plain::list(self.unissued.iter().map(Plain::text)))),
        ])
    }
}

impl<'a> ByOwner<'a> {
    fn new(delta: &'a Delta) -> Self {
        let whole = |section: &'a Section| (&*section.name, &*section.owners, &*section.bytes);
        let first =
            |(at, section): (usize, &Section)| Some(Reverse((*section.owners.first()?, at)));
        Self {
            sections: delta.values.iter().map(whole).collect(),
            next: delta.values.iter().enumerate().filter_map(first).collect(),
        }
    }

    /// The values of an owner, which comes after those that were taken before.
    fn take(&mut self, owner: EntityId) -> Plain {
        Plain::object(std::iter::from_fn(|| {
            let mut top = self.next.peek_mut().filter(|top| top.0.0 == owner.key())?;
            let Reverse((next_owner, at)) = &mut *top;
            let (name, owners, bytes) = &mut self.sections[*at];
            *owners = &owners[1..];
            match owners.first() {
                Some(&key) => *next_owner = key,
                None => _ = PeekMut::pop(top),
            }
            Some((*name, Plain::escape(Token::take_value(bytes))))
        }))
    }
}

fn number(n: impl Into<u128>) -> Plain {
    Plain::scalar(Token::Unsigned(n.into()))
}

fn without_blanks<const N: usize>(fields: [(&str, Option<Plain>); N]) -> Plain {
    let given = fields.into_iter().filter_map(|(key, value)| Some((key, value?)));
    Plain::object(given.filter(|(_, value)| !value.is_blank()))
}
