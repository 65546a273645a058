//! What a system is given, and how it fails.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::world::{Draft, World};

/// What a system or a behaviour returns. `?` works on any error, and so does `Err("text".into())`.
pub type SystemResult = Result<(), Cause>;

type Cause = Box<dyn Error + Send + Sync>;

/// What a system is given beside its [`Draft`].
///
/// The two worlds stay as they are while the draft is written, so any number of threads can read
/// neighbours from them.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tick<'a, I = ()> {
    /// The number of the tick that is being made.
    pub number: u64,
    /// The input of this tick.
    pub input: &'a I,
    /// The world at the end of the last tick.
    pub previous: &'a World,
    /// The world as this system found it, with the work of those before it.
    pub before: &'a World,
}

/// A system failed or panicked, so its tick was abandoned.
#[derive(Debug, thiserror::Error)]
#[error("system {system:?} {} at tick {tick}: {cause}", if *panicked { "panicked" } else { "failed" })]
#[non_exhaustive]
pub struct StepError {
    /// The name of the system.
    pub system: String,
    /// The number of the tick.
    pub tick: u64,
    /// Whether it panicked, rather than return an error.
    pub panicked: bool,
    /// The error that it returned, or the message of its panic.
    pub cause: Cause,
}

pub(super) struct System<I> {
    pub name: String,
    pub run: Box<Run<I>>,
}

type Run<I> = dyn Fn(&mut Draft, &Tick<I>) -> SystemResult + Send + Sync;

impl<I> System<I> {
    /// The world that the system makes of `tick.before`.
    pub fn apply(&self, tick: &Tick<I>) -> Result<World, StepError> {
        let run = || tick.before.try_edit(|draft| (self.run)(draft, tick));
        // A draft that a panic interrupts is dropped, and no world can be left half changed.
        let (panicked, cause) = match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(world)) => return Ok(world),
            Ok(Err(cause)) => (false, cause),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                (true, text.or(panic.downcast_ref().copied()).unwrap_or("(no message)").into())
            }
        };
        Err(StepError { system: self.name.clone(), tick: tick.number, panicked, cause })
    }
}
