//! One version of a prefab, in the form that instances are made from and compared with.

use std::any::TypeId;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use twox_hash::XxHash3_128;

use crate::id::{EntityId, GuidPolicy, Origin};
use crate::reflect::{
    FileErrorKind, Registry, RegistryError, Result, ids_in, inspect_components, invalid,
};
use crate::scene::{Instance, Overrides, Part, Prefab};
use crate::state::EncodedValue;
use crate::storage::BoxedValue;
use crate::world::World;

/// Which of a prefab's entities is meant, in any version: the hash of its [key](key_of), or
/// [`ROOT`].
pub type Role = u128;

/// The role of the root, whatever its id is.
pub const ROOT: Role = 0;

pub struct Template {
    pub name: Arc<str>,
    /// The label of the version.
    pub label: String,
    pub world: World,
    /// All roles, with each parent before its children.
    pub order: Vec<Role>,
    pub nodes: BTreeMap<Role, Node>,
    /// The role of each entity, by its id in the prefab.
    pub roles: HashMap<EntityId, Role>,
}

/// One entity of a prefab.
pub struct Node {
    /// Its id in the prefab.
    pub id: EntityId,
    /// What it is known by from version to version. Empty for the root.
    pub key: Arc<str>,
    /// `None` for the root.
    pub parent: Option<Role>,
    pub children: Vec<Role>,
    /// Its components, sorted by name.
    pub values: Vec<TemplateValue>,
}

/// One component of an entity of a prefab.
pub struct TemplateValue {
    /// The value, with each id that leads out of the prefab replaced by a dead one.
    pub encoded: EncodedValue,
    /// The role that each of its ids leads to.
    pub targets: Vec<Option<Role>>,
    /// The typed value, if it holds no id, so that every instance gets exactly this.
    pub shared: Option<BoxedValue>,
}

impl Template {
    /// Reads the version `label` of a stored prefab.
    pub fn load(registry: &Registry, name: &str, prefab: &Prefab, label: &str) -> Result<Self> {
        let stored = prefab.version(label).ok_or_else(|| missing_version(name))?;
        // The stored version stays as it is, so a field that its type has lost is not dropped.
        let (world, _) = stored.load(registry).map_err(|error| error.in_prefab(name))?;
        Self::new(registry, name, label, world)
    }

    /// Fails unless `world` has exactly one root.
    pub fn new(registry: &Registry, name: &str, label: &str, world: World) -> Result<Self> {
        let root = only_root(name, &world)?;
        let mut keys = HashMap::from([(root, String::new())]);
        let mut roles = HashMap::from([(root, ROOT)]);
        let mut taken = HashSet::new();
        for id in world.descendants(root) {
            // Two entities can have one mark in a prefab of format version 2, whose copies kept it.
            let key = Some(key_of(&world, root, id)).filter(|key| taken.insert(key.clone()));
            let key = key.unwrap_or_else(|| id.to_string());
            roles.insert(id, role_of(&key));
            keys.insert(id, key);
        }

        let mut order = Vec::new();
        let mut nodes = BTreeMap::new();
        for id in world.subtree(root) {
            let mut values = Vec::new();
            for encoded in own_values(registry, &world, id)? {
                let encoded = with_dead_ids(encoded, |id| world.contains(id));
                let targets =
                    Vec::from_iter(ids_in(&encoded.bytes).map(|id| roles.get(&id).copied()));
                let entry = registry.entry(&encoded.name).filter(|_| targets.is_empty());
                let column = entry.and_then(|entry| world.state().columns().by_id(entry.component));
                let shared = column.and_then(|column| column.value(id.key()));
                values.push(TemplateValue { encoded, targets, shared });
            }
            let key = keys.remove(&id).expect("each entity has a key").into();
            let parent = world.parent(id).map(|parent| roles[&parent]);
            let children = world.children(id).map(|child| roles[&child]).collect();
            order.push(roles[&id]);
            nodes.insert(roles[&id], Node { id, key, parent, children, values });
        }
        Ok(Self { name: name.into(), label: label.into(), world, order, nodes, roles })
    }

