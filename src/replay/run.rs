//! The [`Replay`] type, and its methods that add ticks or change the past.
//!
//! A *checkpoint* is a world that the replay has cached, and to *seek* a tick is to simulate
//! forward to it from a checkpoint. A *digest* is a short hash of one tick's world. The *journal*
//! is the file of a replay that is being saved as it runs. Each change is written to it before it
//! is made.

use std::fmt::{self, Debug};
use std::slice;
use std::sync::{Arc, Weak};

use super::checkpoints::{Checkpoint, Checkpoints};
use super::edits::{Redo, ReplayEdit, renewed_edits};
use super::error::{ReplayError, Result};
use super::hashes::{Digest, Hashes, drop_first, list_bytes};
use super::hooks::{Hasher, Journal, LogEntry, Watcher};
use crate::change::WorldEdit;
use crate::id::IdPolicy;
use crate::paged::PagedVec;
use crate::simulation::Schedule;
use crate::world::{Draft, Weights, World};

/// There is a limit by default, since a few hundred checkpoints of a large world could otherwise
/// fill a machine's memory.
const DEFAULT_BYTE_LIMIT: usize = 250_000_000;

/// A simulation run that is stored as its inputs and a few of its worlds. The world of any other
/// tick is simulated again when you ask for it. `I` is the type of a tick's input.
///
/// The kept worlds lie close together near the latest tick and near the tick last asked for, so
/// going back one tick at a time is cheap anywhere. There are at most a few hundred of them, and
/// fewer if the [byte limit](Self::set_byte_limit) requires it.
///
/// ```
/// use stillframe::{Draft, Replay, Schedule};
///
/// let schedule = Schedule::<i32>::new().system("move", |draft, tick| {
///     draft.query_mut::<&mut i32>().for_each(|x| *x += tick.input);
///     Ok(())
/// });
/// let mut draft = Draft::new();
/// let ship = draft.spawn((0_i32,));
///
/// let mut replay = Replay::new(schedule, draft.finish());
/// for _ in 0..1000 {
///     _ = replay.advance(1)?;
/// }
/// assert_eq!(replay.at(300)?.get(ship), Some(&300));
///
/// replay.set_input(200, -1)?;
/// assert_eq!(replay.at(1000)?.get(ship), Some(&998));
/// # Ok::<(), stillframe::ReplayError>(())
/// ```
///
/// # It shows only what happened
///
/// The systems must depend on nothing but the world and the input, and the replay checks that they
/// do. To *seek* a tick, it simulates from the kept world before that tick on to the kept world
/// after it. It fails with [`Diverged`](ReplayError::Diverged) unless it reproduces the later
/// world. This check misses only a difference that has vanished by then, or that `==` ignores.
/// `check_with` checks each tick by its fingerprint instead, which also halves the cost of a seek.
pub struct Replay<I = ()> {
    pub(super) schedule: Arc<Schedule<I>>,
    /// `inputs[0]` produces `first_tick + 1`.
    pub(super) inputs: PagedVec<I>,
    /// The input with which the tick after the last has failed.
    pub(super) failed: Option<I>,
    pub(super) checkpoints: Checkpoints,
    pub(super) hashes: Hashes,
    /// `None` until the replay has been given a registry.
    pub(super) hasher: Option<Box<dyn Hasher>>,
    /// Whether every tick must have a hash. If not, a world is hashed only if there is something to
    /// compare it with, and a world that cannot be hashed is compared value by value.
    pub(super) hashes_each_tick: bool,
    /// The file that each change is appended to, if the replay is being saved.
    pub(super) journal: Option<Box<dyn Journal<I>>>,
    /// A token that is replaced whenever the past changes. Two snapshots of a replay that hold the
    /// same pointer differ only by added ticks. The live viewer relies on this to follow a run
    /// cheaply.
    pub(super) past_id: Arc<()>,
    /// A fork has none.
    pub(super) watcher: Option<Weak<dyn Watcher<I>>>,
}

/// Running, and changing the past.
impl<I: Clone> Replay<I> {
    /// A replay whose tick 0 is `start`, with a byte limit of 250 MB.
    pub fn new(schedule: Schedule<I>, start: World) -> Self {
        Self::starting_at(schedule, 0, start)
    }

