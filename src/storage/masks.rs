//! The keys that one block holds.

use std::ops::Range;

use super::mask::Mask;
use super::pages::Pages;
use crate::id::{BLOCK_PAGES, Key};

/// A mask for each page, and the number of keys in them. They lie apart from the values, so that a
/// write copies no masks, and a removal no values.
pub type Masks = Pages<Mask>;

impl Masks {
    /// The number of the block.
    #[inline]
    pub fn block(&self) -> u64 {
        self.span().start / BLOCK_PAGES as u64
    }

    /// The mask of a page, which may lie in any block.
    #[inline]
    pub fn of_page(&self, number: u64) -> Mask {
        self.get(number).copied().unwrap_or_default()
    }

    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.get(key.page()).is_some_and(|mask| mask.contains(key.offset()))
    }

    /// Adds a key of this block. Copies nothing if it is there already.
    #[inline]
    pub fn insert(&mut self, key: Key) {
        if !self.insert_in_place(key) {
            self.insert_all(key.page(), Mask::only(key.offset()));
        }
    }

    /// Adds a key if that takes no allocation. Returns whether it could.
    #[inline]
    pub fn insert_in_place(&mut self, key: Key) -> bool {
        let Some((mask, count)) = self.get_in_place(key.page()) else { return false };
        *count += u32::from(!mask.contains(key.offset()));
        mask.insert(key.offset());
        true
    }

    /// Adds some offsets of a page of this block. Copies nothing if they are there already.
    #[inline(never)]
    pub fn insert_all(&mut self, number: u64, offsets: Mask) {
        let added = offsets & !self.of_page(number);
        if !added.is_empty() {
            let (mask, count) = self.entry(number);
            *mask = *mask | added;
            *count += added.len() as u32;
        }
    }

    /// Adds consecutive keys of this block. There must be at least one.
    pub fn insert_range(&mut self, keys: Range<u64>) {
        // The last page goes first, so that the list of masks grows only once.
        for number in (Key(keys.start).page()..=Key(keys.end - 1).page()).rev() {
            let from =
                |key: u64| Mask::starting_at(key.saturating_sub(Key::new(number, 0).0) as usize);
            self.insert_all(number, from(keys.start) & !from(keys.end));
        }
    }

    /// Removes a key that is there.
    #[inline]
    pub fn remove(&mut self, key: Key) {
        if !self.remove_in_place(key) {
            self.entry(key.page());
            self.remove_in_place(key);
        }
    }

    /// Removes a key, which may be absent, if that takes no allocation. Returns whether it could.
    #[inline]
    pub fn remove_in_place(&mut self, key: Key) -> bool {
        let Some((mask, count)) = self.get_in_place(key.page()) else { return false };
        *count -= u32::from(mask.contains(key.offset()));
        mask.remove(key.offset());
        true
    }

    /// Removes some offsets of a page, which are all there.
    pub fn remove_all(&mut self, number: u64, offsets: Mask) {
        let (mask, count) = self.entry(number);
        *mask = *mask & !offsets;
        *count -= offsets.len() as u32;
    }

    /// The masks that are not empty, with their page numbers, in ascending order.
    #[inline]
    pub fn in_use(&self) -> impl DoubleEndedIterator<Item = (u64, Mask)> {
        let first = self.span().start;
        let all = self.items().iter().enumerate().map(move |(at, &mask)| (first + at as u64, mask));
        all.filter(|(_, mask)| !mask.is_empty())
    }

    /// Visits the keys in ascending order. It is not generic, so that it is compiled only once.
    pub fn for_each_key(&self, visit: &mut dyn FnMut(Key)) {
        self.in_use().flat_map(|(number, mask)| mask.keys(number)).for_each(visit);
    }

    /// The lowest key from `key` on.
    #[inline]
    pub fn first_from(&self, key: Key) -> Option<Key> {
        let in_page = self.of_page(key.page()) & Mask::starting_at(key.offset());
        if !in_page.is_empty() {
            return Some(Key::new(key.page(), in_page.lowest()));
        }
        let passed = (key.page() + 1).saturating_sub(self.span().start);
        let later = self.items().get(usize::try_from(passed).ok()?..)?;
        let at = later.iter().position(|mask| !mask.is_empty())?;
        Some(Key::new(self.span().start + passed + at as u64, later[at].lowest()))
    }

    /// The highest key below `key`.
    pub fn last_before(&self, key: Key) -> Option<Key> {
        self.in_use().rev().filter(|&(number, _)| number <= key.page()).find_map(
            |(number, mask)| {
                let below =
                    if number == key.page() { !Mask::starting_at(key.offset()) } else { mask };
                Some(Key::new(number, (mask & below).highest()?))
            },
        )
    }

    /// The keys from the start of the first page in use to the highest key. There must be one.
    pub fn extent(&self) -> Range<u64> {
        let (first, _) = self.in_use().next().expect("the block has a key");
        let last = self.last_before(Key(u64::MAX)).expect("the block has a key");
        Key::new(first, 0).0..last.0 + 1
    }
}
