//! `get_rules`: the rules for some files, a task or a diff.

use proto::{
    RepoName, Result,
    bounded::Count,
    calls::{GetRules, MatchReason, Readiness, ReadinessState, RuleTitle, Rules, ServedRule},
    vocabulary::Status,
};
use rk_core::{
    model::sync_record::SyncRecord,
    ranking::{
        MatchKind, Question, Ranked, ScopeMatcher,
        select::{self, Selection},
    },
    text::diff::{self, Diff},
};

use super::{DEFAULT_LIMIT, for_agent, paths};
use crate::{
    repos::Repo,
    store::{Catalog, Entry},
};

const MAX_OMITTED_NAMED: usize = 10;
/// Examples are long, so they go to tripped and `must` rules first, and then to the best others.
const MAX_EXAMPLES: usize = 5;
/// A rule can match thousands of paths, and an agent has no use for the list.
pub(super) const MAX_MATCH_REASONS: usize = 3;

pub fn get_rules(repo: &Repo, input: GetRules) -> Result<Rules> {
    let catalog = repo.store.catalog();
    let diff = input.diff.as_deref().map(parse);
    let paths = paths_of(repo, &input, diff.as_ref())?;
    let question = Question::new(&paths, input.task.as_deref(), diff.as_ref());
    let ranked = catalog.index().rank_matching(&question);
    let selection = select::for_request(&ranked, limit(&input));
    answer(repo, &catalog, &question, &selection)
}

fn parse(text: &str) -> Diff {
    diff::keep_new_lines(diff::parse(text), &Diff::default())
}

/// The paths that the caller gave or, if there are none, those that the diff names.
fn paths_of(repo: &Repo, input: &GetRules, diff: Option<&Diff>) -> Result<Vec<String>> {
    if let Some(diff) = diff
        && input.file_paths.is_empty()
    {
        return Ok(paths::those_inside(repo, diff.paths()));
    }
    paths::normalize(repo, input.file_paths.iter().map(|path| &**path))
}

pub(super) fn limit(input: &GetRules) -> usize {
    input.limit.map_or(DEFAULT_LIMIT, Count::as_usize)
}

/// Puts a selection from the index of `catalog` into the form that the caller gets.
pub(super) fn answer(
    repo: &Repo,
    catalog: &Catalog,
    question: &Question,
    selection: &Selection,
) -> Result<Rules> {
    let mut scopes = catalog.index().scope_matcher(question.paths);
    let mut rules = Vec::new();
    let mut examples = Vec::new();
    for (position, ranked) in selection.served.iter().enumerate() {
        let entry = catalog.entry_at(ranked);
        let reasons = match_reasons(ranked, question, &mut scopes);
        rules.push(served_rule(entry, ranked, reasons));
        if let Some(example) = &entry.gist().example {
            examples.push((position, example));
        }
    }
    examples.sort_by_key(|(position, _)| !select::is_urgent(selection.served[*position]));
    for (position, example) in examples.into_iter().take(MAX_EXAMPLES) {
        rules[position].example = Some(for_agent::text(example));
    }
    let omitted_must = selection.omitted_must();
    Ok(Rules {
        repo: repo.name.clone(),
        matched_count: selection.served.len() + selection.past_limit.len(),
        truncated: !selection.past_limit.is_empty(),
        readiness: readiness(repo, catalog)?,
        rules,
        omitted_must_count: omitted_must.len(),
        omitted_must: omitted_must
            .iter()
            .take(MAX_OMITTED_NAMED)
            .map(|ranked| title(catalog.entry_at(ranked)))
            .collect(),
    })
}

fn title(entry: &Entry) -> RuleTitle {
    RuleTitle {
        id: entry.file.id().clone(),
        rule: for_agent::text(&entry.file.front().rule),
    }
}

fn served_rule(
    entry: &Entry,
    ranked: &Ranked,
    (match_reasons, omitted): (Vec<MatchReason>, usize),
) -> ServedRule {
    let front = entry.file.front();
    let mut scope = Vec::new();
    if !ranked.applies() {
        scope.extend(front.scope.iter().map(for_agent::glob));
    }
    ServedRule {
        id: front.id.clone(),
        rule: for_agent::text(&front.rule),
        severity: front.severity,
        reason: entry.gist().reason.as_deref().map(for_agent::text),
        example: None,
        tripped_by: ranked.tripped_by.as_deref().map(for_agent::text),
        scope,
        evidence_count: entry.counts.evidence_count,
        violation_count: entry.counts.violation_count,
        match_reasons,
        omitted_match_reason_count: omitted,
        example_url: entry.example_url.as_deref().map(for_agent::text),
    }
}

