//! Finds the entities of one instance, and spawns the parts that it lacks.

use std::collections::HashMap;

use twox_hash::XxHash3_128;
use uuid::Builder;

use super::template::{ROOT, Role, Template, role_of};
use crate::entity::Entity;
use crate::id::{EntityId, Group, GuidPolicy};
use crate::reflect::{Result, invalid};
use crate::scene::{Instance, Keep, Part, Tie};
use crate::world::{Draft, World};

/// The entities of one instance, by their roles.
pub struct Members {
    pub root: EntityId,
    /// The root, and the parts whose roles the instance's version of the prefab has.
    pub present: HashMap<Role, EntityId>,
    /// The other parts, whose roles that version lacks.
    pub orphans: HashMap<Role, EntityId>,
    /// The roles in `present` whose marks have to be written anew.
    pub badly_marked: Vec<Role>,
    /// The parts that have just been spawned.
    pub spawned: Vec<EntityId>,
}

/// Spawns a bare entity that is to become a part.
pub type SpawnPart<'a> = dyn FnMut(&mut Draft, &NewPart) -> Result<EntityId> + 'a;

/// A part that an instance is about to get.
pub struct NewPart {
    /// The root of the instance.
    pub root: EntityId,
    pub role: Role,
    /// The id of its original, in the prefab.
    pub original: EntityId,
    /// Whether the original has a GUID, so that the part gets one.
    has_guid: bool,
}

impl Members {
    /// The members of a new instance.
    pub fn only(root: EntityId) -> Self {
        Self {
            root,
            present: HashMap::from([(ROOT, root)]),
            orphans: HashMap::new(),
            badly_marked: Vec::new(),
            spawned: Vec::new(),
        }
    }

    /// The members of the instance at `root`, which has last followed `template`. A part that has
    /// been moved out of the instance is no member.
    pub fn find(world: &World, root: EntityId, template: &Template) -> Self {
        let mut members = Self::only(root);
        members.present.reserve(template.nodes.len());
        let parts = world.view::<Part>();
        let instances = world.view::<Instance>();
        let mut pending = vec![root];
        while let Some(parent) = pending.pop() {
            for id in world.children(parent) {
                if instances.get(id).is_some_and(|inner| *inner.prefab == *template.name) {
                    continue;
                }
                pending.push(id);
                let is_ours = |part: &&Part| match part.tie {
                    Some(tie) => tie == Tie { root, part: id },
                    None => part.prefab == template.name,
                };
                let Some(part) = parts.get(id).filter(is_ours) else { continue };
                // Of several entities with one mark and no tie, the first has the role.
                let role = role_of(&part.original);
                if !template.nodes.contains_key(&role) {
                    members.orphans.entry(role).or_insert(id);
                    continue;
                }
                let is_member = *members.present.entry(role).or_insert(id) == id;
                if is_member && (part.tie.is_none() || part.version.is_some()) {
                    members.badly_marked.push(role);
                }
            }
        }
        members
    }

    pub fn get(&self, role: Role) -> Option<EntityId> {
        self.present.get(&role).copied()
    }

    /// The entity that had this role before the current update, even as an orphan.
    pub fn former(&self, role: Role) -> Option<EntityId> {
        let id = self.present.get(&role).or_else(|| self.orphans.get(&role))?;
        (!self.spawned.contains(id)).then_some(*id)
    }

    /// Spawns the part with this role, without its components. Does nothing if the instance lacks
    /// the part's parent.
    pub fn spawn(
        &mut self,
        draft: &mut Draft,
        template: &Template,
        role: Role,
        spawn: &mut SpawnPart,
    ) -> Result<()> {
        let node = &template.nodes[&role];
        let Some(parent) = node.parent.and_then(|parent| self.get(parent)) else { return Ok(()) };
        let has_guid = template.world.guid(node.id).is_some();
        let id = spawn(draft, &NewPart { root: self.root, role, original: node.id, has_guid })?;
        draft.attach(id, parent, Keep::Local).map_err(invalid)?;
        self.present.insert(role, id);
        self.spawned.push(id);
        self.mark(draft, template, role, None)
    }

