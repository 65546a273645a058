//! Implements a trait for tuples.

/// Calls `$implement!(A a, B b, ...)` for each length from 1 to 12, with a type name and a
/// variable name for each element.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        for_each_tuple!(@ $implement [] A a B b C c D d E e F f G g H h I i J j K k L l);
    };
    (@ $implement:ident [$($Done:ident $done:ident)*] $Next:ident $next:ident $($rest:ident)*) => {
        $implement!($($Done $done,)* $Next $next);
        for_each_tuple!(@ $implement [$($Done $done)* $Next $next] $($rest)*);
    };
    (@ $implement:ident [$($done:ident)*]) => {};
}

pub(crate) use for_each_tuple;