    /// Like [`new`](Self::new), but `start` is the world of `tick`. Use it to go on from a save.
    pub fn starting_at(schedule: Schedule<I>, tick: u64, mut start: World) -> Self {
        start.prefer_unique_ids(false);
        let mut checkpoints = Checkpoints::new(tick, start);
        checkpoints.set_byte_limit(Some(DEFAULT_BYTE_LIMIT));
        let mut replay = Self {
            schedule: schedule.into(),
            inputs: PagedVec::default(),
            failed: None,
            checkpoints,
            hashes: Hashes::default(),
            hasher: None,
            hashes_each_tick: false,
            journal: None,
            past_id: Arc::default(),
            watcher: None,
        };
        replay.expect_rollbacks(0);
        replay
    }

    /// See [`Checkpoints::open_window`].
    fn expect_rollbacks(&mut self, depth: u64) {
        // An input such as `()` has nothing to correct.
        if size_of::<I>() > 0 {
            self.checkpoints.open_window(self.last_tick(), depth);
        }
    }

    /// Simulates the tick after the last with `input`, and returns its world. If the past has been
    /// changed, it first simulates the ticks since that change again.
    ///
    /// # Errors
    ///
    /// If one of those ticks fails, or the new tick does. The input of a new tick that fails is
    /// [remembered](Self::failed_input). [`ReplayError::UniqueIds`] if the world is under
    /// [`IdPolicy::Unique`].
    pub fn advance(&mut self, input: I) -> Result<World> {
        let last = self.last_tick();
        let tick = last.checked_add(1).ok_or_else(|| self.no_such_tick(last))?;
        let previous = self.seek(last)?;
        if previous.world.id_policy() == IdPolicy::Unique {
            return Err(ReplayError::UniqueIds);
        }
        // The input counts as failed until the tick is done, since a system may end the process.
        self.write(LogEntry { failed: Some(&input), ..LogEntry::at(tick) })?;
        self.failed = Some(input.clone());
        let world = self.simulate(tick, &previous, &input, false)?.world;
        let digest = self.required_digest(&world)?;
        self.extend(tick, Some(input), Checkpoint::new(world.clone()), digest)?;
        self.failed = None;
        Ok(world)
    }

    /// Replaces the input that made `tick`. The later inputs stay, and their ticks are simulated
    /// again when one is asked for. This call costs a seek of the tick before `tick`.
    ///
    /// A rollback needs no seek, since the replay keeps the worlds of the last 10 ticks if its byte
    /// limit has room. That *window* grows to the deepest recent correction, up to 128 ticks. It
    /// closes after 1,024 ticks without a correction or a [confirmation](Self::confirm), and the
    /// next opens it again.
    ///
    /// The [edits](Self::edit) at `tick` and after it stay too, and are applied to the new worlds.
    /// Inputs are not compared, so setting an equal input costs a rollback too.
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// for guess in [1, 1, 1] {
    ///     _ = replay.advance(guess)?;
    /// }
    /// replay.set_input(2, 50)?; // the real input arrives late
    /// assert_eq!(replay.at(3)?.resource(), Some(&52_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at), and if `tick` is the first tick, which has no input.
    pub fn set_input(&mut self, tick: u64, input: I) -> Result<()> {
        self.check_tick(tick)?;
        if tick == self.first_tick() {
            return Err(ReplayError::NoInput { tick });
        }
        self.roll_back(LogEntry { inputs: &[&input], ..LogEntry::at(tick) })?;
        let index = self.input_index(tick);
        self.inputs[index] = input;
        self.tell_watcher(|watcher| watcher.corrected(tick, &self.inputs[index]));
        self.expect_rollbacks(self.last_tick() - tick + 1);
        Ok(())
    }

    /// Declares that no input up to `tick` will change any more, and forgets all that lies before
    /// it. `tick` becomes the [first tick](Self::first_tick), so an endless match runs in constant
    /// memory. An earlier tick than the first is ignored.
    ///
    /// It costs a seek of `tick`, and a clone of each later input. A file that is being saved to
    /// keeps the whole run.
    ///
    /// ```
    /// use stillframe::{Replay, Schedule, World};
    ///
    /// let mut replay = Replay::new(Schedule::<u8>::new(), World::new());
    /// for tick in 1..=1000_u64 {
    ///     _ = replay.advance(0)?;
    ///     replay.confirm(tick.saturating_sub(8))?;
    /// }
    /// assert_eq!((replay.first_tick(), replay.input(992)), (992, None));
    /// # Ok::<(), stillframe::ReplayError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at).
    pub fn confirm(&mut self, tick: u64) -> Result<()> {
        if tick <= self.first_tick() {
            return Ok(());
        }
        self.check_tick(tick)?;
        let start = self.seek(tick)?;
        let count = (tick - self.first_tick()) as usize;
        // The inputs go first, since their `Clone` may panic.
        drop_first(&mut self.inputs, count);
        self.hashes.drop_first(count);
        self.checkpoints.start_at(tick, Arc::new(start));
        self.expect_rollbacks(0);
        Ok(())
    }

