//! The `stillframe` command. It parses arguments and prints, and leaves the work to `debug`.

mod arguments;
mod compare;
mod convert;
mod desync;
mod export;
mod inspect;
mod output;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Command};
use self::output::{Output, Verdict};
use crate::debug::printable;

fn run(Arguments { command, json }: Arguments) -> anyhow::Result<Verdict> {
    let mut out = Output::new(json);
    let verdict = match command {
        Command::Info(it) => inspect::info(&it, &mut out),
        Command::Show(it) => inspect::show(&it, &mut out),
        Command::Diff(it) => compare::diff(&it, &mut out),
        Command::Log(it) => compare::log(&it, &mut out),
        Command::Desync(it) => desync::desync(&it, &mut out),
        Command::Verify(it) => verify::verify(&it, &mut out),
        Command::Convert(it) => convert::convert(&it, &mut out),
        Command::Export(it) => export::export(&it, &mut out),
        Command::View(it) => inspect::view(it, &mut out),
    };
    out.flush()?;
    verdict
}

/// Runs the command with the arguments of this process. For `src/main.rs` alone.
pub fn run_command() -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match run(Arguments::parse()) {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Found) => ExitCode::from(1),
        // As a shell reports a process that SIGPIPE ended.
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => ExitCode::from(141),
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {}", printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}
