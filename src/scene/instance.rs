//! What a world remembers of its prefabs. `files` makes and updates the instances.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::id::EntityId;
use crate::world::{Draft, World};

/// The component of an entity that was [made from a prefab](crate::Registry::instantiate), and is
/// the root of that instance. Remove it, and the instance no longer follows.
///
/// ```
/// use stillframe::{Draft, Instance};
///
/// # let registry = stillframe::Registry::new();
/// let (mut tree, mut level) = (Draft::new(), Draft::new());
/// tree.spawn(());
/// registry.set_prefab(&mut level, "tree", &tree)?;
/// registry.instantiate(&mut level, "tree")?;
/// assert!(level.query::<&Instance>().map(Instance::prefab).eq(["tree"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    pub(crate) prefab: String,
    /// What it last followed, and so the base of its next merge.
    pub(crate) version: String,
}

impl Instance {
    /// The name of its prefab.
    pub fn prefab(&self) -> &str {
        &self.prefab
    }
}

/// The component of each other entity of an instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub prefab: String,
    /// What its original is known by. It is text even if an id, so that no copy remaps it.
    pub original: String,
}

/// The resource that has the prefabs, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prefabs(pub BTreeMap<String, Prefab>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prefab {
    pub latest: String,
    /// The prefabs within the latest, at any depth.
    pub holds: BTreeSet<String>,
    /// By their hashes: the latest, and any that a pasted or merged instance has brought along.
    pub versions: BTreeMap<String, Save>,
}

/// A binary save. Its ids stay hidden from the world around it.
#[derive(Clone, PartialEq)]
pub struct Save(pub Arc<[u8]>);

impl Prefabs {
    pub fn save(&self, instance: &Instance) -> Option<&Save> {
        self.0.get(&instance.prefab)?.versions.get(&instance.version)
    }

    /// Brings along the versions that these entities have followed, where the draft lacks them.
    pub fn carry(from: &World, draft: &mut Draft, ids: impl Iterator<Item = EntityId>) {
        let Some(source) = from.resource::<Self>() else { return };
        for id in ids {
            let Some(instance) = draft.get::<Instance>(id) else { continue };
            let known = draft.resource::<Self>();
            if let Some(save) =
                source.save(instance).filter(|_| known.is_none_or(|it| it.save(instance).is_none()))
            {
                let (Instance { prefab, version }, mut all) =
                    (instance.clone(), known.cloned().unwrap_or_default());
                let theirs = source.0[&prefab].clone();
                all.0.entry(prefab).or_insert(theirs).versions.insert(version, save.clone());
                draft.set_resource(all);
            }
        }
    }
}

impl World {
    /// The names of the [prefabs](crate::Registry::set_prefab) that it has, sorted.
    pub fn prefab_names(&self) -> impl Iterator<Item = &str> {
        self.resource::<Prefabs>().into_iter().flat_map(|all| all.0.keys()).map(String::as_str)
    }
}

impl Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Save({} bytes)", self.0.len())
    }
}

impl Serialize for Save {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Save {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;

        impl de::Visitor<'_> for Bytes {
            type Value = Save;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("the bytes of a save")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Save, E> {
                Ok(Save(bytes.into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}
