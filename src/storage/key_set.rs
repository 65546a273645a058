//! A persistent set of keys, at one bit each.

use super::mask::Mask;
use super::meter::Meter;
use super::tree::{Leaf, Tree};
use crate::id::Key;

/// A tree of masks alone.
pub type KeySet = Tree<Mask>;

impl Leaf for Mask {
    #[inline]
    fn mask(&self) -> &Mask {
        self
    }

    fn address(&self) -> usize {
        0
    }

    fn measure(&self, _: &mut Meter) {}
}

impl KeySet {
    #[inline]
    pub fn insert(&mut self, key: Key) {
        match self.page_in_place(key.page()) {
            Some(mask) => mask.insert(key.offset()),
            None => self.entry(key.page()).insert(key.offset()),
        }
    }

    #[inline]
    pub fn remove(&mut self, key: Key) {
        if let Some(mask) = self.page_containing_mut(key) {
            mask.remove(key.offset());
            if Mask::is_empty(*mask) {
                self.prune(key.page());
            }
        }
    }
}
