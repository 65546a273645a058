//! The list itself.

use std::fmt::{self, Debug};
use std::mem;
use std::ops::{Index, IndexMut};

use super::iter::{PagedIter, pages_mut};
use super::node::{Node, noted, open, same_items};
use crate::component::Component;
use crate::id::PAGE_LEN;
use crate::storage::{Meter, report_shared_part};

/// A long list for a component or a resource, such as a tile map. Where a `Vec` would be copied
/// whole at the first write to a new version, this copies one page of 128 items.
///
/// Wherever it lies inside a value, `==`, fingerprints, recordings and byte limits cost only the
/// pages that changed. To serde it is a sequence, so it reads what a `Vec` wrote, and the reverse.
///
/// Serde reads ahead in a flattened field, and in an enum with a `tag` or none. There a recording
/// stays small, but each change takes the time of the whole list to write and to read.
///
/// ```
/// use stillframe::{Draft, PagedVec};
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Grass { width: usize, heights: PagedVec<u8> }
///
/// let mut draft = Draft::new();
/// draft.set_resource(Grass { width: 1000, heights: std::iter::repeat_n(9, 1_000_000).collect() });
/// let before = draft.snapshot();
/// draft.resource_mut::<Grass>().unwrap().heights[123_456] = 0;
///
/// assert_eq!(before.resource::<Grass>().unwrap().heights[123_456], 9);
/// assert!(stillframe::Weights::new().heap_bytes([&before, &draft]) < before.heap_bytes() + 4000);
/// ```
///
/// # Costs
///
/// `clone` is O(1). A *look-up* walks a tree, which has three levels for a million items. A *write*
/// is a look-up that also copies the page and the way to it, where a clone still shares them.
///
/// Items compare [as components do](Component#equality), so a list with a NaN equals its copy.
pub struct PagedVec<T> {
    /// `None` if there are no items.
    pub(super) root: Option<Node<T>>,
    len: usize,
}

impl<T> PagedVec<T> {
    /// An empty list, which allocates nothing.
    pub const fn new() -> Self {
        Self { root: None, len: 0 }
    }

    /// The number of items. O(1).
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items. O(1).
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The item at `index`, if there is one. A look-up.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        let root = self.root.as_ref().filter(|_| index < self.len)?;
        root.page(index / PAGE_LEN).get(index % PAGE_LEN)
    }

    /// The items in order. A look-up for each page.
    pub fn iter(&self) -> PagedIter<'_, T> {
        PagedIter::new(self.root.as_ref(), self.len)
    }

    /// The items of a page that exists.
    pub(super) fn page(&self, number: usize) -> &[T] {
        self.root.as_ref().map_or(&[], |root| root.page(number))
    }

    /// Adds a page, after a full one.
    pub(super) fn push_page(&mut self, items: Vec<T>) {
        let number = self.len / PAGE_LEN;
        self.len += items.len();
        match &mut self.root {
            Some(root) => root.push_page(number, Node::Page(noted(items))),
            None => self.root = Some(Node::Page(noted(items))),
        }
    }

    /// Visits the nodes, and returns the numbers of the pages that `meter` enters.
    pub(super) fn measure(&self, meter: &mut Meter) -> Vec<usize> {
        let mut entered = Vec::new();
        self.root.iter().for_each(|root| root.measure(0, meter, &mut |it| entered.push(it)));
        entered
    }
}

