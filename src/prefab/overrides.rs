//! Lists the overrides of an instance, and reverts them.
//!
//! An override is a difference from the version of the prefab that the instance last followed, or a
//! record that there was one.

use std::collections::{BTreeSet, HashSet};
use std::fmt::{self, Display};

use super::members::{Members, NewPart};
use super::records::{forget, is_recorded, left_under, path_in, recorded_paths};
use super::template::{Role, Template, missing_version, own_values, role_of};
use super::values::{ComponentOf, active_paths};
use crate::change::Side;
use crate::id::EntityId;
use crate::reflect::fields::is_within;
use crate::reflect::path::locate;
use crate::reflect::{
    Ancestor, EncodedSides, FieldDifference, FileErrorKind, Registry, Result, UNSTATED_VERSION,
    Value, ValueMerge,
};
use crate::scene::{Instance, Keep, Prefabs, Recorded};
use crate::world::{Draft, World};

/// One way in which an instance has been made to differ from its prefab. It stays until it is
/// [reverted](Registry::revert), even while the prefab happens to agree with it.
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
    let template = &followed_by(registry, world, root)?;
    let members = Members::find(world, root, template);
    let mut all = Vec::new();
    let choose = &mut |found: &Override| {
        all.push(found.clone());
        false
    };
    Reverter { registry, template, members, choose, count: 0 }.run(&mut world.draft())?;
    Ok(all)
}

/// See [`Registry::revert`].
pub fn revert(
    registry: &Registry,
    draft: &mut Draft,
    root: EntityId,
    mut choose: impl FnMut(&Override) -> bool,
) -> Result<usize> {
    let template = &followed_by(registry, draft, root)?;
    let members = Members::find(draft, root, template);
    let mut reverter = Reverter { registry, template, members, choose: &mut choose, count: 0 };
    draft.try_edit(|draft| {
        reverter.run(draft)?;
        reverter.forget_dormant_records(draft)?;
        Ok(reverter.count)
    })
}

/// The version of its prefab that the instance at `root` has last followed.
fn followed_by(registry: &Registry, world: &World, root: EntityId) -> Result<Template> {
    let Some(Instance { prefab: name, version }) = world.get(root) else {
        let cause = "it is not the root of an instance";
        return Err(FileErrorKind::Missing.because(cause).in_entity(root));
    };
    let prefab = world.resource::<Prefabs>().and_then(|all| all.get(name));
    Template::load(registry, name, prefab.ok_or_else(|| missing_version(name))?, version)
}

/// Goes through the overrides of one instance, and reverts those that `choose` accepts.
struct Reverter<'a> {
    registry: &'a Registry,
    template: &'a Template,
    members: Members,
    choose: &'a mut dyn FnMut(&Override) -> bool,
    /// How many overrides have been chosen.
    count: usize,
}

