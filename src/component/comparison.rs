//! Comparing two values where `==` alone gives the wrong answer.
//!
//! Apart from `PartialEq`, `Debug` is the only way to look into a component, so these functions
//! compare `Debug` texts.

use std::fmt::Debug;

use super::normalize::normalize;

/// Like `a == b`, except that a value that contains a NaN is the same as a copy of itself.
#[expect(clippy::eq_op, reason = "only a value with a NaN is unequal to itself")]
pub fn same<T: PartialEq + Debug>(a: &T, b: &T) -> bool {
    std::ptr::eq(a, b) || a == b || (a != a && b != b && show_the_same_nans(a, b))
}

/// Whether both values have the same `Debug` text, and the text shows a NaN.
///
/// A text that hides the NaN may also hide an edit. Such values count as different, because a
/// needless change is better than a lost one.
#[cold]
fn show_the_same_nans(a: &dyn Debug, b: &dyn Debug) -> bool {
    // Types such as `ndarray`'s abbreviate their text, except in the alternate form.
    let text = format!("{a:#?}");
    text.contains("NaN") && match_in_any_order(&text, &format!("{b:#?}"))
}

/// Whether both values have the same `Debug` text. This distinguishes values that are equal but not
/// identical, such as `0.0` and `-0.0`.
pub fn print_alike(a: &dyn Debug, b: &dyn Debug) -> bool {
    format!("{a:?}") == format!("{b:?}")
}

/// Like [`print_alike`], but ignores the order of entries in maps and sets. Use it for values that
/// were built separately, whose hash maps iterate in different orders.
pub fn print_alike_in_any_order(a: &dyn Debug, b: &dyn Debug) -> bool {
    match_in_any_order(&format!("{a:?}"), &format!("{b:?}"))
}

/// Whether two unequal values print alike and contain an [`Opaque`](super::Opaque). An `Opaque` is
/// compared by address, so the values may be unequal only because each allocated its own. The check
/// for determinism uses this so as not to report such values when it compares two runs of a tick.
/// The caller has already found them unequal.
pub fn differ_only_in_opaques(a: &dyn Debug, b: &dyn Debug) -> bool {
    let text = format!("{a:?}");
    text.contains("Opaque<") && match_in_any_order(&text, &format!("{b:?}"))
}

/// Whether two `Debug` texts are the same, apart from the order of entries in maps and sets.
pub fn match_in_any_order(a: &str, b: &str) -> bool {
    // Reordering keeps the length, which is much cheaper to check than normalising.
    a == b || (a.len() == b.len() && normalize(a) == normalize(b))
}
