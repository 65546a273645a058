//! Whether two runs of the same ticks have made the same world.
//!
//! `==` is wrong for that in two ways. It tells apart the `Opaque`s that each run has made for
//! itself, and it takes `-0.0` for `0.0`, which a fingerprint and a later division do not.

use crate::component::{differ_only_in_opaques, print_alike_in_any_order};
use crate::entity::ComponentRef;
use crate::state::ValueRef;
use crate::storage::Likeness;
use crate::world::World;

impl World {
    /// `None` if the two agree. Otherwise the names of the types in which they differ. That list is
    /// empty if they differ only in ids, GUIDs or the hierarchy.
    pub(crate) fn rerun_differences(
        &self,
        other: &Self,
        likeness: Likeness,
    ) -> Option<Vec<String>> {
        let diff = self.diff(other);
        let mut names = Vec::new();
        for (_, ours, theirs) in diff.values(likeness) {
            let name = ours.or(theirs).map_or("", |value| ComponentRef(value).name());
            // The values come type by type, so one that is named already is the last in the list.
            let is_named = names.last().is_some_and(|last| last == name);
            if !is_named && !ours.zip(theirs).is_some_and(are_twins) {
                names.push(name.to_owned());
            }
        }
        let has_same_structure =
            self.without_values() == other.without_values() && self.issues_same_ids(other);
        (!names.is_empty() || !has_same_structure).then_some(names)
    }
}

/// Whether two values that are unlike differ only because they were built separately.
fn are_twins((a, b): (ValueRef, ValueRef)) -> bool {
    if a == b { print_alike_in_any_order(&a, &b) } else { differ_only_in_opaques(&a, &b) }
}
