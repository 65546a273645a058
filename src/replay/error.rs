//! [`ReplayError`]: why a replay could not return or change a tick.

use std::error::Error;

use crate::id::UNREPEATABLE;
use crate::simulation::StepError;

pub type Result<T> = std::result::Result<T, ReplayError>;

/// Why a [`Replay`](crate::Replay) could not return or change a tick. After an error, the replay's
/// ticks, inputs and edits are unchanged.
///
/// ```
/// use stillframe::{Replay, ReplayError, Schedule, World};
///
/// let mut replay: Replay = Replay::new(Schedule::new(), World::new());
/// assert!(matches!(replay.at(5), Err(ReplayError::NoSuchTick { last_tick: 0, .. })));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// The replay does not have the tick.
    #[error("there is no tick {tick}: the replay goes from {first_tick} to {last_tick}")]
    #[non_exhaustive]
    NoSuchTick {
        /// The tick that was asked for.
        tick: u64,
        /// The replay's first tick.
        first_tick: u64,
        /// The replay's last tick.
        last_tick: u64,
    },

    /// An input was given for the first tick. That tick is the start, and is not made by an input.
    #[error(
        "tick {tick} is the start or has been confirmed, so it has no input to change: \
         use `edit` to change its world"
    )]
    #[non_exhaustive]
    NoInput {
        /// The first tick.
        tick: u64,
    },

    /// The world is under [`IdPolicy::Unique`](crate::IdPolicy::Unique), so a tick that spawns
    /// could never be simulated again.
    #[error("cannot add a tick: {UNREPEATABLE}")]
    UniqueIds,

    /// A system failed or panicked.
    #[error(transparent)]
    Step(#[from] StepError),

    /// An [edit](crate::Replay::edit) can no longer be applied, because the ticks before it have
    /// changed. The edited tick and all later ones give this error until the past is changed back,
    /// or the edit is [removed](crate::Replay::remove_edit).
    #[error(
        "the edit of tick {tick} no longer fits, since {cause}: \
         change the past back, or call `remove_edit({tick})`"
    )]
    #[non_exhaustive]
    EditFailed {
        /// The tick that was edited.
        tick: u64,
        /// Why the edit cannot be applied.
        cause: String,
    },

    /// A tick was simulated again, and gave a different world than the first time.
    #[error(
        "tick {tick} came out otherwise than before{}, in {}: \
         the systems have changed, or depend on more than the world and the input",
        last_equal_note(*last_equal_tick, *tick),
        if components.is_empty() { "ids, GUIDs or hierarchy".into() } else { components.join(", ") },
    )]
    #[non_exhaustive]
    Diverged {
        /// The first tick that was seen to differ.
        tick: u64,
        /// The last tick that was seen to be the same. If the ticks have hashes, it is `tick - 1`.
        last_equal_tick: u64,
        /// The components and resources that differ. These are their registered names if the replay
        /// checks with a registry, and otherwise the names of their types.
        components: Vec<String>,
    },

    /// A world could not be hashed, or the recording could not be written. It holds a `FileError`.
    #[error(transparent)]
    File(Box<dyn Error + Send + Sync>),
}

/// The part of a message that names the last equal tick. It is empty if that is the previous tick.
fn last_equal_note(last_equal_tick: u64, tick: u64) -> String {
    match tick - last_equal_tick {
        0 | 1 => String::new(),
        _ => format!(" (tick {last_equal_tick} is the last that was seen to agree)"),
    }
}
