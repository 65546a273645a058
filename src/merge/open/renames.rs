//! Finds the values that one side has written under a name which the other side has replaced.
//!
//! A program that has the type reads both names as one, and refuses an entity that has both. A
//! merge without the type sees two components, and would keep both. It cannot know that one is the
//! other renamed, but it can tell when that may be so, and makes that a conflict.

use std::collections::BTreeSet;

use super::edits::change;
use crate::change::Side;
use crate::id::{EntityId, WORLD};
use crate::merge::conflict::{FieldConflict, FieldReference};
use crate::reflect::reserved::StoredConflict;
use crate::reflect::{Registry, Result, Subject, Value};
use crate::state::EncodedValue;
use crate::world::{Draft, World};

/// The conflicts over renamed components in one merge.
pub struct RenameConflicts {
    renames: Vec<Rename>,
    /// The owner and the old name of each.
    old_names: BTreeSet<(EntityId, String)>,
}

/// One value that may have been renamed by one side, and was written by the other.
struct Rename {
    owner: EntityId,
    /// The side that has the new name.
    by: Side,
    /// The other side's value, under the old name.
    old: EncodedValue,
    /// The renaming side's values that may be the same component.
    new: Vec<EncodedValue>,
}

impl RenameConflicts {
    pub fn find(registry: &Registry, [base, ours, theirs]: &[World; 3]) -> Result<Self> {
        let mut renames = Vec::new();
        let base_names = BTreeSet::from_iter(base.unknown_names());
        for (by, renamer, writer) in [(Side::Ours, ours, theirs), (Side::Theirs, theirs, ours)] {
            // A save writes all values under the current name, so a rename leaves none of the old.
            let gone = &base_names - &BTreeSet::from_iter(renamer.unknown_names());
            if gone.is_empty() {
                continue;
            }
            for (owner, before, after) in base.diff(writer).unknown_values() {
                let Some(old) = after.filter(|old| gone.contains(&**old.name)) else { continue };
                let old = EncodedValue::from(old);
                let before = before.map(|before| Value::decode(before.bytes));
                let mut new = Subject::of(owner).values(registry, renamer)?;
                let is_added = |value: &EncodedValue| {
                    let has_it = |world| registry.encodable(world, owner, value.name()).is_some();
                    registry.entry(value.name()).is_none() && !has_it(base) && !has_it(writer)
                };
                new.retain(is_added);
                // An unchanged value is the best evidence. Otherwise the name must be new to the
                // whole world, and the value must be migrated or have the same fields.
                let is_unchanged = |value: &EncodedValue| Some(value.value()) == before;
                if new.iter().any(is_unchanged) {
                    new.retain(is_unchanged);
                } else {
                    new.retain(|value| {
                        !base_names.contains(value.name())
                            && (value.version > old.version || keys(value) == keys(&old))
                    });
                }
                if !new.is_empty() {
                    renames.push(Rename { owner, by, old, new });
                }
            }
        }
        let old_names = renames.iter().map(|rename| (rename.owner, rename.old.name().into()));
        Ok(Self { old_names: old_names.collect(), renames })
    }

    pub fn is_empty(&self) -> bool {
        self.renames.is_empty()
    }

    /// Whether `conflict` is the plain one over such a value: removed by one side, and changed by
    /// the other.
    pub fn covers(&self, conflict: &FieldConflict) -> bool {
        let FieldConflict::Field { id, component, .. } = conflict else { return false };
        self.old_names.contains(&(id.unwrap_or(WORLD), component.clone()))
    }

    /// Gives each conflict its provisional answer, by removing the value under the old name.
    pub fn keep_new_names(&self, registry: &Registry, draft: &mut Draft) -> Result<()> {
        for Rename { owner, old, .. } in &self.renames {
            if Subject::of(*owner).exists(draft) {
                registry.put_value(draft, *owner, old.name(), None)?;
            }
        }
        Ok(())
    }

    pub fn into_conflicts(self) -> impl Iterator<Item = StoredConflict> {
        self.renames.into_iter().map(Rename::into_conflict)
    }
}

impl Rename {
    fn into_conflict(self) -> StoredConflict {
        let Self { owner, by, old, new } = self;
        let restore_old = Vec::from_iter(change(owner, None, Some(&old)));
        let remove_new = new.iter().filter_map(|value| change(owner, Some(value), None));
        let for_writer = remove_new.chain(restore_old.clone()).collect();

        let id = (owner != WORLD).then_some(owner);
        let place = FieldReference { id, component: old.name().into(), path: String::new() };
        let names =
            Vec::from_iter(new.iter().map(|value| format!("`{}`", value.name()))).join(" or ");
        let (side, other) = if by == Side::Ours { ("our", "theirs") } else { ("their", "ours") };
        let conflict = format!(
            "{side} side seems to have renamed {place} to {names}, and {other} has set it to {}",
            old.value()
        );
        let stored = StoredConflict { conflict, both: Some(restore_old), ..Default::default() };
        match by {
            Side::Ours => StoredConflict { theirs: for_writer, ..stored },
            Side::Theirs => StoredConflict { ours: for_writer, ..stored },
        }
    }
}

/// The keys of a value that is a map, as text. Any other value has none.
fn keys(value: &EncodedValue) -> BTreeSet<String> {
    let Value::Map(entries) = value.value() else { return BTreeSet::new() };
    entries.iter().map(|(key, _)| key.to_string()).collect()
}
