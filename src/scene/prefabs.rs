//! The resource in which a world stores its prefabs, so that they are undone and saved with their
//! instances, and no query sees their entities.
//!
//! A *version* of a prefab is known by a *label*, which is the hash that it had when it was set. The
//! serde names of these types are part of the file format.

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
    /// For each prefab that holds another: the name of the inner prefab, and that of the outer.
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

    /// Whether the two are one prefab, perhaps in different versions. `is_related` says that they
    /// have one name in two versions of one world, which is enough if one has no identity.
    pub fn is_same_as(&self, other: &Self, is_related: bool) -> bool {
        let has_same_identity = match (&self.identity, &other.identity) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => is_related,
        };
        has_same_identity || self.all_versions().any(|(label, _)| other.version(label).is_some())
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
            self.nestings.insert_mut((inner.clone(), name.clone()));
        }
        self.by_name.insert_mut(name, prefab);
    }

    pub fn remove(&mut self, name: &str) {
        for inner in self.by_name.get(name).into_iter().flat_map(|old| &old.holds) {
            self.nestings.remove_mut(&(inner.clone(), name.to_owned()));
        }
        self.by_name.remove_mut(name);
    }

    /// The names of the prefabs in which `inner` is nested, at any depth.
    pub fn holders_of(&self, inner: &str) -> Vec<String> {
        let pairs = self.nestings.range((inner.to_owned(), String::new())..);
        pairs.take_while(|(held, _)| held == inner).map(|(_, outer)| outer.clone()).collect()
    }

    /// The name that the prefab which `source` calls `name` has here, or is to get. If another
    /// prefab has that name, it is "door (2)" for "door", or has a higher number.
    pub fn name_for(&self, name: &str, source: &Self, is_related: bool) -> String {
        let Some(prefab) = source.get(name) else { return name.into() };
        let fits = |candidate: &String| match self.get(candidate) {
            Some(own) => own.is_same_as(prefab, is_related && candidate == name),
            // The source's own prefab of that name may come along too.
            None => candidate == name || source.get(candidate).is_none(),
        };
        let numbered = (2_u64..).map(|number| format!("{name} ({number})"));
        [name.to_owned()].into_iter().chain(numbered).find(fits).expect("the numbers have no end")
    }

    /// Makes sure that the prefab which `source` calls `name` is here as `new_name`, and has this
    /// `version`. Returns whether anything was added.
    pub fn bring(
        &mut self,
        new_name: &str,
        (name, source): (&str, &Self),
        version: Option<&str>,
        is_related: bool,
    ) -> bool {
        let Some(theirs) = source.get(name) else { return false };
        let mut prefab = match self.get(new_name) {
            Some(own) if version.is_none_or(|label| own.version(label).is_some()) => return false,
            Some(own) => own.clone(),
            None => {
                let mut prefab = theirs.clone();
                prefab.retain_versions(|_| false);
                // What is nested in it must not follow another prefab that has the same name here.
                let is_known = |inner: &str| {
                    source.get(inner).is_some() && self.name_for(inner, source, false) == inner
                };
                prefab
                    .holds
                    .retain(|inner| is_related || self.get(inner).is_none() || is_known(inner));
                prefab
            }
        };
        if let Some(label) = version.filter(|label| prefab.version(label).is_none())
            && let Some(world) = theirs.version(label)
        {
            prefab.versions.insert(label.into(), world.clone());
        }
        self.insert(new_name.into(), prefab);
        true
    }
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
