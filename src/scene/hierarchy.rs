//! Walking and editing the hierarchy.

#[cfg(feature = "files")]
use std::collections::BTreeSet;

use super::pose::Keep;
use crate::entity::Bundle;
use crate::error::{Error, Result};
use crate::id::{EntityId, Group};
use crate::state::Link;
use crate::world::{Draft, World};

/// A place among the children of an entity. An [`EntityId`] converts to the last in that parent.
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

/// The hierarchy. An id that is not alive has no relatives. Each item costs a look-up or two.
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

    /// The entity's parent, that one's parent, and so on.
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
        self.living(id).into_iter().flat_map(walk).map(|(id, _)| id)
    }

    /// The entities without a parent, in ascending id order. A look-up per page and per root.
    pub fn roots(&self) -> impl Iterator<Item = EntityId> {
        self.state().hierarchy().roots(self.state().roster())
    }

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
    /// Like [`spawn`](Self::spawn), under a parent or at a [`Place`]. A few writes more.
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
    /// [`Error::IdsExhausted`].
    pub fn spawn_child(
        &mut self,
        place: impl Into<Place>,
        bundle: impl Bundle,
    ) -> Result<EntityId> {
        let id = self.spawn_empty_child(Group::default(), place.into())?;
        bundle.put_in(&mut self.state_mut().row(id)?);
        Ok(id)
    }

    /// Like [`spawn_child`](Self::spawn_child), in a [`Group`], which need not be the parent's.
    ///
    /// # Errors
    ///
    /// As [`spawn_child`](Self::spawn_child).
    pub fn spawn_child_in(
        &mut self,
        group: Group,
        place: impl Into<Place>,
        bundle: impl Bundle,
    ) -> Result<EntityId> {
        let id = self.spawn_empty_child(group, place.into())?;
        bundle.put_in(&mut self.state_mut().row(id)?);
        Ok(id)
    }

    fn spawn_empty_child(&mut self, group: Group, place: Place) -> Result<EntityId> {
        let link = self.resolve(place)?;
        let (id, _) = self.spawn_empty(group)?;
        self.state_mut().attach(id, link).map(|()| id)
    }

    /// Makes `child`, with its descendants, the last child of `parent`.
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
    /// As [`attach_at`](Self::attach_at), which also gives the cost.
    pub fn attach(&mut self, child: EntityId, parent: EntityId, keep: Keep) -> Result<()> {
        self.attach_at(child, Place::LastIn(parent), keep)
    }

    /// Moves `child`, with its descendants, to a place. That may be among its present siblings.
    ///
    /// It costs the lesser of the parent's depth and the size of the child's subtree.
    /// [`Keep::World`] adds the depths of the old and the new parent.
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
    /// [`Error::NoSuchEntity`] or [`Error::NoParent`] if there is no such child or place,
    /// [`Error::Cycle`] if the place is below the child, and those of [`Keep::World`].
    pub fn attach_at(&mut self, child: EntityId, place: Place, keep: Keep) -> Result<()> {
        self.state().require(child)?;
        let link = self.resolve(place)?;
        if link.previous == Some(child) || self.state().hierarchy().link(child) == Some(link) {
            return Ok(());
        }
        self.relink(child, Some(link), keep)
    }

    /// Makes `child` a root, if it is not one. [`Keep::World`] costs its depth.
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
    /// [`Error::NoSuchEntity`] if `child` is not alive, and those of [`Keep::World`].
    pub fn detach(&mut self, child: EntityId, keep: Keep) -> Result<()> {
        self.state().require(child)?;
        self.relink(child, None, keep)
    }

    /// Despawns one entity alone. Its children take its place under its parent, or become roots,
    /// and keep their world poses. A few writes per child.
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
        let lifted = self.children(id).map(|child| Ok((child, self.lifted(child, id)?)));
        let lifted: Vec<_> = lifted.collect::<Result<_>>()?;
        let mut link = self.state().hierarchy().link(id);
        for (child, local) in lifted {
            self.relink(child, link, Keep::Local)?;
            self.store_local(child, local)?;
            link = link.map(|link| Link { previous: Some(child), ..link });
        }
        self.despawn(id)
    }

    /// Those of `order` that are children of `parent` take each other's places, to come in that
    /// order.
    #[cfg(feature = "files")]
    pub(crate) fn arrange(&mut self, parent: EntityId, order: impl Iterator<Item = EntityId>) {
        let mut listed = BTreeSet::new();
        let order = Vec::from_iter(
            order.filter(|&id| self.parent(id) == Some(parent) && listed.insert(id)),
        );
        let mut order = order.into_iter();
        let children = self
            .children(parent)
            .filter_map(|id| if listed.contains(&id) { order.next() } else { Some(id) });
        for child in Vec::from_iter(children) {
            self.attach(child, parent, Keep::Local).expect("it is a child already");
        }
    }

    fn relink(&mut self, child: EntityId, link: Option<Link>, keep: Keep) -> Result<()> {
        if keep == Keep::World {
            // A cycle has to be refused before the transform changes.
            let parent = link.map(|link| link.parent);
            parent.map_or(Ok(()), |it| self.state().hierarchy().check_acyclic(child, it))?;
            self.store_local(child, self.rebased(child, parent)?)?;
        }
        match link {
            Some(link) => self.state_mut().attach(child, link)?,
            None => self.state_mut().detach(child),
        }
        Ok(())
    }
}
