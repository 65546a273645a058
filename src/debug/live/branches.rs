//! What a program and its viewer share: the runs, and which of them is to go on.
//!
//! The program takes this lock at every tick, so nothing simulates, encodes or frees a world under
//! it.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use crate::debug::lock;
use crate::replay::Replay;
use crate::replay::shared::SharedReplay;

/// Each may hold as much as the replay's byte limit.
const MAX_RUNS: usize = 8;

pub struct Switchboard<I> {
    branches: Mutex<Branches<I>>,
    changed: Condvar,
}

pub struct Branches<I> {
    pub runs: BTreeMap<usize, Branch<I>>,
    /// The run whose replay the program has.
    held: usize,
    /// The run that it takes up at its next tick.
    pub wanted: usize,
    /// How many more ticks it may make, unless it runs freely.
    pub allowance: Option<u64>,
    issued: usize,
}

pub struct Branch<I> {
    pub name: String,
    pub shown: Arc<SharedReplay<I>>,
    /// `None` while the program has it.
    parked: Option<Replay<I>>,
    /// Until the program first takes it up, the tick of its last edit. What comes after that only
    /// repeats the inputs of another run, so it can be changed without loss.
    pub untried_from: Option<u64>,
}

impl<I> Drop for Branch<I> {
    /// The program can no longer close the recording of a run that it has left.
    fn drop(&mut self) {
        _ = self.parked.as_mut().map(Replay::close_journal);
    }
}

impl<I: Clone> Switchboard<I> {
    pub fn new(first: SharedReplay<I>) -> Self {
        let name = "First run".into();
        let shown = first.into();
        let runs = [(0, Branch { name, shown, parked: None, untried_from: None })].into();
        let branches = Branches { runs, held: 0, wanted: 0, allowance: None, issued: 0 };
        Self { branches: branches.into(), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, Branches<I>> {
        lock(&self.branches)
    }

    pub fn shown(&self, run: usize) -> Result<Arc<SharedReplay<I>>> {
        Ok(self.lock().runs.get(&run).context("that run has been deleted")?.shown.clone())
    }

    /// Shows the program's replay, and gives it the run that is wanted. Tells whether it may
    /// advance.
    pub fn exchange(&self, replay: &mut Replay<I>) -> bool {
        let mut shown = Arc::new(SharedReplay::of(replay));
        let mut branches = self.lock();
        let Branches { runs, held, wanted, allowance, .. } = &mut *branches;
        let next = runs.get_mut(wanted).expect("a run that is wanted is not deleted");
        next.untried_from = None;
        let left = next.parked.take().map(|next| mem::replace(replay, next));
        let last = runs.get_mut(held).expect("a run that is held is not deleted");
        mem::swap(&mut last.shown, &mut shown);
        (last.parked, *held) = (left, *wanted);

        let may_advance = *allowance != Some(0);
        *allowance = allowance.map(|ticks| ticks.saturating_sub(1));
        may_advance
    }

    pub fn wait_while_paused(&self) {
        let is_idle = |it: &mut Branches<I>| it.allowance == Some(0) && it.held == it.wanted;
        drop(self.changed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner));
    }

    pub fn pause(&self) {
        self.lock().allowance = Some(0);
    }

    pub fn resume(&self, run: usize, allowance: Option<u64>) -> Result<()> {
        let mut branches = self.lock();
        ensure!(branches.runs.contains_key(&run), "that run has been deleted");
        (branches.wanted, branches.allowance) = (run, allowance);
        self.changed.notify_all();
        Ok(())
    }

    /// Takes in a fork of `parent` that was changed at `tick`, and gives its number. It stands in
    /// for the parent if that loses nothing.
    pub fn branch(&self, parent: usize, tick: u64, replay: Replay<I>) -> Result<usize> {
        let shown = SharedReplay::of(&replay).into();
        let mut new =
            Branch { name: String::new(), shown, parked: Some(replay), untried_from: Some(tick) };
        let mut branches = self.lock();
        let is_spare = |it: &&mut Branch<I>| it.untried_from.is_some_and(|from| from <= tick);
        if let Some(old) = branches.runs.get_mut(&parent).filter(is_spare) {
            new.name = old.name.clone();
            mem::swap(old, &mut new);
            return Ok(parent);
        }
        ensure!(branches.runs.len() < MAX_RUNS, "there are {MAX_RUNS} runs: delete one first");
        branches.issued += 1;
        let run = branches.issued;
        new.name = format!("Branch {run}, from tick {tick}");
        branches.runs.insert(run, new);
        Ok(run)
    }

    pub fn delete(&self, run: usize) -> Result<()> {
        let mut branches = self.lock();
        ensure!(![branches.held, branches.wanted].contains(&run), "the program is on that run");
        let _gone = branches.runs.remove(&run).context("that run has been deleted")?;
        drop(branches);
        Ok(())
    }
}
