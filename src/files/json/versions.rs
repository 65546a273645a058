//! Finds the mistakes of a hand-written file that `"versions"` shows: a misspelled name, there or on
//! a value, and a version that is missing.

use std::collections::BTreeMap;

use crate::files::delta::Section;
use crate::reflect::{FileErrorKind, Registry, RegistryError, Result, UNSTATED, invalid};

/// Only so many names are compared with each other, and only up to so many bytes long.
const MAX_COMPARED: usize = 100;

/// A version of a name that no value has is left over from a deleted entity, or else misspelled.
/// It is refused if a value may then miss its migration.
pub fn check_versions(registry: &Registry, sections: &BTreeMap<String, Section>) -> Result<()> {
    let names = |wanted: fn(&Section) -> bool| {
        sections.iter().filter(move |(_, it)| wanted(it)).map(|(name, _)| name).take(MAX_COMPARED)
    };
    let unstated = Vec::from_iter(names(|it| it.version == UNSTATED && !it.owners.is_empty()));
    for stray in names(|it| it.owners.is_empty()) {
        if let Some(meant) = unstated.iter().find(|name| may_mean(registry, stray, name)) {
            let cause = format!(
                "\"versions\" lists it, but nothing has it, and {meant:?} has no version: \
                 correct the name, or remove it"
            );
            return Err(invalid(cause).in_component(stray));
        }
    }
    Ok(())
}

/// What is likely wrong with values whose name `"versions"` does not list. A name that it lists,
/// even with the version 0, is taken as meant.
pub fn doubt_of_unlisted(registry: &Registry, section: &Section) -> Option<RegistryError> {
    doubt_of_version(registry, section).or_else(|| doubt_of_name(registry, &section.name))
}

/// Values without a version would skip their migration.
pub fn doubt_of_version(registry: &Registry, section: &Section) -> Option<RegistryError> {
    let name = &section.name;
    let entry = registry.entry(name).filter(|entry| entry.has_migrations())?;
    (section.version == UNSTATED).then(|| {
        invalid(format!(
            "the file does not say which version of it this is: add {name:?}: {} to \"versions\" \
             if it is the present one, or else the older number",
            entry.version
        ))
    })
}

fn doubt_of_name(registry: &Registry, name: &str) -> Option<RegistryError> {
    /// Shorter names differ by one letter on purpose, as `hp` and `mp` do.
    const SHORTEST_MISSPELLED: usize = 4;

    if registry.entry(name).is_some() {
        return None;
    }
    let is_meant = |meant: &&str| {
        meant.eq_ignore_ascii_case(name)
            || meant.len() >= SHORTEST_MISSPELLED && looks_alike(name, meant)
    };
    let meant = registry.entries().map(|entry| &*entry.name).find(is_meant)?;
    Some(FileErrorKind::Unregistered.because(format!(
        "no type has that name: write {meant:?}, or add {name:?}: 1 to \"versions\" if it is \
         another component"
    )))
}

fn may_mean(registry: &Registry, stray: &str, name: &str) -> bool {
    match [stray, name].map(|it| registry.entry(it)) {
        // Half a renaming.
        [Some(stray), meant] => meant.is_some_and(|it| it.name == stray.name),
        [None, Some(meant)] if meant.version > 1 => true,
        [None, _] => looks_alike(stray, name),
    }
}

/// Whether they are a slip or two of the hand apart.
fn looks_alike(a: &str, b: &str) -> bool {
    let slips = if b.len() > 5 { 2 } else { 1 };
    a.len().max(b.len()) <= MAX_COMPARED
        && a.len().abs_diff(b.len()) <= 2 * slips
        && strsim::osa_distance(&a.to_lowercase(), &b.to_lowercase()) <= slips
}
