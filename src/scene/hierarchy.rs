//! Walking and editing the hierarchy of parents and children.
//!
//! An entity without a parent is a *root*. The children of a parent are ordered. Each child stores
//! a [`Link`], which names its parent and its previous sibling.

use super::pose::Keep;
use crate::entity::Bundle;
use crate::error::{Error, Result};
use crate::id::{EntityId, Group};
use crate::state::{KindOf, Link};
use crate::world::{Draft, World};

/// A position among the children of an entity. An [`EntityId`] converts to
/// [`LastIn`](Self::LastIn), with that entity as the parent.
///
/// ```
/// use stillframe::Place;
///
/// # let mut draft = stillframe::Draft::new();
/// let shelf = draft.spawn(());
/// let last = draft.spawn_child(Place::LastIn(shelf), ())?;
/// let first = draft.spawn_child(Place::Before(last), ())?;
/// assert!(draft.children(shelf).eq([first, last]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// Before all the children of this parent.
    FirstIn(EntityId),
    /// After all the children of this parent.
    LastIn(EntityId),
    /// Just before this sibling.
    Before(EntityId),
    /// Just after this sibling.
    After(EntityId),
}

impl From<EntityId> for Place {
    fn from(parent: EntityId) -> Self {
        Self::LastIn(parent)
    }
}

/// Reading the hierarchy. An id that is not alive has no relatives. Each id that these methods
/// return costs one or two look-ups.
impl World {
    /// The entity's parent. `None` for a root.
    #[inline]
    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        self.state().hierarchy().parent(self.living(id)?)
    }

    /// The entity's children, in sibling order.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let table = draft.spawn(("table",));
    /// let cup = draft.spawn_child(table, ("cup",))?;
    /// draft.spawn_child(cup, ("spoon",))?;
    /// assert!(draft.children(table).eq([cup]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn children(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        self.living(id).into_iter().flat_map(|id| self.state().hierarchy().children(id))
    }

    /// The entity's ancestors, from its parent up to the root.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let table = draft.spawn(("table",));
    /// let cup = draft.spawn_child(table, ("cup",))?;
    /// let spoon = draft.spawn_child(cup, ("spoon",))?;
    /// assert!(draft.ancestors(spoon).eq([cup, table]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn ancestors(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        self.parent(id).into_iter().flat_map(|id| self.state().hierarchy().lineage(id))
    }

    /// The entity's descendants: depth first, in sibling order, each before its children.
    pub fn descendants(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        self.subtree(id).skip(1)
    }

    /// The entity itself, and then its [`descendants`](Self::descendants).
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let table = draft.spawn(("table",));
    /// let cup = draft.spawn_child(table, ("cup",))?;
    /// let lamp = draft.spawn_child(table, ("lamp",))?;
    /// let spoon = draft.spawn_child(cup, ("spoon",))?;
    /// assert!(draft.subtree(table).eq([table, cup, spoon, lamp]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn subtree(&self, id: EntityId) -> impl Iterator<Item = EntityId> {
        let walk = |id| self.state().hierarchy().subtree(id);
        self.living(id).into_iter().flat_map(walk).map(|(id, _depth)| id)
    }

    /// The entities without a parent, in ascending id order. Costs one look-up per page of
    /// entities, and one per root.
    pub fn roots(&self) -> impl Iterator<Item = EntityId> {
        self.state().hierarchy().roots(self.state().roster())
    }

    /// The link that a new child needs to stand at `place`. Fails if the entity that `place` names
    /// is not alive, or is a root where a sibling is needed.
    fn resolve(&self, place: Place) -> Result<Link> {
        let (Place::FirstIn(id) | Place::LastIn(id) | Place::Before(id) | Place::After(id)) = place;
        self.state().require(id)?;
        let hierarchy = self.state().hierarchy();
        let sibling = || hierarchy.link(id).ok_or(Error::NoParent { id });
        Ok(match place {
            Place::FirstIn(_) => Link { parent: id, previous: None },
            Place::LastIn(_) => Link { parent: id, previous: hierarchy.last_child(id) },
            Place::Before(_) => sibling()?,
            Place::After(_) => Link { previous: Some(id), ..sibling()? },
        })
    }
}

