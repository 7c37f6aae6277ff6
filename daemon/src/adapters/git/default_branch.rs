//! The files on a checkout's default branch, their content, and their past.

use std::{collections::HashMap, path::Path};

use proto::Time;

use super::command::{self, LIMITS, Unreadable, git};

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
const COMMITS_DATED: &str = "--max-count=200000";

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

/// The commits at which the branch has stood, from `tip` back to where the clone's history begins.
pub async fn timeline(root: &Path, tip: &str) -> Option<Vec<(Time, String)>> {
    dated_commits(root, tip, COMMITS_DATED).await
}

pub async fn date_of(root: &Path, commit: &str) -> Option<Time> {
    Some(dated_commits(root, commit, "--max-count=1").await?.pop()?.0)
}

async fn dated_commits(root: &Path, tip: &str, limit: &str) -> Option<Vec<(Time, String)>> {
    let arguments = ["rev-list", "--first-parent", "--timestamp", limit, tip];
    let listing = git(root, &arguments).await.ok()?;
    let dated = listing.lines().map(|line| {
        let (seconds, commit) = line.split_once(' ')?;
        let millis = seconds.parse::<i64>().ok()?.checked_mul(1000)?;
        Some((Time::from_millis(millis), commit.to_owned()))
    });
    dated.collect()
}

/// The path of each file of `commit`, with the id of its content.
pub async fn blobs(root: &Path, commit: &str) -> Option<Vec<(String, String)>> {
    blobs_in(root, commit, &[]).await
}

/// The same for the files in `folders`, if any are named.
pub async fn blobs_in(
    root: &Path,
    commit: &str,
    folders: &[String],
) -> Option<Vec<(String, String)>> {
    let mut arguments = vec!["--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--"];
    arguments.extend(folders.iter().map(String::as_str));
    let listing = git(root, &arguments).await.ok()?;
    let files = listing.split_terminator('\0').filter_map(|entry| {
        let (facts, path) = entry.split_once('\t')?;
        Some((path.to_owned(), facts.split_once(" blob ")?.1.to_owned()))
    });
    Some(files.collect())
}

/// The size of each of these blobs that the clone has. A partial clone lacks some.
pub async fn sizes(root: &Path, blobs: &[&str]) -> Option<Vec<(String, usize)>> {
    let listing = cat_file(root, "--batch-check=%(objectname) %(objectsize)", blobs).await?;
    let listing = String::from_utf8(listing).ok()?;
    let sizes = listing.lines().filter_map(|line| {
        let (blob, size) = line.split_once(' ')?;
        Some((blob.to_owned(), size.parse().ok()?))
    });
    Some(sizes.collect())
}

/// The content of each of these blobs, whose [`sizes`] are known.
pub async fn contents(root: &Path, blobs: &[(String, usize)]) -> Option<Vec<Vec<u8>>> {
    let ids: Vec<_> = blobs.iter().map(|(id, _)| id.as_str()).collect();
    let output = cat_file(root, "--batch=-", &ids).await?;
    let mut rest = output.as_slice();
    let mut contents = Vec::new();
    for (_, size) in blobs {
        let (content, after) = rest.strip_prefix(b"-\n")?.split_at_checked(*size)?;
        contents.push(content.to_vec());
        rest = after.strip_prefix(b"\n")?;
    }
    Some(contents)
}

async fn cat_file(root: &Path, format: &str, blobs: &[&str]) -> Option<Vec<u8>> {
    let mut command = command::in_checkout(root);
    command.args(["cat-file", "--buffer", format]);
    command::bytes(command, &blobs.join("\n"), LIMITS)
        .await
        .ok()
}
