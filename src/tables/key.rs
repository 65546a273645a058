//! The cells that tell which row it is.

use std::fmt::Display;

#[derive(Clone, Copy)]
pub enum KeyCell<'a> {
    #[cfg_attr(
        not(feature = "ensemble"),
        expect(dead_code, reason = "only a study has runs to do")
    )]
    Null,
    Number(u64),
    /// Text of our own, such as an id, which needs no quoting.
    Word(&'a dyn Display),
    /// A user's text.
    #[cfg_attr(
        not(feature = "cli"),
        expect(dead_code, reason = "only an export has names as keys")
    )]
    Text(&'a str),
}
