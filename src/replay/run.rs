//! The replay itself, and what changes it.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::checkpoints::{Checkpoint, Checkpoints};
use super::edits::KeptEdit;
use super::error::{ReplayError, Result};
use super::hashes::{Digest, Hashes, list_bytes};
use super::hooks::{Entry, Hasher, Journal};
use crate::change::Edit;
use crate::paged::PagedVec;
use crate::simulation::Schedule;
use crate::world::{Draft, Weights, World};

const DEFAULT_BYTE_LIMIT: usize = 250_000_000;

/// A run that is kept as its inputs and a few worlds. Any other tick is simulated again.
///
/// The worlds lie close together near the latest tick and near the one last asked for, so going
/// back a step at a time is cheap anywhere. There are at most a few hundred, and fewer under the
/// [byte limit](Self::set_byte_limit).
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
/// The systems must depend on nothing but the world and the input. To make sure, a *seek* simulates
/// from the kept world before a tick on to the one after it, and fails with
/// [`Diverged`](ReplayError::Diverged) unless it arrives at the same. That misses only a difference
/// that has healed by then, or that `==` ignores. `check_with` tests each tick by its fingerprint
/// instead, which also halves a seek.
pub struct Replay<I = ()> {
    pub(super) schedule: Arc<Schedule<I>>,
    /// That at position 0 makes the tick after the first.
    pub(crate) inputs: PagedVec<I>,
    pub(crate) failed: Option<I>,
    pub(crate) checkpoints: Checkpoints,
    pub(crate) hashes: Hashes,
    pub(crate) hasher: Option<Box<dyn Hasher>>,
    /// Whether every tick must have a hash. If not, the hasher is used only where there is something
    /// to compare with, and a world that it cannot hash is compared without it.
    pub(crate) hashes_each_tick: bool,
    pub(crate) journal: Option<Box<dyn Journal<I>>>,
    /// Stays the same pointer for as long as ticks are only added.
    pub(super) era: Arc<()>,
}

/// Running, and changing the past.
impl<I: Clone> Replay<I> {
    /// A replay whose tick 0 is `start`, with a byte limit of 250 MB.
    pub fn new(schedule: Schedule<I>, start: World) -> Self {
        Self::starting_at(schedule, 0, start)
    }

    /// Like [`new`](Self::new), from a world that was made at `tick`, such as that of a save.
    pub fn starting_at(schedule: Schedule<I>, tick: u64, start: World) -> Self {
        let schedule = schedule.into();
        let mut checkpoints = Checkpoints::new(tick, start);
        checkpoints.set_byte_limit(Some(DEFAULT_BYTE_LIMIT));
        let (inputs, failed, hashes, hasher, journal, era) = Default::default();
        let hashes_each_tick = false;
        Self {
            schedule,
            inputs,
            failed,
            checkpoints,
            hashes,
            hasher,
            hashes_each_tick,
            journal,
            era,
        }
    }

    /// Makes the tick after the last, and returns its world. It first simulates any ticks that a
    /// change of the past has left open.
    ///
    /// # Errors
    ///
    /// If one of those ticks fails, or the new one. The input of the new one is then
    /// [remembered](Self::failed_input).
    pub fn advance(&mut self, input: I) -> Result<World> {
        let last = self.last_tick();
        let tick = last.checked_add(1).ok_or_else(|| self.no_such_tick(last))?;
        let previous = self.seek(last)?;
        // It counts as failed until it is done, since a system may end the process.
        self.write(Entry { failed: Some(&input), ..Entry::at(tick) })?;
        self.failed = Some(input.clone());
        let world = self.simulate(tick, &previous, &input, false)?.world;
        let digest = self.required_digest(&world)?;
        self.extend(tick, Some(input), Checkpoint::new(world.clone()), digest)?;
        self.failed = None;
        Ok(world)
    }

