//! The command line of a study's program. The doc comments on the arguments are its `--help` text.
//!
//! A *study* is many runs of one model, each with one *scenario* (a row of parameters) and one
//! *replicate* (a seed). All runs start from the *warm* world, which is simulated once, in the
//! warm-up. Each finished run leaves a *result* file in the study's folder.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use indicatif::ProgressBar;
use serde_json::json;

use super::folder::{Folder, result_file};
use super::gather::write_tables;
use super::run::StudyRun;
use super::study::Study;
use super::terminal::print;
use super::workers::{check_model, run_missing};
use crate::files::{Format, Recorder};
use crate::simulation::StepError;
use crate::tables::TableFormat;
use crate::terminal::{is_closed_pipe, print_to_stderr};

/// A study. With no command, it does the runs that are missing and writes the tables
#[derive(Parser)]
#[command(
    after_help = "Exit codes: 0 if all is well, 1 if runs failed or are missing, 2 for trouble."
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The folder for the results
    #[arg(long, global = true, value_name = "FOLDER", default_value = "results")]
    out: PathBuf,
    /// The form of the tables
    #[arg(long, global = true, default_value = "csv")]
    format: TableFormat,
    /// How many runs are done at once [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    /// Print a line for each run
    List {
        /// Print JSON, one object on each line
        #[arg(long)]
        json: bool,
    },
    /// Only warm up, and check that the model fits the runs that are done
    WarmUp,
    /// Do these runs, unless they are done
    Run {
        /// Their numbers, as `list` prints them
        #[arg(required = true, value_name = "RUN")]
        numbers: Vec<usize>,
        /// Do not check the model against finished runs, since `warm-up` has just done so
        #[arg(long)]
        no_check: bool,
    },
    /// Write the tables of the runs that are done
    Tables,
    /// Simulate one run into a recording with stages, for the `stillframe` debugger
    Record {
        /// Its number, as `list` prints it
        run: usize,
        /// The recording
        file: PathBuf,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
    },
}

impl Study {
    /// Runs the study as a command-line program. The first argument is the program's name. Pass
    /// [`std::env::args_os()`], and return the result from your `main`.
    ///
    /// With no further arguments, it does each run that has no result in the folder `results`, on
    /// all cores, and writes the tables. `--help` lists the other commands. The exit code is 1 if a
    /// run has failed or is missing, and 2 for any other error.
    pub fn main(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        let arguments = match Arguments::try_parse_from(arguments.into_iter().map(Into::into)) {
            Ok(arguments) => arguments,
            // Clap reports `--help` as an error too, but one that goes to standard output.
            Err(usage) => {
                _ = usage.print();
                return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
            }
        };
        match self.execute(arguments) {
            Ok(unfinished) => ExitCode::from(u8::from(unfinished > 0)),
            // This is the code that a shell reports for a process that SIGPIPE has ended.
            Err(error) if is_closed_pipe(&error) => ExitCode::from(141),
            Err(error) => {
                print_to_stderr(&format!("error: {error:#}"));
                ExitCode::from(2)
            }
        }
    }

    /// Carries out a command. Returns how many of the runs that it needed failed or are missing.
    fn execute(&self, Arguments { command, out, format, threads }: Arguments) -> Result<usize> {
        let runs = self.runs()?;
        let threads = threads.or(available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let run_by_number = |number: usize| {
            let message = || format!("there is no run {number}: the last is {}", runs.len() - 1);
            runs.get(number).copied().with_context(message)
        };
        // Only `record` can do without the folder, so each command deals with this error itself.
        let folder = Folder::open(self, &out);
        match command {
            None => {
                let folder = folder?;
                check_model(&folder, &runs, &runs, threads)?;
                run_missing(&folder, &runs, threads)?;
                write_tables(&folder, &runs, format)
            }
            Some(Command::Tables) => write_tables(&folder?, &runs, format),
            Some(Command::List { json }) => list(&folder?, &runs, json).map(|()| 0),
            Some(Command::WarmUp) => {
                let folder = folder?;
                check_model(&folder, &runs, &runs, threads)?;
                folder.warm_world().map(|_| 0)
            }
            Some(Command::Run { numbers, no_check }) => {
                let folder = folder?;
                let distinct = BTreeSet::from_iter(numbers).into_iter();
                let chosen = distinct.map(run_by_number).collect::<Result<Vec<_>>>()?;
                if !no_check && !chosen.iter().all(|run| folder.has_result(run)) {
                    check_model(&folder, &runs, &chosen, threads)?;
                }
                run_missing(&folder, &chosen, threads)
            }
            Some(Command::Record { run, file, force }) => {
                record(&run_by_number(run)?, &file, force, folder.ok())
            }
        }
    }
}

/// The command `record`. Returns 1 if the run fails, and otherwise 0.
///
/// It works without a folder, so it also serves for a model that is being fixed and no longer fits
/// its results. If there is a folder, it warns when the run ends differently from its saved result.
fn record(run: &StudyRun, file: &Path, force: bool, folder: Option<Folder>) -> Result<usize> {
    ensure!(force || !file.exists(), "{} exists: add --force to replace it", file.display());
    let registry = &run.study.registry;
    // Other runs load the warm world from a save, so encode and decode it here too.
    let warm = run.study.simulate_warm_up(&ProgressBar::hidden())?;
    let warm = registry.decode(&registry.encode(&warm, Format::Binary)?)?;
    let checksum = match run.record(&warm, Recorder::create(registry, file)?) {
        Err(error) if error.is::<StepError>() => {
            print_to_stderr(&format!("{run} failed: {error}"));
            return Ok(1);
        }
        recorded => recorded?,
    };
    // The warning is only a help, so a result that cannot be loaded is ignored.
    let result = folder.and_then(|folder| folder.result(run).ok()?);
    if result.is_some_and(|result| result.checksum != checksum) {
        print_to_stderr(&format!(
            "warning: {run} ends otherwise than its result: has the model changed?"
        ));
    }
    Ok(0)
}

/// The command `list`: prints a line of text or a JSON object for each run.
fn list(folder: &Folder, runs: &[StudyRun], json: bool) -> Result<()> {
    for run @ StudyRun { number, scenario, replicate, parameters, seed, .. } in runs {
        let checksum = folder.result(run)?.map(|result| result.checksum);
        if json {
            let object = json!({
                "run": number, "scenario": scenario, "replicate": replicate, "parameters": parameters,
                "seed": seed.to_bits(), "checksum": checksum, "file": result_file(run),
            });
            print(&object.to_string())?;
        } else {
            let state = if checksum.is_some() { "done" } else { "to do" };
            print(&format!("{run}, {state}: {parameters}"))?;
        }
    }
    Ok(())
}
