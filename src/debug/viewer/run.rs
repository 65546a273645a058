//! One run, with the few frames that the viewer keeps at hand.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::debug::reader::{News, Summary};
use crate::debug::source::Source;
use crate::debug::ticks::Ticks;
use crate::files::count_changes;
use crate::time::Frame;
use crate::world::{Budget, World};

/// What the kept frames may take. The two that were last asked for stay whatever they take.
const CACHE_BYTES: usize = 16_000_000;
const MAX_KEPT: usize = 64;
/// A step back reads up to so many ticks at once, where that costs little more than one.
const READ_BEHIND: u64 = 8;
/// A page that has missed more rewrites than this starts afresh.
const MAX_REWRITES: usize = 64;
const MAX_RECOUNTING: Duration = Duration::from_millis(200);

pub struct Run {
    pub source: Source,
    pub ticks: Ticks,
    /// Rises by one whenever ticks that were there have changed. It starts at random, so that a
    /// page can tell one server from the next.
    pub revision: u64,
    /// For each of the latest revisions, the first tick that it changed.
    pub rewrites: VecDeque<u64>,
    /// How often the source has been replaced.
    pub replaced: u64,
    /// Oldest use first, each with whether it has its stages.
    kept: VecDeque<(Frame, bool)>,
    budget: Budget,
    /// The changes of ticks that follow a rollback.
    recounted: BTreeMap<u64, u64>,
}

impl Run {
    pub fn new(source: Source) -> Result<Self> {
        let mut budget = Budget::default();
        budget.set_weights(source.registry.weights(), None::<&World>);
        budget.set(Some(CACHE_BYTES), None::<&World>);
        let ticks = source.reader.ticks();
        let revision = getrandom::u32()?.into();
        let (rewrites, replaced, kept, recounted) = Default::default();
        Ok(Self { source, ticks, revision, rewrites, replaced, kept, budget, recounted })
    }

    /// Takes in what has happened since.
    pub fn refresh(&mut self, open_again: impl FnOnce() -> Result<Source>) -> Result<()> {
        match self.source.reader.refresh() {
            Ok(News::None) => return Ok(()),
            Ok(News::MoreTicks) => {}
            Ok(News::RewrittenFrom(tick)) => self.forget_from(tick),
            Err(_) => {
                self.forget_from(0);
                self.source = open_again()?;
                self.replaced += 1;
            }
        }
        self.ticks = self.source.reader.ticks();
        Ok(())
    }

    /// The tick before if that is readable, perhaps without its stages, and the frame of a tick.
    pub fn around(&mut self, tick: u64) -> Result<(Option<Frame>, Frame)> {
        let before =
            self.source.reader.history().map_or(self.ticks.before(tick), |it| it.parent(tick));
        let is_step_back =
            self.find(tick).is_some() && before.is_some_and(|it| self.find(it).is_none());
        if is_step_back && self.source.reader.only_reads_forward() {
            let end = self.ticks.place(tick) + 1;
            let behind = end.saturating_sub(READ_BEHIND + 1)..end;
            for tick in Vec::from_iter(behind.filter_map(|place| self.ticks.at(place))) {
                _ = self.frame(tick, true);
            }
        }
        let before = before.and_then(|tick| self.frame(tick, false).ok());
        Ok((before, self.frame(tick, true)?))
    }

    /// Counts again, for a while, the changes of ticks that follow a rollback: the latest first.
    pub fn summaries(&mut self) -> Vec<Summary> {
        let mut all = self.source.reader.summaries();
        let start = Instant::now();
        for it in all.iter_mut().rev().filter(|it| it.follows_rollback) {
            let tick = it.info.tick;
            if !self.recounted.contains_key(&tick) && start.elapsed() < MAX_RECOUNTING {
                let changes = self.count_changes(tick).unwrap_or(it.info.changes);
                self.recounted.insert(tick, changes);
            }
            if let Some(&changes) = self.recounted.get(&tick) {
                (it.info.changes, it.follows_rollback) = (changes, false);
            }
        }
        all
    }

    fn count_changes(&mut self, tick: u64) -> Result<u64> {
        let before = self.ticks.before(tick).map(|it| self.source.world(it)).transpose()?;
        let worlds = [&before.unwrap_or_default(), &self.source.world(tick)?];
        Ok(count_changes(&self.source.registry, worlds)? as u64)
    }

    fn frame(&mut self, tick: u64, staged: bool) -> Result<Frame> {
        let at = self.find(tick).filter(|&at| self.kept[at].1 || !staged);
        if let Some(kept) = at.and_then(|at| self.kept.remove(at)) {
            self.kept.push_back(kept.clone());
            return Ok(kept.0);
        }
        let frame = if staged {
            self.source.frame(tick)?
        } else {
            Frame::new(tick, self.source.world(tick)?)
        };
        worlds(&frame).for_each(|world| self.budget.hold(world));
        self.find(tick).into_iter().for_each(|at| self.drop_kept(at));
        self.kept.push_back((frame.clone(), staged));
        while self.kept.len() > MAX_KEPT || self.kept.len() > 2 && self.budget.is_exceeded(0) {
            self.drop_kept(0);
        }
        Ok(frame)
    }

    fn forget_from(&mut self, tick: u64) {
        while let Some(at) = self.kept.iter().position(|(frame, _)| frame.tick >= tick) {
            self.drop_kept(at);
        }
        self.recounted.split_off(&tick);
        self.revision += 1;
        self.rewrites.push_back(tick);
        self.rewrites.drain(..self.rewrites.len().saturating_sub(MAX_REWRITES));
    }

    fn drop_kept(&mut self, at: usize) {
        let gone = self.kept.remove(at);
        gone.iter().flat_map(|(frame, _)| worlds(frame)).for_each(|it| self.budget.release(it));
    }

    fn find(&self, tick: u64) -> Option<usize> {
        self.kept.iter().position(|(frame, _)| frame.tick == tick)
    }
}

fn worlds(frame: &Frame) -> impl Iterator<Item = &World> {
    frame.stages.iter().map(|stage| &stage.world).chain([&frame.world])
}
