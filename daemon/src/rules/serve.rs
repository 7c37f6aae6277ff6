//! `get_rules`.

use proto::{
    Result,
    bounded::Count,
    calls::{GetRules, MatchReason, Readiness, ReadinessState, RuleTitle, Rules, ServedRule},
    vocabulary::{Severity, Status},
};

use super::{DEFAULT_LIMIT, paths};
use crate::{
    ranking::rank::{self, Question, Ranked, Standing},
    repos::Repo,
    store::Catalog,
    text::diff::Diff,
};

const MAX_OMITTED_NAMED: usize = 10;
const MAX_PROBLEMS_NAMED: usize = 3;

pub fn get_rules(repo: &Repo, input: GetRules) -> Result<Rules> {
    let catalog = repo.store.catalog();
    let paths = paths_of(repo, &input)?;
    let question = question(&input, &paths);
    let mut matched = rank::rank(catalog.active(), catalog.shelf(), &question);
    matched.retain(|ranked| ranked.standing != Standing::Unmatched);

    let (served, cut) = matched.split_at(
        input
            .limit
            .map_or(DEFAULT_LIMIT, Count::as_usize)
            .min(matched.len()),
    );
    let omitted_must = || {
        cut.iter().filter(|ranked| {
            ranked.standing != Standing::Related
                && ranked.entry.file.front().severity == Severity::Must
        })
    };
    let title = |ranked: &Ranked| RuleTitle {
        id: ranked.entry.file.id().clone(),
        rule: ranked.entry.file.front().rule.to_string(),
    };
    Ok(Rules {
        repo: repo.name.clone(),
        matched_count: matched.len(),
        truncated: !cut.is_empty(),
        readiness: readiness(repo, &catalog)?,
        rules: served
            .iter()
            .map(|ranked| serve(ranked, &catalog, &question))
            .collect(),
        omitted_must_count: omitted_must().count(),
        omitted_must: omitted_must().take(MAX_OMITTED_NAMED).map(title).collect(),
    })
}

/// The paths given; failing that, those that the diff names.
pub fn paths_of(repo: &Repo, input: &GetRules) -> Result<Vec<String>> {
    match (&input.diff, input.file_paths.is_empty()) {
        (Some(diff), true) => {
            let diff = Diff::parse(diff);
            let changed = diff
                .paths()
                .filter(|path| paths::is_inside_repository(path));
            paths::normalize(repo, changed.take(paths::MAX_PATHS))
        }
        _ => paths::normalize(repo, input.file_paths.iter().map(|path| &**path)),
    }
}

pub fn question<'a>(input: &'a GetRules, paths: &'a [String]) -> Question<'a> {
    Question::new(paths, input.task.as_deref(), input.diff.as_deref())
}

pub fn serve(ranked: &Ranked, catalog: &Catalog, question: &Question) -> ServedRule {
    let (entry, front) = (ranked.entry, ranked.entry.file.front());
    let score = (f64::from(ranked.score) * 1000.0).round() / 1000.0;
    let mut match_reasons = match ranked.standing {
        Standing::Global => vec![MatchReason::Global],
        Standing::InScope => {
            let pairs = catalog
                .shelf()
                .matching_pairs(&front.scope, question.paths)
                .into_iter();
            pairs
                .map(|(glob, path)| MatchReason::Scope {
                    pattern: glob.clone(),
                    file_path: path.clone(),
                })
                .collect()
        }
        Standing::Related => vec![MatchReason::Related { score }],
        Standing::ByTask if question.task.is_none() => vec![MatchReason::Related { score }],
        Standing::ByTask | Standing::Unmatched => Vec::new(),
    };
    if ranked.is_hit && question.task.is_some() {
        match_reasons.push(MatchReason::Task { score });
    }
    ServedRule {
        id: front.id.clone(),
        rule: front.rule.to_string(),
        severity: front.severity,
        evidence_count: entry.counts.evidence_count,
        violation_count: entry.counts.violation_count,
        match_reasons,
        example_url: entry.example_url.clone(),
    }
}

fn readiness(repo: &Repo, catalog: &Catalog) -> Result<Readiness> {
    let sync = repo.sync_record()?;
    repo.store.read(|ledger| {
        let has_proposed = || catalog.entries().iter().any(|entry| entry.file.status() == Status::Proposed);
        let name = &repo.name;
        let (state, next_action) = if !catalog.active().is_empty() {
            (ReadinessState::Ready, "Follow these rules. If there are none, none applies.".to_owned())
        } else if has_proposed() || ledger.has_unfinished_jobs()? {
            (
                ReadinessState::Learning,
                format!("Nothing is approved yet. Carry on; the user can run `repo-knowledge review {name}`."),
            )
        } else if sync.checkpoint.is_none() && catalog.entries().is_empty() && !ledger.has_pull_requests()? {
            (ReadinessState::SetupRequired, format!("Carry on; the user can run `repo-knowledge setup {name}`."))
        } else {
            (
                ReadinessState::Empty,
                format!("There are no rules. Carry on; the user can run `repo-knowledge sync {name}`."),
            )
        };
        Ok(Readiness {
            state,
            next_action,
            sync_error: sync.lasting_error().map(ToString::to_string),
            problems: catalog.problems.iter().take(MAX_PROBLEMS_NAMED).cloned().collect(),
        })
    })
}