    /// Replaces the input that made `tick`. The later inputs stay, and their ticks are simulated
    /// when one is asked for. It seeks the tick before.
    ///
    /// The [edits](Self::edit) at `tick` and after it stay too, and are made again to the worlds
    /// that now come about. Inputs are not compared, so one that is the same costs a rollback too.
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
    /// As [`at`](Self::at), and for the first tick.
    pub fn set_input(&mut self, tick: u64, input: I) -> Result<()> {
        self.check_tick(tick)?;
        if tick == self.first_tick() {
            return Err(ReplayError::NoInput { tick });
        }
        self.reopen(Entry { input: Some(&input), ..Entry::at(tick) })?;
        let at = self.position(tick);
        self.inputs[at] = input;
        Ok(())
    }

    /// Changes the world at `tick`, after its systems and any earlier edit of it. The later inputs
    /// and edits stay, and their ticks are simulated when one is asked for. Observers see the edit
    /// as the next tick begins.
    ///
    /// The replay keeps what `f` changed: the values that now differ or are gone, and its spawns,
    /// despawns, GUIDs and moves. If the past before it changes, those changes are made again, and
    /// `f` is not called. Where that cannot be done, as when an entity is gone or the id of a spawn
    /// is taken, the tick fails with [`EditFailed`](ReplayError::EditFailed).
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
        let before = self.checkpoint_at(tick)?;
        let world = before.world.edit(f);
        let changes = Arc::new(Edit::between(&before.world, &world));
        let edit = KeptEdit { changes, is_observed: true };
        let edited = Checkpoint { world, unedited: Some(before.outcome().clone()) };
        // A world that cannot be hashed would make every later tick fail.
        self.required_digest(&edited.world)?;
        let entry = Entry::at(tick.saturating_add(1));
        self.write(Entry {
            edit: Some((tick, &edit)),
            checkpoint: Some((tick, &edited)),
            ..entry
        })?;
        self.rewrite(tick);
        self.checkpoints.add_edit(tick, edit);
        self.keep(tick, edited);
        Ok(())
    }

    /// Takes back the [edits](Self::edit) of a tick, and tells whether it had any. The later inputs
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
        if self.checkpoints.edits().at(tick).is_empty() {
            return Ok(false);
        }
        if tick == self.first_tick() {
            let start = Checkpoint::new(self.checkpoints.at_or_before(tick).1.outcome().clone());
            let entry = Entry::at(tick.saturating_add(1));
            self.write(Entry { unedited: Some(tick), checkpoint: Some((tick, &start)), ..entry })?;
            self.rewrite(tick);
            self.keep(tick, start);
        } else {
            self.reopen(Entry { unedited: Some(tick), ..Entry::at(tick) })?;
        }
        self.checkpoints.remove_edits(tick);
        Ok(true)
    }

    /// A branch with the same past, limit and check, but no file. It shares the inputs and the
    /// worlds, and copies the count of their pages. Each then keeps to the limit by itself.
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
        Self {
            schedule: self.schedule.clone(),
            inputs: self.inputs.clone(),
            failed: self.failed.clone(),
            checkpoints: self.checkpoints.clone(),
            hashes: self.hashes.clone(),
            hasher: self.hasher.as_ref().map(|it| it.clone_box()),
            hashes_each_tick: self.hashes_each_tick,
            journal: None,
            era: Arc::default(),
        }
    }

    /// Takes in a tick that has been simulated for the first time, and its input if that is new.
    pub(super) fn extend(
        &mut self,
        tick: u64,
        input: Option<I>,
        kept: Checkpoint,
        digest: Option<Digest>,
    ) -> Result<()> {
        let checkpoint = Some((tick, &kept));
        let entry = Entry::at(tick);
        self.write(Entry { input: input.as_ref(), digest: digest.as_ref(), checkpoint, ..entry })?;
        self.inputs.extend(input);
        if let Some(digest) = digest {
            self.hashes.insert(self.position(tick), digest);
        }
        self.keep(tick, kept);
        Ok(())
    }

    /// Writes a change to a tick that is not the first, and forgets what came of that tick and of
    /// the later ones.
    fn reopen(&mut self, change: Entry<I>) -> Result<()> {
        let last_valid = change.tick - 1;
        // What happened before must still end in a kept world, to be tested against.
        let has_happened = last_valid < self.checkpoints.last().0;
        let previous = has_happened.then(|| self.checkpoint_at(last_valid)).transpose()?;
        self.write(change)?;
        self.rewrite(last_valid);
        if let Some(previous) = previous.filter(|_| self.checkpoints.get(last_valid).is_none()) {
            self.keep(last_valid, previous);
        }
        Ok(())
    }

    /// Forgets what came of the ticks after this one.
    pub(super) fn rewrite(&mut self, tick: u64) {
        self.era = Arc::default();
        self.hashes.truncate((tick - self.first_tick()) as usize);
        self.checkpoints.remove(tick, u64::MAX);
    }

    /// An error ends the recording, so that the run can go on without it.
    fn write(&mut self, entry: Entry<I>) -> Result<()> {
        if let Some(mut journal) = self.journal.take() {
            journal.write(entry)?;
            self.journal = Some(journal);
        }
        Ok(())
    }
}

