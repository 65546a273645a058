//! Where an instance differs from its prefab, and taking that back.

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Display};

use super::follow::{arrange, is_in_order};
use super::template::{PartIds, Role, Template, own_values, put_merged};
use crate::change::Side;
use crate::id::EntityId;
use crate::merge::{Ancestor, EncodedSides, merge_value};
use crate::reflect::path::locate;
use crate::reflect::{FieldDifference, FileErrorKind, Registry, Result, UNSTATED_VERSION, Value};
use crate::scene::{Instance, Keep};
use crate::world::{Draft, World};

/// One way in which an instance differs from its prefab.
///
/// ```
/// use stillframe::{Draft, Override};
///
/// # let registry = stillframe::Registry::new();
/// let (mut tree, mut level) = (Draft::new(), Draft::new());
/// tree.spawn(());
/// registry.set_prefab(&mut level, "tree", &tree)?;
/// let oak = registry.instantiate(&mut level, "tree")?;
/// let nest = level.spawn_child(oak, ())?;
/// let all = registry.overrides(&level, oak)?;
/// assert!(matches!(all[..], [Override::Added { id, .. }] if id == nest));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Override {
    /// A field or a whole component. `before` is the prefab's, and `after` the instance's. A list
    /// is one field.
    Field(FieldDifference),
    /// The instance has an entity of its own, perhaps with descendants. Reverting despawns those.
    #[non_exhaustive]
    Added {
        /// The entity.
        id: EntityId,
    },
    /// An entity of the prefab was despawned or has left. Reverting spawns it and its descendants
    /// anew.
    #[non_exhaustive]
    Removed {
        /// Its id in the prefab.
        original: EntityId,
        /// The entity that would be its parent.
        parent: EntityId,
    },
    /// An entity has another parent.
    #[non_exhaustive]
    Moved {
        /// The entity.
        id: EntityId,
    },
    /// The children of an entity come in another order.
    #[non_exhaustive]
    Reordered {
        /// The parent.
        id: EntityId,
    },
}

impl Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(difference) => difference.fmt(f),
            Self::Added { id } => write!(f, "{id} is added"),
            Self::Removed { original, parent } => {
                write!(f, "{parent} lacks the prefab's {original}")
            }
            Self::Moved { id } => write!(f, "{id} has another parent"),
            Self::Reordered { id } => write!(f, "{id} has its children in another order"),
        }
    }
}

/// See [`Registry::overrides`].
pub fn overrides(registry: &Registry, world: &World, root: EntityId) -> Result<Vec<Override>> {
    let mut all = Vec::new();
    revert(registry, &mut world.draft(), root, |it| {
        all.push(it.clone());
        false
    })?;
    Ok(all)
}

/// See [`Registry::revert`].
pub fn revert(
    registry: &Registry,
    draft: &mut Draft,
    root: EntityId,
    mut choose: impl FnMut(&Override) -> bool,
) -> Result<usize> {
    let lacking =
        || FileErrorKind::Missing.because("it is not the root of an instance").in_entity(root);
    let template =
        &Template::followed_by(registry, draft, draft.get::<Instance>(root).ok_or_else(lacking)?)?;
    let (cast, mut count) = (template.cast(draft, root), 0);
    let choose = &mut |it: &Override| {
        let is_chosen = choose(it);
        count += usize::from(is_chosen);
        is_chosen
    };
    draft.try_edit(|draft| Reverter { registry, template, cast, choose }.run(draft))?;
    Ok(count)
}

struct Reverter<'a> {
    registry: &'a Registry,
    template: &'a Template,
    cast: PartIds,
    choose: &'a mut dyn FnMut(&Override) -> bool,
}