    /// Changes the world at `tick`, after that tick's systems and earlier edits. The later inputs
    /// and edits stay, and their ticks are simulated again when one is asked for. Observers see the
    /// edit as the next tick begins.
    ///
    /// The replay keeps what `f` changed: the values that now differ or are gone, and its spawns,
    /// despawns, GUIDs and moves. If an earlier tick is changed, the replay applies those changes
    /// again, without calling `f`. If it cannot, as when an entity is gone or the id of a spawn is
    /// taken, the tick fails with [`EditFailed`](ReplayError::EditFailed).
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// for input in [1, 1, 1] {
    ///     _ = replay.advance(input)?;
    /// }
    /// replay.edit(1, |draft| draft.set_resource(100_u32))?;
    /// assert_eq!(replay.at(3)?.resource(), Some(&102_u32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at), and if the replay checks with a registry that cannot hash the result.
    pub fn edit(&mut self, tick: u64, f: impl FnOnce(&mut Draft)) -> Result<()> {
        self.edit_with(tick, f, None)
    }

    /// Like [`edit`](Self::edit). After the past has changed, `redo` makes the edit, if it is
    /// given.
    pub(crate) fn edit_with(
        &mut self,
        tick: u64,
        f: impl FnOnce(&mut Draft),
        redo: Option<Redo>,
    ) -> Result<()> {
        let before = self.checkpoint_at(tick)?;
        let mut world = before.world.edit(f);
        // `f` may have put in a world from a `History`.
        world.prefer_unique_ids(false);
        let changes = Arc::new(WorldEdit::between(&before.world, &world));
        let edit = ReplayEdit { changes, is_observed: true, redo };
        let edited = Checkpoint { world, unedited: Some(before.before_edits().clone()) };
        // A world that cannot be hashed would make every later tick fail. So hash it now, only to
        // check that.
        self.required_digest(&edited.world)?;
        let edits = slice::from_ref(&edit);
        self.write(LogEntry { edits, checkpoint: Some(&edited), ..LogEntry::after(tick) })?;
        self.forget_after(tick);
        self.checkpoints.add_edit(tick, edit);
        self.keep(tick, edited);
        Ok(())
    }

    /// Removes the [edits](Self::edit) of a tick, and returns whether it had any. The later inputs
    /// and edits stay.
    ///
    /// ```
    /// use stillframe::{Replay, Schedule, World};
    ///
    /// let mut replay = Replay::new(Schedule::new(), World::new());
    /// _ = replay.advance(())?;
    /// replay.edit(1, |draft| _ = draft.spawn(("mistake",)))?;
    /// assert!(replay.remove_edit(1)? && replay.at(1)?.is_empty());
    /// # Ok::<(), stillframe::ReplayError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`at`](Self::at), for the tick before.
    pub fn remove_edit(&mut self, tick: u64) -> Result<bool> {
        if self.checkpoints.edits_at(tick).is_empty() {
            return Ok(false);
        }
        if tick == self.first_tick() {
            // The start cannot be simulated again, so restore it from its checkpoint.
            let (_, edited) = self.checkpoints.at_or_before(tick);
            let start = Checkpoint::new(edited.before_edits().clone());
            let checkpoint = Some(&start);
            self.write(LogEntry { removes_edits: true, checkpoint, ..LogEntry::after(tick) })?;
            self.forget_after(tick);
            self.keep(tick, start);
        } else {
            self.roll_back(LogEntry { removes_edits: true, ..LogEntry::at(tick) })?;
        }
        self.checkpoints.remove_edits(tick);
        Ok(true)
    }

