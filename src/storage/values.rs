//! The values of one type in one block. `layout.rs` chooses how they lie.
//!
//! | The block | Its values |
//! |---|---|
//! | Is well filled with an inline type | Are [`Spread`] over one list |
//! | Has few keys, or a boxed type | Are [`Packed`] page by page |
//! | Shares its list with another version, and has had a few writes since | The list stays shared, and those *edits* are packed beside it |
//!
//! So one rule finds a value: it is packed if its page has it, and otherwise spread. A panic in
//! `T::clone` leaves that true.

use std::mem;
use std::ops::Range;
use std::sync::Arc as Boxed;

use triomphe::Arc;

use super::block_mask::BlockMask;
use super::cow::make_mut;
use super::layout::{Layout, ListOutline, STAYS_SPREAD_AT, fills_one_in};
use super::masks::Masks;
use super::meter::Meter;
use super::packed::Packed;
use super::page::{Page, PageMut};
use super::pages::Pages;
use super::slice::{SliceMut, distance, is_inline, take_nth};
use super::spread::Spread;
use super::tree::Payload;
use crate::component::Component;
use crate::id::{BLOCK_PAGES, EntityId, Key, PAGE_LEN};

/// A query cuts a list into runs if it has at least this many values for each edit.
const VALUES_PER_CUT: usize = 32;

/// Each method that is given `masks` must be given those of the block.
#[derive(Clone)]
pub struct Values<T> {
    spread: Option<Arc<Spread<T>>>,
    /// `None` if no value is packed.
    packed: Option<Pages<Option<Packed<T>>>>,
}

impl<T> Default for Values<T> {
    fn default() -> Self {
        Self { spread: None, packed: None }
    }
}

impl<T: Component> Values<T> {
    /// The list, if it has all values.
    #[inline]
    pub fn plain(&self) -> Option<&Spread<T>> {
        self.spread.as_deref().filter(|_| const { is_inline::<T>() } && self.packed.is_none())
    }

    /// The list, if so few values lie beside it that a query does well to cut it into runs.
    #[inline]
    pub fn main_list(&self) -> Option<&Spread<T>> {
        let edits = self.packed.as_ref().map_or(0, Pages::count);
        let spread = self.spread.as_deref().filter(|_| const { is_inline::<T>() });
        spread.filter(|spread| edits * VALUES_PER_CUT <= spread.values.len())
    }

    /// The first consecutive keys of one page whose values are packed, from `key` on. If there are
    /// none, it is an empty range after every key.
    #[inline(never)]
    pub fn next_edited(&self, key: Key) -> Range<u64> {
        let pages = self.packed.as_ref().map_or(0..0, Pages::span);
        let found = (pages.start.max(key.page())..pages.end).find_map(|number| {
            let from = if number == key.page() { key.offset() } else { 0 };
            let run = self.packed_page(number)?.offsets().run_from(from)?;
            Some(
                Key::new(number, run.start).0..Key::new(number, 0).0.saturating_add(run.end as u64),
            )
        });
        found.unwrap_or(u64::MAX..u64::MAX)
    }

    /// The packed inline value of a key, and those after it in its page.
    #[inline(never)]
    pub fn packed_from(&self, key: Key) -> &[T] {
        let page = self.packed_page(key.page()).expect("the value is packed");
        &page.values().inline[page.offsets().rank(key.offset())..]
    }

    /// The list, if it has all values and no other version shares it.
    #[inline]
    pub fn plain_in_place(&mut self) -> Option<&mut Spread<T>> {
        let is_plain = const { is_inline::<T>() } && self.packed.is_none();
        Arc::get_mut(self.spread.as_mut().filter(|_| is_plain)?)
    }

    /// The value of a key that the block holds.
    #[inline]
    pub fn get(&self, key: Key) -> &T {
        match self.plain() {
            Some(spread) => &spread.values[spread.index(key)],
            None => self.get_anywhere(key),
        }
    }

    #[inline(never)]
    fn get_anywhere(&self, key: Key) -> &T {
        if let Some(page) = self.page_that_packs(key) {
            return page.value(key.offset());
        }
        let spread = self.spread.as_ref().expect("a value is packed or spread");
        &spread.values[spread.index(key)]
    }

    /// The box of a key that the block holds, if the type is a boxed one.
    pub fn get_box(&self, key: Key) -> Option<&Boxed<T>> {
        let page = self.packed_page(key.page())?;
        page.values().boxed.get(page.offsets().rank(key.offset()))
    }

