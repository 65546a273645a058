//! Dispatches each question of the page to the function that answers it, and manages the readers
//! that those functions need.
//!
//! The *page* is the viewer's code in the browser. A *question* is one of its GET requests. Its
//! *panels* show the tick in view, and a *search* reads many ticks. A *run* is a series of worlds
//! from a file or a live program, and the *host* provides the runs.
//!
//! A run's *revision* rises whenever the panels' reader finds that ticks were rewritten. Each
//! answer says which revision it was read from. A search has a reader of its own, which may be
//! further ahead. So it reads only the ticks that the revision has, and any later rewrite of those
//! raises the revision.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value as Json, json};

use super::cached_run::CachedRun;
use super::searches::Scope;
use super::viewed_tick::ViewedTick;
use super::{
    Access, Host, Parameters, events, inspector, map, referrers, searches, timeline, tree,
};
use crate::debug::{Source, lock};

/// A reader that has not been used for this long is closed, to free its memory. An open page polls
/// far more often.
pub const MAX_IDLE: Duration = Duration::from_secs(10);

/// Answers the page's questions about the runs of one host. It knows nothing of HTTP.
pub struct Api {
    pub host: Box<dyn Host>,
    /// The readers of each run, by the run's number.
    readers: Mutex<BTreeMap<usize, Arc<RunReaders>>>,
}

/// The answer to a question.
pub struct Answer {
    pub json: String,
    /// The revision of each run that was read: first the one that was asked about.
    pub revisions: Vec<u64>,
}

/// Each run has two readers, so that a long search does not hold up the panels.
#[derive(Default)]
struct RunReaders {
    for_panels: ReaderSlot<CachedRun>,
    for_searches: ReaderSlot<Source>,
}

/// A reader with the time of its last use, or `None` while it is not open.
type ReaderSlot<R> = Mutex<Option<(R, Instant)>>;

impl Api {
    pub fn new(host: impl Host) -> Self {
        Self { host: Box::new(host), readers: Mutex::default() }
    }

    /// Whether a question uses the panels' reader. The page asks these at each step, and each takes
    /// about one seek at most. The server answers them all on one thread.
    pub fn is_panel_question(question: &str) -> bool {
        let others = ["runs", "report", "history", "series", "costs", "change", "find", "parting"];
        !others.contains(&question)
    }

    pub fn answer(&self, question: &str, parameters: &Parameters) -> Result<Answer> {
        let run = parameters.run()?;
        let panel = |answer: &dyn Fn(&ViewedTick) -> Result<Json>| {
            let (viewed, revisions) = self.viewed_tick(run, parameters)?;
            Ok(Answer { json: answer(&viewed)?.to_string(), revisions })
        };
        match question {
            "runs" => Ok(Answer { json: self.runs().to_string(), revisions: Vec::new() }),
            "run" => self.ask_refreshed_run(run, timeline::overview),
            "ticks" => self.ask_refreshed_run(run, timeline::ticks),
            "steps" => self.ask_run(run, |cached| Ok(timeline::steps(cached))),
            "bars" => self.ask_run(run, |cached| timeline::bars(cached, parameters)),

            "moment" => panel(&timeline::moment),
            "entities" => panel(&|viewed| tree::entities(viewed, parameters)),
            "entity" => panel(&|viewed| inspector::entity(viewed, parameters.parse("entity")?)),
            "value" => panel(&|viewed| inspector::value(viewed, parameters.field()?)),
            "referrers" => panel(&|viewed| referrers::referrers(viewed, parameters)),
            "events" => panel(&events::events),
            "axes" => panel(&map::axes),
            "map" => {
                let (viewed, revisions) = self.viewed_tick(run, parameters)?;
                Ok(Answer {
                    json: serde_json::to_string(&map::points(&viewed, parameters)?)?,
                    revisions,
                })
            }

            "history" => {
                // A script does not poll the run, and expects all of its ticks.
                self.ask_refreshed_run(run, |_| Json::Null)?;
                self.search(run, parameters, searches::history)
            }
            "series" => self.search(run, parameters, searches::series),
            "costs" => self.search(run, parameters, searches::costs),
            "change" => self.search(run, parameters, searches::change),
            "find" => self.search(run, parameters, searches::find),
            "parting" => self.first_difference([run, parameters.parse("against")?], parameters),
            _ => bail!("there is no such question"),
        }
    }

