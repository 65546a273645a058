//! What a person in the viewer can do to a running replay.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Value as Json, json};

use super::branches::Switchboard;
use super::mirror::Mirror;
use crate::debug::questions::{Field, literal};
use crate::debug::source::Source;
use crate::debug::viewer::{Host, Parameters, Reading};
use crate::reflect::{Registry, Storable, set_field};

pub struct Steering<I> {
    pub board: Arc<Switchboard<I>>,
    pub registry: Registry,
}

impl<I: Clone> Steering<I> {
    /// Goes on from the end of a run, or branches from a `tick` before that. With `ticks`, it
    /// pauses again after so many.
    fn resume(&self, mut run: usize, asked: &Parameters) -> Result<usize> {
        let shown = self.board.shown(run)?;
        let allowance = asked.optional("ticks")?;
        let last = shown.replay().last_tick();
        let tick = asked.optional("tick")?.unwrap_or(last);
        // An edit leaves its later ticks open. They are simulated here, where one that fails ends
        // nothing.
        let is_untried =
            self.board.lock().runs.get(&run).is_some_and(|it| it.untried_from.is_some());
        if tick != last || is_untried {
            let mut fork = shown.fork();
            fork.truncate(tick)?;
            run = self.board.branch(run, tick, fork)?;
        }
        self.board.resume(run, allowance).map(|()| run)
    }

    /// Makes a branch in which a field has another value at the end of a tick, and pauses.
    fn edit(&self, run: usize, asked: &Parameters) -> Result<usize> {
        let Field { subject, component, path } = asked.field()?;
        let tick = asked.parse("tick")?;
        let value = literal(asked.text("value"))?;
        let mut fork = self.board.shown(run)?.fork();
        let mut edited = fork.at(tick)?.draft();
        set_field(&self.registry, &mut edited, subject, &component, &path, &value)?;
        fork.edit(tick, |draft| *draft = edited)?;
        self.board.branch(run, tick, fork).inspect(|_| self.board.pause())
    }
}

impl<I: Clone + Storable + Send + Sync + 'static> Host for Steering<I> {
    fn runs(&self) -> Vec<(usize, String)> {
        self.board.lock().runs.iter().map(|(&run, it)| (run, it.name.clone())).collect()
    }

    fn open(&self, run: usize, reading: Reading) -> Result<Source> {
        let reader = Box::new(Mirror::new(self.board.clone(), run, reading)?);
        Ok(Source { name: "the run".into(), registry: self.registry.clone(), reader })
    }

    fn state(&self) -> Json {
        let branches = self.board.lock();
        let failed = branches.runs[&branches.wanted].shown.replay().failed_input().is_some();
        json!({
            "steerable": true, "run": branches.wanted.to_string(),
            "paused": branches.allowance.is_some(), "failed": failed,
        })
    }

    fn last_shared(&self, runs: [usize; 2]) -> Option<u64> {
        let [a, b] = runs.map(|run| self.board.shown(run).ok());
        a?.replay().last_shared(b?.replay())
    }

    fn is_steerable(&self) -> bool {
        true
    }

    fn act(&self, action: &str, asked: &Parameters) -> Result<Json> {
        let mut run = asked.run()?;
        match action {
            "pause" => self.board.pause(),
            "resume" => run = self.resume(run, asked)?,
            "edit" => run = self.edit(run, asked)?,
            "delete" => self.board.delete(run)?,
            _ => bail!("there is no such action"),
        }
        Ok(json!({"run": run.to_string()}))
    }

    fn report(&self, run: usize) -> Result<Vec<u8>> {
        Ok(self.board.shown(run)?.fork().encode(&self.registry)?)
    }
}
