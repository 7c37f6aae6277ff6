//! The lock files of repo-knowledge-mcp, which are heeded but never taken.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use nix::{errno::Errno, sys::signal::kill, unistd::Pid};
use proto::{Code, Result};
use serde::Deserialize;

const TIMEOUT: Duration = Duration::from_secs(5);

pub const HINT: &str =
    "Let it finish or stop it (its MCP entries and cron lines too), then try again.";

/// Waits a few seconds for repo-knowledge-mcp to give up `locks`.
pub fn wait_for_writer(locks: &[PathBuf]) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while let Some((lock, pid)) = locks
        .iter()
        .find_map(|lock| Some((lock, live_holder(lock)?)))
    {
        if Instant::now() > deadline {
            let message = format!(
                "repo-knowledge-mcp (process {pid}) holds {}",
                lock.display()
            );
            return Err(Code::LockTimeout.because(message).hint(HINT));
        }
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

fn live_holder(lock: &Path) -> Option<i32> {
    #[derive(Deserialize)]
    struct Holder {
        pid: i32,
    }
    let Holder { pid } = serde_json::from_slice(&fs::read(lock).ok()?).ok()?;
    (pid > 0 && kill(Pid::from_raw(pid), None) != Err(Errno::ESRCH)).then_some(pid)
}
