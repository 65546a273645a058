//! Finds a name under `"versions"` that was meant for another.

use std::collections::BTreeMap;

use crate::files::delta::Section;
use crate::reflect::{Registry, Result, UNSTATED, invalid};

/// Only so many names are compared with each other, and only up to so many bytes long.
const MOST_COMPARED: usize = 100;

/// A version of a name that no value has is left over from a deleted entity, or else misspelled.
/// It is refused if a value may then miss its migration.
pub fn check_versions(registry: &Registry, sections: &BTreeMap<String, Section>) -> Result<()> {
    let names = |wanted: fn(&Section) -> bool| {
        sections.iter().filter(move |(_, it)| wanted(it)).map(|(name, _)| name).take(MOST_COMPARED)
    };
    let unstated = Vec::from_iter(names(|it| it.version == UNSTATED && !it.owners.is_empty()));
    for stray in names(|it| it.owners.is_empty()) {
        if let Some(meant) = unstated.iter().find(|name| may_mean(registry, stray, name)) {
            let cause = format!(
                "\"versions\" lists it, but nothing has it, and {meant:?} has no version: \
                 correct the name, or remove it"
            );
            return Err(invalid(cause).named(stray));
        }
    }
    Ok(())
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
    a.len().max(b.len()) <= MOST_COMPARED
        && strsim::osa_distance(&a.to_lowercase(), &b.to_lowercase()) <= slips
}
