//! The work on open stores that no call should wait for.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::Repos;
use crate::os::blocking;

const INTERVAL: Duration = Duration::from_secs(1);

/// Once a second, closes the stores that another program has replaced, and builds the indexes
/// that a change has outdated.
pub async fn run(repos: Arc<Repos>) {
    loop {
        sleep(INTERVAL).await;
        let repos = Arc::clone(&repos);
        let done = blocking(move || {
            for store in repos.open_stores() {
                store.catalog().index().prepare();
            }
            Ok(())
        });
        if let Err(error) = done.await {
            tracing::warn!("{error}");
        }
    }
}
