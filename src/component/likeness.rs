//! Comparing two values where `==` alone gives the wrong answer.
//!
//! `Debug` is the only other way to look into a component.

use std::fmt::Debug;

use super::outline::outline;

/// `PartialEq`, except that a copy of a value that holds a NaN is the same as its original.
#[expect(clippy::eq_op, reason = "only a value with a NaN is unequal to itself")]
pub fn same<T: PartialEq + Debug>(a: &T, b: &T) -> bool {
    std::ptr::eq(a, b) || a == b || (a != a && b != b && show_the_same_nans(a, b))
}

/// A text that hides the NaN may hide an edit too, and a needless change is better than a lost one.
/// The alternate form is the one that types such as `ndarray`'s do not shorten.
#[cold]
fn show_the_same_nans(a: &dyn Debug, b: &dyn Debug) -> bool {
    let text = format!("{a:#?}");
    text.contains("NaN") && match_in_any_order(&text, &format!("{b:#?}"))
}

/// Tells apart values that are equal but not identical, such as `0.0` and `-0.0`.
pub fn print_alike(a: &dyn Debug, b: &dyn Debug) -> bool {
    format!("{a:?}") == format!("{b:?}")
}

/// Like [`print_alike`], for values that were built separately, and whose hash maps and hash sets
/// therefore iterate in different orders.
pub fn print_alike_in_any_order(a: &dyn Debug, b: &dyn Debug) -> bool {
    match_in_any_order(&format!("{a:?}"), &format!("{b:?}"))
}

/// Whether two unequal values may be unequal only because each made its own
/// [`Opaque`](super::Opaque), which is compared by its address.
pub fn differ_only_in_opaques(a: &dyn Debug, b: &dyn Debug) -> bool {
    let text = format!("{a:?}");
    text.contains("Opaque<") && match_in_any_order(&text, &format!("{b:?}"))
}

/// Whether two `Debug` texts are the same, but for the order within their maps and sets.
pub fn match_in_any_order(a: &str, b: &str) -> bool {
    a == b || (a.len() == b.len() && outline(a) == outline(b))
}
