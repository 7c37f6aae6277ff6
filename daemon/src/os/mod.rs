//! The operating system: files, other programs, threads and random numbers.

pub mod background;
pub mod failpoints;
pub mod files;
pub mod parallel;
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
