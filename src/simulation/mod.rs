//! Running systems tick by tick. It is built on the public API alone.

mod behaviour;
mod commands;
mod schedule;
mod system;

pub use behaviour::{Behaviour, Behaviours};
pub use commands::{Commands, CommandsBy};
pub use schedule::Schedule;
pub use system::{StepError, SystemResult, Tick};
