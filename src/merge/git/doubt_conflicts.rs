//! Turns each [`Doubt`] into an open conflict.
//!
//! It has three answers. The entity is as our side has it, without their *links* to it (references
//! and children); or the reverse; or it is one entity after all, and everything is merged. Until
//! then the file has our entity, and their references lead to a *placeholder* id that is not alive.
//!
//! Arrays of two are ordered ours, theirs. A *holder* is a component or a resource, as its owner
//! and its name.

use std::collections::{BTreeMap, BTreeSet};

use super::doubts::{Doubt, UNPROVEN, find_doubts, has_other_guid};
use crate::id::{EntityId, Group, WORLD};
use crate::merge::open::{OpenMerge, apply, change};
use crate::reflect::reserved::{Instead, Settlement, StoredConflict};
use crate::reflect::{Registry, Result, Subject, inspect_components};
use crate::state::EncodedValue;
use crate::world::World;

/// To put a field back as the winner has it, a conflict stores the winner's whole value. A value
/// that refers to more doubted entities than this would be stored too often, so its references just
/// die.
const MAX_STORED_COPIES: usize = 8;

type Holder<'a> = (EntityId, &'a str);

/// Adds a conflict for each doubt to `merge`, and gives it its provisional answer.
pub fn add_doubts(registry: &Registry, merge: &mut OpenMerge) -> Result<()> {
    let OpenMerge { draft, conflicts, outcome } = merge;
    let doubts = find_doubts(registry, &outcome.inputs)?;
    let placeholders =
        BTreeMap::from_iter(doubts.keys().map(|&id| (id, EntityId::unique(Group::default()))));
    let mut targets = [BTreeMap::<Holder, BTreeSet<EntityId>>::new(), BTreeMap::new()];
    for (side, targets) in targets.iter_mut().enumerate() {
        for (&id, doubt) in &doubts {
            doubt
                .holders(side)
                .for_each(|holder| _ = targets.entry(holder).or_default().insert(id));
        }
    }

    let [_, ours, theirs] = &outcome.inputs;
    let mut theirs = theirs.draft();
    for world in [&mut *draft, &mut theirs] {
        for (&(owner, name), ids) in &targets[1] {
            let Some(value) = registry.value(world, owner, name)? else { continue };
            let bytes = value.with_ids(|id| if ids.contains(&id) { placeholders[&id] } else { id });
            registry.put_value(world, owner, name, Some((value.version, &bytes)))?;
        }
    }
    let merged = draft.snapshot();
    // All moves are one edit, so that no cycle arises halfway through them.
    let mut moves = Vec::new();
    for (&id, doubt) in &doubts {
        for edit in edits_between(registry, [&merged, ours], id)? {
            match edit {
                Settlement::Parents(parents) => moves.extend(parents),
                edit => apply(registry, draft, edit)?,
            }
        }
        moves.extend(doubt.children[1].iter().map(|&child| (child, ours.parent(child))));
    }
    apply(registry, draft, Settlement::Parents(moves))?;

    let answers = Answers { registry, sides: [ours, &theirs], merged: &merged, targets };
    for (&id, doubt) in &doubts {
        conflicts.push(answers.conflict(id, doubt, placeholders[&id])?);
    }
    Ok(())
}

