//! A version that a store has published, and the error for publishing on top of an outdated one.

use std::ops::Deref;
use std::sync::Arc;

use crate::world::World;

/// A world that a [`Store`](crate::Store) has published, with its version number.
///
/// It derefs to [`World`], never changes, and may be held for as long as you like. `clone` is O(1).
///
/// ```
/// use stillframe::{Store, World};
///
/// let store = Store::new(World::new());
/// let before = store.snapshot();
/// let after = store.update(|draft| _ = draft.spawn(("lamp",)));
/// assert_eq!([before, after].map(|seen| (seen.version(), seen.len())), [(0, 0), (1, 1)]);
/// ```
#[derive(Clone, Debug)]
pub struct Snapshot(pub(super) Arc<Published>);

/// A world with its version number. The store and all snapshots of the version share one.
#[derive(Debug)]
pub(super) struct Published {
    pub version: u64,
    pub world: World,
}

impl Snapshot {
    /// The version number: how many worlds the store had published before this one. O(1).
    #[inline]
    pub fn version(&self) -> u64 {
        self.0.version
    }

    /// The world itself. Clone it to keep it without the version number. O(1).
    #[inline]
    pub fn world(&self) -> &World {
        &self.0.world
    }
}

impl Deref for Snapshot {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        self.world()
    }
}

impl From<Snapshot> for World {
    fn from(snapshot: Snapshot) -> Self {
        snapshot.world().clone()
    }
}

/// The error from [`Store::publish_if`](crate::Store::publish_if): the expected snapshot was not
/// the store's latest, so nothing was published.
///
/// ```
/// use stillframe::{Store, World};
///
/// let store = Store::new(World::new());
/// let seen = store.snapshot();
/// store.update(|draft| draft.set_resource("another writer was first"));
/// let error = store.publish_if(&seen, World::new()).unwrap_err();
/// assert_eq!(error.current.version(), 1);
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "nothing was published: the store is at version {}, not at the given snapshot (version {expected})",
    current.version()
)]
#[non_exhaustive]
pub struct StaleError {
    /// The version number of the snapshot that the caller expected.
    pub(super) expected: u64,
    /// The store's latest snapshot, on which to base another attempt.
    pub current: Snapshot,
    /// The world that was not published.
    pub rejected: World,
}
