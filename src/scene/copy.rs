//! Copying entities, within a world or between worlds, and remapping the references among them.

use std::collections::{BTreeMap, BTreeSet};

use super::pose::Keep;
use super::references::IdHolders;
use crate::error::{Error, Result};
use crate::id::{EntityId, Group};
use crate::state::KindOf;
use crate::world::{Draft, World};

/// A copy of up to this many entities puts each beside the other copies of its original.
const MOST_PLACED_BY_KIND: usize = 32;

/// The result of a [copy](Draft::copy).
///
/// ```
/// use stillframe::IdHolders;
///
/// # let mut draft = stillframe::Draft::new();
/// let lamp = draft.spawn(("lamp",));
/// let copied = draft.copy([lamp], &IdHolders::new())?;
/// assert_eq!(draft.get(copied.ids[&lamp]), Some(&"lamp"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Copied {
    /// Maps the id of each original to the id of its copy.
    pub ids: BTreeMap<EntityId, EntityId>,
    /// The references that were cut because their targets were not copied into the other world.
    /// They come in the order of the originals' ids.
    pub severed: Vec<Severed>,
}

/// A reference that a copy into another world has cut, because its target was not copied too. The
/// reference is now [`EntityId::DEAD`].
///
/// If several such references were keys of one map, they have become a single key, with the value
/// of the last.
///
/// ```
/// use stillframe::{Draft, EntityId, IdHolders};
///
/// let mut house = Draft::new();
/// let mut shop = Draft::new();
/// let door = house.spawn(("door",));
/// let key = house.spawn((door,));
/// let copied = shop.copy_from(&house, [key], &IdHolders::new().with::<EntityId>())?;
/// assert_eq!(copied.severed[0].target, door);
/// assert_eq!(shop.get(copied.ids[&key]), Some(&EntityId::DEAD));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Severed {
    /// The copy that contains the reference.
    pub id: EntityId,
    /// The name of the component that contains the reference, for messages. If the [`IdHolders`]
    /// came from a registry, this is the registered name. Otherwise it is the type's name.
    pub component: String,
    /// The entity in the source world that the reference pointed to.
    pub target: EntityId,
}

impl Draft {
    /// Copies exactly these entities, within this world. To copy an entity with its descendants,
    /// collect its [`subtree`](World::subtree) and pass that.
    ///
    /// The copies get new ids, in the order of the originals' ids. A copy gets a new GUID if its
    /// original had one.
    ///
    /// A reference to an entity that is copied too is remapped to that entity's copy, and any other
    /// reference stays unchanged. This applies to parents, and to the ids in the component types of
    /// `holders`. So a copy whose parent was not copied is added after that parent's children. The
    /// order of siblings is kept.
    ///
    /// Costs one spawn per entity. If several children of one parent are copied, it also costs one
    /// look-up per child of that parent.
    ///
    /// ```
    /// use stillframe::IdHolders;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let table = draft.spawn(("table",));
    /// let cup = draft.spawn_child(table, ("cup",))?;
    /// let ids = Vec::from_iter(draft.subtree(table));
    /// let copies = draft.copy(ids, &IdHolders::new())?.ids;
    /// assert_eq!(draft.parent(copies[&cup]), Some(copies[&table]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::NoSuchEntity`] if an id is not alive.
    /// - [`Error::IdsExhausted`] if the id policy runs out of ids.
    /// - [`Error::NotRemappable`] if `holders` came from a registry, and a value does not survive
    ///   being encoded and decoded.
    pub fn copy(
        &mut self,
        ids: impl IntoIterator<Item = EntityId>,
        holders: &IdHolders,
    ) -> Result<Copied> {
        self.copy_from_version(&self.snapshot(), ids, holders)
    }

    /// Like [`copy`](Self::copy), but from another version of this world, in which ids refer to the
    /// same entities. A clipboard can therefore be a snapshot and some ids, and pasting works even
    /// after a cut.
    ///
    /// A copy becomes a root if its parent was not copied and is no longer alive.
    ///
    /// ```
    /// use stillframe::IdHolders;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let lamp = draft.spawn(("lamp",));
    /// let clipboard = draft.snapshot();
    /// draft.despawn(lamp)?;
    /// let pasted = draft.copy_from_version(&clipboard, [lamp], &IdHolders::new())?.ids[&lamp];
    /// assert_eq!(draft.get(pasted), Some(&"lamp"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The same as [`copy`](Self::copy).
    pub fn copy_from_version(
        &mut self,
        source: &World,
        ids: impl IntoIterator<Item = EntityId>,
        holders: &IdHolders,
    ) -> Result<Copied> {
        Copier { source, holders, same_world: true }.run(self, ids)
    }

