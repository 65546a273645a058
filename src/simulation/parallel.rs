//! Parallel sets: systems that run at once, each on a *fork* of the world, and whose writes are
//! then joined in the order of their list.
//!
//! Nothing that a system sees depends on the others, and one thread does the joining. So the result
//! is the same on any number of threads.

use std::time::Instant;

use super::commands::Commands;
use super::system::{StepError, System, Tick, catch_failure};
use crate::change::{Conflict, JoinError, check_entities};
use crate::threads::lock;
use crate::world::{Draft, World};

const ADVICE_ON_ENTITIES: &str = "it spawned, despawned or changed the id policy in its draft, \
    which a system of a parallel set cannot do: queue spawns and despawns with `tick.commands`, or \
    move the system out of the set";

pub(super) struct ParallelSet<I: ?Sized> {
    pub systems: Vec<System<I>>,
    /// [`run_forks`], which needs `I: Sync`. Only a schedule that has a set asks for that.
    run_forks: RunForks<I>,
}

type RunForks<I> = fn(&[System<I>], &World, &Tick<I>) -> Vec<Result<Fork, StepError>>;

/// What one system has done.
struct Fork {
    world: World,
    /// `None` if it has queued none.
    commands: Option<Box<Commands<'static>>>,
}

impl<I: ?Sized> ParallelSet<I> {
    pub fn new(systems: Vec<System<I>>) -> Self
    where
        I: Sync,
    {
        Self { systems, run_forks }
    }

    /// Runs the systems, and makes their changes in `draft`. Calls `on_stage` after the writes of
    /// each system are joined, and again after its commands if it has any. Of several failures,
    /// that of the first system in the list is returned.
    pub fn run<'s>(
        &'s self,
        draft: &mut Draft,
        tick: &Tick<I>,
        on_stage: &mut impl FnMut(&'s str, &World),
    ) -> Result<(), StepError> {
        draft.enter_tick(tick.number);
        let base = draft.snapshot();
        let forks = (self.run_forks)(&self.systems, &base, tick);
        // The first fork becomes the draft. The others are kept, to tell whose write is in
        // conflict.
        let mut joined = Vec::new();
        let mut queues = Vec::new();
        for (position, (system, fork)) in self.systems.iter().zip(forks).enumerate() {
            let Fork { world, commands } = fork?;
            // A join compares and clones values, which may panic.
            catch_failure(&system.name, tick.number, || {
                let result = match position {
                    0 => check_entities(&base, &world),
                    _ => draft.join(&base, &world),
                };
                result.map_err(|error| self.explain(error, &base, &joined, &world).into())
            })?;
            match position {
                0 => *draft = world.into(),
                _ => joined.push(world),
            }
            draft.enter_tick(tick.number);
            on_stage(&system.name, draft);
            queues.extend(commands.map(|commands| (&system.name, commands)));
        }
        // The commands can write in place once no fork shares the draft's values.
        drop((base, joined));
        for (name, commands) in queues {
            let tick = Tick { commands: &commands, ..*tick };
            catch_failure(name, tick.number, || tick.run(draft, |_| Ok(())))?;
            on_stage(name, draft);
        }
        Ok(())
    }

    /// The message for a fork that could not be joined. `earlier` are the forks before it, except
    /// for the first.
    fn explain(&self, error: JoinError, base: &World, earlier: &[World], fork: &World) -> String {
        let JoinError::Conflict(conflict) = error else { return ADVICE_ON_ENTITIES.into() };
        let has_conflict = |other: &World| match other.draft().join(base, fork) {
            Err(JoinError::Conflict(found)) => found == conflict,
            _ => false,
        };
        let rivals = match earlier.iter().position(has_conflict) {
            Some(position) => &self.systems[position + 1..=position + 1],
            // A cycle of parents may take more than two systems to make.
            None if matches!(conflict, Conflict::Cycle { .. }) => &self.systems[..=earlier.len()],
            None => &self.systems[..1],
        };
        let names =
            Vec::from_iter(rivals.iter().map(|rival| format!("{:?}", rival.name))).join(", ");
        format!(
            "it changed {} in one way, and {names} of the same parallel set in another: run one \
             after the other, or queue the edits with `tick.commands`",
            conflict.place()
        )
    }
}

/// Runs each system on a fork of `base`, and returns the results in the order of the systems.
fn run_forks<I: ?Sized + Sync>(
    systems: &[System<I>],
    base: &World,
    tick: &Tick<I>,
) -> Vec<Result<Fork, StepError>> {
    let run = |system: &System<I>| {
        let commands = Commands::new();
        let mut draft = base.draft();
        draft.enter_tick(tick.number);
        let tick = Tick { commands: &commands, ..*tick };
        // Not every platform has a clock, so it is read only on request.
        let timed = tick.stopwatch.map(|stopwatch| (stopwatch, Instant::now()));
        catch_failure(&system.name, tick.number, || (system.run)(&mut draft, &tick))?;
        if let Some((stopwatch, start)) = timed {
            let time = start.elapsed();
            lock(stopwatch).push((system.name.clone(), time));
        }
        Ok(Fork {
            world: draft.finish(),
            commands: (!commands.is_empty()).then(|| commands.into()),
        })
    };
    #[cfg(feature = "rayon")]
    if systems.len() > 1 && rayon::current_num_threads() > 1 {
        use rayon::prelude::*;

        return crate::threads::apart(|| systems.par_iter().with_max_len(1).map(run).collect());
    }
    systems.iter().map(run).collect()
}
