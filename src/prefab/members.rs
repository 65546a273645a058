//! Finds the entities of one instance, and spawns the parts that it lacks.

use std::collections::{BTreeSet, HashMap};

use twox_hash::XxHash3_128;
use uuid::{Builder, Uuid};

use super::records::{forget, record};
use super::template::{ROOT, Role, Template, role_of};
use crate::entity::Entity;
use crate::id::{EntityId, Group, GuidPolicy, Origin};
use crate::reflect::{Result, invalid};
use crate::scene::{Instance, Keep, Part, Recorded, Tie};
use crate::state::KindOf;
use crate::world::{Draft, World};

/// The entities of one instance, by their roles.
pub struct Members {
    pub root: EntityId,
    /// The root, and the parts whose roles the instance's version of the prefab has.
    pub present: HashMap<Role, EntityId>,
    /// The other parts, whose roles that version lacks.
    pub orphans: HashMap<Role, EntityId>,
    /// The roles in `present` whose marks have to be written anew.
    badly_marked: Vec<Role>,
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
    /// The version of the prefab that has the original.
    prefab: World,
    /// The id and the GUID that it had, if the prefab has [lost](Recorded::Lost) it before.
    former: Option<(EntityId, Option<Uuid>)>,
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
                let role = role_of(&part.original);
                let is_in_prefab = template.nodes.contains_key(&role);
                let roles = if is_in_prefab { &mut members.present } else { &mut members.orphans };
                // In format version 2, a copy of a part kept its mark. Of such entities, the one
                // that has got a tie since has the role, or else the first.
                let member = roles.entry(role).or_insert(id);
                if *member != id {
                    let has_tie = |id| parts.get(id).is_some_and(|part| part.tie.is_some());
                    if !has_tie(id) || has_tie(*member) {
                        continue;
                    }
                    *member = id;
                }
                if is_in_prefab && (part.tie.is_none() || part.version.is_some()) {
                    members.badly_marked.push(role);
                }
            }
        }
        members
    }

    /// Gives each present part an exact mark.
    pub fn with_renewed_marks(self, draft: &mut Draft, template: &Template) -> Result<Self> {
        for &role in &self.badly_marked {
            self.mark(draft, template, role, None)?;
        }
        Ok(self)
    }

    /// Removes the records of the [withheld](Recorded::Withheld) parts, and returns the roles of
    /// those that the instance still lacks.
    pub fn take_withheld(&self, draft: &mut Draft) -> BTreeSet<Role> {
        let mut roles = BTreeSet::new();
        forget(draft, self.root, |record| {
            let Recorded::Withheld(key) = record else { return false };
            roles.extend(Some(role_of(key)).filter(|role| !self.present.contains_key(role)));
            true
        });
        roles
    }

    pub fn get(&self, role: Role) -> Option<EntityId> {
        self.present.get(&role).copied()
    }

    /// The entity that had this role before the current update, even as an orphan.
    pub fn former(&self, role: Role) -> Option<EntityId> {
        let id = self.present.get(&role).or_else(|| self.orphans.get(&role))?;
        (!self.spawned.contains(id)).then_some(*id)
    }

    /// Spawns the part with this role, without its components.
    pub fn spawn(
        &mut self,
        draft: &mut Draft,
        template: &Template,
        role: Role,
        parent: EntityId,
        spawn: &mut SpawnPart,
    ) -> Result<()> {
        let node = &template.nodes[&role];
        let mut former = None;
        forget(draft, self.root, |record| match record {
            Recorded::Lost { key, root, id, guid } if *key == *node.key => {
                if *root == self.root.to_string() {
                    former = id.parse().ok().map(|id| (id, *guid));
                }
                true
            }
            Recorded::Withheld(key) | Recorded::Removed(key) => *key == *node.key,
            _ => false,
        });
        let prefab = template.world.clone();
        let part = NewPart { root: self.root, role, original: node.id, prefab, former };
        let id = spawn(draft, &part)?;
        draft.attach(id, parent, Keep::Local).map_err(invalid)?;
        self.present.insert(role, id);
        self.spawned.push(id);
        self.mark(draft, template, role, None)
    }

    /// Despawns a present part that the prefab has lost, and records its id for its return.
    pub fn despawn(&mut self, draft: &mut Draft, role: Role, key: &str) -> Result<()> {
        let id = self.present.remove(&role).expect("it is present");
        // The index of a counted id goes to another entity, and a derived id needs no record.
        if id.origin() == Origin::Unique && id != derived_id(self.root, role) {
            let lost = Recorded::Lost {
                key: key.into(),
                root: self.root.to_string(),
                id: id.to_string(),
                guid: draft.guid(id),
            };
            record(draft, self.root, lost);
        }
        draft.despawn(id).map(drop).map_err(invalid)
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
        spawn_like(draft, &part.prefab, part.original)
    }

    /// Spawns a part for an instance that exists already, [under a unique id](Self::spawn_unique).
    /// But a 32-bit policy has no room for that, and a tick counts its ids, as stored replays
    /// expect.
    pub fn spawn_alike(draft: &mut Draft, part: &Self) -> Result<EntityId> {
        match draft.id_policy().spawns_unique(draft.tick.is_none()) {
            true => part.spawn_unique(draft),
            false => Self::spawn_next(draft, part),
        }
    }

    /// Spawns the part under its former id, or else under its [`derived_id`]. So two forks which
    /// take one update spawn one entity, and it clashes with no other.
    pub fn spawn_unique(&self, draft: &mut Draft) -> Result<EntityId> {
        let former = self.former.map(|(id, guid)| Entity::from_parts(id, guid, Default::default()));
        match former.and_then(|bare| draft.insert(bare).ok()) {
            Some(id) => Ok(id),
            None => self.spawn_as(draft, derived_id(self.root, self.role)),
        }
    }

    /// Spawns the part as `id`, and with a derived GUID if it needs one. If either is taken, as by
    /// an earlier copy of the part that has left the instance, it gets the next id instead.
    pub fn spawn_as(&self, draft: &mut Draft, id: EntityId) -> Result<EntityId> {
        let root_guid = draft.guid(self.root).unwrap_or_default();
        let input = [self.role, self.root.to_bits().into(), root_guid.as_u128()];
        let hash = XxHash3_128::oneshot(input.map(u128::to_le_bytes).as_flattened());
        let guid = Builder::from_random_bytes(hash.to_be_bytes()).into_uuid();
        let has_guid = self.prefab.guid(self.original).is_some();
        let needs_guid = has_guid || draft.guid_policy() != GuidPolicy::OnDemand;
        let bare = Entity::from_parts(id, needs_guid.then_some(guid), Default::default());
        draft.insert(bare).or_else(|_| Self::spawn_next(draft, self))
    }
}

/// Spawns a bare entity under the next id for one like the `original` of a prefab. It gets a GUID
/// if that has one.
pub fn spawn_like(draft: &mut Draft, prefab: &World, original: EntityId) -> Result<EntityId> {
    let entity = prefab.entity(original).expect("the prefab has it");
    let kind = KindOf::Values(&entity.components);
    let (id, _) = draft.spawn_empty(Group::like(original), kind).map_err(invalid)?;
    if entity.guid().is_some() {
        draft.ensure_guid(id).map_err(invalid)?;
    }
    Ok(id)
}

/// A unique id that depends only on the root of an instance and on a role.
fn derived_id(root: EntityId, role: Role) -> EntityId {
    let input = [role, root.generation().into(), root.origin() as u128];
    root.derived(XxHash3_128::oneshot(input.map(u128::to_le_bytes).as_flattened()) as u64)
}
