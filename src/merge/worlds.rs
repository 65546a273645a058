//! The three-way merge of whole worlds, field by field.
//!
//! The caller's *resolver* answers each conflict. An answer may keep an entity that one side
//! despawned, and that may *displace* another entity to a new id, since an index holds only one
//! living entity. Either changes the input of the merge, so it runs in *rounds* until nothing more
//! changes. Answers are cached, and the resolver is asked about each conflict only once.
//!
//! The *sides*, ours and theirs, were both derived from the *base*. Arrays of three are ordered
//! base, ours, theirs, and arrays of two are ours, theirs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::conflict::{Choice, FieldConflict, FieldMergeError};
use super::dangling::DanglingSearch;
use super::identity::{resolve_clashes, share_spawns};
use super::late_types::decode_late_types;
use super::parts::unify_parts;
use super::prefabs::{MergedPrefabs, merge_recorded_overrides};
use super::renumber::{FreshIds, IdMap, renumber};
use super::versions::reconcile_versions;
use crate::change::{Conflict, Side, copy_values};
use crate::id::{EntityId, GuidPolicy, WORLD};
use crate::reflect::reserved::Displaced;
use crate::reflect::{
    Ancestor, EncodedSides, Registry, Result, UNSTATED_VERSION, Value, ValueMerge, invalid,
};
use crate::state::ComponentKey;
use crate::world::{Draft, World};

/// Implements [`Registry::merge_with`]. Fails with all conflicts that `resolve` left unanswered.
pub fn merge(
    registry: &Registry,
    base: &World,
    ours: &World,
    theirs: &World,
    mut resolve: impl FnMut(&FieldConflict) -> Option<Side>,
) -> Result<World, FieldMergeError> {
    let inputs = [base, ours, theirs].map(World::clone);
    let outcome =
        MergeOutcome::of(registry, inputs, &mut |conflict| Some(resolve(conflict)?.into()))?;
    let conflicts = outcome.unanswered();
    if !conflicts.is_empty() {
        return Err(FieldMergeError::Conflicts { conflicts });
    }
    Ok(outcome.world)
}

/// Answers a conflict, or returns `None` to leave it open. Only an id clash can be answered with
/// [`Choice::Both`].
type Resolver<'r> = dyn FnMut(&FieldConflict) -> Option<Choice> + 'r;
/// A conflict with the resolver's answer.
type AnsweredConflict = (FieldConflict, Option<Choice>);

/// A merged world, with the details that it takes to store its conflicts.
pub struct MergeOutcome {
    /// The result. In a conflict without an answer, our side has won.
    pub world: World,
    /// The conflicts, except those in prefabs.
    pub conflicts: Vec<AnsweredConflict>,
    /// The base, ours and theirs, as they were prepared: with the ids of the result, and with
    /// instances that have followed the merged prefabs.
    pub inputs: [World; 3],
    /// The entities that have a new id, because an answer has kept another entity at their index.
    pub displaced: Vec<Displaced>,
    /// The merge of each prefab that both sides have changed, with its name.
    pub prefabs: Vec<(String, MergeOutcome)>,
}

