//! Merges worlds, and stores the conflicts in the result.
//!
//! The two sides are "ours" and "theirs", and the *base* is their common ancestor. The *owner* of a
//! value is its entity, or `WORLD` for a resource.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use super::renames::RenameConflicts;
use super::settle::within;
use crate::change::{Conflict, Side};
use crate::id::{EntityId, Key, WORLD};
use crate::merge::conflict::Choice;
use crate::merge::conflict::FieldConflict::{self, Structure};
use crate::merge::worlds::MergeOutcome;
use crate::reflect::reserved::{Displaced, Renumberings, Settlement, StoredConflict, Unsettled};
use crate::reflect::{Registry, Result, invalid};
use crate::world::{Draft, World};

/// See [`Registry::merge_leaving_conflicts`].
pub fn merge_leaving_conflicts(registry: &Registry, inputs: [World; 3]) -> Result<World> {
    let OpenMerge { mut draft, conflicts, .. } = OpenMerge::of(registry, inputs, None, &|_, _| "")?;
    add_conflicts(&mut draft, conflicts);
    Ok(draft.finish())
}

/// Numbers `conflicts`, and adds them to those that are open in `draft`. Returns their numbers.
pub fn add_conflicts(draft: &mut Draft, conflicts: Vec<StoredConflict>) -> BTreeSet<usize> {
    let Unsettled(mut open) = draft.remove_resource().unwrap_or_default();
    let mut number = open.iter().map(|stored| stored.number).max().unwrap_or(0);
    let mut numbers = BTreeSet::new();
    for stored in conflicts {
        // The highest number so far came from a file, and may be anything.
        number = number.saturating_add(1);
        numbers.insert(number);
        open.push(StoredConflict { number, ..stored });
    }
    if !open.is_empty() {
        draft.set_resource(Unsettled(open));
    }
    numbers
}

/// Gives a remark to append to the description of a conflict over the despawn of an entity, given
/// the three worlds.
type Remark<'a> = &'a dyn Fn(&[World; 3], EntityId) -> &'static str;

/// A merged world with provisional answers, and the conflicts that are yet to be stored in it.
pub struct OpenMerge {
    pub draft: Draft,
    pub conflicts: Vec<StoredConflict>,
    pub outcome: MergeOutcome,
}

impl OpenMerge {
    /// Merges the base, ours and theirs. If there is a `winner`, it is the answer to every conflict
    /// that the merge itself raises, and only conflicts over renamed components are left.
    pub fn of(
        registry: &Registry,
        mut inputs: [World; 3],
        winner: Option<Side>,
        remark: Remark,
    ) -> Result<Self> {
        // Our side may have conflicts, and they stay open. Git combines three merge bases by
        // merging twice, and if the second merge were refused, git would take our file for its
        // result.
        if inputs[2].resource::<Unsettled>().is_some() {
            let cause = "their side still has conflicts: settle them with `stillframe resolve`";
            return Err(invalid(cause));
        }
        for world in inputs.iter_mut().filter(|world| world.resource::<Renumberings>().is_some()) {
            *world = world.edit(|draft| _ = draft.remove_resource::<Renumberings>());
        }
        let answer = |conflict: &_| winner.map_or_else(|| lossless_answer(conflict), Choice::from);
        let outcome = MergeOutcome::of(registry, inputs, &mut |conflict| Some(answer(conflict)))?;
        let mut draft = outcome.world.draft();
        let mut collector = Collector { registry, is_decided: winner.is_some(), conflicts: vec![] };
        collector.collect(&mut draft, &outcome, &[], remark)?;
        Ok(Self { draft, conflicts: collector.conflicts, outcome })
    }
}

/// The provisional answer to a conflict: one that keeps each value and each entity, and otherwise
/// our side. Switching to another answer then takes only a small edit.
fn lossless_answer(conflict: &FieldConflict) -> Choice {
    match conflict.innermost() {
        FieldConflict::Field { ours: None, .. } => Choice::Theirs,
        Structure(Conflict::IdClash { .. }) => Choice::Both,
        conflict => conflict.despawned().map_or(Side::Ours, |(_, by)| by.other()).into(),
    }
}

/// Gathers the conflicts of a merge, and of the merges of its prefabs.
struct Collector<'a> {
    registry: &'a Registry,
    /// Whether the conflicts that the merge has raised have their final answers.
    is_decided: bool,
    conflicts: Vec<StoredConflict>,
}

impl Collector<'_> {
    /// `outcome` is the merge of `level` itself, or of the prefab in it that `prefab` names.
    fn collect(
        &mut self,
        level: &mut Draft,
        outcome: &MergeOutcome,
        prefab: &[String],
        remark: Remark,
    ) -> Result<()> {
        for (name, inner) in &outcome.prefabs {
            self.collect(level, inner, &[prefab, std::slice::from_ref(name)].concat(), &|_, _| "")?;
        }
        let renames = RenameConflicts::find(self.registry, &outcome.inputs)?;
        let mut found = Vec::new();
        if !self.is_decided {
            let despawns =
                outcome.conflicts.iter().filter_map(|(conflict, _)| conflict.despawned());
            let disputed = despawns.map(|(id, _)| id).collect();
            let displaced = outcome.displaced.iter().map(|moved| (moved.before.key(), *moved));
            let describer = Describer {
                registry: self.registry,
                outcome,
                disputed,
                displaced: displaced.collect(),
                remark,
            };
            for (conflict, _) in
                outcome.conflicts.iter().filter(|(conflict, _)| !renames.covers(conflict))
            {
                found.push(describer.stored(conflict)?);
            }
        }
        if !renames.is_empty() {
            let registry = self.registry;
            within(registry, level, prefab, &mut |draft| renames.keep_new_names(registry, draft))?;
            found.extend(renames.into_conflicts());
        }

        let place =
            String::from_iter(prefab.iter().map(|name| format!("in the prefab {name:?}, ")));
        self.conflicts.extend(found.into_iter().map(|stored| StoredConflict {
            conflict: format!("{place}{}", stored.conflict),
            prefab: prefab.into(),
            ..stored
        }));
        Ok(())
    }
}

