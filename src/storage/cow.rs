//! The one route to writing through a shared pointer.

use triomphe::{Arc, HeaderSlice};

/// Items after a header, such as the number of a twig's first page, in one allocation.
pub type Array<T> = Arc<HeaderSlice<u64, [T]>>;

/// What can be copied into a new allocation.
pub trait Duplicate {
    fn duplicate(&self) -> Arc<Self>;
}

impl<T: Clone> Duplicate for T {
    /// Not inlined: the compiler then knows that `self` cannot change, and copies it straight into
    /// the allocation and not by way of the stack.
    #[inline(never)]
    fn duplicate(&self) -> Arc<Self> {
        Arc::new(self.clone())
    }
}

impl<T: Clone> Duplicate for HeaderSlice<u64, [T]> {
    #[inline]
    fn duplicate(&self) -> Arc<Self> {
        array_of(self.header, &self.slice)
    }
}

#[inline(never)]
pub fn array_of<T: Clone>(number: u64, items: &[T]) -> Array<T> {
    Arc::from_header_and_iter(number, items.iter().cloned())
}

/// The call for each item is slow, but every use shares one copy of this code for each type.
#[inline(never)]
pub fn array_from<T>(number: u64, len: usize, item: &mut dyn FnMut(usize) -> T) -> Array<T> {
    Arc::from_header_and_iter(number, (0..len).map(item))
}

/// `Arc::make_mut`, with the copying out of line so that the usual case inlines to a load.
#[inline]
pub fn make_mut<T: Duplicate + ?Sized>(pointer: &mut Arc<T>) -> &mut T {
    if !pointer.is_unique() {
        unshare(pointer);
    }
    Arc::get_mut(pointer).expect("a fresh copy has one owner")
}

#[cold]
#[inline(never)]
fn unshare<T: Duplicate + ?Sized>(pointer: &mut Arc<T>) {
    *pointer = T::duplicate(pointer);
}
