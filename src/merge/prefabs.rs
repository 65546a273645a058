//! Merges the prefabs of three worlds, before the worlds themselves.
//!
//! Each prefab that both sides have changed is merged as a world of its own. Then the instances in
//! all three worlds follow the result. What an instance merely took from its prefab is thus equal
//! in all three, and what still differs is an override, which no change of a prefab can conflict
//! with.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::changed::changed_values;
use super::renumber::FreshIds;
use crate::entity::Entity;
use crate::id::EntityId;
use crate::prefab::{NewPart, follow_version, load_latest, new_version, rename_prefabs};
use crate::reflect::{Registry, Result, ids_in, invalid};
use crate::scene::{Keep, Overrides, Part, Prefab, Prefabs, needed_versions};
use crate::world::{Draft, World};

/// Merges the base's, our and their version of the prefab with this name.
type MergeWorlds<'a> = dyn FnMut(&str, [World; 3]) -> Result<World> + 'a;

/// The prefabs of a merged world.
pub struct MergedPrefabs {
    /// Each has all versions that either side has, needed or not.
    by_name: BTreeMap<String, Prefab>,
    /// The prefabs that one side has lost, as by an undo, and the other has not changed.
    dropped: BTreeSet<String>,
}

impl MergedPrefabs {
    /// Merges the prefabs, has all instances in `worlds` follow, and takes the prefabs out of
    /// those. Returns `None`, and changes nothing, if the three have the same prefabs.
    pub fn take_from(
        registry: &Registry,
        worlds: &mut [World; 3],
        merge_worlds: &mut MergeWorlds,
    ) -> Result<Option<Self>> {
        let [base, ours, theirs] = worlds.each_ref().map(World::resource::<Prefabs>);
        if base == ours && base == theirs {
            return Ok(None);
        }
        let referred_to = |side| newly_referred_parts(registry, &worlds[0], side);
        let kept = [Vec::new(), referred_to(&worlds[1])?, referred_to(&worlds[2])?];
        let mut drafts = worlds.each_ref().map(World::draft);
        adopt_our_names(&mut drafts);
        let libraries = drafts.each_ref().map(|draft| library(draft));
        let names = libraries[1..].iter().flat_map(Prefabs::iter).map(|(name, _)| name);

        let mut merged = Self { by_name: BTreeMap::new(), dropped: BTreeSet::new() };
        let mut part_ids = PartIds { worlds, fresh: None, issued: HashMap::new() };
        for name in BTreeSet::from_iter(names) {
            let versions = libraries.each_ref().map(|library| library.get(name));
            let mut prefab = merge_versions(registry, name, versions, merge_worlds)?;
            for ((draft, own), kept) in drafts.iter_mut().zip(versions).zip(&kept) {
                if own.is_some_and(|own| own.latest != prefab.latest) {
                    let spawn =
                        &mut |draft: &mut Draft, part: &NewPart| part_ids.spawn(draft, part);
                    follow_version(registry, draft, name, &prefab, kept, spawn)?;
                }
            }
            for side in drafts[1..].iter().filter_map(|side| side.resource::<Prefabs>()?.get(name))
            {
                prefab.add_versions_of(side);
            }
            if versions[0].is_some_and(|base| base.latest == prefab.latest)
                && versions.contains(&None)
            {
                merged.dropped.insert(name.clone());
            }
            merged.by_name.insert(name.clone(), prefab);
        }
        *worlds = drafts.map(|mut draft| {
            draft.remove_resource::<Prefabs>();
            draft.finish()
        });
        Ok(Some(merged))
    }

    /// Gives the merged world its prefabs, with the versions that its instances need.
    pub fn put_into(self, draft: &mut Draft) {
        let needed = needed_versions(draft);
        let used = BTreeSet::from_iter(needed.iter().map(|&(name, _)| name));
        let mut all = Prefabs::default();
        for (name, mut prefab) in self.by_name {
            if used.contains(&*name) || !self.dropped.contains(&name) {
                prefab.retain_versions(|label| needed.contains(&(&name, label)));
                all.insert(name, prefab);
            }
        }
        if all != Prefabs::default() {
            draft.set_resource(all);
        }
    }
}

/// Merges the recorded overrides of each entity for which both sides have changed them, and puts
/// the result into all three worlds. They are sets, so they never conflict.
pub fn merge_recorded_overrides(worlds: &mut [World; 3]) {
    let [base, ours, theirs] = &worlds.clone();
    if [base, ours].iter().all(|world| world.query::<&Overrides>().next().is_none()) {
        return;
    }
    for id in base.diff(ours).changes::<Overrides>().map(|change| change.id) {
        let [old, our_set, their_set] = [base, ours, theirs]
            .map(|world| world.get::<Overrides>(id).cloned().unwrap_or_default().0);
        if old == their_set || !worlds.iter().all(|world| world.contains(id)) {
            continue;
        }
        let mut merged = &our_set | &their_set;
        merged.retain(|record| {
            !old.contains(record) || (our_set.contains(record) && their_set.contains(record))
        });
        for world in &mut *worlds {
            let edited = match merged.is_empty() {
                true => world.remove::<Overrides>(id),
                false => world.set(id, Overrides(merged.clone())),
            };
            *world = edited.expect("it is alive in all three");
        }
    }
}

