//! Dedicated thread pools for the parallel queries of writers.
//!
//! A *writer* is a thread that holds a store's write lock. In a shared pool, a thread that works on
//! the writer's query could pick up an unrelated job that waits for the same lock, and deadlock. So
//! each such query borrows a pool that runs nothing else. Idle pools are cached.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::lock::lock;
use super::writer::{WAITING_WRITERS, WaitingWriters, WriterGuard, waiting_writers};

/// Once this many pools are lent, the cores are busy, so each further pool gets a single thread.
const MAX_FULL_SIZE_POOLS: usize = 4;
/// How many pools are cached for later queries. The limit bounds the number of idle threads.
const MAX_IDLE_POOLS: usize = 16;
/// The stack size of each thread. It is generous because rayon does not reveal the stack size of
/// the user's own pool, and only the part that is used takes memory.
const STACK_BYTES: usize = 16 << 20;

static POOLS: Mutex<PoolCache> = Mutex::new(PoolCache { idle: Vec::new(), lent: 0 });

/// The dedicated pools of the whole process.
struct PoolCache {
    /// The pools that are not in use, least recently used first.
    idle: Vec<QueryPool>,
    /// How many pools are in use.
    lent: usize,
}

/// A thread pool that runs one query at a time.
struct QueryPool {
    threads: ThreadPool,
    /// The writers that wait for the current query. Each of the pool's threads shares this list, so
    /// that it can panic instead of deadlocking if the query writes to one of their stores.
    writers: WaitingWriters,
}

/// A borrowed pool, which returns to the cache when this is dropped. It holds `None` if threads
/// cannot be started, as on the web.
struct PoolLoan(Option<QueryPool>);

/// Runs `work`, which makes rayon calls, apart from all other rayon jobs if this thread is a
/// writer.
///
/// The work then runs in a dedicated pool, normally of the same size as the pool that it would have
/// run in, and this thread takes no other job meanwhile. On any other thread, `work` is simply
/// called.
pub fn apart<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    // The `Option` turns the `FnOnce` into an `FnMut`, which can be passed as a `&mut dyn`.
    let mut work = Some(work);
    let mut result = None;
    run_apart(&mut || result = work.take().map(|work| work()));
    result.expect("the work has run")
}

/// The body of [`apart`]. It is not generic, so that it is compiled once rather than for each
/// query.
fn run_apart(work: &mut (dyn FnMut() + Send)) {
    let loan = WriterGuard::is_held().then(PoolLoan::take);
    let Some(PoolLoan(Some(pool))) = &loan else { return work() };
    // The writers that wait for this thread also wait, through it, for the pool.
    let writers = [waiting_writers(), vec![thread::current().id()]].concat();
    *lock(&pool.writers) = writers;
    if rayon::current_thread_index().is_none() {
        return pool.threads.install(work);
    }
    // A rayon thread that waits in `install` runs the jobs of its own pool meanwhile. So let a
    // plain thread call `install`, and block until that thread ends.
    let ended = thread::scope(|scope| scope.spawn(|| pool.threads.install(work)).join());
    ended.unwrap_or_else(|panic| resume_unwind(panic));
}

impl PoolLoan {
    /// Borrows a cached pool of the right size, or starts a new one.
    fn take() -> Self {
        let usual_size = rayon::current_num_threads();
        let mut pools = lock(&POOLS);
        let size = if pools.lent < MAX_FULL_SIZE_POOLS { usual_size } else { 1 };
        pools.lent += 1;
        let found = pools.idle.iter().rposition(|pool| pool.threads.current_num_threads() == size);
        let cached = found.map(|position| pools.idle.remove(position));
        // Starting threads is slow, so do it outside the lock.
        drop(pools);
        Self(cached.or_else(|| QueryPool::new(size)))
    }
}

impl Drop for PoolLoan {
    fn drop(&mut self) {
        let mut pools = lock(&POOLS);
        pools.lent -= 1;
        if let Some(pool) = self.0.take() {
            lock(&pool.writers).clear();
            pools.idle.push(pool);
        }
        if pools.idle.len() > MAX_IDLE_POOLS {
            pools.idle.remove(0);
        }
    }
}

impl QueryPool {
    /// Starts a pool of `size` threads. `None` if the threads cannot be started.
    fn new(size: usize) -> Option<Self> {
        let writers = WaitingWriters::default();
        let shared = Arc::clone(&writers);
        let threads = ThreadPoolBuilder::new()
            .num_threads(size)
            .stack_size(STACK_BYTES)
            .thread_name(|index| format!("stillframe query {index}"))
            .start_handler(move |_| WAITING_WRITERS.set(Some(Arc::clone(&shared))));
        Some(Self { threads: threads.build().ok()?, writers })
    }
}
