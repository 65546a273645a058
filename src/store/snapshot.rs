//! One published version.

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
/// assert_eq!([before, after].map(|it| (it.version(), it.len())), [(0, 0), (1, 1)]);
/// ```
#[derive(Clone, Debug)]
pub struct Snapshot(pub(super) Arc<Published>);

#[derive(Debug)]
pub(super) struct Published {
    pub version: u64,
    pub world: World,
}

impl Snapshot {
    /// How many worlds the store had published before this one. O(1).
    #[inline]
    pub fn version(&self) -> u64 {
        self.0.version
    }

    /// The world, which you can clone to keep without its number. O(1).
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

/// [`Store::publish_if`](crate::Store::publish_if) found another snapshot, and published nothing.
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
    pub(super) expected: u64,
    /// What the store held instead: the base for another try.
    pub current: Snapshot,
    /// The world that was not published.
    pub rejected: World,
}
