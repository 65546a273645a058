//! Edits that `==` does not see, such as a new order in an `IndexMap`.

use super::diff::Diff;
use crate::component::print_alike;
use crate::id::EntityId;
use crate::state::ValueRef;
use crate::storage::Likeness;

impl Diff {
    /// The values that the two worlds do not share though they are equal, each with its owner.
    pub(super) fn written_but_equal(&self) -> impl Iterator<Item = (EntityId, [ValueRef<'_>; 2])> {
        let written = self.values(Likeness::Shared);
        let kept = written.filter_map(|(owner, before, after)| Some((owner, [before?, after?])));
        kept.filter(|(_, [before, after])| before == after)
    }

    pub(crate) fn has_edit_that_equality_ignores(&self) -> bool {
        self.written_but_equal().any(|(_, [before, after])| !print_alike(&before, &after))
    }
}
