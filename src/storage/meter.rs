//! Counts the bytes that versions hold, each shared allocation once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// What an entry takes in a map of `imbl` or `rpds`, whose nodes cannot be visited: its size, with
/// room for half-empty nodes and their headers.
pub const fn map_entry_bytes<K, V>() -> usize {
    size_of::<(K, V)>() * 3 / 2 + 8
}

/// Mirrors the reference counts of the allocations that it is shown, so it enters one only the
/// first time that it is held and the last time that it is released. Either costs what changed.
///
/// Addresses stay valid as keys, since what is held is alive and therefore never written.
#[derive(Clone, Default)]
pub struct Meter {
    holders: HashMap<usize, u32>,
    bytes: usize,
    releasing: bool,
}

impl Meter {
    pub fn bytes(&self) -> usize {
        self.bytes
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

    /// Visits the contents of an `Arc`. If this returns `true`, visit what they point to.
    pub fn enter<T: ?Sized>(&mut self, contents: &T) -> bool {
        self.enter_at((&raw const *contents).addr(), size_of_val(contents))
    }

    /// Like [`enter`](Self::enter), by an address in the allocation and the size of the contents.
    pub fn enter_at(&mut self, address: usize, bytes: usize) -> bool {
        let crossed = match self.holders.entry(address) {
            Entry::Vacant(entry) => {
                debug_assert!(!self.releasing, "only what is held can be released");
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
        self.bytes = if self.releasing { self.bytes - bytes } else { self.bytes + bytes };
    }
}
