//! Times contestants in turns, and checks that they computed the same.

use std::hint::black_box;
use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 7;
const MAX_ROUNDS: usize = 101;
/// Rounds beyond the minimum are run while a race has taken less than this.
const BUDGET: Duration = Duration::from_millis(700);

/// One contestant in one workload.
pub struct Entrant {
    name: &'static str,
    work: Box<dyn Work>,
}

trait Work {
    /// Runs a round, and gives the time of one repetition.
    fn time(&mut self) -> f64;
    fn digest(&mut self) -> u64;
}

struct Closures<S, P, R, D> {
    state: S,
    prepare: P,
    repetitions: usize,
    run: R,
    digest: D,
}

impl<S, P: FnMut(&mut S), R: FnMut(&mut S), D: FnMut(&mut S) -> u64> Work for Closures<S, P, R, D> {
    fn time(&mut self) -> f64 {
        (self.prepare)(&mut self.state);
        let start = Instant::now();
        for _ in 0..self.repetitions {
            (self.run)(black_box(&mut self.state));
        }
        start.elapsed().as_secs_f64() / self.repetitions as f64
    }

    fn digest(&mut self) -> u64 {
        (self.digest)(&mut self.state)
    }
}

impl Entrant {
    /// Each round calls `run` on the one `state` so many times.
    pub fn repeated<S: 'static>(
        name: &'static str,
        state: S,
        repetitions: usize,
        run: impl FnMut(&mut S) + 'static,
        digest: impl FnMut(&mut S) -> u64 + 'static,
    ) -> Self {
        let prepare = |_: &mut S| {};
        Self { name, work: Box::new(Closures { state, prepare, repetitions, run, digest }) }
    }

    /// Each round calls `pause`, which is not timed, and then `run` once.
    pub fn paced<S: 'static>(
        name: &'static str,
        state: S,
        pause: impl FnMut(&mut S) + 'static,
        run: impl FnMut(&mut S) + 'static,
        digest: impl FnMut(&mut S) -> u64 + 'static,
    ) -> Self {
        Self {
            name,
            work: Box::new(Closures { state, prepare: pause, repetitions: 1, run, digest }),
        }
    }

    /// Each round calls `run` once, on a new state. Making and dropping that is not timed.
    pub fn fresh<S: 'static>(
        name: &'static str,
        make: impl Fn() -> S + 'static,
        mut run: impl FnMut(&mut S) + 'static,
        mut digest: impl FnMut(&mut S) -> u64 + 'static,
    ) -> Self {
        let work = Closures {
            state: None,
            prepare: move |state: &mut Option<S>| {
                *state = None;
                *state = Some(make());
            },
            repetitions: 1,
            run: move |state: &mut Option<S>| run(state.as_mut().unwrap()),
            digest: move |state: &mut Option<S>| digest(state.as_mut().unwrap()),
        };
        Self { name, work: Box::new(work) }
    }
}

/// Repetitions that make a round over `size` entities long enough to time.
pub fn repetitions(size: usize) -> usize {
    (1_000_000 / size).max(1)
}

/// Each entrant's median time in seconds. Panics unless their digests agree.
pub fn race(mut entrants: Vec<Entrant>) -> Vec<(&'static str, f64)> {
    let mut times = vec![Vec::new(); entrants.len()];
    let start = Instant::now();
    for round in 0..MAX_ROUNDS {
        if round >= MIN_ROUNDS && start.elapsed() > BUDGET {
            break;
        }
        for turn in 0..entrants.len() {
            let next = (round + turn) % entrants.len();
            times[next].push(entrants[next].work.time());
        }
    }
    let digests: Vec<_> =
        entrants.iter_mut().map(|entrant| (entrant.name, entrant.work.digest())).collect();
    assert!(
        digests.iter().all(|(_, digest)| *digest == digests[0].1),
        "results differ: {digests:?}"
    );
    entrants.iter().map(|entrant| entrant.name).zip(times.into_iter().map(median)).collect()
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
