//! Work that is shared among the machine's cores.

use rayon::prelude::*;

/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Further threads take longer to start than a usual set-up takes to judge.
const MAX_THREADS: usize = 8;

/// The answer for each item, in their order.
pub(crate) fn map<'i, I: Sync, T: Send>(
    items: &'i [I],
    answer: impl Fn(&'i I) -> T + Sync,
) -> Vec<T> {
    let shared = || items.par_iter().map(&answer).collect();
    match items.len() {
        0 | 1 => items.iter().map(answer).collect(),
        tasks => in_pool(tasks, shared).unwrap_or_else(|_| items.iter().map(&answer).collect()),
    }
}

/// The answers of two tasks.
pub(crate) fn join<A: Send, B: Send>(
    first: impl Fn() -> A + Sync,
    second: impl Fn() -> B + Sync,
) -> (A, B) {
    in_pool(usize::MAX, || rayon::join(&first, &second)).unwrap_or_else(|_| (first(), second()))
}

/// Fails if no thread can be started.
fn in_pool<T: Send>(
    tasks: usize,
    work: impl FnOnce() -> T + Send,
) -> Result<T, rayon::ThreadPoolBuildError> {
    if rayon::current_thread_index().is_some() {
        return Ok(work());
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.min(tasks).min(MAX_THREADS));
    Ok(pool.stack_size(STACK_BYTES).build()?.install(work))
}
