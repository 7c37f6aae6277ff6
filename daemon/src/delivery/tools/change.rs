//! Reads the change that `check` or `rules` is asked about, as far as rules cover it.

use std::{
    borrow::Cow,
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use path_clean::PathClean;
use proto::{
    Code, Error, Result,
    calls::{ChangeToCheck, LocalChange, Problem, Target},
    ids::Glob,
};
use rk_core::{
    model::written_scope::WrittenScope,
    ranking::RuleDoc,
    text::{
        composed,
        diff::{self, Diff, LineKind},
        sorted_set,
    },
};
use tokio::task::block_in_place;

use super::paths::MAX_PATHS;
use crate::{
    adapters::{
        git::{self, Checkout, Generated, Unreadable, Worktree, default_branch, resolve_links},
        github::gh,
    },
    repos::{Repo, Repos},
    store::Catalog,
};

const MAX_CHECKED_BYTES: u64 = 32 << 20;
/// The other files that rules cover only help to rank those rules, for which a sample is enough.
const MAX_SAMPLED_BYTES: u64 = 1 << 20;
const MAX_SAMPLED_FILES: usize = 500;

/// A reviewer needs more of the code around a change than git's three lines.
const REVIEW_CONTEXT_LINES: u32 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The files that a trigger applies to are read whole, or are named as unread.
    Triggers,
    /// All files are.
    Review,
}

impl Purpose {
    /// Only a review needs the copy.
    fn whole(self, diff: &Diff) -> Diff {
        match self {
            Self::Review => diff.clone(),
            Self::Triggers => Diff::default(),
        }
    }
}

#[derive(Default)]
pub struct ReadChange {
    /// The rules for which it was read.
    pub catalog: Arc<Catalog>,
    /// Every changed file, covered or not.
    pub paths: Vec<String>,
    /// Only its new lines are added ones.
    pub diff: Diff,
    /// The change as git shows it, with moved lines too. Only a review has this.
    pub whole: Diff,
    /// The files that were to be checked and could not be read.
    pub unread: Vec<Problem>,
    /// What else may hide a finding.
    pub problems: Vec<Problem>,
    /// Those that were passed over because a tool or another project wrote them.
    pub generated: Vec<String>,
    /// Whether it is the work in hand, and neither old code nor a change from elsewhere.
    pub is_in_hand: bool,
}

impl ReadChange {
    /// Leaves out the files whose path is not `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&Path) -> bool) {
        let wanted = |path: &str| wanted(composed(path).as_ref());
        for diff in [&mut self.diff, &mut self.whole] {
            diff.files.retain(|file| file.path().is_some_and(wanted));
        }
        self.paths.retain(|path| wanted(path));
        self.generated.retain(|path| wanted(path));
        self.unread.retain(|problem| wanted(&problem.path));
    }

    /// The paths that rules are ranked for. Those that were read come first to the limit.
    pub fn ranked_paths(&self) -> Vec<String> {
        let others = self.paths.iter().map(String::as_str);
        let paths = self.diff.paths().chain(others).take(MAX_PATHS);
        sorted_set(paths.map(composed).collect())
    }
}

pub async fn read(
    repos: &Repos,
    repo: &Repo,
    target: &Target,
    change: &LocalChange,
    purpose: Purpose,
) -> Result<ReadChange> {
    let mut change = Cow::Borrowed(change);
    if let ChangeToCheck::PullRequest(number) = change.which {
        repo.name.require_github()?;
        change.to_mut().which = ChangeToCheck::Text(gh::diff(&repo.name, number).await?);
    }
    let checkout = repos.callers_checkout(target);
    read_in(checkout, repo.store.catalog(), target, &change, purpose).await
}

/// The same for a caller that has rules, and no repository.
pub async fn read_in(
    checkout: Option<Checkout>,
    catalog: Arc<Catalog>,
    target: &Target,
    change: &LocalChange,
    purpose: Purpose,
) -> Result<ReadChange> {
    let root = checkout.as_ref().map(|checkout| checkout.root.clone());
    let mut read = match &change.which {
        ChangeToCheck::Text(text) => read_text(text, checkout, purpose).await?,
        _ => {
            let checkout = checkout.ok_or_else(|| {
                Code::WorkspaceNotFound
                    .because("there is no checkout here, and so no change")
                    .hint("Run it in a git checkout, or name one with --workspace.")
            })?;
            let mut worktree = worktree(&checkout, target, change)?;
            if purpose == Purpose::Review {
                worktree.context_lines = REVIEW_CONTEXT_LINES;
            }
            let read = read_covered(&worktree, &change.which, &catalog, purpose).await;
            read.map_err(|why| unreadable(&checkout.root, why))?
        }
    };
    if !change.files.is_empty() {
        let root = root.or(target.cwd.clone()).unwrap_or_default();
        let named = block_in_place(|| named_paths(&change.files, &root, &read.paths))?;
        read.retain(|path| path.ancestors().any(|it| named.contains(it)));
    }
    Ok(ReadChange { catalog, ..read })
}

/// The files and folders from `root`. A misspelt one would otherwise pass as clean.
fn named_paths(files: &[PathBuf], root: &Path, changed: &[String]) -> Result<HashSet<PathBuf>> {
    let from_root = |file: &PathBuf| {
        let file = file.clean();
        // The file itself may be a link, which git knows by its own name.
        let real = match (file.parent(), file.file_name()) {
            (Some(folder), Some(name)) if !file.is_dir() => resolve_links(folder).join(name),
            _ => resolve_links(&file),
        };
        let path = real.strip_prefix(root).ok();
        path.map(|path| composed(&path.to_string_lossy()))
            .filter(|path| real.symlink_metadata().is_ok() || changed.contains(path))
            .map(PathBuf::from)
            .ok_or_else(|| {
                Code::InvalidFilePath
                    .because(format!("this checkout has no file {}", file.display()))
                    .hint("To check against a revision, use --diff REV.")
            })
    };
    files.iter().map(from_root).collect()
}

