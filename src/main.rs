//! The entry point of the `stillframe` command.
//!
//! The command itself is in the library's `cli` module, because it uses the crate's private API.

#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    stillframe::run_command()
}
