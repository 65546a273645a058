//! Defining prefabs, and making instances of them.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use twox_hash::XxHash3_128;

use super::follow::Update;
use super::template::Template;
use crate::files::{FileError, Format, decode, encode};
use crate::id::EntityId;
use crate::reflect::reserved::{Settlement, Unsettled};
use crate::reflect::{FileErrorKind, Registry, Result, invalid};
use crate::scene::{Instance, Prefab, Prefabs, Save};
use crate::world::{Draft, World};

/// Each prefab has a copy of those within it.
const MAX_NESTING: usize = 32;

/// See [`Registry::set_prefab`].
pub fn set_prefab(
    registry: &Registry,
    draft: &mut Draft,
    name: &str,
    prefab: &World,
) -> Result<()> {
    check_settled(registry, draft)?;
    draft.try_edit(|draft| {
        define(registry, draft, name, prefab)?;
        define_within_others(registry, draft, name, prefab, 0)
    })
}

/// See [`Registry::prefab`].
pub fn prefab(registry: &Registry, world: &World, name: &str) -> Result<World> {
    let instance = latest(world, name)?;
    let save = world.resource::<Prefabs>().and_then(|all| all.save(&instance));
    let lacking = || invalid(format!("the prefab {name:?} lacks its latest version"));
    decode(registry, &save.ok_or_else(lacking)?.0).map_err(FileError::without_location)
}

/// See [`Registry::instantiate`].
pub fn instantiate(registry: &Registry, draft: &mut Draft, name: &str) -> Result<EntityId> {
    let instance = latest(draft, name)?;
    let template = Template::followed_by(registry, draft, &instance)?;
    draft.try_edit(|draft| {
        let root = template.spawn_root(draft, instance)?;
        Update::new(registry, &Template::empty(), &template).apply(draft, root).map(|()| root)
    })
}

/// Following forgets the older versions, which the other side of a conflict may still name.
fn check_settled(registry: &Registry, world: &World) -> Result<()> {
    let choices = world.resource::<Unsettled>().into_iter().flat_map(|it| &it.0);
    let is_of_a_prefab = |edit: &Settlement| {
        let Settlement::Set { component, .. } = edit else { return false };
        let ties = [TypeId::of::<Instance>(), TypeId::of::<Prefabs>()];
        registry.entry(component).is_some_and(|entry| ties.contains(&entry.component))
    };
    if choices.flat_map(|it| it.ours.iter().chain(&it.theirs)).any(is_of_a_prefab) {
        return Err(invalid(
            "a merge has left conflicts over prefabs: settle them with `stillframe resolve` first",
        ));
    }
    Ok(())
}

/// Stores a version, and has the draft's own instances follow it.
fn define(registry: &Registry, draft: &mut Draft, name: &str, prefab: &World) -> Result<()> {
    let (prefab, holds) = without_unused_prefabs(prefab);
    if holds.contains(name) {
        return Err(invalid(format!("the prefab {name:?} would contain itself")));
    }
    let save = encode(registry, &prefab, Format::Binary).map_err(FileError::without_location)?;
    let version = format!("{:016x}", XxHash3_128::oneshot(&save) as u64);
    // As it will be read later, without what is transient.
    let reloaded = decode(registry, &save).map_err(FileError::without_location)?;
    let new = Template::new(registry, name, &reloaded)?;

    let mut all = draft.resource::<Prefabs>().cloned().unwrap_or_default();
    let mut behind = BTreeMap::<String, Vec<EntityId>>::new();
    // An instance follows a version that the world has, so a new prefab has none.
    if all.get(name).is_some() {
        for (id, it) in draft.query::<(EntityId, &Instance)>() {
            if it.prefab == name && it.version != version {
                behind.entry(it.version.clone()).or_default().push(id);
            }
        }
    }
    let instance = |version: &str| Instance { prefab: name.into(), version: version.into() };
    for (old, roots) in behind {
        let old = Template::followed_by(registry, draft, &instance(&old))?;
        if old.roles.get(&new.root).is_some_and(Option::is_some)
            || new.roles.get(&old.root).is_some_and(Option::is_some)
        {
            let cause = "has another root than its instances have followed: give it a new name";
            return Err(invalid(format!("the prefab {name:?} {cause}")));
        }
        let update = Update::new(registry, &old, &new);
        for root in roots {
            update.apply(draft, root)?;
            draft.set(root, instance(&version)).map_err(invalid)?;
        }
    }
    let versions = [(version.clone(), Save(save.into()))].into();
    all.insert(name.into(), Prefab { latest: version, holds, versions });
    draft.set_resource(all);
    Ok(())
}

fn define_within_others(
    registry: &Registry,
    draft: &mut Draft,
    name: &str,
    prefab: &World,
    depth: usize,
) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(FileErrorKind::Limit.because(format!("prefabs nest over {MAX_NESTING} deep")));
    }
    for outer in draft.resource::<Prefabs>().map_or(Vec::new(), |all| all.holders_of(name)) {
        let mut inner = self::prefab(registry, draft, &outer)?.draft();
        if inner.prefab_names().any(|it| it == name) {
            define(registry, &mut inner, name, prefab)?;
        }
        define_within_others(registry, &mut inner, name, prefab, depth + 1)?;
        define(registry, draft, &outer, &inner)?;
    }
    Ok(())
}

/// What a new instance has.
fn latest(world: &World, name: &str) -> Result<Instance> {
    let prefab = world.resource::<Prefabs>().and_then(|all| all.get(name));
    let lacking = || {
        FileErrorKind::Missing
            .because(format!("there is no prefab {name:?}: call `set_prefab` first"))
    };
    Ok(Instance { prefab: name.into(), version: prefab.ok_or_else(lacking)?.latest.clone() })
}

/// Also gives the names of the prefabs that it does use, at any depth.
fn without_unused_prefabs(world: &World) -> (World, BTreeSet<String>) {
    let mut names = BTreeSet::from_iter(world.query::<&Instance>().map(|it| it.prefab.clone()));
    let world = world.edit(|draft| {
        if let Some(all) = draft.resource_mut::<Prefabs>() {
            let stored = |name: &String| Some((name.clone(), all.get(name)?.clone()));
            let used = Vec::from_iter(names.iter().filter_map(stored));
            names.extend(used.iter().flat_map(|(_, prefab)| prefab.holds.iter().cloned()));
            *all = used.into_iter().collect();
        }
    });
    (world, names)
}
