//! The `stillframe` command. It parses arguments and prints, and leaves the work to `debug`.

mod arguments;
mod compare;
mod convert;
mod desync;
mod driver;
mod export;
mod inputs;
mod inspect;
mod listing;
mod merge;
mod output;
mod search;
mod ticks;
mod unfinished;
mod verify;

use std::panic::resume_unwind;
use std::process::ExitCode;
use std::{io, thread};

use clap::Parser;

use self::arguments::{Arguments, Command};
use self::output::{Output, Verdict, tell};
use crate::debug::{STACK_BYTES, explained};
use crate::files::FileError;

fn run(Arguments { command, json, limits }: Arguments) -> anyhow::Result<Verdict> {
    let limits = limits.into();
    let mut out = Output::new(json);
    let verdict = match command {
        Command::Info(it) => inspect::info(&it, limits, &mut out),
        Command::Show(it) => inspect::show(&it, limits, &mut out),
        Command::Diff(it) => compare::diff(&it, limits, &mut out),
        Command::Log(it) => compare::log(&it, limits, &mut out),
        Command::Find(it) => search::find(&it, limits, &mut out),
        Command::Why(it) => search::why(&it, limits, &mut out),
        Command::Inputs(it) => inputs::inputs(&it, limits, &mut out),
        Command::Desync(it) => desync::desync(&it, limits, &mut out),
        Command::Verify(it) => verify::verify(&it, limits, &mut out),
        Command::Convert(it) => convert::convert(&it, limits, &mut out),
        Command::Export(it) => export::export(&it, limits, &mut out),
        Command::Merge(it) => merge::merge(&it, limits, &mut out),
        Command::Resolve(it) => merge::resolve(&it, limits, &mut out),
        Command::Text(it) => listing::text(&it, limits, &mut out),
        Command::Steps(it) => listing::steps(&it, limits, &mut out),
        Command::View(it) => inspect::view(it, limits, &mut out),
    };
    out.flush()?;
    verdict
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref().or_else(|| error.downcast_ref::<FileError>()?.io_error());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Runs the command with the arguments of this process. For `src/main.rs` alone.
pub fn run_command() -> ExitCode {
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(Arguments::parse()));
    let ended = thread.map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
    unfinished::wait_if_interrupted();
    match ended.unwrap_or_else(|error| Err(error.into())) {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Found) => ExitCode::from(1),
        // As a shell reports a process that SIGPIPE ended.
        Err(error) if is_closed_pipe(&error) => ExitCode::from(141),
        Err(error) => {
            tell("error", &explained(&error));
            ExitCode::from(2)
        }
    }
}
