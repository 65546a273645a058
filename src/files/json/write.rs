//! Writes a world as a JSON save.
//!
//! The values are first encoded as a *delta*, which has a *section* for each component name and
//! version. They are then regrouped by *owner*, which is an entity, or `WORLD` for a resource. A
//! `Plain` is a piece of JSON that is held as CBOR until it is written.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::iter;

use super::references::unissued_ids;
use super::versions::unlisted_warning;
use crate::files::delta::{Delta, Section};
use crate::files::{FORMAT_1, FORMAT_3};
use crate::id::{EntityId, IdPolicy, Key, WORLD};
use crate::reflect::cbor::Token;
use crate::reflect::{
    FileErrorKind, Plain, Policies, Registry, Result, StoredKind, UNSTATED_VERSION,
};
use crate::world::World;

/// A world whose values have been encoded and checked, so that writing it cannot fail.
pub struct JsonWriter<'a> {
    world: &'a World,
    /// The whole world, with its values in CBOR.
    delta: Delta<'static>,
    /// The component names to list under `"versions"`.
    versions: BTreeMap<String, u32>,
    /// The ids in values that the world has not issued. They are listed, because the loader would
    /// otherwise take them for deleted entities, and never issue them.
    unissued: BTreeSet<EntityId>,
}

/// The value of one top-level field of a save.
enum TopLevel<'a> {
    Value(Plain),
    /// The entities are built one at a time, since all of them together would take much memory.
    Entities(Box<dyn Iterator<Item = Plain> + 'a>),
}

impl<'a> JsonWriter<'a> {
    /// Encodes the values. Fails if one cannot be saved, or if a name has values in two versions.
    pub fn new(registry: &Registry, world: &'a World) -> Result<Self> {
        let delta = Delta::whole(registry, world)?;
        let mut versions = BTreeMap::new();
        for section in &delta.values {
            // Without a version, a name is listed only if the loader would take it for a mistake.
            if section.version == UNSTATED_VERSION && unlisted_warning(registry, section).is_none()
            {
                continue;
            }
            let listed = versions.entry(section.name.to_string()).or_insert(UNSTATED_VERSION);
            if *listed == UNSTATED_VERSION {
                *listed = section.version;
            } else if section.version != UNSTATED_VERSION && section.version != *listed {
                let cause = "the world has it in two versions, which only the binary form can hold";
                return Err(FileErrorKind::Unsavable.because(cause).in_component(&section.name));
            }
        }
        let unissued = unissued_ids(registry, world, &delta)?;
        Ok(Self { world, delta, versions, unissued })
    }