impl MergeOutcome {
    /// Merges `inputs`, which are the base, ours and theirs. An unanswered conflict is no error.
    pub fn of(registry: &Registry, mut inputs: [World; 3], resolve: &mut Resolver) -> Result<Self> {
        // First make the inputs comparable: a component name must have one version, an id must mean
        // the same entity on both sides, and instances must have followed the same prefabs.
        inputs[0] = inputs[0].under_policy_of(&inputs[1], &inputs[2]).map_err(invalid)?;
        let is_unique = inputs.iter().any(World::prefers_unique_ids);
        inputs.iter_mut().for_each(|world| world.prefer_unique_ids(is_unique));
        decode_late_types(registry, &mut inputs)?;
        reconcile_versions(&mut inputs)?;
        let given = inputs.clone();
        unify_parts(registry, &mut inputs, &given)?;
        let mut conflicts = Vec::new();
        let mut displaced = resolve_clashes(registry, &mut inputs, |id| {
            let conflict = FieldConflict::Structure(Conflict::IdClash { id });
            let answer = resolve(&conflict);
            conflicts.push((conflict, answer));
            answer.unwrap_or(Choice::Ours)
        })?;
        let given = inputs.clone();
        let mut prefabs = Vec::new();
        let merged_prefabs =
            MergedPrefabs::take_from(registry, &mut inputs, &mut |name, mut worlds| {
                worlds[0].prefer_unique_ids(is_unique);
                let resolve =
                    &mut |conflict: &FieldConflict| resolve(&in_prefab(name, conflict.clone()));
                let outcome = Self::of(registry, worlds, resolve)?;
                let world = outcome.world.clone();
                prefabs.push((name.to_owned(), outcome));
                Ok(world)
            })?;
        if merged_prefabs.is_some() {
            unify_parts(registry, &mut inputs, &given)?;
        }
        share_spawns(&mut inputs)?;
        merge_recorded_overrides(&mut inputs);

        let mut merger = FieldMerger {
            registry,
            resolve,
            answers: HashMap::new(),
            conflicts: Vec::new(),
            kept: BTreeMap::new(),
        };
        let mut draft = loop {
            let draft = merger.run_round(&inputs)?;
            let needs_another_round = merger.make_room_for_kept(&mut inputs, &mut displaced)?
                || merger.keep_referenced_entities(&inputs, &draft)?;
            if !needs_another_round {
                break draft;
            }
        };
        if let Some(merged_prefabs) = merged_prefabs {
            merged_prefabs.put_into(&mut draft);
        }
        conflicts.extend(merger.conflicts.into_iter().chain(merger.kept.into_values()));
        Ok(Self { world: draft.finish(), conflicts, inputs, displaced, prefabs })
    }

    /// The conflicts that have no answer, those in prefabs first.
    fn unanswered(&self) -> Vec<FieldConflict> {
        let mut all = Vec::new();
        for (name, outcome) in &self.prefabs {
            all.extend(outcome.unanswered().into_iter().map(|conflict| in_prefab(name, conflict)));
        }
        let own = self.conflicts.iter().filter(|(_, answer)| answer.is_none());
        all.extend(own.map(|(conflict, _)| conflict.clone()));
        all
    }
}

fn in_prefab(name: &str, conflict: FieldConflict) -> FieldConflict {
    FieldConflict::InPrefab { prefab: name.into(), conflict: conflict.into() }
}

/// The state that lasts from one round of a merge to the next.
struct FieldMerger<'a, 'r> {
    registry: &'a Registry,
    resolve: &'a mut Resolver<'r>,
    /// The resolver's answers in all rounds, by [`FieldConflict::cache_key`].
    answers: HashMap<String, Option<Choice>>,
    /// The conflicts of the current round.
    conflicts: Vec<AnsweredConflict>,
    /// The despawned entities that are kept because a value refers to them, each with its
    /// `Dangling` conflict. Later rounds do not find those conflicts again.
    kept: BTreeMap<EntityId, AnsweredConflict>,
}

impl FieldMerger<'_, '_> {
    /// Merges the three worlds once, with the answers so far.
    fn run_round(&mut self, inputs: &[World; 3]) -> Result<Draft> {
        let [base, ours, theirs] = inputs;
        let kept = BTreeSet::from_iter(self.kept.keys().copied());
        let is_seeded = matches!(ours.guid_policy(), GuidPolicy::Seeded(_));
        let is_drawn_by_both = |guid| is_seeded && base.find_guid(guid).is_none();
        let mut value_conflicts = Vec::new();
        self.conflicts.clear();
        let merged = World::merge_keeping(base, ours, theirs, &kept, &mut |conflict| {
            Some(match *conflict {
                // Our value stands in until the fields are merged below.
                Conflict::Component { .. } | Conflict::Resource { .. } => {
                    value_conflicts.push(conflict.clone());
                    Side::Ours
                }
                // The resolver has already chosen to keep this entity.
                Conflict::Despawned { id, by } if kept.contains(&id) => by.other(),
                // With a seeded GUID policy, both sides generate the same GUIDs for their new
                // entities. There is nothing to ask: the entity from their side gets another GUID.
                Conflict::DuplicateGuid { guid, .. } if is_drawn_by_both(guid) => Side::Ours,
                _ => self.ask(FieldConflict::Structure(conflict.clone())),
            })
        });
        let mut draft = merged.map_err(invalid)?.draft();
        for conflict in &value_conflicts {
            self.merge_fields(&mut draft, inputs, conflict)?;
        }
        Ok(draft)
    }

