//! Deferred reclaiming: keeps replaced versions until their readers have dropped them, so that no
//! reader is the one to free a world.
//!
//! Nothing signals when a reader drops its handle. So the kept versions are polled in rotation: a
//! few for each update, and more for as long as unused ones keep turning up. One such pass is a
//! *sweep*, and an item that it finds still in use is a *miss*.

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::sync::Arc;

use super::snapshot::Published;
use crate::world::World;

/// For each update, a sweep gives up after this many items in a row that are still in use. That
/// bounds the work of an update, and leaves about one in this many kept worlds waiting to be freed.
const MAX_MISSES: usize = 128;

/// The versions that a store has replaced but not yet freed.
///
/// The methods return the worlds that nobody else holds, so that the caller can run their
/// destructors after releasing its lock.
#[derive(Default)]
pub struct ReplacedVersions {
    /// The versions that a `Snapshot` may still hold.
    versions: VecDeque<Arc<Published>>,
    /// The worlds of versions that no `Snapshot` holds any more. A reader may still have a clone.
    worlds: VecDeque<World>,
    /// The addresses of `worlds`. A world that was listed twice would keep itself in use forever.
    addresses: HashSet<usize>,
    /// How many versions were pushed since the last `reclaim`, which sizes its sweep by this.
    updates_since_reclaim: usize,
}

impl ReplacedVersions {
    /// Keeps a version that has just been replaced, and does one update's share of sweeping.
    pub fn push(&mut self, version: Arc<Published>) -> Vec<World> {
        self.versions.push_front(version);
        self.updates_since_reclaim += 1;
        self.take_unused(MAX_MISSES)
    }

    /// Sweeps in proportion to the updates since the last call, or fully if there were none.
    pub fn reclaim(&mut self) -> Vec<World> {
        match mem::take(&mut self.updates_since_reclaim) {
            0 => self.take_unused(usize::MAX),
            updates => self.take_unused(updates.saturating_mul(MAX_MISSES)),
        }
    }

    /// Moves the world of each version that no `Snapshot` holds to `worlds`. Then removes and
    /// returns those of `worlds` that nobody else holds.
    fn take_unused(&mut self, max_misses: usize) -> Vec<World> {
        let unused = sweep(&mut self.versions, max_misses, |kept| Arc::strong_count(kept) == 1);
        for Published { world, .. } in unused.into_iter().filter_map(Arc::into_inner) {
            if self.addresses.insert(world.address()) {
                self.worlds.push_front(world);
            }
        }
        let unused = sweep(&mut self.worlds, max_misses, World::is_last_handle);
        for world in &unused {
            self.addresses.remove(&world.address());
        }
        unused
    }
}

/// Removes and returns unused items from the front of `items`, and rotates the others to the back.
/// Stops after one full round, or after `max_misses` items in a row that are still in use.
fn sweep<T>(items: &mut VecDeque<T>, max_misses: usize, is_unused: impl Fn(&T) -> bool) -> Vec<T> {
    let mut unused = Vec::new();
    let mut misses = 0;
    for _ in 0..items.len() {
        if misses == max_misses {
            break;
        } else if is_unused(&items[0]) {
            unused.extend(items.pop_front());
            misses = 0;
        } else {
            items.rotate_left(1);
            misses += 1;
        }
    }
    unused
}

#[test]
fn a_sweep_looks_at_few_that_are_held_and_reaches_all_in_turn() {
    let mut items = VecDeque::from_iter(0..1000);
    let looked = std::cell::Cell::new(0);
    let is_unused = |item: &u32| {
        looked.set(looked.get() + 1);
        *item >= 900
    };
    let taken = [(); 10].map(|()| sweep(&mut items, 100, is_unused).len());
    assert_eq!((taken, looked.get()), ([0, 0, 0, 0, 0, 0, 0, 0, 0, 100], 1100));
}

#[test]
fn a_sweep_goes_on_while_it_finds_some() {
    assert_eq!(sweep(&mut VecDeque::from_iter(0..1000), 10, |item| item % 10 == 0).len(), 100);
}
