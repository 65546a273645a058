//! Checksums and patches for a world that keeps changing.
//!
//! A *patch* is a binary file with the delta between two worlds. Its note holds the checksums of
//! both, so that the receiver can check its starting point and its result.

use std::sync::Arc;

use super::delta::Delta;
use super::error::{FileError, Result};
use super::patch::Patch;
use crate::hash::Checksums;
use crate::reflect::{FileErrorKind, Registry, RegistryError};
use crate::world::World;

/// Follows a world from version to version, and keeps its checksum up to date. Create one with
/// [`Registry::track`].
///
/// Each step costs the pages that the two versions do not share, so netcode can afford one every
/// tick. A step that fails leaves the tracker as it was.
///
/// ```
/// use stillframe::{Registry, Transform, World};
///
/// let registry = Registry::new();
/// let start = World::new();
/// let mut server = registry.track(&start)?;
/// let mut client = registry.track(&start)?;
///
/// let next = start.edit(|draft| _ = draft.spawn((Transform::IDENTITY,)));
/// let patch = server.patch_to(&next)?;
/// assert_eq!(client.apply(&patch)?, &next);
/// assert_eq!(client.checksum(), registry.checksum(&next)?);
/// # Ok::<(), stillframe::FileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tracker {
    registry: Arc<Registry>,
    world: World,
    /// The checksum of `world`, in parts that can be updated separately.
    sums: Checksums,
}

impl Tracker {
    pub(crate) fn new(registry: &Registry, world: &World) -> Result<Self, RegistryError> {
        let sums = Checksums::of(registry, world)?;
        Ok(Self { registry: Arc::new(registry.clone()), world: world.clone(), sums })
    }

    /// The tracker's current world. O(1).
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The [checksum](Registry::checksum) of the current world. Linear in its number of types.
    pub fn checksum(&self) -> u128 {
        self.sums.total()
    }

    /// A checksum for each component name that has values, sorted by name. Use it to find which
    /// component has caused a desync.
    pub fn component_checksums(&self) -> impl Iterator<Item = (&str, u128)> {
        self.sums.by_name()
    }

    /// Makes `world` the current world, and returns its checksum. It may be any world.
    ///
    /// # Errors
    ///
    /// As [`Registry::checksum`].
    pub fn update(&mut self, world: &World) -> Result<u128, RegistryError> {
        *self = self.at(world)?;
        Ok(self.checksum())
    }

    /// Makes `newer` the current world. Returns a patch with which another tracker can
    /// [`apply`](Self::apply) the same change.
    ///
    /// ```
    /// use stillframe::World;
    ///
    /// # let mut registry = stillframe::Registry::new();
    /// # registry.register::<u32>("hp")?;
    /// let mut server = registry.track(&World::new())?;
    /// let mut client = registry.track(&World::new())?;
    /// let next = World::new().edit(|draft| _ = draft.spawn((7_u32,)));
    /// assert_eq!(client.apply(&server.patch_to(&next)?)?, &next);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`Registry::encode`].
    pub fn patch_to(&mut self, newer: &World) -> Result<Vec<u8>> {
        let next = self.at(newer)?;
        let patch = self.patch(&next, None)?;
        *self = next;
        Ok(patch)
    }

    /// Applies a patch to the current world, and returns the result. That equals the sender's newer
    /// world, including the state of its id allocator.
    ///
    /// # Errors
    ///
    /// [`FileErrorKind::WrongBase`] if the patch was made from a world with another checksum.
    /// [`FileErrorKind::Invalid`] if a value hashes differently here than at the sender. Also the
    /// errors of [`Registry::decode`].
    pub fn apply(&mut self, patch: &[u8]) -> Result<&World> {
        *self = self.patched(&Patch::decode(&self.registry, patch)?)?;
        Ok(&self.world)
    }

    pub(super) fn registry(&self) -> &Registry {
        &self.registry
    }

    /// A tracker at `world`, whose sums are computed from this one's by what differs.
    pub(super) fn at(&self, world: &World) -> Result<Self, RegistryError> {
        let sums = self.sums.after(&self.registry, &self.world, world)?;
        Ok(Self { registry: Arc::clone(&self.registry), world: world.clone(), sums })
    }

    /// The patch from this tracker's world to that of `newer`. `numbers` are a sender's for the
    /// two.
    pub(super) fn patch(&self, newer: &Self, numbers: Option<[u64; 2]>) -> Result<Vec<u8>> {
        let mut delta = Delta::between(&self.registry, &self.world, &newer.world)?;
        delta.shrink(&self.registry, &self.world)?;
        Patch::encode(&self.registry, delta, [self.checksum(), newer.checksum()], numbers)
    }

    /// A tracker at the world that `patch` makes of this one's.
    pub(super) fn patched(&self, patch: &Patch) -> Result<Self> {
        let [base, result] = patch.checksums;
        let ours = self.checksum();
        if base != ours {
            let cause = format!(
                "the patch is for a world with the checksum {base:032x}, \
                 and this one has {ours:032x}"
            );
            return Err(FileError::new(FileErrorKind::WrongBase, cause));
        }
        let mut delta = patch.delta()?;
        delta.expand(&self.registry, &self.world)?;
        let next = self.at(&delta.apply(&self.registry, Some(self.world.clone()))?)?;
        if next.checksum() != result {
            // `blame` builds an error that names the value at fault, if it can find one.
            return Err(delta.explain_mismatch(&self.registry, &next.world).into());
        }
        Ok(next)
    }
}

/// Returns a function that tells whether two worlds differ. Call it with the worlds of two runs,
/// tick by tick.
///
/// Runs that were read separately share no pages, so comparing their worlds directly would cost
/// their full size at each tick. Tracking each run's checksum costs only what changes.
pub fn checksums_differ(
    [our_registry, their_registry]: [&Registry; 2],
) -> Result<impl FnMut(&World, &World) -> Result<bool, RegistryError> + use<>> {
    let mut our_tracker = Tracker::new(our_registry, &World::new())?;
    let mut their_tracker = Tracker::new(their_registry, &World::new())?;
    Ok(move |ours: &World, theirs: &World| {
        Ok(our_tracker.update(ours)? != their_tracker.update(theirs)?)
    })
}