    #[inline]
    pub fn page(&self, number: u64) -> Page<'_, T> {
        let mut rest: &[T] = &[];
        if const { is_inline::<T>() }
            && let Some(spread) = &self.spread
        {
            rest = spread.values.get(spread.index(Key::new(number, 0))..).unwrap_or(&[]);
        }
        Page::new(&rest[..rest.len().min(PAGE_LEN)], self.packed_page(number))
    }

    /// The value of a key that the block holds, for writing.
    #[inline]
    pub fn get_mut(&mut self, masks: &Masks, key: Key) -> &mut T {
        if self.plain_in_place().is_none() {
            return self.get_mut_anywhere(masks, key);
        }
        let spread = self.plain_in_place().expect("it was just checked");
        let index = spread.index(key);
        &mut spread.values[index]
    }

    #[inline(never)]
    fn get_mut_anywhere(&mut self, masks: &Masks, key: Key) -> &mut T {
        if const { is_inline::<T>() } && self.spread.is_some() {
            match self.room_for_edits() {
                0 => self.rearrange(masks),
                _ => self.pack_if_spread(key),
            }
        }
        let Some(pages) = &mut self.packed else {
            let spread = make_mut(self.spread.as_mut().expect("a value is packed or spread"));
            let index = spread.index(key);
            return &mut spread.values[index];
        };
        let (offsets, mut values) =
            pages.entry(key.page()).0.as_mut().expect("it is packed").open();
        values.take_nth(offsets.rank(key.offset()))
    }

    /// Unshares the values of the `wanted` keys, which the block holds, except for their boxes.
    #[inline]
    pub fn open(&mut self, masks: &Masks, wanted: &BlockMask) -> OpenValues<'_, T> {
        if const { is_inline::<T>() } && self.spread.is_some() && self.plain_in_place().is_none() {
            self.unshare(masks, wanted);
        }
        // Now either all values are spread, or all the wanted ones are packed.
        let mut open = OpenValues::default();
        if let Some(pages) = &mut self.packed {
            open.next = pages.span().start;
            open.packed = pages.items_mut();
        } else if const { is_inline::<T>() }
            && let Some(spread) = &mut self.spread
        {
            open.next = spread.first;
            open.spread = &mut make_mut(spread).values;
        }
        open
    }

    #[inline(never)]
    fn unshare(&mut self, masks: &Masks, wanted: &BlockMask) {
        if !wanted.has_at_most(self.room_for_edits()) {
            return self.rearrange(masks);
        }
        wanted.for_each_key(&mut |key| self.pack_if_spread(key));
    }

    /// Sets an inline value, and adds its key to the masks.
    #[inline(never)]
    pub fn set(&mut self, masks: &mut Masks, key: Key, value: T) {
        let is_edit = self.room_for_edits() > 0;
        if !is_edit && self.spread.is_some() && self.plain_in_place().is_none() {
            self.rearrange(masks);
        }
        if let Some(spread) = self.plain_in_place()
            && key.0 >= spread.first
            && fills_one_in(
                STAYS_SPREAD_AT,
                masks.count() + 1,
                spread.first..key.0 + 1,
                size_of::<T>(),
            )
        {
            spread.set(key, value);
            return masks.insert(key);
        }
        self.pack(key, value);
        masks.insert(key);
        if !is_edit {
            self.rearrange(masks);
        }
    }

    /// Sets the inline values of some of the first ids, of which the very first lies in this block,
    /// and returns of how many. It takes those that are quick to write to a list that is not
    /// shared.
    pub fn set_some(&mut self, masks: &mut Masks, ids: &[EntityId], values: &[T]) -> usize {
        let Some(spread) = self.plain_in_place() else { return 0 };
        let first = ids[0].key();
        // Fresh ids are consecutive, and come right after the end of the list.
        if first.0 == spread.end() {
            let len = first_run_len(ids);
            spread.reserve(spread.values.len() + len);
            spread.values.extend_from_slice(&values[..len]);
            masks.insert_range(first.0..spread.end());
            return len;
        }
        // Reused ids fill its gaps.
        for (written, (id, value)) in ids.iter().zip(values).enumerate() {
            let index = spread.index(id.key());
            let Some(place) = spread.values.get_mut(index) else { return written };
            *place = value.clone();
            masks.insert(id.key());
        }
        ids.len()
    }

    /// Sets a boxed value, and adds its key to the masks.
    pub fn set_box(&mut self, masks: &mut Masks, key: Key, value: Boxed<T>) {
        let (page, count) = self.packed_entry(key.page());
        // The old value is dropped last, since its destructor may panic.
        let replaced = Packed::set_box(page, key.offset(), value);
        *count += u32::from(replaced.is_none());
        masks.insert(key);
    }

    /// Whether a key can be removed from the masks alone, since the values will stay as they are.
    #[inline]
    pub fn needs_no_removal(&self, masks: &Masks) -> bool {
        // The list is no longer than this. Reading its true length would be one more cache miss.
        let pages = (masks.span().end - 1) as usize % BLOCK_PAGES + 1;
        self.packed.is_none() && masks.count() > pages * PAGE_LEN / STAYS_SPREAD_AT
    }

    /// Removes a key that the block holds from the masks, and its value. Returns the box of that,
    /// if it has one.
    #[inline]
    pub fn remove(&mut self, masks: &mut Masks, key: Key) -> Option<Boxed<T>> {
        let removed = if self.packed.is_some() { self.unpack(key) } else { None };
        masks.remove(key);
        if const { is_inline::<T>() }
            && let Some(spread) = &self.spread
            && !fills_one_in(
                STAYS_SPREAD_AT,
                masks.count(),
                spread.first..spread.end(),
                size_of::<T>(),
            )
            && masks.count() > 0
        {
            self.rearrange(masks);
        }
        removed
    }

    #[inline(never)]
    fn list_outline(&self) -> Option<ListOutline> {
        let spread = self.spread.as_ref()?;
        let edits = match &self.packed {
            Some(pages) => [pages.count(), pages.count_added()],
            None => [0; 2],
        };
        Some(ListOutline {
            keys: spread.first..spread.end(),
            width: size_of::<T>(),
            is_shared: !spread.is_unique(),
            is_busy: spread.is_busy,
            edits,
        })
    }

    fn room_for_edits(&self) -> usize {
        self.list_outline().as_ref().map_or(0, ListOutline::room_for_edits)
    }

    /// Gives inline values the one layout that suits them: all are spread over a list that is not
    /// shared, or all are packed.
    #[inline(never)]
    fn rearrange(&mut self, masks: &Masks) {
        match (Layout::choose(masks, self.list_outline(), size_of::<T>()), &mut self.spread) {
            (Layout::OldList { is_busy }, Some(spread)) => {
                let spread = make_mut(spread);
                spread.is_busy = is_busy;
                if let Some(pages) = &self.packed {
                    for number in pages.span() {
                        if let Some(Some(page)) = pages.get(number) {
                            page.copy_to(spread, number);
                        }
                    }
                }
                self.packed = None;
            }
            (Layout::NewList(keys), _) => {
                let values = Vec::with_capacity(distance(keys.start, keys.end));
                let mut spread = Spread::new(keys.start, values);
                masks.for_each_key(&mut |key| spread.set(key, self.get_anywhere(key).clone()));
                *self = Self { spread: Some(Arc::new(spread)), packed: None };
            }
            (_, Some(_)) => {
                masks.for_each_key(&mut |key| self.pack_if_spread(key));
                self.spread = None;
            }
            (_, None) => {}
        }
    }

    #[inline(never)]
    fn pack_if_spread(&mut self, key: Key) {
        if self.page_that_packs(key).is_none() {
            self.pack(key, self.get_anywhere(key).clone());
        }
    }

    /// Sets an inline value in its packed page.
    #[inline(never)]
    fn pack(&mut self, key: Key, value: T) {
        let is_new = self.page_that_packs(key).is_none();
        let (page, count) = self.packed_entry(key.page());
        Packed::set(page, key.offset(), value);
        *count += u32::from(is_new);
    }

    /// Removes a value if it is packed. Returns its box, if it has one.
    #[inline(never)]
    fn unpack(&mut self, key: Key) -> Option<Boxed<T>> {
        self.page_that_packs(key)?;
        let (page, count) = self.packed_entry(key.page());
        let removed = Packed::remove(page, key.offset());
        *count -= 1;
        if *count == 0 {
            self.packed = None;
        }
        removed
    }

    #[inline]
    fn packed_page(&self, number: u64) -> Option<&Packed<T>> {
        self.packed.as_ref()?.get(number)?.as_ref()
    }

    #[inline]
    fn page_that_packs(&self, key: Key) -> Option<&Packed<T>> {
        self.packed_page(key.page()).filter(|page| page.offsets().contains(key.offset()))
    }

    /// The packed page of this number, and the count of all packed values.
    #[inline(never)]
    fn packed_entry(&mut self, number: u64) -> (&mut Option<Packed<T>>, &mut u32) {
        self.packed.get_or_insert_with(|| Pages::new(number)).entry(number)
    }

    /// Panics unless there is a value for exactly the keys in `masks`, apart from stale ones.
    #[cfg(test)]
    pub fn check(&self, masks: &Masks) {
        let mut count = 0;
        for (number, page) in packed_pages(self.packed.as_ref()) {
            page.check();
            assert!(
                (*page.offsets() & !masks.of_page(number)).is_empty(),
                "a removed value is kept"
            );
            count += page.offsets().len();
        }
        assert_eq!(self.packed.as_ref().map(Pages::count), Some(count).filter(|&count| count > 0));
        let spread = self.spread.as_ref().map_or(0..0, |spread| spread.first..spread.end());
        if !spread.is_empty() {
            assert!(is_inline::<T>() && Key(spread.start).offset() == 0);
            assert_eq!(
                [spread.start, spread.end - 1].map(|key| Key(key).block()),
                [masks.block(); 2]
            );
        }
        let mut keys = masks.in_use().flat_map(|(number, mask)| mask.keys(number));
        assert!(keys.all(|key| spread.contains(&key.0) || self.page_that_packs(key).is_some()));
    }
}

