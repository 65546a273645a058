//! A persistent set of keys, at one bit each.

use super::mask::Mask;
use super::meter::Meter;
use super::tree::{Payload, Tree};
use crate::id::Key;

/// A tree of masks alone.
pub type KeySet = Tree<()>;

impl Payload for () {
    fn page_addresses(&self, _: u64) -> [usize; 2] {
        [0; 2]
    }

    fn addresses(&self) -> [usize; 2] {
        [0; 2]
    }

    fn measure(&self, _: &mut Meter) {}
}

impl KeySet {
    #[inline]
    pub fn insert(&mut self, key: Key) {
        match self.block_in_place(key) {
            Some(block) => block.masks.insert(key),
            None => self.entry(key).masks.insert(key),
        }
    }

    #[inline]
    pub fn remove(&mut self, key: Key) {
        if let Some(block) = self.block_containing_mut(key) {
            block.masks.remove(key);
            if block.masks.count() == 0 {
                self.prune(key.block());
            }
        }
    }

    /// Removes the lowest keys of a page, at most `count`, and returns their offsets. `first` is
    /// one of the page's keys.
    pub fn take_from_page(&mut self, first: Key, count: usize) -> Mask {
        let Some(block) = self.block_containing_mut(first) else { return Mask::EMPTY };
        let all = block.masks.of_page(first.page());
        let kept = all.offsets().nth(count).map_or(Mask::EMPTY, Mask::starting_at);
        block.masks.remove_all(first.page(), all & !kept);
        if block.masks.count() == 0 {
            self.prune(first.block());
        }
        all & !kept
    }
}