/// A checkout, if there is one, tells which files are generated.
async fn read_text(text: &str, checkout: Option<Checkout>, purpose: Purpose) -> Result<ReadChange> {
    let mut diff = block_in_place(|| diff::parse(text));
    let has_names = diff.files.iter().all(|file| file.path().is_some());
    // A word diff has hunks, but marks no line.
    let marks_lines = diff
        .hunks()
        .all(|hunk| hunk.lines.iter().any(|line| line.kind != LineKind::Context));
    if !has_names || !marks_lines || (diff.files.is_empty() && !text.trim().is_empty()) {
        return Err(Code::RequestInvalid
            .because("this is not a unified diff with the names of its files")
            .hint("Pipe in the output of `git diff --no-color`."));
    }
    let names = diff
        .files
        .iter()
        .flat_map(|file| [&file.old_path, &file.new_path]);
    let paths = sorted_set(names.flatten().map(|path| composed(path)).collect());
    let worktree = checkout.map(|checkout| Worktree::at(checkout.root));
    let mut generated = Generated::among(worktree.as_ref(), diff.paths().collect()).await;
    generated.take_from(&mut diff);
    Ok(ReadChange {
        paths,
        whole: purpose.whole(&diff),
        diff: block_in_place(|| diff::keep_new_lines(diff, &Diff::default())),
        generated: generated.into_paths(),
        ..ReadChange::default()
    })
}

fn worktree(checkout: &Checkout, target: &Target, change: &LocalChange) -> Result<Worktree> {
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
    Ok(Worktree {
        index_file,
        ..Worktree::at(checkout.root.clone())
    })
}

async fn read_covered(
    worktree: &Worktree,
    which: &ChangeToCheck,
    catalog: &Catalog,
    purpose: Purpose,
) -> Result<ReadChange, Unreadable> {
    let index = catalog.index();
    let (comparison, merge) = tokio::try_join!(worktree.compare(which), worktree.being_merged())?;
    let has_trigger = block_in_place(|| index.coverage(RuleDoc::has_triggers));
    let checks = |path: &str| purpose == Purpose::Review || has_trigger(path);
    let sampled: HashSet<&str> = block_in_place(|| {
        let covers = index.coverage(|_| true);
        let others = comparison
            .paths()
            .filter(|path| !checks(path) && covers(path));
        others.take(MAX_SAMPLED_FILES).collect()
    });
    let (has_history, checked, sample) = tokio::join!(
        async { matches!(which, ChangeToCheck::Since(_)) && comparison.has_history().await },
        comparison.read(&checks, MAX_CHECKED_BYTES),
        comparison.read(|path| sampled.contains(path), MAX_SAMPLED_BYTES)
    );
    let mut checked = checked?;
    let paths: Vec<_> = comparison.paths().map(composed).collect();
    let mut problems = scopes_meant_for(&paths, catalog, &worktree.root).await;
    if matches!(which, ChangeToCheck::Branch) && default_branch::tip(&worktree.root).await.is_none()
    {
        problems.push(Problem {
            path: "the branch's commits".to_owned(),
            line: None,
            message: "no default branch is known here, so name the revision at which they began"
                .to_owned(),
        });
    }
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
    let theirs = match merge
        .filter(|_| matches!(which, ChangeToCheck::Uncommitted | ChangeToCheck::Staged))
    {
        Some(merge) => merge.read(&checks, MAX_CHECKED_BYTES).await?.diff,
        None => Diff::default(),
    };
    Ok(ReadChange {
        paths,
        problems,
        whole: purpose.whole(&checked.diff),
        diff: block_in_place(|| diff::keep_new_lines(checked.diff, &theirs)),
        unread: checked.unread,
        generated: checked.generated,
        is_in_hand: !has_history,
        ..ReadChange::default()
    })
}

/// A hand-written `*.rs` covers only the root. If no such file is there, it was meant for `paths`.
async fn scopes_meant_for(paths: &[String], catalog: &Catalog, root: &Path) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut files = None;
    for entry in catalog.active() {
        let is_suspect = |glob: &&Glob| {
            let ending = glob
                .as_str()
                .strip_prefix('*')
                .filter(|end| !end.contains(['*', '/']));
            ending.is_some_and(|end| {
                paths
                    .iter()
                    .any(|path| path.contains('/') && path.ends_with(end))
            })
        };
        let globs: Vec<_> = entry.doc.scope.iter().filter(is_suspect).cloned().collect();
        if globs.is_empty() || globs.len() < entry.doc.scope.len() {
            continue;
        }
        if files.is_none() {
            files = git::working_files(root).await;
        }
        let warnings = WrittenScope::read(&globs, files.as_deref()).warnings();
        let path = &entry.file.file_name;
        problems.extend(warnings.into_iter().map(|message| Problem {
            path: path.clone(),
            line: None,
            message,
        }));
    }
    problems
}

fn unreadable(root: &Path, why: Unreadable) -> Error {
    let otherwise = match why {
        Unreadable::GitTimedOut => "Try again, or check less with --staged.",
        Unreadable::NotGit { .. } => "Only git checkouts can be checked.",
        _ => "Run it in a git checkout, with a revision that exists, such as origin/main.",
    };
    let root = root.display();
    Code::CliOperationFailed
        .because(format!("cannot read the change in {root}: {why}"))
        .hint(why.remedy().as_deref().unwrap_or(otherwise))
}
