//! World transforms. They are worked out when asked for, so no version can hold a stale one.

use std::iter;

use glam::{BVec3, DAffine3};

use super::affine::Affine;
use super::transform::Transform;
use crate::error::{Error, Result};
use crate::id::EntityId;
use crate::world::{Draft, World};

/// What stays as it is when an entity changes its parent.
///
/// ```
/// use stillframe::{Keep, Transform};
///
/// # let mut draft = stillframe::Draft::new();
/// let cart = draft.spawn((Transform::from_translation([10.0, 0.0, 0.0]),));
/// let rider = draft.spawn(());
/// let stone = draft.spawn(());
/// draft.attach(rider, cart, Keep::Local)?;
/// draft.attach(stone, cart, Keep::World)?;
/// let x = |id| draft.world_transform(id).unwrap().translation()[0];
/// assert_eq!((x(rider), x(stone)), (10.0, 0.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Keep {
    /// Its [`Transform`], so that it moves with the change.
    Local,
    /// Its pose in the world, so that its `Transform` is rewritten. A mirror stays on its axis.
    ///
    /// That fails with [`Error::ZeroScale`] under a parent that flattens space, with
    /// [`Error::Shear`] if no `Transform` gives the pose, and with [`Error::NotFinite`] rather than
    /// store a NaN or an infinity.
    World,
}

impl World {
    /// The entity's [`Transform`], or the identity if it has none. `None` if `id` is not alive. A
    /// look-up. To change it, [`set`](Draft::set) it like any component.
    pub fn local_transform(&self, id: EntityId) -> Option<Transform> {
        Some(self.local(self.living(id)?))
    }

