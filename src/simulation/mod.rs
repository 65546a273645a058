//! Running systems tick by tick.

mod behaviour;
mod commands;
mod observer;
mod schedule;
mod seed;
mod system;

pub use behaviour::{Behaviour, Behaviours};
pub use commands::{Commands, CommandsBy};
pub use schedule::Schedule;
pub(crate) use schedule::Start;
pub use seed::Seed;
#[cfg(feature = "ensemble")]
pub(crate) use system::guarded;
pub use system::{StepError, SystemResult, Tick};
