//! The state that a program shares with its viewer: the runs, and which of them is to advance.
//!
//! The program starts with one run. Editing a field or resuming from an earlier tick forks a run
//! into a new *branch*. The program holds the replay of one run at a time, and the replays of the
//! others are *parked* here.
//!
//! The program takes the lock at every tick. So the server's threads may not simulate, encode or
//! free a world while they hold the lock.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use super::corrections::{Ancestry, CorrectionLog, Inbox};
use crate::debug::lock;
use crate::replay::shared::SharedReplay;
use crate::replay::{Replay, Watcher};

/// Bounds the memory of the runs, each of which may take as much as the replay's byte limit.
const MAX_RUNS: usize = 8;

/// [`Branches`] behind a lock. `I` is the type of the replay's inputs.
pub struct SharedBranches<I> {
    branches: Mutex<Branches<I>>,
    /// Wakes a paused program.
    resumed: Condvar,
    inbox: Arc<Inbox<I>>,
    pub progress: Arc<Progress>,
}

/// The tick that a seek on one of the server's threads has simulated last.
#[derive(Default)]
pub struct Progress(AtomicU64);

impl Progress {
    pub fn tick(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl<I> Watcher<I> for Progress {
    fn simulating(&self, tick: u64) {
        self.0.store(tick, Ordering::Relaxed);
    }
}

/// A fork of a run, which may be changed and then [added](SharedBranches::add) as a branch.
pub struct Offshoot<I> {
    pub replay: Replay<I>,
    parent: usize,
    /// How many of the program's corrections it has had.
    corrections_seen: usize,
}

/// All the runs, and what the viewer has asked the program to do.
pub struct Branches<I> {
    /// The runs by their numbers. The first is 0.
    pub runs: BTreeMap<usize, Branch<I>>,
    /// The run whose replay the program holds.
    held: usize,
    /// The run that the program is to hold from its next tick on.
    pub wanted: usize,
    /// How many more ticks the program may make before it pauses. `None` while it runs freely.
    pub ticks_allowed: Option<u64>,
    /// How often the program has been paused.
    pub pauses: u64,
    corrections: CorrectionLog<I>,
    /// The number of the newest run. A number is never reused.
    last_number: usize,
}

/// One run of the program.
pub struct Branch<I> {
    /// What the viewer calls the run.
    pub name: String,
    /// The latest state of the run that the viewer can read.
    pub snapshot: Arc<SharedReplay<I>>,
    /// The replay, or `None` while the program holds it.
    parked: Option<Replay<I>>,
    /// If the program has never held this branch, the tick at which it was last edited, or after
    /// which its ticks were dropped. Its later ticks only repeat the inputs of another run, so
    /// overwriting them loses nothing.
    pub untried_from: Option<u64>,
    ancestry: Ancestry,
    /// How many of the program's corrections `snapshot` has had.
    corrections_seen: usize,
}

impl<I> Drop for Branch<I> {
    /// Closes the recording of a parked run, since the program can no longer reach it to do so.
    fn drop(&mut self) {
        if let Some(replay) = &mut self.parked {
            // There is nobody to report an error to.
            _ = replay.close_journal();
        }
    }
}

impl<I: Clone + Send + 'static> SharedBranches<I> {
    /// Starts with one run, which the program holds and is free to advance.
    pub fn new(first: SharedReplay<I>) -> Self {
        let first = Branch {
            name: "First run".into(),
            snapshot: first.into(),
            parked: None,
            untried_from: None,
            ancestry: Ancestry::of_first_run(),
            corrections_seen: 0,
        };
        let branches = Branches {
            runs: [(0, first)].into(),
            held: 0,
            wanted: 0,
            ticks_allowed: None,
            pauses: 0,
            corrections: CorrectionLog::new(),
            last_number: 0,
        };
        Self {
            branches: branches.into(),
            resumed: Condvar::new(),
            inbox: Arc::default(),
            progress: Arc::default(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Branches<I>> {
        lock(&self.branches)
    }

    /// The latest snapshot of a run.
    pub fn snapshot(&self, run: usize) -> Result<Arc<SharedReplay<I>>> {
        Ok(self.lock().runs.get(&run).context("that run has been deleted")?.snapshot.clone())
    }

    /// A fork of a snapshot, whose seeks show in [`progress`](Self::progress).
    pub fn fork(&self, snapshot: &SharedReplay<I>) -> Replay<I> {
        let mut fork = snapshot.fork();
        fork.set_watcher(Some(Arc::<Progress>::downgrade(&self.progress)));
        fork
    }

    pub fn offshoot(&self, parent: usize) -> Result<Offshoot<I>> {
        let (snapshot, corrections_seen) = {
            let branches = self.lock();
            let run = branches.runs.get(&parent).context("that run has been deleted")?;
            (run.snapshot.clone(), run.corrections_seen)
        };
        Ok(Offshoot { replay: self.fork(&snapshot), parent, corrections_seen })
    }

    /// The program calls this before each tick. It publishes a snapshot of `replay`, and passes its
    /// corrections on to the other runs. If the viewer
    /// wants another run, it parks `replay` and puts that run's replay in its place.
    ///
    /// Returns whether the program may make a tick, and counts that tick as made.
    pub fn exchange(&self, replay: &mut Replay<I>) -> bool {
        // Declared before the guard, so that the old snapshot is freed after the lock is released.
        let mut snapshot = Arc::new(SharedReplay::of(replay));
        let mut branches = self.lock();
        let Branches { runs, held, wanted, ticks_allowed, corrections, .. } = &mut *branches;

        corrections.take_in(&self.inbox, &runs[held].ancestry);
        for run in runs.values_mut() {
            let seen = mem::replace(&mut run.corrections_seen, corrections.count);
            if let Some(parked) = &mut run.parked
                && corrections.apply(seen, parked, &run.ancestry)
            {
                run.snapshot = SharedReplay::of(parked).into();
            }
        }

        let wanted_run = runs.get_mut(wanted).expect("a run that is wanted is not deleted");
        wanted_run.untried_from = None;
        // The wanted run is parked exactly if it is not the one that the program holds.
        replay.set_watcher(None);
        let to_park = wanted_run.parked.take().map(|parked| mem::replace(replay, parked));
        replay.set_watcher(Some(Arc::<Inbox<I>>::downgrade(&self.inbox)));
        let held_run = runs.get_mut(held).expect("a run that is held is not deleted");
        mem::swap(&mut held_run.snapshot, &mut snapshot);
        held_run.parked = to_park;
        *held = *wanted;

        let may_advance = *ticks_allowed != Some(0);
        *ticks_allowed = ticks_allowed.map(|ticks| ticks.saturating_sub(1));
        may_advance
    }

    /// Blocks until the program may make a tick, or has to switch to another run.
    pub fn wait_while_paused(&self) {
        let is_idle =
            |now: &mut Branches<I>| now.ticks_allowed == Some(0) && now.held == now.wanted;
        drop(self.resumed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner));
    }

    /// Lets the program begin no further tick until [`resume`](Self::resume) is called.
    pub fn pause(&self) {
        let mut branches = self.lock();
        branches.ticks_allowed = Some(0);
        branches.pauses += 1;
    }

    /// Has the program advance `run`, by `ticks` more ticks or else without end. If it has been
    /// paused since [`Branches::pauses`] was `pauses_seen`, it switches to `run` but stays paused.
    pub fn resume(&self, run: usize, ticks: Option<u64>, pauses_seen: u64) -> Result<()> {
        let mut branches = self.lock();
        ensure!(branches.runs.contains_key(&run), "that run has been deleted");
        if branches.pauses == pauses_seen {
            // A slow program may not have made the earlier steps yet.
            let left = branches.ticks_allowed.filter(|_| branches.wanted == run).unwrap_or(0);
            branches.ticks_allowed = ticks.map(|ticks| ticks.saturating_add(left));
        }
        branches.wanted = run;
        self.resumed.notify_all();
        Ok(())
    }

    /// Adds an offshoot that was edited or truncated at `tick`, and returns its number. It replaces
    /// its parent if that loses nothing (see [`Branch::untried_from`]), so a series of edits makes
    /// only one branch.
    pub fn add(&self, offshoot: Offshoot<I>, tick: u64) -> Result<usize> {
        let Offshoot { replay, parent, corrections_seen } = offshoot;
        let last_tick = replay.last_tick();
        // Declared before the guard, so that a replaced or refused run is freed outside the lock.
        let mut new = Branch {
            name: String::new(),
            snapshot: SharedReplay::of(&replay).into(),
            parked: Some(replay),
            untried_from: Some(tick),
            ancestry: Ancestry::of_first_run(),
            corrections_seen,
        };
        let mut branches = self.lock();
        let run = branches.last_number + 1;
        let old = branches.runs.get_mut(&parent).context("that run has been deleted")?;
        if old.untried_from.is_some_and(|from| from <= tick) {
            new.name = old.name.clone();
            new.ancestry = old.ancestry.of_branch(parent, last_tick);
            mem::swap(old, &mut new);
            return Ok(parent);
        }
        new.name = format!("Branch {run}, from tick {tick}");
        new.ancestry = old.ancestry.of_branch(run, last_tick);
        ensure!(branches.runs.len() < MAX_RUNS, "there are {MAX_RUNS} runs: delete one first");
        branches.last_number = run;
        branches.runs.insert(run, new);
        Ok(run)
    }

    /// Deletes a run. Fails if the program holds it or is about to.
    pub fn delete(&self, run: usize) -> Result<()> {
        let mut branches = self.lock();
        ensure!(![branches.held, branches.wanted].contains(&run), "the program is on that run");
        let _deleted = branches.runs.remove(&run).context("that run has been deleted")?;
        // Release the lock before the run's worlds are freed.
        drop(branches);
        Ok(())
    }
}