/// Turns the conflicts of one merge, which have their [`lossless_answer`], into stored ones.
struct Describer<'a> {
    registry: &'a Registry,
    outcome: &'a MergeOutcome,
    /// Every entity whose despawn is a conflict.
    disputed: BTreeSet<EntityId>,
    /// The entities that have a new id, by the index that they had.
    displaced: BTreeMap<Key, Displaced>,
    remark: Remark<'a>,
}

impl Describer<'_> {
    fn stored(&self, conflict: &FieldConflict) -> Result<StoredConflict> {
        let mut stored = StoredConflict { conflict: conflict.to_string(), ..Default::default() };
        let edits = if let Some((root, by)) = conflict.despawned() {
            stored.conflict += (self.remark)(&self.outcome.inputs, root);
            // What the despawning side has since spawned at these indexes gets its id back.
            let ids = self.despawned_with(root, by);
            stored.displaced =
                ids.iter().filter_map(|id| self.displaced.get(&id.key())).copied().collect();
            let back = |moved: &Displaced| Settlement::Renumber(vec![(moved.after, moved.before)]);
            [Settlement::Despawn(ids)]
                .into_iter()
                .chain(stored.displaced.iter().map(back))
                .collect()
        } else if let Structure(Conflict::IdClash { id }) = *conflict
            && let Some(&moved @ Displaced { before, after, .. }) = self.displaced.get(&id.key())
        {
            // The references to the loser end up with the provisional id, which is then dead.
            let swap = Settlement::Renumber(vec![(id, after), (after, before)]);
            return Ok(StoredConflict {
                ours: vec![Settlement::Despawn(vec![after])],
                theirs: vec![Settlement::Despawn(vec![id]), swap],
                both: Some(Vec::new()),
                displaced: vec![moved],
                ..stored
            });
        } else {
            vec![self.edit_for_other_side(conflict)?]
        };
        Ok(match lossless_answer(conflict) {
            Choice::Theirs => StoredConflict { ours: edits, ..stored },
            _ => StoredConflict { theirs: edits, ..stored },
        })
    }

    /// `root`, and the descendants that the side `by` has despawned with it, except for those that
    /// have a conflict of their own.
    fn despawned_with(&self, root: EntityId, by: Side) -> Vec<EntityId> {
        let [base, ours, theirs] = &self.outcome.inputs;
        let despawner = if by == Side::Ours { ours } else { theirs };
        let goes_too = |id: &EntityId| !despawner.contains(*id) && !self.disputed.contains(id);
        // This walks the subtree breadth first.
        let mut ids = vec![root];
        let mut next = 0;
        while let Some(&parent) = ids.get(next) {
            ids.extend(base.children(parent).filter(goes_too));
            next += 1;
        }
        ids
    }

    /// The edit that gives `ids` the parents that they have on their side. If that forms a cycle
    /// with our moves, the entities of the cycle get their side's parents too.
    fn their_parents(&self, ids: &[EntityId]) -> Settlement {
        let MergeOutcome { world, inputs: [_, _, theirs], .. } = self.outcome;
        let mut parents = BTreeMap::from_iter(ids.iter().map(|&id| (id, theirs.parent(id))));
        let mut pending = ids.to_vec();
        while let Some(start) = pending.pop() {
            let parent_of = |id| parents.get(&id).copied().unwrap_or_else(|| world.parent(id));
            let mut seen = BTreeSet::new();
            let above = successors(parent_of(start), |&id| parent_of(id));
            let above = Vec::from_iter(above.take_while(|&id| seen.insert(id)));
            if seen.contains(&start) {
                for id in above {
                    pending.extend(parents.insert(id, theirs.parent(id)).is_none().then_some(id));
                }
            }
        }
        Settlement::Parents(parents.into_iter().collect())
    }

    /// The edit that switches a conflict over a field, a GUID or the hierarchy to the other side.
    fn edit_for_other_side(&self, conflict: &FieldConflict) -> Result<Settlement> {
        let [_, _, theirs] = &self.outcome.inputs;
        Ok(match conflict.clone() {
            FieldConflict::Field { id, component, path: field, ours, theirs, .. } => {
                let owner = id.unwrap_or(WORLD);
                let version = self.registry.version(&self.outcome.world, owner, &component);
                match ours.and(theirs) {
                    Some(value) => Settlement::Set { owner, component, field, value, version },
                    // The world has the field from the side that kept it. The other side removed
                    // it.
                    None => Settlement::Remove { owner, component, field, version },
                }
            }
            // In the remaining conflicts the world has our side, so the edit switches to theirs.
            Structure(Conflict::Guid { id }) => Settlement::Guids(vec![(id, theirs.guid(id))]),
            Structure(Conflict::DuplicateGuid { guid, ours, theirs }) => {
                Settlement::Guids(vec![(ours, None), (theirs, Some(guid))])
            }
            Structure(Conflict::Parent { id }) => self.their_parents(&[id]),
            Structure(Conflict::Cycle { ids }) => self.their_parents(&ids),
            Structure(Conflict::Order { id }) => {
                Settlement::Order { parent: id, children: theirs.children(id).collect() }
            }
            _ => return Err(invalid(format!("this conflict cannot be left open: {conflict}"))),
        })
    }
}
