//! Dispatches each question of the page to the function that answers it, and manages the readers
//! that those functions need.
//!
//! The *page* is the viewer's code in the browser. A *question* is one of its GET requests. Its
//! *panels* show the tick in view, and a *search* reads many ticks. A *run* is a series of worlds
//! from a file or a live program, and the *host* provides the runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value as Json, json};

use super::cached_run::CachedRun;
use super::viewed_tick::ViewedTick;
use super::{Access, Host, Parameters, inspector, map, searches, timeline, tree};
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
        ["run", "ticks", "steps", "bars", "moment", "entities", "entity", "axes", "map"]
            .contains(&question)
    }

    /// Returns the answer to a question, as JSON text.
    pub fn answer(&self, question: &str, parameters: &Parameters) -> Result<String> {
        let run = parameters.run()?;
        let viewed = || self.viewed_tick(run, parameters);
        let search = |answer: fn(&mut Source, &Parameters) -> Result<Json>| {
            self.with_search_reader(run, |source| answer(source, parameters))
        };
        let answer = match question {
            "runs" => self.runs(),
            "run" => self.with_refreshed_run(run, timeline::overview)?,
            "ticks" => self.with_refreshed_run(run, timeline::ticks)?,
            "steps" => self.with_cached_run(run, |cached| Ok(timeline::steps(cached)))?,
            "bars" => self.with_cached_run(run, |cached| timeline::bars(cached, parameters))?,

            "moment" => timeline::moment(&viewed()?)?,
            "entities" => tree::entities(&viewed()?, parameters)?,
            "entity" => inspector::entity(&viewed()?, parameters.parse("entity")?)?,
            "axes" => map::axes(&viewed()?)?,
            "map" => return Ok(serde_json::to_string(&map::points(&viewed()?, parameters)?)?),

            "history" => search(searches::history)?,
            "series" => search(searches::series)?,
            "change" => search(searches::change)?,
            "find" => search(searches::find)?,
            "parting" => self.first_difference([run, parameters.parse("against")?], parameters)?,
            _ => bail!("there is no such question"),
        };
        Ok(answer.to_string())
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
    fn viewed_tick(&self, run: usize, parameters: &Parameters) -> Result<ViewedTick> {
        let tick = parameters.parse("tick")?;
        let read_other = |other| self.with_cached_run(other, |run| run.frame_with_previous(tick));
        let other = parameters.optional("against")?.map(read_other).transpose()?;
        let other = other.map(|(frame, _)| frame);
        let stage = parameters.optional("stage")?;
        self.with_cached_run(run, |cached| ViewedTick::read(cached, tick, stage, other))
    }

    /// Searches two runs for their first difference. Without the parameter `from`, it skips the
    /// ticks that the host knows to be equal.
    fn first_difference(&self, runs: [usize; 2], parameters: &Parameters) -> Result<Json> {
        let [a, b] = runs;
        ensure!(a != b, "a run cannot be compared with itself");
        let from = parameters.optional("from")?.or_else(|| self.host.last_shared_tick(runs));
        // Lock the lower number first, or two such requests could deadlock.
        self.with_search_reader(a.min(b), |first| {
            self.with_search_reader(a.max(b), |second| {
                searches::first_difference([first, second], from.unwrap_or(0))
            })
        })
    }

    /// Like [`with_cached_run`](Self::with_cached_run), but it first catches up with the run.
    fn with_refreshed_run(&self, run: usize, ask: fn(&mut CachedRun) -> Json) -> Result<Json> {
        self.with_cached_run(run, |cached| {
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
