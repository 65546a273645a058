//! Many runs of one model: stating them, doing them, and gathering their results in tables.

mod command;
mod folder;
mod gather;
mod local;
mod outcome;
mod run;
mod study;

pub use study::Study;
