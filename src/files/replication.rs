//! Patches over a link that may lose, repeat and reorder them.
//!
//! Each patch leads from the *base*, the latest world that the receiver is known to have, so no
//! patch needs another to arrive. The sender numbers its worlds. The high half of a number is its
//! *session*, which is random, so that packets of an earlier connection are told apart. The low
//! half counts from 1. The number 0 is the empty world, which both ends always have.

use std::collections::VecDeque;

use super::error::{Result, invalid};
use super::patch::Patch;
use super::tracker::Tracker;
use crate::reflect::Registry;
use crate::world::World;

/// How many worlds each end keeps beside the base. The sender ignores an acknowledgement that comes
/// later than this, so the receiver always has a world that the sender takes as its base.
const MAX_KEPT: usize = 256;
/// The acknowledgement of a receiver that lacks the sender's base, and so asks for a whole world.
const START_OVER: u64 = u64::MAX;

fn session_of(number: u64) -> u64 {
    number >> u32::BITS
}

/// The base and the later worlds that one end of a link keeps, each with its number, oldest first.
#[derive(Clone, Debug)]
struct Versions(VecDeque<(u64, Tracker)>);

impl Versions {
    fn new(registry: &Registry) -> Self {
        Self([(0, empty_tracker(registry))].into())
    }

    fn latest(&self) -> &(u64, Tracker) {
        self.0.back().expect("the base stays")
    }

    fn position(&self, number: u64) -> Option<usize> {
        self.0.iter().position(|&(kept, _)| kept == number)
    }

    fn push(&mut self, number: u64, tracker: Tracker) {
        self.0.push_back((number, tracker));
        if self.0.len() > 1 + MAX_KEPT {
            self.0.remove(1);
        }
    }
}

fn empty_tracker(registry: &Registry) -> Tracker {
    Tracker::new(registry, &World::new()).expect("an empty world has no type to lack")
}

/// Sends the versions of a world to one [`PatchReceiver`], over a link that may lose, repeat and
/// reorder packets. To send only what a player may see, give it the worlds of a
/// [`Projection`](crate::Projection).
///
/// Each patch leads from the latest world that the receiver has acknowledged. So a lost patch is
/// never sent again, and a receiver that joins late needs no separate snapshot. A receiver that
/// misses a world also misses its [events](World::events).
///
/// The sender keeps that world, and up to 256 later ones. Either end may be replaced at any time,
/// as after a restart. The receiver then asks for a whole world by itself. A late packet of an
/// earlier sender can put that sender's world back until then.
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
pub struct PatchSender {
    versions: Versions,
    /// The number of the last world that was sent, or that of the session before any was.
    last_number: u64,
}

impl PatchSender {
    /// A sender whose receiver has nothing yet.
    ///
    /// # Panics
    ///
    /// If the operating system gives no random numbers.
    pub fn new(registry: &Registry) -> Self {
        // Leaving out the top bit keeps the numbers far from `START_OVER`.
        let session = getrandom::u32().expect("there are no random numbers") >> 1;
        Self { versions: Versions::new(registry), last_number: u64::from(session) << u32::BITS }
    }

    /// Returns the patch that gives the receiver `world`. It costs the pages that `world` does not
    /// share with the last acknowledged one.
    ///
    /// # Errors
    ///
    /// As [`Registry::encode`]. The sender is then unchanged.
    pub fn send(&mut self, world: &World) -> Result<Vec<u8>> {
        let (base_number, base) = &self.versions.0[0];
        let number = self.last_number + 1;
        let next = self.versions.latest().1.at(world)?;
        let patch = base.patch(&next, Some([*base_number, number]))?;
        self.versions.push(number, next);
        self.last_number = number;
        Ok(patch)
    }

    /// Takes in the receiver's [`acknowledgement`](PatchReceiver::acknowledgement). One that is
    /// outdated, or names no world of this sender, is ignored.
    pub fn acknowledge(&mut self, number: u64) {
        let Versions(kept) = &mut self.versions;
        if number == START_OVER {
            kept[0] = (0, empty_tracker(kept[0].1.registry()));
        } else if let Some(position) = self.versions.position(number) {
            self.versions.0.drain(..position);
        }
    }
}

/// Receives the patches of a [`PatchSender`], in any order. It keeps the worlds from which that
/// may still send a patch, which are at most 257.
#[derive(Clone, Debug)]
pub struct PatchReceiver {
    versions: Versions,
    /// Whether the last new patch led from a world that is not here.
    lacks_base: bool,
}

impl PatchReceiver {
    /// A receiver whose world is empty.
    pub fn new(registry: &Registry) -> Self {
        Self { versions: Versions::new(registry), lacks_base: false }
    }

    /// The latest world that has arrived. O(1).
    pub fn world(&self) -> &World {
        self.versions.latest().1.world()
    }

    /// How many worlds its sender had sent when it sent [that one](Self::world). O(1).
    pub fn count(&self) -> u32 {
        self.versions.latest().0 as u32
    }

    /// The number to send back to [`PatchSender::acknowledge`]. Sending it may fail too, so send it
    /// with each packet. O(1).
    pub fn acknowledgement(&self) -> u64 {
        if self.lacks_base { START_OVER } else { self.versions.latest().0 }
    }

    /// Applies a patch. Returns `false`, and keeps the world, if the patch's world or a later one
    /// has arrived before, or if it was made for another receiver.
    ///
    /// # Errors
    ///
    /// As [`Tracker::apply`], and if no sender has made the patch. The receiver is then unchanged.
    pub fn receive(&mut self, patch: &[u8]) -> Result<bool> {
        let (latest, tracker) = self.versions.latest();
        let patch = Patch::decode(tracker.registry(), patch)?;
        let cause = "the patch is a `Tracker`'s, and has no number: give it to `Tracker::apply`";
        let [base, number] = patch.numbers.ok_or_else(|| invalid(cause))?;
        if session_of(number) == session_of(*latest) && number <= *latest {
            return Ok(false);
        }
        let position = self.versions.position(base);
        let next = match position {
            Some(position) => self.versions.0[position].1.patched(&patch)?,
            None if base == 0 => empty_tracker(tracker.registry()).patched(&patch)?,
            None => {
                self.lacks_base = true;
                return Ok(false);
            }
        };
        // The sender needs no world from before its base any more.
        self.versions.0.drain(..position.unwrap_or(0));
        self.versions.push(number, next);
        self.lacks_base = false;
        Ok(true)
    }
}
