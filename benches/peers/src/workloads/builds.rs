//! What component types add to the time of a user's release build.

use std::process::Command;
use std::time::{Instant, SystemTime};

use crate::report::Report;

const ROUNDS: usize = 3;

pub fn run(report: &mut Report) {
    report.row("build time of 40 component types", 40, Some(1.25), crate::report::seconds, || {
        let mut figures = [("", "ours"), ("hecs", "hecs"), ("bevy_ecs", "bevy")]
            .map(|library| (library, [f64::MAX; 2]));
        // The least is taken, which also leaves out the build of the dependencies.
        for _ in 0..ROUNDS {
            for ((_, example), times) in &mut figures {
                *times =
                    [false, true].map(|many| times[usize::from(many)].min(build(example, many)));
            }
        }
        figures.map(|((name, _), [few, many])| (name, many - few)).into()
    });
}

/// Builds one of `examples/types_*.rs` on one thread, so that the time is processor time.
fn build(example: &str, many_types: bool) -> f64 {
    // Cargo builds again when the flags are new.
    let nonce = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args([
        "rustc",
        "--quiet",
        "--release",
        "--jobs=1",
        &format!("--example=types_{example}"),
    ]);
    cargo
        .args(["--", &format!("--cfg=build_{nonce}")])
        .args(many_types.then_some("--cfg=many_types"));
    let start = Instant::now();
    assert!(cargo.status().unwrap().success());
    start.elapsed().as_secs_f64()
}