    /// Merges the fields of the component or resource that `conflict` is about, and puts the result
    /// into `draft`, which has our value so far.
    fn merge_fields(
        &mut self,
        draft: &mut Draft,
        inputs: &[World; 3],
        conflict: &Conflict,
    ) -> Result<()> {
        let registry = self.registry;
        let id = conflict.id();
        let owner = id.unwrap_or(WORLD);
        let mut values = [None, None, None];
        for (encoded, world) in values.iter_mut().zip(inputs) {
            if let Some(value) = conflict.value_in(world) {
                *encoded = registry.encode_value(owner, value.0)?;
            }
        }
        // A value of a transient type, which files leave out, has no encoding and no name, so our
        // value stands.
        let Some(any_value) = values.iter().flatten().next() else { return Ok(()) };
        let name = any_value.name();

        // Values of an unregistered name are not migrated, and may differ in their version. The
        // fields of another version than the sides' latest mean other things, so such a value
        // counts as absent.
        let versions = values[1..].iter().flatten().map(|value| value.version);
        let version = versions.max().unwrap_or(UNSTATED_VERSION);
        let bytes = values.each_ref().map(|value| match value {
            Some(value) if value.version == version => Some(&*value.bytes),
            _ => None,
        });
        let mut decide = |path: &str, fields: EncodedSides| {
            let [base, ours, theirs] = fields.map(|field| field.map(Value::decode));
            let component = name.into();
            self.ask(FieldConflict::Field { id, component, path: path.into(), base, ours, theirs })
        };

        // If the encoding leaves out a part of the value, rebuilding the value from merged bytes
        // would lose that part. One side's value has to be taken as it is.
        if let Some(entry) = registry.entry(name)
            && inputs[1..].iter().any(|side| registry.check_round_trip(side, owner, name).is_err())
        {
            if decide("", bytes) == Side::Theirs {
                let taken = [(owner, ComponentKey::Type(entry.component))];
                copy_values(inputs[2].state(), draft.state_mut(), &[], &taken);
            }
            return Ok(());
        }

        let base_is_outdated = values[0].is_some() && bytes[0].is_none();
        let ancestor = if base_is_outdated { Ancestor::Unknown } else { Ancestor::Known };
        let merge = ValueMerge::new(registry, name, ancestor);
        let cells = registry.cells(&inputs[1], owner, name)?;
        let merged = ValueMerge { cells, ..merge }.run(bytes, &mut decide);
        if merged.as_deref() == bytes[1] {
            return Ok(());
        }
        registry.put_value(draft, owner, name, merged.as_deref().map(|bytes| (version, bytes)))
    }

    /// Records a conflict and returns its winner: the resolver's answer, or else our side.
    fn ask(&mut self, conflict: FieldConflict) -> Side {
        let cached = self.answers.entry(conflict.cache_key());
        let answer = *cached.or_insert_with(|| (self.resolve)(&conflict));
        self.conflicts.push((conflict, answer));
        if answer == Some(Choice::Theirs) { Side::Theirs } else { Side::Ours }
    }

