//! A macro that implements a trait for tuples of every supported length.

/// Calls the macro `$implement` once for each tuple length from 1 to 12: `$implement!(A a)`, then
/// `$implement!(A a, B b)`, and so on. Each element has a type name and a variable name. With
/// `up to 16`, it goes on to that length.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        for_each_tuple!(@ $implement [] A a B b C c D d E e F f G g H h I i J j K k L l);
    };
    ($implement:ident, up to 16) => {
        for_each_tuple!(@ $implement [] A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);
    };
    // The brackets hold the elements of the previous call. Each step appends one more.
    (@ $implement:ident [$($Done:ident $done:ident)*] $Next:ident $next:ident $($rest:ident)*) => {
        $implement!($($Done $done,)* $Next $next);
        for_each_tuple!(@ $implement [$($Done $done)* $Next $next] $($rest)*);
    };
    (@ $implement:ident [$($done:ident)*]) => {};
}

pub(crate) use for_each_tuple;
