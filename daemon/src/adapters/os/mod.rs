//! The operating system: files, other programs, threads, the cache and random numbers.

pub mod failpoints;
pub mod files;
pub mod memo;
pub mod memory;
pub mod process;
pub mod random;

use proto::{Error, Result};

/// Runs disk work off the threads that answer requests. It finishes even if its caller gives up.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| Error::internal("the request ended in a panic"))?
}

/// Runs `work` to its end in a process that has no runtime, because it is not yet or not a daemon.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .map_err(Error::internal)?;
    runtime.block_on(work)
}
