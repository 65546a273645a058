//! Adding entities under new ids.

use super::Draft;
use super::draft::or_panic;
use crate::entity::Bundle;
use crate::error::Error;
use crate::id::{EntityId, Group, IdPolicy};
use crate::state::Row;

/// Bundles that a batch sorts into columns at a time: a twig's worth, whose pages then lie side by
/// side in memory.
const CHUNK: usize = 4096;
/// Larger bundles go in one by one, since a chunk of them would take much memory and gain nothing.
const MAX_BATCHED_BYTES: usize = 4096;

impl Draft {
    /// Adds an entity, with an id from the world's policy. A write per component.
    ///
    /// Where entities of several kinds come in mixed order, [`spawn_in`](Self::spawn_in) makes
    /// for quicker queries.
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
    /// If the policy is full. [`try_spawn`](Self::try_spawn) returns an error instead.
    #[inline]
    #[track_caller]
    pub fn spawn(&mut self, bundle: impl Bundle) -> EntityId {
        let (id, mut row) = or_panic(self.spawn_empty(Group::default()));
        bundle.put_in(&mut row);
        id
    }

    /// Like [`spawn`](Self::spawn), at the lowest free index from the start of a [`Group`] on. A
    /// group that is full spills into the next.
    ///
    /// ```
    /// use stillframe::Group;
    ///
    /// const SHIPS: Group = Group::new(1);
    /// const SHOTS: Group = Group::new(2);
    /// # let mut draft = stillframe::Draft::new();
    /// let shot = draft.spawn_in(SHOTS, ("shot",));
    /// let ship = draft.spawn_in(SHIPS, ("ship",));
    /// assert!(draft.ids().eq([ship, shot]));
    /// ```
    ///
    /// # Panics
    ///
    /// If no index is left from there on. [`try_spawn_in`](Self::try_spawn_in) returns an error
    /// instead.
    #[inline]
    #[track_caller]
    pub fn spawn_in(&mut self, group: Group, bundle: impl Bundle) -> EntityId {
        let (id, mut row) = or_panic(self.spawn_empty(group));
        bundle.put_in(&mut row);
        id
    }

    /// Like [`spawn`](Self::spawn), for a policy that may fill up.
    ///
    /// # Errors
    ///
    /// [`Error::IdsExhausted`] if the policy has no id left.
    #[inline]
    pub fn try_spawn(&mut self, bundle: impl Bundle) -> Result<EntityId, Error> {
        self.try_spawn_in(Group::default(), bundle)
    }

    /// Like [`spawn_in`](Self::spawn_in), for a policy that may fill up.
    ///
    /// # Errors
    ///
    /// [`Error::IdsExhausted`] if the policy has no id left from the start of the group on.
    #[inline]
    pub fn try_spawn_in(&mut self, group: Group, bundle: impl Bundle) -> Result<EntityId, Error> {
        let (id, mut row) = self.spawn_empty(group)?;
        bundle.put_in(&mut row);
        Ok(id)
    }

    /// Spawns an entity for each bundle, and returns their ids in that order. It writes whole pages
    /// at once where it can.
    ///
    /// ```
    /// # let mut draft = stillframe::Draft::new();
    /// let ids = draft.spawn_batch((0..1000_u32).map(|n| ("tree", n)));
    /// assert_eq!(draft.get(ids[7]), Some(&7_u32));
    /// ```
    ///
    /// # Panics
    ///
    /// If the policy fills up. Those spawned until then stay.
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
    /// If no index is left from the start of the group on. Those spawned until then stay.
    #[track_caller]
    pub fn spawn_batch_in<B: Bundle>(
        &mut self,
        group: Group,
        bundles: impl IntoIterator<Item = B>,
    ) -> Vec<EntityId> {
        let mut bundles = bundles.into_iter();
        let mut batch = B::Batch::default();
        let mut ids = Vec::with_capacity(bundles.size_hint().0.min(1 << 20));
        if const { size_of::<B>() > MAX_BATCHED_BYTES } {
            for bundle in bundles {
                let (id, mut row) = or_panic(self.spawn_empty(group));
                bundle.put_in(&mut row);
                ids.push(id);
            }
            return ids;
        }
        loop {
            let done = ids.len();
            let mut count = 0;
            batch.extend(bundles.by_ref().take(CHUNK).inspect(|_| count += 1));
            B::put_batch(&mut batch, &mut self.state_mut().spawn_many(group, count, &mut ids));
            assert!(ids.len() == done + count, "{}", self.exhausted());
            if count < CHUNK {
                return ids;
            }
        }
    }

    /// Each caller fills the row itself: an unoptimised build copies a bundle for each call.
    #[inline]
    pub(crate) fn spawn_empty(&mut self, group: Group) -> Result<(EntityId, Row<'_>), Error> {
        let exhausted = self.exhausted();
        self.state_mut().spawn(group).ok_or(exhausted)
    }

    #[inline]
    fn exhausted(&self) -> Error {
        Error::IdsExhausted { policy: self.id_policy() }
    }

    /// Whether so many spawns are sure to succeed, in any groups.
    pub(crate) fn has_ids_for(&self, count: usize) -> bool {
        self.id_policy() == IdPolicy::Unique
            || self.state().roster().allocator().has_room_for(count)
    }
}
