//! The command line of a study. The comments on its arguments are its help.

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use serde_json::json;

use super::folder::{Folder, result_file};
use super::gather::gather;
use super::local::{do_missing, tell, warm};
use super::run::Run;
use super::study::Study;
use crate::reflect::printable;
use crate::tables::TableFormat;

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
    /// Only warm up, and print the names of the files that runs need
    WarmUp,
    /// Do these runs, unless they are done
    Run {
        /// Their numbers, as `list` prints them
        #[arg(required = true, value_name = "RUN")]
        numbers: Vec<usize>,
    },
    /// Write the tables of the runs that are done
    Tables,
    /// Simulate one run into a recording, for the `stillframe` debugger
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
    /// Acts as a program with these arguments, of which the first is its name. Pass it
    /// [`std::env::args_os()`], and return its result from your `main`.
    ///
    /// With no more arguments, it does each run that has no result in the folder `results`, on all
    /// cores, and writes the tables. `--help` lists the rest. The exit code is 1 if a run has failed
    /// or is missing, and 2 for other trouble.
    pub fn main(&self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        match Arguments::try_parse_from(arguments.into_iter().map(Into::into)) {
            Ok(arguments) => match self.obey(arguments) {
                Ok(lacking) => ExitCode::from(u8::from(lacking > 0)),
                // As a shell reports a process that SIGPIPE ended.
                Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => {
                    ExitCode::from(141)
                }
                Err(error) => {
                    tell(&format!("error: {error:#}"));
                    ExitCode::from(2)
                }
            },
            Err(usage) => {
                _ = usage.print();
                ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
            }
        }
    }

    /// Returns how many of the runs that were asked for have no result.
    fn obey(&self, Arguments { command, out, format, threads }: Arguments) -> Result<usize> {
        let (runs, folder) = (self.runs()?, Folder::open(self, &out)?);
        let threads = threads.or(available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let numbered = |number: usize| {
            let last = runs.len() - 1;
            runs.get(number)
                .copied()
                .with_context(|| format!("there is no run {number}: the last is {last}"))
        };
        match command {
            None => {
                do_missing(&folder, &runs, threads).and_then(|_| tables(&folder, &runs, format))
            }
            Some(Command::Tables) => tables(&folder, &runs, format),
            Some(Command::List { json }) => {
                runs.iter().try_for_each(|run| list(&folder, run, json)).map(|()| 0)
            }
            Some(Command::WarmUp) => {
                let _warm = warm(&folder)?;
                folder.shared_files().iter().try_for_each(|it| print(it)).map(|()| 0)
            }
            Some(Command::Run { mut numbers }) => {
                numbers.sort_unstable();
                numbers.dedup();
                let chosen: Result<Vec<_>> = numbers.into_iter().map(numbered).collect();
                do_missing(&folder, &chosen?, threads)
            }
            Some(Command::Record { run, file, force }) => {
                let (run, name) = (numbered(run)?, file.display());
                ensure!(force || !file.exists(), "{name} exists: add --force to replace it");
                let recorded = run.record(&warm(&folder)?, &file);
                Ok(recorded
                    .inspect_err(|it| tell(&format!("{run} failed: {it:#}")))
                    .is_err()
                    .into())
            }
        }
    }
}

fn list(folder: &Folder, run: &Run, json: bool) -> Result<()> {
    let (&Run { number, scenario, replicate, parameters, seed, .. }, result) =
        (run, folder.result(run)?);
    if !json {
        let state = if result.is_some() { "done" } else { "to do" };
        return print(&format!("{run}, {state}: {parameters}"));
    }
    let object = json!({
        "run": number, "scenario": scenario, "replicate": replicate, "parameters": parameters,
        "seed": seed.to_bits(), "checksum": result.map(|it| it.checksum),
        "file": result_file(run),
    });
    print(&object.to_string())
}

fn tables(folder: &Folder, runs: &[Run], format: TableFormat) -> Result<usize> {
    let (paths, missing) = gather(folder, runs, format)?;
    paths.iter().try_for_each(|path| print(&format!("wrote {}", path.display())))?;
    if missing > 0 {
        tell(&format!("warning: {missing} of {} runs are missing from the measures", runs.len()));
    }
    Ok(missing)
}

fn print(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(line))?)
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
