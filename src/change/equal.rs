//! Finds the edits that `==` ignores, such as from `0.0` to `-0.0`, or a new order in an
//! `IndexMap`.
//!
//! A [`Diff`] does not list such edits, but merges and undo histories must not lose them.

use super::diff::Diff;
use crate::component::print_alike;
use crate::id::EntityId;
use crate::state::ValueRef;
use crate::storage::Likeness;

impl Diff {
    /// The values that are equal in both worlds but not shared in memory, so that they may have
    /// been written. Each item is the entity, or `WORLD` for a resource, with the older and the
    /// newer value.
    pub(super) fn written_but_equal(&self) -> impl Iterator<Item = (EntityId, [ValueRef<'_>; 2])> {
        let unshared = self.values(Likeness::Shared);
        let kept = unshared.filter_map(|(owner, before, after)| Some((owner, [before?, after?])));
        kept.filter(|(_, [before, after])| before == after)
    }

    /// Whether some value is equal in both worlds, but `Debug` prints it differently. An undo
    /// history then counts as modified.
    pub(crate) fn has_edit_that_equality_ignores(&self) -> bool {
        self.written_but_equal().any(|(_, [before, after])| !print_alike(&before, &after))
    }
}
