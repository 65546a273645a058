//! Checks whether two runs of the same simulation ticks have produced the same world.
//!
//! `==` is the wrong test in two ways. It tells apart the `Opaque`s that each run has made for
//! itself, since that wrapper for values such as closures compares by address. And it treats `-0.0`
//! as `0.0`, although a fingerprint or a later division can tell them apart.

use crate::component::{differ_only_in_opaques, print_alike_in_any_order};
use crate::entity::ComponentRef;
use crate::state::ValueRef;
use crate::storage::Likeness;
use crate::world::World;

impl World {
    /// Returns `None` if the two worlds agree, and otherwise the names of the types whose values
    /// differ. The list is empty if only the living ids, the ids to be issued next, GUIDs or the
    /// hierarchy differ.
    ///
    /// `likeness` says how strict to be: `Likeness::Equal` lets `-0.0` pass for `0.0`, and
    /// `Likeness::Identical` does not.
    pub(crate) fn rerun_differences(
        &self,
        other: &Self,
        likeness: Likeness,
    ) -> Option<Vec<String>> {
        let diff = self.diff(other);
        let mut names = Vec::new();
        for (_, ours, theirs) in diff.values(likeness) {
            let name = ours.or(theirs).map_or("", |value| ComponentRef(value).name());
            // The values come type by type, so a name that is already listed is the last in the
            // list.
            let is_listed = names.last().is_some_and(|last| last == name);
            if !is_listed && !ours.zip(theirs).is_some_and(differ_by_accident) {
                names.push(name.to_owned());
            }
        }
        let has_same_structure =
            self.without_values() == other.without_values() && self.issues_same_ids(other);
        (!names.is_empty() || !has_same_structure).then_some(names)
    }
}

/// Whether two values differ only because they were built separately: in the order of their hash
/// maps, or in the addresses of their `Opaque`s.
fn differ_by_accident((a, b): (ValueRef, ValueRef)) -> bool {
    if a == b { print_alike_in_any_order(&a, &b) } else { differ_only_in_opaques(&a, &b) }
}
