//! `repo-knowledge check`: the findings of one change, and the rules that no trigger can judge.

use std::sync::Arc;

use proto::{
    Result,
    calls::{CheckChange, CheckedChange, Target},
};
use rk_core::{
    model::consent::Recipient,
    ranking::{Question, RuleDoc},
    text::{
        composed,
        diff::{FileDiff, LineKind},
        sorted_set,
    },
};
use tokio::task::block_in_place;

use super::{
    Checker, catches,
    findings::{self, Findings},
    judge,
};
use crate::{
    delivery::tools::{
        change::{self, ReadChange},
        for_agent,
        paths::MAX_PATHS,
    },
    repos::{Repo, gate::Gate},
    store::Catalog,
};

const MAX_ALSO_CONSIDER: usize = 5;

/// A change with all that the rules say about it without a model.
pub(super) struct Examined {
    pub catalog: Arc<Catalog>,
    pub change: ReadChange,
    /// The rules whose scope covers a file with new lines, the likeliest first.
    pub likely_rules: Vec<Arc<RuleDoc>>,
    pub findings: Findings,
}

pub async fn check(
    checker: Arc<Checker>,
    target: Target,
    input: CheckChange,
) -> Result<CheckedChange> {
    let checkout = change::checkout(&checker.repos, &target)?;
    let repo = checker.repos.find(target.clone()).await?;
    let gate = if input.asks_model {
        Some(Gate::open(&repo, Recipient::Judge)?)
    } else {
        None
    };
    let catalog = repo.store.catalog();
    let is_checked = |doc: &RuleDoc| input.asks_model || doc.has_triggers();
    let read = change::read(
        &checkout,
        &target,
        &input.change,
        catalog.index(),
        is_checked,
    )
    .await?;
    let mut examined = block_in_place(|| examine(catalog, read));

    let mut judgement = None;
    if let Some(gate) = gate {
        judgement = Some(judge::judge(&gate, &checker.repos.state, &mut examined).await);
    }
    catches::record_soon(&repo.store, &examined.findings.listed, None);
    Ok(CheckedChange {
        model: judgement,
        ..block_in_place(|| answer(&repo, examined))
    })
}

fn examine(catalog: Arc<Catalog>, change: ReadChange) -> Examined {
    let diff = &change.diff;
    let with_new_lines = diff.files.iter().filter(|file| file.has_added_lines());
    let paths = with_new_lines.filter_map(FileDiff::path).take(MAX_PATHS);
    let paths = sorted_set(paths.map(composed).collect());
    let mut likely_rules = Vec::new();
    if !paths.is_empty() {
        let question = Question::new(&paths, None, Some(diff));
        for ranked in catalog.index().rank(&question) {
            if ranked.applies() {
                likely_rules.push(Arc::clone(&catalog.entry_of(ranked.doc).doc));
            }
        }
    }
    Examined {
        findings: Findings::of(&catalog, catalog.index().tripped(diff)),
        catalog,
        change,
        likely_rules,
    }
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
    let (catalog, change) = (&examined.catalog, &examined.change);
    let has_trigger = catalog.index().coverage(RuleDoc::has_triggers);
    let binary = change.diff.binary_paths().filter(|path| has_trigger(path));
    let skipped = binary.chain(change.unread.iter().map(|file| file.path.as_str()));
    let mut problems = Vec::new();
    if !change.paths.is_empty() {
        // Nobody knows what a rule file that cannot be read would cover.
        problems.extend(catalog.problems.iter().cloned());
        problems.extend(catalog.flaws_for(&change.paths));
        problems.extend(change.unread.iter().cloned());
    }
    let files = change.diff.files.iter();
    let moved =
        files.filter(|file| file.old_path.is_some() && file.old_path.as_deref() != file.path());
    let added = change
        .diff
        .lines()
        .filter(|line| line.kind == LineKind::Added);
    CheckedChange {
        repo: repo.name.clone(),
        findings: listed,
        omitted_finding_count: omitted,
        also_consider,
        changed_file_count: change.paths.len().saturating_sub(moved.count()),
        added_line_count: added.count(),
        unread_file_count: change.unread.len(),
        skipped_files: sorted_set(skipped.map(str::to_owned).collect()),
        problems: problems.iter().map(for_agent::problem).collect(),
        active_rule_count: catalog.active().len(),
        model: None,
    }
}
