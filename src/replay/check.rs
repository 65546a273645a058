//! Testing each tick of a replay by its fingerprint.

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
    /// From now on each tick is fingerprinted as it is made, and the first that later comes out
    /// otherwise is [an error](ReplayError::Diverged) that names its components. Ticks that were
    /// made before get their hashes when they are next simulated.
    ///
    /// It keeps 32 bits of each fingerprint, and 16 for each name. Hashes that the replay has
    /// already stay, so use one set of names throughout.
    pub fn check_with(&mut self, registry: &Registry) {
        self.hasher = Some(Box::new(Fingerprinter::new(registry)));
        self.hashes_each_tick = true;
    }

    /// From now on, ticks that are simulated again are compared by their fingerprints. New ticks
    /// cost no more than before. A registry that the replay has already stays.
    pub(crate) fn compare_with(&mut self, registry: &Registry) {
        self.hasher.get_or_insert_with(|| Box::new(Fingerprinter::new(registry)));
    }
}

impl Hasher for Fingerprinter {
    fn digest(&mut self, world: &World) -> Result<Digest, ReplayError> {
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
