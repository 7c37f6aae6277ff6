//! Rules for tests that need no store. A sample's number is its position, and is part of its id.

#![allow(clippy::unwrap_used, reason = "only tests call this")]

use std::sync::Arc;

use proto::{
    ids::{Glob, KnowledgeId},
    vocabulary::{Category, Severity, Tally},
};

use super::{Question, Ranked, Request, RuleDoc, RuleIndex, RuleInputs, ThreadTerms};
use crate::text::diff::{self, Diff};

#[derive(Clone, Copy)]
pub struct Sample {
    rule: &'static str,
    severity: Severity,
    scope: &'static str,
    triggers: &'static str,
    comment: &'static str,
    hunk: &'static str,
    evidence_paths: &'static str,
    pull_requests: &'static [u32],
    is_general_practice: bool,
}

/// A `should` rule for the whole repository, without evidence.
pub fn rule(rule: &'static str) -> Sample {
    Sample {
        rule,
        severity: Severity::Should,
        scope: "",
        triggers: "",
        comment: "",
        hunk: "",
        evidence_paths: "",
        pull_requests: &[],
        is_general_practice: false,
    }
}

impl Sample {
    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Takes globs with spaces between them.
    pub fn scope(self, scope: &'static str) -> Self {
        Self { scope, ..self }
    }

    /// Takes regular expressions with spaces between them.
    pub fn triggers(self, triggers: &'static str) -> Self {
        Self { triggers, ..self }
    }

    pub fn general(self) -> Self {
        Self {
            is_general_practice: true,
            ..self
        }
    }

    pub fn comment(self, comment: &'static str) -> Self {
        Self { comment, ..self }
    }

    pub fn hunk(self, hunk: &'static str) -> Self {
        Self { hunk, ..self }
    }

    /// Without this, any evidence is from pull request 1.
    pub fn asked_in(self, pull_requests: &'static [u32]) -> Self {
        Self {
            pull_requests,
            ..self
        }
    }

    /// Takes the paths of the evidence, with spaces between them.
    pub fn commented_in(self, evidence_paths: &'static str) -> Self {
        Self {
            evidence_paths,
            ..self
        }
    }

    /// Each pull request asked on each of the paths.
    fn requests(self) -> Vec<Request> {
        let has_evidence = [self.comment, self.hunk, self.evidence_paths] != [""; 3];
        let numbers = match self.pull_requests {
            [] if has_evidence => &[1],
            numbers => numbers,
        };
        let mut files: Vec<_> = paths(self.evidence_paths).into_iter().map(Some).collect();
        if files.is_empty() {
            files.push(None);
        }
        let mut requests = Vec::new();
        for &pull_request in numbers {
            for path in files.iter().cloned() {
                requests.push(Request { pull_request, path });
            }
        }
        requests
    }

    pub fn doc(self, number: usize) -> RuleDoc {
        let globs = self.scope.split_whitespace();
        let scope: Vec<Glob> = globs.map(|glob| glob.parse().unwrap()).collect();
        RuleDoc::new(RuleInputs {
            id: &id(number),
            rule: self.rule,
            detail: "",
            category: Category::Style,
            severity: self.severity,
            scope: &scope,
            triggers: &paths(self.triggers),
            outcomes: &Tally::new(),
            evidence_count: paths(self.evidence_paths).len() as u32,
            is_general_practice: self.is_general_practice,
            requests: self.requests(),
            read_threads: Box::new(move || ThreadTerms::of(&[self.comment], &[self.hunk])),
        })
    }
}

pub fn id(number: usize) -> KnowledgeId {
    format!("kn_{number:026}").parse().unwrap()
}

pub fn docs(samples: &[Sample]) -> Vec<Arc<RuleDoc>> {
    let numbered = samples.iter().enumerate();
    numbered
        .map(|(number, sample)| Arc::new(sample.doc(number)))
        .collect()
}

pub fn index(samples: &[Sample]) -> RuleIndex {
    RuleIndex::build(docs(samples))
}

/// Takes paths with spaces between them.
pub fn paths(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

pub fn change(text: &str) -> Diff {
    diff::keep_new_lines(diff::parse(text), &Diff::default())
}

pub fn question<'a>(
    paths: &'a [String],
    task: Option<&'a str>,
    diff: Option<&str>,
) -> Question<'a> {
    Question::new(
        paths,
        task,
        diff.map(|text| &*Box::leak(Box::new(change(text)))),
    )
}

pub fn number(doc: &RuleDoc) -> usize {
    doc.id.as_str()["kn_".len()..].parse().unwrap()
}

pub fn numbers<'a>(ranked: impl IntoIterator<Item = &'a Ranked<'a>>) -> Vec<usize> {
    ranked.into_iter().map(|rule| number(rule.doc)).collect()
}