    /// A branch with the same past, byte limit and registry, which is not being saved to a file.
    ///
    /// The branch shares the inputs and the worlds, and copies the table that counts their pages.
    /// From then on, each of the two replays keeps to the limit by itself.
    ///
    /// ```
    /// use stillframe::{Replay, World};
    ///
    /// # let sum = || stillframe::Schedule::<u32>::new().system("sum", |draft, tick| {
    /// #     draft.set_resource(draft.resource::<u32>().unwrap_or(&0) + tick.input);
    /// #     Ok(())
    /// # });
    /// // `sum()` is a schedule that adds each input to the resource `u32`.
    /// let mut replay = Replay::new(sum(), World::new());
    /// _ = replay.advance(1)?;
    /// let mut branch = replay.fork();
    /// assert_ne!(replay.advance(2)?, branch.advance(3)?);
    /// assert_eq!(replay.at(1)?, branch.at(1)?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn fork(&self) -> Self {
        let hasher = self.hasher.as_ref().map(|hasher| hasher.clone_box());
        Self { past_id: Arc::default(), ..self.copy_with(self.checkpoints.clone(), hasher) }
    }

    /// A copy with no journal. The caller supplies the two parts that are costly to clone.
    pub(super) fn copy_with(
        &self,
        checkpoints: Checkpoints,
        hasher: Option<Box<dyn Hasher>>,
    ) -> Self {
        Self {
            schedule: self.schedule.clone(),
            inputs: self.inputs.clone(),
            failed: self.failed.clone(),
            checkpoints,
            hashes: self.hashes.clone(),
            hasher,
            hashes_each_tick: self.hashes_each_tick,
            journal: None,
            past_id: self.past_id.clone(),
            watcher: None,
        }
    }

    /// Records a tick that has been simulated for the first time, or for the first time since the
    /// past was changed. `new_input` is `None` in the second case, as the input is stored already.
    pub(super) fn extend(
        &mut self,
        tick: u64,
        new_input: Option<I>,
        checkpoint: Checkpoint,
        digest: Option<Digest>,
    ) -> Result<()> {
        self.write(LogEntry {
            inputs: new_input.as_ref().as_slice(),
            digests: slice::from_ref(&digest),
            checkpoint: Some(&checkpoint),
            ..LogEntry::at(tick)
        })?;
        self.inputs.extend(new_input);
        if let Some(digest) = digest {
            self.hashes.insert(self.input_index(tick), digest);
        }
        self.keep(tick, checkpoint);
        Ok(())
    }

    /// Brings the stored changes of the edits at `tick` up to date, since those are what a file
    /// gets. `world` is what the systems have now made of that tick.
    pub(super) fn renew_edits(&mut self, tick: u64, world: &World) -> Result<()> {
        let edits = self.checkpoints.edits_at(tick);
        if edits.iter().all(|edit| edit.redo.is_none()) {
            return Ok(());
        }
        let edits = renewed_edits(tick, edits, world)?;
        self.write(LogEntry { removes_edits: true, edits: &edits, ..LogEntry::at(tick) })?;
        self.checkpoints.remove_edits(tick);
        edits.into_iter().for_each(|edit| self.checkpoints.add_edit(tick, edit));
        Ok(())
    }

    /// Writes `change` to the journal, and drops the worlds and hashes that it invalidates. The
    /// changed tick must not be the first. The caller then makes the change itself.
    fn roll_back(&mut self, change: LogEntry<I>) -> Result<()> {
        let last_valid = change.from_tick - 1;
        // The ticks that stay valid must still end in a checkpoint, for seeks to be checked
        // against.
        let drops_checkpoints = last_valid < self.checkpoints.latest().0;
        let new_latest = drops_checkpoints.then(|| self.checkpoint_at(last_valid)).transpose()?;
        self.write(change)?;
        self.rewind(last_valid, new_latest);
        Ok(())
    }

    /// Like [`forget_after`](Self::forget_after), and makes sure that `tick` has a checkpoint if
    /// its world is given.
    pub(super) fn rewind(&mut self, tick: u64, checkpoint: Option<Checkpoint>) {
        self.forget_after(tick);
        // A checkpoint that is there already must stay, since forks recognise it by its pointer.
        if let (None, Some(checkpoint)) = (self.checkpoints.get(tick), checkpoint) {
            self.keep(tick, checkpoint);
        }
    }

    /// Drops the checkpoints and hashes of the ticks after `tick`. Their inputs and edits stay.
    fn forget_after(&mut self, tick: u64) {
        self.past_id = Arc::default();
        self.hashes.truncate((tick - self.first_tick()) as usize);
        self.checkpoints.remove(tick, u64::MAX);
    }

    /// Appends an entry to the journal, if there is one. An error drops the journal, so that the
    /// run can go on without it.
    fn write(&mut self, entry: LogEntry<I>) -> Result<()> {
        if let Some(mut journal) = self.journal.take() {
            journal.write(entry)?;
            self.journal = Some(journal);
        }
        Ok(())
    }
}

/// The replay's ticks, and its memory use.
impl<I> Replay<I> {
    /// The tick of the start.
    pub fn first_tick(&self) -> u64 {
        self.checkpoints.first_tick()
    }