impl<T: Component> Payload for Values<T> {
    fn page_addresses(&self, number: u64) -> [usize; 2] {
        [self.addresses()[0], self.packed_page(number).map_or(0, Packed::address)]
    }

    fn addresses(&self) -> [usize; 2] {
        let spread = self.spread.as_ref().map_or(0, |spread| spread.heap_ptr().addr());
        [spread, self.packed.as_ref().map_or(0, Pages::address)]
    }

    fn measure(&self, meter: &mut Meter) {
        if let Some(spread) = self.spread.as_deref()
            && meter.enter(spread)
        {
            meter.add(spread.values.capacity() * size_of::<T>());
        }
        if let Some(pages) = &self.packed {
            for page in pages.measure(meter) {
                let Some(page) = page else { continue };
                page.measure(meter);
            }
        }
    }
}

/// The values of a block, for writing. They are handed out in ascending order.
pub struct OpenValues<'a, T> {
    /// What is left of the list, if the values are spread.
    spread: &'a mut [T],
    /// Otherwise, what is left of the pages.
    packed: &'a mut [Option<Packed<T>>],
    /// The first key of `spread`, or the number of the first page of `packed`.
    next: u64,
}

impl<T> Default for OpenValues<'_, T> {
    #[inline]
    fn default() -> Self {
        Self { spread: &mut [], packed: &mut [], next: 0 }
    }
}

