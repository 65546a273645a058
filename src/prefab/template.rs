//! A prefab in the form that instances are made from and compared with.

use std::any::TypeId;
use std::collections::{BTreeMap, HashMap, HashSet};

use twox_hash::XxHash3_128;

use crate::change::Side;
use crate::files::{FileError, decode_with_warnings};
use crate::id::{EntityId, Group, GuidPolicy};
use crate::merge::{Ancestor, merge_value};
use crate::reflect::{FileErrorKind, Registry, Result, ids_in, inspect_components, invalid};
use crate::scene::{Instance, Keep, Part, Prefabs};
use crate::state::EncodedValue;
use crate::storage::BoxedValue;
use crate::world::{Draft, World};

/// Which of a prefab's entities is meant: the hash of its [mark](mark), or `None` for the root.
pub type Role = Option<u128>;

/// The entities of one instance that still have a role.
pub type PartIds = HashMap<Role, EntityId>;

pub struct Template {
    name: String,
    pub root: EntityId,
    /// Parents before their children.
    pub order: Vec<Role>,
    pub nodes: BTreeMap<Role, Node>,
    /// By the ids in the prefab.
    pub roles: HashMap<EntityId, Role>,
}

#[derive(Default)]
pub struct Node {
    /// Its id in the prefab, and its mark. The root has neither.
    pub original: Option<(EntityId, String)>,
    pub parent: Role,
    pub children: Vec<Role>,
    has_guid: bool,
    /// Sorted by name.
    pub pieces: Vec<Piece>,
}

/// One component.
pub struct Piece {
    pub encoded: EncodedValue,
    /// What its ids lead to.
    pub targets: Vec<Option<Role>>,
    /// If it has a type and no ids, so that every instance has just this.
    plain: Option<BoxedValue>,
}

impl Template {
    /// It has a root with nothing in it. Following from there makes an instance.
    pub fn empty() -> Self {
        let (name, roles) = Default::default();
        Self {
            name,
            root: EntityId::DEAD,
            order: vec![None],
            nodes: [(None, Node::default())].into(),
            roles,
        }
    }

    pub fn new(registry: &Registry, name: &str, world: &World) -> Result<Self> {
        let count = world.roots().count();
        let fault = || invalid(format!("the prefab {name:?} has {count} roots, and must have one"));
        let root = world.roots().next().filter(|_| count == 1).ok_or_else(fault)?;
        let mut template = Self { name: name.into(), root, order: Vec::new(), ..Self::empty() };
        let mut marks = HashMap::from([(root, String::new())]);
        let mut taken = HashSet::new();
        template.roles.insert(root, None);
        for id in world.descendants(root) {
            let mark = Some(mark(world, &marks, id)).filter(|it| taken.insert(it.clone()));
            let mark = marks.entry(id).or_insert(mark.unwrap_or_else(|| id.to_string()));
            template.roles.insert(id, role_of(mark));
        }
        let roles = &template.roles;
        for id in world.subtree(root) {
            let pieces = own_values(registry, world, id)?.into_iter().map(|encoded| {
                let targets =
                    Vec::from_iter(ids_in(&encoded.bytes).map(|id| roles.get(&id).copied()));
                let typed =
                    || world.state().columns().by_id(registry.entry(&encoded.name)?.component);
                let plain =
                    typed().filter(|_| targets.is_empty()).and_then(|it| it.value(id.key()));
                Piece { encoded, targets, plain }
            });
            let node = Node {
                original: marks.remove_entry(&id).filter(|_| id != root),
                parent: world.parent(id).and_then(|parent| roles[&parent]),
                children: world.children(id).map(|child| roles[&child]).collect(),
                has_guid: world.guid(id).is_some(),
                pieces: pieces.collect(),
            };
            template.order.push(roles[&id]);
            template.nodes.insert(roles[&id], node);
        }
        Ok(template)
    }

    /// The version that an instance last followed.
    pub fn followed_by(registry: &Registry, world: &World, instance: &Instance) -> Result<Self> {
        let save =
            world.resource::<Prefabs>().and_then(|all| all.save(instance)).ok_or_else(|| {
                let name = &instance.prefab;
                FileErrorKind::Missing.because(format!(
                "the world lacks the version of the prefab {name:?} that an instance has followed: \
                 bring instances in with `copy_from`, or remove their `Instance`"
            ))
            })?;
        // The save stays as it is, so a field that its type no longer has is not lost.
        let (prefab, _) =
            decode_with_warnings(registry, &save.0).map_err(FileError::without_location)?;
        Self::new(registry, &instance.prefab, &prefab)
    }

    /// A part that has left the instance has no role. Of a part and its copies, the first has it.
    pub fn cast(&self, world: &World, root: EntityId) -> PartIds {
        let (mut cast, mut pending) = (PartIds::from([(None, root)]), vec![root]);
        let (parts, instances) = (world.view::<Part>(), world.view::<Instance>());
        while let Some(parent) = pending.pop() {
            for id in world.children(parent) {
                if instances.get(id).is_some_and(|it| it.prefab == self.name) {
                    continue;
                }
                let part = parts.get(id).filter(|part| part.prefab == self.name);
                if let Some(role) =
                    part.map(|it| role_of(&it.original)).filter(|it| self.nodes.contains_key(it))
                {
                    cast.entry(role).or_insert(id);
                }
                pending.push(id);
            }
        }
        cast
    }

