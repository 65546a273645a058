//! The cells that tell which row it is.

use std::fmt::Display;

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Null,
    Number(u64),
    /// Text of our own, such as an id, which needs no quoting.
    Word(&'a dyn Display),
    /// A user's text.
    Text(&'a str),
}
