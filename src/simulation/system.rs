//! The arguments of a system, and how its errors and panics become a [`StepError`].
//!
//! A *system* is a function that a schedule calls once in each tick to edit the world. An
//! *observer* is similar, but runs whenever values of one type have changed.

use std::error::Error;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Duration;

use super::commands::Commands;
use crate::id::EntityId;
use crate::world::{Draft, World};

/// What a system or a behaviour returns. `?` works on any error, and so does `Err("text".into())`.
///
/// ```
/// use stillframe::{Draft, EntityId, Schedule, SystemResult, Tick, World};
///
/// fn heal(draft: &mut Draft, tick: &Tick<EntityId>) -> SystemResult {
///     let most: u32 = *draft.resource().ok_or("there is no limit")?;
///     Ok(draft.set(*tick.input, most)?)
/// }
/// assert!(Schedule::new().system("heal", heal).step(1, &World::new(), &EntityId::DEAD).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub type SystemResult = Result<(), Cause>;

/// Any error from a user's code.
pub(super) type Cause = Box<dyn Error + Send + Sync>;

/// A system as a schedule holds it.
pub(super) struct System<I: ?Sized> {
    pub name: String,
    pub run: Box<SystemFn<I>>,
}

type SystemFn<I> = dyn Fn(&mut Draft, &Tick<I>) -> SystemResult + Send + Sync;

/// The context of the current tick, which a system is given along with its [`Draft`]. `I` is the
/// type of a tick's input.
///
/// To reach other types during a mutable query, split the draft into [`parts`](Draft::parts). To
/// read the very type that is written, take a [`snapshot`](Draft::snapshot) first. While the
/// snapshot is held, the draft copies each block that it writes.
///
/// ```
/// use stillframe::{Draft, EntityId, Schedule, SystemResult, Tick};
///
/// /// Each follower takes its leader's value, or is despawned if the leader is gone.
/// fn follow(draft: &mut Draft, tick: &Tick) -> SystemResult {
///     let before = draft.snapshot();
///     for (id, &leader, value) in draft.query_mut::<(EntityId, &EntityId, &mut u32)>() {
///         match before.get(leader) {
///             Some(&leading) => *value = leading,
///             None => _ = tick.commands.by(id).despawn(id),
///         }
///     }
///     Ok(())
/// }
/// # let mut draft = stillframe::Draft::new();
/// let leader = draft.spawn((7_u32,));
/// let follower = draft.spawn((leader, 0_u32));
/// let frame = Schedule::new().system("follow", follow).step(1, &draft, &())?;
/// assert_eq!(frame.world.get(follower), Some(&7_u32));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Tick<'a, I: ?Sized = ()> {
    /// The number of the tick that is being made.
    pub number: u64,
    /// The input of this tick.
    pub input: &'a I,
    /// The world at the end of the last tick.
    pub previous: &'a World,
    /// Edits that cannot be made during a query, such as spawns and despawns. They are applied when
    /// the system or the observer ends, or in a parallel set when all its systems have. If one
    /// fails, so does the tick.
    pub commands: &'a Commands<'static>,
    pub(super) stopwatch: Option<&'a Stopwatch>,
}

/// Collects the name and the time of each system of a parallel set, on the thread that runs it.
pub type Stopwatch = Mutex<Vec<(String, Duration)>>;

impl<I: ?Sized> Tick<'_, I> {
    /// Runs the code of a system or an observer, and then applies the commands that it has queued.
    pub(super) fn run(
        &self,
        draft: &mut Draft,
        code: impl FnOnce(&mut Draft) -> SystemResult,
    ) -> SystemResult {
        // Any system may replace the whole draft, so this is done before each, and again before its
        // commands.
        draft.enter_tick(self.number);
        code(draft)?;
        draft.enter_tick(self.number);
        Ok(self.commands.apply_queued(draft)?)
    }
}

/// A system failed or panicked, so its tick was abandoned. The message includes the cause's.
///
/// ```
/// use stillframe::{Schedule, World};
///
/// let schedule = Schedule::new().system("feed", |_, _| Err("no hay".into()));
/// let error = schedule.step(7, &World::new(), &()).unwrap_err();
/// assert_eq!((&*error.system, error.tick, error.panicked), ("feed", 7, false));
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct StepError {
    /// The name of the system or the observer.
    pub system: String,
    /// The number of the tick.
    pub tick: u64,
    /// If a [`Behaviour`](crate::Behaviour) returned the error: its entity, and its type's name.
    pub behaviour: Option<(EntityId, &'static str)>,
    /// Whether the system panicked. If not, it returned an error.
    pub panicked: bool,
    /// The error that the system returned, or the message of its panic.
    pub cause: Cause,
}

impl StepError {
    /// The failure of a system that returned `cause`, which may be a [`BehaviourError`].
    pub(super) fn new(system: &str, tick: u64, cause: Cause) -> Self {
        let (behaviour, cause) = match cause.downcast::<BehaviourError>() {
            Ok(error) => (Some(error.behaviour), error.cause),
            Err(cause) => (None, cause),
        };
        Self { system: system.into(), tick, behaviour, panicked: false, cause }
    }
}

impl Display for StepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.panicked { "panicked" } else { "failed" };
        write!(f, "system {:?} {verb} at tick {}: ", self.system, self.tick)?;
        if let Some((id, name)) = self.behaviour {
            write!(f, "`{name}` of entity {id}: ")?;
        }
        self.cause.fmt(f)
    }
}

impl Error for StepError {}

/// Carries a behaviour's entity and name out of its system, into a [`StepError`].
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(super) struct BehaviourError {
    /// The entity, and the name of the behaviour's type.
    pub behaviour: (EntityId, &'static str),
    pub cause: Cause,
}

/// Runs a user's code, and turns its error or panic into a [`StepError`] with this name and tick.
/// After a failure the caller must drop any draft that the code was editing.
pub fn catch_failure<T>(
    name: &str,
    tick: u64,
    code: impl FnOnce() -> Result<T, Cause>,
) -> Result<T, StepError> {
    // This is unwind safe because the half-edited draft is dropped, and worlds are immutable.
    match catch_unwind(AssertUnwindSafe(code)) {
        Ok(result) => result.map_err(|cause| StepError::new(name, tick, cause)),
        Err(payload) => {
            // The payload of `panic!` is either a `String` or a `&str`.
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref().copied()).unwrap_or("(no message)");
            Err(StepError { panicked: true, ..StepError::new(name, tick, text.into()) })
        }
    }
}