    /// Writes the mark of a present part. `orphaned_at` is for a part that the prefab is losing.
    pub fn mark(
        &self,
        draft: &mut Draft,
        template: &Template,
        role: Role,
        orphaned_at: Option<&str>,
    ) -> Result<()> {
        let id = self.present[&role];
        let part = Part {
            prefab: template.name.clone(),
            original: template.nodes[&role].key.clone(),
            tie: Some(Tie { root: self.root, part: id }),
            version: orphaned_at.map(String::from),
        };
        draft.set(id, part).map_err(invalid)
    }

    /// Whether the parts among `children` that lie under `parent` come in that order.
    pub fn are_in_order(&self, world: &World, parent: EntityId, children: &[Role]) -> bool {
        let ids = children.iter().filter_map(|&role| self.former(role));
        let mut actual = world.children(parent);
        ids.filter(|&id| world.parent(id) == Some(parent)).all(|id| actual.any(|child| child == id))
    }

    /// Puts the parts among `children` that lie under `parent` in that order.
    pub fn arrange(&self, draft: &mut Draft, parent: EntityId, children: &[Role]) {
        let ids = || children.iter().filter_map(|&role| self.get(role));
        let mut actual = draft.children(parent);
        let mut under_parent = ids().filter(|&id| draft.parent(id) == Some(parent));
        let is_in_order = under_parent.all(|id| actual.any(|child| child == id));
        drop(actual);
        if !is_in_order {
            draft.reorder_children(parent, ids());
        }
    }
}

impl NewPart {
    /// Spawns the part under the world's next id.
    pub fn spawn_next(draft: &mut Draft, part: &Self) -> Result<EntityId> {
        let id = draft.try_spawn_in(Group::like(part.original), ()).map_err(invalid)?;
        if part.has_guid {
            draft.ensure_guid(id).map_err(invalid)?;
        }
        Ok(id)
    }

    /// Spawns a part for an instance that exists already. It gets its [derived id](Self::derived_id),
    /// so that two forks which take one update spawn one entity, and it clashes with no other. But a
    /// 32-bit policy has no room for that id, and a tick counts its ids, as stored replays expect.
    pub fn spawn_alike(draft: &mut Draft, part: &Self) -> Result<EntityId> {
        match draft.id_policy().spawns_unique(draft.tick.is_none()) {
            true => part.spawn_as(draft, part.derived_id()),
            false => Self::spawn_next(draft, part),
        }
    }

    /// A unique id that depends only on the instance's root and on the role.
    pub fn derived_id(&self) -> EntityId {
        let input = [self.role, self.root.generation().into(), self.root.origin() as u128];
        self.root.derived(XxHash3_128::oneshot(input.map(u128::to_le_bytes).as_flattened()) as u64)
    }

    /// Spawns the part as `id`, and with a derived GUID if it needs one. If either is taken, as by
    /// an earlier copy of the part that has left the instance, it gets the next id instead.
    pub fn spawn_as(&self, draft: &mut Draft, id: EntityId) -> Result<EntityId> {
        let root_guid = draft.guid(self.root).unwrap_or_default();
        let input = [self.role, self.root.to_bits().into(), root_guid.as_u128()];
        let hash = XxHash3_128::oneshot(input.map(u128::to_le_bytes).as_flattened());
        let guid = Builder::from_random_bytes(hash.to_be_bytes()).into_uuid();
        let needs_guid = self.has_guid || draft.guid_policy() != GuidPolicy::OnDemand;
        let bare = Entity::from_parts(id, needs_guid.then_some(guid), Default::default());
        draft.insert(bare).or_else(|_| Self::spawn_next(draft, self))
    }
}