impl<'a, T: Component> OpenValues<'a, T> {
    #[inline]
    pub fn is_spread(&self) -> bool {
        self.packed.is_empty() && const { is_inline::<T>() }
    }

    /// Takes the spread values of `len` keys from `first` on.
    #[inline]
    pub fn take_run(&mut self, first: Key, len: usize) -> &'a mut [T] {
        let skip = distance(self.next, first.0);
        let run;
        (run, self.spread) = mem::take(&mut self.spread)[skip..].split_at_mut(len);
        self.next = first.0 + len as u64;
        run
    }

    /// Takes a page that has a wanted value.
    #[inline]
    pub fn take_page(&mut self, number: u64) -> PageMut<'a, T> {
        if self.is_spread() {
            let first = Key::new(number, 0);
            let len = (self.spread.len() - distance(self.next, first.0)).min(PAGE_LEN);
            return PageMut::new(
                SliceMut { inline: self.take_run(first, len), boxed: &mut [] },
                None,
            );
        }
        let page = take_nth(&mut self.packed, distance(self.next, number));
        self.next = number + 1;
        let (offsets, values) = page.as_mut().expect("a wanted value is packed").open();
        PageMut::new(values, Some(offsets))
    }
}

/// The pages that have packed values, with their numbers.
#[cfg(test)]
fn packed_pages<T>(
    pages: Option<&Pages<Option<Packed<T>>>>,
) -> impl Iterator<Item = (u64, &Packed<T>)> {
    let (span, items) = pages.map_or((0..0, &[][..]), |pages| (pages.span(), pages.items()));
    span.zip(items).filter_map(|(number, page)| Some((number, page.as_ref()?)))
}

/// How many of the first ids have consecutive keys in one block.
fn first_run_len(ids: &[EntityId]) -> usize {
    let first = ids[0].key();
    let is_next =
        |(key, id): &(u64, &EntityId)| *key == id.key().0 && Key(*key).block() == first.block();
    (first.0..).zip(ids).take_while(is_next).count()
}
