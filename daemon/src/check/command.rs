//! `repo-knowledge check`: the findings of one change, and the rules that no trigger can judge.

use std::{path::Path, sync::Arc};

use proto::{
    Code, Error, Result,
    calls::{ChangeToCheck, CheckChange, CheckedChange, Target},
};
use tokio::task::block_in_place;

use super::{
    Checker, catches,
    earlier::Earlier,
    findings::{self, Findings},
    judge,
};
use crate::{
    gate::Gate,
    git::{Change, Unreadable, Worktree},
    model::consent::Recipient,
    os::blocking,
    ranking::{MatchKind, Question, RuleDoc},
    repos::Repo,
    rules::paths::MAX_PATHS,
    store::Catalog,
    text::{
        composed,
        diff::{Diff, FileDiff, Line, LineKind},
        sorted_set,
    },
};

const MAX_ALSO_CONSIDER: usize = 5;

/// A change with all that the rules say about it without a model.
pub(super) struct Examined {
    pub catalog: Arc<Catalog>,
    pub diff: Diff,
    /// The rules whose scope covers a file with new lines, the likeliest first.
    pub likely_rules: Vec<Arc<RuleDoc>>,
    pub findings: Findings,
}

pub async fn check(
    checker: Arc<Checker>,
    target: Target,
    input: CheckChange,
) -> Result<CheckedChange> {
    let root = checker.checkout_of(&target).ok_or_else(|| {
        Code::WorkspaceNotFound
            .because("there is no checkout here, and so no change to check")
            .hint("Run it in a git checkout, or name one with --workspace.")
    })?;
    let repo = checker.repos.find(target).await?;
    let gate = if input.asks_model {
        Some(Gate::open(&repo, Recipient::Judge)?)
    } else {
        None
    };
    let worktree = Worktree {
        root,
        index_file: input.index_file,
    };
    let (change, merged) = tokio::try_join!(
        read(&worktree, &input.change),
        merged_into(&worktree, &input.change)
    )
    .map_err(|why| unreadable(&worktree.root, why))?;
    let unread_file_count = change.unread.len();
    let catalog = repo.store.catalog();
    let mut examined = blocking(move || Ok(examine(catalog, &change.patch, &merged))).await?;

    let mut judgement = None;
    if let Some(gate) = gate {
        judgement = Some(judge::judge(&gate, &checker.state, &mut examined).await);
    }
    catches::record_soon(&repo.store, &examined.findings.listed, None);
    Ok(CheckedChange {
        unread_file_count,
        model: judgement,
        ..block_in_place(|| answer(&repo, examined))
    })
}

async fn read(worktree: &Worktree, change: &ChangeToCheck) -> Result<Change, Unreadable> {
    match change {
        ChangeToCheck::Uncommitted => worktree.working_tree_against(&worktree.head().await?).await,
        ChangeToCheck::Staged => worktree.staged().await,
        ChangeToCheck::Since(revision) => worktree.since(revision).await,
    }
}

/// The lines of an unfinished merge are uncommitted, but are not the user's to mend.
async fn merged_into(worktree: &Worktree, change: &ChangeToCheck) -> Result<String, Unreadable> {
    match change {
        ChangeToCheck::Uncommitted | ChangeToCheck::Staged => worktree.being_merged().await,
        ChangeToCheck::Since(_) => Ok(String::new()),
    }
}

fn examine(catalog: Arc<Catalog>, patch: &str, merged: &str) -> Examined {
    let mut diff = findings::parse(patch);
    let mut earlier = Earlier::in_deleted_files(&diff);
    earlier.include(&findings::parse(merged));
    earlier.excuse(&mut diff);

    let with_new_lines = diff.files.iter().filter(|file| has_added_lines(file));
    let paths = with_new_lines.filter_map(FileDiff::path).take(MAX_PATHS);
    let paths = sorted_set(paths.map(composed).collect());
    let mut likely_rules = Vec::new();
    if !paths.is_empty() {
        let question = Question::new(&paths, None, Some(patch));
        for ranked in catalog.index().rank(&question) {
            if matches!(ranked.match_kind, MatchKind::Global | MatchKind::InScope) {
                likely_rules.push(Arc::clone(&catalog.entry_of(ranked.doc).doc));
            }
        }
    }
    Examined {
        findings: Findings::of(&catalog, &diff),
        catalog,
        diff,
        likely_rules,
    }
}

pub(super) fn has_added_lines(file: &FileDiff) -> bool {
    file.hunks.iter().flat_map(|hunk| &hunk.lines).any(is_added)
}

fn is_added(line: &Line) -> bool {
    line.kind == LineKind::Added
}

fn answer(repo: &Repo, examined: Examined) -> CheckedChange {
    let Findings { listed, omitted } = examined.findings;
    let mut also_consider = Vec::new();
    for doc in &examined.likely_rules {
        if also_consider.len() == MAX_ALSO_CONSIDER {
            break;
        }
        if !doc.has_triggers() && !listed.iter().any(|found| found.rule.rule_id == doc.id) {
            also_consider.push(findings::rule(&examined.catalog, doc));
        }
    }
    let has_trigger = |path: &&str| {
        let mut rules = examined.catalog.index().covering(&[composed(path)]);
        rules.any(RuleDoc::has_triggers)
    };
    let skipped = examined.diff.binary_paths().filter(has_trigger);
    CheckedChange {
        skipped_files: sorted_set(skipped.map(str::to_owned).collect()),
        repo: repo.name.clone(),
        findings: listed,
        omitted_finding_count: omitted,
        also_consider,
        changed_file_count: examined.diff.paths().count(),
        added_line_count: examined.diff.lines().filter(|line| is_added(line)).count(),
        unread_file_count: 0,
        active_rule_count: examined.catalog.active().len(),
        model: None,
    }
}

fn unreadable(root: &Path, why: Unreadable) -> Error {
    let (cause, hint) = match why {
        Unreadable::GitMissing => (
            "git was not found".to_owned(),
            "Install git, and run `repo-knowledge setup`, which records where it is.".to_owned(),
        ),
        Unreadable::DubiousOwnership { remedy } => (
            "git refuses it for its dubious ownership".to_owned(),
            format!("If you trust its owner, run `{remedy}`."),
        ),
        Unreadable::GitTimedOut => (
            "git took too long".to_owned(),
            "Try again, or check less with --staged.".to_owned(),
        ),
        Unreadable::NotGit { marker } => (
            format!("it has {marker} and no .git"),
            "Only git checkouts can be checked.".to_owned(),
        ),
        Unreadable::GitFailed(complaint) => (
            complaint,
            "Run it in a git checkout, with a revision that exists.".to_owned(),
        ),
    };
    let root = root.display();
    Code::CliOperationFailed
        .because(format!("cannot read the change in {root}: {cause}"))
        .hint(hint)
}
