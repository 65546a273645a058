//! The `stillframe` command, run as a user runs it.
#![cfg(feature = "cli")]

mod exporting;
mod fixtures;

mod comparing;
#[cfg(unix)]
mod merging;
#[cfg(unix)]
mod piping;
mod reading;
mod released;
mod replays;
mod searching;
mod serving;
mod writing;
