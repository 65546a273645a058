//! The versions of unknown components, which no migration has made the same.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::id::EntityId;
use crate::reflect::{Result, UNSTATED, UnknownComponents, invalid};
use crate::storage::Likeness;
use crate::world::World;

type Versions = BTreeMap<Arc<str>, BTreeSet<u32>>;

/// Refuses sides that state different versions of a name. A value that states none gets the sides'.
pub fn settle_versions(worlds: &mut [World; 3]) -> Result<()> {
    let [base, ours, theirs] = &*worlds;
    let diffs = [base.diff(ours), base.diff(theirs)];
    let walks = diffs.iter().map(|it| it.walk(TypeId::of::<UnknownComponents>(), Likeness::Shared));
    let changed =
        walks.flat_map(|walk| walk.values()).flat_map(|(_, before, after)| [before, after]);
    if versions(changed.filter_map(|it| it?.downcast())).values().all(|all| all.len() == 1) {
        return Ok(());
    }
    let [ours, theirs] =
        [ours, theirs].map(|it| versions(it.query::<&UnknownComponents>().chain(it.resource())));
    let mut stated = BTreeMap::new();
    for name in ours.keys().chain(theirs.keys()) {
        let latest = |side: &Versions| side.get(name)?.last().copied().filter(|&it| it != UNSTATED);
        match (latest(&ours), latest(&theirs)) {
            (Some(a), Some(b)) if a != b => {
                let cause = format!(
                    "our side has version {a} of it and theirs has version {b}: \
                     load and save the older side with the newer program, and merge again"
                );
                return Err(invalid(cause).named(name));
            }
            (a, b) => stated.extend(a.or(b).map(|version| (name.clone(), version))),
        }
    }
    let state = |all: &UnknownComponents| {
        let mut all = all.clone();
        for value in all.0.iter_mut().filter(|value| value.version == UNSTATED) {
            value.version = stated.get(&value.name).copied().unwrap_or(UNSTATED);
        }
        all
    };
    for world in worlds {
        let mut draft = world.draft();
        world.resource().map(state).into_iter().for_each(|all| draft.set_resource(all));
        let values =
            world.query::<(EntityId, &UnknownComponents)>().map(|(id, all)| (id, (state(all),)));
        draft.set_batch(values).map_err(invalid)?;
        *world = draft.finish();
    }
    Ok(())
}

fn versions<'a>(all: impl Iterator<Item = &'a UnknownComponents>) -> Versions {
    let mut versions = Versions::new();
    for value in all.flat_map(UnknownComponents::iter) {
        versions.entry(value.name.clone()).or_default().insert(value.version);
    }
    versions
}
