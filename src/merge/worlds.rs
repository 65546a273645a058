//! The merge of whole worlds. An answer can call for keeping or renumbering an entity, and then it
//! merges again with the answers so far.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::conflict::{FieldConflict, FieldMergeError};
use super::dangling::{dangling, dangling_from};
use super::fields::{Ancestor, Sides, merge_value};
use super::identity::settle_ids;
use super::parts::join_parts;
use super::renumber::{Fresh, IdMap, renumber};
use super::versions::settle_versions;
use crate::change::{Conflict, MergeError, Side, copy_values};
use crate::id::{EntityId, GuidPolicy, WORLD};
use crate::reflect::{Registry, Result, UNSTATED, Value, invalid};
use crate::scene::{Instance, Prefabs};
use crate::state::{ComponentKey, EncodedValue};
use crate::world::{Draft, World};

/// See [`Registry::merge_with`].
pub fn merge(
    registry: &Registry,
    base: &World,
    ours: &World,
    theirs: &World,
    mut resolve: impl FnMut(&FieldConflict) -> Option<Side>,
) -> Result<World, FieldMergeError> {
    let merged = Merged::of(registry, [base, ours, theirs].map(World::clone), &mut resolve)?;
    let open = merged.conflicts.into_iter().filter(|(_, answer)| answer.is_none());
    let conflicts = Vec::from_iter(open.map(|(conflict, _)| conflict));
    if conflicts.is_empty() {
        Ok(merged.world)
    } else {
        Err(FieldMergeError::Conflicts { conflicts })
    }
}

type Resolve<'r> = dyn FnMut(&FieldConflict) -> Option<Side> + 'r;
type Answered = (FieldConflict, Option<Side>);

#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "only the command reads all its fields")
)]
pub struct Merged {
    /// A conflict without an answer has gone our way.
    pub world: World,
    pub conflicts: Vec<Answered>,
    /// The base, ours and theirs, with the ids of the result.
    pub sides: [World; 3],
    /// How the ids of our side and of theirs have changed.
    pub renumbered: [IdMap; 2],
}

struct Merger<'a, 'r> {
    registry: &'a Registry,
    resolve: &'a mut Resolve<'r>,
    answers: HashMap<String, Option<Side>>,
    /// Those of this round.
    conflicts: Vec<Answered>,
    /// The despawned entities that stay for the sake of a reference, each with that conflict.
    kept: BTreeMap<EntityId, Answered>,
}

impl Merged {
    pub fn of(registry: &Registry, mut sides: [World; 3], resolve: &mut Resolve) -> Result<Self> {
        let base = sides[0].id_policy();
        if let Some(other) = sides.iter().map(World::id_policy).find(|&it| it != base) {
            return Err(invalid(MergeError::IdPolicies { base, other }));
        }
        settle_versions(&mut sides)?;
        let mut renumbered = join_parts(registry, &mut sides)?;
        renumbered[1].extend(settle_ids(registry, &mut sides)?);
        let (answers, conflicts, kept) = Default::default();
        let mut merger = Merger { registry, resolve, answers, conflicts, kept };
        loop {
            let world = merger.round(&sides)?;
            if !merger.make_room(&mut sides, &mut renumbered)?
                && !merger.keeps_more(&sides, &world)?
            {
                let conflicts =
                    merger.conflicts.into_iter().chain(merger.kept.into_values()).collect();
                return Ok(Self { world, conflicts, sides, renumbered });
            }
        }
    }
}

impl Merger<'_, '_> {
    fn round(&mut self, sides: &[World; 3]) -> Result<World> {
        let [base, ours, theirs] = sides;
        let mut disputed = Vec::new();
        let kept = BTreeSet::from_iter(self.kept.keys().copied());
        let is_seeded = matches!(ours.guid_policy(), GuidPolicy::Seeded(_));
        self.conflicts.clear();
        let merged = World::merge_keeping(base, ours, theirs, &kept, &mut |conflict| {
            Some(match *conflict {
                Conflict::Component { .. } | Conflict::Resource { .. } => {
                    disputed.push(conflict.clone());
                    Side::Ours
                }
                Conflict::Despawned { id, by } if kept.contains(&id) => by.other(),
                Conflict::DuplicateGuid { guid, .. }
                    if is_seeded && base.find_guid(guid).is_none() =>
                {
                    Side::Ours
                }
                _ => self.ask(FieldConflict::Structure(conflict.clone())),
            })
        });
        let mut draft = merged.map_err(invalid)?.draft();

        for conflict in disputed {
            let owner = conflict.id().unwrap_or(WORLD);
            let mut values = [None, None, None];
            for (encoded, world) in values.iter_mut().zip(sides) {
                if let Some(value) = conflict.value_in(world) {
                    *encoded = self.registry.encode_value(owner, value.0)?;
                }
            }
            // A transient value has no encoding and no name. Ours stands.
            if let Some(value) = values.iter().flatten().next() {
                self.merge_value(&mut draft, sides, (owner, value.name()), &values)?;
            }
        }
        for side in [ours, theirs].into_iter().filter(|it| it.resource::<Prefabs>().is_some()) {
            let diff = base.diff(&draft);
            Prefabs::carry(side, &mut draft, diff.changes::<Instance>().map(|it| it.id));
        }
        Ok(draft.finish())
    }

