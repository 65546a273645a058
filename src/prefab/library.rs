//! Stores the versions of a world's prefabs, and has the instances follow them.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};

use twox_hash::XxHash3_128;

use super::follow::Update;
use super::members::{NewPart, SpawnPart, spawn_like};
use super::template::{OlderVersions, ROOT, Template, only_root};
use crate::files::{MAX_NESTING, check_loaded, refuse_warnings};
use crate::hash::Checksums;
use crate::id::{EntityId, Origin, WORLD};
use crate::reflect::reserved::{Settlement, StoredConflict, Unsettled};
use crate::reflect::{FileErrorKind, Registry, Result, invalid};
use crate::scene::{Instance, Part, Prefab, Prefabs, StoredWorld, needed_versions};
use crate::world::{Draft, World};

/// See [`Registry::set_prefab`].
pub fn set_prefab(
    registry: &Registry,
    draft: &mut Draft,
    name: &str,
    prefab: &World,
) -> Result<()> {
    check_settled(registry, draft)?;
    draft.try_edit(|draft| {
        let version = &new_version(registry, name, prefab)?;
        let before = &draft.resource::<Prefabs>().cloned().unwrap_or_default();
        follow_version(registry, draft, name, version, &[], &mut NewPart::spawn_alike)?;
        NestedUpdate { registry, before, name, version }.apply(draft, 0)
    })
}

/// See [`Registry::prefab`].
pub fn prefab(registry: &Registry, world: &World, name: &str) -> Result<World> {
    let mut prefab = load_latest(registry, name, stored(world, name)?)?;
    // A part that is added to it needs an id of its own as much as an entity of the level does.
    prefab.prefer_unique_ids(world.spawns_unique_ids());
    Ok(prefab)
}

/// See [`Registry::instantiate`].
pub fn instantiate(registry: &Registry, draft: &mut Draft, name: &str) -> Result<EntityId> {
    let prefab = &stored(draft, name)?.clone();
    let template = &Template::load(registry, name, prefab, &prefab.latest)?;
    let original = template.nodes[&ROOT].id;
    let instance = Instance { prefab: name.into(), version: prefab.latest.clone() };
    draft.try_edit(|draft| {
        let root = spawn_like(draft, &template.world, original)?;
        draft.set(root, instance).map_err(invalid)?;
        let older = &mut OlderVersions::of(prefab);
        Update::new(registry, None, template).apply(
            draft,
            root,
            older,
            &mut NewPart::spawn_next,
        )?;
        Ok(root)
    })
}

/// Decodes the latest version of a prefab. Fails if that would drop a field.
pub fn load_latest(registry: &Registry, name: &str, prefab: &Prefab) -> Result<World> {
    let lacking = || invalid("it lacks its latest version");
    let stored = prefab.version(&prefab.latest).ok_or_else(lacking);
    let loaded = stored.and_then(|stored| stored.load(registry)).and_then(refuse_warnings);
    loaded.map_err(|error| error.in_prefab(name))
}

/// Lets `edit` change the latest version of a prefab, and has the draft's instances follow.
pub fn change_prefab(
    registry: &Registry,
    draft: &mut Draft,
    name: &str,
    edit: impl FnOnce(&mut Draft) -> Result<()>,
) -> Result<()> {
    let mut edited = prefab(registry, draft, name)?.draft();
    edit(&mut edited)?;
    let version = &new_version(registry, name, &edited)?;
    follow_version(registry, draft, name, version, &[], &mut NewPart::spawn_alike)
}

/// Encodes `world` as a prefab that has this one version.
pub fn new_version(registry: &Registry, name: &str, world: &World) -> Result<Prefab> {
    let root = only_root(name, world)?;
    let (world, holds) = without_unused_prefabs(world);
    if holds.contains(name) {
        return Err(invalid(format!("the prefab {name:?} would contain itself")));
    }
    let stored = StoredWorld::of(registry, &world)?;
    let (reloaded, _) = stored.load(registry).map_err(|error| error.on_reading_back())?;
    check_loaded(registry, &world, &reloaded)?;

    let latest = label(registry, &reloaded)?;
    let unique_id = (root.origin() == Origin::Unique).then(|| root.to_string());
    let identity = unique_id.or(world.identifying_guid(root).map(|guid| guid.to_string()));
    Ok(Prefab {
        identity: Some(identity.unwrap_or_else(|| latest.clone())),
        latest,
        holds,
        world: Some(stored),
        versions: BTreeMap::new(),
    })
}