/// Its ticks, and its memory.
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
    /// It is saved with the replay. Advancing with it reproduces the failure, or shows that a
    /// change of the past has mended that.
    pub fn failed_input(&self) -> Option<&I> {
        self.failed.as_ref()
    }

    /// The ticks that have been [edited](Self::edit), ascending.
    pub fn edits(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.checkpoints.edits().ticks()
    }

    /// Drops worlds to keep [`heap_bytes`](Self::heap_bytes) at most `bytes`, which makes seeks
    /// longer. The inputs, edits and hashes always stay, and so do the first world and the latest.
    pub fn set_byte_limit(&mut self, bytes: Option<usize>) {
        self.checkpoints.set_byte_limit(bytes);
        self.checkpoints.thin(self.overhead());
    }

    /// Counts what values own by these weights from now on. Under a byte limit it walks all worlds.
    pub fn set_weights(&mut self, weights: Weights) {
        self.checkpoints.set_weights(weights);
        self.checkpoints.thin(self.overhead());
    }

    /// What the worlds and edits hold, by the [weights](Self::set_weights) and with each shared
    /// page once, and the hashes and inputs, without what those point to. Under a byte limit it is
    /// O(1), and takes the latest world to be as large as one of the last 16.
    pub fn heap_bytes(&self) -> usize {
        self.checkpoints.bytes().saturating_add(self.overhead())
    }

    /// Ends the recording, if there is one, as a finished run.
    #[cfg(feature = "files")]
    pub(crate) fn close_journal(&mut self) -> Result<()> {
        let (tick, last) = self.checkpoints.last();
        self.journal.take().map_or(Ok(()), |journal| journal.close(tick, last))
    }

    pub(crate) fn keep(&mut self, tick: u64, checkpoint: impl Into<Arc<Checkpoint>>) {
        self.checkpoints.insert(tick, checkpoint.into(), self.overhead());
    }

    pub(crate) fn keep_to_limit(&mut self) {
        self.checkpoints.keep_to_limit(self.overhead());
    }

    /// `None` if there is no hasher, or if it fails and the replay does not hash each tick.
    pub(super) fn digest(&mut self, world: &World) -> Result<Option<Digest>> {
        match self.hasher.as_mut().map(|hasher| hasher.digest(world)) {
            Some(Err(_)) if !self.hashes_each_tick => Ok(None),
            digest => digest.transpose(),
        }
    }

    /// `None` unless the replay hashes each tick.
    fn required_digest(&mut self, world: &World) -> Result<Option<Digest>> {
        if self.hashes_each_tick { self.digest(world) } else { Ok(None) }
    }

    /// Where the input and the hash of a tick lie. It is not the first.
    pub(super) fn position(&self, tick: u64) -> usize {
        (tick - self.first_tick() - 1) as usize
    }

    pub(super) fn check_tick(&self, tick: u64) -> Result<()> {
        let has = (self.first_tick()..=self.last_tick()).contains(&tick);
        if has { Ok(()) } else { Err(self.no_such_tick(tick)) }
    }

    fn no_such_tick(&self, tick: u64) -> ReplayError {
        ReplayError::NoSuchTick { tick, first_tick: self.first_tick(), last_tick: self.last_tick() }
    }

    pub(super) fn overhead(&self) -> usize {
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
