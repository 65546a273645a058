//! The command line of a study. The comments on its arguments are its help.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread::available_parallelism;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use serde_json::json;

use super::folder::{Folder, TABLES, result_file};
use super::gather::{Findings, gather};
use super::local::{check_model, do_missing, tell, warm};
use super::run::Run;
use super::study::Study;
use crate::files::{Format, Recorder};
use crate::simulation::StepError;
use crate::tables::{TableFormat, printable};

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
    /// Acts as a program with these arguments, of which the first is its name. Pass it
    /// [`std::env::args_os()`], and return its result from your `main`.
    ///
    /// With no more arguments, it does each run that has no result in the folder `results`, on all
    /// cores, and writes the tables. `--help` lists the rest. The exit code is 1 if a run has
    /// failed or is missing, and 2 for other trouble.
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
        let runs = self.runs()?;
        let open = || Folder::open(self, &out);
        let threads = threads.or(available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let numbered = |number: usize| {
            let lacking = || format!("there is no run {number}: the last is {}", runs.len() - 1);
            runs.get(number).copied().with_context(lacking)
        };
        match command {
            None => {
                let folder = open()?;
                check_model(&folder, &runs, &runs, threads)?;
                do_missing(&folder, &runs, threads)?;
                tables(&folder, &runs, format)
            }
            Some(Command::Tables) => tables(&open()?, &runs, format),
            Some(Command::List { json }) => {
                let folder = open()?;
                runs.iter().try_for_each(|run| list(&folder, run, json)).map(|()| 0)
            }
            Some(Command::WarmUp) => {
                let folder = open()?;
                check_model(&folder, &runs, &runs, threads).and_then(|()| warm(&folder)).map(|_| 0)
            }
            Some(Command::Run { numbers, no_check }) => {
                let chosen: Result<Vec<_>> =
                    BTreeSet::from_iter(numbers).into_iter().map(numbered).collect();
                let folder = open()?;
                let chosen = chosen?;
                if !no_check && !chosen.iter().all(|run| folder.has_result(run)) {
                    check_model(&folder, &runs, &chosen, threads)?;
                }
                do_missing(&folder, &chosen, threads)
            }
            Some(Command::Record { run, file, force }) => {
                record(&numbered(run)?, &file, force, open().ok())
            }
        }
    }
}

/// It needs no folder, so that it also serves for a model that is being mended.
fn record(run: &Run, file: &Path, force: bool, folder: Option<Folder>) -> Result<usize> {
    ensure!(force || !file.exists(), "{} exists: add --force to replace it", file.display());
    let registry = &run.study.registry;
    let warm = registry.decode(&registry.encode(&run.study.warmed_up(|| ())?, Format::Binary)?)?;
    match run.record(&warm, Recorder::create(registry, file)?) {
        Err(error) if error.is::<StepError>() => {
            tell(&format!("{run} failed: {error}"));
            Ok(1)
        }
        recorded => {
            let checksum = format!("{:032x}", recorded?);
            let result = folder.and_then(|folder| folder.result(run).ok()?);
            if result.is_some_and(|result| result.checksum != checksum) {
                tell(&format!(
                    "warning: {run} ends otherwise than its result: has the model changed?"
                ));
            }
            Ok(0)
        }
    }
}

fn list(folder: &Folder, run: &Run, json: bool) -> Result<()> {
    let &Run { number, scenario, replicate, parameters, seed, .. } = run;
    let result = folder.result(run)?;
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

fn tables(folder: &Folder, runs: &[Run], wanted: TableFormat) -> Result<usize> {
    // Those that are there in another format would otherwise go stale.
    let is_due = |&&it: &&TableFormat| it == wanted || folder.table_file(TABLES[0], it).exists();
    let mut findings = Findings::default();
    for &format in TableFormat::value_variants().iter().filter(is_due) {
        findings = gather(folder, runs, format)?;
        for table in TABLES {
            print(&format!("wrote {}", folder.table_file(table, format).display()))?;
        }
    }
    let Findings { missing, ignores_seed } = findings;
    if missing > 0 {
        tell(&format!("warning: {missing} of {} runs are missing from the measures", runs.len()));
    }
    if ignores_seed {
        tell(
            "warning: all replicates measure the same: do the systems draw from the `Seed` resource?",
        );
    }
    Ok(missing)
}

fn print(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(line))?)
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}
