//! Three-way merge: it plans which of their changes to make to our world, and then applies them.
//!
//! It first settles who occupies each index, then the values of the entities that both sides kept,
//! and last the GUIDs and the hierarchy, whose rules span entities.

mod conflict;
mod hierarchy;
mod occupants;
mod values;

use std::collections::BTreeMap;

pub use conflict::{Conflict, MergeError, Side};

use super::apply::Plan;
use super::difference::Difference;
use crate::id::{EntityId, Key};
use crate::world::World;

impl World {
    /// The world with the changes from `base` to `ours`, and those from `base` to `theirs`.
    ///
    /// Changes land entity by entity and component by component, and the same change on both sides
    /// lands once, except that two spawns into one index are a [`Conflict::IdClash`]. The result
    /// never issues an id that any of the three has issued. It has our GUID policy. The cost is
    /// that of both diffs, plus the children of the parents that their side gave children or
    /// reordered, plus the ancestors of what it moved.
    ///
    /// It does not look inside components, so an id in one may lead to an entity that the other
    /// side has despawned.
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
        let policy = base.id_policy();
        if let Some(other) = [ours, theirs].into_iter().find(|side| side.id_policy() != policy) {
            return Err(MergeError::IdPolicies { base: policy, other: other.id_policy() });
        }
        let (winners, conflicts) = Default::default();
        let mut merger = Merger { base, ours, theirs, winners, resolve: &mut resolve, conflicts };

        let diff = base.diff(theirs);
        let mut changes: Vec<_> = diff.differences().collect();
        let (despawned, spawned) = &merger.merge_occupants(&changes);
        let is_kept = |id: EntityId| ours.contains(id) && !merger.winners.contains_key(&id.key());
        changes.retain(|change| change.id().is_none_or(is_kept));
        let values = merger.merge_values(&changes);
        let guids = &merger.merge_guids(&changes, spawned);
        let places = &merger.merge_hierarchy(&changes, spawned);
        if !merger.conflicts.is_empty() {
            return Err(MergeError::Conflicts { conflicts: merger.conflicts });
        }

        let mut start = ours.clone();
        [base, theirs].iter().for_each(|other| start.state_mut().skip_ids_of(other.state()));
        let plan = Plan { despawned, spawned, guids, places, ..Plan::default() };
        let mut draft = plan.apply(start).expect("the conflicts are settled, so the plan fits");
        values::copy(theirs.state(), draft.state_mut(), spawned, &values);
        Ok(draft.finish())
    }
}

struct Merger<'a> {
    base: &'a World,
    ours: &'a World,
    theirs: &'a World,
    /// The indexes that come whole from one side.
    winners: BTreeMap<Key, Side>,
    resolve: &'a mut dyn FnMut(&Conflict) -> Option<Side>,
    conflicts: Vec<Conflict>,
}

/// What one side has changed since the base.
type Changes<'a> = [Difference<'a>];

impl<'a> Merger<'a> {
    fn side(&self, side: Side) -> &'a World {
        match side {
            Side::Ours => self.ours,
            Side::Theirs => self.theirs,
        }
    }

    /// Whether the entity that `id` means on this side is in the result.
    fn survives(&self, side: Side, id: EntityId) -> bool {
        match self.winners.get(&id.key()) {
            Some(&winner) => winner == side && self.side(side).contains(id),
            None => self.ours.contains(id),
        }
    }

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
