//! What a world remembers of its prefabs. `files` makes and updates the instances.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::sync::Arc;

use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};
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
///
/// A clone has to be O(1), since each edit of it makes one while an older version is kept.
#[derive(Clone, Default, PartialEq)]
pub struct Prefabs {
    by_name: RedBlackTreeMapSync<String, Prefab>,
    /// The name of an inner prefab with that of one which holds it, for each such pair.
    nestings: RedBlackTreeSetSync<(String, String)>,
}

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
    pub fn get(&self, name: &str) -> Option<&Prefab> {
        self.by_name.get(name)
    }

    pub fn insert(&mut self, name: String, prefab: Prefab) {
        for inner in self.by_name.get(&name).into_iter().flat_map(|old| &old.holds) {
            self.nestings.remove_mut(&(inner.clone(), name.clone()));
        }
        for inner in &prefab.holds {
            self.nestings.insert_mut((inner.clone(), name.clone()));
        }
        self.by_name.insert_mut(name, prefab);
    }

    /// The names of the prefabs that hold this one, at any depth.
    pub fn holders_of(&self, inner: &str) -> Vec<String> {
        let pairs = self.nestings.range((inner.to_owned(), String::new())..);
        pairs.take_while(|(held, _)| held == inner).map(|(_, outer)| outer.clone()).collect()
    }

    pub fn save(&self, instance: &Instance) -> Option<&Save> {
        self.get(&instance.prefab)?.versions.get(&instance.version)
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
                let Instance { prefab, version } = instance.clone();
                let mut all = known.cloned().unwrap_or_default();
                let mut stored = all.get(&prefab).unwrap_or(&source.by_name[&prefab]).clone();
                stored.versions.insert(version, save.clone());
                all.insert(prefab, stored);
                draft.set_resource(all);
            }
        }
    }
}

impl World {
    /// The names of the [prefabs](crate::Registry::set_prefab) that it has, sorted.
    pub fn prefab_names(&self) -> impl Iterator<Item = &str> {
        self.resource::<Prefabs>()
            .into_iter()
            .flat_map(|all| all.by_name.keys())
            .map(String::as_str)
    }
}

impl FromIterator<(String, Prefab)> for Prefabs {
    fn from_iter<I: IntoIterator<Item = (String, Prefab)>>(prefabs: I) -> Self {
        let mut all = Self::default();
        prefabs.into_iter().for_each(|(name, prefab)| all.insert(name, prefab));
        all
    }
}

impl Debug for Prefabs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(&self.by_name).finish()
    }
}

impl Serialize for Prefabs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(&self.by_name)
    }
}

impl<'de> Deserialize<'de> for Prefabs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(Self::from_iter)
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
