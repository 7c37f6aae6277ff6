//! The files on a checkout's default branch, and the renames that led to them.

use std::path::Path;

use super::command::git;

/// `HEAD` is not among them: a feature branch that deletes a folder has not made its rules untrue.
const CANDIDATES: [&str; 6] = [
    "upstream/HEAD",
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
];
const COMMITS_SEARCHED: &str = "--max-count=300";

pub struct Rename {
    pub from: String,
    pub to: String,
}

/// The commit at the tip of the default branch, as of the user's last fetch.
pub async fn tip(root: &Path) -> Option<String> {
    for branch in CANDIDATES {
        if let Ok(commit) = git(root, &["rev-parse", "--verify", "--quiet", branch]).await {
            return Some(commit.trim().to_owned());
        }
    }
    None
}

pub async fn files(root: &Path, commit: &str) -> Option<Vec<String>> {
    let arguments = ["ls-tree", "-r", "-z", "--name-only", commit];
    let listing = git(root, &arguments).await.ok()?;
    Some(listing.split_terminator('\0').map(str::to_owned).collect())
}

/// The recent renames in the history of `commit`, newest first.
pub async fn renames(root: &Path, commit: &str) -> Vec<Rename> {
    let arguments = [
        "log",
        "-z",
        "-M",
        "--diff-filter=R",
        "--name-status",
        "--format=",
        COMMITS_SEARCHED,
        commit,
    ];
    let log = git(root, &arguments).await.unwrap_or_default();
    let fields: Vec<&str> = log.split_terminator('\0').collect();
    let mut renames = Vec::new();
    for &[_similarity, from, to] in fields.as_chunks().0 {
        renames.push(Rename {
            from: from.to_owned(),
            to: to.to_owned(),
        });
    }
    renames
}
