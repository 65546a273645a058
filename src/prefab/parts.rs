//! The part of an update that spawns and despawns: it gives an instance the parts that its prefab
//! has gained, and takes those that the prefab has lost.

use std::collections::BTreeMap;

use super::changes::NodeChange;
use super::follow::Update;
use super::members::{Members, SpawnPart};
use super::records::{all_records, forget, is_recorded, left_under, record};
use super::template::{Node, OlderVersions, ROOT, Role, Template, own_values, role_of};
use super::values::ComponentOf;
use crate::id::EntityId;
use crate::reflect::cbor::same;
use crate::reflect::{Result, invalid};
use crate::scene::{Overrides, Part, Recorded};
use crate::world::{Draft, World};

impl Update<'_> {
    /// Gives the instance an entity for each new role, unless it has removed that part before.
    /// Returns the roles that went to orphans, each with the label of the orphan's version.
    pub(super) fn add_parts(
        &self,
        draft: &mut Draft,
        members: &mut Members,
        changes: &[NodeChange],
        older: &mut OlderVersions,
        spawn: &mut SpawnPart,
    ) -> Result<BTreeMap<Role, String>> {
        let mut returned = BTreeMap::new();
        let is_added = |change: &&NodeChange| change.before.is_none() && change.role != ROOT;
        for &NodeChange { role, after: node, .. } in changes.iter().filter(is_added) {
            let may_be_another = || self.old.is_some_and(|old| old.may_reissue(node));
            if let Some(orphan) = members.orphans.remove(&role) {
                let label = draft.get::<Part>(orphan).and_then(|part| part.version.clone());
                let version = older.load(self.registry, &self.new.name, label.as_deref())?;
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
            match node.parent.and_then(|parent| members.get(parent)) {
                Some(parent) => members.spawn(draft, self.new, role, parent, spawn)?,
                None => record(draft, members.root, Recorded::Withheld(node.key.to_string())),
            }
        }
        Ok(returned)
    }

    /// Despawns the parts that the prefab has lost. One that the instance has changed, moved or
    /// given a child stays, as an orphan.
    pub(super) fn remove_parts(&self, draft: &mut Draft, members: &mut Members) -> Result<()> {
        let Some(old) = self.old else { return Ok(()) };
        for &role in &self.removed {
            let node = &old.nodes[&role];
            let Some(id) = members.get(role) else {
                // If the parent is missing too, the override is that of the parent.
                if node.parent.and_then(|parent| members.former(parent)).is_some() {
                    record(draft, members.root, Recorded::Removed(node.key.to_string()));
                }
                continue;
            };
            let parent = left_under(draft, id).map(role_of).or(node.parent);
            let is_untouched = draft.parent(id) == parent.and_then(|parent| members.former(parent))
                && draft.children(id).next().is_none()
                && all_records(draft, id).all(|record| matches!(record, Recorded::LeftUnder(_)))
                && self.has_values_of(draft, members, id, (old, node))?;
            if is_untouched && self.kept.binary_search(&id).is_err() {
                members.despawn(draft, role, &node.key)?;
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
