//! Why a replay could not give or change a tick.

use std::error::Error;
use std::fmt::{self, Display};

use crate::simulation::StepError;

pub type Result<T> = std::result::Result<T, ReplayError>;

/// Why a [`Replay`](crate::Replay) could not give or change a tick. Its ticks, inputs and edits are
/// then as they were.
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
        /// The replay's first.
        first_tick: u64,
        /// Its last.
        last_tick: u64,
    },

    /// An input was given for the first tick, which none has made.
    #[error("tick {tick} is the start, and has no input: use `edit` to change it")]
    #[non_exhaustive]
    NoInput {
        /// The first tick.
        tick: u64,
    },

    /// A system failed or panicked.
    #[error(transparent)]
    Step(#[from] StepError),

    /// The past before an [edit](crate::Replay::edit) has changed so that it cannot be made again.
    /// That tick and the later ones fail so until the past is changed back, or the edit is
    /// [removed](crate::Replay::remove_edit).
    #[error(
        "the edit of tick {tick} no longer fits, since {cause}: \
         change the past back, or call `remove_edit({tick})`"
    )]
    #[non_exhaustive]
    EditFailed {
        /// The tick that was edited.
        tick: u64,
        /// What stands in its way.
        cause: String,
    },

    /// A tick was simulated again, and came out otherwise.
    #[error(
        "{}, in {}: the systems have changed, or depend on more than the world and the input",
        Ticks(*last_equal_tick, *tick),
        if components.is_empty() { "ids, GUIDs or hierarchy".into() } else { components.join(", ") },
    )]
    #[non_exhaustive]
    Diverged {
        /// The first tick that was seen to differ.
        tick: u64,
        /// The last that was seen to be the same. Where ticks have hashes, it is the one before.
        last_equal_tick: u64,
        /// The components and resources that differ: by their registered names if the replay checks
        /// with a registry, and else by those of their types.
        components: Vec<String>,
    },

    /// A world could not be hashed, or the recording could not be written. It holds a `FileError`.
    #[error(transparent)]
    File(Box<dyn Error + Send + Sync>),
}

/// The last tick that was the same, and the first that was not.
struct Ticks(u64, u64);

impl Display for Ticks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(equal, tick) = *self;
        write!(f, "tick {tick} came out otherwise than before")?;
        if tick - equal > 1 {
            write!(f, " (tick {equal} is the last that was seen to agree)")?;
        }
        Ok(())
    }
}