/// The parts to which `side` has added a reference from outside their instance, in ascending order.
/// They stay if the other side has removed them from the prefab, as an edited part does.
fn newly_referred_parts(registry: &Registry, base: &World, side: &World) -> Result<Vec<EntityId>> {
    let root_of = |id| side.get::<Part>(id).and_then(|part| part.root(side, id));
    let mut parts = Vec::new();
    for (owner, value) in changed_values(registry, &base.diff(side))? {
        let is_foreign_part = |&id: &EntityId| {
            root_of(id).is_some_and(|root| owner != root && root_of(owner) != Some(root))
        };
        let mut targets = BTreeSet::from_iter(ids_in(&value.bytes).filter(is_foreign_part));
        if !targets.is_empty() {
            let old = registry.value(base, owner, &value.name)?;
            old.iter().flat_map(|old| ids_in(&old.bytes)).for_each(|id| _ = targets.remove(&id));
            parts.extend(targets);
        }
    }
    parts.sort();
    Ok(parts)
}

fn library(world: &World) -> Prefabs {
    world.resource::<Prefabs>().cloned().unwrap_or_default()
}

/// Renames each prefab of the base and of their side whose name means another prefab on our side,
/// as a paste into our side would. So the instances of both stay what they are.
fn adopt_our_names([base, ours, theirs]: &mut [Draft; 3]) {
    let our_library = library(ours);
    for draft in [base, theirs] {
        let own = library(draft);
        let names = own.iter().map(|(name, _)| (&**name, our_library.name_for(name, &own)));
        rename_prefabs(draft, &names.filter(|(old, new)| old != new).collect());
    }
}

/// Merges the latest versions of one prefab, which at least one side has.
fn merge_versions(
    registry: &Registry,
    name: &str,
    versions: [Option<&Prefab>; 3],
    merge_worlds: &mut MergeWorlds,
) -> Result<Prefab> {
    let is_unchanged = |older: &Prefab, newer: &Prefab| {
        older.latest == newer.latest && older.version(&older.latest) == newer.version(&newer.latest)
    };
    let (base, ours, theirs) = match versions {
        [base, Some(ours), Some(theirs)] => (base, ours, theirs),
        [_, ours, theirs] => return Ok(ours.or(theirs).expect("a side has it").clone()),
    };
    if is_unchanged(ours, theirs) || base.is_some_and(|base| is_unchanged(base, theirs)) {
        return Ok(ours.clone());
    }
    if base.is_some_and(|base| is_unchanged(base, ours)) {
        return Ok(theirs.clone());
    }

    let our_world = load_latest(registry, name, ours)?;
    let their_world = load_latest(registry, name, theirs)?;
    let roots = [&our_world, &their_world].map(|world| world.roots().next());
    let base_world = match base {
        Some(base) => load_latest(registry, name, base)?,
        // Both sides have added the prefab, as after a squash. Only its root is surely one entity.
        None => {
            let policies =
                World::builder().ids(our_world.id_policy()).guids(our_world.guid_policy());
            let root = roots[0].filter(|_| roots[0] == roots[1]);
            let bare =
                root.map(|id| Entity::from_parts(id, our_world.guid(id), Default::default()));
            policies.build().edit(|draft| draft.extend(bare))
        }
    };
    let merged = merge_worlds(name, [base_world, our_world, their_world]);
    let mut merged = merged.map_err(|error| error.in_prefab(name))?.draft();
    gather_roots(&mut merged, roots.into_iter().flatten())?;
    Ok(Prefab { identity: ours.identity.clone(), ..new_version(registry, name, &merged)? })
}

/// Makes the first of `candidates` that is a root of `prefab` the parent of all other roots. A
/// merge leaves such roots where it keeps a child and drops the child's parent.
pub fn gather_roots(
    prefab: &mut Draft,
    candidates: impl IntoIterator<Item = EntityId>,
) -> Result<()> {
    let roots = Vec::from_iter(prefab.roots());
    let main = candidates.into_iter().find(|id| roots.contains(id));
    let Some(main) = main.or(roots.first().copied()) else { return Ok(()) };
    let mut others = roots.into_iter().filter(|&root| root != main);
    others.try_for_each(|root| prefab.attach(root, main, Keep::Local).map_err(invalid))
}

/// Gives a part that several of the three worlds spawn while they follow the same id in each.
struct PartIds<'a> {
    worlds: &'a [World; 3],
    /// Only the 32-bit policies need it, which have no room for a derived id.
    fresh: Option<FreshIds<'a>>,
    /// The ids that `fresh` has issued, by the root of the instance and the role of the part.
    issued: HashMap<(EntityId, u128), EntityId>,
}

impl PartIds<'_> {
    fn spawn(&mut self, draft: &mut Draft, part: &NewPart) -> Result<EntityId> {
        if draft.id_policy().spawns_unique(true) {
            return part.spawn_unique(draft);
        }
        let fresh = self.fresh.get_or_insert_with(|| FreshIds::new(self.worlds));
        let id = match self.issued.get(&(part.root, part.role)) {
            Some(&id) => id,
            None => fresh.instead_of(part.original)?,
        };
        self.issued.insert((part.root, part.role), id);
        part.spawn_as(draft, id)
    }
}
