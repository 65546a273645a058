//! Copying entities, with the references between them.

use std::collections::{BTreeMap, BTreeSet};

use super::pose::Keep;
use super::references::IdHolders;
use crate::error::{Error, Result};
use crate::id::EntityId;
use crate::world::{Draft, World};

/// What a [copy](Draft::copy) made.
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
    /// The id of each original, and that of its copy.
    pub ids: BTreeMap<EntityId, EntityId>,
    /// The references that could not follow into another world, in the order of the originals.
    pub severed: Vec<Severed>,
}

/// A reference to an entity that was not copied along. It is now [`EntityId::DEAD`].
///
/// Several that were keys of one map have become one key, with the value of the last.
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
    /// The copy that holds it.
    pub id: EntityId,
    /// The component that holds it, for a message: its name in the registry that gave the
    /// [`IdHolders`], or else its type's.
    pub component: String,
    /// The entity of the source world that it referred to.
    pub target: EntityId,
}

impl Draft {
    /// Copies exactly these entities, within this world. For one with its descendants, collect
    /// its [`subtree`](World::subtree) and pass that.
    ///
    /// The copies get new ids, in the order of the originals' ids, and new GUIDs where those had
    /// one. Parents and the ids in `holders` lead to the copies where there are such, and otherwise
    /// stay: a copy whose parent was not copied comes after that parent's children. Sibling order
    /// is kept. It costs a spawn per entity, and a look-up per sibling where several are copied.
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
    /// [`Error::NoSuchEntity`] if an id is not alive, [`Error::IdsExhausted`], and
    /// [`Error::NotRemappable`].
    pub fn copy(
        &mut self,
        ids: impl IntoIterator<Item = EntityId>,
        holders: &IdHolders,
    ) -> Result<Copied> {
        self.copy_from_version(&self.snapshot(), ids, holders)
    }

    /// Like [`copy`](Self::copy), from another version of this world, in which ids mean the same.
    /// So a clipboard is a snapshot and some ids, and pasting works after a cut.
    ///
    /// A copy whose parent was not copied and is no longer alive is a root.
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
    /// As [`copy`](Self::copy).
    pub fn copy_from_version(
        &mut self,
        source: &World,
        ids: impl IntoIterator<Item = EntityId>,
        holders: &IdHolders,
    ) -> Result<Copied> {
        Copier { source, holders, same_world: true }.run(self, ids)
    }

    /// Like [`copy`](Self::copy), from another world.
    ///
    /// A copy whose parent was not copied is a root, with the same [`Transform`](crate::Transform).
    /// An id that leads outside the copied set becomes [`EntityId::DEAD`], and is reported.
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
    /// As [`copy`](Self::copy).
    pub fn copy_from(
        &mut self,
        source: &World,
        ids: impl IntoIterator<Item = EntityId>,
        holders: &IdHolders,
    ) -> Result<Copied> {
        Copier { source, holders, same_world: false }.run(self, ids)
    }
}

struct Copier<'a> {
    source: &'a World,
    holders: &'a IdHolders,
    same_world: bool,
}

impl Copier<'_> {
    fn run(&self, target: &mut Draft, ids: impl IntoIterator<Item = EntityId>) -> Result<Copied> {
        let ids = ids.into_iter().map(|id| (id, EntityId::DEAD)).collect();
        let mut copied = Copied { ids, severed: Vec::new() };
        target.try_edit(|draft| {
            for (&original, copy) in &mut copied.ids {
                self.source.state().require(original)?;
                *copy = draft.try_spawn(())?;
                if self.source.guid(original).is_some() {
                    draft.ensure_guid(*copy)?;
                }
            }
            self.copy_components(draft, &mut copied)?;
            self.copy_links(draft, &copied.ids);
            #[cfg(feature = "files")]
            super::instance::Prefabs::carry(self.source, draft, copied.ids.values().copied());
            Ok(())
        })?;
        Ok(copied)
    }

    fn copy_components(&self, draft: &mut Draft, copied: &mut Copied) -> Result<()> {
        let Copied { ids, severed } = copied;
        for (&original, &id) in &*ids {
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
                if let Some(holder) = self.holders.get(value.component_id()) {
                    let refuse = |cause| Error::NotRemappable { id: original, cause };
                    holder(&mut value, &mut remap).map_err(refuse)?;
                }
                row.set_any(value);
            }
        }
        Ok(())
    }

    fn copy_links(&self, draft: &mut Draft, ids: &BTreeMap<EntityId, EntityId>) {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for &child in ids.keys() {
            if let Some(parent) = self.source.parent(child) {
                families.entry(parent).or_default().push(child);
            }
        }
        // After a rewind, a copy may have been given the id of a parent from a later version.
        let copies = BTreeSet::from_iter(ids.values());
        for (parent, mut children) in families {
            let is_original =
                self.same_world && draft.contains(parent) && !copies.contains(&parent);
            let Some(&new_parent) = ids.get(&parent).or(is_original.then_some(&parent)) else {
                continue;
            };
            if children.len() > 1 {
                children = self.source.children(parent).filter(|id| ids.contains_key(id)).collect();
            }
            for child in children {
                draft.attach(ids[&child], new_parent, Keep::Local).expect("a copy is a new root");
            }
        }
    }
}
