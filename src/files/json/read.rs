//! Loads a JSON save: parses the text to a [`Document`], converts that to a delta, and applies it.
//!
//! A *delta* is the form in which all files describe a world. It has a *section* for the values of
//! each component name. The *owner* of a value is its entity, or `WORLD` for a resource.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Document, EntityRecord, Fields, Integer};
use super::integers::escape_long_integers;
use super::references::unissued_ids;
use super::versions::{check_versions, unlisted_warning};
use super::{check_format_version, locate, text};
use crate::change::Placement;
use crate::files::delta::{Delta, Section, owner};
use crate::files::error::FileError;
use crate::id::{EntityId, WORLD};
use crate::reflect::{Plain, Registry, RegistryError, Result, StoredKinds, invalid};
use crate::world::World;

/// Finding a line number takes a pass over the text, so only this many warnings get one.
const MAX_LOCATED: usize = 20;

/// Returns the world, and a warning for each field, name or version that is likely a mistake.
pub fn read(registry: &Registry, bytes: &[u8]) -> Result<(World, Vec<FileError>), FileError> {
    let text = &text::decode(bytes)?;
    let parse = |text: &str| serde_json::from_str::<Document>(text);
    // Escaping shifts columns, so prefer the error that the original text gives.
    let locate_syntax = |error| locate::parse_error(text, &parse(text).err().unwrap_or(error));
    let document = parse(&escape_long_integers(text)).map_err(locate_syntax)?;
    let locate = |error| locate::load_error(text, error);
    let (world, warnings) = document.load(registry).map_err(locate)?;
    let mut warnings = warnings.into_iter();
    let mut located = Vec::from_iter(warnings.by_ref().take(MAX_LOCATED).map(locate));
    located.extend(warnings.map(FileError::from));
    Ok((world, located))
}

/// The format version that a JSON save states, whether or not this release can read it.
pub fn format_version(bytes: &[u8]) -> Result<u16, FileError> {
    let version = locate::parse_field(&text::decode(bytes)?, "stillframe");
    let Integer(version) = version.ok_or_else(|| invalid("it states no format version"))?;
    Ok(version)
}

impl Document {
    /// Builds the world, and returns it with warnings about likely mistakes.
    pub fn load(self, registry: &Registry) -> Result<(World, Vec<RegistryError>)> {
        let listed = BTreeSet::from_iter(self.versions.0.iter().map(|(name, _)| name.clone()));
        let meant_as_unissued = self.allocator.unissued.clone();
        let delta = self.into_delta(registry)?;
        // The suspects are the sections that are not in `"versions"` and look like mistakes, each
        // with its warning.
        let unlisted = delta.values.iter().filter(|section| !listed.contains(&*section.name));
        let mut suspects =
            unlisted.filter_map(|section| Some((section, unlisted_warning(registry, section)?)));
        let (mut world, dropped) = delta.apply_with_warnings(registry, None).map_err(|error| {
            // An old value without a version is likely to fail as the current version. Then the
            // warning explains the error.
            match suspects.find(|(section, _)| error.component() == Some(&section.name)) {
                Some((_, warning)) => error.followed_by(format_args!(". {warning}")),
                None => error,
            }
        })?;
        // Values may refer to entities that were deleted by hand. Never issue those ids again.
        for &id in unissued_ids(registry, &world, &delta)?.difference(&meant_as_unissued) {
            world.state_mut().reserve(id);
        }

        let mut warnings = Vec::new();
        for (section, warning) in suspects {
            let first_owner = owner(world.state(), section.owners[0])?;
            warnings.push(warning.in_value(first_owner, &section.name));
        }
        warnings.extend(dropped);
        Ok((world, warnings))
    }

