//! Running a simulation tick by tick.
//!
//! A [`Schedule`] makes each tick's world from the last one's. It runs *systems*, which are
//! functions that edit a draft once in each tick, alone or in a [`parallel`] set. After each come
//! the [`reactions`]: *observers* of the values of one type, *listeners* for events, and the rules
//! of *relations*. All of a user's code can queue [`Commands`], and draw random numbers from a
//! [`Seed`].
//!
//! A new way to run a user's code goes in a file of its own. Where possible it is built on
//! [`Schedule::system`], as [`behaviour`] is.

mod behaviour;
mod commands;
#[cfg(feature = "live")]
mod costs;
mod listener;
mod observer;
mod parallel;
mod reactions;
mod relation;
mod schedule;
mod seed;
mod stepping;
mod system;

pub use behaviour::{Behaviour, Behaviours};
pub use commands::{Commands, CommandsBy};
#[cfg(feature = "live")]
pub(crate) use costs::TickCosts;
pub use relation::OnDespawn;
pub use schedule::Schedule;
pub use seed::Seed;
#[cfg(feature = "ensemble")]
pub(crate) use system::catch_failure;
pub use system::{StepError, SystemResult, Tick};
