//! What a replay is given, to hash its ticks and to write them.

#![cfg_attr(not(feature = "files"), expect(dead_code, reason = "only `files` has any hooks"))]

use super::checkpoints::Checkpoint;
use super::edits::KeptEdit;
use super::error::Result;
use super::hashes::Digest;
use crate::world::World;

pub trait Hasher: Send + Sync {
    fn digest(&mut self, world: &World) -> Result<Digest>;
    fn clone_box(&self) -> Box<dyn Hasher>;
    fn without_cache(&self) -> Box<dyn Hasher>;
}

pub trait Journal<I>: Send + Sync {
    /// It is called before the change is made, which an error prevents.
    fn write(&mut self, entry: Entry<I>) -> Result<()>;
    fn close(self: Box<Self>, tick: u64, last: &Checkpoint) -> Result<()>;
}

/// A change to a replay. Whatever was known of the worlds from `tick` on no longer holds.
pub struct Entry<'a, I> {
    pub tick: u64,
    pub input: Option<&'a I>,
    pub digest: Option<&'a Digest>,
    /// The input with which `tick` could not be made.
    pub failed: Option<&'a I>,
    /// A new edit, with its own tick.
    pub edit: Option<(u64, &'a KeptEdit)>,
    /// A tick whose edits are removed.
    pub unedited: Option<u64>,
    /// A new world, with its own tick.
    pub checkpoint: Option<(u64, &'a Checkpoint)>,
}

impl<I> Entry<'_, I> {
    pub fn at(tick: u64) -> Self {
        let (input, digest, failed, edit, unedited, checkpoint) = Default::default();
        Self { tick, input, digest, failed, edit, unedited, checkpoint }
    }
}
