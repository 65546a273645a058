//! Patches over a link that may lose, repeat and reorder them.
//!
//! The sender numbers its worlds from 1, and 0 is the empty world. Each patch leads from the
//! *base*, the latest world that the receiver is known to have, so no patch needs another to
//! arrive.

use std::collections::VecDeque;

use super::error::{FileError, Result, invalid};
use super::patch::Patch;
use super::tracker::Tracker;
use crate::reflect::{FileErrorKind, Registry};
use crate::world::World;

/// How many worlds each end keeps beside the base. The sender ignores an acknowledgement that comes
/// later than this, so the receiver always has a world that the sender takes as its base.
const MAX_KEPT: usize = 256;

/// The base and the later worlds that one end of a link keeps, each with its number, oldest first.
#[derive(Clone, Debug)]
struct Versions(VecDeque<(u64, Tracker)>);

impl Versions {
    fn new(registry: &Registry) -> Self {
        let empty =
            Tracker::new(registry, &World::new()).expect("an empty world has no type to lack");
        Self([(0, empty)].into())
    }

    fn latest(&self) -> &(u64, Tracker) {
        self.0.back().expect("the base stays")
    }

    fn position(&self, number: u64) -> Option<usize> {
        self.0.binary_search_by_key(&number, |&(number, _)| number).ok()
    }

    fn push(&mut self, number: u64, tracker: Tracker) {
        self.0.push_back((number, tracker));
        if self.0.len() > 1 + MAX_KEPT {
            self.0.remove(1);
        }
    }
}

/// Sends the versions of a world to one [`PatchReceiver`], over a link that may lose, repeat and
/// reorder packets. To send only what a player may see, give it the worlds of a
/// [`Projection`](crate::Projection).
///
/// Each patch leads from the latest world that the receiver has acknowledged. So a lost patch is
/// never sent again, and a receiver that joins late needs no separate snapshot. A receiver that
/// misses a world also misses its [events](World::events).
///
/// The sender keeps that world, and up to 256 later ones. Make a new sender for each new receiver.
///
/// ```
/// use stillframe::{PatchReceiver, PatchSender, Registry, Transform, World};
///
/// let registry = Registry::new();
/// let mut sender = PatchSender::new(&registry);
/// let mut receiver = PatchReceiver::new(&registry);
///
/// let first = World::new().edit(|draft| _ = draft.spawn((Transform::IDENTITY,)));
/// let second = first.edit(|draft| _ = draft.spawn((Transform::IDENTITY,)));
/// let _lost = sender.send(&first)?;
/// receiver.receive(&sender.send(&second)?)?;
/// sender.acknowledge(receiver.acknowledgement());
/// assert_eq!(receiver.world(), &second);
/// # Ok::<(), stillframe::FileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PatchSender(Versions);

impl PatchSender {
    /// A sender whose receiver has nothing yet.
    pub fn new(registry: &Registry) -> Self {
        Self(Versions::new(registry))
    }

    /// Returns the patch that gives the receiver `world`. It costs the pages that `world` does not
    /// share with the last acknowledged one.
    ///
    /// # Errors
    ///
    /// As [`Registry::encode`]. The sender is then unchanged.
    pub fn send(&mut self, world: &World) -> Result<Vec<u8>> {
        let (last, latest) = self.0.latest();
        let (base_number, base) = &self.0.0[0];
        let next = latest.at(world)?;
        let patch = base.patch(&next, Some([*base_number, last + 1]))?;
        self.0.push(last + 1, next);
        Ok(patch)
    }

    /// Takes in the receiver's [`acknowledgement`](PatchReceiver::acknowledgement). One that is
    /// outdated, or names no world of this sender, is ignored.
    pub fn acknowledge(&mut self, number: u64) {
        if let Some(position) = self.0.position(number) {
            self.0.0.drain(..position);
        }
    }
}

/// Receives the patches of one [`PatchSender`], in any order. It keeps the worlds from which that
/// may still send a patch, which are at most 257.
#[derive(Clone, Debug)]
pub struct PatchReceiver(Versions);

impl PatchReceiver {
    /// A receiver whose world is empty.
    pub fn new(registry: &Registry) -> Self {
        Self(Versions::new(registry))
    }

    /// The latest world that has arrived. O(1).
    pub fn world(&self) -> &World {
        self.0.latest().1.world()
    }

    /// The number to send back to [`PatchSender::acknowledge`]. Sending it may fail too, so send it
    /// with each packet. O(1).
    pub fn acknowledgement(&self) -> u64 {
        self.0.latest().0
    }

    /// Applies a patch. Returns `false`, and does nothing, if its world or a later one has arrived
    /// before.
    ///
    /// # Errors
    ///
    /// As [`Tracker::apply`], and if no sender has made the patch. The receiver is then unchanged.
    pub fn receive(&mut self, patch: &[u8]) -> Result<bool> {
        let patch = Patch::decode(self.0.latest().1.registry(), patch)?;
        let cause = "the patch is a `Tracker`'s, and has no number: give it to `Tracker::apply`";
        let [base, number] = patch.numbers.ok_or_else(|| invalid(cause))?;
        if number <= self.acknowledgement() {
            return Ok(false);
        }
        let position = self.0.position(base).ok_or_else(|| {
            let cause = format!(
                "the patch is for world {base}, which this receiver has not had: \
                 a new receiver needs a new sender"
            );
            FileError::new(FileErrorKind::WrongBase, cause)
        })?;
        let next = self.0.0[position].1.patched(&patch)?;
        // The sender's base never goes back.
        self.0.0.drain(..position);
        self.0.push(number, next);
        Ok(true)
    }
}
