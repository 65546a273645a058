//! Updates an instance from one version of its prefab to another.
//!
//! This is a three-way merge of the old version, the instance and the new version, in which the
//! instance wins each conflict. Before a thing changes, any override of it is recorded.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::members::{Members, SpawnPart};
use super::records::{all_records, forget, is_recorded, record, recorded_paths};
use super::template::{Node, ROOT, Role, Template, TemplateValue, own_values};
use super::values::{ComponentOf, active_paths};
use crate::change::Side;
use crate::id::EntityId;
use crate::reflect::cbor::same;
use crate::reflect::{Ancestor, Registry, Result, UNSTATED_VERSION, ValueMerge, invalid};
use crate::scene::{Keep, Overrides, Part, Prefab, Recorded};
use crate::world::{Draft, World};

/// What has changed between two versions of a prefab. It is worked out once for all instances.
pub struct Update<'a> {
    registry: &'a Registry,
    /// `None` for an update that makes a new instance.
    old: Option<&'a Template>,
    new: &'a Template,
    /// The entities that were added or changed, parents first.
    changes: Vec<NodeChange<'a>>,
    /// The roles that only the old version has, children first.
    removed: Vec<Role>,
}

/// How one entity differs between two versions of a prefab.
struct NodeChange<'a> {
    role: Role,
    /// The older version with its entity. `None` if the entity is new.
    before: Option<(&'a Template, &'a Node)>,
    after: &'a Node,
    /// Whether the entity's children, or their order, differ.
    has_other_children: bool,
    /// The name of each component that differs, with its older and its newer value.
    values: Vec<(&'a str, [Option<&'a TemplateValue>; 2])>,
}

/// The versions of a prefab that its orphans come from, each loaded when it is first needed.
pub struct OlderVersions<'a> {
    prefab: &'a Prefab,
    loaded: BTreeMap<String, Template>,
}