/// Works out the edits that lead from the provisional answer to each final one.
struct Answers<'a> {
    registry: &'a Registry,
    /// Their side has the placeholders, and so has `merged`.
    sides: [&'a World; 2],
    /// The world if each doubt is one entity.
    merged: &'a World,
    /// For each side, the doubted entities that it has referred to in each holder.
    targets: [BTreeMap<Holder<'a>, BTreeSet<EntityId>>; 2],
}

impl Answers<'_> {
    fn conflict(
        &self,
        id: EntityId,
        doubt: &Doubt,
        placeholder: EntityId,
    ) -> Result<StoredConflict> {
        let [ours, theirs] = self.sides;
        // The edits that make the entity as `world` has it, with their links.
        let with_their_links = |world: &World| -> Result<Vec<Settlement>> {
            let mut edits = edits_between(self.registry, [ours, world], id)?;
            if !doubt.children[1].is_empty() {
                let children = doubt.children[1].iter().map(|&child| (child, Some(id)));
                edits.push(Settlement::Parents(children.collect()));
                edits
                    .push(Settlement::Order { parent: id, children: world.children(id).collect() });
            }
            if !doubt.references[1].is_empty() {
                edits.push(Settlement::Renumber(vec![(placeholder, id)]));
            }
            Ok(edits)
        };
        let mut for_theirs = self.severing(doubt, 0, id)?;
        if !doubt.children[0].is_empty() {
            let children = doubt.children[0].iter().map(|&child| (child, theirs.parent(child)));
            for_theirs.push(Settlement::Parents(children.collect()));
        }
        for_theirs.extend(with_their_links(theirs)?);

        let remark = match has_other_guid(self.sides, id) {
            true => ". Its GUIDs differ, so the sides seem to mean different entities",
            false => UNPROVEN,
        };
        Ok(StoredConflict {
            conflict: format!("{}{remark}", doubt.describe(id)),
            ours: self.severing(doubt, 1, placeholder)?,
            theirs: for_theirs,
            both: Some(with_their_links(self.merged)?),
            ..StoredConflict::default()
        })
    }

    /// The edits that take back the references which the side `loser` has made, and which now lead
    /// to `target`.
    fn severing(&self, doubt: &Doubt, loser: usize, target: EntityId) -> Result<Vec<Settlement>> {
        let winner = self.sides[1 - loser];
        let mut edits = Vec::new();
        for holder @ (owner, name) in BTreeSet::from_iter(doubt.holders(loser)) {
            let mut instead = None;
            if Subject::of(owner).exists(winner)
                && self.targets[loser][&holder].len() <= MAX_STORED_COPIES
                && let Some(version) = self.registry.version(self.merged, owner, name)
            {
                let value = self.registry.value(winner, owner, name)?.map(|value| value.value());
                instead = Some(Instead { value, version });
            }
            // A placeholder is dead already.
            if instead.is_some() || loser == 0 {
                edits.push(Settlement::Sever { owner, component: name.into(), target, instead });
            }
        }
        Ok(edits)
    }
}

impl Doubt {
    /// The holder of each reference that a side has made.
    fn holders(&self, side: usize) -> impl Iterator<Item = Holder<'_>> {
        self.references[side].iter().map(|field| (field.id.unwrap_or(WORLD), &*field.component))
    }

    fn describe(&self, id: EntityId) -> String {
        let (linker, changer, side) = match self.is_changed {
            [true, true] => return format!("both sides changed entity {id}"),
            [true, false] => ("theirs", "our", 1),
            _ => ("ours", "their", 0),
        };
        let references =
            self.references[side].iter().map(|field| format!("refers to it in {field}"));
        let children = self.children[side].iter().map(|child| format!("gave it the child {child}"));
        let links = Vec::from_iter(references.chain(children)).join(", and ");
        format!("{changer} side changed entity {id}, and {linker} {links}")
    }
}

/// The edits that give the entity `id` of one world the components, parent and GUID of another.
fn edits_between(
    registry: &Registry,
    [from, to]: [&World; 2],
    id: EntityId,
) -> Result<Vec<Settlement>> {
    let values = [inspect_components(registry, from, id)?, inspect_components(registry, to, id)?];
    let mut edits = Vec::new();
    for name in BTreeSet::from_iter(values.iter().flatten().map(EncodedValue::name)) {
        let [old, new] = values.each_ref().map(|all| all.iter().find(|value| value.name() == name));
        edits.extend(change(id, old, new));
    }
    if from.parent(id) != to.parent(id) {
        edits.push(Settlement::Parents(vec![(id, to.parent(id))]));
    }
    if from.guid(id) != to.guid(id) {
        edits.push(Settlement::Guids(vec![(id, to.guid(id))]));
    }
    Ok(edits)
}