    /// Whether the key of `node`, which another version has and this one lacks, may have been given
    /// to two entities. That is so for a counted id that this version has yet to issue: its spawn
    /// was undone, or was made in a fork.
    pub fn may_reissue(&self, node: &Node) -> bool {
        let id = node.id;
        let latest = self.world.state().roster().allocator().latest(id.key());
        id.origin() == Origin::Spawned
            && *node.key == id.to_string()
            && latest < Some(id.generation())
    }
}

impl Node {
    pub fn value(&self, name: &str) -> Option<&TemplateValue> {
        let found = self.values.binary_search_by_key(&name, |value| value.encoded.name());
        Some(&self.values[found.ok()?])
    }
}

/// Two values are equal if instances get the same from them.
impl PartialEq for TemplateValue {
    fn eq(&self, other: &Self) -> bool {
        self.encoded == other.encoded && self.targets == other.targets
    }
}

/// The versions of a prefab that its orphans come from, each loaded when it is first needed.
pub struct OlderVersions<'a> {
    prefab: &'a Prefab,
    loaded: BTreeMap<String, Template>,
}

impl<'a> OlderVersions<'a> {
    pub fn of(prefab: &'a Prefab) -> Self {
        Self { prefab, loaded: BTreeMap::new() }
    }

    /// The version with this label, if it has been [loaded](Self::load).
    pub fn loaded(&self, label: &str) -> Option<&Template> {
        self.loaded.get(label)
    }

    /// The version with this label. `None` if there is no label, or the world has lost the version.
    pub fn load(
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

/// The root of a prefab. Fails if it has none, or several.
pub fn only_root(name: &str, world: &World) -> Result<EntityId> {
    let count = world.roots().count();
    let fault = || invalid(format!("the prefab {name:?} has {count} roots, and must have one"));
    world.roots().next().filter(|_| count == 1).ok_or_else(fault)
}

pub fn missing_version(name: &str) -> RegistryError {
    FileErrorKind::Missing.because(format!(
        "the world lacks the version of the prefab {name:?} that an instance has followed: \
         bring instances in with `copy_from`, or remove their `Instance`"
    ))
}

/// The *key* by which an entity of a prefab is known from version to version: its GUID if those are
/// random, and otherwise its id. That of `root`, which is the prefab's, is empty.
///
/// A part of a nested instance may have been spawned under other ids in two copies of the prefab.
/// So its key is that of the instance's root, followed by its key in the inner prefab. It keeps
/// this key when it is moved, and when the instance stops following.
fn key_of(world: &World, root: EntityId, id: EntityId) -> String {
    let own_key = |id| match world.guid(id) {
        _ if id == root => String::new(),
        Some(guid) if world.guid_policy() == GuidPolicy::Random => guid.to_string(),
        _ => id.to_string(),
    };
    let nested_key = |part: &Part| {
        let tie = part.tie.filter(|tie| tie.part == id);
        let nested_root = tie.map(|tie| tie.root).or_else(|| part.root(world, id))?;
        Some(format!("{}/{}", own_key(nested_root), part.original))
    };
    world.get(id).and_then(nested_key).unwrap_or_else(|| own_key(id))
}

pub fn role_of(key: &str) -> Role {
    if key.is_empty() { ROOT } else { XxHash3_128::oneshot(key.as_bytes()) }
}

/// An entity's components, without the marks that tie it to a prefab.
pub fn own_values(registry: &Registry, world: &World, id: EntityId) -> Result<Vec<EncodedValue>> {
    let marks = [TypeId::of::<Instance>(), TypeId::of::<Part>(), TypeId::of::<Overrides>()];
    let is_mark = |name| registry.entry(name).is_some_and(|entry| marks.contains(&entry.component));
    let values = inspect_components(registry, world, id)?;
    Ok(values.iter().filter(|value| !is_mark(value.name())).cloned().collect())
}

/// Replaces each id that leads to no living entity by [`EntityId::DEAD`], since a prefab makes no
/// difference between those.
pub fn with_dead_ids(value: EncodedValue, is_alive: impl Fn(EntityId) -> bool) -> EncodedValue {
    let bytes = value.with_ids(|id| if is_alive(id) { id } else { EntityId::DEAD });
    EncodedValue { bytes: bytes.into(), ..value }
}
