//! What the three programs whose builds are timed have in common.

/// Calls `$system!` with a name for each component type: one, or 41 under `--cfg many_types`.
/// Each program spawns that type, queries it with a position, and gets and removes it by id.
macro_rules! for_each_type {
    ($system:ident) => {
        for_each_type!($system: First);
        #[cfg(many_types)]
        for_each_type!($system:
            A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 B0 B1 B2 B3 B4 B5 B6 B7 B8 B9
            C0 C1 C2 C3 C4 C5 C6 C7 C8 C9 D0 D1 D2 D3 D4 D5 D6 D7 D8 D9);
    };
    ($system:ident: $($Type:ident)*) => {$({
        $system!($Type);
    })*};
}
pub(crate) use for_each_type;
