//! Keeps replaced versions until their readers have let go, so that no reader frees one.
//!
//! Nothing tells when a holder lets go, so the kept ones are looked at in rotation: a few for each
//! update, and on for as long as some turn out to be unused.

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::snapshot::Published;
use crate::world::World;

/// How many that are still held may be looked at in a row, for each update. So about one in
/// this many of the kept worlds can be waiting to be freed.
const LOOKS: usize = 128;

#[derive(Default)]
pub struct Replaced(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    /// Versions that a snapshot may still hold.
    versions: VecDeque<Arc<Published>>,
    /// Their worlds, which may have been cloned out of a snapshot.
    worlds: VecDeque<World>,
    /// Those of `worlds`. One that was there twice would hold itself.
    addresses: HashSet<usize>,
    updates_since_reclaim: usize,
}

// Both methods return the worlds that nobody else holds, for the caller to drop outside the lock.
impl Replaced {
    pub fn push(&self, version: Arc<Published>) -> Vec<World> {
        let mut lists = self.lists();
        lists.versions.push_front(version);
        lists.updates_since_reclaim += 1;
        lists.take_unused(LOOKS)
    }

    pub fn reclaim(&self) -> Vec<World> {
        let mut lists = self.lists();
        match mem::take(&mut lists.updates_since_reclaim) {
            0 => lists.take_unused(usize::MAX),
            updates => lists.take_unused(updates.saturating_mul(LOOKS)),
        }
    }

    fn lists(&self) -> MutexGuard<'_, Lists> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lists {
    fn take_unused(&mut self, looks: usize) -> Vec<World> {
        let versions = sweep(&mut self.versions, looks, |it| Arc::strong_count(it) == 1);
        for Published { world, .. } in versions.into_iter().filter_map(Arc::into_inner) {
            if self.addresses.insert(world.address()) {
                self.worlds.push_front(world);
            }
        }
        let unused = sweep(&mut self.worlds, looks, World::is_last_handle);
        unused.iter().for_each(|world| _ = self.addresses.remove(&world.address()));
        unused
    }
}

/// Takes unused items from the front, and sends the others to the back, up to `looks` in a row.
fn sweep<T>(items: &mut VecDeque<T>, looks: usize, is_unused: impl Fn(&T) -> bool) -> Vec<T> {
    let mut unused = Vec::new();
    let mut held = 0;
    for _ in 0..items.len() {
        let Some(item) = (held < looks).then(|| items.pop_front()).flatten() else { break };
        if is_unused(&item) {
            unused.push(item);
            held = 0;
        } else {
            items.push_back(item);
            held += 1;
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
    assert_eq!(sweep(&mut VecDeque::from_iter(0..1000), 10, |it| it % 10 == 0).len(), 100);
}
