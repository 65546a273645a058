//! The merge of an old prefab, an instance and the new prefab. In a conflict the instance wins.

use std::collections::BTreeSet;

use super::template::{PartIds, Piece, Role, Template, own_values, put_merged, with_dead_ids};
use crate::change::Side;
use crate::id::EntityId;
use crate::merge::{Ancestor, merge_value};
use crate::reflect::cbor::same;
use crate::reflect::{Registry, Result, UNSTATED_VERSION, invalid};
use crate::scene::{Keep, Part};
use crate::state::EncodedValue;
use crate::world::{Draft, World};

/// What has changed in a prefab. It is worked out once for all instances.
pub struct Update<'a> {
    registry: &'a Registry,
    old: &'a Template,
    new: &'a Template,
    added: Vec<Role>,
    /// Children first.
    removed: Vec<Role>,
    moved: Vec<Role>,
    /// Those whose children differ.
    parents: Vec<Role>,
    pieces: Vec<(Role, &'a str, [Option<&'a Piece>; 2])>,
}

impl<'a> Update<'a> {
    pub fn new(registry: &'a Registry, old: &'a Template, new: &'a Template) -> Self {
        let removed =
            old.order.iter().rev().filter(|role| !new.nodes.contains_key(role)).copied().collect();
        let (added, moved, parents, pieces) = Default::default();
        let mut update = Self { registry, old, new, added, removed, moved, parents, pieces };
        for &role in &new.order {
            let nodes = [old.nodes.get(&role), new.nodes.get(&role)];
            let [Some(before), Some(after)] = nodes else {
                update.added.push(role);
                update.parents.push(role);
                let pieces = new.nodes[&role].pieces.iter();
                update.pieces.extend(pieces.map(|it| (role, it.encoded.name(), [None, Some(it)])));
                continue;
            };
            update.moved.extend((before.parent != after.parent).then_some(role));
            update.parents.extend((before.children != after.children).then_some(role));
            for name in BTreeSet::from_iter(
                before.pieces.iter().chain(&after.pieces).map(|it| it.encoded.name()),
            ) {
                let pieces = [before.piece(name), after.piece(name)];
                let [before, after] = pieces.map(|it| it.map(|it| (&it.encoded, &it.targets)));
                if before != after {
                    update.pieces.push((role, name, pieces));
                }
            }
        }
        update
    }

    pub fn apply(&self, draft: &mut Draft, root: EntityId) -> Result<()> {
        let (old, new, mut cast) = (self.old, self.new, self.old.cast(draft, root));
        let is_as_it_was = |role: &&Role| {
            old.nodes.get(role).is_none_or(|it| is_in_order(draft, &cast, **role, &it.children))
        };
        let parents = Vec::from_iter(self.parents.iter().filter(is_as_it_was));

        // A merge may have brought a part in before the version that has it.
        let early = if self.added.is_empty() { PartIds::new() } else { new.cast(draft, root) };
        for &role in &self.added {
            match early.get(&role) {
                Some(&id) => _ = cast.insert(role, id),
                None => new.spawn(draft, &mut cast, role)?,
            }
        }
        for role in &self.moved {
            let [was, is] = [old, new].map(|it| cast.get(&it.nodes[role].parent).copied());
            if let (Some(&id), Some(parent)) = (cast.get(role), is)
                && draft.parent(id) == was
            {
                // The moves of the instance may have made that a cycle.
                _ = draft.attach(id, parent, Keep::Local);
            }
        }
        for &(role, name, pieces) in &self.pieces {
            cast.get(&role).map_or(Ok(()), |&id| self.merge(draft, (id, &cast), name, pieces))?;
        }
        for role in &self.removed {
            let Some(&id) = cast.get(role) else { continue };
            // One that the instance has changed, moved or given a child stays, as its own.
            let is_in_place = draft.parent(id) == cast.get(&old.nodes[role].parent).copied();
            if is_in_place
                && draft.children(id).next().is_none()
                && self.has_old_values(draft, &cast, role)?
            {
                draft.despawn(id).map_err(invalid)?;
                cast.remove(role);
            } else {
                draft.remove_all::<(Part,)>(id).map_err(invalid)?;
            }
        }
        parents
            .into_iter()
            .for_each(|role| arrange(draft, &cast, *role, &new.nodes[role].children));
        Ok(())
    }

    fn merge(
        &self,
        draft: &mut Draft,
        place: (EntityId, &PartIds),
        name: &str,
        [old, new]: [Option<&Piece>; 2],
    ) -> Result<()> {
        let (registry, (id, cast)) = (self.registry, place);
        let is_untouched = old.map_or_else(
            || registry.encodable(draft, id, name).is_none(),
            |it| it.is_plainly_in(draft, id),
        );
        if is_untouched {
            return match new {
                Some(new) => self.new.put(registry, draft, place, new),
                None => registry.put_value(draft, id, name, None),
            };
        }
        let own = registry.value(draft, id, name)?.map(|it| with_dead_ids(draft, it));
        let version =
            new.map(|it| &it.encoded).or(own.as_ref()).map_or(UNSTATED_VERSION, |it| it.version);
        let bytes =
            [old.map(|it| self.old.bytes(it, cast)), new.map(|it| self.new.bytes(it, cast))];
        let sides = [bytes[0].as_deref(), own.as_ref().map(|it| &*it.bytes), bytes[1].as_deref()];
        let merged = merge_value(registry, name, Ancestor::Known, sides, &mut |_, _| Side::Ours);
        if merged.as_deref() == sides[1] {
            return Ok(());
        }
        put_merged(registry, draft, (id, name), version, merged)
    }

    fn has_old_values(&self, world: &World, cast: &PartIds, role: &Role) -> Result<bool> {
        let (values, pieces) =
            (own_values(self.registry, world, cast[role])?, &self.old.nodes[role].pieces);
        let is_same = |(value, piece): (&EncodedValue, &Piece)| {
            value.name == piece.encoded.name
                && same(Some(&value.bytes), Some(&self.old.bytes(piece, cast)))
        };
        Ok(values.len() == pieces.len() && values.iter().zip(pieces).all(is_same))
    }
}

/// Whether those of these parts that are children of `parent` come in this order.
pub fn is_in_order(world: &World, cast: &PartIds, parent: Role, children: &[Role]) -> bool {
    cast.get(&parent).is_some_and(|&parent| {
        let ids = children.iter().filter_map(|role| cast.get(role).copied());
        let mut actual = world.children(parent);
        ids.filter(|&id| world.parent(id) == Some(parent)).all(|id| actual.any(|it| it == id))
    })
}

/// Gives them that order.
pub fn arrange(draft: &mut Draft, cast: &PartIds, parent: Role, children: &[Role]) {
    if let Some(&parent_id) =
        cast.get(&parent).filter(|_| !is_in_order(draft, cast, parent, children))
    {
        draft.reorder_children(
            parent_id,
            children.iter().filter_map(|role| cast.get(role).copied()),
        );
    }
}
