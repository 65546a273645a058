//! The reader behind the viewer's panels: one run, with a cache of the frames that were viewed
//! last. A *frame* is the final world of a tick, with its label and its *stages*, the worlds after
//! each system. The *page* is the viewer's code in the browser.
//!
//! A run that is still being written can *rewrite* ticks that the page has already seen, as after a
//! rollback. Each rewrite raises the run's *revision*, from which the page can tell what is stale.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::debug::{Refreshed, Source, TickSummary, Ticks};
use crate::files::count_changes;
use crate::time::Frame;
use crate::world::{Budget, World};

/// The most memory that the cached frames may take. The two that were used last stay whatever their
/// size, since every panel asks for the viewed tick and the one before.
const MAX_CACHED_BYTES: usize = 16_000_000;
/// The most cached frames. The cache is searched linearly.
const MAX_CACHED_FRAMES: usize = 64;
/// How many ticks a step back reads into the cache, if the reader only reads forward. The seek
/// costs the most, so these cost little more than one tick.
const READ_BEHIND: u64 = 8;
/// How many rewrites are remembered. A page that has missed more discards all that it has read.
const MAX_REWRITES: usize = 64;
/// How long one request may spend on recounting changes, so that the panels stay responsive.
const MAX_RECOUNT_TIME: Duration = Duration::from_millis(200);

/// An open run, its cached frames, and what the page needs in order to notice rewrites.
pub struct CachedRun {
    pub source: Source,
    /// The ticks of `source`, as of the last refresh.
    pub ticks: Ticks,
    /// Rises by one at each rewrite. It starts at a random number, so that a page also discards
    /// what it has read when the server is restarted.
    pub revision: u64,
    /// The first tick that each of the latest rewrites changed, oldest rewrite first.
    pub rewrites: VecDeque<u64>,
    /// How often `source` has been opened again, as when its file was replaced.
    pub times_reopened: u64,
    /// The cached frames, least recently used first.
    cache: Vec<CachedFrame>,
    /// Counts the memory of the worlds in `cache`.
    budget: Budget,
    /// The true number of changes in ticks that follow a rollback, by tick. The file's own count
    /// for such a tick is relative to a world that the rollback has dropped.
    recounted: BTreeMap<u64, u64>,
}

struct CachedFrame {
    frame: Frame,
    /// Whether the frame was read with its stages and its label.
    has_stages: bool,
}

impl CachedRun {
    pub fn new(source: Source) -> Result<Self> {
        let mut budget = Budget::default();
        // The last argument is the worlds that are held already, and there are none.
        budget.set_weights(source.registry.weights(), None::<&World>);
        budget.set(Some(MAX_CACHED_BYTES), None::<&World>);
        Ok(Self {
            ticks: source.reader.ticks(),
            source,
            revision: getrandom::u32()?.into(),
            rewrites: VecDeque::new(),
            times_reopened: 0,
            cache: Vec::new(),
            budget,
            recounted: BTreeMap::new(),
        })
    }

    /// Catches up with the run. If the source cannot do that, `reopen` replaces it, and all ticks
    /// count as rewritten.
    pub fn refresh(&mut self, reopen: impl FnOnce() -> Result<Source>) -> Result<()> {
        match self.source.refresh() {
            Ok(Refreshed::Unchanged) => return Ok(()),
            Ok(Refreshed::Extended) => {}
            Ok(Refreshed::RewrittenFrom(tick)) => self.invalidate_from(tick),
            Err(_) => {
                self.invalidate_from(0);
                self.source = reopen()?;
                self.times_reopened += 1;
            }
        }
        self.ticks = self.source.reader.ticks();
        Ok(())
    }

