//! Spawning: adding entities under new ids, which the world's [`IdPolicy`] issues.
//!
//! The docs of [`World`](super::World) define the cost of a *write*.

use super::Draft;
use super::draft::or_panic;
use crate::entity::Bundle;
use crate::error::Error;
use crate::id::{EntityId, Group, IdPolicy};
use crate::state::{KindOf, Row};

/// How many bundles `spawn_batch` splits by component type and stores at a time: one block.
const BATCH_LEN: usize = 4096;
/// Larger bundles are spawned one by one, because a batch of them would take much memory and gain
/// nothing.
const MAX_BATCHED_BYTES: usize = 4096;

/// The most ids for which `spawn_batch` reserves room ahead, since a size hint may be huge.
const MAX_RESERVED_IDS: usize = 1 << 20;

impl Draft {
    /// Adds an entity with the components of `bundle`, and returns its new id. Costs one write per
    /// component.
    ///
    /// The entity is [placed](IdPolicy::ByKind) beside the others that were spawned with the same
    /// types, and never moves. So queries are quickest if it gets its lasting components here.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let knight = draft.spawn(("knight", 50_u32));
    /// let stone = draft.spawn(("stone",)); // a tuple, even of one
    /// assert!(draft.ids().eq([knight, stone]));
    /// ```
    ///
    /// # Panics
    ///
    /// If the id policy has no id left. [`try_spawn`](Self::try_spawn) returns an error instead.
    #[inline]
    #[track_caller]
    pub fn spawn(&mut self, bundle: impl Bundle) -> EntityId {
        let (id, mut row) = or_panic(self.spawn_for(Group::default(), &bundle));
        bundle.put_in(&mut row);
        id
    }

    /// Like [`spawn`](Self::spawn), but takes an index of a [`Group`]. A full group spills into the
    /// next.
    ///
    /// ```
    /// use stillframe::Group;
    ///
    /// let [ours, theirs] = [1, 2].map(Group::new);
    /// # let mut draft = stillframe::Draft::new();
    /// let predicted = draft.clone().spawn_in(ours, ("shot",));
    /// draft.spawn_in(theirs, ("shot",));
    /// assert_eq!(draft.spawn_in(ours, ("shot",)), predicted);
    /// ```
    ///
    /// # Panics
    ///
    /// If no index is left at or after the start of the group. [`try_spawn_in`](Self::try_spawn_in)
    /// returns an error instead.
    #[inline]
    #[track_caller]
    pub fn spawn_in(&mut self, group: Group, bundle: impl Bundle) -> EntityId {
        let (id, mut row) = or_panic(self.spawn_for(group, &bundle));
        bundle.put_in(&mut row);
        id
    }

    /// Like [`spawn`](Self::spawn), but returns an error instead of panicking.
    ///
    /// # Errors
    ///
    /// [`Error::IdsExhausted`] if the policy has no id left.
    #[inline]
    pub fn try_spawn(&mut self, bundle: impl Bundle) -> Result<EntityId, Error> {
        self.try_spawn_in(Group::default(), bundle)
    }

    /// Like [`spawn_in`](Self::spawn_in), but returns an error instead of panicking.
    ///
    /// # Errors
    ///
    /// [`Error::IdsExhausted`] if the policy has no id left at or after the start of the group.
    #[inline]
    pub fn try_spawn_in(&mut self, group: Group, bundle: impl Bundle) -> Result<EntityId, Error> {
        let (id, mut row) = self.spawn_for(group, &bundle)?;
        bundle.put_in(&mut row);
        Ok(id)
    }

    /// Spawns an entity for each bundle, and returns the ids in the order of the bundles. It writes
    /// whole pages at once where it can.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch((0..1000_u32).map(|n| ("tree", n)));
    /// assert_eq!(draft.get(ids[7]), Some(&7_u32));
    /// ```
    ///
    /// # Panics
    ///
    /// If the id policy runs out of ids. The entities that were spawned before that stay.
    #[track_caller]
    pub fn spawn_batch<B: Bundle>(
        &mut self,
        bundles: impl IntoIterator<Item = B>,
    ) -> Vec<EntityId> {
        self.spawn_batch_in(Group::default(), bundles)
    }