    /// Like [`copy`](Self::copy), but from an unrelated world.
    ///
    /// A copy whose parent was not copied becomes a root, and its [`Transform`](crate::Transform)
    /// stays unchanged. An id that refers to an entity that was not copied becomes
    /// [`EntityId::DEAD`], and is reported in [`Copied::severed`].
    ///
    /// ```
    /// use stillframe::{Draft, IdHolders};
    ///
    /// let mut library = Draft::new();
    /// let mut level = Draft::new();
    /// let car = library.spawn(("car",));
    /// library.spawn_child(car, ("wheel",))?;
    /// level.copy_from(&library, library.subtree(car), &IdHolders::new())?;
    /// assert_eq!(level.len(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The same as [`copy`](Self::copy).
    pub fn copy_from(
        &mut self,
        source: &World,
        ids: impl IntoIterator<Item = EntityId>,
        holders: &IdHolders,
    ) -> Result<Copied> {
        Copier { source, holders, same_world: false }.run(self, ids)
    }
}

/// The settings of one copy.
struct Copier<'a> {
    source: &'a World,
    /// The component types whose values contain ids to remap.
    holders: &'a IdHolders,
    /// Whether `source` is a version of the target world, so that ids that are not remapped stay
    /// valid.
    same_world: bool,
}

impl Copier<'_> {
    /// Copies the entities `ids` into `target`, which stays unchanged if there is an error.
    fn run(&self, target: &mut Draft, ids: impl IntoIterator<Item = EntityId>) -> Result<Copied> {
        // The map sorts the originals and removes repeats. `DEAD` is a placeholder for each copy's
        // id.
        let ids = ids.into_iter().map(|id| (id, EntityId::DEAD)).collect();
        let mut copied = Copied { ids, severed: Vec::new() };
        // Many copies keep the order of their originals, which are sorted by kind as a rule.
        let has_kinds = copied.ids.len() <= MOST_PLACED_BY_KIND;
        target.try_edit(|draft| {
            // Spawn all copies first, because a component may refer to any of them.
            for (&original, copy) in &mut copied.ids {
                self.source.state().require(original)?;
                let kind = if has_kinds { KindOf::CopyOf(original) } else { KindOf::BARE };
                (*copy, _) = draft.spawn_empty(Group::default(), kind)?;
                if self.source.guid(original).is_some() {
                    draft.ensure_guid(*copy)?;
                }
            }
            self.copy_components(draft, &mut copied)?;
            self.copy_links(draft, &copied.ids);
            #[cfg(feature = "files")]
            super::instance::mark_copies(self.source, draft, &copied.ids, self.same_world)?;
            Ok(())
        })?;
        Ok(copied)
    }

    /// Gives each copy the components of its original, with the ids in them remapped, and records
    /// the references that had to be severed.
    fn copy_components(&self, draft: &mut Draft, copied: &mut Copied) -> Result<()> {
        let Copied { ids, severed } = copied;
        for (&original, &id) in &*ids {
            // Called with the name of a component, and each id that it holds.
            let mut remap = |component: &str, held: &mut EntityId| match ids.get(held) {
                Some(&copy) => *held = copy,
                None if self.same_world || held.is_never_alive() => {}
                None => {
                    severed.push(Severed { id, component: component.into(), target: *held });
                    *held = EntityId::DEAD;
                }
            };
            let mut row = draft.state_mut().row(id)?;
            for mut value in self.source.state().columns().values(original.key()) {
                if let Some(visitor) = self.holders.get(value.component_id()) {
                    let refuse = |cause| Error::NotRemappable { id: original, cause };
                    visitor(&mut value, &mut remap).map_err(refuse)?;
                }
                row.set_any(value);
            }
        }
        Ok(())
    }

    /// Attaches each copy to the copy of its original's parent, or else to that parent itself if it
    /// is alive in the target world. `ids` maps originals to copies.
    fn copy_links(&self, draft: &mut Draft, ids: &BTreeMap<EntityId, EntityId>) {
        let mut children_by_parent = BTreeMap::<_, Vec<_>>::new();
        for &child in ids.keys() {
            if let Some(parent) = self.source.parent(child) {
                children_by_parent.entry(parent).or_default().push(child);
            }
        }
        // The source may be a later version than the target, as after an undo. A copy may then have
        // been given the very id that a parent has in the source, and must not be taken for that
        // parent.
        let copies = BTreeSet::from_iter(ids.values());
        for (parent, mut children) in children_by_parent {
            let is_in_target =
                self.same_world && draft.contains(parent) && !copies.contains(&parent);
            let Some(&new_parent) = ids.get(&parent).or(is_in_target.then_some(&parent)) else {
                continue;
            };
            // The children were collected in id order, but must be attached in sibling order.
            if children.len() > 1 {
                children = self.source.children(parent).filter(|id| ids.contains_key(id)).collect();
            }
            for child in children {
                draft.attach(ids[&child], new_parent, Keep::Local).expect("a copy is a new root");
            }
        }
    }
}
