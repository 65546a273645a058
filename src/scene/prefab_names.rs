//! Finds the name that a prefab of one world has in another, and brings it there.
//!
//! If its name means another prefab there, it gets a number: "door" becomes "door (2)". Names with
//! one *stem*, such as these two, are *namesakes*.

use std::collections::BTreeMap;

use super::prefabs::{Prefab, Prefabs, stem};

impl Prefabs {
    /// Whether `name` means `prefab` here. In format version 2, the name was the identity.
    fn has_as(&self, name: &str, prefab: &Prefab) -> bool {
        self.get(name).is_some_and(|own| {
            own.identity.is_none() || prefab.identity.is_none() || own.is_same_as(prefab)
        })
    }

    /// The name of the prefab here that `nested` follows, which one of these prefabs holds under
    /// `name`. That is `name`, unless `nested` had to take a number when it came here.
    pub fn followed_by<'a>(&'a self, name: &'a str, nested: &Prefab) -> &'a str {
        if self.get(name).is_none() || self.has_as(name, nested) {
            return name;
        }
        let same = self.namesakes(name).find(|(_, own)| own.is_same_as(nested));
        same.map_or(name, |(numbered, _)| numbered)
    }

    /// The name that the prefab which `source` calls `name` has here, or is to get. No two prefabs
    /// of `source` get the same.
    pub fn name_for(&self, name: &str, source: &Self) -> String {
        if source.get(name).is_none_or(|prefab| self.has_as(name, prefab)) {
            return name.into();
        }
        // The source's name for each name here. The best claims are made first.
        let mut claims = BTreeMap::<String, &str>::new();
        let mut pending = Vec::from_iter(source.namesakes(name));
        for (kept, _) in pending.extract_if(.., |(name, prefab)| self.has_as(name, prefab)) {
            claims.insert(kept.into(), kept);
        }
        pending.retain(|&(name, prefab)| {
            let mut unclaimed = self.namesakes(name).filter(|(own, _)| !claims.contains_key(*own));
            let Some((own, _)) = unclaimed.find(|(_, own)| own.is_same_as(prefab)) else {
                return true;
            };
            claims.insert(own.into(), name);
            false
        });
        for (free, _) in pending.extract_if(.., |(name, _)| self.get(name).is_none()) {
            claims.insert(free.into(), free);
        }
        let mut numbered = (2_u64..).map(|number| format!("{} ({number})", stem(name)));
        for (name, _) in pending {
            let free = numbered.find(|free| self.get(free).is_none() && !claims.contains_key(free));
            claims.insert(free.expect("the numbers have no end"), name);
        }
        claims.into_iter().find(|(_, claimant)| *claimant == name).expect("each has a claim").0
    }

    /// Makes sure that the prefab which `source` calls `name` is here as `new_name`, and has this
    /// `version`. `is_related` says that `source` belongs to a version of the same world. Returns
    /// whether anything was added.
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
                // Without the source's own copy of a nested prefab, nothing tells whether the one
                // of that name here is the same. So it does not follow that.
                prefab.holds.retain(|inner| {
                    is_related || self.get(inner).is_none() || source.get(inner).is_some()
                });
                prefab
            }
        };
        if let Some(label) = version.filter(|label| prefab.version(label).is_none())
            && let Some(world) = theirs.version(label)
        {
            prefab.versions.insert(label.into(), world.clone());
        }
        self.insert(new_name.into(), prefab);

        // A nested prefab whose name is taken comes along, so that it has something to follow.
        for inner in &theirs.holds {
            let numbered = self.name_for(inner, source);
            if numbered != *inner {
                self.bring(&numbered, (inner, source), None, is_related);
            }
        }
        true
    }
}
