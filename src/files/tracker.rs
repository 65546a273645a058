//! Checksums and patches for a world that keeps changing.

use super::SECOND_VERSION;
use super::block::{Kind, Role};
use super::delta::Delta;
use super::error::{FileError, Result, invalid};
use crate::hash::Sums;
use crate::reflect::{FileErrorKind, Registry, RegistryError};
use crate::world::World;

/// Follows a world from version to version, with its checksum. From [`Registry::track`].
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
    registry: Registry,
    world: World,
    sums: Sums,
}

impl Tracker {
    pub(crate) fn new(registry: &Registry, world: &World) -> Result<Self, RegistryError> {
        let sums = Sums::of(registry, world)?;
        Ok(Self { registry: registry.clone(), world: world.clone(), sums })
    }

    /// The world that it stands at. O(1).
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The [checksum](Registry::checksum) of that world. Linear in its types.
    pub fn checksum(&self) -> u128 {
        self.sums.total()
    }

    /// A checksum for each name that has values, sorted by name: for narrowing a desync.
    pub fn component_checksums(&self) -> impl Iterator<Item = (&str, u128)> {
        self.sums.by_name()
    }

    /// Moves on to any other world, and returns its checksum.
    ///
    /// # Errors
    ///
    /// As [`Registry::checksum`].
    pub fn update(&mut self, world: &World) -> Result<u128, RegistryError> {
        self.sums = self.sums_of(world)?;
        self.world = world.clone();
        Ok(self.checksum())
    }

    /// Moves on to `newer`, and returns the patch that takes another tracker the same way.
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
        let delta = Delta::between(&self.registry, &self.world, newer)?;
        let sums = self.sums_of(newer)?;
        let note = [self.checksum(), sums.total()].map(u128::to_le_bytes);
        let role = Role { is_keyframe: delta.start.is_some(), ..Role::default() };
        let body = delta.to_bytes()?;
        let patch = Kind::Patch.wrap(
            SECOND_VERSION,
            role,
            note.as_flattened(),
            &body,
            &self.registry.limits,
        )?;
        (self.world, self.sums) = (newer.clone(), sums);
        Ok(patch)
    }

    /// Moves on by a patch, and returns the world that it was made for, allocator included.
    ///
    /// # Errors
    ///
    /// [`FileErrorKind::WrongBase`] unless the tracker has the checksum that the sender's had, and
    /// those of [`Registry::decode`]. [`FileErrorKind::Invalid`] if a value hashes otherwise here.
    pub fn apply(&mut self, patch: &[u8]) -> Result<&World> {
        let (note, body) = Kind::Patch.unwrap(patch, &self.registry.limits)?;
        let (&[base, result], []) = note.as_chunks() else {
            return Err(invalid("the patch lacks its checksums"));
        };
        let base = u128::from_le_bytes(base);
        let ours = self.checksum();
        if base != ours {
            return Err(FileError::new(
                FileErrorKind::WrongBase,
                format!(
                    "the patch is for a world with the checksum {base:032x}, and this one has {ours:032x}"
                ),
            ));
        }
        let delta = Delta::from_bytes(&body)?;
        let world = delta.apply(&self.registry, Some(self.world.clone()))?;
        let sums = self.sums_of(&world)?;
        if sums.total() != u128::from_le_bytes(result) {
            return Err(delta.blame(&self.registry, &world).into());
        }
        (self.world, self.sums) = (world, sums);
        Ok(&self.world)
    }

    fn sums_of(&self, world: &World) -> Result<Sums, RegistryError> {
        self.sums.after(&self.registry, &self.world, world)
    }
}

/// A function that tells whether the worlds of two runs differ, when it is shown them tick by tick.
///
/// Runs that were read separately share no pages, so comparing their worlds would cost their size
/// each time. Following each run's checksum costs only what changes.
pub fn checksums_differ(
    [our_registry, their_registry]: [&Registry; 2],
) -> Result<impl FnMut(&World, &World) -> Result<bool, RegistryError> + use<>> {
    let mut our_tracker = Tracker::new(our_registry, &World::new())?;
    let mut their_tracker = Tracker::new(their_registry, &World::new())?;
    Ok(move |ours: &World, theirs: &World| {
        Ok(our_tracker.update(ours)? != their_tracker.update(theirs)?)
    })
}
