//! The files on a checkout's default branch, the words in them, and their past.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use proto::Time;

use super::command::{self, Unreadable, git};

/// `HEAD` is not among them: a feature branch that deletes a folder has not made its rules untrue.
const CANDIDATES: [&str; 6] = [
    "refs/remotes/upstream/HEAD",
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];
const COMMITS_SEARCHED: &str = "--max-count=300";

pub struct Rename {
    pub from: String,
    pub to: String,
}

/// The commit at the tip of the default branch, as of the user's last fetch.
pub async fn tip(root: &Path) -> Option<String> {
    let format = ["for-each-ref", "--format=%(refname) %(objectname)"];
    let listing = git(root, &[&format[..], &CANDIDATES].concat()).await.ok()?;
    let commits: HashMap<&str, &str> = listing
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    let commit = CANDIDATES.iter().find_map(|branch| commits.get(branch))?;
    Some((*commit).to_owned())
}

pub async fn files(root: &Path, commit: &str) -> Option<Vec<String>> {
    let arguments = ["ls-tree", "-r", "-z", "--name-only", commit];
    let listing = git(root, &arguments).await.ok()?;
    Some(listing.split_terminator('\0').map(str::to_owned).collect())
}

/// The recent renames in the history of `commit`, newest first.
pub async fn renames(root: &Path, commit: &str) -> Vec<Rename> {
    let log = async |similarity| {
        let format = ["-z", "--diff-filter=R", "--name-status", "--format="];
        let arguments = [
            &["log", similarity],
            &format[..],
            &[COMMITS_SEARCHED, commit],
        ];
        git(root, &arguments.concat()).await
    };
    let log = match log("-M").await {
        // Only the files that were moved unchanged can be told without their content.
        Err(Unreadable::NotFetched) => log("-M100%").await,
        log => log,
    };
    let log = log.unwrap_or_default();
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

/// The commit at which the branch that now ends in `tip` stood at `time`.
pub async fn as_of(root: &Path, tip: &str, time: &Time) -> Option<String> {
    let before = format!("--min-age={}", time.millis() / 1000);
    let arguments = ["rev-list", "--first-parent", "--max-count=1", &before, tip];
    let listing = git(root, &arguments).await.ok()?;
    listing.lines().next().map(str::to_owned)
}

/// Those of `words` that a text file of `commit` has, apart from files with `skipped_suffixes`.
pub async fn words_in(
    root: &Path,
    commit: &str,
    words: &BTreeSet<String>,
    skipped_suffixes: &[&str],
) -> Option<BTreeSet<String>> {
    if words.is_empty() {
        return Some(BTreeSet::new());
    }
    let mut grep = command::in_checkout(root);
    grep.args(["grep", "--fixed-strings", "--word-regexp", "-I"]);
    // Nothing but the word is printed, whatever the user has configured.
    grep.args(["--only-matching", "-h"]);
    grep.args(["--no-line-number", "--no-column", "--no-color"]);
    for word in words {
        grep.args(["-e", word]);
    }
    grep.args([commit, "--", "."]);
    grep.args(skipped_suffixes.iter().map(|end| format!(":!*{end}")));
    let found = command::matches(grep).await.ok()?;
    Some(found.lines().map(str::to_owned).collect())
}
