//! Reading a recording.

use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::RangeBounds;
use std::path::Path;

use super::index::{Block, Ending, FrameInfo, Index};
use crate::files::delta::Delta;
use crate::reflect::{FileErrorKind, Registry, Result};
use crate::time::{Frame, Stage, Timeline};
use crate::world::World;

/// Reads what a [`Recorder`](crate::Recorder) wrote, or is still writing.
///
/// It holds the last world that it read, and about 100 bytes per tick. Going to any tick costs
/// about two loads of its world at most. Going on to the next costs what changed, and the worlds
/// then share the rest. Of a tick that was written again, only the last writing shows.
pub struct Recording<R = File> {
    registry: Registry,
    reader: R,
    index: Index,
    ending: Ending,
    /// A block, and the world after it.
    last_read: Option<(usize, World)>,
    /// The last block that was found damaged, so that the ticks which build on it fail at once.
    damaged: Option<usize>,
}

impl Recording {
    /// Opens a file. See [`new`](Self::new).
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn open(registry: &Registry, path: impl AsRef<Path>) -> Result<Self> {
        let open = || Self::new(registry, File::open(&path)?);
        open().map_err(|error| error.in_file(path.as_ref()))
    }
}

impl<R: Read + Seek> Recording<R> {
    /// Finds the ticks, by reading the head of each block and skipping its body.
    ///
    /// # Errors
    ///
    /// If it is no recording or too new, and those of the reader. A recording that is cut or
    /// damaged opens: see [`ending`](Self::ending).
    pub fn new(registry: &Registry, mut reader: R) -> Result<Self> {
        let (registry, mut index) = (registry.clone(), Index::default());
        let ending = index.scan(&mut reader)?;
        Ok(Self { registry, reader, index, ending, last_read: None, damaged: None })
    }

    /// Finds the ticks that have been written since, and tells whether there were any. Costs their
    /// heads.
    ///
    /// # Errors
    ///
    /// If the file has lost ticks that it had, and those of the reader.
    pub fn refresh(&mut self) -> Result<bool> {
        let known = self.index.blocks.len();
        self.ending = self.index.scan(&mut self.reader)?;
        Ok(self.index.blocks.len() > known)
    }

    /// Reads all of the file against its checksums, ticks that were rolled back included.
    ///
    /// # Errors
    ///
    /// The first damage, and those of the reader.
    pub fn check_blocks(&mut self) -> Result<()> {
        let Self { registry, reader, index, .. } = self;
        index
            .blocks
            .iter()
            .try_for_each(|it| it.head.body(&stored(registry, reader, it)?).map(drop))
    }

    /// How the file ended when it was opened or last refreshed. Damage inside a body shows only
    /// when that is read.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// The complete ticks, ascending. O(1) each.
    pub fn frame_infos(&self) -> impl DoubleEndedIterator<Item = FrameInfo> + ExactSizeIterator {
        self.index.frames.iter().map(|frame| self.index.info(frame))
    }

    /// The world at exactly this tick, if it is recorded.
    ///
    /// # Errors
    ///
    /// As [`Registry::decode`], for any block from the last keyframe on.
    pub fn at(&mut self, tick: u64) -> Result<Option<World>> {
        self.index.blocks_of(tick).map(|blocks| self.world_after(blocks.end - 1)).transpose()
    }

    /// Like [`at`](Self::at), with the tick's label and stages.
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        let mut stages = Vec::new();
        for block in self.index.blocks_of(tick).into_iter().flatten() {
            let world = self.world_after(block)?;
            stages.push(Stage::new(&*self.index.blocks[block].note, world));
        }
        Ok(stages.pop().map(|Stage { name, world }| Frame { tick, world, label: name, stages }))
    }

    /// The worlds of a range of ticks.
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn timeline(&mut self, ticks: impl RangeBounds<u64>) -> Result<Timeline> {
        let frames = self.index.frames.iter().filter(|(tick, _)| ticks.contains(tick));
        let mut timeline = Timeline::new();
        for (tick, blocks) in Vec::from_iter(frames.cloned()) {
            timeline.record(tick, self.world_after(blocks.end - 1)?);
        }
        Ok(timeline)
    }

    fn world_after(&mut self, target: usize) -> Result<World> {
        let keyframe = self.index.blocks[target].keyframe;
        if let Some(block) = self.damaged.filter(|block| (keyframe..=target).contains(block)) {
            let tick = self.index.blocks[block].head.role.tick;
            return Err(FileErrorKind::Damaged.because(format!("tick {tick}: the file is damaged")));
        }
        let (first, mut world) = match self.last_read.take() {
            Some((block, world)) if (keyframe..=target).contains(&block) => {
                (block + 1, Some(world))
            }
            _ => (keyframe, None),
        };
        for (at, block) in (first..).zip(&self.index.blocks[first..=target]) {
            let next = stored(&self.registry, &mut self.reader, block).and_then(|stored| {
                let body = block.head.body(&stored).inspect_err(|_| self.damaged = Some(at))?;
                Delta::from_bytes(&body)?.apply(&self.registry, world)
            });
            world =
                Some(next.map_err(|it| it.within(format_args!("tick {}", block.head.role.tick)))?);
        }
        let world = world.expect("a block was read, now or before");
        self.last_read = Some((target, world.clone()));
        Ok(world)
    }
}

fn stored(registry: &Registry, reader: &mut (impl Read + Seek), block: &Block) -> Result<Vec<u8>> {
    block.head.check(&registry.limits)?;
    let mut stored = vec![0; block.head.stored_len as usize];
    reader.seek(SeekFrom::Start(block.body_at))?;
    reader.read_exact(&mut stored)?;
    Ok(stored)
}

impl<R> Debug for Recording<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut summary = f.debug_struct("Recording");
        summary.field("frames", &self.index.frames.len()).field("ending", &self.ending).finish()
    }
}
