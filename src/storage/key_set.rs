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
}

impl KeySet {
    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.page(key.page()).is_some_and(|mask| mask.contains(key.slot()))
    }

    #[inline]
    pub fn insert(&mut self, key: Key) {
        match self.page_in_place(key.page()) {
            Some(mask) => mask.insert(key.slot()),
            None => self.insert_anywhere(key),
        }
    }

    #[inline(never)]
    fn insert_anywhere(&mut self, key: Key) {
        self.entry(key.page()).insert(key.slot());
    }

    /// Tells whether the key was there.
    #[inline]
    pub fn remove(&mut self, key: Key) -> bool {
        match self.page_in_place(key.page()) {
            Some(mask) if mask.contains(key.slot()) && mask.has_several() => {
                mask.remove(key.slot());
                true
            }
            _ => self.remove_anywhere(key),
        }
    }

    #[inline(never)]
    fn remove_anywhere(&mut self, key: Key) -> bool {
        let Some(mask) = self.page_holding(key.page(), key.slot()) else {
            return false;
        };
        mask.remove(key.slot());
        if Mask::is_empty(*mask) {
            self.prune(key.page());
        }
        true
    }

    pub fn measure(&self, meter: &mut Meter) {
        self.measure_with(meter, &|_, _| {});
    }

    #[inline]
    pub fn first(&self) -> Option<Key> {
        let (number, twig) = self.seek(0)?;
        Some(Key::new(number, twig.page(number)?.lowest()))
    }
}