impl Reverter<'_> {
    fn is_chosen(&mut self, found: &Override) -> bool {
        let is_chosen = (self.choose)(found);
        self.count += usize::from(is_chosen);
        is_chosen
    }

    fn run(&mut self, draft: &mut Draft) -> Result<()> {
        let template = self.template;
        // Whether an order is overridden must be decided before any child moves.
        let is_reordered = |&(&role, &id): &(&Role, &EntityId)| {
            !self.members.are_in_order(draft, id, &template.nodes[&role].children)
                || is_recorded(draft, id, &Recorded::Order)
        };
        let reordered = self.members.present.iter().filter(is_reordered);
        let reordered = HashSet::<_>::from_iter(reordered.map(|(_, &id)| id));
        self.restore_parts(draft)?;
        self.remove_additions(draft);
        // From here on, a reference to a restored part leads to a living entity.
        let restored = std::mem::take(&mut self.members.spawned);
        for role in &template.order {
            let Some(id) = self.members.get(*role) else { continue };
            let node = &template.nodes[role];
            if restored.contains(&id) {
                for value in &node.values {
                    let name = value.encoded.name();
                    let component =
                        ComponentOf { registry: self.registry, members: &self.members, id, name };
                    component.reset(draft, template, Some(value))?;
                }
            } else {
                let own = own_values(self.registry, draft, id)?;
                let all = own.iter().chain(node.values.iter().map(|value| &value.encoded));
                for name in BTreeSet::from_iter(all.map(|value| value.name())) {
                    self.revert_fields(draft, *role, name)?;
                }
            }
            if !reordered.contains(&id) || self.is_chosen(&Override::Reordered { id }) {
                self.members.arrange(draft, id, &node.children);
                forget(draft, id, |record| *record == Recorded::Order);
            }
        }
        Ok(())
    }

    /// Spawns the parts that the instance has removed, and moves the others back to their parents.
    fn restore_parts(&mut self, draft: &mut Draft) -> Result<()> {
        let template = self.template;
        for &role in &template.order {
            let node = &template.nodes[&role];
            let Some(parent) = node.parent.and_then(|role| self.members.get(role)) else {
                continue;
            };
            if let Some(id) = self.members.get(role) {
                let is_moved =
                    draft.parent(id) != Some(parent) || is_recorded(draft, id, &Recorded::Parent);
                let has_waited =
                    self.members.spawned.contains(&parent) && left_under(draft, id).is_some();
                if has_waited || (is_moved && self.is_chosen(&Override::Moved { id })) {
                    // Another move, which is not reverted, may make this a cycle.
                    _ = draft.attach(id, parent, Keep::Local);
                    forget(draft, id, |record| {
                        matches!(record, Recorded::Parent | Recorded::LeftUnder(_))
                    });
                }
            } else if self.members.spawned.contains(&parent)
                || self.is_chosen(&Override::Removed { original: node.id, parent })
            {
                self.members.spawn(draft, template, role, parent, &mut NewPart::spawn_alike)?;
            }
        }
        Ok(())
    }

    /// Despawns the instance's own entities. A part that lies below one moves up and stays.
    fn remove_additions(&mut self, draft: &mut Draft) {
        let parts = HashSet::<_>::from_iter(self.members.present.values().copied());
        let lies_under_a_part =
            |world: &World, id| world.parent(id).is_some_and(|parent| parts.contains(&parent));
        let below_root = draft.descendants(self.members.root);
        let is_added = |id: &EntityId| !parts.contains(id) && lies_under_a_part(draft, *id);
        for id in Vec::from_iter(below_root.filter(is_added)) {
            let Some(parent) = draft.parent(id) else { continue };
            if !self.is_chosen(&Override::Added { id }) {
                continue;
            }
            let is_caught = |id: &EntityId| parts.contains(id) && !lies_under_a_part(draft, *id);
            for part in Vec::from_iter(draft.descendants(id).filter(is_caught)) {
                draft.attach(part, parent, Keep::Local).expect("it moves up");
            }
            draft.despawn(id).expect("it has a parent");
        }
    }

    /// Offers each overridden field of one component.
    fn revert_fields(&mut self, draft: &mut Draft, role: Role, name: &str) -> Result<()> {
        let Self { registry, template, ref members, .. } = *self;
        let id = members.present[&role];
        let component = ComponentOf { registry, members, id, name };
        let actual = registry.value(draft, id, name)?;
        let own = component.own(draft)?;
        let in_prefab = template.nodes[&role].value(name);
        let versioned = own.as_ref().or(in_prefab.map(|value| &value.encoded));
        let version = versioned.map_or(UNSTATED_VERSION, |value| value.version);
        let own = own.as_ref().map(|value| &*value.bytes);
        let original = in_prefab.map(|value| value.bytes(template, |role| members.get(role)));

        let recorded = recorded_paths(registry, draft, id, name);
        let disputed = &active_paths(&recorded, [own, original.as_deref()]);
        let merge = ValueMerge { disputed, ..ValueMerge::new(registry, name, Ancestor::Unknown) };
        let mut chosen = Vec::new();
        let mut decide = |path: &str, [_, after, before]: EncodedSides| {
            // Show the instance's field with its real ids, also those that lead nowhere.
            let bytes = actual.as_ref().map(|value| &*value.bytes);
            let as_it_is = bytes.and_then(|bytes| Some(&bytes[locate(bytes, path).ok()?]));
            let field = Override::Field(FieldDifference {
                id: Some(id),
                component: name.into(),
                path: path.into(),
                before: before.map(Value::decode),
                after: after.map(|after| Value::decode(as_it_is.unwrap_or(after))),
            });
            if !(self.choose)(&field) {
                return Side::Ours;
            }
            chosen.push(path.to_owned());
            Side::Theirs
        };
        let merged = merge.run([None, own, original.as_deref()], &mut decide);
        self.count += chosen.len();
        forget(draft, id, |record| {
            let path = path_in(registry, record, name);
            path.is_some_and(|path| chosen.iter().any(|outer| is_within(path, outer)))
        });
        component.put_merged(draft, version, [own, merged.as_deref()])
    }

    /// Offers each *dormant* record: that of a part, a component or a field which both the instance
    /// and the prefab now lack. It is not listed or counted, but would act again if the prefab got
    /// the thing back.
    fn forget_dormant_records(&mut self, draft: &mut Draft) -> Result<()> {
        let Self { registry, template, ref members, .. } = *self;
        for role in &template.order {
            let Some(id) = members.get(*role) else { continue };
            let own = own_values(registry, draft, id)?;
            let in_prefab = template.nodes[role].values.iter().map(|value| &value.encoded);
            let values = Vec::from_iter(own.iter().chain(in_prefab));
            let exists = |record: &Recorded| {
                values.iter().any(|value| {
                    let path = path_in(registry, record, value.name());
                    path.is_some_and(|path| locate(&value.bytes, path).is_ok())
                })
            };
            forget(draft, id, |record| match record {
                Recorded::Field { component, path } if !exists(record) => {
                    (self.choose)(&Override::Field(FieldDifference {
                        id: Some(id),
                        component: component.clone(),
                        path: path.clone(),
                        before: None,
                        after: None,
                    }))
                }
                Recorded::Removed(key) if !template.nodes.contains_key(&role_of(key)) => {
                    let original = key.parse().unwrap_or(EntityId::DEAD);
                    (self.choose)(&Override::Removed { original, parent: id })
                }
                // The part may have been put back by other means.
                Recorded::Removed(key) => members.get(role_of(key)).is_some(),
                _ => false,
            });
        }
        Ok(())
    }
}