    /// The product of the entity's transform and its ancestors'. `None` if `id` is not alive. Two
    /// look-ups per ancestor.
    ///
    /// ```
    /// use stillframe::Transform;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let step = Transform::from_translation([1.0, 0.0, 0.0]);
    /// let cart = draft.spawn((step,));
    /// let barrel = draft.spawn_child(cart, (step,))?;
    /// assert_eq!(draft.world_transform(barrel).unwrap().translation(), [2.0, 0.0, 0.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn world_transform(&self, id: EntityId) -> Option<Affine> {
        let path = self.path(Some(self.living(id)?));
        Some(path.fold(Affine::IDENTITY, |parent, id| compose(&parent, self.get(id))))
    }

    /// Every entity with its [`world_transform`](Self::world_transform), to the same bits, in one
    /// pass. It goes through the [`subtree`](Self::subtree) of each root in turn.
    ///
    /// ```
    /// use stillframe::Transform;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let step = Transform::from_translation([1.0, 0.0, 0.0]);
    /// let cart = draft.spawn((step,));
    /// draft.spawn_child(cart, (step,))?;
    /// assert!(draft.world_transforms().map(|(_, pose)| pose.translation()[0]).eq([1.0, 2.0]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn world_transforms(&self) -> impl Iterator<Item = (EntityId, Affine)> {
        let hierarchy = self.state().hierarchy();
        let locals = self.state().columns().get();
        let mut roots = self.roots();
        // The next child to visit at each level that has one, with its parent's pose.
        let mut pending = Vec::<(EntityId, Affine)>::new();
        iter::from_fn(move || {
            let (id, parent) = match pending.last() {
                Some((id, parent)) => (*id, parent),
                None => (roots.next()?, &Affine::IDENTITY),
            };
            let pose = compose(parent, locals.and_then(|column| column.get(id.key())));
            match (pending.last_mut(), hierarchy.next_sibling(id)) {
                (Some((next, _)), Some(sibling)) => *next = sibling,
                _ => _ = pending.pop(),
            }
            if let Some(child) = hierarchy.first_child(id) {
                pending.push((child, pose));
            }
            Some((id, pose))
        })
    }

    /// The transform that keeps a living entity's world pose under another parent.
    pub(super) fn rebased(&self, id: EntityId, parent: Option<EntityId>) -> Result<Transform> {
        let local = self.local(id);
        let old_parent = self.parent(id);
        let old_frame = self.frame(old_parent);
        if parent == old_parent || old_frame == self.frame(parent) {
            return Ok(local);
        }
        let crossed = self.mirrors(old_parent) ^ self.mirrors(parent);
        local.refit(id, self.seen_from(id, parent, old_frame * local.precise_matrix())?, crossed)
    }

    /// The transform that keeps an entity's world pose when its parent is taken out.
    pub(super) fn lifted(&self, id: EntityId, parent: EntityId) -> Result<Transform> {
        let local = self.local(id);
        let parent = self.local(parent);
        if parent == Transform::IDENTITY {
            return Ok(local);
        }
        local.refit(id, parent.precise_matrix() * local.precise_matrix(), parent.mirrors())
    }

    /// A world pose for `id`, relative to `parent`.
    fn seen_from(
        &self,
        id: EntityId,
        parent: Option<EntityId>,
        mut pose: DAffine3,
    ) -> Result<DAffine3> {
        // Undone level by level, since the determinant of a product is only nearly zero.
        for ancestor in self.path(parent) {
            let local = self.local(ancestor);
            if local.scale.contains(&0.0) {
                return Err(Error::ZeroScale { id, ancestor });
            }
            pose = local.precise_matrix().inverse() * pose;
        }
        Ok(pose)
    }

    /// The axes that `parent` and its ancestors mirror an odd number of times.
    fn mirrors(&self, parent: Option<EntityId>) -> BVec3 {
        self.path(parent).fold(BVec3::FALSE, |odd, id| odd ^ self.local(id).mirrors())
    }

    /// The space in which the children of `parent` lie.
    fn frame(&self, parent: Option<EntityId>) -> DAffine3 {
        let locals = self.path(parent).map(|id| self.local(id).precise_matrix());
        locals.fold(DAffine3::IDENTITY, |frame, local| frame * local)
    }

    /// The entities from the root down to `id`.
    fn path(&self, id: Option<EntityId>) -> impl Iterator<Item = EntityId> {
        let lineage = id.into_iter().flat_map(|id| self.state().hierarchy().lineage(id));
        Vec::from_iter(lineage).into_iter().rev()
    }

    fn local(&self, id: EntityId) -> Transform {
        self.get(id).copied().unwrap_or_default()
    }
}

impl Draft {
    /// Sets the [`Transform`] that gives the entity this pose in the world. Costs its depth.
    ///
    /// ```
    /// use stillframe::Transform;
    ///
    /// # let mut draft = stillframe::Draft::new();
    /// let cart = draft.spawn((Transform::from_translation([10.0, 0.0, 0.0]),));
    /// let barrel = draft.spawn_child(cart, ())?;
    /// draft.set_world_transform(barrel, Transform::from_translation([12.0, 0.0, 0.0]))?;
    /// assert_eq!(draft.get(barrel), Some(&Transform::from_translation([2.0, 0.0, 0.0])));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchEntity`] if `id` is not alive, and those of [`Keep::World`].
    pub fn set_world_transform(&mut self, id: EntityId, pose: impl Into<Affine>) -> Result<()> {
        self.state().require(id)?;
        let matrix = self.seen_from(id, self.parent(id), pose.into().0.as_daffine3())?;
        self.store_local(id, self.local(id).refit(id, matrix, BVec3::FALSE)?)
    }

    /// Writes only a change, so that no entity gains a transform that it does not need.
    pub(super) fn store_local(&mut self, id: EntityId, local: Transform) -> Result<()> {
        if local == self.local(id) { Ok(()) } else { self.set(id, local) }
    }
}

#[inline]
fn compose(parent: &Affine, local: Option<&Transform>) -> Affine {
    local.map_or(*parent, |&local| *parent * local.into())
}
