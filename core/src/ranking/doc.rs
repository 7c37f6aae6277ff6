//! A rule as ranking sees it, derived once from the rule and its evidence.

use std::sync::LazyLock;

use proto::{
    ids::{Glob, KnowledgeId},
    vocabulary::{Category, Outcome, Severity, Tally},
};

use super::{code, commits::speaks_of_commits, tfidf::Group};
use crate::{
    model::trigger::Trigger,
    text::{
        sorted_set,
        terms::{self, TermCounts},
    },
};

/// A review comment is about the end of its hunk, so only that many lines are indexed.
const INDEXED_HUNK_LINES: usize = 30;
/// One or two reports that a rule was followed say little.
const MIN_APPLIED_REPORTS: u64 = 3;

/// The plain values that a [`RuleDoc`] is made from.
pub struct RuleInputs<'a> {
    pub id: &'a KnowledgeId,
    pub rule: &'a str,
    pub detail: &'a str,
    pub category: Category,
    pub severity: Severity,
    pub scope: &'a [Glob],
    pub triggers: &'a [String],
    pub outcomes: &'a Tally<Outcome>,
    pub evidence_count: u32,
    pub is_general_practice: bool,
    /// One for each piece of evidence.
    pub requests: Vec<Request>,
    pub read_threads: ReadThreads,
}

/// Reads the threads of the evidence. They are most of an index, and only ranking needs them, so
/// this is called when the rule is first ranked.
pub type ReadThreads = Box<dyn FnOnce() -> ThreadTerms + Send>;

/// Where a reviewer asked for a rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub pull_request: u32,
    /// The text of a review as a whole is about no one file.
    pub path: Option<String>,
}

#[derive(Debug)]
pub struct RuleDoc {
    pub id: KnowledgeId,
    pub sentence: String,
    pub category: Category,
    pub severity: Severity,
    /// An empty scope means every file.
    pub scope: Vec<Glob>,
    pub triggers: Vec<Trigger>,
    pub evidence_count: u32,
    /// What severity and outcomes add to the score for any question.
    pub prior: f64,
    pub terms: RuleTerms,
    pub threads: LazyLock<ThreadTerms, ReadThreads>,
    pub requests: Vec<Request>,
    /// In how many pull requests it was asked for.
    pub pull_request_count: usize,
    /// The rule and its detail, normalised and in lower case, for finding substrings.
    pub folded_text: String,
    pub is_about_commits: bool,
    /// Whether a model called it good practice anywhere, rather than particular to the repository.
    pub is_general_practice: bool,
}

#[derive(Debug, PartialEq)]
pub struct RuleTerms {
    /// The terms of the rule and its detail.
    pub text: TermCounts,
    /// The terms of the paths of its evidence.
    pub paths: TermCounts,
}

/// The terms of the threads of a rule's evidence.
#[derive(Debug, Default, PartialEq)]
pub struct ThreadTerms {
    /// The terms of the comments and hunks.
    pub words: TermCounts,
    /// The terms of the lines that were commented on.
    pub code: Group,
}

impl ThreadTerms {
    /// Takes what reviewers wrote, and the code that they commented on.
    pub fn of(comments: &[&str], hunks: &[&str]) -> Self {
        let hunk_lines = hunks
            .iter()
            .flat_map(|hunk| hunk.lines().rev().take(INDEXED_HUNK_LINES));
        Self {
            words: TermCounts::of(comments.iter().copied().chain(hunk_lines)),
            code: code::commented(hunks),
        }
    }
}

impl RuleDoc {
    pub fn new(inputs: RuleInputs) -> Self {
        let text = format!("{}\n{}", inputs.rule, inputs.detail);
        let pull_requests = inputs.requests.iter().map(|request| request.pull_request);
        Self {
            id: inputs.id.clone(),
            sentence: inputs.rule.to_owned(),
            category: inputs.category,
            severity: inputs.severity,
            scope: inputs.scope.to_vec(),
            triggers: inputs
                .triggers
                .iter()
                .map(|source| Trigger::stored(source))
                .collect(),
            evidence_count: inputs.evidence_count,
            prior: prior(inputs.severity, inputs.outcomes),
            pull_request_count: sorted_set(pull_requests.collect()).len(),
            terms: RuleTerms {
                text: TermCounts::of_rule(inputs.rule, inputs.detail),

                paths: TermCounts::of(paths_of(&inputs.requests)),
            },
            threads: LazyLock::new(inputs.read_threads),
            folded_text: terms::normalized(&text).to_lowercase(),
            is_about_commits: speaks_of_commits(inputs.rule),
            is_general_practice: inputs.is_general_practice,
            requests: inputs.requests,
        }
    }

    /// Whether a trigger can tell that a line probably breaks the rule.
    pub fn has_triggers(&self) -> bool {
        !self.triggers.is_empty()
    }

    /// The files of the evidence, with repeats.
    pub fn evidence_paths(&self) -> impl Iterator<Item = &str> {
        paths_of(&self.requests)
    }

    /// Whether an index of `other` would serve for this rule too.
    pub(super) fn is_indexed_like(&self, other: &Self) -> bool {
        self.terms == other.terms
            && *self.threads == *other.threads
            && self.scope == other.scope
            && self.requests == other.requests
    }

    pub fn is_must(&self) -> bool {
        self.severity == Severity::Must
    }
}

fn paths_of(requests: &[Request]) -> impl Iterator<Item = &str> {
    requests
        .iter()
        .filter_map(|request| request.path.as_deref())
}

/// It is empty for a file at the root.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The extension, or the whole name of a file like `Makefile`.
pub fn file_type(path: &str) -> &str {
    path.rsplit(['/', '.']).next().unwrap_or(path)
}

/// What a rule's severity and outcomes add to any score, which is between -0.35 and 0.75.
fn prior(severity: Severity, outcomes: &Tally<Outcome>) -> f64 {
    let count = |outcome| outcomes.get(&outcome).copied().unwrap_or(0);
    let capped = |outcome, slope: f64, cap: f64| (slope * (count(outcome) as f64).ln_1p()).min(cap);
    let by_severity = match severity {
        Severity::Must => 0.4,
        Severity::Should => 0.2,
        Severity::Consider => 0.0,
    };
    let applied = if count(Outcome::Applied) < MIN_APPLIED_REPORTS {
        0.0
    } else {
        capped(Outcome::Applied, 0.1, 0.2)
    };
    by_severity + applied + capped(Outcome::Violated, 0.05, 0.15)
        - capped(Outcome::NotApplicable, 0.05, 0.1)
        - capped(Outcome::FalsePositive, 0.125, 0.25)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prior_is_bounded_however_many_outcomes_there_are() {
        use Outcome::*;
        const MANY: u64 = 1_000_000;
        type Reports = &'static [(Outcome, u64)];
        let cases: &[(Severity, Reports, f64)] = &[
            (Severity::Must, &[], 0.4),
            (Severity::Should, &[(Applied, 2)], 0.2),
            (Severity::Should, &[(Applied, 3)], 0.339),
            (Severity::Must, &[(Applied, MANY), (Violated, MANY)], 0.75),
            (
                Severity::Consider,
                &[(NotApplicable, MANY), (FalsePositive, MANY)],
                -0.35,
            ),
        ];
        for (severity, outcomes, expected) in cases {
            let prior = prior(*severity, &outcomes.iter().copied().collect());
            assert!((prior - expected).abs() < 0.001, "{outcomes:?}: {prior}");
        }
    }
}
