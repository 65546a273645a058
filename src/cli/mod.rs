//! The `stillframe` command, which inspects, compares, converts and merges saves and recordings.
//!
//! This layer only parses arguments and prints. The `debug` layer reads the files and searches
//! them, and the `merge` layer has git's driver. The command does not have the user's Rust
//! types, so it handles all components in their encoded form.
//!
//! To add a command:
//!
//! 1. Add a variant to [`Command`] in `arguments.rs`. Its doc comments become its help.
//! 2. Write its function in a file of this folder, and print through [`Output`] so that `--json`
//!    works. Return a [`Verdict`] if the command can exit with code 1. A pass over many ticks
//!    belongs in `debug/questions/`, where the viewer can use it too.
//! 3. Call the function from [`dispatch`].

mod arguments;
mod compare;
mod convert;
mod desync;
mod export;
mod guids;
mod inspect;
mod listing;
mod merge;
mod output;
mod save_file;
mod search;
mod ticks;
mod unfinished;
mod verify;

use std::panic::resume_unwind;
use std::path::Path;
use std::process::ExitCode;
use std::thread;

use anyhow::Result;
use clap::Parser;

use self::arguments::{Arguments, Command};
use self::output::{Output, Verdict, report};
use crate::debug::{Input, STACK_BYTES, explained};
use crate::reflect::Limits;
use crate::terminal::is_closed_pipe;

/// Runs the command with the arguments of this process. Only `src/main.rs` should call it.
pub fn run_command() -> ExitCode {
    // Deeply nested values need a larger stack than the main thread has.
    let result = match thread::Builder::new().stack_size(STACK_BYTES).spawn(parse_and_run) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        Err(error) => Err(error.into()),
    };
    unfinished::block_if_interrupted();
    match result {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Found) => ExitCode::from(1),
        // Exit silently, with the code that a shell reports for a process that SIGPIPE killed.
        Err(error) if is_closed_pipe(&error) => ExitCode::from(141),
        Err(error) => {
            report("error", &explained(&error));
            ExitCode::from(2)
        }
    }
}

fn parse_and_run() -> Result<Verdict> {
    let Arguments { command, json, limits } = Arguments::parse();
    let mut out = Output::new(json);
    let verdict = dispatch(command, limits.into(), &mut out);
    // What a command printed before it failed is shown too.
    out.flush()?;
    verdict
}

/// Runs one command. The arms that `return` are those of commands that can exit with code 1.
fn dispatch(command: Command, limits: Limits, out: &mut Output) -> Result<Verdict> {
    let input = |path: &Path| Input::new(path, limits);
    let open = |path: &Path| input(path)?.open();
    match command {
        Command::Info { file, tick } => inspect::info(&input(&file)?, tick, out)?,
        Command::Show(args) => inspect::show(open(&args.file)?, &args, out)?,
        Command::Diff(args) => return compare::diff(&args, limits, out),
        Command::Log(args) => compare::log(open(&args.file)?, &args, out)?,
        Command::Find(args) => return search::find(open(&args.file)?, &args, out),
        Command::Why(args) => search::why(open(&args.file)?, &args, out)?,
        Command::Inputs { file, ticks } => listing::inputs(open(&file)?, &ticks, out)?,
        Command::Desync { first, second } => {
            return desync::desync(open(&first)?, open(&second)?, out);
        }
        Command::Verify { file } => return verify::verify(open(&file), out),
        Command::Convert(args) => convert::convert(open(&args.input)?, &args, out)?,
        Command::Export(args) => export::export(&args, limits, out)?,
        Command::Merge(args) => return merge::merge(&args, limits, out),
        Command::Resolve(args) => return merge::resolve(&args, limits, out),
        Command::Guids { file, replace_seeded } => {
            guids::guids(&file, replace_seeded, limits, out)?;
        }
        Command::Text { file } => listing::text(&input(&file)?, out)?,
        Command::Steps { file } => listing::steps(&open(&file)?, out)?,
        Command::View { file, other, port } => {
            let inputs = [file].into_iter().chain(other).map(|path| input(&path));
            inspect::view(inputs.collect::<Result<_, _>>()?, port, out)?;
        }
    }
    Ok(Verdict::Fine)
}
