//! The `stillframe` command. It reads files without their types, through the library's public API.

mod arguments;
mod changes;
mod commands;
mod fields;
mod output;
mod source;
mod subject;
mod viewer;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Command};
use self::commands::Verdict;
use self::output::{Output, printable};

fn run(Arguments { command, json }: Arguments) -> anyhow::Result<Verdict> {
    let mut out = Output::new(json);
    let verdict = match command {
        Command::Info(it) => commands::info(&it, &mut out),
        Command::Show(it) => commands::show(&it, &mut out),
        Command::Diff(it) => commands::diff(&it, &mut out),
        Command::Log(it) => commands::log(&it, &mut out),
        Command::Desync(it) => commands::desync(&it, &mut out),
        Command::Verify(it) => commands::verify(&it, &mut out),
        Command::Convert(it) => commands::convert(&it, &mut out),
        Command::Export(it) => commands::export(&it, &mut out),
        Command::View(it) => viewer::serve(&it, &mut out),
    };
    out.flush()?;
    verdict
}

fn main() -> ExitCode {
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
