//! Reads and writes the recorded overrides of an entity, which its [`Overrides`] component holds.

use crate::id::EntityId;
use crate::reflect::Registry;
use crate::scene::{Overrides, Recorded};
use crate::world::{Draft, World};

pub fn all_records(world: &World, id: EntityId) -> impl Iterator<Item = &Recorded> {
    world.get::<Overrides>(id).into_iter().flat_map(|overrides| &overrides.0)
}

pub fn is_recorded(world: &World, id: EntityId, record: &Recorded) -> bool {
    world.get::<Overrides>(id).is_some_and(|overrides| overrides.0.contains(record))
}

/// The key of the member under which an update has [left](Recorded::LeftUnder) the part `id`.
pub fn left_under(world: &World, id: EntityId) -> Option<&str> {
    all_records(world, id).find_map(|record| match record {
        Recorded::LeftUnder(key) => Some(&**key),
        _ => None,
    })
}

/// The path of `record`, if it is about a field of the component `name`. It may have been made
/// under a former name of the component.
pub fn path_in<'r>(registry: &Registry, record: &'r Recorded, name: &str) -> Option<&'r str> {
    let Recorded::Field { component, path } = record else { return None };
    let current_name = registry.entry(component).map_or(&**component, |entry| &entry.name);
    (current_name == name).then_some(path)
}

/// The paths of the recorded fields of the component `name`.
pub fn recorded_paths(registry: &Registry, world: &World, id: EntityId, name: &str) -> Vec<String> {
    let paths = all_records(world, id).filter_map(|record| path_in(registry, record, name));
    paths.map(String::from).collect()
}

/// Records an override of a living entity.
pub fn record(draft: &mut Draft, id: EntityId, record: Recorded) {
    if !is_recorded(draft, id, &record) {
        let mut overrides = draft.get::<Overrides>(id).cloned().unwrap_or_default();
        overrides.0.insert(record);
        draft.set(id, overrides).expect("the entity is alive");
    }
}

/// Removes each record of a living entity that `is_chosen` accepts.
pub fn forget(draft: &mut Draft, id: EntityId, mut is_chosen: impl FnMut(&Recorded) -> bool) {
    let Some(old) = draft.get::<Overrides>(id) else { return };
    let kept = Overrides(old.0.iter().filter(|record| !is_chosen(record)).cloned().collect());
    let written = match kept.0.len() {
        0 => draft.remove_all::<(Overrides,)>(id),
        len if len < old.0.len() => draft.set(id, kept),
        _ => Ok(()),
    };
    written.expect("the entity is alive");
}