    /// The save as indented JSON text.
    pub fn text(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (at, (key, field)) in self.fields().enumerate() {
            out.extend(format!("{}\n  \"{key}\": ", if at == 0 { '{' } else { ',' }).as_bytes());
            match field {
                TopLevel::Value(value) => value.write_pretty(&mut out, 2),
                TopLevel::Entities(entities) => {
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

    /// The save as a single value, which any serde format can serialize.
    pub fn tree(&self) -> Plain {
        Plain::object(self.fields().map(|(key, field)| match field {
            TopLevel::Value(value) => (key, value),
            TopLevel::Entities(entities) => (key, Plain::list(entities)),
        }))
    }

    /// The top-level fields in order. Empty ones are left out, except for `entities`.
    fn fields(&self) -> impl Iterator<Item = (&'static str, TopLevel<'_>)> {
        let mut values = values_by_owner(&self.delta).peekable();
        // Gives the object with all values of an owner. Owners must come in ascending order.
        let mut values_of = move |owner: EntityId| {
            let owned = iter::from_fn(|| values.next_if(|&(key, ..)| key == owner.key()));
            Plain::object(owned.map(|(_, name, bytes)| (name, Plain::escape(bytes))))
        };
        let resources = values_of(WORLD);
        let entities = self.world.ids().map(move |id| self.entity(id, values_of(id)));
        let Policies { ids, guids } = Policies::of(self.world);
        let policies = Plain::object([("ids", Plain::text(ids)), ("guids", Plain::text(guids))]);
        let versions = self.versions.iter().map(|(name, &version)| (&**name, number(version)));
        // State the lowest version that has all the fields, so that older releases can read it.
        let is_old = self.unissued.is_empty() && self.world.id_policy() != IdPolicy::ByKind;
        let format_version = if is_old { FORMAT_1 } else { FORMAT_3 };
        let fields = [
            ("stillframe", TopLevel::Value(number(format_version))),
            ("policies", TopLevel::Value(policies)),
            ("versions", TopLevel::Value(Plain::object(versions))),
            ("resources", TopLevel::Value(resources)),
            ("entities", TopLevel::Entities(Box::new(entities))),
            ("allocator", TopLevel::Value(self.allocator())),
        ];
        let is_blank =
            |field: &TopLevel| matches!(field, TopLevel::Value(value) if value.is_blank());
        fields.into_iter().filter(move |(_, field)| !is_blank(field))
    }

    /// The JSON object of one entity.
    fn entity(&self, id: EntityId, components: Plain) -> Plain {
        // Entities are written in id order, so children in that order need not be listed.
        let is_listed = !self.world.children(id).is_sorted();
        object_without_blanks([
            ("id", Some(Plain::text(id))),
            ("guid", self.world.guid(id).map(Plain::text)),
            ("parent", self.world.parent(id).map(Plain::text)),
            ("children", is_listed.then(|| Plain::list(self.world.children(id).map(Plain::text)))),
            ("components", Some(components)),
        ])
    }

    /// The JSON object with the state of the id allocator and of the GUID sequence.
    fn allocator(&self) -> Plain {
        let slot =
            |&(index, latest): &(u32, Option<u32>)| Some(Plain::list([index, latest?].map(number)));
        let kinds = self.delta.kinds.iter().flat_map(|kinds| &kinds.changed);
        object_without_blanks([
            ("guids_drawn", self.delta.guids_drawn.map(number)),
            ("slots", Some(Plain::list(self.delta.latest.iter().filter_map(slot)))),
            ("queue", Some(Plain::list(self.delta.queue.iter().copied().map(number)))),
            ("unissued", Some(Plain::list(self.unissued.iter().map(Plain::text)))),
            ("kinds", Some(Plain::list(kinds.map(|(_, stored)| kind(stored))))),
        ])
    }
}

/// The JSON object of one kind of entity.
fn kind(StoredKind { group, types, others, spawns, blocks }: &StoredKind) -> Plain {
    object_without_blanks([
        ("group", (*group > 0).then(|| number(*group))),
        ("types", Some(Plain::list(types.iter().map(Plain::text)))),
        ("others", Some(Plain::list(others.iter().map(Plain::text)))),
        ("spawns", Some(number(*spawns))),
        ("blocks", Some(Plain::list(blocks.iter().copied().map(number)))),
    ])
}

/// Each value of a delta as its owner, its name and its encoding, sorted by owner and then by name.
///
/// The sections are in name order, and each is sorted by owner. So this merges them as it goes, and
/// needs no list of all values.
fn values_by_owner<'a>(delta: &'a Delta) -> impl Iterator<Item = (Key, &'a str, &'a [u8])> {
    // What is left of each section's owners, and of its values.
    let rest = |section: &'a Section| (section.owners.iter(), &*section.bytes);
    let mut unread = Vec::from_iter(delta.values.iter().map(rest));
    // The next owner of each section that has one, with the section's position. The lowest is on
    // top.
    let mut next = BinaryHeap::new();
    for (at, (owners, _)) in unread.iter_mut().enumerate() {
        next.extend(owners.next().map(|&owner| Reverse((owner, at))));
    }
    iter::from_fn(move || {
        let Reverse((owner, at)) = next.pop()?;
        let (owners, bytes) = &mut unread[at];
        next.extend(owners.next().map(|&owner| Reverse((owner, at))));
        Some((owner, &*delta.values[at].name, Token::take_value(bytes)))
    })
}

fn number(n: impl Into<u128>) -> Plain {
    Plain::scalar(Token::Unsigned(n.into()))
}

/// An object of the fields that are present and not empty.
fn object_without_blanks<const N: usize>(fields: [(&str, Option<Plain>); N]) -> Plain {
    let present = fields.into_iter().filter_map(|(key, value)| Some((key, value?)));
    Plain::object(present.filter(|(_, value)| !value.is_blank()))
}
