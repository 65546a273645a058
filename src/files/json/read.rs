//! From a JSON save to a world.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::document::{Document, Fields, Record, Whole};
use super::integers::escape_long_integers;
use super::references::unissued_ids;
use super::versions::{check_versions, doubt_of_unlisted};
use super::{check_format_version, locate, text};
use crate::change::Placement;
use crate::files::delta::{Delta, Section, owner};
use crate::files::error::FileError;
use crate::id::{EntityId, Key, WORLD};
use crate::reflect::{Plain, Registry, RegistryError, Result, invalid};
use crate::world::World;

/// Finding a line takes a pass over the text, so only so many warnings get theirs.
const MAX_LOCATED: usize = 20;

/// The world, and a warning for each field, name or version that is likely a mistake.
pub fn read(registry: &Registry, bytes: &[u8]) -> Result<(World, Vec<FileError>), FileError> {
    let text = &text::decode(bytes)?;
    let parse = |text: &str| serde_json::from_str::<Document>(text);
    // Escapes shift columns, so an error is better found without them.
    let locate = |error| locate::syntax(text, &parse(text).err().unwrap_or(error));
    let document = parse(&escape_long_integers(text)).map_err(locate)?;
    let (world, warnings) =
        document.load(registry).map_err(|error| locate::meaning(text, error))?;
    let located = |(at, it)| if at < MAX_LOCATED { locate::meaning(text, it) } else { it.into() };
    Ok((world, warnings.into_iter().enumerate().map(located).collect()))
}

pub fn format_version(bytes: &[u8]) -> Result<u16, FileError> {
    let version = locate::parsed(&text::decode(bytes)?, "stillframe");
    version.map(|Whole(it)| it).ok_or_else(|| invalid("it states no format version").into())
}

impl Document {
    pub fn load(self, registry: &Registry) -> Result<(World, Vec<RegistryError>)> {
        let listed = BTreeSet::from_iter(self.versions.0.iter().map(|(name, _)| name.clone()));
        let meant_as_unissued = self.allocator.unissued.clone();
        let delta = self.into_delta(registry)?;
        let unlisted = delta.values.iter().filter(|section| !listed.contains(&*section.name));
        let doubted = Vec::from_iter(
            unlisted.filter_map(|section| Some((section, doubt_of_unlisted(registry, section)?))),
        );
        let (mut world, dropped) = match delta.apply_with_warnings(registry, None) {
            Ok(loaded) => loaded,
            // A value of an old version is apt to fail as the present one.
            Err(error) => {
                let is_doubted =
                    |(section, _): &&(&Section, _)| error.component() == Some(&section.name);
                let remark = doubted.iter().find(is_doubted).map(|(_, doubt)| format!(". {doubt}"));
                return Err(error.followed_by(remark.unwrap_or_default()));
            }
        };
        for &id in unissued_ids(registry, &world, &delta)?.difference(&meant_as_unissued) {
            world.state_mut().reserve(id);
        }

        let first_owner = |section: &Section| owner(world.state(), section.owners[0]);
        let mut warnings = Vec::new();
        for (section, doubt) in doubted {
            warnings.push(doubt.in_entity(first_owner(section)?).in_component(&section.name));
        }
        warnings.extend(dropped);
        Ok((world, warnings))
    }