    /// Closes the readers that have been unused for [`MAX_IDLE`].
    pub fn close_idle_readers(&self) {
        // Copy the list, so that no reader is freed under the lock of the map.
        let all_readers = Vec::from_iter(lock(&self.readers).values().cloned());
        for readers in all_readers {
            close_if_idle(&readers.for_searches);
            // The panels' reader of a file stays open, since the file may have been deleted. That
            // of a live replay would hold on to worlds that the program has dropped.
            if self.host.is_steerable() {
                close_if_idle(&readers.for_panels);
            }
        }
    }

    /// Lists the runs, with the state of the program. It also drops the readers of deleted runs.
    fn runs(&self) -> Json {
        let runs = self.host.runs();
        lock(&self.readers).retain(|run, _| runs.iter().any(|(listed, _)| listed == run));
        let runs = runs.iter().map(|(run, name)| json!({"id": run.to_string(), "name": name}));
        json!({"runs": Vec::from_iter(runs), "program": self.host.program_state()})
    }

    /// Reads the worlds that the parameters `tick`, `stage` and `against` select. `stage` is the
    /// index of a system within the tick, and `against` is the number of a run to compare with.
    ///
    /// Also returns the revisions of the runs.
    fn viewed_tick(&self, run: usize, parameters: &Parameters) -> Result<(ViewedTick, Vec<u64>)> {
        let tick = parameters.parse("tick")?;
        let read_other = |other| {
            self.with_cached_run(other, |cached| {
                Ok((cached.frame_with_previous(tick)?.0, cached.revision))
            })
        };
        let other = parameters.optional("against")?.map(read_other).transpose()?;
        let (other, other_revision) = other.unzip();
        let stage = parameters.optional("stage")?;
        self.with_cached_run(run, |cached| {
            let revisions = [cached.revision].into_iter().chain(other_revision).collect();
            Ok((ViewedTick::read(cached, tick, stage, other)?, revisions))
        })
    }

    /// A run's revision, and the last tick that it has in that revision.
    fn revision_and_last_tick(&self, run: usize) -> Result<(u64, u64)> {
        self.with_cached_run(run, |cached| Ok((cached.revision, cached.ticks.last().unwrap_or(0))))
    }

    fn search(
        &self,
        run: usize,
        parameters: &Parameters,
        search: fn(&mut Source, &Scope) -> Result<Json>,
    ) -> Result<Answer> {
        let (revision, last_tick) = self.revision_and_last_tick(run)?;
        let scope = Scope::new(parameters, last_tick)?;
        let mut new_failure = None;
        let answer = self.with_search_reader(run, |source| {
            let known_failure = source.reader.failed_tick();
            let answer = search(source, &scope);
            new_failure = source.reader.failed_tick().filter(|&tick| Some(tick) != known_failure);
            // The search has run into ticks that turn out not to exist.
            if new_failure.is_some() { search(source, &scope) } else { answer }
        })?;
        if let Some(tick) = new_failure {
            // Let the panels' reader find out too, so that the timeline ends there.
            self.with_cached_run(run, |cached| Ok(cached.frame_with_previous(tick).is_ok()))?;
        }
        Ok(Answer { json: answer.to_string(), revisions: vec![revision] })
    }

