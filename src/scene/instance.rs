//! The *marks* that tie the entities of an instance to its prefab, and what a copy does with them.
//! The `prefab` layer makes and updates the instances.
//!
//! The serde names of these types are part of the file format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::prefabs::Prefabs;
use crate::error::Result;
use crate::id::EntityId;
use crate::world::{Draft, World};

/// The component of an entity that was [made from a prefab](crate::Registry::instantiate), and is
/// the root of that instance. Remove it, and the instance no longer follows.
///
/// ```
/// use stillframe::{Draft, Instance};
///
/// # let registry = stillframe::Registry::new();
/// let mut tree = Draft::new();
/// let mut level = Draft::new();
/// tree.spawn(());
/// registry.set_prefab(&mut level, "tree", &tree)?;
/// registry.instantiate(&mut level, "tree")?;
/// assert!(level.query::<&Instance>().map(Instance::prefab).eq(["tree"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    pub(crate) prefab: String,
    /// The label of the version that it last followed, which is the base of its next update.
    pub(crate) version: String,
}

impl Instance {
    /// The name of its prefab.
    pub fn prefab(&self) -> &str {
        &self.prefab
    }
}

/// The component of each entity of an instance other than its root. Its clones share its texts,
/// since an update reads the marks of all parts of all instances.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub prefab: Arc<str>,
    /// The *key* of the prefab's entity that this is a copy of, which is the same in each version.
    pub original: Arc<str>,
    /// Whose mark this is. Format version 2 did not say. Such a mark counts for the instance above
    /// it, and gets a tie when that next follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tie: Option<Tie>,
    /// Set if the part is an *orphan*: the prefab has lost it, but the instance had changed it, and
    /// so keeps it. This is the label of the last version that had the part, from where the part
    /// follows again if the prefab gets it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// Says which entity and which instance a [`Part`] was made for. On a clone of the entity, or in
/// another instance, the mark means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tie {
    pub root: EntityId,
    pub part: EntityId,
}

/// The recorded overrides of one entity of an instance.
///
/// An edit knows nothing of prefabs, so an override begins as a mere difference. It is recorded
/// before the prefab changes the thing that differs, since it could not be seen any more if the
/// prefab came to agree with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides(pub BTreeSet<Recorded>);

/// One recorded override, or something that an update has done and a later one must know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recorded {
    /// A field, or the whole component if the path is empty.
    Field { component: String, path: String },
    /// The entity's parent.
    Parent,
    /// The order of the entity's children.
    Order,
    /// On a root: the instance has removed the part with this key.
    Removed(String),
    /// No override: the prefab has moved the part where the instance could not follow, as under a
    /// part that it has removed. So it was left under the member with this key.
    LeftUnder(String),
    /// No override, on a root: the prefab has added the part with this key under a part that the
    /// instance lacks, so it was not spawned.
    Withheld(String),
    /// No override, on a root: the prefab has lost a part. If it gets the part back, that has its
    /// id and GUID again, and references lead to it. The ids are texts, so that a copy of the
    /// instance does not take them for its own.
    Lost { key: String, root: String, id: String, guid: Option<Uuid> },
}

impl Part {
    /// The root of the instance that this mark, which the entity `id` has, belongs to.
    pub fn root(&self, world: &World, id: EntityId) -> Option<EntityId> {
        let is_root = |&root: &EntityId| {
            world.get::<Instance>(root).is_some_and(|instance| *instance.prefab == *self.prefab)
        };
        match self.tie {
            Some(tie) => Some(tie.root).filter(|root| tie.part == id && is_root(root)),
            None => world.ancestors(id).find(is_root),
        }
    }
}

/// Renews the marks of entities that were just copied from `source`, and brings along the prefabs
/// that they need. `ids` maps originals to copies, and `is_related` says that `source` is a version
/// of the draft's world.
///
/// A copy of a root is a new instance, with the parts that were copied along. Any other copy of a
/// part is an ordinary entity.
pub fn mark_copies<'s>(
    source: &'s World,
    draft: &mut Draft,
    ids: &BTreeMap<EntityId, EntityId>,
    is_related: bool,
) -> Result<()> {
    let Some(from) = source.resource::<Prefabs>() else { return Ok(()) };
    let mut library = draft.resource::<Prefabs>().cloned().unwrap_or_default();
    let mut has_grown = false;
    // The name that each prefab has in the draft.
    let mut names = BTreeMap::<&str, Arc<str>>::new();
    let mut bring = |name: &'s str, version: Option<&str>| {
        let is_first = !names.contains_key(name);
        let new_name = names.entry(name).or_insert_with(|| library.name_for(name, from).into());
        if is_first || version.is_some() {
            has_grown |= library.bring(new_name, (name, from), version, is_related);
        }
        new_name.clone()
    };
    for (&original, &copy) in ids {
        if let Some(Instance { prefab, version }) = source.get(original) {
            let prefab = bring(prefab, Some(version)).to_string();
            draft.set(copy, Instance { prefab, version: version.clone() })?;
        }
        let Some(part) = source.get::<Part>(original) else { continue };
        match part.root(source, original).and_then(|root| ids.get(&root)) {
            Some(&root) => {
                let prefab = bring(&part.prefab, part.version.as_deref());
                let tie = part.tie.map(|_| Tie { root, part: copy });
                draft.set(copy, Part { prefab, tie, ..part.clone() })?;
            }
            None => draft.remove_all::<(Part, Overrides)>(copy)?,
        }
    }
    if has_grown {
        draft.set_resource(library);
    }
    Ok(())
}

/// Brings from `source`, another version of the draft's world, each version of a prefab that the
/// draft needs and lacks. After a merge, one side's new instance may need a version that the other
/// side has replaced.
pub fn bring_needed_versions(source: &World, draft: &mut Draft) {
    let own = draft.resource::<Prefabs>();
    let Some(from) = source.resource::<Prefabs>().filter(|&from| Some(from) != own) else { return };
    let mut library = own.cloned().unwrap_or_default();
    let mut has_grown = false;
    for (name, label) in needed_versions(draft) {
        has_grown |= library.bring(name, (name, from), Some(label), true);
    }
    if has_grown {
        draft.set_resource(library);
    }
}

/// The labels of the versions of each prefab that the instances and the orphans of `world` need.
pub fn needed_versions(world: &World) -> BTreeSet<(&str, &str)> {
    let of_instances = world.query::<&Instance>().map(|root| (&*root.prefab, &*root.version));
    let parts = world.query::<&Part>();
    let of_orphans = parts.filter_map(|part| Some((&*part.prefab, part.version.as_deref()?)));
    of_instances.chain(of_orphans).collect()
}
