//! A rule as ranking sees it, derived once from the rule and its evidence.

use proto::{
    ids::{Glob, KnowledgeId},
    vocabulary::{Category, Outcome, Severity, Tally},
};

use super::{features, select, triggers::Triggers};
use crate::text::terms::{self, TermCounts};

/// A review comment is about the end of its hunk, so only that many lines are indexed.
const INDEXED_HUNK_LINES: usize = 30;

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
    /// The file of each piece of evidence that has one.
    pub evidence_paths: Vec<&'a str>,
    /// What reviewers wrote in the threads of the evidence.
    pub comments: Vec<&'a str>,
    /// The code that they commented on.
    pub hunks: Vec<&'a str>,
}

#[derive(Debug)]
pub struct RuleDoc {
    pub id: KnowledgeId,
    pub category: Category,
    pub severity: Severity,
    /// An empty scope means every file.
    pub scope: Vec<Glob>,
    pub(super) triggers: Triggers,
    pub evidence_count: u32,
    /// What severity and outcomes add to the score for any question.
    pub prior: f64,
    pub terms: RuleTerms,
    /// The type of each file in the evidence, with repeats.
    pub file_types: Vec<String>,
    /// The rule and its detail, normalised and in lower case, for finding substrings.
    pub folded_text: String,
    pub is_about_commits: bool,
}

#[derive(Debug, PartialEq)]
pub struct RuleTerms {
    /// The terms of the rule and its detail.
    pub text: TermCounts,
    /// The terms of the comments and hunks of its evidence.
    pub evidence: TermCounts,
    /// The terms of the paths of its evidence.
    pub paths: TermCounts,
}

impl RuleDoc {
    pub fn new(inputs: RuleInputs) -> Self {
        let hunk_lines = inputs
            .hunks
            .iter()
            .flat_map(|hunk| hunk.lines().rev().take(INDEXED_HUNK_LINES));
        let text = format!("{}\n{}", inputs.rule, inputs.detail);
        Self {
            id: inputs.id.clone(),
            category: inputs.category,
            severity: inputs.severity,
            scope: inputs.scope.to_vec(),
            triggers: Triggers::new(inputs.triggers),
            evidence_count: inputs.evidence_count,
            prior: features::prior(inputs.severity, inputs.outcomes),
            file_types: inputs
                .evidence_paths
                .iter()
                .map(|path| file_type(path).to_owned())
                .collect(),
            terms: RuleTerms {
                text: TermCounts::of_rule(inputs.rule, inputs.detail),
                evidence: TermCounts::of(inputs.comments.into_iter().chain(hunk_lines)),
                paths: TermCounts::of(inputs.evidence_paths),
            },
            folded_text: terms::normalized(&text).to_lowercase(),
            is_about_commits: select::speaks_of_commits(inputs.rule),
        }
    }

    /// Whether a trigger can tell that a line probably breaks the rule.
    pub fn has_triggers(&self) -> bool {
        !self.triggers.compiled().is_empty()
    }

    pub fn is_must(&self) -> bool {
        self.severity == Severity::Must
    }
}

/// The extension, or the whole name of a file like `Makefile`.
pub fn file_type(path: &str) -> &str {
    path.rsplit(['/', '.']).next().unwrap_or(path)
}