    /// Checks the ids, the hierarchy and the GUIDs, and converts the document to a whole-world
    /// delta.
    fn into_delta(mut self, registry: &Registry) -> Result<Delta<'static>> {
        check_format_version(self.stillframe.0)?;
        // This must come before the sort, since siblings keep the order of the file.
        let places = places(&self.entities)?;
        self.entities.sort_by_key(|record| record.id);
        let ids = || self.entities.iter().map(|record| record.id);
        if let Some((a, b)) = ids().zip(ids().skip(1)).find(|(a, b)| a.key() == b.key()) {
            let clash = format!("it has the same id or the same index as entity {a}");
            let cause = if a == b { "the id appears twice" } else { &clash };
            return Err(invalid(cause).in_entity(b));
        }
        // The id `dead` is `WORLD`, the owner of the resources. It sorts before all others.
        if ids().next() == Some(WORLD) {
            return Err(invalid("no entity can have the id `dead`"));
        }
        let mut guids = Vec::new();
        for EntityRecord { id, guid, .. } in &self.entities {
            let Some(text) = guid else { continue };
            let fault = |error| invalid(format!("{text:?} is not a GUID: {error}")).in_entity(*id);
            guids.push((id.key(), Some(text.parse().map_err(fault)?)));
        }
        self.allocator.latest.sort_by_key(|&(Integer(index), _)| index);
        let latest = self.allocator.latest.into_iter();
        let len = self.allocator.kinds.len();
        let changed = (1..).zip(self.allocator.kinds.into_iter().map(Into::into)).collect();
        Ok(Delta {
            kinds: (len > 0).then_some(StoredKinds { len, changed }),
            start: Some(self.policies),
            guids_drawn: Some(self.allocator.guids_drawn.0),
            latest: latest.map(|(Integer(index), Integer(latest))| (index, Some(latest))).collect(),
            spawned: ids().map(EntityId::key).collect(),
            generations: ids().map(EntityId::generation).collect(),
            queue: self.allocator.queue.into_iter().map(|Integer(index)| index).collect(),
            guids,
            places,
            values: sections(registry, self.versions, self.resources, self.entities)?,
            ..Delta::default()
        })
    }
}

/// Derives the hierarchy from the `children` and `parent` fields, and fails if those disagree.
///
/// The children that a parent lists come first. Those that only name their parent follow, in the
/// order of `records`.
fn places(records: &[EntityRecord]) -> Result<Vec<Placement>> {
    let parents = BTreeMap::from_iter(records.iter().map(|record| (record.id, record.parent)));
    let mut places = Vec::new();
    let mut last_children = BTreeMap::new();
    let mut append = |child: EntityId, parent: EntityId| {
        places.push(Placement::new(child, Some(parent), last_children.insert(parent, child)));
    };
    let mut listed = BTreeSet::new();
    for &EntityRecord { id, ref children, .. } in records {
        for &child in children {
            let fail =
                |fault: &str| Err(invalid(format!("its child {child} {fault}")).in_entity(id));
            match parents.get(&child) {
                None => return fail("is not in the file"),
                Some(&Some(other)) if other != id => {
                    return fail(&format!("names {other} as its parent"));
                }
                _ if !listed.insert(child) => return fail("is listed twice"),
                _ => append(child, id),
            }
        }
    }
    for &EntityRecord { id, parent, .. } in
        records.iter().filter(|record| !listed.contains(&record.id))
    {
        let Some(parent) = parent else { continue };
        if !parents.contains_key(&parent) {
            return Err(invalid(format!("its parent {parent} is not in the file")).in_entity(id));
        }
        append(id, parent);
    }
    Ok(places)
}

/// Regroups the resources and components by name, and converts each value from JSON to CBOR.
/// `records` must be sorted by id.
fn sections(
    registry: &Registry,
    Fields(versions): Fields<Integer<u32>>,
    resources: Fields<Plain>,
    records: Vec<EntityRecord>,
) -> Result<Vec<Section<'static>>> {
    let mut sections = BTreeMap::<String, Section>::new();
    for (name, Integer(version)) in versions {
        if sections.insert(name.clone(), Section { version, ..Section::default() }).is_some() {
            return Err(invalid("its version is given twice").in_component(&name));
        }
    }
    let components = records.into_iter().map(|record| (record.id, record.components));
    for (owner, Fields(values)) in [(WORLD, resources)].into_iter().chain(components) {
        for (name, value) in values {
            let fail = |cause: &str| invalid(cause).in_value(owner, &name);
            let section = sections.entry(name.clone()).or_default();
            if section.owners.last() == Some(&owner.key()) {
                return Err(fail("the key appears twice"));
            }
            section.owners.push(owner.key());
            // A registered type decides whether a long integer is really a float. Without a type,
            // every digit must be kept.
            let is_typed = registry.entry(&name).is_some();
            value.unescape_into(section.bytes.to_mut(), is_typed).map_err(|cause| fail(&cause))?;
        }
    }
    check_versions(registry, &sections)?;
    let used = sections.into_iter().filter(|(_, section)| !section.owners.is_empty());
    Ok(used.map(|(name, section)| Section { name: name.into(), ..section }).collect())
}
