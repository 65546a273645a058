//! Ensembles: many runs of one model, and the tables of their results.
//!
//! A [`Study`] describes the model and its *scenarios*, which are rows of parameters. A [`run`] is
//! one scenario under one seed. Each finished run leaves an [`outcome`] in the study's [`folder`],
//! which is the only state there is. So threads, processes and machines can all share the work.
//!
//! A new subcommand goes in [`command`], and a new table in [`gather`].

mod command;
mod folder;
mod gather;
mod outcome;
mod run;
mod study;
mod terminal;
mod workers;

pub use study::Study;
