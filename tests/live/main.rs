//! The viewer of a running program, through its routes. The page is tested in `tests/viewer`.
#![cfg(feature = "live")]

mod fixtures;

mod guard;
mod steering;
mod watching;
