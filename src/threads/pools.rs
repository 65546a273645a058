//! Thread pools that are lent to one writer's query at a time.

use std::panic::resume_unwind;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::writer::{EMPLOYERS, Employers, Writing, employers};

/// With so many pools at work the cores are busy, and each further one gets a single thread.
const MAX_WIDE: usize = 4;
/// So many pools are kept for later queries.
const MAX_IDLE: usize = 16;
/// Rayon does not tell what the user's own pool has. Only what is used takes memory.
const STACK_BYTES: usize = 16 << 20;

static POOLS: Mutex<Pools> = Mutex::new(Pools { idle: Vec::new(), lent: 0 });

struct Pools {
    /// The last was used last.
    idle: Vec<Pool>,
    lent: usize,
}

struct Pool {
    threads: ThreadPool,
    employers: Employers,
}

/// Gives its pool back when it is dropped. `None` where there are no threads, as on the web.
struct Loan(Option<Pool>);

/// Runs parallel work. If this thread holds a turn, that happens in a pool of its own, as wide as
/// the one that it would have run in, and this thread takes no other job meanwhile.
pub fn apart<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let mut work = Some(work);
    let mut result = None;
    run_apart(&mut || result = work.take().map(|work| work()));
    result.expect("the work has run")
}

/// Not generic, so that it is compiled once and not for each query.
fn run_apart(work: &mut (dyn FnMut() + Send)) {
    let loan = Writing::is_under_way().then(Loan::take);
    let Some(Loan(Some(pool))) = &loan else { return work() };
    let writers = [employers(), vec![thread::current().id()]].concat();
    *pool.employers.lock().unwrap_or_else(PoisonError::into_inner) = writers;
    if rayon::current_thread_index().is_none() {
        return pool.threads.install(work);
    }
    // In `install`, a rayon thread would run its own pool's jobs while it waits.
    let ended = thread::scope(|scope| scope.spawn(|| pool.threads.install(work)).join());
    ended.unwrap_or_else(|panic| resume_unwind(panic));
}

impl Loan {
    fn take() -> Self {
        let usual_width = rayon::current_num_threads();
        let mut pools = pools();
        let width = if pools.lent < MAX_WIDE { usual_width } else { 1 };
        pools.lent += 1;
        let at = pools.idle.iter().rposition(|it| it.threads.current_num_threads() == width);
        let idle = at.map(|at| pools.idle.remove(at));
        drop(pools);
        Self(idle.or_else(|| Pool::new(width)))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut pools = pools();
        pools.lent -= 1;
        if let Some(pool) = self.0.take() {
            pool.employers.lock().unwrap_or_else(PoisonError::into_inner).clear();
            pools.idle.push(pool);
        }
        if pools.idle.len() > MAX_IDLE {
            pools.idle.remove(0);
        }
    }
}

impl Pool {
    fn new(width: usize) -> Option<Self> {
        let employers = Employers::default();
        let shared = Employers::clone(&employers);
        let threads = ThreadPoolBuilder::new()
            .num_threads(width)
            .stack_size(STACK_BYTES)
            .thread_name(|at| format!("stillframe query {at}"))
            .start_handler(move |_| EMPLOYERS.with(|it| _ = it.set(Employers::clone(&shared))));
        Some(Self { threads: threads.build().ok()?, employers })
    }
}

fn pools() -> MutexGuard<'static, Pools> {
    POOLS.lock().unwrap_or_else(PoisonError::into_inner)
}
