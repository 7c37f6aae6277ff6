//! Spreading the work of opening a large store over the cores.

use std::{num::NonZero, thread};

/// Fewer items than this are not worth a thread.
const MIN_SHARE: usize = 64;

/// `items.iter().map(work)`, in order.
pub fn map<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if items.len() <= MIN_SHARE {
        return items.iter().map(work).collect();
    }
    let cores = thread::available_parallelism().map_or(1, NonZero::get).min(4);
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(cores).max(MIN_SHARE));
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().map(&work).collect::<Vec<_>>())).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
