//! Running systems tick by tick.

mod behaviour;
mod commands;
pub mod replay;
mod schedule;
mod system;

pub use behaviour::{Behaviour, Behaviours};
pub use commands::{Commands, CommandsBy};
pub use replay::{LastChange, Replay, ReplayError};
pub use schedule::Schedule;
pub use system::{InPlaceTick, StepError, SystemResult, Tick};
