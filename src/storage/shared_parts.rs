//! How a part of a value whose clones share memory, which is a `PagedVec`, gets itself counted.
//!
//! A component has no trait for listing its fields, but `Debug` passes through them all. While a
//! value is being formatted to weigh it, such a part prints nothing, and leaves a [`Visit`] here.

use std::any::Any;
use std::cell::RefCell;

/// Counts the nodes of one part. It is given the meter, which this module cannot name.
pub type Visit = Box<dyn FnOnce(&mut dyn Any)>;

thread_local! {
    /// `None` unless a value is being weighed.
    static FOUND: RefCell<Option<Vec<Visit>>> = const { RefCell::new(None) };
}

/// Calls `format`, and gives the parts that it came across.
pub fn with_shared_parts<R>(format: impl FnOnce() -> R) -> (R, Vec<Visit>) {
    let _outer = Restore(swap(Some(Vec::new())));
    let result = format();
    (result, swap(None).unwrap_or_default())
}

/// Hands a part over if a value is being weighed, and tells whether one is.
pub fn report_shared_part(part: impl FnOnce() -> Visit) -> bool {
    let reported = FOUND.try_with(|found| found.borrow_mut().as_mut().map(|all| all.push(part())));
    matches!(reported, Ok(Some(())))
}

fn swap(found: Option<Vec<Visit>>) -> Option<Vec<Visit>> {
    FOUND.try_with(|cell| cell.replace(found)).ok().flatten()
}

/// Puts back what an outer search has found, even if a user's `Debug` panics.
struct Restore(Option<Vec<Visit>>);

impl Drop for Restore {
    fn drop(&mut self) {
        swap(self.0.take());
    }
}