impl<'a> Update<'a> {
    pub fn new(registry: &'a Registry, old: Option<&'a Template>, new: &'a Template) -> Self {
        let changes = new.order.iter().map(|&role| NodeChange::between(old, new, role, |_| false));
        let old_roles = old.iter().flat_map(|old| old.order.iter().rev().copied());
        Self {
            registry,
            old,
            new,
            changes: changes.filter(NodeChange::is_real).collect(),
            removed: old_roles.filter(|role| !new.nodes.contains_key(role)).collect(),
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
            Some(old) => Members::find(draft, root, old),
            None => Members::only(root),
        };
        for role in std::mem::take(&mut members.badly_marked) {
            members.mark(draft, self.old.expect("it has members"), role, None)?;
        }
        let returned = self.add_parts(draft, &mut members, older, spawn)?;
        // An orphan whose part has returned follows from the version that it was left at. Its
        // references are looked at again, since their targets may have come and gone meanwhile.
        let holds_ids = |value: &TemplateValue| !value.targets.is_empty();
        let catch_up = |(&role, label)| {
            (role, NodeChange::between(older.loaded.get(label), self.new, role, holds_ids))
        };
        let returned = BTreeMap::from_iter(returned.iter().map(catch_up));
        let changes = self.changes.iter().filter_map(|change| {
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

    /// Gives the instance an entity for each new role, unless it has removed that part before.
    /// Returns the roles that went to orphans, each with the label of the orphan's version.
    fn add_parts(
        &self,
        draft: &mut Draft,
        members: &mut Members,
        older: &mut OlderVersions,
        spawn: &mut SpawnPart,
    ) -> Result<BTreeMap<Role, String>> {
        let mut returned = BTreeMap::new();
        let is_added = |change: &&NodeChange| change.before.is_none() && change.role != ROOT;
        for &NodeChange { role, after: node, .. } in self.changes.iter().filter(is_added) {
            let may_be_another = || self.old.is_some_and(|old| old.may_reissue(node));
            if let Some(orphan) = members.orphans.remove(&role) {
                let label = draft.get::<Part>(orphan).and_then(|part| part.version.clone());
                let version = older.get(self.registry, &self.new.name, label.as_deref())?;
                let was = version.and_then(|version| version.nodes.get(&role));
                if !may_be_another() || was.is_none_or(|was| was.values == node.values) {
                    members.present.insert(role, orphan);
                    members.mark(draft, self.new, role, None)?;
                    returned.extend(label.map(|label| (role, label)));
                    continue;
                }
                // The key now means another entity, so the orphan is a plain addition from now on.
                draft.remove_all::<(Part, Overrides)>(orphan).map_err(invalid)?;
            }
            if draft.has::<Overrides>(members.root) {
                let removal = Recorded::Removed(node.key.to_string());
                if is_recorded(draft, members.root, &removal) && !may_be_another() {
                    continue;
                }
                forget(draft, members.root, |record| *record == removal);
            }
            members.spawn(draft, self.new, role, spawn)?;
        }
        Ok(returned)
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

        // Without an older entity there is nothing to differ from. And a component that has outlived
        // the prefab's, because some fields are overridden, is not overridden as a whole.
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

    /// Despawns the parts that the prefab has lost. One that the instance has changed, moved or
    /// given a child stays, as an orphan.
    fn remove_parts(&self, draft: &mut Draft, members: &mut Members) -> Result<()> {
        let Some(old) = self.old else { return Ok(()) };
        for &role in &self.removed {
            let node = &old.nodes[&role];
            let parent = node.parent.and_then(|parent| members.get(parent));
            let Some(id) = members.get(role) else {
                // If the parent is missing too, the override is that of the parent.
                if parent.is_some() {
                    record(draft, members.root, Recorded::Removed(node.key.to_string()));
                }
                continue;
            };
            let is_untouched = draft.parent(id) == parent
                && draft.children(id).next().is_none()
                && all_records(draft, id).next().is_none()
                && self.has_values_of(draft, members, id, (old, node))?;
            if is_untouched {
                draft.despawn(id).map_err(invalid)?;
                members.present.remove(&role);
            } else {
                members.mark(draft, old, role, Some(&old.label))?;
            }
        }
        Ok(())
    }

    /// Whether the entity `id` has exactly the components that `node` gives an instance.
    fn has_values_of(
        &self,
        world: &World,
        members: &Members,
        id: EntityId,
        (template, node): (&Template, &Node),
    ) -> Result<bool> {
        if own_values(self.registry, world, id)?.len() != node.values.len() {
            return Ok(false);
        }
        for value in &node.values {
            let name = value.encoded.name();
            let own = ComponentOf { registry: self.registry, members, id, name }.own(world)?;
            let original = value.bytes(template, |role| members.former(role));
            if !same(own.as_ref().map(|own| &*own.bytes), Some(&original)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl<'a> NodeChange<'a> {
    /// Compares the entity with this role. A component that `is_suspect` accepts counts as changed
    /// in any case.
    fn between(
        old: Option<&'a Template>,
        new: &'a Template,
        role: Role,
        is_suspect: impl Fn(&TemplateValue) -> bool,
    ) -> Self {
        let before = old.and_then(|old| Some((old, old.nodes.get(&role)?)));
        let after = &new.nodes[&role];
        let nodes = [before.map(|(_, node)| node), Some(after)];
        let all = nodes.into_iter().flatten().flat_map(|node| &node.values);
        let mut values = Vec::new();
        for name in BTreeSet::from_iter(all.map(|value| value.encoded.name())) {
            let [older, newer] = nodes.map(|node| node?.value(name));
            if older != newer || newer.is_some_and(&is_suspect) {
                values.push((name, [older, newer]));
            }
        }
        let old_children = before.map_or(&[][..], |(_, node)| &node.children);
        Self { role, before, after, has_other_children: old_children != after.children, values }
    }

    fn is_real(&self) -> bool {
        self.before.is_none_or(|(_, before)| {
            !self.values.is_empty() || self.has_other_children || before.parent != self.after.parent
        })
    }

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
        let Some((_, before)) = self.before else { return };
        let old_parent = before.parent.filter(|&role| Some(role) != self.after.parent);
        let Some(old_parent) = old_parent.and_then(|role| members.former(role)) else { return };
        if draft.parent(id) != Some(old_parent) {
            record(draft, id, Recorded::Parent);
        } else if let Some(parent) = self.after.parent.and_then(|role| members.get(role))
            && !is_recorded(draft, id, &Recorded::Parent)
        {
            // The instance's own moves may have made this a cycle. The part then stays.
            _ = draft.attach(id, parent, Keep::Local);
        }
    }
}

impl<'a> OlderVersions<'a> {
    pub fn of(prefab: &'a Prefab) -> Self {
        Self { prefab, loaded: BTreeMap::new() }
    }

    /// The version with this label. `None` if there is no label, or the world has lost the version.
    fn get(
        &mut self,
        registry: &Registry,
        name: &str,
        label: Option<&str>,
    ) -> Result<Option<&Template>> {
        let Some(label) = label.filter(|label| self.prefab.version(label).is_some()) else {
            return Ok(None);
        };
        Ok(Some(match self.loaded.entry(label.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Template::load(registry, name, self.prefab, label)?)
            }
        }))
    }
}
