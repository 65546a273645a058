//! World transforms, and keeping an entity's world pose when its parent changes.
//!
//! An entity's *local* transform is its [`Transform`] component, which is relative to its parent.
//! Its *world pose* is the product of its ancestors' local transforms and its own. World poses are
//! computed on request and never stored, so no version can hold a stale one.

use std::iter;

use glam::{BVec3, DAffine3};

use super::affine::Affine;
use super::transform::Transform;
use crate::error::{Error, Result};
use crate::id::EntityId;
use crate::world::{Draft, World};

/// What to preserve when an entity gets another parent.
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
    /// Keep the entity's [`Transform`], so that its pose in the world follows the new parent.
    Local,
    /// Keep the entity's pose in the world, by rewriting its `Transform`. A mirrored axis stays the
    /// mirrored one.
    ///
    /// This fails with:
    ///
    /// - [`Error::ZeroScale`] if the new parent or one of its ancestors has a zero scale,
    /// - [`Error::Shear`] if no `Transform` can express the pose,
    /// - [`Error::NotFinite`] if the `Transform` would contain a NaN or an infinity.
    World,
}

impl World {
    /// The entity's [`Transform`], or the identity if it has none. `None` if `id` is not alive.
    /// Costs one look-up. To change the transform, [`set`](Draft::set) it like any component.
    pub fn local_transform(&self, id: EntityId) -> Option<Transform> {
        Some(self.local(self.living(id)?))
    }

    /// The entity's pose in the world: the product of its ancestors' transforms and its own. `None`
    /// if `id` is not alive. Costs two look-ups per ancestor.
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
        let path = self.path_from_root(Some(self.living(id)?));
        Some(path.fold(Affine::IDENTITY, |parent, id| compose(&parent, self.get(id))))
    }

    /// Every entity with its pose in the world, computed in one pass. The poses are bit-identical
    /// to those of [`world_transform`](Self::world_transform). The order is that of each root's
    /// [`subtree`](Self::subtree) in turn.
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
            // Advance this level to the next sibling, or leave the level if there is none.
            match (pending.last_mut(), hierarchy.next_sibling(id)) {
                (Some((next, _)), Some(sibling)) => *next = sibling,
                _ => drop(pending.pop()),
            }
            if let Some(child) = hierarchy.first_child(id) {
                pending.push((child, pose));
            }
            Some((id, pose))
        })
    }

    /// The local transform that the living entity `id` needs under the new `parent` to keep its
    /// world pose. A `parent` of `None` makes it a root.
    pub(super) fn local_under(&self, id: EntityId, parent: Option<EntityId>) -> Result<Transform> {
        let local = self.local(id);
        let old_parent = self.parent(id);
        let old_parent_pose = self.precise_pose(old_parent);
        // If the parent's pose stays the same, keep the transform exactly, without rounding errors.
        if parent == old_parent || old_parent_pose == self.precise_pose(parent) {
            return Ok(local);
        }
        // The axes that are mirrored under one of the two parents but not under the other.
        // `decompose`, which turns a matrix back into a transform, picks the scale's signs by them.
        let crossed = self.mirrored_axes(old_parent) ^ self.mirrored_axes(parent);
        let pose = old_parent_pose * local.precise_matrix();
        local.decompose(id, self.relative_to(id, parent, pose)?, crossed)
    }

    /// The local transform that `id` needs to keep its world pose when `parent` is removed from
    /// between the entity and its grandparent.
    pub(super) fn local_without_parent(&self, id: EntityId, parent: EntityId) -> Result<Transform> {
        let local = self.local(id);
        let parent_local = self.local(parent);
        if parent_local == Transform::IDENTITY {
            return Ok(local);
        }
        local.decompose(
            id,
            parent_local.precise_matrix() * local.precise_matrix(),
            parent_local.mirrored_axes(),
        )
    }

    /// Converts the world pose `pose` to the space of `parent`. `id` is the entity that is being
    /// placed, and is used only in the error.
    fn relative_to(
        &self,
        id: EntityId,
        parent: Option<EntityId>,
        mut pose: DAffine3,
    ) -> Result<DAffine3> {
        // Invert one ancestor at a time. Rounding would hide a zero scale in their product, whose
        // determinant is then only nearly zero.
        for ancestor in self.path_from_root(parent) {
            let local = self.local(ancestor);
            if local.scale.contains(&0.0) {
                return Err(Error::ZeroScale { id, ancestor });
            }
            pose = local.precise_matrix().inverse() * pose;
        }
        Ok(pose)
    }

    /// The axes that `parent` and its ancestors mirror an odd number of times.
    fn mirrored_axes(&self, parent: Option<EntityId>) -> BVec3 {
        self.path_from_root(parent)
            .fold(BVec3::FALSE, |odd, id| odd ^ self.local(id).mirrored_axes())
    }

    /// The world pose of `id` in `f64`, or the identity for `None`. The extra precision is for
    /// results that are stored as a transform again, where rounding errors would add up.
    fn precise_pose(&self, id: Option<EntityId>) -> DAffine3 {
        let locals = self.path_from_root(id).map(|id| self.local(id).precise_matrix());
        locals.fold(DAffine3::IDENTITY, |pose, local| pose * local)
    }

    /// The ancestors of `id` from the root down, and then `id` itself. Empty for `None`.
    fn path_from_root(&self, id: Option<EntityId>) -> impl Iterator<Item = EntityId> {
        let lineage = id.into_iter().flat_map(|id| self.state().hierarchy().lineage(id));
        Vec::from_iter(lineage).into_iter().rev()
    }

    /// The entity's transform, or the identity if it has none.
    fn local(&self, id: EntityId) -> Transform {
        self.get(id).copied().unwrap_or_default()
    }
}

impl Draft {
    /// Sets the entity's [`Transform`] so that it has this pose in the world. The time is
    /// proportional to the entity's depth in the hierarchy.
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
    /// [`Error::NoSuchEntity`] if `id` is not alive, and the errors listed at [`Keep::World`].
    pub fn set_world_transform(&mut self, id: EntityId, pose: impl Into<Affine>) -> Result<()> {
        self.state().require(id)?;
        let matrix = self.relative_to(id, self.parent(id), pose.into().0.as_daffine3())?;
        // The parent stays the same, so the entity gains or loses no mirrored ancestor.
        self.set_local_if_changed(id, self.local(id).decompose(id, matrix, BVec3::FALSE)?)
    }

    /// Sets the entity's transform only if that changes it, so that an entity without a `Transform`
    /// does not gain a needless identity.
    pub(super) fn set_local_if_changed(&mut self, id: EntityId, local: Transform) -> Result<()> {
        if local == self.local(id) { Ok(()) } else { self.set(id, local) }
    }
}

/// The world pose of a child, given its parent's pose and its own transform, if it has one.
#[inline]
fn compose(parent: &Affine, local: Option<&Transform>) -> Affine {
    local.map_or(*parent, |&local| *parent * local.into())
}
