//! A side channel through which the crate's own serializers and decoder handle a [`PagedVec`] page
//! by page. That lets recordings, hashes and memory counts skip the pages that an earlier version
//! shares.
//!
//! A list usually lies inside a user's type, behind derived serde code that passes on nothing but
//! data. So the list and the serializer communicate through thread-locals, for the length of one
//! call.
//!
//! To write:
//!
//! 1. The list makes an [`offer`] of itself, and calls `serialize_seq`.
//! 2. Inside that call, the serializer takes the list with [`offered`], and names the pages that it
//!    needs with [`accept`]. Any other serializer ignores the offer, and sees a plain sequence.
//! 3. The list serializes the items of those pages only.
//!
//! To read:
//!
//! 1. The decoder registers a [`PageEdit`] for each changed list, through [`with_edits`].
//! 2. In place of the list, the input has a map from the edit's position to the changed pages'
//!    items.
//! 3. The list's `Deserialize` passes both to [`apply_edit`], which builds on the earlier list.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem;
use std::sync::Arc;

use super::list::PagedVec;
use super::node::{ListNode, NodeData, page_indexes};
use crate::component::Component;
use crate::id::PAGE_LEN;
use crate::storage::Meter;

/// A [`PagedVec`] whose item type has been erased.
pub type List = Arc<dyn AnyList>;

/// What a serializer can do with a [`PagedVec`] without knowing its item type. A page holds
/// [`PAGE_LEN`] items. Each page can cache its hash, which writing the page clears.
pub trait AnyList: Any + Send + Sync {
    /// The length of the list.
    fn item_count(&self) -> usize;
    /// The address of the root, or 0 if the list is empty. Clones have the same address until one
    /// of them is written.
    fn address(&self) -> usize;
    /// The numbers of the pages that this list does not share with `older`, in ascending order.
    fn pages_not_in(&self, older: Option<&List>) -> Vec<usize>;
    /// The wrapping sum of all pages' cached hashes. If some pages have none, the error lists their
    /// numbers, so that the caller can hash them and ask again.
    fn sum_of_hashes(&self) -> Result<u128, Vec<usize>>;
    /// Caches the hash of a page.
    fn set_page_hash(&self, page: usize, hash: u128);
    /// Counts the bytes of the tree on `meter`, and returns the numbers of the pages whose items
    /// the caller must still *weigh*, by counting the heap memory that they own.
    fn pages_to_weigh(&self, meter: &mut Meter) -> Vec<usize>;
}

impl<T: Component> AnyList for PagedVec<T> {
    fn item_count(&self) -> usize {
        self.len()
    }

    fn address(&self) -> usize {
        self.root.as_ref().map_or(0, ListNode::address)
    }

    fn pages_not_in(&self, older: Option<&List>) -> Vec<usize> {
        let older = older.and_then(downcast::<T>).and_then(|list| list.root.as_ref());
        let mut pages = Vec::new();
        if let Some(root) = &self.root {
            root.all_unshared(0, older, &mut |number| {
                pages.push(number);
                true
            });
        }
        pages
    }

    fn sum_of_hashes(&self) -> Result<u128, Vec<usize>> {
        let Some(root) = &self.root else { return Ok(0) };
        let mut unhashed = Vec::new();
        root.sum_of_hashes(0, &mut unhashed).ok_or(unhashed)
    }

    fn set_page_hash(&self, page: usize, hash: u128) {
        self.root.iter().for_each(|root| root.set_page_hash(page, hash));
    }

    fn pages_to_weigh(&self, meter: &mut Meter) -> Vec<usize> {
        self.measure(meter)
    }
}

/// Recovers the item type of a list. `None` if the items are not `T`s.
fn downcast<T: Component>(list: &List) -> Option<&PagedVec<T>> {
    (&**list as &dyn Any).downcast_ref()
}

/// The state of the exchange between a list and a serializer.
enum Offer {
    /// This list is beginning its sequence.
    Made(List),
    /// A list of one page is beginning its sequence. It has no page to skip.
    Short,
    /// The serializer wants only the items of these pages.
    Accepted(Vec<usize>),
}

/// Describes how to make a list from an earlier one, by resizing it and replacing some pages. The
/// new items are not here, but in the decoder's input.
pub struct PageEdit {
    /// The earlier list, if there is one. Applying the edit replaces it with the new list.
    list: Option<List>,
    /// The length of the new list.
    pub item_count: usize,
    /// The numbers of the pages that are replaced or added, in ascending order.
    pub pages: Vec<usize>,
    /// Whether `list` is already the new list.
    is_applied: bool,
}

impl PageEdit {
    /// An edit of `base`, or of an empty list if that is `None`.
    pub fn new(base: Option<List>, item_count: usize, pages: Vec<usize>) -> Self {
        Self { list: base, item_count, pages, is_applied: false }
    }

