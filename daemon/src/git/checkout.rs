//! What git says about a working directory.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use proto::RepoName;

use crate::os::{
    files::Stamp,
    process::{self, Limits},
};

/// For changes that do not show in `.git/config`, such as those of a linked worktree.
const REMEMBER_FOR: Duration = Duration::from_secs(30);
const GIT: Limits = Limits {
    deadline: Duration::from_secs(5),
    output_bytes: 64 << 20,
};

#[derive(Debug)]
pub struct Checkout {
    /// Those that look like a repository, by the remote's name.
    pub remotes: Vec<(String, RepoName)>,
}

#[derive(Default)]
pub struct Checkouts {
    seen: Mutex<HashMap<PathBuf, Seen>>,
}

struct Seen {
    at: Instant,
    config: Option<Stamp>,
    checkout: Arc<Checkout>,
}

impl Checkouts {
    /// The checkout that `directory` lies in.
    pub async fn around(&self, directory: &Path) -> Option<Arc<Checkout>> {
        let root = root_of(directory)?;
        let config = Stamp::read(&root.join(".git/config"));
        let is_fresh = |seen: &Seen| seen.at.elapsed() < REMEMBER_FOR;
        if let Some(seen) = self
            .seen
            .lock()
            .get(root)
            .filter(|seen| is_fresh(seen) && seen.config == config)
        {
            return Some(Arc::clone(&seen.checkout));
        }
        let listing = git(root, &["remote", "-v"]).await.unwrap_or_default();
        let remotes = listing.lines().filter_map(|line| {
            let (remote, url) = line.split_once('\t')?;
            let url = url.split_once(" (fetch)")?.0;
            // A relative path to another clone can look like owner/name.
            Some((
                remote.to_owned(),
                url.contains(':').then(|| url.parse().ok())??,
            ))
        });
        let checkout = Arc::new(Checkout {
            remotes: remotes.collect(),
        });
        let mut seen = self.seen.lock();
        seen.retain(|_, seen| is_fresh(seen));
        seen.insert(
            root.to_owned(),
            Seen {
                at: Instant::now(),
                config,
                checkout: Arc::clone(&checkout),
            },
        );
        Some(checkout)
    }
}

pub fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors()
        .find(|ancestor| ancestor.join(".git").exists())
}

/// The output of a git command that only reads; `None` if it fails.
pub async fn git(root: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = process::tool("git");
    command.arg("-C").arg(root).args(arguments);
    // A daemon that was started from a git hook has inherited that hook's repository.
    for variable in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
        "GIT_OBJECT_DIRECTORY",
    ] {
        command.env_remove(variable);
    }
    process::run(command, b"", GIT)
        .await
        .ok()
        .filter(process::Output::succeeded)
        .map(|output| output.text())
}

/// As opposed to a clone or a submodule.
pub fn is_linked_worktree(root: &Path) -> bool {
    std::fs::read_to_string(root.join(".git")).is_ok_and(|pointer| pointer.contains("/worktrees/"))
}
