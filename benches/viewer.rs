//! Times the viewer's server on a long recording, beside loading one save of its world.

#[path = "shared/client.rs"]
mod client;
#[path = "shared/crowd.rs"]
mod crowd;

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use client::Client;
use crowd::{Position, vector};
use stillframe::{Recorder, Registry, Seed};

const TICKS: u64 = 1000;

/// A tenth of the entities move at each tick, other ones each time.
fn write_files(recording: &Path, save: &Path) -> Result<Registry, Box<dyn Error>> {
    let (registry, mut draft) = crowd::crowd()?;
    let mut recorder = Recorder::create(&registry, recording)?;
    for tick in 0..TICKS {
        let moving = draft.query_mut::<&mut Position>().skip(tick as usize % 10).step_by(10);
        moving.zip(0..).for_each(|(position, n)| position.0 = vector(Seed::new(n).at(tick)));
        recorder.record(tick, draft.snapshot())?;
    }
    registry.save(&draft, save)?;
    Ok(registry)
}

struct Viewer(Child, Client);

impl Viewer {
    fn open(file: &Path) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stillframe"));
        let mut child = command.arg("view").arg(file).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let viewer = Self(child, Client::new(line.split(' ').nth(1).unwrap()));
        viewer.go_to(0);
        viewer
    }

    fn go_to(&self, tick: u64) {
        self.1.poll();
        self.1.draw(tick);
    }

    /// As Linux reports it.
    fn peak_memory(&self) -> String {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap_or("unknown")
            .trim()
            .into()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The median and the longest of so many runs, in milliseconds. Results are dropped untimed.
fn time<T>(runs: u64, run: impl FnMut(u64) -> T) -> [f64; 2] {
    time_after(runs, |_| (), run)
}

fn time_after<T>(runs: u64, prepare: impl Fn(u64), mut run: impl FnMut(u64) -> T) -> [f64; 2] {
    let mut times = Vec::from_iter((0..runs).map(|n| {
        prepare(n);
        let start = Instant::now();
        let _result = run(n);
        start.elapsed().as_secs_f64() * 1e3
    }));
    times.sort_by(f64::total_cmp);
    [times[times.len() / 2], times[times.len() - 1]]
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let [recording, save] = ["run.rec", "last.save"].map(|name| folder.path().join(name));
    let registry = write_files(&recording, &save)?;
    let load = time(15, |_| Registry::new().load(&save).unwrap());
    let viewer = Viewer::open(&recording);
    let row = |work: &str, [median, worst]: [f64; 2]| {
        println!("| {work} | {median:.1} ms | {worst:.1} ms | {:.2} |", median / load[0]);
    };
    println!("| Work | Median | Longest | Median over a load |\n|---|--:|--:|--:|");
    row("load one save, without its types", load);
    row("the same with its types", time(15, |_| registry.load(&save).unwrap()));
    row("open the viewer", time(9, |_| Viewer::open(&recording)));
    row("seek", time(40, |n| viewer.go_to((n * 617 + 333) % TICKS)));
    for (way, first, by) in [("back", 600_u64, -1), ("forward", 0, 1)] {
        let tick = |n| first.saturating_add_signed(n as i64 * by);
        let step = |n| viewer.go_to(tick(n));
        row(&format!("step {way}, with the key held"), time(100, step));
        // The page asks for this while a person looks at the tick before.
        let read_ahead = |n| drop(viewer.1.get(&format!("moment?tick={}", tick(n))));
        row(&format!("step {way}, after a look"), time_after(100, read_ahead, step));
    }
    let early = viewer.peak_memory();
    (100..TICKS).for_each(|tick| viewer.go_to(tick));
    println!(
        "\nPeak memory: {early} so far, and {} after stepping to the end.",
        viewer.peak_memory()
    );
    let typed = registry.load(&save)?.heap_bytes();
    println!("One world with its types: {} kB.", typed / 1024);
    Ok(())
}