    fn into_delta(mut self, registry: &Registry) -> Result<Delta<'static>> {
        check_format_version(self.stillframe.0)?;
        // Before the sort, since siblings are in the order of the file.
        let places = places(&self.entities)?;
        self.entities.sort_by_key(|record| record.id);
        if let Some([a, b]) = self.entities.windows(2).find(|it| it[0].id.key() == it[1].id.key()) {
            let clash = format!("it has the same id or the same index as entity {}", a.id);
            let cause = if a.id == b.id { "the id appears twice" } else { &clash };
            return Err(invalid(cause).in_entity(b.id));
        }
        if self.entities.first().is_some_and(|first| first.id == WORLD) {
            return Err(invalid("no entity can have the id `dead`"));
        }
        self.allocator.latest.sort_by_key(|(at, _)| at.0);
        Ok(Delta {
            start: Some(self.policies),
            guids_drawn: Some(self.allocator.guids_drawn.0),
            latest: self.allocator.latest.iter().map(|(at, it)| (at.0, Some(it.0))).collect(),
            spawned: self.entities.iter().map(|record| record.id.key()).collect(),
            generations: self.entities.iter().map(|record| record.id.generation()).collect(),
            queue: self.allocator.queue.into_iter().map(|at| at.0).collect(),
            guids: self.entities.iter().filter_map(guid).collect::<Result<_, _>>()?,
            places,
            values: sections(registry, self.versions, self.resources, self.entities)?,
            ..Delta::default()
        })
    }
}

fn guid(record: &Record) -> Option<Result<(Key, Option<Uuid>)>> {
    let text = record.guid.as_ref()?;
    Some(match text.parse() {
        Ok(guid) => Ok((record.id.key(), Some(guid))),
        Err(error) => Err(invalid(format!("{text:?} is not a GUID: {error}")).in_entity(record.id)),
    })
}

/// The children that a parent lists come first, and then those that only name it.
fn places(records: &[Record]) -> Result<Vec<Placement>> {
    let named_parents: BTreeMap<_, _> = records.iter().map(|it| (it.id, it.parent)).collect();
    let mut places = Vec::new();
    let mut last_children = BTreeMap::new();
    let mut placed = BTreeSet::new();
    let mut append = |child: EntityId, parent: EntityId| {
        let previous = last_children.insert(parent, child.key());
        places.push(Placement { child: child.key(), parent: Some(parent.key()), previous });
    };
    for record in records {
        for &child in &record.children {
            let fault = match named_parents.get(&child) {
                None => "is not in the file".into(),
                Some(&Some(other)) if other != record.id => format!("names {other} as its parent"),
                _ if !placed.insert(child) => "is listed twice".into(),
                _ => {
                    append(child, record.id);
                    continue;
                }
            };
            return Err(invalid(format!("its child {child} {fault}")).in_entity(record.id));
        }
    }
    for record in records.iter().filter(|record| !placed.contains(&record.id)) {
        let Some(parent) = record.parent else { continue };
        if !named_parents.contains_key(&parent) {
            return Err(
                invalid(format!("its parent {parent} is not in the file")).in_entity(record.id)
            );
        }
        append(record.id, parent);
    }
    Ok(places)
}

fn sections(
    registry: &Registry,
    Fields(versions): Fields<Whole<u32>>,
    resources: Fields<Plain>,
    records: Vec<Record>,
) -> Result<Vec<Section<'static>>> {
    let mut sections = BTreeMap::<String, Section>::new();
    for (name, Whole(version)) in versions {
        if sections.insert(name.clone(), Section { version, ..Section::default() }).is_some() {
            return Err(invalid("its version is given twice").in_component(&name));
        }
    }
    let components = records.into_iter().map(|record| (record.id, record.components));
    for (owner, Fields(values)) in [(WORLD, resources)].into_iter().chain(components) {
        for (name, value) in values {
            let fail = |cause: &str| invalid(cause).in_entity(owner).in_component(&name);
            let section = sections.entry(name.clone()).or_default();
            if section.owners.last() == Some(&owner.key()) {
                return Err(fail("the key appears twice"));
            }
            section.owners.push(owner.key());
            // A type says whether it wants a float. Without one, digits must not be lost.
            let is_typed = matches!(registry.by_name(&name), Ok(Some(_)));
            value.unescape_into(section.bytes.to_mut(), is_typed).map_err(|cause| fail(&cause))?;
        }
    }
    check_versions(registry, &sections)?;
    let used = sections.into_iter().filter(|(_, section)| !section.owners.is_empty());
    Ok(used.map(|(name, section)| Section { name: name.into(), ..section }).collect())
}
