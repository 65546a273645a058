//! Running systems tick by tick.

mod behaviour;
mod buckets;
mod commands;
mod index;
mod observer;
pub mod replay;
mod schedule;
mod seed;
mod system;

pub use behaviour::{Behaviour, Behaviours};
pub use commands::{Commands, CommandsBy};
pub use index::{Lookup, Neighbour, Neighbours, SpatialIndex, ValueIndex};
pub use replay::{LastChange, Replay, ReplayError};
pub use schedule::Schedule;
#[cfg(feature = "ensemble")]
pub(crate) use schedule::Start;
pub use seed::Seed;
#[cfg(feature = "ensemble")]
pub(crate) use system::guarded;
pub use system::{StepError, SystemResult, Tick};
