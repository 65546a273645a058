//! [`Recording`]: seeks to any tick of a recording, and decodes its world.
//!
//! The file is a series of *blocks*. A *keyframe* is a block that holds a whole world, and any
//! other block holds the changes from the block before. A tick has a block for each *stage* (a
//! world from partway through the tick), and then one for its final world.

use std::fmt::{self, Debug};
use std::fs::{File, Metadata};
use std::io::{Read, Seek};
use std::ops::RangeBounds;
use std::path::{self, Path, PathBuf};

use super::index::{BlockIndex, Ending, FrameInfo, replaced};
use crate::files::delta::Delta;
use crate::files::disk::is_replaced;
use crate::files::error::{Result, damaged, with_path};
use crate::files::packing::Unpacker;
use crate::reflect::{FileErrorKind, Limits, Registry};
use crate::time::{Frame, Stage, Timeline};
use crate::world::World;

/// Reads what a [`Recorder`](crate::Recorder) wrote, or is still writing.
///
/// It holds the last world that it read, up to three more copies of the numbers in that world, and
/// about 100 bytes per tick. Seeking to any tick costs at most about three loads of its world.
/// Going on to the next tick costs only what changed, and the two worlds share the rest. If a tick
/// was recorded more than once, only the last recording of it is visible.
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
    pub(super) registry: Registry,
    reader: R,
    /// If the recording was opened by path: the absolute path, and the metadata of the opened file.
    origin: Option<(PathBuf, Metadata)>,
    index: BlockIndex,
    ending: Ending,
    cache: ReadCache,
}

/// What earlier reads have left, to make the next read cheaper.
#[derive(Default)]
struct ReadCache {
    /// The position of the last block that was read, and the world after that block.
    last_read: Option<(usize, World)>,
    /// The packed values as they stand after that block.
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
        with_path(path.as_ref(), || {
            let file = File::open(&path)?;
            let origin = Some((path::absolute(&path)?, file.metadata()?));
            Ok(Self { origin, ..Self::new(registry, file)? })
        })
    }
}

impl<R: Read + Seek> Recording<R> {
    /// Finds the ticks, by reading the head of each block and skipping its body.
    ///
    /// # Errors
    ///
    /// If the input is not a recording, its format is too new, or the reader fails. A recording
    /// that is truncated or damaged does open: see [`ending`](Self::ending).
    pub fn new(registry: &Registry, mut reader: R) -> Result<Self> {
        let registry = registry.clone();
        let mut index = BlockIndex::default();
        let ending = index.scan(&mut reader)?;
        Ok(Self { registry, reader, origin: None, index, ending, cache: ReadCache::default() })
    }

    /// Finds the ticks that have been written since the recording was opened or last refreshed, and
    /// tells whether there were any. Reads the heads of the new blocks and of the last 64 old ones.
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
    /// If the reader fails. [`FileErrorKind::Invalid`] if the file has been replaced, for example
    /// by a new run: then open it again. If another program overwrites the file in place, that is
    /// detected only if the first block, the last keyframe or one of the last 64 blocks differs.
    pub fn refresh(&mut self) -> Result<bool> {
        if self.origin.as_ref().is_some_and(|(path, opened)| is_replaced(path, opened)) {
            return Err(replaced());
        }
        let known = self.index.blocks.len() + self.index.log.len();
        self.ending = self.index.scan(&mut self.reader)?;
        Ok(self.index.blocks.len() + self.index.log.len() > known)
    }

    /// Verifies the checksum of every block, including the ticks that were rolled back.
    ///
    /// # Errors
    ///
    /// At the first damaged block, and if the reader fails.
    pub fn check_blocks(&mut self) -> Result<()> {
        let mut blocks = self.index.blocks.iter().chain(&self.index.log);
        blocks.try_for_each(|block| {
            block.read_body(&mut self.reader, &self.registry.limits).map(drop)
        })
    }

    /// Calls `visit` with the tick and the body of each block of a replay's log, in file order.
    pub(crate) fn visit_log(
        &mut self,
        mut visit: impl FnMut(u64, &[u8], &Limits) -> Result<()>,
    ) -> Result<()> {
        let limits = &self.registry.limits;
        self.index.log.iter().try_for_each(|block| {
            visit(block.head.role.tick, &block.read_body(&mut self.reader, limits)?, limits)
        })
    }

    /// How the file ended when it was opened or last refreshed. Damage inside a block's body shows
    /// only when that block is read.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Whether the file ended with the mark of [`Recorder::close`](crate::Recorder::close). If not,
    /// the program is still recording, was stopped, or did not close its recorder.
    pub fn is_closed(&self) -> bool {
        self.index.is_closed && self.ending == Ending::Complete
    }

    /// The complete ticks, in ascending order. O(1) each.
    pub fn frame_infos(&self) -> impl DoubleEndedIterator<Item = FrameInfo> + ExactSizeIterator {
        self.index.frames.iter().map(|(tick, range)| {
            let blocks = &self.index.blocks[range.clone()];
            let changes = blocks.iter().map(|block| u64::from(block.head.role.changes)).sum();
            FrameInfo { tick: *tick, label: blocks[blocks.len() - 1].note.to_string(), changes }
        })
    }

