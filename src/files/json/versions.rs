//! Uses the `"versions"` object of a hand-edited save to find likely mistakes: a version that is
//! missing, and a component name that is misspelled, either in `"versions"` or on a value.
//!
//! A *section* holds the values of one component name, with their version and their *owners*
//! (entities, or the world for a resource). A name that is only in `"versions"` has a section
//! without owners.

use std::collections::BTreeMap;

use crate::files::delta::Section;
use crate::reflect::{FileErrorKind, Registry, RegistryError, Result, UNSTATED_VERSION, invalid};

/// The most names that are compared with each other, and the most bytes that a compared name has.
/// The work is quadratic in both, so a file must not be able to raise them without bound.
const MAX_COMPARED: usize = 100;
/// Shorter names often differ by one letter on purpose, as `hp` and `mp` do.
const SHORTEST_MISSPELLED: usize = 4;

/// Fails if `"versions"` has a name that no value uses, and that seems meant for values that have
/// no version. Those values could otherwise miss their migration.
///
/// Any other unused name is accepted, since it may be left over from a deleted entity.
pub fn check_versions(registry: &Registry, sections: &BTreeMap<String, Section>) -> Result<()> {
    let names = |is_wanted: fn(&Section) -> bool| {
        let wanted = sections.iter().filter(move |(_, section)| is_wanted(section));
        wanted.map(|(name, _)| name).take(MAX_COMPARED)
    };
    let unversioned =
        names(|section| section.version == UNSTATED_VERSION && !section.owners.is_empty());
    let unversioned = Vec::from_iter(unversioned);
    for unused in names(|section| section.owners.is_empty()) {
        if let Some(meant) = unversioned.iter().find(|name| may_mean(registry, unused, name)) {
            let cause = format!(
                "\"versions\" lists it, but nothing has it, and {meant:?} has no version: \
                 correct the name, or remove it"
            );
            return Err(invalid(cause).in_component(unused));
        }
    }
    Ok(())
}

/// A warning about values whose name is not in `"versions"`, if they look like a mistake.
///
/// Do not call it for a listed name. That counts as intended, even if its version is 0.
pub fn unlisted_warning(registry: &Registry, section: &Section) -> Option<RegistryError> {
    missing_version_warning(registry, section).or_else(|| spelling_warning(registry, &section.name))
}

/// A warning if the section states no version although its type has migrations, which its values
/// would then skip.
pub fn missing_version_warning(registry: &Registry, section: &Section) -> Option<RegistryError> {
    let name = &section.name;
    let entry = registry.entry(name).filter(|entry| entry.has_migrations())?;
    (section.version == UNSTATED_VERSION).then(|| {
        invalid(format!(
            "the file does not say which version of it this is: add {name:?}: {} to \"versions\" \
             if it is the present one, or else the older number",
            entry.version
        ))
    })
}

/// A warning if `name` is not registered, but closely resembles a name that is.
fn spelling_warning(registry: &Registry, name: &str) -> Option<RegistryError> {
    if registry.entry(name).is_some() {
        return None;
    }
    let meant = registry.entries().map(|entry| &*entry.name).find(|meant| {
        meant.eq_ignore_ascii_case(name)
            || meant.len() >= SHORTEST_MISSPELLED && looks_alike(name, meant)
    })?;
    Some(FileErrorKind::Unregistered.because(format!(
        "no type has that name: write {meant:?}, or add {name:?}: 1 to \"versions\" if it is \
         another component"
    )))
}

/// Whether the `unused` name in `"versions"` may have been meant for the values called `name`.
fn may_mean(registry: &Registry, unused: &str, name: &str) -> bool {
    match (registry.entry(unused), registry.entry(name)) {
        // Two names of one type: a rename was made in only one of the two places.
        (Some(unused), meant) => meant.is_some_and(|meant| meant.name == unused.name),
        // The type has several versions, so a wrong guess could corrupt its values.
        (None, Some(meant)) if meant.version > 1 => true,
        (None, _) => looks_alike(unused, name),
    }
}

/// Whether `typed` is within one typo of `meant`, or within two if `meant` is long. Ignores case.
fn looks_alike(typed: &str, meant: &str) -> bool {
    let max_typos = if meant.len() > 5 { 2 } else { 1 };
    // Check the lengths first, since the edit distance takes quadratic time. They are in bytes, and
    // a mistyped letter may take two.
    typed.len().max(meant.len()) <= MAX_COMPARED
        && typed.len().abs_diff(meant.len()) <= 2 * max_typos
        && strsim::osa_distance(&typed.to_lowercase(), &meant.to_lowercase()) <= max_typos
}
