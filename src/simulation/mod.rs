//! Running systems tick by tick.

mod behaviour;
mod commands;
mod schedule;
mod system;

pub use behaviour::{Behaviour, Behaviours};
pub use commands::{Commands, CommandsBy};
pub use schedule::Schedule;
pub use system::{InPlaceTick, StepError, SystemResult, Tick};
