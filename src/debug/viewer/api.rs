//! Hands each question of the page what it needs of the runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::{Value as Json, json};

use super::host::{Host, Reading};
use super::parameters::Parameters;
use super::run::Run;
use super::sight::Sight;
use super::{inspector, map, searches, timeline, tree};
use crate::debug::lock;
use crate::debug::source::Source;

/// A reader that nobody has used for so long gives its memory back.
pub const MAX_IDLE: Duration = Duration::from_secs(10);

pub struct Api {
    pub host: Box<dyn Host>,
    readers: Mutex<BTreeMap<usize, Arc<Readers>>>,
}

/// Searches have their own, so as not to hold up the panels.
#[derive(Default)]
struct Readers {
    seeking: Slot<Run>,
    passing: Slot<Source>,
}

/// A reader that is opened when it is needed, with the time of its last use.
type Slot<T> = Mutex<Option<(T, Instant)>>;

impl Api {
    pub fn new(host: impl Host) -> Self {
        Self { host: Box::new(host), readers: Mutex::default() }
    }

    #[cfg(feature = "cli")]
    pub fn open_all(&self) -> Result<()> {
        self.host.runs().into_iter().try_for_each(|(run, _)| self.seek(run, |_| Ok(())))
    }

    /// Whether a question is one that each step asks, and takes about a seek at most.
    pub fn is_of_a_panel(question: &str) -> bool {
        ["run", "ticks", "steps", "bars", "moment", "entities", "entity", "axes", "map"]
            .contains(&question)
    }

    /// In JSON.
    pub fn answer(&self, question: &str, asked: &Parameters) -> Result<String> {
        let run = asked.run()?;
        let answer = match question {
            "runs" => Ok(self.runs()),
            "run" => self.refreshed(run, |it| Ok(timeline::run(it))),
            "ticks" => self.refreshed(run, |it| Ok(timeline::ticks(it))),
            "steps" => self.seek(run, |it| Ok(timeline::steps(it))),
            "bars" => self.seek(run, |it| timeline::bars(it, asked)),

            "moment" => timeline::moment(&self.sight(asked)?),
            "entities" => tree::entities(&self.sight(asked)?, asked),
            "entity" => inspector::entity(&self.sight(asked)?, asked.parse("entity")?),
            "axes" => map::axes(&self.sight(asked)?),
            "map" => return Ok(serde_json::to_string(&map::points(&self.sight(asked)?, asked)?)?),

            "history" => self.pass(run, |it| searches::history(it, asked)),
            "series" => self.pass(run, |it| searches::series(it, asked)),
            "change" => self.pass(run, |it| searches::change(it, asked)),
            "find" => self.pass(run, |it| searches::find(it, asked)),
            "parting" => self.parting([run, asked.parse("against")?], asked),
            _ => bail!("there is no such question"),
        };
        Ok(answer?.to_string())
    }

    /// A file's first reader stays, since the file may be gone. That of a program would keep worlds
    /// that the program has dropped.
    pub fn close_idle_readers(&self) {
        fn close<T>(slot: &Slot<T>) {
            let is_idle = |(_, used): &mut (T, Instant)| used.elapsed() > MAX_IDLE;
            drop(slot.try_lock().map(|mut slot| slot.take_if(is_idle)));
        }
        let all = Vec::from_iter(lock(&self.readers).values().cloned());
        for readers in all {
            close(&readers.passing);
            if self.host.is_steerable() {
                close(&readers.seeking);
            }
        }
    }

    fn runs(&self) -> Json {
        let runs = self.host.runs();
        lock(&self.readers).retain(|run, _| runs.iter().any(|(listed, _)| listed == run));
        let runs = runs.iter().map(|(run, name)| json!({"id": run.to_string(), "name": name}));
        json!({"runs": Vec::from_iter(runs), "program": self.host.state()})
    }

    fn sight(&self, asked: &Parameters) -> Result<Sight> {
        let tick = asked.parse("tick")?;
        let other = asked.optional("against")?.map(|run| self.seek(run, |it| it.around(tick)));
        let other = other.transpose()?.map(|(_, frame)| frame);
        self.seek(asked.run()?, |it| {
            Sight::new(
                it.source.registry.clone(),
                it.around(tick)?,
                asked.optional("stage")?,
                other,
            )
        })
    }

    fn parting(&self, runs: [usize; 2], asked: &Parameters) -> Result<Json> {
        ensure!(runs[0] != runs[1], "a run cannot be compared with itself");
        let from = asked.optional("from")?.or_else(|| self.host.last_shared(runs)).unwrap_or(0);
        // In one order, or two of these could wait for each other.
        self.pass(runs[0].min(runs[1]), |first| {
            self.pass(runs[0].max(runs[1]), |second| searches::parting([first, second], from))
        })
    }

    fn refreshed(&self, run: usize, ask: impl FnOnce(&mut Run) -> Result<Json>) -> Result<Json> {
        self.seek(run, |it| {
            it.refresh(|| self.host.open(run, Reading::Seeking))?;
            ask(it)
        })
    }

    fn seek<T>(&self, run: usize, ask: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
        let open = || Run::new(self.host.open(run, Reading::Seeking)?);
        using(&self.readers(run)?.seeking, |kept| kept.map_or_else(open, Ok), ask)
    }

    fn pass(&self, run: usize, ask: impl FnOnce(&mut Source) -> Result<Json>) -> Result<Json> {
        let open = |kept: Option<Source>| {
            let fresh = kept.and_then(|mut it| it.reader.refresh().is_ok().then_some(it));
            fresh.map_or_else(|| self.host.open(run, Reading::Passing), Ok)
        };
        using(&self.readers(run)?.passing, open, ask)
    }

    fn readers(&self, run: usize) -> Result<Arc<Readers>> {
        ensure!(self.host.runs().iter().any(|it| it.0 == run), "there is no run {run}");
        Ok(lock(&self.readers).entry(run).or_default().clone())
    }
}

/// The reader is taken out meanwhile, so that a panic leaves none that is half changed.
fn using<R, T>(
    slot: &Slot<R>,
    open: impl FnOnce(Option<R>) -> Result<R>,
    ask: impl FnOnce(&mut R) -> Result<T>,
) -> Result<T> {
    let mut slot = lock(slot);
    let mut reader = open(slot.take().map(|(reader, _)| reader))?;
    let answer = ask(&mut reader);
    *slot = Some((reader, Instant::now()));
    answer
}
