//! Updates an instance from one version of its prefab to another.
//!
//! This is a three-way merge of the old version, the instance and the new version, in which the
//! instance wins each conflict. Before a thing changes, any override of it is recorded.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::NodeChange;
use super::members::{Members, SpawnPart};
use super::records::{forget, is_recorded, left_under, record, recorded_paths};
use super::template::{OlderVersions, Role, Template, TemplateValue, role_of};
use super::values::{ComponentOf, active_paths};
use crate::change::Side;
use crate::id::EntityId;
use crate::reflect::{Ancestor, Registry, Result, UNSTATED_VERSION, ValueMerge};
use crate::scene::{Keep, Recorded};
use crate::world::Draft;

/// What has changed between two versions of a prefab. It is worked out once for all instances.
pub struct Update<'a> {
    pub(super) registry: &'a Registry,
    /// `None` for an update that makes a new instance.
    pub(super) old: Option<&'a Template>,
    pub(super) new: &'a Template,
    /// The entities that were added or changed, parents first.
    pub(super) changes: Vec<NodeChange<'a>>,
    /// The roles that only the old version has, children first.
    pub(super) removed: Vec<Role>,
    /// The parts that stay even if they are untouched, in ascending order.
    pub(super) kept: &'a [EntityId],
}

impl<'a> Update<'a> {
    pub fn new(registry: &'a Registry, old: Option<&'a Template>, new: &'a Template) -> Self {
        let old_roles = old.iter().flat_map(|old| old.order.iter().rev().copied());
        Self {
            registry,
            old,
            new,
            changes: NodeChange::all(old, new, &BTreeSet::new()),
            removed: old_roles.filter(|role| !new.nodes.contains_key(role)).collect(),
            kept: &[],
        }
    }

    /// Updates the instance at `root`, but not the version that its `Instance` names.
    pub fn apply(
        &self,
        draft: &mut Draft,
        root: EntityId,
        older: &mut OlderVersions,
        spawn: &mut SpawnPart,
    ) -> Result<()> {
        let mut members = match self.old {
            Some(old) => Members::find(draft, root, old).with_renewed_marks(draft, old)?,
            None => Members::only(root),
        };
        // A part that was withheld is as new to this instance as one that was just added.
        let withheld = members.take_withheld(draft);
        let own_changes =
            (!withheld.is_empty()).then(|| NodeChange::all(self.old, self.new, &withheld));
        let changes = own_changes.as_ref().unwrap_or(&self.changes);
        let returned = self.add_parts(draft, &mut members, changes, older, spawn)?;
        // An orphan whose part has returned follows from the version that it was left at. Its
        // references are looked at again, since their targets may have come and gone meanwhile.
        let holds_ids = |value: &TemplateValue| !value.targets.is_empty();
        let catch_up = |(&role, label): (&Role, &String)| {
            (role, NodeChange::between(older.loaded(label), self.new, role, holds_ids))
        };
        let returned = BTreeMap::from_iter(returned.iter().map(catch_up));
        let changes = changes.iter().filter_map(|change| {
            Some((members.get(change.role)?, returned.get(&change.role).unwrap_or(change)))
        });
        let changes = Vec::from_iter(changes);

        // Whether an order is overridden must be decided before any child moves.
        let mut to_arrange = Vec::new();
        for &(id, change) in &changes {
            if change.takes_new_order(draft, &members, id) {
                to_arrange.push((id, change.after));
            }
        }
        for &(id, change) in &changes {
            change.follow_parent(draft, &members, id);
            for &(name, values) in &change.values {
                let component =
                    ComponentOf { registry: self.registry, members: &members, id, name };
                self.follow_value(draft, &component, change.before.map(|(old, _)| old), values)?;
            }
        }
        self.remove_parts(draft, &mut members)?;
        for (id, node) in to_arrange {
            members.arrange(draft, id, &node.children);
        }
        Ok(())
    }

    /// Takes the prefab's change of one component, from `before` in the version `old` to `after`.
    fn follow_value(
        &self,
        draft: &mut Draft,
        component: &ComponentOf,
        old: Option<&Template>,
        [before, after]: [Option<&TemplateValue>; 2],
    ) -> Result<()> {
        let &ComponentOf { registry, members, id, name } = component;
        let is_untouched = match before {
            Some(before) => before.is_plainly_in(draft, id),
            None => registry.encodable(draft, id, name).is_none(),
        };
        let recorded = recorded_paths(registry, draft, id, name);
        if is_untouched && recorded.is_empty() {
            return component.reset(draft, self.new, after);
        }

        let own = component.own(draft)?;
        let versioned = after.map(|value| &value.encoded).or(own.as_ref());
        let version = versioned.map_or(UNSTATED_VERSION, |value| value.version);
        let own = own.as_ref().map(|value| &*value.bytes);
        let base =
            before.zip(old).map(|(value, old)| value.bytes(old, |role| members.former(role)));
        let new = after.map(|value| value.bytes(self.new, |role| members.get(role)));
        let [base, new] = [&base, &new].map(Option::as_deref);

        // Without an older entity there is nothing to differ from. And a component that has
        // outlived the prefab's, because some fields are overridden, is not overridden as a whole.
        if old.is_some() && (base.is_some() || recorded.is_empty()) {
            for path in component.differing_paths(own, base) {
                record(draft, id, Recorded::Field { component: name.into(), path });
            }
        }
        let disputed = &active_paths(&recorded, [own, new]);
        let merge = ValueMerge { disputed, ..ValueMerge::new(registry, name, Ancestor::Known) };
        let merged = merge.run([base, own, new], &mut |_, _| Side::Ours);
        component.put_merged(draft, version, [own, merged.as_deref()])
    }
}

impl NodeChange<'_> {
    /// Whether the children of `id` are to get the order that they have in the new version. If the
    /// instance has an order of its own, that is recorded.
    fn takes_new_order(&self, draft: &mut Draft, members: &Members, id: EntityId) -> bool {
        if !self.has_other_children {
            return false;
        }
        if self.before.is_some_and(|(_, before)| !members.are_in_order(draft, id, &before.children))
        {
            record(draft, id, Recorded::Order);
        }
        !is_recorded(draft, id, &Recorded::Order)
    }

    /// Moves `id` to its parent in the new version. If the instance has given it a parent of its
    /// own, that is recorded.
    fn follow_parent(&self, draft: &mut Draft, members: &Members, id: EntityId) {
        let Some((old, before)) = self.before else { return };
        let Some(old_parent) = before.parent.filter(|&role| Some(role) != self.after.parent) else {
            return;
        };
        let key = left_under(draft, id).unwrap_or(&old.nodes[&old_parent].key).to_owned();
        forget(draft, id, |record| matches!(record, Recorded::LeftUnder(_)));
        if draft.parent(id) != members.former(role_of(&key)) {
            record(draft, id, Recorded::Parent);
        }
        if is_recorded(draft, id, &Recorded::Parent) {
            return;
        }
        // The instance may lack the new parent, and its own moves may have made this a cycle.
        let parent = self.after.parent.and_then(|role| members.get(role));
        if parent.is_none_or(|parent| draft.attach(id, parent, Keep::Local).is_err()) {
            record(draft, id, Recorded::LeftUnder(key));
        }
    }
}