/// The reasons that are listed, and the number of the others.
fn match_reasons<'a>(
    ranked: &Ranked<'a>,
    question: &Question,
    scopes: &mut ScopeMatcher<'a>,
) -> (Vec<MatchReason>, usize) {
    let score = (f64::from(ranked.score) * 1000.0).round() / 1000.0;
    let matches_task = ranked.is_hit && question.task.is_some();
    let mut listed = Vec::new();
    let mut omitted = 0;
    match ranked.match_kind {
        MatchKind::Global => listed.push(MatchReason::Global),
        MatchKind::InScope => {
            // The task keeps its place, because it says more than one more path would.
            let room = MAX_MATCH_REASONS - usize::from(matches_task);
            for found in scopes.matches(&ranked.doc.scope).take(room) {
                listed.push(MatchReason::Scope {
                    pattern: for_agent::glob(found.glob),
                    file_path: for_agent::text(found.path),
                });
            }
            if listed.len() == room {
                omitted = scopes.count(&ranked.doc.scope) - room;
            }
        }
        MatchKind::ByWords if matches_task => {}
        MatchKind::ByWords | MatchKind::Related => listed.push(MatchReason::Related { score }),
        MatchKind::Unmatched => {}
    }
    if matches_task {
        listed.push(MatchReason::Task { score });
    }
    (listed, omitted)
}

// Tells an agent whether a repository has rules yet, and what the user can do if it has none.

const MAX_PROBLEMS_NAMED: usize = 3;

/// Whether the repository has rules yet, and what the user can do if it has none.
fn readiness(repo: &Repo, catalog: &Catalog) -> Result<Readiness> {
    let sync = repo.sync_record()?;
    let state = state(repo, catalog, &sync)?;
    let problems = catalog.problems.iter().take(MAX_PROBLEMS_NAMED);
    Ok(Readiness {
        state,
        next_action: next_action(state, &repo.name),
        sync_error: sync
            .lasting_error()
            .map(|error| for_agent::text(&error.to_string())),
        problems: problems.map(for_agent::problem).collect(),
    })
}

fn state(repo: &Repo, catalog: &Catalog, sync: &SyncRecord) -> Result<ReadinessState> {
    if !catalog.active().is_empty() {
        return Ok(ReadinessState::Ready);
    }
    let entries = catalog.entries();
    let has_proposed = entries
        .iter()
        .any(|entry| entry.file.status() == Status::Proposed);
    repo.store.read(|ledger| {
        if has_proposed || ledger.has_unfinished_jobs()? {
            Ok(ReadinessState::Learning)
        } else if sync.checkpoint.is_none() && entries.is_empty() && !ledger.has_pull_requests()? {
            Ok(ReadinessState::SetupRequired)
        } else {
            Ok(ReadinessState::Empty)
        }
    })
}

fn next_action(state: ReadinessState, name: &RepoName) -> String {
    match state {
        ReadinessState::Ready => "Follow these rules. If there are none, none applies.".to_owned(),
        ReadinessState::Learning => format!(
            "Nothing is approved yet. Carry on; the user can run `repo-knowledge review {name}`."
        ),
        _ if name.is_local() => {
            "There are no rules. Carry on; the user can write one with `repo-knowledge add`."
                .to_owned()
        }
        ReadinessState::SetupRequired => {
            format!("Carry on; the user can run `repo-knowledge setup {name}`.")
        }
        ReadinessState::Empty => {
            format!("There are no rules. Carry on; the user can run `repo-knowledge sync {name}`.")
        }
    }
}
#[cfg(test)]
mod tests {
    use super::*;
    use rk_core::ranking::testing::{index, paths, question, rule};

    fn name(reason: &MatchReason) -> &str {
        match reason {
            MatchReason::Global => "global",
            MatchReason::Scope { file_path, .. } => file_path,
            MatchReason::Task { .. } => "task",
            _ => "related",
        }
    }

    #[test]
    fn a_rule_has_at_most_three_reasons_and_a_count_of_the_rest() {
        for (scope, asked, task, diff, listed, omitted) in [
            ("", "a", Some("mutex"), None, "global task", 0),
            ("*", "a b c", None, None, "a b c", 0),
            ("*", "a b c d e x/y", None, None, "a b c", 2),
            ("*", "a b c", Some("mutex"), None, "a b task", 1),
            ("* ?", "a b", None, None, "a b a", 1),
            ("lib/**", "", Some("mutex"), None, "task", 0),
            ("lib/**", "", None, Some("+mutex"), "related", 0),
            ("lib/**", "a", None, Some("+mutex"), "related", 0),
        ] {
            let index = index(&[rule("Drop the mutex.").scope(scope)]);
            let asked = paths(asked);
            let question = question(&asked, task, diff);
            let ranked = index.rank(&question);
            let reasons = match_reasons(&ranked[0], &question, &mut index.scope_matcher(&asked));
            let names: Vec<&str> = reasons.0.iter().map(name).collect();
            assert_eq!(names.join(" "), listed);
            assert_eq!(reasons.1, omitted, "{listed}");
        }
    }
}
