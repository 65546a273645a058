//! The viewer's [`Host`] for a running replay, which carries out what a person asks for: pause,
//! resume, edit and delete.
//!
//! A program starts with one *run*, which is a replay with a number. Editing a field, or resuming
//! from an earlier tick, copies a run into a new one, a *branch*. The program advances one run at a
//! time. This code runs on the server's threads, and the program sees its effects before its next
//! tick.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Value as Json, json};

use super::branch_reader::BranchReader;
use super::branches::{Branch, SharedBranches};
use crate::component::Component;
use crate::debug::Source;
use crate::debug::questions::{Field, readings_of};
use crate::debug::viewer::{Access, Host, Parameters};
use crate::reflect::{Registry, Storable, set_field};
use crate::world::{Draft, World};

/// Gives the viewer the runs of a `LiveReplay`. `I` is the type of the replay's inputs.
pub struct ReplayHost<I> {
    pub branches: Arc<SharedBranches<I>>,
    pub registry: Registry,
}

impl<I: Component> ReplayHost<I> {
    /// Has the program continue `run` from its end, or branch off it at the parameter `tick`. With
    /// the parameter `ticks`, the program pauses again after that many. Returns the resumed run.
    fn resume(&self, mut run: usize, parameters: &Parameters) -> Result<usize> {
        let pauses_seen = self.branches.lock().pauses;
        let ticks = parameters.optional("ticks")?;
        let last = self.branches.snapshot(run)?.replay().last_tick();
        let tick = parameters.optional("tick")?.unwrap_or(last);
        // A branch is *untried* until the program has run it, so the ticks after its edit may never
        // have been simulated. `truncate` simulates up to `tick` before it drops the later ticks. A
        // failure is thus an error in the viewer, and does not end the program.
        let is_untried = {
            let branches = self.branches.lock();
            let is_parked = |run: &Branch<I>| run.untried_from.is_some();
            branches.wanted != run && branches.runs.get(&run).is_some_and(is_parked)
        };
        if tick != last || is_untried {
            let mut offshoot = self.branches.offshoot(run)?;
            offshoot.replay.truncate(tick)?;
            run = self.branches.add(offshoot, tick)?;
        }
        self.branches.resume(run, ticks, pauses_seen)?;
        Ok(run)
    }

    /// Makes a branch of `run` in which a field is set to `value` at the end of `tick`, and pauses
    /// the program. Returns the number of the branch.
    fn edit(&self, run: usize, parameters: &Parameters) -> Result<usize> {
        let Field { subject, component, path } = parameters.field()?;
        let tick = parameters.parse("tick")?;
        let readings = readings_of(parameters.text("value"))?;
        let mut offshoot = self.branches.offshoot(run)?;
        // `set_field` can fail and the closure of `edit` cannot, so edit a draft beforehand.
        let mut edited = offshoot.replay.at(tick)?.draft();
        let registry = self.registry.clone();
        let set = move |draft: &mut Draft| {
            let mut result = Ok(());
            for value in &readings {
                result = set_field(&registry, draft, subject, &component, &path, value);
                if result.is_ok() {
                    break;
                }
            }
            result
        };
        set(&mut edited)?;
        // A correction may take the field away. The edit then does nothing, and the program goes
        // on.
        let redo = Arc::new(move |world: &World| world.edit(|draft| _ = set(draft)));
        offshoot.replay.edit_with(tick, |draft| *draft = edited, Some(redo))?;
        let branch = self.branches.add(offshoot, tick)?;
        self.branches.pause();
        Ok(branch)
    }
}

impl<I: Component + Storable> Host for ReplayHost<I> {
    fn runs(&self) -> Vec<(usize, String)> {
        self.branches.lock().runs.iter().map(|(&number, run)| (number, run.name.clone())).collect()
    }

    /// Opens a reader with its own copy of the run. `access` tells it whether ticks will be read in
    /// order, in which case it keeps none of the worlds that it simulates.
    fn open(&self, run: usize, access: Access) -> Result<Source> {
        let reader = BranchReader::new(self.branches.clone(), run, access)?;
        Ok(Source::new("the run", &self.registry, reader))
    }

    /// Tells the page which run the program advances at its next tick (the `wanted` run), whether
    /// the program is paused, whether a tick of that run has failed, and how far the viewer's own
    /// seek has come.
    fn program_state(&self) -> Json {
        let branches = self.branches.lock();
        let replay = branches.runs[&branches.wanted].snapshot.replay();
        // A program that may make only a few more ticks, as after *Step*, counts as paused.
        json!({
            "steerable": true, "run": branches.wanted.to_string(),
            "paused": branches.ticks_allowed.is_some(), "failed": replay.failed_input().is_some(),
            "nextTick": replay.last_tick().saturating_add(1).to_string(),
            "stepsLeft": branches.ticks_allowed.unwrap_or(0),
            "progress": self.branches.progress.tick().to_string(),
        })
    }

    /// The last tick at which both runs hold the same stored world, so that a search for their
    /// first difference can start there. They may be equal for longer. `None` if they share no
    /// world, or if one has been deleted.
    fn last_shared_tick(&self, runs: [usize; 2]) -> Option<u64> {
        let [a, b] = runs.map(|run| self.branches.snapshot(run).ok());
        a?.replay().last_shared(b?.replay())
    }

    fn is_steerable(&self) -> bool {
        true
    }

    /// Answers with the number of the run that was resumed or made, or else of the given run.
    fn act(&self, action: &str, parameters: &Parameters) -> Result<Json> {
        let mut run = parameters.run()?;
        match action {
            "pause" => self.branches.pause(),
            "resume" => run = self.resume(run, parameters)?,
            "edit" => run = self.edit(run, parameters)?,
            "delete" => self.branches.delete(run)?,
            _ => bail!("there is no such action"),
        }
        Ok(json!({"run": run.to_string()}))
    }

    /// Returns the bytes of a replay file of the run, for a person to download as a bug report.
    fn encode_report(&self, run: usize, tick: Option<u64>) -> Result<Vec<u8>> {
        Ok(self.branches.offshoot(run)?.replay.encode(&self.registry, tick)?)
    }
}