    /// The draft has our value.
    fn merge_value(
        &mut self,
        draft: &mut Draft,
        sides: &[World; 3],
        (owner, name): (EntityId, &str),
        values: &[Option<EncodedValue>; 3],
    ) -> Result<()> {
        let registry = self.registry;
        let id = Some(owner).filter(|&it| it != WORLD);
        let version = values[1..].iter().flatten().map(|it| it.version).max().unwrap_or(UNSTATED);
        // The fields of another version mean other things.
        let bytes = values.each_ref().map(|it| it.as_ref().filter(|it| it.version == version));
        let bytes = bytes.map(|it| Some(&*it?.bytes));
        let mut decide = |path: &str, values: Sides| {
            let [base, ours, theirs] = values.map(|it| it.map(Value::decode));
            let component = name.into();
            self.ask(FieldConflict::Field { id, component, path: path.into(), base, ours, theirs })
        };
        let is_whole = |side: usize| registry.check_whole(&sides[side], owner, name).is_ok();
        if let Some(entry) = registry.entry(name).filter(|_| !(is_whole(1) && is_whole(2))) {
            // Its encoding leaves a part out, so it can only be taken as it is.
            if decide("", bytes) == Side::Theirs {
                copy_values(
                    sides[2].state(),
                    draft.state_mut(),
                    &[],
                    &[(owner, ComponentKey::Type(entry.component))],
                );
            }
            return Ok(());
        }
        let is_migrated = values[0].is_some() && bytes[0].is_none();
        let ancestor = if is_migrated { Ancestor::Unknown } else { Ancestor::Known };
        let merged = merge_value(registry, name, ancestor, bytes, &mut decide);
        if merged.as_deref() == bytes[1] {
            return Ok(());
        }
        registry.put_value(draft, owner, name, merged.as_deref().map(|bytes| (version, bytes)))
    }

    fn ask(&mut self, conflict: FieldConflict) -> Side {
        let answer =
            *self.answers.entry(conflict.key()).or_insert_with(|| (self.resolve)(&conflict));
        self.conflicts.push((conflict, answer));
        answer.unwrap_or(Side::Ours)
    }

    /// Renumbers each newcomer whose index is that of an entity which is kept. Tells if there were
    /// any.
    fn make_room(&self, sides: &mut [World; 3], renumbered: &mut [IdMap; 2]) -> Result<bool> {
        let rescues =
            self.conflicts.iter().chain(self.kept.values()).filter_map(|(conflict, answer)| {
                let (id, by) = conflict.despawned()?;
                (*answer == Some(by.other())).then_some((id, usize::from(by == Side::Theirs)))
            });
        let mut blockers = BTreeSet::new();
        let mut visited = [BTreeSet::new(), BTreeSet::new()];
        for (id, by) in rescues {
            let base = &sides[0];
            let despawner = &sides[1 + by];
            let keeper = &sides[2 - by];
            let subtree = unvisited_subtree(keeper, id, &mut visited[by]).into_iter();
            let lost = subtree.filter(|&id| base.contains(id) && !despawner.contains(id));
            blockers.extend(
                lost.filter_map(|id| Some((by, despawner.state().roster().occupant(id.key())?))),
            );
        }
        if blockers.is_empty() {
            return Ok(false);
        }
        let mut fresh = Fresh::new(sides);
        let mut maps = [IdMap::new(), IdMap::new()];
        for (by, id) in blockers {
            maps[by].insert(id, fresh.instead_of(id)?);
        }
        for (by, map) in maps.into_iter().enumerate() {
            sides[1 + by] = renumber(self.registry, &sides[1 + by], &map, &sides[0])?;
            let side = sides[1 + by].clone();
            sides[0].state_mut().skip_ids_of(side.state());
            renumbered[by].extend(map);
        }
        Ok(true)
    }

    /// Asks about each reference that dangles through the merge. Tells whether a target is to stay.
    fn keeps_more(&mut self, [base, ours, theirs]: &[World; 3], merged: &World) -> Result<bool> {
        let count = self.kept.len();
        let disputed = self.conflicts.iter().filter_map(|(conflict, _)| conflict.despawned());
        let disputed = BTreeSet::from_iter(disputed.map(|(id, _)| id));
        for (by, despawner, other) in [(Side::Ours, ours, theirs), (Side::Theirs, theirs, ours)] {
            let worlds = [base, despawner, other];
            let mut targets = dangling(self.registry, worlds, merged)?;
            let mut asked = BTreeSet::new();
            // An entity with a conflict of its own does not come back with its parent.
            let mut returning = disputed.clone();
            // What is kept may refer to more that is lost. Following that here spares a round for
            // each link of a chain.
            while !targets.is_empty() {
                let mut owners = Vec::new();
                for (target, all) in targets {
                    asked.insert(target);
                    let references = all.into_iter().collect();
                    self.ask(FieldConflict::Dangling { target, by, references });
                    if let Some(kept) =
                        self.conflicts.pop_if(|(_, answer)| *answer == Some(by.other()))
                    {
                        self.kept.insert(target, kept);
                        owners.extend(unvisited_subtree(other, target, &mut returning));
                    }
                }
                targets = dangling_from(self.registry, worlds, merged, &owners)?;
                targets.retain(|target, _| !asked.contains(target) && !returning.contains(target));
            }
        }
        Ok(self.kept.len() > count)
    }
}

/// An entity and its descendants, but for the subtrees of those that have been visited.
fn unvisited_subtree(
    world: &World,
    root: EntityId,
    visited: &mut BTreeSet<EntityId>,
) -> Vec<EntityId> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        if visited.insert(id) {
            found.push(id);
            pending.extend(world.children(id));
        }
    }
    found
}
