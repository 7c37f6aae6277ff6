//! `restore` runs in the daemon's place, because it must work where no daemon can start.

use std::path::Path;

use proto::{
    Home, RepoName, Result,
    calls::{Launch, Restored},
};

use super::instance::{self, Instance};
use crate::admin::maintenance::restore::Source;

/// An agent's hook may start a new daemon between the old one's end and our taking the lock.
const ATTEMPTS: usize = 50;

/// Brings back the backup in `folder`, or `only` one of its repositories.
pub fn restore(home: &Home, folder: &Path, only: Option<&RepoName>) -> Result<Restored> {
    let source = Source::read(folder, only)?;
    for _ in 0..ATTEMPTS {
        instance::stop_daemon(home)?;
        // While we hold the lock, no daemon starts, and clients wait.
        if let Some(_lock) = Instance::claim(home, Launch::OnDemand)? {
            return source.restore_into(home);
        }
    }
    Err(instance::already_running())
}
