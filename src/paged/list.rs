//! The public list type, [`PagedVec`]. The tree that holds its pages is in `node.rs`.

use std::fmt::{self, Debug};
use std::mem;
use std::ops::{Index, IndexMut};

use super::iter::{PagedIter, pages_mut};
use super::node::{ListNode, NodeData, contents_mut, same_items};
use crate::component::Component;
use crate::id::PAGE_LEN;
use crate::storage::{Meter, report_shared_part};

/// A long list for use in a component or a resource, such as a tile map.
///
/// The first write to a new version of a `Vec` copies all of it. The first write to a `PagedVec`
/// copies one page of 128 items.
///
/// Wherever the list lies inside a value, `==`, fingerprints, recordings and byte limits take time
/// only for the pages that changed. To serde the list is a sequence, so it can read what a `Vec`
/// wrote, and the reverse.
///
/// Serde buffers its input for a flattened field, and for an enum that has a `tag` attribute or is
/// untagged. For a list in such a place a recording stays small, but writing or reading each change
/// takes time for the whole list.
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
/// is a look-up that also copies the page and the branches above it, if a clone still shares them.
/// Copying a page clones its items.
///
/// Items compare [as components do](Component#equality), so a list with a NaN equals its copy.
pub struct PagedVec<T> {
    /// `None` if there are no items.
    pub(super) root: Option<ListNode<T>>,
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

    /// The item at `index`, or `None` if that is out of bounds. Costs one look-up.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        let root = self.root.as_ref().filter(|_| index < self.len)?;
        root.page(index / PAGE_LEN).get(index % PAGE_LEN)
    }

    /// The items in order. Costs one look-up per page.
    pub fn iter(&self) -> PagedIter<'_, T> {
        PagedIter::new(self.root.as_ref(), self.len)
    }

    /// The items of the page with this number, which must exist.
    pub(super) fn page(&self, number: usize) -> &[T] {
        self.root.as_ref().map_or(&[], |root| root.page(number))
    }

    /// Appends a page. The last page so far, if there is one, must be full.
    pub(super) fn push_page(&mut self, items: Vec<T>) {
        let number = self.len / PAGE_LEN;
        self.len += items.len();
        let page = ListNode::Page(NodeData::new(items));
        match &mut self.root {
            Some(root) => root.push_page(number, page),
            None => self.root = Some(page),
        }
    }

    /// Counts the bytes of the tree on `meter`, and returns the numbers of the pages whose items
    /// the caller must still *weigh*, by counting the heap memory that they own. That leaves out
    /// pages that the meter has already counted, and all pages if a `T` cannot own memory.
    pub(super) fn measure(&self, meter: &mut Meter) -> Vec<usize> {
        let mut entered = Vec::new();
        if let Some(root) = &self.root {
            root.measure(0, meter, &mut entered);
        }
        if mem::needs_drop::<T>() { entered } else { Vec::new() }
    }
}

impl<T: Clone> PagedVec<T> {
    /// The item at `index`, for writing, or `None` if that is out of bounds. Costs one write.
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
        contents_mut(root.page_mut(index / PAGE_LEN)).get_mut(index % PAGE_LEN)
    }

    /// The items in order, for writing.
    ///
    /// Costs one write for each page that the iterator reaches, even if no item there changes.
    /// [`share_equal`](Self::share_equal) can undo such needless copies.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        pages_mut(self.root.as_mut_slice()).flatten()
    }

    /// Appends an item. Costs one write.
    pub fn push(&mut self, item: T) {
        match &mut self.root {
            Some(root) if !self.len.is_multiple_of(PAGE_LEN) => {
                let items = contents_mut(root.page_mut(self.len / PAGE_LEN));
                if items.len() == items.capacity() {
                    // A copied page has no spare capacity. Doubling that could exceed a page's
                    // length, so grow to the next power of two instead.
                    items.reserve_exact((items.len() + 1).next_power_of_two() - items.len());
                }
                items.push(item);
                self.len += 1;
            }
            _ => self.push_page(vec![item]),
        }
    }

    /// Removes and returns the last item, or `None` if the list is empty. Costs one write.
    pub fn pop(&mut self) -> Option<T> {
        let last = self.len.checked_sub(1)?;
        let item = contents_mut(self.root.as_mut()?.page_mut(last / PAGE_LEN)).pop();
        // This updates the length, and removes the page if it is now empty.
        self.truncate(last);
        item
    }

    /// Keeps at most the first `len` items. Costs one write, plus dropping the other items.
    pub fn truncate(&mut self, len: usize) {
        let Some(root) = self.root.as_mut().filter(|_| len < self.len) else { return };
        let Some(last) = len.checked_sub(1) else { return drop(mem::take(self)) };
        // Dropping an item may panic, so hold on to what is removed until the list is valid again.
        let number = last / PAGE_LEN;
        let kept = last % PAGE_LEN + 1;
        let is_cut = root.page(number).len() > kept;
        let _items = is_cut.then(|| contents_mut(root.page_mut(number)).split_off(kept));
        let _pages = root.split_after(number);
        self.len = len;
    }
}

impl<T: Component> PagedVec<T> {
    /// Saves memory by sharing again each page that is equal to the same page of `older`.
    ///
    /// Takes time for the pages that the two lists do not share. Like
    /// [`Draft::share_equal`](crate::Draft::share_equal), it compares by `==`, and keeps a page
    /// whose `Debug` text differs.
    pub fn share_equal(&mut self, older: &Self) {
        if let (Some(ours), Some(theirs)) = (&mut self.root, &older.root) {
            ours.share_equal(theirs);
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

/// Takes time only for the pages that the two lists do not share.
impl<T: Component> PartialEq for PagedVec<T> {
    fn eq(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.root, &other.root) else {
            return self.len == other.len;
        };
        let mut is_same = |number| same_items(ours.page(number), theirs.page(number));
        self.len == other.len && ours.all_unshared(0, Some(theirs), &mut is_same)
    }
}

impl<T: Component + Eq> Eq for PagedVec<T> {}

impl<T: Debug + 'static> Debug for PagedVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A `Meter`, which measures the memory of worlds, estimates what a value owns from its
        // `Debug` text. But it must count a page that versions share only once. So if a meter is
        // formatting this list, print nothing, and hand it a function that counts the pages.
        let is_being_weighed = report_shared_part(|| {
            let list = self.clone();
            Box::new(move |meter| {
                let meter: &mut Meter = meter.downcast_mut().expect("it is given a meter");
                for number in list.measure(meter) {
                    list.page(number).iter().for_each(|item| meter.weigh(item));
                }
            })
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

/// Panics with the same message as indexing a slice.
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