    /// Builds the new list from `items`, which are those of all the edit's pages in a row. `None`
    /// if the earlier list has another item type, or if the pages and items do not add up to a
    /// list.
    fn build<T: Component>(&self, items: Vec<T>) -> Option<PagedVec<T>> {
        let mut list = match &self.list {
            Some(base) => downcast(base)?.clone(),
            None => PagedVec::new(),
        };
        let mut items = items.into_iter();
        list.truncate(self.item_count);
        for &number in &self.pages {
            let span = page_indexes(number, self.item_count);
            let page = Vec::from_iter(items.by_ref().take(span.len()));
            // Refuse a page that lies beyond the end, lacks items, or would leave a gap before it.
            if page.is_empty() || page.len() < span.len() || list.len() < span.start {
                return None;
            }
            if list.len() < span.end {
                // The page is new, or replaces a shorter last page.
                list.truncate(span.start);
                list.push_page(page);
            } else {
                *list.root.as_mut()?.page_mut(number) = NodeData::new(page);
            }
        }
        (list.len() == self.item_count && items.next().is_none()).then_some(list)
    }
}

thread_local! {
    /// The exchange that is under way on this thread.
    static OFFER: Cell<Option<Offer>> = const { Cell::new(None) };
    /// The edits for the value that this thread is decoding.
    static EDITS: RefCell<Vec<PageEdit>> = const { RefCell::new(Vec::new()) };
}

/// Calls its function when dropped, so that a thread-local is reset even if a user's code panics.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// Replaces [`OFFER`] and returns the old value. Does nothing if the thread-local has been
/// destroyed.
fn swap_offer(offer: Option<Offer>) -> Option<Offer> {
    OFFER.try_with(|cell| cell.replace(offer)).unwrap_or_default()
}

/// Replaces [`EDITS`] and returns the old value. Does nothing if the thread-local has been
/// destroyed.
fn swap_edits(edits: Vec<PageEdit>) -> Vec<PageEdit> {
    EDITS.try_with(|cell| cell.replace(edits)).unwrap_or_default()
}

/// Offers `list` to the serializer while `begin` starts its sequence. Returns the result of
/// `begin`, and the pages that the serializer wants, or `None` if it wants all of them.
pub(super) fn offer<T: Component, R>(
    list: &PagedVec<T>,
    begin: impl FnOnce() -> R,
) -> (R, Option<Vec<usize>>) {
    let _withdraw = OnDrop(|| drop(swap_offer(None)));
    let is_short = list.len() <= PAGE_LEN;
    swap_offer(Some(if is_short { Offer::Short } else { Offer::Made(Arc::new(list.clone())) }));
    let sequence = begin();
    let Some(Offer::Accepted(pages)) = swap_offer(None) else { return (sequence, None) };
    (sequence, Some(pages))
}

/// For a serializer's `serialize_seq`: takes the list that is being serialized. `None` unless the
/// sequence, whose length is `len`, is a [`PagedVec`] of several pages.
#[inline]
pub fn offered(len: Option<usize>) -> Option<List> {
    let len = len.filter(|&len| len > PAGE_LEN)?;
    let Offer::Made(list) = swap_offer(None)? else { return None };
    // A serializer that wraps ours could have begun some other sequence.
    (list.item_count() == len).then_some(list)
}

/// For a serializer's `serialize_seq`: whether the sequence is a [`PagedVec`], of any length.
pub fn is_offered() -> bool {
    swap_offer(None).is_some()
}

/// Tells the list that was just [`offered`] to serialize only the items of these pages.
pub fn accept(pages: Vec<usize>) {
    swap_offer(Some(Offer::Accepted(pages)));
}

/// Calls `decode`, during which the lists that it deserializes can apply `edits`. Returns its
/// result and the new lists, in the order of `edits`. `None` unless every edit was applied.
pub fn with_edits<R>(edits: Vec<PageEdit>, decode: impl FnOnce() -> R) -> Option<(R, Vec<List>)> {
    // A user's `Deserialize` may itself decode something, so calls can nest.
    let mut outer = swap_edits(edits);
    let _restore = OnDrop(|| drop(swap_edits(mem::take(&mut outer))));
    let decoded = decode();
    let lists =
        swap_edits(Vec::new()).into_iter().map(|edit| edit.list.filter(|_| edit.is_applied));
    Some((decoded, lists.collect::<Option<_>>()?))
}

/// Whether [`with_edits`] has registered any edits on this thread.
pub(super) fn has_edits() -> bool {
    EDITS.try_with(|edits| !edits.borrow().is_empty()).unwrap_or(false)
}

/// Applies the registered edit at `position`, given the `items` of its pages, and returns the new
/// list. `None` if there is no such edit, it has already been applied, or the items do not fit it.
pub(super) fn apply_edit<T: Component>(position: usize, items: Vec<T>) -> Option<PagedVec<T>> {
    // Take the edits out, because a user's `Clone` or `Drop` runs meanwhile. On failure they are
    // not put back, since the whole decoding then fails.
    let mut edits = swap_edits(Vec::new());
    let edit = edits.get_mut(position).filter(|edit| !edit.is_applied)?;
    let list = edit.build(items)?;
    edit.list = Some(Arc::new(list.clone()));
    edit.is_applied = true;
    swap_edits(edits);
    Some(list)
}
