//! Components and helpers that several test modules use.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use stillframe::{Draft, EntityId, World};

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pos(pub i32);
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Vel(pub i32);
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frozen;

/// A world whose `n`th entity has `Pos(n)` and `Vel(1)`, and the ids.
pub fn movers(count: i32) -> (World, Vec<EntityId>) {
    let mut draft = Draft::new();
    let ids = draft.spawn_batch((0..count).map(|n| (Pos(n), Vel(1))));
    (draft.finish(), ids)
}

/// A world that has only a number, as a resource.
pub fn counted(n: u32) -> World {
    World::new().edit(|draft| draft.set_resource(n))
}

/// The message with which `f` panics.
#[track_caller]
pub fn panic_message<R>(f: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(f)).err().expect("a panic");
    let text = payload.downcast_ref::<&str>().map(ToString::to_string);
    text.or_else(|| payload.downcast_ref().cloned()).expect("a message")
}

pub fn on_small_stack(f: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(256 * 1024).spawn(f).unwrap().join().unwrap();
}

/// Counts what happens to its [`Tracked`] values, and can make the nth clone or drop panic.
#[derive(Debug, Default)]
pub struct Ledger {
    made: AtomicUsize,
    clones: AtomicUsize,
    calls_until_panic: AtomicUsize,
    dropped_on: Mutex<Vec<ThreadId>>,
}

impl Ledger {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    pub fn value(self: &Arc<Self>, n: usize) -> Tracked {
        self.made.fetch_add(1, SeqCst);
        Tracked(n, Arc::clone(self))
    }

    pub fn clones(&self) -> usize {
        self.clones.load(SeqCst)
    }

    pub fn dropped_on(&self) -> Vec<ThreadId> {
        self.dropped_on.lock().unwrap().clone()
    }

    pub fn living(&self) -> usize {
        self.made.load(SeqCst) - self.dropped_on().len()
    }

    /// Makes the `n`th clone or drop from now panic. 0 is never.
    pub fn panic_at(&self, n: usize) {
        self.calls_until_panic.store(n, SeqCst);
    }

    fn count_call(&self) {
        let before = self.calls_until_panic.fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1));
        assert_ne!(before, Ok(1), "planted panic");
    }
}

#[derive(Debug)]
pub struct Tracked(pub usize, Arc<Ledger>);

impl Clone for Tracked {
    fn clone(&self) -> Self {
        self.1.count_call();
        self.1.clones.fetch_add(1, SeqCst);
        self.1.value(self.0)
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.1.dropped_on.lock().unwrap().push(thread::current().id());
        self.1.count_call();
    }
}

impl PartialEq for Tracked {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