    /// Spawns a bare part, unless its parent is missing.
    pub fn spawn(&self, draft: &mut Draft, cast: &mut PartIds, role: Role) -> Result<()> {
        let node = &self.nodes[&role];
        let Some((original, mark)) = node.original.clone() else { return Ok(()) };
        let Some(&parent) = cast.get(&node.parent) else { return Ok(()) };
        let part = Part { prefab: self.name.clone(), original: mark };
        let id = draft.try_spawn_in(Group::like(original), (part,)).map_err(invalid)?;
        draft.attach(id, parent, Keep::Local).map_err(invalid)?;
        cast.insert(role, id);
        self.give_guid(draft, id, role)
    }

    pub fn spawn_root(&self, draft: &mut Draft, instance: Instance) -> Result<EntityId> {
        let id = draft.try_spawn_in(Group::like(self.root), (instance,)).map_err(invalid)?;
        self.give_guid(draft, id, None).map(|()| id)
    }

    /// A piece as an instance has it. An id that leads to none of its parts is dead.
    pub fn bytes(&self, piece: &Piece, cast: &PartIds) -> Vec<u8> {
        let member = |id| cast.get(self.roles.get(&id)?).copied();
        piece.encoded.with_ids(|id| member(id).unwrap_or(EntityId::DEAD))
    }

    pub fn put(
        &self,
        registry: &Registry,
        draft: &mut Draft,
        (id, cast): (EntityId, &PartIds),
        piece: &Piece,
    ) -> Result<()> {
        let Some(plain) = &piece.plain else {
            let EncodedValue { name, version, .. } = &piece.encoded;
            return registry.put_value(draft, id, name, Some((*version, &self.bytes(piece, cast))));
        };
        draft.state_mut().set_value(id, plain.clone());
        Ok(())
    }

    fn give_guid(&self, draft: &mut Draft, id: EntityId, role: Role) -> Result<()> {
        if self.nodes[&role].has_guid {
            draft.ensure_guid(id).map_err(invalid)?;
        }
        Ok(())
    }
}

/// What an entity of a prefab is known by from version to version. A part of an inner instance may
/// be spawned under other ids in two copies of the prefab, so it goes by its place in that
/// instance.
fn mark(world: &World, marks: &HashMap<EntityId, String>, id: EntityId) -> String {
    let nested = world.get::<Part>(id).and_then(|part| {
        let is_its_root =
            |&it: &EntityId| world.get::<Instance>(it).is_some_and(|it| it.prefab == part.prefab);
        Some(format!("{}/{}", marks[&world.ancestors(id).find(is_its_root)?], part.original))
    });
    let guid = world.guid(id).filter(|_| world.guid_policy() == GuidPolicy::Random);
    nested.or(guid.map(|guid| guid.to_string())).unwrap_or_else(|| id.to_string())
}

fn role_of(mark: &str) -> Role {
    Some(XxHash3_128::oneshot(mark.as_bytes()))
}

impl Node {
    pub fn piece(&self, name: &str) -> Option<&Piece> {
        Some(&self.pieces[self.pieces.binary_search_by_key(&name, |it| it.encoded.name()).ok()?])
    }
}

impl Piece {
    /// Whether an entity has just this, as far as that can be told without encoding.
    pub fn is_plainly_in(&self, world: &World, id: EntityId) -> bool {
        let is_there = |plain: &BoxedValue| {
            world
                .state()
                .typed_value(id, plain.component_id())
                .is_some_and(|it| it.same(plain.as_dyn()))
        };
        self.plain.as_ref().is_some_and(is_there)
    }
}

/// Without what ties an entity to a prefab.
pub fn own_values(registry: &Registry, world: &World, id: EntityId) -> Result<Vec<EncodedValue>> {
    let (mut values, ties) = (
        inspect_components(registry, world, id)?,
        [TypeId::of::<Instance>(), TypeId::of::<Part>()],
    );
    values.retain(|value| {
        registry.entry(value.name()).is_none_or(|it| !ties.contains(&it.component))
    });
    Ok(values.into_iter().map(|value| with_dead_ids(world, value)).collect())
}

/// Ids that lead nowhere are all the same to a prefab.
pub fn with_dead_ids(world: &World, value: EncodedValue) -> EncodedValue {
    let bytes = value.with_ids(|id| if world.contains(id) { id } else { EntityId::DEAD });
    EncodedValue { bytes: bytes.into(), ..value }
}

/// Stores what was merged from a value [with dead ids](with_dead_ids). Fields that the merge has
/// left alone get their own ids back, since an entity may return.
pub fn put_merged(
    registry: &Registry,
    draft: &mut Draft,
    (id, name): (EntityId, &str),
    version: u32,
    merged: Option<Vec<u8>>,
) -> Result<()> {
    registry.check_round_trip(draft, id, name)?;
    let actual = registry.value(draft, id, name)?;
    let seen = actual.clone().map(|it| with_dead_ids(draft, it));
    let [seen, actual] = [&seen, &actual].map(|it| it.as_ref().map(|it| &*it.bytes));
    let sides = [seen, actual, merged.as_deref()];
    let value = merge_value(registry, name, Ancestor::Known, sides, &mut |_, _| Side::Theirs);
    registry.put_value(draft, id, name, value.as_deref().map(|bytes| (version, bytes)))
}