impl Reverter<'_> {
    fn run(mut self, draft: &mut Draft) -> Result<()> {
        let (template, before) = (self.template, draft.snapshot());
        let was_in_order =
            |role: &&Role| is_in_order(&before, &self.cast, **role, &template.nodes[role].children);
        let in_order = BTreeSet::from_iter(template.order.iter().filter(was_in_order).copied());
        let restored = self.parts(draft)?;
        self.additions(draft);
        for &role in &template.order {
            let (Some(&id), node) = (self.cast.get(&role), &template.nodes[&role]) else {
                continue;
            };
            if restored.contains(&role) {
                node.pieces
                    .iter()
                    .try_for_each(|it| template.put(self.registry, draft, (id, &self.cast), it))?;
            } else {
                self.fields(draft, role, id)?;
            }
            if restored.contains(&role)
                || in_order.contains(&role)
                || (self.choose)(&Override::Reordered { id })
            {
                arrange(draft, &self.cast, role, &node.children);
            }
        }
        Ok(())
    }

    /// Brings parts back, and to their parents. Returns those that it has spawned.
    fn parts(&mut self, draft: &mut Draft) -> Result<BTreeSet<Role>> {
        let mut restored = BTreeSet::new();
        for &role in &self.template.order {
            let node = &self.template.nodes[&role];
            let Some((original, _)) = node.original else { continue };
            let Some(&parent) = self.cast.get(&node.parent) else { continue };
            match self.cast.get(&role) {
                None if restored.contains(&node.parent)
                    || (self.choose)(&Override::Removed { original, parent }) =>
                {
                    self.template.spawn(draft, &mut self.cast, role)?;
                    restored.insert(role);
                }
                Some(&id)
                    if draft.parent(id) != Some(parent)
                        && (self.choose)(&Override::Moved { id }) =>
                {
                    // Another move, which is not reverted, may make that a cycle.
                    _ = draft.attach(id, parent, Keep::Local);
                }
                _ => {}
            }
        }
        Ok(restored)
    }

    fn additions(&mut self, draft: &mut Draft) {
        let parts = HashSet::<_>::from_iter(self.cast.values().copied());
        let is_added = |id: &EntityId| {
            !parts.contains(id) && draft.parent(*id).is_some_and(|it| parts.contains(&it))
        };
        for id in Vec::from_iter(draft.descendants(self.cast[&None]).filter(is_added)) {
            let Some(parent) = draft.parent(id).filter(|_| (self.choose)(&Override::Added { id }))
            else {
                continue;
            };
            let is_inside = |it: &EntityId| {
                parts.contains(it) && draft.parent(*it).is_some_and(|it| !parts.contains(&it))
            };
            for part in Vec::from_iter(draft.descendants(id).filter(is_inside)) {
                _ = draft.attach(part, parent, Keep::Local);
            }
            _ = draft.despawn(id);
        }
    }

    fn fields(&mut self, draft: &mut Draft, role: Role, id: EntityId) -> Result<()> {
        let (registry, node) = (self.registry, &self.template.nodes[&role]);
        let values = own_values(registry, draft, id)?;
        let names =
            values.iter().chain(node.pieces.iter().map(|it| &it.encoded)).map(|it| it.name());
        for name in BTreeSet::from_iter(names) {
            let (own, piece) = (values.iter().find(|it| it.name() == name), node.piece(name));
            let original = piece.map(|piece| self.template.bytes(piece, &self.cast));
            let sides = [None, own.map(|it| &*it.bytes), original.as_deref()];
            let actual = registry.value(draft, id, name)?;
            let mut decide = |path: &str, [_, after, before]: EncodedSides| {
                let as_it_is =
                    actual.as_ref().and_then(|it| Some(&it.bytes[locate(&it.bytes, path).ok()?]));
                let [after, before] = [after.map(|it| as_it_is.unwrap_or(it)), before]
                    .map(|it| it.map(Value::decode));
                let (id, component, path) = (Some(id), name.into(), path.into());
                let field = Override::Field(FieldDifference { id, component, path, before, after });
                if (self.choose)(&field) { Side::Theirs } else { Side::Ours }
            };
            let merged = merge_value(registry, name, Ancestor::Unknown, sides, &mut decide);
            if merged.as_deref() != sides[1] {
                let version =
                    own.or(piece.map(|it| &it.encoded)).map_or(UNSTATED_VERSION, |it| it.version);
                put_merged(registry, draft, (id, name), version, merged)?;
            }
        }
        Ok(())
    }
}
