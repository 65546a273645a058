//! The one route to writing through a shared pointer.

use triomphe::Arc;

/// `Arc::make_mut`, with the copying out of line so that the usual case inlines to a load.
#[inline]
pub fn make_mut<T: Clone>(pointer: &mut Arc<T>) -> &mut T {
    make_mut_if(pointer, |_| true).expect("a fresh copy has one owner")
}

/// Like [`make_mut`], but gives `None` rather than copy a value that is not `wanted`.
#[inline]
pub fn make_mut_if<T: Clone>(
    pointer: &mut Arc<T>,
    wanted: impl FnOnce(&T) -> bool,
) -> Option<&mut T> {
    if !pointer.is_unique() {
        unshare_if(pointer, wanted);
    }
    Arc::get_mut(pointer)
}

#[cold]
#[inline(never)]
fn unshare_if<T: Clone>(pointer: &mut Arc<T>, wanted: impl FnOnce(&T) -> bool) {
    if wanted(pointer) {
        *pointer = copy(&**pointer);
    }
}

/// As an argument, `value` is known not to change, so it is copied once and not via the stack.
#[inline(never)]
fn copy<T: Clone>(value: &T) -> Arc<T> {
    Arc::new(value.clone())
}
