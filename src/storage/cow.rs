//! The one route to writing through a shared pointer.

use std::mem::needs_drop;

use triomphe::{Arc, HeaderSlice};

/// An item of up to this size does no harm on the stack.
const SMALL_BYTES: usize = 512;

/// Items after a header, in one allocation.
pub type Array<H, T> = Arc<HeaderSlice<H, [T]>>;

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

impl<H: Clone, T: Clone> Duplicate for HeaderSlice<H, [T]> {
    #[inline(never)]
    fn duplicate(&self) -> Arc<Self> {
        // Plain data such as masks is copied in one go. All else shares the code of `array_from`.
        if const { !needs_drop::<(H, T)>() } {
            Arc::from_header_and_iter(self.header.clone(), self.slice.iter().cloned())
        } else if const { size_of::<T>() > SMALL_BYTES } && self.slice.is_empty() {
            empty_array(self.header.clone())
        } else {
            array_from(self.header.clone(), self.slice.len(), &mut |at| self.slice[at].clone())
        }
    }
}

/// The call for each item is slow, but every use shares one copy of this code for each type.
#[inline(never)]
pub fn array_from<H, T>(header: H, len: usize, item: &mut dyn FnMut(usize) -> T) -> Array<H, T> {
    Arc::from_header_and_iter(header, (0..len).map(item))
}

/// Not from an empty iterator, for whose items an unoptimised build makes room on the stack.
pub fn empty_array<H, T>(header: H) -> Array<H, T> {
    Arc::from_header_and_vec(header, Vec::new())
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
