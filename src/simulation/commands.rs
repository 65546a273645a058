//! Spawns, despawns and other edits that are queued from any thread, and applied later in a
//! deterministic order.

use std::fmt::{self, Debug};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::component::Component;
use crate::entity::Bundle;
use crate::error::Error;
use crate::id::{EntityId, Group};
use crate::world::Draft;

/// The id of the entity that issues a command picks one of this many queues. Threads work on
/// different ranges of ids, so they seldom wait for the same lock.
const QUEUES: usize = 32;
/// This many consecutive ids share a queue. They fill one page, which a parallel query gives to one
/// thread.
const IDS_PER_QUEUE: usize = 128;

/// One queued edit.
type Command<'a> = Box<dyn FnOnce(&mut Draft) -> Result<(), Error> + Send + 'a>;

/// Edits that a query cannot make while it runs, queued from any number of threads.
///
/// A system is given a `Commands` as [`Tick::commands`](crate::Tick::commands), and the schedule
/// applies it when the system ends.
///
/// Each command is queued [`by`](Self::by) an entity, its *issuer*. Commands are applied in the
/// order of their issuers' ids, and for one issuer in the order of queueing. So if each issuer is
/// handled by one thread, as in a parallel query, the result does not depend on thread timing.
///
/// ```
/// use stillframe::{Commands, Draft, EntityId};
///
/// let mut draft = Draft::new();
/// draft.spawn((10_u32,));
///
/// let commands = Commands::new();
/// for (id, &mass) in draft.query::<(EntityId, &u32)>() {
///     commands.by(id).spawn((mass / 2,)).spawn((mass / 2,)).despawn(id);
/// }
/// commands.apply(&mut draft)?;
/// assert!(draft.query::<&u32>().eq(&[5, 5]));
/// # Ok::<(), stillframe::Error>(())
/// ```
#[derive(Default)]
#[must_use = "commands do nothing until they are applied"]
pub struct Commands<'a> {
    /// The commands, each with its issuer.
    queues: [Mutex<Vec<(EntityId, Command<'a>)>>; QUEUES],
    /// Whether any queue holds an edit. It saves locking them all after each system.
    has_edits: AtomicBool,
    /// Whether a `try_edit` is queued, so that applying may need a rollback. The other commands
    /// fail only when the ids run out.
    may_fail: AtomicBool,
}

/// Queues [`Commands`] on behalf of one entity. Each command takes an allocation.
///
/// A command is skipped if its target is no longer alive when its turn comes. So it is no error for
/// two hunters to despawn the same prey.
///
/// ```
/// use stillframe::Commands;
///
/// # let mut draft = stillframe::Draft::new();
/// let egg = draft.spawn(("egg",));
/// let commands = Commands::new();
/// commands.by(egg).spawn(("chick",)).despawn(egg);
/// commands.apply(&mut draft)?;
/// assert!(draft.query::<&&str>().eq(&["chick"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CommandsBy<'c, 'a> {
    commands: &'c Commands<'a>,
    issuer: EntityId,
}

impl<'a> Commands<'a> {
    /// An empty queue.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns a handle that queues commands on behalf of `issuer`. The issuer only decides the
    /// order of the commands, and need not be alive.
    #[must_use = "this queues nothing by itself"]
    pub fn by(&self, issuer: EntityId) -> CommandsBy<'_, 'a> {
        CommandsBy { commands: self, issuer }
    }

    /// Applies all the commands. O(c log c) for `c` commands, plus their own costs. If one of them
    /// is a [`try_edit`](CommandsBy::try_edit), whatever is written is copied, to allow a rollback.
    ///
    /// # Errors
    ///
    /// The error of the first command that fails. The draft is then unchanged.
    pub fn apply(self, draft: &mut Draft) -> Result<(), Error> {
        self.apply_queued(draft)
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_edits.load(Ordering::Relaxed)
    }

    /// Like [`apply`](Self::apply), but leaves the queues empty for further use. A schedule uses
    /// one `Commands` for all systems of a tick.
    pub(super) fn apply_queued(&self, draft: &mut Draft) -> Result<(), Error> {
        if !self.has_edits.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        let mut edits = Vec::new();
        for queue in &self.queues {
            edits.extend(mem::take(&mut *queue.lock().unwrap_or_else(PoisonError::into_inner)));
        }
        // The sort is stable, so one issuer's edits keep their order.
        edits.sort_by_key(|&(issuer, _)| issuer);
        // Being able to roll back costs a copy of each written page, so do it only if needed.
        let may_fail =
            self.may_fail.swap(false, Ordering::Relaxed) || !draft.has_ids_for(edits.len());
        let apply = |draft: &mut Draft| edits.into_iter().try_for_each(|(_, edit)| edit(draft));
        if may_fail { draft.try_edit(apply) } else { apply(draft) }
    }
}

impl<'a> CommandsBy<'_, 'a> {
    /// Queues [`Draft::spawn`].
    pub fn spawn(self, bundle: impl Bundle + Send + 'a) -> Self {
        self.spawn_in(Group::default(), bundle)
    }

    /// Queues [`Draft::spawn_in`].
    pub fn spawn_in(self, group: Group, bundle: impl Bundle + Send + 'a) -> Self {
        self.push(Box::new(move |draft| draft.try_spawn_in(group, bundle).map(drop)))
    }

    /// Queues [`Draft::despawn`].
    pub fn despawn(self, id: EntityId) -> Self {
        self.edit_living(id, move |draft| draft.despawn(id))
    }

    /// Queues [`Draft::set`].
    pub fn set<T: Component>(self, id: EntityId, value: T) -> Self {
        self.edit_living(id, move |draft| draft.set(id, value))
    }

    /// Queues [`Draft::remove`].
    pub fn remove<T: Component>(self, id: EntityId) -> Self {
        self.edit_living(id, move |draft| draft.remove_all::<(T,)>(id))
    }

    /// Queues [`Draft::send`].
    pub fn send<E: Component>(self, event: E) -> Self {
        self.push(Box::new(move |draft| {
            draft.send(event);
            Ok(())
        }))
    }

    /// Queues any edit, such as one that needs the id of what it spawns.
    pub fn try_edit(self, edit: impl FnOnce(&mut Draft) -> Result<(), Error> + Send + 'a) -> Self {
        self.commands.may_fail.store(true, Ordering::Relaxed);
        self.push(Box::new(edit))
    }

    /// Appends a command to the issuer's queue.
    fn push(self, edit: Command<'a>) -> Self {
        let queue = &self.commands.queues[self.issuer.index() as usize / IDS_PER_QUEUE % QUEUES];
        queue.lock().unwrap_or_else(PoisonError::into_inner).push((self.issuer, edit));
        // Reading first keeps threads from writing to one cache line for each command.
        if !self.commands.has_edits.load(Ordering::Relaxed) {
            self.commands.has_edits.store(true, Ordering::Relaxed);
        }
        self
    }

    /// Queues an edit that is skipped unless entity `id` is alive when its turn comes.
    fn edit_living(
        self,
        id: EntityId,
        edit: impl FnOnce(&mut Draft) -> Result<(), Error> + Send + 'a,
    ) -> Self {
        self.push(Box::new(move |draft| if draft.contains(id) { edit(draft) } else { Ok(()) }))
    }
}

impl Debug for Commands<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Commands").finish_non_exhaustive()
    }
}
