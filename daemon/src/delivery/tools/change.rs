//! Reads the change that `check` or `rules` is asked about, as far as rules cover it.

use std::{collections::HashSet, path::Path};

use proto::{
    Code, Error, Result,
    calls::{ChangeToCheck, LocalChange, Problem, Target},
};
use rk_core::{
    ranking::{RuleDoc, RuleIndex},
    text::{
        composed,
        diff::{self, Diff},
        sorted_set,
    },
};
use tokio::task::block_in_place;

use super::paths::MAX_PATHS;
use crate::{
    adapters::git::{Checkout, Unreadable, Worktree},
    repos::Repos,
};

const MAX_CHECKED_BYTES: u64 = 32 << 20;
/// The other files that rules cover only help to rank those rules, for which a sample is enough.
const MAX_SAMPLED_BYTES: u64 = 1 << 20;
const MAX_SAMPLED_FILES: usize = 500;

pub struct ReadChange {
    /// Every changed file, covered or not.
    pub paths: Vec<String>,
    /// Only its new lines are added ones.
    pub diff: Diff,
    /// The files that were to be checked and could not be read.
    pub unread: Vec<Problem>,
}

impl ReadChange {
    /// The paths that rules are ranked for. Those that were read come first to the limit.
    pub fn ranked_paths(&self) -> Vec<String> {
        let others = self.paths.iter().map(String::as_str);
        let paths = self.diff.paths().chain(others).take(MAX_PATHS);
        sorted_set(paths.map(composed).collect())
    }
}

pub fn checkout(repos: &Repos, target: &Target) -> Result<Checkout> {
    repos.callers_checkout(target).ok_or_else(|| {
        Code::WorkspaceNotFound
            .because("there is no checkout here, and so no change")
            .hint("Run it in a git checkout, or name one with --workspace.")
    })
}

/// The files of the rules that `is_checked` picks are read whole, or are named as unread.
pub async fn read(
    checkout: &Checkout,
    target: &Target,
    change: &LocalChange,
    index: &RuleIndex,
    is_checked: impl Fn(&RuleDoc) -> bool,
) -> Result<ReadChange> {
    let index_file = change
        .index_file
        .as_ref()
        .map(|file| checkout.root.join(file));
    // The index of the checkout that runs a git hook says nothing about another that it names.
    let index_file = index_file.filter(|file| target.workspace().is_none() || checkout.keeps(file));
    // Git would take it for an empty one, in which nothing is added.
    if let Some(missing) = index_file.as_ref().filter(|file| !file.exists()) {
        return Err(Code::CliOperationFailed
            .because(format!(
                "GIT_INDEX_FILE names {}, which does not exist",
                missing.display()
            ))
            .hint("Unset it, or name this checkout with --workspace."));
    }
    let worktree = Worktree {
        root: checkout.root.clone(),
        index_file,
    };
    let read = read_covered(&worktree, &change.which, index, is_checked).await;
    read.map_err(|why| unreadable(&checkout.root, why))
}

async fn read_covered(
    worktree: &Worktree,
    which: &ChangeToCheck,
    index: &RuleIndex,
    is_checked: impl Fn(&RuleDoc) -> bool,
) -> Result<ReadChange, Unreadable> {
    let (comparison, merge) = tokio::try_join!(worktree.compare(which), worktree.being_merged())?;
    let checks = block_in_place(|| index.coverage(is_checked));
    let sampled: HashSet<&str> = block_in_place(|| {
        let covers = index.coverage(|_| true);
        let others = comparison
            .paths()
            .filter(|path| !checks(path) && covers(path));
        others.take(MAX_SAMPLED_FILES).collect()
    });
    let (checked, sample) = tokio::join!(
        comparison.read(&checks, MAX_CHECKED_BYTES),
        comparison.read(|path| sampled.contains(path), MAX_SAMPLED_BYTES)
    );
    let mut checked = checked?;
    let mut sample = sample.unwrap_or_default().diff;
    // A deleted file may have been read with both.
    let read: HashSet<_> = checked
        .diff
        .files
        .iter()
        .filter_map(|file| file.old_path.as_ref())
        .collect();
    sample.files.retain(|file| {
        file.old_path
            .as_ref()
            .is_none_or(|path| !read.contains(path))
    });
    checked.diff.files.extend(sample.files);

    // The lines of an unfinished merge are uncommitted, but are not the user's to mend.
    let theirs = match merge.filter(|_| !matches!(which, ChangeToCheck::Since(_))) {
        Some(merge) => merge.read(&checks, MAX_CHECKED_BYTES).await?.diff,
        None => Diff::default(),
    };
    Ok(ReadChange {
        paths: comparison.paths().map(composed).collect(),
        diff: block_in_place(|| diff::keep_new_lines(checked.diff, &theirs)),
        unread: checked.unread,
    })
}

fn unreadable(root: &Path, why: Unreadable) -> Error {
    let otherwise = match why {
        Unreadable::GitTimedOut => "Try again, or check less with --staged.",
        Unreadable::NotGit { .. } => "Only git checkouts can be checked.",
        _ => "Run it in a git checkout, with a revision that exists.",
    };
    let root = root.display();
    Code::CliOperationFailed
        .because(format!("cannot read the change in {root}: {why}"))
        .hint(why.remedy().as_deref().unwrap_or(otherwise))
}
