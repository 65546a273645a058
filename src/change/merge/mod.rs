//! Three-way merge: it plans which of their changes to make to our world, and then applies them.
//!
//! It first settles who occupies each index, then the values of the entities that both sides kept,
//! and last the GUIDs and the hierarchy, whose rules span entities.

mod conflict;
mod family;
mod hierarchy;
mod occupants;
mod sides;
mod values;

use std::collections::BTreeSet;

#[cfg(feature = "files")]
pub(crate) use conflict::summary;
pub use conflict::{Conflict, MergeError, Side};
pub(crate) use values::copy_values;

use self::sides::Sides;
use super::apply::Plan;
use super::diff::relinked;
use super::difference::Difference;
use crate::id::EntityId;
use crate::world::World;

impl World {
    /// The world with the changes from `base` to `ours`, and those from `base` to `theirs`.
    ///
    /// Changes land entity by entity and component by component, and the same change on both sides
    /// lands once, except that two spawns into one index are a [`Conflict::IdClash`]. The result
    /// never issues an id that any of the three has issued. It has our GUID policy. The cost is
    /// that of both diffs, plus the ancestors of what their side moved.
    ///
    /// An edit that `==` ignores, such as from `0.0` to `-0.0`, lands if the other side left that
    /// value alone, and is never a conflict. Where both have written to one page, it is told by
    /// `Debug`.
    ///
    /// It does not look inside components, so an id in one may lead to an entity that the other
    /// side has despawned. `Registry::merge` does.
    ///
    /// ```
    /// use stillframe::{Draft, World};
    ///
    /// let mut draft = Draft::new();
    /// let ship = draft.spawn((100_u32, "ship"));
    /// let base = draft.finish();
    /// let merged = World::merge(&base, &base.set(ship, 40_u32)?, &base.set(ship, "wreck")?)?;
    /// assert_eq!(merged.query_one::<(&u32, &&str)>(ship), Some((&40, &"wreck")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`MergeError::Conflicts`], and [`MergeError::IdPolicies`] unless all three have one policy.
    pub fn merge(base: &Self, ours: &Self, theirs: &Self) -> Result<Self, MergeError> {
        Self::merge_with(base, ours, theirs, |_| None)
    }

    /// Like [`merge`](Self::merge), asking `resolve` which side wins each [`Conflict`]. To combine
    /// two values, choose either side and edit the result.
    ///
    /// ```
    /// use stillframe::{Draft, Side, World};
    ///
    /// let mut base = Draft::new();
    /// let lamp = base.spawn((60_u32,));
    /// let [ours, theirs] = [40_u32, 100].map(|watts| base.snapshot().set(lamp, watts).unwrap());
    /// let merged = World::merge_with(&base, &ours, &theirs, |conflict| {
    ///     println!("{conflict}: {:?} or {:?}?", conflict.value_in(&ours), conflict.value_in(&theirs));
    ///     Some(Side::Theirs)
    /// })?;
    /// assert_eq!(merged.get(lamp), Some(&100_u32));
    /// # Ok::<(), stillframe::MergeError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`merge`](Self::merge), with the conflicts for which `resolve` returned `None`.
    pub fn merge_with(
        base: &Self,
        ours: &Self,
        theirs: &Self,
        mut resolve: impl FnMut(&Conflict) -> Option<Side>,
    ) -> Result<Self, MergeError> {
        Self::merge_keeping(base, ours, theirs, &BTreeSet::new(), &mut resolve)
    }

    /// The entities in `wanted` count as edited, so it is a conflict if one side has despawned
    /// them.
    pub(crate) fn merge_keeping(
        base: &Self,
        ours: &Self,
        theirs: &Self,
        wanted: &BTreeSet<EntityId>,
        resolve: &mut dyn FnMut(&Conflict) -> Option<Side>,
    ) -> Result<Self, MergeError> {
        let policy = base.id_policy();
        if let Some(other) = [ours, theirs].into_iter().find(|side| side.id_policy() != policy) {
            return Err(MergeError::IdPolicies { base: policy, other: other.id_policy() });
        }
        let sides = Sides { base, ours, theirs, winners: Default::default() };
        let mut merger = Merger { sides, judge: Judge { resolve, conflicts: Vec::new() } };

        let diffs = [base.diff(ours), base.diff(theirs)];
        let [our_changes, mut changes] =
            diffs.each_ref().map(|it| Vec::from_iter(it.differences()));
        let (despawned, spawned) = &merger.merge_occupants(&our_changes, &changes, wanted);
        changes.retain(|change| change.id().is_none_or(|id| merger.sides.is_merged(id)));
        let values = [merger.merge_values(&changes), merger.edits_that_equality_ignores(&diffs[1])];
        let guids = &merger.merge_guids(&changes, spawned);
        let places = &merger.merge_hierarchy(&changes, spawned, &relinked(diffs.each_ref()));
        if !merger.judge.conflicts.is_empty() {
            return Err(MergeError::Conflicts { conflicts: merger.judge.conflicts });
        }

        let mut start = ours.clone();
        [base, theirs].iter().for_each(|other| start.state_mut().skip_ids_of(other.state()));
        let plan = Plan { despawned, spawned, guids, places, ..Plan::default() };
        let mut draft = plan.apply(start).expect("the conflicts are settled, so the plan fits");
        copy_values(theirs.state(), draft.state_mut(), spawned, &values.concat());
        Ok(draft.finish())
    }
}

struct Merger<'a> {
    sides: Sides<'a>,
    judge: Judge<'a>,
}

struct Judge<'a> {
    resolve: &'a mut dyn FnMut(&Conflict) -> Option<Side>,
    conflicts: Vec<Conflict>,
}

/// What one side has changed since the base.
type Changes<'a> = [Difference<'a>];

impl Judge<'_> {
    /// An unsettled conflict goes our way for now, so that the rest can be found.
    fn decide(&mut self, conflict: Conflict) -> Side {
        (self.resolve)(&conflict).unwrap_or_else(|| {
            self.conflicts.push(conflict);
            Side::Ours
        })
    }

    /// Whether to write their value, where that differs from the base's.
    fn takes_theirs<V: PartialEq>(
        &mut self,
        [base, ours, theirs]: [V; 3],
        if_both: Conflict,
    ) -> bool {
        ours != theirs && (ours == base || self.decide(if_both) == Side::Theirs)
    }
}
