//! Counts the bytes that versions hold, each shared allocation once.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What an entry takes in a map whose nodes cannot be visited: its size, with room for half-empty
/// nodes and their headers.
pub const fn map_entry_bytes<K, V>() -> usize {
    size_of::<(K, V)>() * 3 / 2 + 8
}

/// Counts what a value of one type owns.
pub type Scale = dyn Fn(&dyn Any, &mut Meter) + Send + Sync;
pub type Scales = BTreeMap<TypeId, Arc<Scale>>;

/// Mirrors the reference counts of the allocations that it is shown, so it enters one only the
/// first time that it is held and the last time that it is released. Either costs what changed.
///
/// Addresses stay valid as keys, since what is held is alive and therefore never written. A value
/// with interior mutability may still weigh otherwise at its release, so nothing here asserts.
#[derive(Clone, Default)]
pub struct Meter {
    holders: BTreeMap<usize, u32>,
    scales: Scales,
    bytes: usize,
    releasing: bool,
    /// Whether it is within [`apart`](Self::apart).
    is_apart: bool,
}

impl Meter {
    pub fn new(scales: Scales) -> Self {
        Self { scales, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// What it takes to keep the count.
    pub fn own_bytes(&self) -> usize {
        self.holders.len() * map_entry_bytes::<usize, ()>()
    }

    /// Counts what `walk` visits.
    pub fn hold(&mut self, walk: impl FnOnce(&mut Self)) {
        self.releasing = false;
        walk(self);
    }

    /// Undoes a [`hold`](Self::hold) of the same.
    pub fn release(&mut self, walk: impl FnOnce(&mut Self)) {
        self.releasing = true;
        walk(self);
    }

    /// For a walk that weighs what it enters by another rule. An allocation that both rules reach
    /// counts twice, since each must release what it has held. It must be over one byte long.
    #[cfg(feature = "files")]
    pub fn apart<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        self.is_apart = true;
        let result = walk(self);
        self.is_apart = false;
        result
    }

    /// Visits the contents of an `Arc`. If this returns `true`, visit what they point to.
    pub fn enter<T: ?Sized>(&mut self, contents: &T) -> bool {
        self.enter_at((&raw const *contents).addr(), size_of_val(contents))
    }

    /// Like [`enter`](Self::enter), by an address in the allocation and the size of the contents.
    pub fn enter_at(&mut self, address: usize, bytes: usize) -> bool {
        let crossed = match self.holders.entry(address + usize::from(self.is_apart)) {
            Entry::Vacant(_) if self.releasing => false,
            Entry::Vacant(entry) => {
                entry.insert(1);
                true
            }
            Entry::Occupied(entry) if self.releasing && *entry.get() == 1 => {
                entry.remove();
                true
            }
            Entry::Occupied(mut entry) => {
                *entry.get_mut() =
                    entry.get().wrapping_add_signed(if self.releasing { -1 } else { 1 });
                false
            }
        };
        if crossed {
            self.add(size_of::<usize>() + bytes);
        }
        crossed
    }

    /// Like [`enter`](Self::enter), for an `Arc` of the standard library, which has a weak count.
    pub fn enter_box<T: ?Sized>(&mut self, contents: &T) -> bool {
        let crossed = self.enter(contents);
        self.add(usize::from(crossed) * size_of::<usize>());
        crossed
    }

    /// Counts memory that belongs to the allocation last entered.
    pub fn add(&mut self, bytes: usize) {
        let sum = if self.releasing { usize::saturating_sub } else { usize::saturating_add };
        self.bytes = sum(self.bytes, bytes);
    }

    /// Counts what a user's value owns, as far as that is known.
    pub fn weigh<T: PartialEq + 'static>(&mut self, value: &T) {
        if !mem::needs_drop::<T>() {
            return;
        }
        match self.scales.get(&TypeId::of::<T>()).cloned() {
            Some(scale) => scale(value, self),
            None => self.visit_shared_parts(value),
        }
    }

    /// Visits the parts of a user's value that [report](report_shared_part) themselves.
    ///
    /// A component has no trait for listing its fields, but `==` passes through them all.
    pub fn visit_shared_parts<T: PartialEq>(&mut self, value: &T) {
        if SHARED_PARTS_EXIST.load(Ordering::Relaxed) {
            let search = Search::begin();
            _ = T::eq(value, value);
            search.end().into_iter().for_each(|visit| visit(self));
        }
    }
}

type Visit = Box<dyn FnOnce(&mut Meter)>;

/// Spares the search in a program that has nothing to find.
static SHARED_PARTS_EXIST: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// `None` unless a search is under way.
    static FOUND: RefCell<Option<Vec<Visit>>> = const { RefCell::new(None) };
}

/// Call it before a value exists that will [report](report_shared_part) itself.
pub fn expect_shared_parts() {
    if !SHARED_PARTS_EXIST.load(Ordering::Relaxed) {
        SHARED_PARTS_EXIST.store(true, Ordering::Relaxed);
    }
}

/// For the `==` of a type whose clones share memory, when it is compared with itself.
pub fn report_shared_part(part: impl FnOnce() -> Visit) {
    _ = FOUND.try_with(|found| found.borrow_mut().as_mut().map(|found| found.push(part())));
}

/// Holds what an outer search has found, and puts it back even if a user's `==` panics.
struct Search(Option<Vec<Visit>>);

impl Search {
    fn begin() -> Self {
        Self(FOUND.try_with(|found| found.replace(Some(Vec::new()))).ok().flatten())
    }

    fn end(self) -> Vec<Visit> {
        FOUND.try_with(RefCell::take).ok().flatten().unwrap_or_default()
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        _ = FOUND.try_with(|found| found.replace(self.0.take()));
    }
}
