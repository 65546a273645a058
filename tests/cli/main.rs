//! The `stillframe` command, run as a user runs it.
#![cfg(feature = "cli")]

mod fixtures;
#[cfg(unix)]
mod git;

mod comparing;
#[cfg(unix)]
mod counted_ids;
mod exporting;
#[cfg(unix)]
mod git_histories;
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
