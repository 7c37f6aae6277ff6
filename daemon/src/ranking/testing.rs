//! Rules for tests that need no store. A sample's number is its position, and is part of its id.

use std::sync::Arc;

use proto::{
    ids::{Glob, KnowledgeId},
    vocabulary::{Category, Severity, Tally},
};

use super::{Ranked, RuleDoc, RuleIndex, RuleInputs};

#[derive(Clone, Copy)]
pub struct Sample {
    rule: &'static str,
    severity: Severity,
    scope: &'static str,
    triggers: &'static str,
    comment: &'static str,
    evidence_paths: &'static str,
}

/// A `should` rule for the whole repository, without evidence.
pub fn rule(rule: &'static str) -> Sample {
    Sample {
        rule,
        severity: Severity::Should,
        scope: "",
        triggers: "",
        comment: "",
        evidence_paths: "",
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

    pub fn comment(self, comment: &'static str) -> Self {
        Self { comment, ..self }
    }

    /// Takes the paths of the evidence, with spaces between them.
    pub fn commented_in(self, evidence_paths: &'static str) -> Self {
        Self {
            evidence_paths,
            ..self
        }
    }

    pub fn doc(self, number: usize) -> RuleDoc {
        let globs = self.scope.split_whitespace();
        let scope: Vec<Glob> = globs.map(|glob| glob.parse().unwrap()).collect();
        let evidence_paths: Vec<&str> = self.evidence_paths.split_whitespace().collect();
        RuleDoc::new(RuleInputs {
            id: &id(number),
            rule: self.rule,
            detail: "",
            category: Category::Style,
            severity: self.severity,
            scope: &scope,
            triggers: &paths(self.triggers),
            outcomes: &Tally::new(),
            evidence_count: evidence_paths.len() as u32,
            evidence_paths,
            comments: vec![self.comment],
            hunks: Vec::new(),
        })
    }
}

pub fn id(number: usize) -> KnowledgeId {
    format!("kn_{number:026}").parse().unwrap()
}

pub fn index(samples: &[Sample]) -> RuleIndex {
    let docs = samples.iter().enumerate();
    RuleIndex::build(
        docs.map(|(number, sample)| Arc::new(sample.doc(number)))
            .collect(),
    )
}

/// Takes paths with spaces between them.
pub fn paths(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

pub fn number(doc: &RuleDoc) -> usize {
    doc.id.as_str()["kn_".len()..].parse().unwrap()
}

pub fn numbers<'a>(ranked: impl IntoIterator<Item = &'a Ranked<'a>>) -> Vec<usize> {
    ranked.into_iter().map(|rule| number(rule.doc)).collect()
}
