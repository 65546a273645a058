//! The `stillframe` command.

#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    stillframe::run_command()
}
