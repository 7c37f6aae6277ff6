//! The signals that make up a rule's score, and their weights.

use proto::vocabulary::{Outcome, Severity, Tally};

use super::{Question, RuleDoc, index::Tables};

const WORDS_IN_RULE: f32 = 2.6;
const WORDS_IN_EVIDENCE: f32 = 0.4;
const PATH_IN_RULE: f32 = 0.5;
const PATH_IN_EVIDENCE: f32 = 0.6;
const FILE_TYPE: f32 = 3.0;
const IN_SCOPE: f32 = 0.5;

/// Scaling would make the best of several poor matches look good, so a best similarity below this
/// is scaled as if it were this.
pub(super) const MIN_SIMILARITY: f32 = 0.05;
/// One or two reports that a rule was followed say little.
const MIN_APPLIED_REPORTS: u64 = 3;

/// What each signal adds to one rule's score, with its weight applied.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Features {
    pub words_in_rule: f32,
    pub words_in_evidence: f32,
    pub path_in_rule: f32,
    pub path_in_evidence: f32,
    pub file_type: f32,
    pub in_scope: f32,
    pub prior: f32,
}

impl Features {
    pub fn score(&self) -> f32 {
        let by_path = self.path_in_rule + self.path_in_evidence;
        let by_file = self.file_type + self.in_scope;
        self.by_words() + by_path + by_file + self.prior
    }

    /// The part of the score that comes from the task and the diff.
    pub fn by_words(&self) -> f32 {
        self.words_in_rule + self.words_in_evidence
    }
}

/// One question compared with every rule of an index. Rules are named by their position in it.
pub(super) struct Comparison<'a> {
    question: &'a Question<'a>,
    words_in_rule: Similarities,
    words_in_evidence: Similarities,
    path_in_rule: Similarities,
    path_in_evidence: Similarities,
    in_scope: Vec<bool>,
}

impl<'a> Comparison<'a> {
    pub fn new(tables: &Tables, question: &'a Question) -> Self {
        Self {
            question,
            words_in_rule: Similarities::new(tables.text.similarities(&question.words)),
            words_in_evidence: Similarities::new(tables.evidence.similarities(&question.words)),
            path_in_rule: Similarities::new(tables.text.similarities(&question.path_words)),
            path_in_evidence: Similarities::new(tables.paths.similarities(&question.path_words)),
            in_scope: tables.scopes.rules_matching(question.paths),
        }
    }

    pub fn features(&self, position: usize, doc: &RuleDoc) -> Features {
        let has_paths = !self.question.paths.is_empty();
        let covers_a_path = has_paths && (doc.scope.is_empty() || self.is_in_scope(position));
        Features {
            words_in_rule: self.words_in_rule.weighted(position, WORDS_IN_RULE),
            words_in_evidence: self.words_in_evidence.weighted(position, WORDS_IN_EVIDENCE),
            path_in_rule: self.path_in_rule.weighted(position, PATH_IN_RULE),
            path_in_evidence: self.path_in_evidence.weighted(position, PATH_IN_EVIDENCE),
            file_type: FILE_TYPE * file_type_affinity(doc, self.question, covers_a_path),
            in_scope: IN_SCOPE * f32::from(covers_a_path),
            prior: doc.prior as f32,
        }
    }

    /// Whether one of the rule's globs matches one of the paths.
    pub fn is_in_scope(&self, position: usize) -> bool {
        self.in_scope[position]
    }

    /// The unscaled similarity of the question's words to the rule's text.
    pub fn text_similarity(&self, position: usize) -> f32 {
        self.words_in_rule.by_rule[position]
    }
}

struct Similarities {
    by_rule: Vec<f32>,
    best: f32,
}

impl Similarities {
    fn new(by_rule: Vec<f32>) -> Self {
        let best = by_rule.iter().copied().fold(MIN_SIMILARITY, f32::max);
        Self { by_rule, best }
    }

    /// One rule's similarity, scaled so that the best rule has `weight`.
    fn weighted(&self, position: usize, weight: f32) -> f32 {
        weight / self.best * self.by_rule[position]
    }
}

/// Says from 0 to 1 whether the rule is about the question's types of file at all, and how much
/// of its evidence is.
fn file_type_affinity(doc: &RuleDoc, question: &Question, covers_a_path: bool) -> f32 {
    if doc.file_types.is_empty() {
        return f32::from(covers_a_path);
    }
    let same_type = doc
        .file_types
        .iter()
        .filter(|file_type| question.has_file_type(file_type))
        .count();
    let share = same_type as f32 / doc.file_types.len() as f32;
    if covers_a_path {
        // A person approved the scope, which counts for more than where reviewers commented.
        0.75 + 0.25 * share
    } else if same_type > 0 {
        0.5 + 0.5 * share
    } else {
        0.0
    }
}

/// What a rule's severity and outcomes add to any score, which is between -0.35 and 0.75.
pub(super) fn prior(severity: Severity, outcomes: &Tally<Outcome>) -> f64 {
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
    use crate::ranking::testing::{paths, rule};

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

    #[test]
    fn file_types_count_most_within_the_scope() {
        let asked = paths("src/a.rs Makefile");
        let question = Question::new(&asked, None, None);
        for (evidence, covers_a_path, expected) in [
            ("", true, 1.0),
            ("", false, 0.0),
            ("b.rs ci/Makefile", true, 1.0),
            ("b.rs b.py", true, 0.875),
            ("b.py", true, 0.75),
            ("b.rs b.py", false, 0.75),
            ("b.py", false, 0.0),
        ] {
            let doc = rule("A rule.").commented_in(evidence).doc(0);
            let affinity = file_type_affinity(&doc, &question, covers_a_path);
            assert_eq!(affinity, expected, "{evidence}, {covers_a_path}");
        }
    }
}