/// Makes the latest version of `next` that of the draft's prefab `name`, and has each instance
/// follow it. If the prefab has those contents already, only instances that lag behind change.
///
/// The parts in `kept`, which must be sorted, stay as orphans if the prefab has lost them.
pub fn follow_version(
    registry: &Registry,
    draft: &mut Draft,
    name: &str,
    next: &Prefab,
    kept: &[EntityId],
    spawn: &mut SpawnPart,
) -> Result<()> {
    let mut all = draft.resource::<Prefabs>().cloned().unwrap_or_default();
    let Some(old) = all.get(name) else {
        // An instance follows a version that the world has, so a new prefab has none.
        all.insert(name.into(), next.clone());
        draft.set_resource(all);
        return Ok(());
    };
    // A version that cannot be read any more can still be replaced, unless an instance needs it.
    let previous = Template::load(registry, name, old, &old.latest).ok();
    // The stored label will not do here, since a migration changes the contents and keeps that.
    let previous_label = previous.as_ref().map(|previous| label(registry, &previous.world));
    let mut prefab = old.clone();
    if previous_label.transpose()?.as_ref() != Some(&next.latest) {
        prefab = Prefab { identity: old.identity.clone(), ..next.clone() };
        prefab.add_versions_of(old);
    }
    let has_followed = follow_latest(registry, draft, name, &prefab, previous, kept, spawn)?;
    if !has_followed && prefab == *old {
        return Ok(());
    }

    if prefab.versions.keys().any(|label| *label != prefab.latest) {
        let needed = needed_versions(draft);
        prefab.retain_versions(|label| needed.contains(&(name, label)));
    }
    all.insert(name.into(), prefab);
    draft.set_resource(all);
    Ok(())
}

/// Renames prefabs of the draft, all at once. `new_names` must leave no two with one name.
pub fn rename_prefabs(draft: &mut Draft, new_names: &BTreeMap<&str, String>) {
    let Some(all) = draft.resource::<Prefabs>().filter(|_| !new_names.is_empty()) else { return };
    let renamed = all
        .iter()
        .map(|(name, prefab)| (new_names.get(&**name).unwrap_or(name).clone(), prefab.clone()));
    draft.set_resource(Prefabs::from_iter(renamed));
    for instance in draft.query_mut::<&mut Instance>() {
        if let Some(new_name) = new_names.get(&*instance.prefab) {
            instance.prefab = new_name.clone();
        }
    }
    for part in draft.query_mut::<&mut Part>() {
        if let Some(new_name) = new_names.get(&*part.prefab) {
            part.prefab = new_name.as_str().into();
        }
    }
}

/// Updates each instance that has not followed the latest version of `prefab`, and returns whether
/// there was any. `at_hand` is a version that need not be loaded again.
fn follow_latest(
    registry: &Registry,
    draft: &mut Draft,
    name: &str,
    prefab: &Prefab,
    mut at_hand: Option<Template>,
    kept: &[EntityId],
    spawn: &mut SpawnPart,
) -> Result<bool> {
    let mut roots_by_version = BTreeMap::<String, Vec<EntityId>>::new();
    for (root, instance) in draft.query::<(EntityId, &Instance)>() {
        if instance.prefab == name && instance.version != prefab.latest {
            roots_by_version.entry(instance.version.clone()).or_default().push(root);
        }
    }
    if roots_by_version.is_empty() {
        return Ok(false);
    }
    let new = Template::load(registry, name, prefab, &prefab.latest)?;
    let older = &mut OlderVersions::of(prefab);
    for (label, roots) in roots_by_version {
        let old = match at_hand.take_if(|template| template.label == label) {
            Some(old) => old,
            None => Template::load(registry, name, prefab, &label)?,
        };
        let is_part_in = |template: &Template, other: &Template| {
            template.roles.get(&other.nodes[&ROOT].id).is_some_and(|&role| role != ROOT)
        };
        if is_part_in(&old, &new) || is_part_in(&new, &old) {
            let cause = "has another root than its instances have followed: give it a new name";
            return Err(invalid(format!("the prefab {name:?} {cause}")));
        }
        let update = Update { kept, ..Update::new(registry, Some(&old), &new) };
        for root in roots {
            update.apply(draft, root, older, spawn)?;
            let instance = Instance { prefab: name.into(), version: prefab.latest.clone() };
            draft.set(root, instance).map_err(invalid)?;
        }
    }
    Ok(true)
}

