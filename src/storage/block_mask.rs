//! A set of the keys of one block, in which a query works out its matches.
//!
//! A key's *position* is how far it lies after the first key of its block.

use std::ops::Range;

use super::mask::Mask;
use super::masks::Masks;
use crate::id::{BLOCK_LEN, BLOCK_PAGES, Key, PAGE_LEN};

const WORD: usize = u64::BITS as usize;

#[derive(Clone)]
pub struct BlockMask {
    /// The number of the block's first page.
    first_page: u64,
    /// The pages that may have keys, counted from the first. The other items of `words` mean
    /// nothing.
    pages: Range<usize>,
    words: [[u64; 2]; BLOCK_PAGES],
}

impl BlockMask {
    pub const EMPTY: Self = Self { first_page: 0, pages: 0..0, words: [[0; 2]; BLOCK_PAGES] };

    /// Some keys of one block, in ascending order.
    pub fn of(keys: impl IntoIterator<Item = Key>) -> Self {
        let mut set = Self::EMPTY;
        for key in keys {
            let page = key.page() as usize % BLOCK_PAGES;
            set.first_page = key.page() - page as u64;
            set.pages = if set.pages.is_empty() { page } else { set.pages.start }..page + 1;
            set.words[page] = (set.page(page) | Mask::only(key.offset())).words();
        }
        set
    }

    /// Becomes the set of all keys of a block.
    #[inline]
    pub fn fill(&mut self, block: u64) {
        self.first_page = block * BLOCK_PAGES as u64;
        self.pages = 0..BLOCK_PAGES;
        self.words = [[u64::MAX; 2]; BLOCK_PAGES];
    }

    #[inline]
    pub fn clear(&mut self) {
        self.pages = 0..0;
    }

    #[inline]
    pub fn block(&self) -> u64 {
        self.first_page / BLOCK_PAGES as u64
    }

    /// The number of the block's first page.
    #[inline]
    pub fn first_page(&self) -> u64 {
        self.first_page
    }

    /// The mask of a page, which is counted from the first of the block.
    #[inline]
    pub fn page(&self, page: usize) -> Mask {
        if self.pages.contains(&page) { Mask::from_words(self.words[page]) } else { Mask::EMPTY }
    }

    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.page(key.page() as usize % BLOCK_PAGES).contains(key.offset())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.in_use().iter().all(|&word| word == 0)
    }

    /// The number of keys from this position on.
    pub fn len_from(&self, position: usize) -> usize {
        let from = |page: usize| Mask::starting_at(position.saturating_sub(page * PAGE_LEN));
        self.pages.clone().map(|page| (self.page(page) & from(page)).len()).sum()
    }

    /// Whether the set has at most `most` keys. It stops counting at that number.
    pub fn has_at_most(&self, most: usize) -> bool {
        let take = |left: usize, word: &u64| left.checked_sub(word.count_ones() as usize);
        self.in_use().iter().try_fold(most, take).is_some()
    }

    /// Visits the keys in ascending order. It is not generic, so that it is compiled only once.
    pub fn for_each_key(&self, visit: &mut dyn FnMut(Key)) {
        let keys = |page| self.page(page).keys(self.first_page + page as u64);
        self.pages.clone().flat_map(keys).for_each(visit);
    }

    /// Keeps the keys that `masks` has too. Those may be of another block.
    #[inline]
    pub fn keep(&mut self, masks: Option<&Masks>) {
        if masks.is_some_and(|masks| masks.count() == BLOCK_LEN && masks.block() == self.block()) {
            return;
        }
        let Some((pages, masks)) = self.overlap(masks) else { return self.clear() };
        for (words, mask) in self.words[pages.clone()].iter_mut().zip(masks) {
            *words = (Mask::from_words(*words) & *mask).words();
        }
        self.pages = pages;
    }

    /// Removes the keys that `masks` has. Those may be of another block.
    pub fn remove(&mut self, masks: Option<&Masks>) {
        let Some((pages, masks)) = self.overlap(masks) else { return };
        for (words, mask) in self.words[pages].iter_mut().zip(masks) {
            *words = (Mask::from_words(*words) & !*mask).words();
        }
    }

    /// Adds the keys of another set of this block.
    pub fn add(&mut self, other: &Self) {
        if self.pages.is_empty() {
            return self.clone_from(other);
        }
        let pages = self.pages.start.min(other.pages.start)..self.pages.end.max(other.pages.end);
        for page in pages.clone() {
            self.words[page] = (self.page(page) | other.page(page)).words();
        }
        self.pages = pages;
    }

    /// Whether this set has every key of another set of this block.
    pub fn includes(&self, other: &Self) -> bool {
        other.pages.clone().all(|page| (other.page(page) & !self.page(page)).is_empty())
    }

    /// The first page with a key, from `page` on. Both are counted from the first of the block.
    #[inline]
    pub fn next_page(&self, page: usize) -> Option<usize> {
        (page.max(self.pages.start)..self.pages.end).find(|&page| !self.page(page).is_empty())
    }

    /// The first run of consecutive keys, from `position` on.
    #[inline]
    pub fn next_run(&self, position: usize) -> Option<Range<usize>> {
        let start = self.next_bit(position.max(self.pages.start * PAGE_LEN), true)?;
        Some(start..self.next_bit(start, false).unwrap_or(self.pages.end * PAGE_LEN))
    }

    /// The number of runs of consecutive keys, and the number of keys.
    pub fn count_runs(&self) -> (usize, usize) {
        let mut runs = 0;
        let mut keys = 0;
        // The bit just before the current word.
        let mut carry = 0;
        for &word in self.in_use() {
            // The default x86 target has no instruction for counting, so most words are spared it.
            if word == u64::MAX {
                runs += 1 - carry as usize;
                keys += WORD;
            } else if word != 0 {
                runs += (word & !(word << 1 | carry)).count_ones() as usize;
                keys += word.count_ones() as usize;
            }
            carry = word >> (WORD - 1);
        }
        (runs, keys)
    }

    /// The first position from `position` on whose bit is `wanted`, before the end of `self.pages`.
    #[inline]
    fn next_bit(&self, position: usize, wanted: bool) -> Option<usize> {
        let words = self.words.get(..self.pages.end)?.as_flattened();
        let flip = if wanted { 0 } else { u64::MAX };
        let mut at = position / WORD;
        let mut bits = (words.get(at)? ^ flip) & u64::MAX << (position % WORD);
        while bits == 0 {
            at += 1;
            bits = words.get(at)? ^ flip;
        }
        Some(at * WORD + bits.trailing_zeros() as usize)
    }

    #[inline]
    fn in_use(&self) -> &[u64] {
        self.words[self.pages.clone()].as_flattened()
    }

    /// The pages that both this set and `masks` reach, and the masks of those.
    #[inline]
    fn overlap<'m>(&self, masks: Option<&'m Masks>) -> Option<(Range<usize>, &'m [Mask])> {
        let masks = masks.filter(|masks| masks.block() == self.block())?;
        let first = masks.span().start as usize % BLOCK_PAGES;
        let pages = self.pages.start.max(first)..self.pages.end.min(first + masks.items().len());
        (!pages.is_empty()).then(|| (pages.clone(), &masks.items()[pages.start - first..]))
    }
}