impl<T: Clone> PagedVec<T> {
    /// The item at `index`, if there is one. A write.
    ///
    /// ```
    /// use stillframe::PagedVec;
    ///
    /// let plain = PagedVec::from(vec![0_u8; 10_000]);
    /// let mut dug = plain.clone();
    /// *dug.get_mut(5000).unwrap() = 1; // copies one page
    /// assert_eq!((plain[5000], dug[5000]), (0, 1));
    /// ```
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        let root = self.root.as_mut().filter(|_| index < self.len)?;
        open(root.page_mut(index / PAGE_LEN)).get_mut(index % PAGE_LEN)
    }

    /// The items in order. A write for each page that is reached, even if no item there changes:
    /// see [`share_equal`](Self::share_equal).
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        pages_mut(self.root.as_mut_slice()).flatten()
    }

    /// Adds an item at the end. A write.
    pub fn push(&mut self, item: T) {
        match &mut self.root {
            Some(root) if !self.len.is_multiple_of(PAGE_LEN) => {
                let items = open(root.page_mut(self.len / PAGE_LEN));
                if items.len() == items.capacity() {
                    // A copied page is just as long as its items, and doubling that overshoots.
                    items.reserve_exact((items.len() + 1).next_power_of_two() - items.len());
                }
                items.push(item);
                self.len += 1;
            }
            _ => self.push_page(vec![item]),
        }
    }

    /// Removes the last item. A write.
    pub fn pop(&mut self) -> Option<T> {
        let last = self.len.checked_sub(1)?;
        let item = open(self.root.as_mut()?.page_mut(last / PAGE_LEN)).pop();
        self.truncate(last);
        item
    }

    /// Keeps at most the first `len` items. A write, and the dropping of the others.
    pub fn truncate(&mut self, len: usize) {
        let Some(root) = self.root.as_mut().filter(|_| len < self.len) else { return };
        let Some(last) = len.checked_sub(1) else { return drop(mem::take(self)) };
        // Nothing is dropped until the list is whole again, since that may panic.
        let number = last / PAGE_LEN;
        let kept = last % PAGE_LEN + 1;
        let is_cut = root.page(number).len() > kept;
        let _items = is_cut.then(|| open(root.page_mut(number)).split_off(kept));
        let _pages = root.split_after(number);
        self.len = len;
    }
}

impl<T: Component> PagedVec<T> {
    /// Shares with `older` again the pages that are equal to its. Costs those that the two do not
    /// share. Like [`Draft::share_equal`](crate::Draft::share_equal), it goes by `==`.
    pub fn share_equal(&mut self, older: &Self) {
        if let (Some(ours), Some(theirs)) = (&mut self.root, &older.root) {
            ours.share_equal(theirs);
        }
    }
}

impl<T: Debug + 'static> PagedVec<T> {
    fn weigh(&self, meter: &mut Meter) {
        for number in self.measure(meter).into_iter().filter(|_| mem::needs_drop::<T>()) {
            self.page(number).iter().for_each(|item| meter.weigh(item));
        }
    }
}

impl<T> Clone for PagedVec<T> {
    fn clone(&self) -> Self {
        Self { root: self.root.clone(), len: self.len }
    }
}

impl<T> Default for PagedVec<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Costs the pages that the two do not share.
impl<T: Component> PartialEq for PagedVec<T> {
    fn eq(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.root, &other.root) else {
            return self.len == other.len;
        };
        let mut is_same = |number| same_items(ours.page(number), theirs.page(number));
        self.len == other.len && ours.all_unshared(theirs, &mut is_same)
    }
}

impl<T: Component + Eq> Eq for PagedVec<T> {}

impl<T: Debug + 'static> Debug for PagedVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A meter weighs a value by its text, but must count a page that versions share only once.
        let is_being_weighed = report_shared_part(|| {
            let list = self.clone();
            Box::new(move |meter| list.weigh(meter.downcast_mut().expect("it is given a meter")))
        });
        if is_being_weighed { Ok(()) } else { self.iter().fmt(f) }
    }
}

impl<T> Index<usize> for PagedVec<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        let Some(item) = self.get(index) else { out_of_bounds(index, self.len) };
        item
    }
}

impl<T: Clone> IndexMut<usize> for PagedVec<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let len = self.len;
        let Some(item) = self.get_mut(index) else { out_of_bounds(index, len) };
        item
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index out of bounds: the len is {len} but the index is {index}")
}

impl<T> FromIterator<T> for PagedVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::new();
        let mut items = items.into_iter().fuse().peekable();
        while items.peek().is_some() {
            list.push_page(items.by_ref().take(PAGE_LEN).collect());
        }
        list
    }
}

impl<T> From<Vec<T>> for PagedVec<T> {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Clone> Extend<T> for PagedVec<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<'a, T> IntoIterator for &'a PagedVec<T> {
    type Item = &'a T;
    type IntoIter = PagedIter<'a, T>;

    fn into_iter(self) -> PagedIter<'a, T> {
        self.iter()
    }
}