    /// Searches two runs for their first difference. Without the parameter `from`, it skips the
    /// ticks that the host knows to be equal.
    fn first_difference(&self, runs: [usize; 2], parameters: &Parameters) -> Result<Answer> {
        let [a, b] = runs;
        ensure!(a != b, "a run cannot be compared with itself");
        let (our_revision, our_last) = self.revision_and_last_tick(a)?;
        let (their_revision, their_last) = self.revision_and_last_tick(b)?;
        let scope = Scope::new(parameters, our_last.min(their_last))?;
        let from = parameters.optional("from")?.or_else(|| self.host.last_shared_tick(runs));
        // Lock the lower number first, or two such requests could deadlock.
        let answer = self.with_search_reader(a.min(b), |first| {
            self.with_search_reader(a.max(b), |second| {
                searches::first_difference([first, second], from.unwrap_or(0)..=scope.last_tick)
            })
        })?;
        Ok(Answer { json: answer.to_string(), revisions: vec![our_revision, their_revision] })
    }

    fn ask_run(
        &self,
        run: usize,
        ask: impl FnOnce(&mut CachedRun) -> Result<Json>,
    ) -> Result<Answer> {
        self.with_cached_run(run, |cached| {
            Ok(Answer { json: ask(cached)?.to_string(), revisions: vec![cached.revision] })
        })
    }

    /// Like [`ask_run`](Self::ask_run), but it first catches up with the run.
    fn ask_refreshed_run(&self, run: usize, ask: fn(&mut CachedRun) -> Json) -> Result<Answer> {
        self.ask_run(run, |cached| {
            cached.refresh(|| self.host.open(run, Access::Random))?;
            Ok(ask(cached))
        })
    }

    /// Calls `ask` with the panels' reader of a run, which is opened if need be.
    pub(super) fn with_cached_run<T>(
        &self,
        run: usize,
        ask: impl FnOnce(&mut CachedRun) -> Result<T>,
    ) -> Result<T> {
        let open = || CachedRun::new(self.host.open(run, Access::Random)?);
        with_reader(&self.readers_of(run)?.for_panels, |_| true, open, ask)
    }

    /// Calls `ask` with the search reader of a run. The reader is refreshed first, and is opened
    /// again if that fails.
    fn with_search_reader(
        &self,
        run: usize,
        ask: impl FnOnce(&mut Source) -> Result<Json>,
    ) -> Result<Json> {
        let open = || self.host.open(run, Access::Sequential);
        let is_usable = |source: &mut Source| source.refresh().is_ok();
        with_reader(&self.readers_of(run)?.for_searches, is_usable, open, ask)
    }

    /// The slots for a run's readers, which are created empty at first use. Fails if the host has
    /// no such run.
    fn readers_of(&self, run: usize) -> Result<Arc<RunReaders>> {
        ensure!(self.host.runs().iter().any(|&(listed, _)| listed == run), "there is no run {run}");
        Ok(lock(&self.readers).entry(run).or_default().clone())
    }
}

/// Locks `slot` and calls `ask` with its reader. If there is none, or it is not usable, `open`
/// makes a new one.
fn with_reader<R, T>(
    slot: &ReaderSlot<R>,
    is_usable: impl FnOnce(&mut R) -> bool,
    open: impl FnOnce() -> Result<R>,
    ask: impl FnOnce(&mut R) -> Result<T>,
) -> Result<T> {
    let mut slot = lock(slot);
    // The reader is taken out of the slot meanwhile, so that a panic cannot leave a half-updated
    // reader for the next request.
    let usable = slot.take().and_then(|(mut reader, _)| is_usable(&mut reader).then_some(reader));
    let mut reader = usable.map_or_else(open, Ok)?;
    let answer = ask(&mut reader);
    *slot = Some((reader, Instant::now()));
    answer
}

/// Drops the reader in `slot` if it has been unused for [`MAX_IDLE`]. It never waits.
fn close_if_idle<R>(slot: &ReaderSlot<R>) {
    // A slot that is locked is in use.
    if let Ok(mut slot) = slot.try_lock() {
        let idle_reader = slot.take_if(|(_, last_used)| last_used.elapsed() > MAX_IDLE);
        // Freeing a large reader takes a while, and a request should not wait for that.
        drop(slot);
        drop(idle_reader);
    }
}
