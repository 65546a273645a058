//! A run of a live program as a past. It simulates on the server's threads, in a fork of its own.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;

use super::branches::Switchboard;
use crate::debug::messages::shortened;
use crate::debug::reader::{News, RunReader, Summary};
use crate::debug::ticks::Ticks;
use crate::debug::viewer::Reading;
use crate::reflect::{Limits, Value, cbor};
use crate::replay::shared::{Kinship, SharedReplay};
use crate::replay::{Checkpoint, Replay};
use crate::time::Frame;
use crate::world::World;

pub struct Mirror<I> {
    board: Arc<Switchboard<I>>,
    run: usize,
    shown: Arc<SharedReplay<I>>,
    fork: Replay<I>,
    reading: Reading,
    /// The last tick of a pass, which keeps no other.
    passed: Option<(u64, Checkpoint)>,
}

impl<I: Clone + Serialize + Send + Sync> Mirror<I> {
    pub fn new(board: Arc<Switchboard<I>>, run: usize, reading: Reading) -> Result<Self> {
        let shown = board.shown(run)?;
        Ok(Self { fork: shown.fork(), board, run, shown, reading, passed: None })
    }

    fn read(&mut self, tick: u64, staged: bool) -> Result<Option<Frame>> {
        if !self.ticks().contains(tick) {
            return Ok(None);
        }
        let is_simulated = staged && tick > self.fork.first_tick();
        let frame = match self.reading {
            Reading::Seeking if is_simulated => {
                let previous = self.fork.checkpoint_at(tick - 1)?;
                let world = self.fork.at(tick)?;
                Frame { world, ..self.fork.frame_after(tick, &previous, true)?.0 }
            }
            Reading::Seeking => Frame::new(tick, self.fork.at(tick)?),
            Reading::Passing if is_simulated => {
                let previous = self.pass_to(tick - 1)?;
                let (frame, reached) = self.fork.frame_after(tick, &previous, true)?;
                self.passed = Some((tick, reached));
                frame
            }
            Reading::Passing => Frame::new(tick, self.pass_to(tick)?.world),
        };
        Ok(Some(frame))
    }

    /// Unlike a seek, it does not run ahead to make sure. A tick that comes out otherwise is an
    /// error when the pass gets to a hash or a kept world.
    fn pass_to(&mut self, goal: u64) -> Result<Checkpoint> {
        let passed = self.passed.take().filter(|&(tick, _)| tick <= goal);
        let kept = self.fork.kept_before(goal);
        let (start, mut reached) =
            passed.filter(|it| it.0 >= kept.0.saturating_sub(1)).unwrap_or(kept);
        for tick in start..goal {
            (_, reached) = self.fork.frame_after(tick + 1, &reached, false)?;
        }
        self.passed = Some((goal, reached.clone()));
        Ok(reached)
    }

    fn label(&self, tick: u64) -> Option<String> {
        let mut bytes = Vec::new();
        cbor::encode(self.fork.input(tick)?, &mut bytes, Limits::default().depth).ok()?;
        let input = Some(Value::decode(&bytes)).filter(|input| *input != Value::Null)?;
        Some(format!("input {}", shortened(&input.to_string())))
    }
}

impl<I: Clone + Serialize + Send + Sync> RunReader for Mirror<I> {
    fn ticks(&self) -> Ticks {
        (self.fork.first_tick()..=self.fork.last_tick()).into()
    }

    fn world(&mut self, tick: u64) -> Result<Option<World>> {
        Ok(self.read(tick, false)?.map(|frame| frame.world))
    }

    fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        let label = self.label(tick).unwrap_or_default();
        Ok(self.read(tick, true)?.map(|frame| Frame { label, ..frame }))
    }

    fn summaries(&self) -> Vec<Summary> {
        self.fork.edits().map(|tick| Summary::new(tick, "edit")).collect()
    }

    fn refresh(&mut self) -> Result<News> {
        let shown = self.board.shown(self.run)?;
        if Arc::ptr_eq(&shown, &self.shown) {
            return Ok(News::None);
        }
        let news = match shown.update(&mut self.fork, &self.shown) {
            Kinship::Continues => News::MoreTicks,
            Kinship::SharesUpTo(tick) => News::RewrittenFrom(tick.saturating_add(1)),
            Kinship::Unrelated => bail!("the run has begun anew"),
        };
        self.shown = shown;
        self.passed.take_if(|(at, _)| matches!(news, News::RewrittenFrom(tick) if tick <= *at));
        Ok(news)
    }
}
