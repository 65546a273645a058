//! Times the viewer's server on a long recording, beside loading one save of its world.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde::{Deserialize, Serialize};
use stillframe::{Draft, Recorder, Registry};

const ENTITIES: u32 = 100_000;
const TICKS: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Position([f32; 3]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Velocity([f32; 3]);
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health(u32);

/// A tenth of the entities move at each tick, other ones each time.
fn write_files(recording: &Path, save: &Path) -> Result<Registry, Box<dyn Error>> {
    let mut registry = Registry::new();
    registry.register::<Position>("position")?;
    registry.register::<Velocity>("velocity")?;
    registry.register::<Health>("health")?;
    let (mut draft, mut random) = (Draft::new(), ChaCha8Rng::seed_from_u64(1));
    let mut vector = || [(); 3].map(|()| random.next_u32() as f32 / 1e7);
    draft.spawn_batch((0..ENTITIES).map(|n| (Position(vector()), Velocity(vector()), Health(n))));
    let mut recorder = Recorder::create(&registry, recording)?;
    for tick in 0..TICKS {
        let moving = draft.query_mut::<&mut Position>().skip(tick as usize % 10).step_by(10);
        moving.for_each(|position| position.0 = vector());
        recorder.record(tick, draft.snapshot())?;
    }
    registry.save(&draft, save)?;
    Ok(registry)
}

struct Viewer(Child, String);

impl Viewer {
    fn open(recording: &Path) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stillframe"));
        let mut child = command.arg("view").arg(recording).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let viewer = Self(child, line.split('/').nth(2).unwrap().into());
        viewer.get("ticks");
        viewer.go_to(0);
        viewer
    }

    fn get(&self, question: &str) {
        let (mut stream, mut response) = (TcpStream::connect(&self.1).unwrap(), String::new());
        let request = format!("GET /api/{question} HTTP/1.0\r\nHost: localhost\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.0 200"), "{response}");
    }

    /// What the tree and the inspector ask.
    fn go_to(&self, tick: u64) {
        self.get(&format!("entities?tick={tick}&limit=100"));
        self.get(&format!("entity?tick={tick}&entity=7v0"));
    }

    /// As Linux reports it.
    fn peak_memory(&self) -> String {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap_or_default();
        status.lines().find_map(|it| it.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().into()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The median and the longest of so many runs, in milliseconds. Results are dropped untimed.
fn time<T>(runs: u64, mut run: impl FnMut(u64) -> T) -> [f64; 2] {
    let mut times = Vec::from_iter((0..runs).map(|n| {
        let (start, _result) = (Instant::now(), run(n));
        start.elapsed().as_secs_f64() * 1e3
    }));
    times.sort_by(f64::total_cmp);
    [times[times.len() / 2], times[times.len() - 1]]
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let [recording, save] = ["run.rec", "last.save"].map(|name| folder.path().join(name));
    let registry = write_files(&recording, &save)?;
    let (load, viewer) =
        (time(15, |_| Registry::new().load(&save).unwrap()), Viewer::open(&recording));
    let row = |work: &str, [median, worst]: [f64; 2]| {
        println!("| {work} | {median:.1} ms | {worst:.1} ms | {:.2} |", median / load[0]);
    };
    println!("| Work | Median | Longest | Median over a load |\n|---|--:|--:|--:|");
    row("load one save, without its types", load);
    row("the same with its types", time(15, |_| registry.load(&save).unwrap()));
    row("open the viewer", time(9, |_| Viewer::open(&recording)));
    row("seek", time(40, |n| viewer.go_to((n * 617 + 333) % TICKS)));
    row("step back", time(100, |n| viewer.go_to(600 - n)));
    row("step forward", time(100, |n| viewer.go_to(n)));
    let map = "xComponent=position&xField=[0]&yComponent=position&yField=[1]";
    row("the map's points", time(15, |_| viewer.get(&format!("map?tick=99&{map}"))));
    let early = viewer.peak_memory();
    (100..TICKS).for_each(|tick| viewer.go_to(tick));
    println!(
        "\nPeak memory: {early} so far, and {} after stepping to the end.",
        viewer.peak_memory()
    );
    Ok(())
}
