//! The traits through which a replay hashes its worlds, and writes its changes to a file.
//!
//! Their implementations need the feature `files`, but the replay itself does not.
//!
//! A *digest* is a short hash of one tick's world, with a shorter hash for each component name. A
//! *checkpoint* is a world that the replay has cached. An *edit* is a change made to a tick's world
//! after its systems have run. `I` is the type of a tick's input.

#![cfg_attr(not(feature = "files"), expect(dead_code, reason = "only `files` has any hooks"))]

use super::checkpoints::Checkpoint;
use super::edits::ReplayEdit;
use super::error::Result;
use super::hashes::Digest;
use crate::world::World;

/// Hashes worlds. It caches the hashes of the last world's pages, so a similar world is cheap.
pub trait Hasher: Send + Sync {
    fn digest(&mut self, world: &World) -> Result<Digest>;
    /// A clone that includes the cache.
    fn clone_box(&self) -> Box<dyn Hasher>;
    /// A clone with an empty cache, which is much cheaper to make. It is for snapshots of a replay,
    /// and for hashing two replays side by side.
    fn without_cache(&self) -> Box<dyn Hasher>;
}

/// A write-ahead log of a replay's changes.
pub trait Journal<I>: Send + Sync {
    /// Records a change before the replay makes it. After an error the change is not made.
    fn write(&mut self, entry: LogEntry<I>) -> Result<()>;
    /// Writes the latest checkpoint, which is that of `tick`, and marks the run as finished.
    fn close(self: Box<Self>, tick: u64, latest: &Checkpoint) -> Result<()>;
}

/// A change to a replay, which becomes one block of the log in its file.
pub struct LogEntry<'a, I> {
    /// The first tick that the change invalidates. A reader drops the worlds and the hashes that
    /// earlier entries gave for this tick and later ones.
    pub from_tick: u64,
    /// New or replacing inputs, for consecutive ticks from `from_tick` on.
    pub inputs: &'a [&'a I],
    /// The digests of consecutive ticks from `from_tick` on.
    pub digests: &'a [Option<Digest>],
    /// The input with which `from_tick` has failed, or is about to be simulated.
    pub failed: Option<&'a I>,
    /// The digest of the replay's first world, before any edit. Only a file's first entry has it.
    pub start_digest: Option<&'a Digest>,
    /// The tick that the next three fields refer to.
    pub tick: u64,
    /// Whether the edits of `tick` are removed.
    pub removes_edits: bool,
    /// Edits that are added to `tick`.
    pub edits: &'a [ReplayEdit],
    /// The new world of `tick`.
    pub checkpoint: Option<&'a Checkpoint>,
}

impl<I> LogEntry<'_, I> {
    /// An empty entry about `tick`, which invalidates that tick and the later ones.
    pub fn at(tick: u64) -> Self {
        Self {
            from_tick: tick,
            inputs: &[],
            digests: &[],
            failed: None,
            start_digest: None,
            tick,
            removes_edits: false,
            edits: &[],
            checkpoint: None,
        }
    }

    /// An empty entry about `tick`, which invalidates only the later ticks. It is for a change
    /// that does not simulate `tick` again, such as an edit.
    pub fn after(tick: u64) -> Self {
        Self { from_tick: tick.saturating_add(1), ..Self::at(tick) }
    }
}

/// Is told what a replay does, for the live viewer.
#[cfg_attr(not(feature = "live"), allow(dead_code, reason = "only the viewer watches"))]
pub trait Watcher<I>: Send + Sync {
    /// The input of a past tick has been replaced.
    fn corrected(&self, _tick: u64, _input: &I) {}

    /// A seek is about to simulate this tick.
    fn simulating(&self, _tick: u64) {}
}
