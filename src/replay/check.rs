//! Gives a replay a [`Fingerprinter`] as its hasher, so that it can check ticks by their hashes.
//!
//! A *fingerprint* is a quick hash of a world. The replay keeps a truncated form of it, a *digest*,
//! for each tick.

use std::collections::BTreeMap;
use std::num::{NonZeroU16, NonZeroU32};

use super::error::ReplayError;
use super::hashes::Digest;
use super::hooks::Hasher;
use super::run::Replay;
use crate::files::FileError;
use crate::hash::Fingerprinter;
use crate::reflect::Registry;
use crate::world::World;

impl<I: Clone> Replay<I> {
    /// From now on, fingerprints each tick as it is made. A tick that gives a different world when
    /// it is simulated again is [an error](ReplayError::Diverged), which names the components that
    /// differ. Ticks that were made before this call get their hashes when they are next simulated.
    ///
    /// The replay keeps 32 bits of each world's fingerprint, and 16 bits for each registered name.
    /// Hashes that it has already are kept, so register the types under the same names throughout.
    pub fn check_with(&mut self, registry: &Registry) {
        self.hasher = Some(Box::new(Fingerprinter::new(registry)));
        self.hashes_each_tick = true;
    }

    /// From now on, compares ticks that are simulated again by their fingerprints. New ticks are
    /// not hashed, so they cost no more than before. Does nothing if the replay has a hasher
    /// already. Saving and the live viewer use this, since they have a registry that the program
    /// may not have given to the replay.
    pub(crate) fn compare_with(&mut self, registry: &Registry) {
        self.hasher.get_or_insert_with(|| Box::new(Fingerprinter::new(registry)));
    }
}

impl Hasher for Fingerprinter {
    fn digest(&mut self, world: &World) -> Result<Digest, ReplayError> {
        // Zero stands for a missing hash, so a hash that is truncated to zero becomes 1.
        let mut names = BTreeMap::new();
        let whole = self.fingerprint_by_names(world, |name, hash| {
            names.insert(name.into(), NonZeroU16::new(hash as u16).unwrap_or(NonZeroU16::MIN));
        });
        let whole = whole.map_err(FileError::from)?;
        Ok(Digest { whole: NonZeroU32::new(whole as u32).unwrap_or(NonZeroU32::MIN), names })
    }

    fn clone_box(&self) -> Box<dyn Hasher> {
        Box::new(self.clone())
    }

    fn without_cache(&self) -> Box<dyn Hasher> {
        Box::new(Self::new(&self.registry))
    }
}

impl From<FileError> for ReplayError {
    fn from(error: FileError) -> Self {
        Self::File(error.into())
    }
}
