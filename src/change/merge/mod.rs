//! Three-way merge of worlds: *ours* and *theirs*, which both descend from a *base*.
//!
//! The result starts as a copy of our world. The merge plans which of their changes to make to it,
//! in three phases, and applies the plan only if no conflict is left unresolved:
//!
//! 1. [`occupants`] decides which entity is at each index.
//! 2. [`values`] decides the components, resources and GUIDs.
//! 3. [`hierarchy`] decides the parents, and [`siblings`] the order of children.
//!
//! To add a kind of conflict, add a variant to [`Conflict`] in `conflict.rs`, with its arms in `id`
//! and `Display`. Then have the phase that detects it call [`Resolver::decide`]. Either answer must
//! lead to a valid [`Plan`], since no phase writes to the result itself. This module compares whole
//! values: a conflict over a field inside a value belongs in `crate::merge`.

mod conflict;
mod hierarchy;
mod occupants;
mod siblings;
mod sides;
mod values;

use std::collections::BTreeSet;

pub(crate) use conflict::summary;
pub use conflict::{Conflict, MergeError, Side};
pub(crate) use values::copy_values;

use self::sides::Sides;
use super::apply::Plan;
use super::diff::relinked;
use crate::id::EntityId;
use crate::world::World;

impl World {
    /// The world that has both the changes from `base` to `ours` and those from `base` to `theirs`.
    ///
    /// Changes are combined entity by entity and component by component. A change that both sides
    /// made is applied once, except that two spawns into one index are a [`Conflict::IdClash`]. The
    /// result never issues an id that any of the three worlds has issued, and it has the GUID
    /// policy of `ours`. The cost is that of their diff, of our spawns, despawns and moves, and of
    /// the ancestors of the entities that their side moved.
    ///
    /// An edit that `==` ignores, such as from `0.0` to `-0.0`, is kept if the other side left that
    /// value alone, and is never a conflict. Where both sides have written to the same page, such
    /// an edit is detected by comparing `Debug` output.
    ///
    /// This merge does not look inside components, so a component may be left with the id of an
    /// entity that the other side has despawned. `Registry::merge` does look inside.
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
    /// [`MergeError::Conflicts`] if there is any conflict, and [`MergeError::IdPolicies`] unless
    /// both sides have the same id policy.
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
    ///     let choices = [&ours, &theirs].map(|side| conflict.value_in(side));
    ///     println!("{conflict}: choose from {choices:?}");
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

    /// Like [`merge_with`](Self::merge_with), but the entities in `wanted` count as edited on both
    /// sides, so it is a conflict if just one side has despawned any of them. `Registry::merge`
    /// uses this to keep entities that a merged value still refers to.
    pub(crate) fn merge_keeping(
        base: &Self,
        ours: &Self,
        theirs: &Self,
        wanted: &BTreeSet<EntityId>,
        resolve: &mut dyn FnMut(&Conflict) -> Option<Side>,
    ) -> Result<Self, MergeError> {
        let base = &base.under_policy_of(ours, theirs)?;
        let sides = Sides { base, ours, theirs, winners: Default::default() };
        let resolver = Resolver { resolve, unresolved: Vec::new() };
        let mut merger = WorldMerger { sides, resolver };

        let our_diff = base.diff(ours);
        let their_diff = base.diff(theirs);
        let our_changes = Vec::from_iter(our_diff.structural_differences());
        let mut changes = Vec::from_iter(their_diff.differences());
        let (despawned, spawned) = &merger.merge_occupants(&our_changes, &changes, wanted);
        // An entity that comes whole from one side, or is gone, has no single changes to merge, so
        // their changes to it are dropped from the list.
        changes.retain(|change| change.id().is_none_or(|id| merger.sides.is_merged(id)));
        let mut values = merger.merge_values(&changes);
        values.extend(merger.edits_that_equality_ignores(&their_diff));
        let guids = &merger.merge_guids(&changes, spawned);
        let places =
            &merger.merge_hierarchy(&changes, spawned, &relinked([&our_diff, &their_diff]));
        if !merger.resolver.unresolved.is_empty() {
            return Err(MergeError::Conflicts { conflicts: merger.resolver.unresolved });
        }

        let mut start = ours.clone();
        start.state_mut().skip_ids_of(base.state());
        start.state_mut().skip_ids_of(theirs.state());
        start.prefer_unique_ids(ours.prefers_unique_ids() || theirs.prefers_unique_ids());
        let plan = Plan { despawned, spawned, guids, places, ..Plan::default() };
        let mut draft = plan.apply(start).expect("the conflicts are settled, so the plan fits");
        copy_values(theirs.state(), draft.state_mut(), spawned, &values);
        #[cfg(feature = "files")]
        for side in [ours, theirs] {
            crate::scene::bring_needed_versions(side, &mut draft);
        }
        Ok(draft.finish())
    }

    /// This base of a merge, under the id policy of the sides. Fails if the sides differ in their
    /// policy, or if it cannot hold the ids of the base.
    pub(crate) fn under_policy_of(&self, ours: &Self, theirs: &Self) -> Result<Self, MergeError> {
        let base = self.id_policy();
        let other = if ours.id_policy() == base { theirs.id_policy() } else { ours.id_policy() };
        let converted = self.try_edit(|draft| draft.set_id_policy(other)).ok();
        let sides_agree = ours.id_policy() == theirs.id_policy();
        converted.filter(|_| sides_agree).ok_or(MergeError::IdPolicies { base, other })
    }
}

/// A merge in progress. Each phase adds its methods in a file of its own.
struct WorldMerger<'a> {
    sides: Sides<'a>,
    resolver: Resolver<'a>,
}

/// Asks the user's callback about each conflict, and collects the conflicts that it leaves open.
struct Resolver<'a> {
    resolve: &'a mut dyn FnMut(&Conflict) -> Option<Side>,
    unresolved: Vec<Conflict>,
}

impl Resolver<'_> {
    /// The side that wins `conflict`. If the callback gives no answer, the merge will fail, but our
    /// side wins for now so that the remaining conflicts can be found.
    fn decide(&mut self, conflict: Conflict) -> Side {
        (self.resolve)(&conflict).unwrap_or_else(|| {
            self.unresolved.push(conflict);
            Side::Ours
        })
    }

    /// Merges one value that their side has changed, and returns whether the result must be given
    /// their value. If our side has changed the value to something else, `conflict` is raised.
    fn takes_theirs<V: PartialEq>(
        &mut self,
        [base, ours, theirs]: [V; 3],
        conflict: Conflict,
    ) -> bool {
        ours != theirs && (ours == base || self.decide(conflict) == Side::Theirs)
    }
}