    /// Returns the frame of `tick`, and that of the tick before if it exists and can be read. The
    /// previous frame may lack its stages.
    pub fn frame_with_previous(&mut self, tick: u64) -> Result<(Frame, Option<Frame>)> {
        // This is `Source::before`, but without listing the ticks again.
        let history = self.source.reader.history();
        let before = history.map_or(self.ticks.before(tick), |history| history.parent(tick));
        // After a step back, the tick is cached as the previous one of the last view, but its own
        // previous tick is not. More steps back are likely to follow.
        let is_cached = |tick| self.cache_index(tick).is_some();
        let is_step_back = is_cached(tick) && before.is_some_and(|before| !is_cached(before));
        if is_step_back && self.source.reader.only_reads_forward() {
            let index = self.ticks.count_below(tick);
            let indices = index.saturating_sub(READ_BEHIND)..=index;
            for earlier in Vec::from_iter(indices.filter_map(|index| self.ticks.at(index))) {
                // An unreadable tick is reported when it is viewed.
                _ = self.frame(earlier, true);
            }
        }
        let previous = before.and_then(|before| self.frame(before, false).ok());
        Ok((self.frame(tick, true)?, previous))
    }

    /// The reader's summaries, in which the counts of ticks that follow a rollback are corrected.
    /// One call recounts for [`MAX_RECOUNT_TIME`], the latest ticks first. A tick that is left for
    /// a later call keeps its `follows_rollback` flag.
    pub fn summaries(&mut self) -> Vec<TickSummary> {
        let mut summaries = self.source.reader.summaries();
        let start = Instant::now();
        for summary in summaries.iter_mut().rev().filter(|summary| summary.follows_rollback) {
            let tick = summary.info.tick;
            if !self.recounted.contains_key(&tick) && start.elapsed() < MAX_RECOUNT_TIME {
                // An unreadable tick keeps the file's count, and is not tried again.
                let changes = self.count_changes(tick).unwrap_or(summary.info.changes);
                self.recounted.insert(tick, changes);
            }
            if let Some(&changes) = self.recounted.get(&tick) {
                summary.info.changes = changes;
                summary.follows_rollback = false;
            }
        }
        summaries
    }

    /// Counts the changes from the tick before to `tick`. It bypasses the cache.
    fn count_changes(&mut self, tick: u64) -> Result<u64> {
        let older = self.ticks.before(tick).map(|before| self.source.world(before)).transpose()?;
        let worlds = [&older.unwrap_or_default(), &self.source.world(tick)?];
        Ok(count_changes(&self.source.registry, worlds)? as u64)
    }

    /// Returns the frame of a tick from the cache, or reads and caches it.
    fn frame(&mut self, tick: u64, needs_stages: bool) -> Result<Frame> {
        let cached = self.cache_index(tick);
        if let Some(index) = cached.filter(|&index| self.cache[index].has_stages || !needs_stages) {
            let frame = self.cache[index].frame.clone();
            // Move the entry to the end, as the most recently used.
            self.cache[index..].rotate_left(1);
            return Ok(frame);
        }
        let frame = if needs_stages {
            self.source.frame(tick)?
        } else {
            Frame::new(tick, self.source.world(tick)?)
        };
        worlds(&frame).for_each(|world| self.budget.hold(world));
        if let Some(without_stages) = cached {
            self.evict(without_stages);
        }
        self.cache.push(CachedFrame { frame: frame.clone(), has_stages: needs_stages });
        while self.cache.len() > MAX_CACHED_FRAMES
            || (self.cache.len() > 2 && self.budget.is_exceeded(0))
        {
            self.evict(0);
        }
        Ok(frame)
    }

    /// Records a rewrite of `tick` and all later ticks, and drops what is cached about them.
    fn invalidate_from(&mut self, tick: u64) {
        while let Some(index) = self.cache.iter().position(|cached| cached.frame.tick >= tick) {
            self.evict(index);
        }
        self.recounted.retain(|&recounted, _| recounted < tick);
        self.revision += 1;
        self.rewrites.push_back(tick);
        self.rewrites.drain(..self.rewrites.len().saturating_sub(MAX_REWRITES));
    }

    fn evict(&mut self, index: usize) {
        worlds(&self.cache.remove(index).frame).for_each(|world| self.budget.release(world));
    }

    fn cache_index(&self, tick: u64) -> Option<usize> {
        self.cache.iter().position(|cached| cached.frame.tick == tick)
    }
}

/// All the worlds of a frame: its stages, and then its final world.
fn worlds(frame: &Frame) -> impl Iterator<Item = &World> {
    frame.stages.iter().map(|stage| &stage.world).chain([&frame.world])
}