/// A new version of a level's prefab, on its way into the prefabs that hold it.
struct NestedUpdate<'a> {
    registry: &'a Registry,
    /// The level's prefabs before the update.
    before: &'a Prefabs,
    name: &'a str,
    version: &'a Prefab,
}

impl NestedUpdate<'_> {
    /// Has the instances that are nested in the draft's prefabs follow, and then the instances of
    /// those. The draft lies `depth` prefabs deep.
    fn apply(&self, draft: &mut Draft, depth: usize) -> Result<()> {
        let &Self { registry, before, name, version } = self;
        if depth > MAX_NESTING {
            let cause = format!("prefabs nest over {MAX_NESTING} deep");
            return Err(FileErrorKind::Limit.because(cause));
        }
        let holders = draft.resource::<Prefabs>().map_or(Vec::new(), |all| all.holders_of(name));
        for outer in holders.iter().filter(|&outer| depth > 0 || outer != name) {
            change_prefab(registry, draft, outer, |outer| {
                let held = outer.resource::<Prefabs>().cloned().unwrap_or_default();
                for (inner, nested) in held.namesakes(name) {
                    if before.followed_by(inner, nested) == name {
                        follow_version(
                            registry,
                            outer,
                            inner,
                            version,
                            &[],
                            &mut NewPart::spawn_alike,
                        )?;
                    }
                }
                self.apply(outer, depth + 1)
            })?;
        }
        Ok(())
    }
}

/// Fails if a merge has left a conflict over a prefab open. Its edits may not fit a new version.
fn check_settled(registry: &Registry, world: &World) -> Result<()> {
    // Format version 2 has such conflicts as plain ones, over these two types.
    let marks = [TypeId::of::<Instance>(), TypeId::of::<Prefabs>()];
    let sets_a_mark = |edit: &Settlement| {
        let Settlement::Set { component, .. } = edit else { return false };
        registry.entry(component).is_some_and(|entry| marks.contains(&entry.component))
    };
    let is_over_a_prefab = |stored: &StoredConflict| {
        !stored.prefab.is_empty() || stored.ours.iter().chain(&stored.theirs).any(sets_a_mark)
    };
    if world.resource::<Unsettled>().is_some_and(|open| open.0.iter().any(is_over_a_prefab)) {
        return Err(invalid(
            "a merge has left conflicts over prefabs: settle them with `stillframe resolve` first",
        ));
    }
    Ok(())
}

fn stored<'w>(world: &'w World, name: &str) -> Result<&'w Prefab> {
    world.resource::<Prefabs>().and_then(|all| all.get(name)).ok_or_else(|| {
        let cause = format!("there is no prefab {name:?}: call `set_prefab` first");
        FileErrorKind::Missing.because(cause)
    })
}

/// The label of a new version. It is a hash of the prefab's checksum, which is the same on every
/// platform, and of the versions of its types.
fn label(registry: &Registry, prefab: &World) -> Result<String> {
    let checksums = Checksums::of(registry, prefab)?;
    let mut input = Vec::from(checksums.total().to_le_bytes());
    for (name, _) in checksums.by_name() {
        let typed = registry.entry(name).map(|entry| entry.version);
        let unknown = || prefab.state().unknown().version_near(name, WORLD.key());
        input.extend(typed.or_else(unknown).unwrap_or_default().to_le_bytes());
    }
    Ok(format!("{:016x}", XxHash3_128::oneshot(&input) as u64))
}

/// `world` without the prefabs of which it has no instance. Also returns the names of the prefabs
/// that are nested in it, at any depth.
fn without_unused_prefabs(world: &World) -> (World, BTreeSet<String>) {
    let used = BTreeSet::from_iter(world.query::<&Instance>().map(|root| root.prefab.clone()));
    let mut nested = used.clone();
    let world = world.edit(|draft| {
        if let Some(all) = draft.resource_mut::<Prefabs>() {
            let kept =
                used.into_iter().filter_map(|name| Some((name.clone(), all.get(&name)?.clone())));
            *all = kept.collect();
            nested.extend(all.iter().flat_map(|(_, prefab)| prefab.holds.iter().cloned()));
        }
    });
    (world, nested)
}
