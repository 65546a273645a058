//! How long a recording takes to go to a tick.

use std::io::Cursor;
use std::time::Instant;

use stillframe::{Format, Recording, Registry, World};

/// The longest that it takes to go to a tick from a later one, beside loading a save of `last`.
pub fn slowest_seek(registry: &Registry, file: Vec<u8>, last: &World) -> Vec<(&'static str, f64)> {
    const TRIED: usize = 75;

    let mut recording = Recording::new(registry, Cursor::new(file)).unwrap();
    let ticks = recording.frame_infos().len();
    let save = registry.encode(last, Format::Binary).unwrap();
    let mut seek = |tick: usize| {
        drop(recording.at(tick as u64 + 1).unwrap());
        let start = Instant::now();
        let world = recording.at(tick as u64).unwrap();
        (start.elapsed(), world).0
    };
    let mut tried =
        Vec::from_iter((0..ticks - 1).step_by(ticks / TRIED).map(|tick| (seek(tick), tick)));
    tried.sort();
    // The slowest few are timed again, by turns with the load, so that noise does not pick one.
    let load = || {
        let start = Instant::now();
        let world = registry.decode(&save).unwrap();
        (start.elapsed(), world).0
    };
    let medians = tried.iter().rev().take(5).map(|&(_, tick)| {
        let mut times = [(); 5].map(|()| [seek(tick), load()].map(|time| time.as_secs_f64()));
        times.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
        times[2]
    });
    let [seek, load] = medians.max_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1]))).unwrap();
    vec![("", seek), ("loading a save", load)]
}
