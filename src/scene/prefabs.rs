//! The resource in which a world stores its prefabs, so that they are undone and saved with their
//! instances, and no query sees their entities.
//!
//! A *version* of a prefab is known by a *label*, which is the hash that it had when it was set.
//! The serde names of these types are part of the file format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Debug};
use std::sync::Arc;

use rpds::{RedBlackTreeMapSync, RedBlackTreeSetSync};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::world::World;

/// The prefabs, by name.
///
/// A clone has to be O(1), since each edit of it makes one while an older version is kept.
#[derive(Clone, Default, PartialEq)]
pub struct Prefabs {
    by_name: RedBlackTreeMapSync<String, Prefab>,
    /// For each prefab that holds another: the stem of the inner prefab's name, and the outer's
    /// name.
    nestings: RedBlackTreeSetSync<(String, String)>,
}

/// One prefab, with each of its versions that the world needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prefab {
    /// Tells this prefab from another of the same name, and never changes. It is the id or the GUID
    /// of the root if that is unique, and otherwise the label of the first version. A prefab from
    /// format version 2 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// The label of the latest version.
    pub latest: String,
    /// The names of the prefabs that are nested in the latest version, at any depth.
    pub holds: BTreeSet<String>,
    /// The latest version. It lies under no label, so that a diff shows the fields that changed.
    /// Format version 2 has it among `versions` instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub world: Option<StoredWorld>,
    /// The other versions, by label: those of pasted instances, and of orphaned parts.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, StoredWorld>,
}

/// One version of a prefab, as one CBOR value that holds no tagged id, so that the world around it
/// takes none for its own. `files/prefabs.rs` writes and reads it.
#[derive(Clone)]
pub struct StoredWorld(pub Arc<[u8]>);

impl Prefab {
    pub fn version(&self, label: &str) -> Option<&StoredWorld> {
        self.world.as_ref().filter(|_| label == self.latest).or_else(|| self.versions.get(label))
    }

    /// All versions, with their labels.
    pub fn all_versions(&self) -> impl Iterator<Item = (&String, &StoredWorld)> {
        self.world.iter().map(|world| (&self.latest, world)).chain(&self.versions)
    }

    /// Adds each version of `other` that this prefab lacks.
    pub fn add_versions_of(&mut self, other: &Self) {
        for (label, world) in other.all_versions() {
            if self.version(label).is_none() {
                self.versions.insert(label.clone(), world.clone());
            }
        }
    }

    /// Drops each version but the latest, unless `is_needed` accepts its label.
    pub fn retain_versions(&mut self, is_needed: impl Fn(&str) -> bool) {
        self.versions.retain(|label, _| *label == self.latest || is_needed(label));
    }

    /// Whether the two are provably one prefab, perhaps in different versions.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.identity.is_some() && self.identity == other.identity)
            || self.all_versions().any(|(label, _)| other.version(label).is_some())
    }
}

impl Prefabs {
    pub fn get(&self, name: &str) -> Option<&Prefab> {
        self.by_name.get(name)
    }

    /// The prefabs, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &Prefab)> {
        self.by_name.iter()
    }

    pub fn insert(&mut self, name: String, prefab: Prefab) {
        self.remove(&name);
        for inner in &prefab.holds {
            self.nestings.insert_mut((stem(inner).into(), name.clone()));
        }
        self.by_name.insert_mut(name, prefab);
    }

    pub fn remove(&mut self, name: &str) {
        for inner in self.by_name.get(name).into_iter().flat_map(|old| &old.holds) {
            self.nestings.remove_mut(&(stem(inner).to_owned(), name.to_owned()));
        }
        self.by_name.remove_mut(name);
    }

    /// The *namesakes* of `name`: the prefabs whose names have the same [`stem`] as `name`.
    pub fn namesakes<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a Prefab)> {
        let later = self.by_name.range(stem(name).to_owned()..);
        let alike = later.take_while(move |(other, _)| other.starts_with(stem(name)));
        let namesakes = alike.filter(move |(other, _)| stem(other) == stem(name));
        namesakes.map(|(other, prefab)| (&**other, prefab))
    }

    /// The names of the prefabs in which a namesake of `inner` is nested, at any depth.
    pub fn holders_of(&self, inner: &str) -> Vec<String> {
        let pairs = self.nestings.range((stem(inner).to_owned(), String::new())..);
        pairs.take_while(|(held, _)| held == stem(inner)).map(|(_, outer)| outer.clone()).collect()
    }
}

/// A name without its number: "door" for "door (2)".
pub fn stem(name: &str) -> &str {
    let parts = name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    parts.filter(|(_, number)| number.parse::<u64>().is_ok()).map_or(name, |(stem, _)| stem)
}

impl World {
    /// The names of the [prefabs](crate::Registry::set_prefab) that it has, sorted.
    pub fn prefab_names(&self) -> impl Iterator<Item = &str> {
        self.resource::<Prefabs>().into_iter().flat_map(Prefabs::iter).map(|(name, _)| &**name)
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