    /// Frees the index of each despawned entity that an answer keeps. If the side that despawned
    /// the entity has reused its index, the new occupant gets another id.
    ///
    /// Updates `inputs` and `displaced`, and returns whether any entity was displaced.
    fn make_room_for_kept(
        &self,
        inputs: &mut [World; 3],
        displaced: &mut Vec<Displaced>,
    ) -> Result<bool> {
        let [base, sides @ ..] = &*inputs;
        // Pairs of a side (0 for ours, 1 for theirs) and an entity of that side that is in the way.
        let mut blockers = BTreeSet::new();
        let mut seen = [BTreeSet::new(), BTreeSet::new()];
        for (conflict, answer) in self.conflicts.iter().chain(self.kept.values()) {
            let Some((root, by)) = conflict.despawned() else { continue };
            if *answer != Some(by.other().into()) {
                continue;
            }
            // `side` has despawned the entity, and `1 - side` still has it.
            let side = usize::from(by == Side::Theirs);
            // The descendants that were despawned with the entity come back with it.
            for id in unseen_subtree(&sides[1 - side], root, &mut seen[side]) {
                if base.contains(id) && !sides[side].contains(id) {
                    let occupant = sides[side].state().roster().occupant(id.key());
                    blockers.extend(occupant.map(|blocker| (side, blocker)));
                }
            }
        }
        if blockers.is_empty() {
            return Ok(false);
        }

        let mut fresh = FreshIds::new(inputs);
        let mut new_ids = [IdMap::new(), IdMap::new()];
        for (side, id) in blockers {
            new_ids[side].insert(id, fresh.instead_of(id)?);
        }
        let [base, sides @ ..] = inputs;
        for (side, ids) in new_ids.into_iter().enumerate() {
            sides[side] = renumber(self.registry, &sides[side], &ids, base)?;
            base.state_mut().skip_ids_of(sides[side].state());
            let is_ours = side == 0;
            displaced.extend(ids.into_iter().map(|(before, after)| Displaced {
                is_ours,
                before,
                after,
            }));
        }
        Ok(true)
    }

    /// Raises a `Dangling` conflict for each despawned entity that `merged` still refers to.
    /// Returns whether an answer has added an entity to `self.kept`.
    fn keep_referenced_entities(&mut self, inputs: &[World; 3], merged: &World) -> Result<bool> {
        let [base, ours, theirs] = inputs;
        let registry = self.registry;
        let kept_before = self.kept.len();
        let despawns = self.conflicts.iter().filter_map(|(conflict, _)| conflict.despawned());
        let disputed = BTreeSet::from_iter(despawns.map(|(id, _)| id));
        for (by, despawner, keeper) in [(Side::Ours, ours, theirs), (Side::Theirs, theirs, ours)] {
            let search = DanglingSearch { registry, base, despawner, keeper, merged };
            let mut targets = search.in_merged()?;
            let mut asked = BTreeSet::new();
            // An entity with a conflict of its own does not come back with its parent, so it
            // counts as seen from the start.
            let mut seen = disputed.clone();
            // A kept entity may refer to further despawned entities. Following those references
            // here saves a whole round for each link of such a chain.
            while !targets.is_empty() {
                let mut restored = Vec::new();
                for (target, references) in targets {
                    asked.insert(target);
                    let references = references.into_iter().collect();
                    self.ask(FieldConflict::Dangling { target, by, references });
                    // Only an explicit answer keeps the entity. Its conflict then moves to `kept`.
                    let keeps_target =
                        |(_, answer): &mut (_, _)| *answer == Some(by.other().into());
                    if let Some(conflict) = self.conflicts.pop_if(keeps_target) {
                        self.kept.insert(target, conflict);
                        restored.extend(unseen_subtree(keeper, target, &mut seen));
                    }
                }
                targets = search.in_restored(&restored)?;
                targets.retain(|target, _| !asked.contains(target) && !seen.contains(target));
            }
        }
        Ok(self.kept.len() > kept_before)
    }
}

/// Returns `root` and its descendants, and adds them to `seen`. An entity that is already in `seen`
/// is skipped, together with its subtree.
fn unseen_subtree(world: &World, root: EntityId, seen: &mut BTreeSet<EntityId>) -> Vec<EntityId> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            found.push(id);
            pending.extend(world.children(id));
        }
    }
    found
}