impl Draft {
    /// Like [`spawn`](Self::spawn), but the entity becomes the last child of a parent, or is put at
    /// a [`Place`]. Costs a few more writes than `spawn`.
    ///
    /// ```
    /// use stillframe::{Draft, Place};
    ///
    /// let mut draft = Draft::new();
    /// let table = draft.spawn(("table",));
    /// let cup = draft.spawn_child(table, ("cup",))?;
    /// let lamp = draft.spawn_child(Place::Before(cup), ("lamp",))?;
    /// assert!(draft.children(table).eq([lamp, cup]));
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] or [`Error::NoParent`] if there is no such place, and
    /// [`Error::IdsExhausted`] if the id policy has no id left.
    pub fn spawn_child(
        &mut self,
        place: impl Into<Place>,
        bundle: impl Bundle,
    ) -> Result<EntityId> {
        let kind = bundle.kind(self.state().roster());
        let id = self.spawn_empty_child(Group::default(), kind, place.into())?;
        bundle.put_in(&mut self.state_mut().row(id)?);
        Ok(id)
    }

    /// Like [`spawn_child`](Self::spawn_child), in a [`Group`], which need not be the parent's.
    ///
    /// # Errors
    ///
    /// The same as [`spawn_child`](Self::spawn_child).
    pub fn spawn_child_in(
        &mut self,
        group: Group,
        place: impl Into<Place>,
        bundle: impl Bundle,
    ) -> Result<EntityId> {
        let kind = bundle.kind(self.state().roster());
        let id = self.spawn_empty_child(group, kind, place.into())?;
        bundle.put_in(&mut self.state_mut().row(id)?);
        Ok(id)
    }

    /// Spawns an entity without components at `place`. The callers add their bundles themselves,
    /// because an unoptimised build copies a bundle on the stack for each call that passes it on.
    fn spawn_empty_child(&mut self, group: Group, kind: KindOf, place: Place) -> Result<EntityId> {
        let link = self.resolve(place)?;
        let (id, _) = self.spawn_empty(group, kind)?;
        self.state_mut().attach(id, link).map(|()| id)
    }

    /// Makes `child` the last child of `parent`. The descendants of `child` move with it.
    ///
    /// ```
    /// use stillframe::Keep;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let hand = draft.spawn(("hand",));
    /// let sword = draft.spawn(("sword",));
    /// draft.attach(sword, hand, Keep::Local)?;
    /// assert_eq!(draft.parent(sword), Some(hand));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The same as [`attach_at`](Self::attach_at), which also has the same cost.
    pub fn attach(&mut self, child: EntityId, parent: EntityId, keep: Keep) -> Result<()> {
        self.attach_at(child, Place::LastIn(parent), keep)
    }

    /// Moves `child` to `place`, along with its descendants. The place may be among its current
    /// siblings.
    ///
    /// The time is proportional to the new parent's depth or to the size of the child's subtree,
    /// whichever is less. [`Keep::World`] adds the depths of the old and the new parent.
    ///
    /// ```
    /// use stillframe::{Keep, Place};
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let shelf = draft.spawn(());
    /// let a = draft.spawn_child(shelf, ())?;
    /// let b = draft.spawn_child(shelf, ())?;
    /// draft.attach_at(b, Place::Before(a), Keep::Local)?;
    /// assert!(draft.children(shelf).eq([b, a]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::NoSuchEntity`] or [`Error::NoParent`] if there is no such child or place.
    /// - [`Error::Cycle`] if the new parent is `child` or one of its descendants.
    /// - The errors listed at [`Keep::World`].
    pub fn attach_at(&mut self, child: EntityId, place: Place, keep: Keep) -> Result<()> {
        self.state().require(child)?;
        let link = self.resolve(place)?;
        // There is nothing to do if the place is just after the child itself, or is where the child
        // already stands.
        if link.previous == Some(child) || self.state().hierarchy().link(child) == Some(link) {
            return Ok(());
        }
        self.relink(child, Some(link), keep)
    }

    /// Makes `child` a root, if it is not one already. With [`Keep::World`], the time is
    /// proportional to the child's depth.
    ///
    /// ```
    /// use stillframe::{Keep, Transform};
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let cart = draft.spawn((Transform::from_translation([10.0, 0.0, 0.0]),));
    /// let barrel = draft.spawn_child(cart, ())?;
    /// draft.detach(barrel, Keep::World)?;
    /// assert_eq!(draft.get(barrel), draft.get::<Transform>(cart));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `child` is not alive, and the errors listed at [`Keep::World`].
    pub fn detach(&mut self, child: EntityId, keep: Keep) -> Result<()> {
        self.state().require(child)?;
        self.relink(child, None, keep)
    }

    /// Despawns an entity, but not its descendants. Its children take its place under its parent,
    /// or become roots if it had no parent. They keep their world poses. Costs a few writes per
    /// child.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let shelf = draft.spawn(("shelf",));
    /// let basket = draft.spawn_child(shelf, ("basket",))?;
    /// let apple = draft.spawn_child(basket, ("apple",))?;
    /// draft.despawn_keeping_children(basket)?;
    /// assert_eq!(draft.parent(apple), Some(shelf));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive. [`Error::Shear`] or [`Error::NotFinite`] if a
    /// child's pose cannot be kept.
    pub fn despawn_keeping_children(&mut self, id: EntityId) -> Result<()> {
        self.state().require(id)?;
        // Compute every new transform before the first write, so that an error changes nothing.
        let with_local = |child| Ok((child, self.local_without_parent(child, id)?));
        let children: Vec<_> = self.children(id).map(with_local).collect::<Result<_>>()?;
        let mut link = self.state().hierarchy().link(id);
        for (child, local) in children {
            self.relink(child, link, Keep::Local)?;
            self.set_local_if_changed(child, local)?;
            // The next child goes after this one.
            link = link.map(|link| Link { previous: Some(child), ..link });
        }
        self.despawn(id)
    }

    /// Reorders the children of `parent` that `order` lists, so that they come in that order. They
    /// swap positions among themselves, and the other children stay where they are. Repeats in
    /// `order`, and ids that are not children of `parent`, are ignored. This restores a prefab's
    /// order in an instance, and applies the order chosen for a merge conflict.
    #[cfg(feature = "files")]
    pub(crate) fn reorder_children(
        &mut self,
        parent: EntityId,
        order: impl Iterator<Item = EntityId>,
    ) {
        let mut listed = std::collections::BTreeSet::new();
        let mut order = Vec::from_iter(order);
        order.retain(|&id| self.parent(id) == Some(parent) && listed.insert(id));
        let mut order = order.into_iter();
        // Moving each child to the end in turn leaves them in the order of the moves.
        for current in Vec::from_iter(self.children(parent)) {
            let replacement = if listed.contains(&current) { order.next() } else { None };
            let child = replacement.unwrap_or(current);
            self.attach(child, parent, Keep::Local).expect("it is a child already");
        }
    }

    /// Moves `child` to `link`, or makes it a root if that is `None`.
    fn relink(&mut self, child: EntityId, link: Option<Link>, keep: Keep) -> Result<()> {
        if keep == Keep::World {
            // A cycle has to be refused before the transform changes.
            if let Some(link) = link {
                self.state().hierarchy().check_acyclic(child, link.parent)?;
            }
            let parent = link.map(|link| link.parent);
            self.set_local_if_changed(child, self.local_under(child, parent)?)?;
        }
        match link {
            Some(link) => self.state_mut().attach(child, link)?,
            None => self.state_mut().detach(child),
        }
        Ok(())
    }
}