    /// The world at exactly this tick, if it is recorded.
    ///
    /// # Errors
    ///
    /// As [`Registry::decode`], for any block from the last keyframe up to this tick.
    pub fn at(&mut self, tick: u64) -> Result<Option<World>> {
        self.index.blocks_of(tick).map(|blocks| self.read_shared(blocks.end - 1)).transpose()
    }

    /// Like [`at`](Self::at), with the tick's label and stages.
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        self.read_frame(tick, Self::read_shared)
    }

    /// Like [`frame`](Self::frame), but spends no time on making worlds share memory across a
    /// keyframe. Use it if you keep few worlds.
    pub(crate) fn unshared_frame(&mut self, tick: u64) -> Result<Option<Frame>> {
        self.read_frame(tick, Self::read_world)
    }

    /// Like [`unshared_frame`](Self::unshared_frame), but returns only the tick's final world.
    pub(crate) fn unshared_world(&mut self, tick: u64) -> Result<Option<World>> {
        self.index.blocks_of(tick).map(|blocks| self.read_world(blocks.end - 1)).transpose()
    }

    pub(crate) fn index(&self) -> &BlockIndex {
        &self.index
    }

    /// The recorded ticks within a range, in ascending order.
    pub(super) fn ticks_in(&self, ticks: impl RangeBounds<u64>) -> Vec<u64> {
        let recorded = self.index.frames.iter().map(|&(tick, _)| tick);
        recorded.filter(|tick| ticks.contains(tick)).collect()
    }

    /// Reads each block of a tick with `read`. Returns `None` if the tick is not recorded.
    fn read_frame(
        &mut self,
        tick: u64,
        read: fn(&mut Self, usize) -> Result<World>,
    ) -> Result<Option<Frame>> {
        let mut stages = Vec::new();
        for block in self.index.blocks_of(tick).unwrap_or_default() {
            let world = read(self, block)?;
            let block = &self.index.blocks[block];
            let is_beside_previous = block.head.role.is_beside;
            stages.push(Stage { is_beside_previous, ..Stage::new(&*block.note, world) });
        }
        // The last block is no stage: it holds the tick's final world, and its note is the label.
        Ok(stages.pop().map(|Stage { name, world, .. }| Frame { tick, world, label: name, stages }))
    }

    /// The worlds of a range of ticks. They share the memory of whatever did not change, as the
    /// original worlds did.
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
        let mut timeline = Timeline::new();
        for tick in self.ticks_in(ticks) {
            timeline.record(tick, self.at(tick)?.expect("the tick is recorded"));
        }
        Ok(timeline)
    }

    /// Like [`read_world`](Self::read_world), but the result shares memory with the last world that
    /// was read, even across a keyframe.
    ///
    /// A decoded keyframe shares nothing with earlier worlds. So if the caller still holds a world
    /// of this or the previous tick, this applies only the differences to that world.
    fn read_shared(&mut self, target: usize) -> Result<World> {
        // The blocks of this tick and the previous one that lie before the target's keyframe. If
        // the cache has the only handle to a world, there is nobody to share memory with.
        let before_keyframe =
            self.index.start_of_tick_before(target)..self.index.blocks[target].keyframe;
        let last_read = &mut self.cache.last_read;
        let held = last_read
            .take_if(|(at, world)| before_keyframe.contains(at) && !world.is_last_handle());
        let world = self.read_world(target)?;
        let Some((_, earlier)) = held else { return Ok(world) };
        // A value that loads may still fail to encode. Then do without the sharing.
        let delta = Delta::between(&self.registry, &earlier, &world);
        let shared = delta.and_then(|delta| delta.apply(&self.registry, Some(earlier)));
        let world = shared.unwrap_or(world);
        self.cache.last_read = Some((target, world.clone()));
        Ok(world)
    }

    /// Decodes the world after the block at position `target` in the index.
    fn read_world(&mut self, target: usize) -> Result<World> {
        let Self { registry, reader, index, cache, .. } = self;
        let tick_of = |block: usize| format!("tick {}", index.blocks[block].head.role.tick);
        let keyframe = index.blocks[target].keyframe;
        let needed = keyframe..=target;
        if let Some(block) = cache.damaged.filter(|block| needed.contains(block)) {
            return Err(damaged("the file is damaged").in_context(tick_of(block)));
        }
        // Continue from the last read if it lies on the way. It is taken out of the cache, so that
        // after an error the next read starts from a keyframe, which resets the unpacker.
        let (first, mut world) = match cache.last_read.take() {
            Some((block, world)) if needed.contains(&block) => (block + 1, Some(world)),
            _ => (keyframe, None),
        };
        for block in first..=target {
            let next = index.blocks[block].read_body(reader, &registry.limits).and_then(|body| {
                Ok(cache.unpacker.apply(registry, Delta::from_bytes(&body)?, world)?)
            });
            if next.as_ref().is_err_and(|error| error.kind() == FileErrorKind::Damaged) {
                cache.damaged = Some(block);
            }
            world = Some(next.map_err(|error| error.in_context(tick_of(block)))?);
        }
        // Packed values are decoded only here, once, however many blocks have changed them.
        let world =
            cache.unpacker.complete(registry, world.expect("a block was read, now or before"));
        let world = world.map_err(|error| error.in_context(tick_of(target)))?;
        cache.last_read = Some((target, world.clone()));
        Ok(world)
    }
}

impl<R> Debug for Recording<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut summary = f.debug_struct("Recording");
        summary.field("frames", &self.index.frames.len()).field("ending", &self.ending).finish()
    }
}
