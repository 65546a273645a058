//! The `stillframe` command, run as a user runs it.
#![cfg(feature = "cli")]

mod fixtures;

mod comparing;
mod reading;
mod released;
mod serving;
mod writing;
