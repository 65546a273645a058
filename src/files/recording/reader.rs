//! Reading a recording.

use std::fmt::{self, Debug};
use std::fs::{File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::ops::RangeBounds;
use std::path::{self, Path, PathBuf};

use super::index::{Block, Ending, FrameInfo, Index, replaced};
use crate::files::delta::Delta;
use crate::files::disk::is_replaced;
use crate::files::error::{FileError, Result};
use crate::files::packing::Unpacker;
use crate::reflect::{FileErrorKind, Limits, Registry};
use crate::time::{Frame, Stage, Timeline};
use crate::world::World;

/// Reads what a [`Recorder`](crate::Recorder) wrote, or is still writing.
///
/// It holds the last world that it read, up to three more copies of the numbers in it, and about
/// 100 bytes per tick. Going to any tick costs about three loads of its world at most. Going on to
/// the next costs what changed, and the worlds then share the rest. Of a tick that was written
/// again, only the last writing shows.
///
/// ```
/// use stillframe::{Recorder, Recording, World};
///
/// # let mut registry = stillframe::Registry::new();
/// # registry.register::<u32>("hp")?;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("file");
/// let mut recorder = Recorder::create(&registry, &path)?;
/// for tick in 0..10 {
///     recorder.record(tick, World::new().edit(|draft| draft.set_resource(100 - tick as u32)))?;
/// }
///
/// let mut recording = Recording::open(&registry, &path)?;
/// assert_eq!(recording.at(3)?.unwrap().resource(), Some(&97_u32));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Recording<R = File> {
    registry: Registry,
    reader: R,
    /// If it was opened by a path: that, and the file that it led to.
    origin: Option<(PathBuf, Metadata)>,
    index: Index,
    ending: Ending,
    /// A block, and the world after it.
    last_read: Option<(usize, World)>,
    /// It stands at that block.
    unpacker: Unpacker,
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
        let open = || -> Result<Self> {
            let file = File::open(&path)?;
            let origin = Some((path::absolute(&path)?, file.metadata()?));
            Ok(Self { origin, ..Self::new(registry, file)? })
        };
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
        let registry = registry.clone();
        let mut index = Index::default();
        let ending = index.scan(&mut reader)?;
        let (origin, last_read, unpacker, damaged) = Default::default();
        Ok(Self { registry, reader, origin, index, ending, last_read, unpacker, damaged })
    }

    /// Finds the ticks that have been written since, and tells whether there were any. Costs their
    /// heads, and those of the last 64 blocks.
    ///
    /// ```
    /// use stillframe::{Recorder, Recording, World};
    ///
    /// # let registry = stillframe::Registry::new();
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("file");
    /// let mut recorder = Recorder::create(&registry, &path)?;
    /// let mut recording = Recording::open(&registry, &path)?;
    /// recorder.record(0, World::new())?;
    /// assert!(recording.refresh()? && recording.at(0)?.is_some());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of the reader, and [`FileErrorKind::Invalid`] if the file has been replaced, as by a
    /// new run: then open it again. Where another program writes over the file in place, that shows
    /// only if its first block, its last keyframe or one of its last 64 blocks differs.
    pub fn refresh(&mut self) -> Result<bool> {
        if self.origin.as_ref().is_some_and(|(path, opened)| is_replaced(path, opened)) {
            return Err(replaced());
        }
        let known = (self.index.blocks.len(), self.index.log.len());
        self.ending = self.index.scan(&mut self.reader)?;
        Ok((self.index.blocks.len(), self.index.log.len()) != known)
    }

    /// Reads all of the file against its checksums, ticks that were rolled back included.
    ///
    /// # Errors
    ///
    /// The first damage, and those of the reader.
    pub fn check_blocks(&mut self) -> Result<()> {
        let Self { registry, reader, index, .. } = self;
        let mut all = index.blocks.iter().chain(&index.log);
        all.try_for_each(|block| read_body(registry, reader, block, |_| Ok(())))
    }

    /// Shows the tick and the body of each block of a replay's log.
    pub(crate) fn visit_log(
        &mut self,
        mut visit: impl FnMut(u64, &[u8], &Limits) -> Result<()>,
    ) -> Result<()> {
        let Self { registry, reader, index, .. } = self;
        index.log.iter().try_for_each(|block| {
            read_body(registry, reader, block, |it| {
                visit(block.head.role.tick, it, &registry.limits)
            })
        })
    }

    /// How the file ended when it was opened or last refreshed. Damage inside a body shows only
    /// when that is read.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Whether the file ended with the mark of [`Recorder::close`](crate::Recorder::close). If not,
    /// its run is still going, was stopped, or does not close its recorder.
    pub fn is_closed(&self) -> bool {
        self.index.is_closed && self.ending == Ending::Complete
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
        let last = self.index.blocks_of(tick).map(|blocks| blocks.end - 1);
        last.map(|block| self.sharing_world_after(block)).transpose()
    }

    /// Like [`at`](Self::at), with the tick's label and stages.
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        self.frame_by(tick, Self::sharing_world_after)
    }

    /// For a caller that keeps few worlds, and so gains nothing if they share across keyframes.
    pub(crate) fn passing_frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        self.frame_by(tick, Self::world_after)
    }

    /// The same without the stages.
    pub(crate) fn passing_world(&mut self, tick: u64) -> Result<Option<World>> {
        self.index.blocks_of(tick).map(|blocks| self.world_after(blocks.end - 1)).transpose()
    }

    pub(crate) fn index(&self) -> &Index {
        &self.index
    }

    pub(super) fn registry(&self) -> &Registry {
        &self.registry
    }

    fn frame_by(
        &mut self,
        tick: u64,
        world_after: fn(&mut Self, usize) -> Result<World>,
    ) -> Result<Option<Frame>> {
        let mut stages = Vec::new();
        for block in self.index.blocks_of(tick).into_iter().flatten() {
            let world = world_after(self, block)?;
            stages.push(Stage::new(&*self.index.blocks[block].note, world));
        }
        Ok(stages.pop().map(|Stage { name, world }| Frame { tick, world, label: name, stages }))
    }

    /// The worlds of a range of ticks. They share what did not change, as those of the run did.
    ///
    /// ```
    /// use stillframe::{Recorder, Recording, World};
    ///
    /// # let registry = stillframe::Registry::new();
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("file");
    /// let mut recorder = Recorder::create(&registry, &path)?;
    /// (0..100).try_for_each(|tick| recorder.record(tick, World::new()))?;
    /// assert_eq!(Recording::open(&registry, &path)?.timeline(90..)?.len(), 10);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn timeline(&mut self, ticks: impl RangeBounds<u64>) -> Result<Timeline> {
        let frames = self.index.frames.iter().filter(|(tick, _)| ticks.contains(tick));
        let mut timeline = Timeline::new();
        for (tick, blocks) in Vec::from_iter(frames.cloned()) {
            timeline.record(tick, self.sharing_world_after(blocks.end - 1)?);
        }
        Ok(timeline)
    }

    /// A keyframe shares nothing with the tick before it. So if the caller still holds that, the
    /// new world is made again from it, by what differs.
    fn sharing_world_after(&mut self, target: usize) -> Result<World> {
        let skipped = self.index.start_of_tick_before(target)..self.index.blocks[target].keyframe;
        let held =
            self.last_read.take_if(|(at, world)| skipped.contains(at) && !world.is_last_handle());
        let world = self.world_after(target)?;
        let Some((_, earlier)) = held else { return Ok(world) };
        // A value that loads need not be one that could be saved again.
        let delta = Delta::between(&self.registry, &earlier, &world);
        let world = delta.and_then(|it| it.apply(&self.registry, Some(earlier))).unwrap_or(world);
        self.last_read = Some((target, world.clone()));
        Ok(world)
    }

    fn world_after(&mut self, target: usize) -> Result<World> {
        let keyframe = self.index.blocks[target].keyframe;
        if let Some(block) = self.damaged.filter(|block| (keyframe..=target).contains(block)) {
            let tick = self.index.blocks[block].head.role.tick;
            return Err(FileError::new(
                FileErrorKind::Damaged,
                format!("tick {tick}: the file is damaged"),
            ));
        }
        let (first, mut world) = match self.last_read.take() {
            Some((block, world)) if (keyframe..=target).contains(&block) => {
                (block + 1, Some(world))
            }
            _ => (keyframe, None),
        };
        for (at, block) in (first..).zip(&self.index.blocks[first..=target]) {
            let apply = |body: &[u8]| {
                Ok(self.unpacker.apply(&self.registry, Delta::from_bytes(body)?, world)?)
            };
            let next = read_body(&self.registry, &mut self.reader, block, apply);
            if next.as_ref().is_err_and(|it| it.kind() == FileErrorKind::Damaged) {
                self.damaged = Some(at);
            }
            world = Some(
                next.map_err(|it| it.in_context(format_args!("tick {}", block.head.role.tick)))?,
            );
        }
        let world = world.expect("a block was read, now or before");
        let tick = self.index.blocks[target].head.role.tick;
        let world = self.unpacker.complete(&self.registry, world);
        let world = world.map_err(|it| it.in_context(format_args!("tick {tick}")))?;
        self.last_read = Some((target, world.clone()));
        Ok(world)
    }
}

pub fn read_body<T>(
    registry: &Registry,
    reader: &mut (impl Read + Seek),
    block: &Block,
    decode: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    block.head.check(&registry.limits)?;
    let mut stored = vec![0; block.head.stored_len as usize];
    reader.seek(SeekFrom::Start(block.body_at))?;
    let read = reader.read_exact(&mut stored);
    match read.map_err(Into::into).and_then(|()| block.head.body(&stored)) {
        Ok(body) => decode(&body),
        Err(error) => block.check_present(reader).and(Err(error)),
    }
}

impl<R> Debug for Recording<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut summary = f.debug_struct("Recording");
        summary.field("frames", &self.index.frames.len()).field("ending", &self.ending).finish()
    }
}
