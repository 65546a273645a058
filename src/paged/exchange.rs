//! How the crate's own serializers and decoder deal with a list page by page.
//!
//! Serde carries only data, through code that users derive. So for the length of one call, the list
//! and the serializer leave what else they have for each other in a thread-local. Any other
//! serializer leaves the offer lying, and sees a plain sequence.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem;
use std::sync::Arc;

use super::list::PagedVec;
use super::node::{Node, indexes, noted};
use crate::component::Component;
use crate::id::PAGE_LEN;
use crate::storage::Meter;

pub type List = Arc<dyn AnyList>;

/// A list of any items. It has a page for each [`PAGE_LEN`] of them.
pub trait AnyList: Any + Send + Sync {
    fn item_count(&self) -> usize;
    /// Clones that have not been written have the same.
    fn address(&self) -> usize;
    /// The pages that it does not share with `older`, in ascending order.
    fn pages_not_in(&self, older: Option<&List>) -> Vec<usize>;
    /// The sum of the pages' notes, or else those that have none. Writing a page erases its note.
    fn sum_of_notes(&self) -> Result<u128, Vec<usize>>;
    fn set_note(&self, page: usize, note: u128);
    /// Visits the nodes. Returns the pages that `meter` enters, if their items can own anything.
    fn pages_to_weigh(&self, meter: &mut Meter) -> Vec<usize>;
}

impl<T: Component> AnyList for PagedVec<T> {
    fn item_count(&self) -> usize {
        self.len()
    }

    fn address(&self) -> usize {
        self.root.as_ref().map_or(0, Node::address)
    }

    fn pages_not_in(&self, older: Option<&List>) -> Vec<usize> {
        let older = older.and_then(typed::<T>).and_then(|it| it.root.as_ref());
        let (Some(ours), Some(theirs)) = (&self.root, older) else {
            return (0..self.len().div_ceil(PAGE_LEN)).collect();
        };
        let mut pages = Vec::new();
        ours.all_unshared(theirs, &mut |number| {
            pages.push(number);
            true
        });
        pages
    }

    fn sum_of_notes(&self) -> Result<u128, Vec<usize>> {
        let mut blank = Vec::new();
        self.root.as_ref().map_or(Some(0), |root| root.sum_of_notes(0, &mut blank)).ok_or(blank)
    }

    fn set_note(&self, page: usize, note: u128) {
        self.root.iter().for_each(|root| root.set_note(page, note));
    }

    fn pages_to_weigh(&self, meter: &mut Meter) -> Vec<usize> {
        let entered = self.measure(meter);
        if mem::needs_drop::<T>() { entered } else { Vec::new() }
    }
}

fn typed<T: Component>(list: &List) -> Option<&PagedVec<T>> {
    (&**list as &dyn Any).downcast_ref()
}

#[derive(Default)]
enum Offer {
    #[default]
    None,
    Made(List),
    /// Only the items of these pages are to follow.
    Accepted(Vec<usize>),
}

/// How a list is made from an earlier one. In its place, the input has a map from the position of
/// this among the edits to the items of `pages`.
pub struct Edit {
    /// The earlier list, if there is one. Afterwards it is the new list.
    list: Option<List>,
    pub item_count: usize,
    /// In ascending order.
    pub pages: Vec<usize>,
    is_done: bool,
}

impl Edit {
    pub fn new(base: Option<List>, item_count: usize, pages: Vec<usize>) -> Self {
        Self { list: base, item_count, pages, is_done: false }
    }

    /// `None` if it has other items.
    fn base<T: Component>(&self) -> Option<PagedVec<T>> {
        self.list.as_ref().map_or(Some(PagedVec::new()), |it| typed(it).cloned())
    }
}

thread_local! {
    static OFFER: Cell<Offer> = const { Cell::new(Offer::None) };
    static EDITS: RefCell<Vec<Edit>> = const { RefCell::new(Vec::new()) };
}

/// Runs its function when dropped, so that a panic in a user's code leaves nothing lying.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

fn swap_offer(offer: Offer) -> Offer {
    OFFER.try_with(|it| it.replace(offer)).unwrap_or_default()
}

fn swap_edits(edits: Vec<Edit>) -> Vec<Edit> {
    EDITS.try_with(|it| it.replace(edits)).unwrap_or_default()
}

/// Offers a list while `begin` starts its sequence. Returns the pages that are wanted, unless all
/// are.
pub(super) fn offer<T: Component, R>(
    list: &PagedVec<T>,
    begin: impl FnOnce() -> R,
) -> (R, Option<Vec<usize>>) {
    if list.len() <= PAGE_LEN {
        return (begin(), None);
    }
    let _withdraw = Finally(|| drop(swap_offer(Offer::None)));
    swap_offer(Offer::Made(Arc::new(list.clone())));
    match (begin(), swap_offer(Offer::None)) {
        (begun, Offer::Accepted(pages)) => (begun, Some(pages)),
        (begun, _) => (begun, None),
    }
}

/// For a serializer at the start of a sequence: the paged list that it is, if it has several pages.
#[inline]
pub fn offered(len: Option<usize>) -> Option<List> {
    let len = len.filter(|&len| len > PAGE_LEN)?;
    let Offer::Made(list) = swap_offer(Offer::None) else { return None };
    (list.item_count() == len).then_some(list)
}

/// Asks the list that was just [`offered`] for the items of these pages alone.
pub fn accept(pages: Vec<usize>) {
    swap_offer(Offer::Accepted(pages));
}

/// Lets the lists that `decode` reads make these edits. `None` unless each has been made.
pub fn with_edits<R>(edits: Vec<Edit>, decode: impl FnOnce() -> R) -> Option<(R, Vec<List>)> {
    let mut outer = swap_edits(edits);
    let _restore = Finally(|| drop(swap_edits(mem::take(&mut outer))));
    let decoded = decode();
    let lists = swap_edits(Vec::new()).into_iter().map(|it| it.list.filter(|_| it.is_done));
    Some((decoded, lists.collect::<Option<_>>()?))
}

pub(super) fn has_edits() -> bool {
    EDITS.try_with(|edits| !edits.borrow().is_empty()).unwrap_or(false)
}

/// Makes an edit, unless there is no such one or the `items` of its pages do not fit.
pub(super) fn make_edit<T: Component>(position: usize, items: Vec<T>) -> Option<PagedVec<T>> {
    let mut edits = swap_edits(Vec::new());
    let edit = edits.get_mut(position).filter(|it| !it.is_done)?;
    let list = edited(edit, items)?;
    edit.list = Some(Arc::new(list.clone()));
    edit.is_done = true;
    swap_edits(edits);
    Some(list)
}

fn edited<T: Component>(edit: &Edit, items: Vec<T>) -> Option<PagedVec<T>> {
    let mut list = edit.base()?;
    let mut items = items.into_iter();
    list.truncate(edit.item_count);
    for &number in &edit.pages {
        let span = indexes(number, edit.item_count);
        let page = Vec::from_iter(items.by_ref().take(span.len()));
        if page.is_empty() || page.len() < span.len() || list.len() < span.start {
            return None;
        }
        if list.len() < span.end {
            list.truncate(span.start);
            list.push_page(page);
        } else {
            *list.root.as_mut()?.page_mut(number) = noted(page);
        }
    }
    (list.len() == edit.item_count && items.next().is_none()).then_some(list)
}