    /// Like [`spawn_batch`](Self::spawn_batch), in a [`Group`].
    ///
    /// ```
    /// use stillframe::Group;
    ///
    /// const TREES: Group = Group::new(1);
    /// # let mut draft = stillframe::Draft::new();
    /// let trees = draft.spawn_batch_in(TREES, (0..3_u32).map(|age| ("tree", age)));
    /// assert_eq!(trees[0].to_string(), "16777216v0");
    /// ```
    ///
    /// # Panics
    ///
    /// If no index is left at or after the start of the group. The entities that were spawned
    /// before that stay.
    #[track_caller]
    pub fn spawn_batch_in<B: Bundle>(
        &mut self,
        group: Group,
        bundles: impl IntoIterator<Item = B>,
    ) -> Vec<EntityId> {
        let mut bundles = bundles.into_iter();
        let mut ids = Vec::with_capacity(bundles.size_hint().0.min(MAX_RESERVED_IDS));
        let Some(kind) = B::fixed_kind().filter(|_| const { size_of::<B>() <= MAX_BATCHED_BYTES })
        else {
            for bundle in &mut bundles {
                let (id, mut row) = or_panic(self.spawn_for(group, &bundle));
                bundle.put_in(&mut row);
                ids.push(id);
            }
            return ids;
        };
        let mut batch = B::new_batch();
        loop {
            let spawned_before = ids.len();
            let count =
                bundles.by_ref().take(BATCH_LEN).map(|bundle| bundle.add_to(&mut batch)).count();
            B::put_batch(
                &mut batch,
                &mut self.state_mut().spawn_many(group, kind, count, &mut ids),
            );
            // `spawn_many` stops early if the ids run out.
            assert!(ids.len() == spawned_before + count, "{}", self.exhausted());
            if count < BATCH_LEN {
                return ids;
            }
        }
    }

    /// Switches to another id policy. Every entity keeps its id, and no id that has been issued is
    /// issued again. It takes time linear in the number of indexes that have been used.
    ///
    /// ```
    /// use stillframe::{IdPolicy, World};
    ///
    /// let mut draft = World::builder().ids(IdPolicy::Unique).build().draft();
    /// let old = draft.spawn(("old",));
    /// draft.set_id_policy(IdPolicy::ByKind)?;
    /// assert!(draft.contains(old) && draft.spawn(("new",)).to_string() == "0v0");
    /// # Ok::<(), stillframe::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::InvalidId`] if a 32-bit policy cannot hold an id that the world has issued.
    pub fn set_id_policy(&mut self, policy: IdPolicy) -> Result<(), Error> {
        if policy == self.id_policy() { Ok(()) } else { self.state_mut().set_id_policy(policy) }
    }

    /// Spawns an entity without components. Returns its id and its *row*, a guard through which to
    /// add components.
    ///
    /// Each caller fills the row itself rather than pass its bundle on, because an unoptimised
    /// build copies the bundle on the stack for each call.
    #[inline]
    pub(crate) fn spawn_empty(
        &mut self,
        group: Group,
        kind: KindOf,
    ) -> Result<(EntityId, Row<'_>), Error> {
        // Make the error first, because the row keeps `self` borrowed.
        let exhausted = self.exhausted();
        self.state_mut().spawn(group, kind).ok_or(exhausted)
    }

    /// Spawns an entity without components, where one with those of `bundle` belongs.
    #[inline]
    pub(crate) fn spawn_for(
        &mut self,
        group: Group,
        bundle: &impl Bundle,
    ) -> Result<(EntityId, Row<'_>), Error> {
        self.spawn_empty(group, bundle.kind(self.state().roster()))
    }

    /// The error for a spawn that finds no id.
    #[inline]
    fn exhausted(&self) -> Error {
        Error::IdsExhausted { policy: self.id_policy() }
    }

    /// Whether `count` more spawns are certain to succeed, whichever groups they use. It may return
    /// `false` even though they would. `Commands` asks so that it can skip preparing for a
    /// rollback.
    pub(crate) fn has_ids_for(&self, count: usize) -> bool {
        self.spawns_unique_ids() || self.state().roster().allocator().has_room_for(count)
    }
}