    /// The tick of the last input, or else of the start.
    pub fn last_tick(&self) -> u64 {
        self.first_tick() + self.inputs.len() as u64
    }

    /// The input that made a tick. The first tick has none.
    pub fn input(&self, tick: u64) -> Option<&I> {
        self.inputs.get(tick.checked_sub(self.first_tick())?.checked_sub(1)?.try_into().ok()?)
    }

    /// The input with which [`advance`](Self::advance) last failed, unless it has succeeded since.
    /// The input is saved with the replay. Advance with it again to reproduce the failure, or to
    /// see whether a change of the past has fixed it.
    pub fn failed_input(&self) -> Option<&I> {
        self.failed.as_ref()
    }

    /// The ticks that have been [edited](Self::edit), ascending.
    pub fn edits(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.checkpoints.edited_ticks()
    }

    /// Drops worlds to keep [`heap_bytes`](Self::heap_bytes) at most `bytes`, which makes seeks
    /// longer. The inputs, edits and hashes always stay, and so do the first world and the latest.
    pub fn set_byte_limit(&mut self, bytes: Option<usize>) {
        self.checkpoints.set_byte_limit(bytes);
        self.checkpoints.evict(self.overhead());
    }

    /// From now on, measures the heap memory that values own by these weights. If there is a byte
    /// limit, this call measures all kept worlds again.
    pub fn set_weights(&mut self, weights: Weights) {
        self.checkpoints.set_weights(weights);
        self.checkpoints.evict(self.overhead());
    }

    /// The heap memory that the replay uses. Worlds and edits are measured by the
    /// [weights](Self::set_weights), and a shared page counts once. Hashes and inputs count too,
    /// but not what the inputs point to.
    ///
    /// If there is a byte limit, this is O(1), and estimates the size of the latest world from that
    /// of one of the last 16.
    pub fn heap_bytes(&self) -> usize {
        self.checkpoints.bytes().saturating_add(self.overhead())
    }

    /// Adds or replaces the checkpoint of a tick, and evicts others as needed.
    pub(super) fn keep(&mut self, tick: u64, checkpoint: impl Into<Arc<Checkpoint>>) {
        self.checkpoints.insert(tick, checkpoint.into(), self.overhead());
    }

    /// Evicts checkpoints if the byte limit is exceeded.
    pub(super) fn enforce_limit(&mut self) {
        self.checkpoints.enforce_limit(self.overhead());
    }

    /// Hashes a world. Returns `None` if there is no hasher. A world that cannot be hashed is an
    /// error if the replay hashes each tick, and otherwise gives `None` too.
    pub(super) fn digest(&mut self, world: &World) -> Result<Option<Digest>> {
        match self.hasher.as_mut().map(|hasher| hasher.digest(world)) {
            Some(Err(_)) if !self.hashes_each_tick => Ok(None),
            digest => digest.transpose(),
        }
    }

    /// Hashes a world if the replay hashes each tick, and otherwise returns `None`.
    fn required_digest(&mut self, world: &World) -> Result<Option<Digest>> {
        if self.hashes_each_tick { self.digest(world) } else { Ok(None) }
    }

    /// The index of a tick in `inputs` and in `hashes`. The tick must be after the first.
    pub(super) fn input_index(&self, tick: u64) -> usize {
        (tick - self.first_tick() - 1) as usize
    }

    /// Fails unless the replay has this tick.
    pub(super) fn check_tick(&self, tick: u64) -> Result<()> {
        let exists = (self.first_tick()..=self.last_tick()).contains(&tick);
        if exists { Ok(()) } else { Err(self.no_such_tick(tick)) }
    }

    pub(super) fn tell_watcher(&self, tell: impl FnOnce(&dyn Watcher<I>)) {
        if let Some(watcher) = self.watcher.as_ref().and_then(Weak::upgrade) {
            tell(&*watcher);
        }
    }

    fn no_such_tick(&self, tick: u64) -> ReplayError {
        ReplayError::NoSuchTick { tick, first_tick: self.first_tick(), last_tick: self.last_tick() }
    }

    /// The memory of the inputs and the hashes, which counts against the byte limit.
    fn overhead(&self) -> usize {
        list_bytes(&self.inputs) + self.hashes.bytes()
    }
}

impl<I> Debug for Replay<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("schedule", &self.schedule)
            .field("ticks", &(self.first_tick()..=self.last_tick()))
            .field("worlds", &self.checkpoints.range(..).count())
            .finish_non_exhaustive()
    }
}
