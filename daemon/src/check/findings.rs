//! The lines of a change that trip a trigger, in the form that callers get.

use proto::calls::{CheckedRule, FoundBy, LineFinding};
use rk_core::{
    check::excerpt,
    ranking::{RuleDoc, Trip},
    text::{diff::Line, for_agent},
};

use crate::store::{Catalog, catches::Dismissals};

/// The strongest of a change's findings, by path and line.
#[derive(Default)]
pub struct Findings {
    pub listed: Vec<LineFinding>,
    pub omitted: usize,
}

impl Findings {
    /// One careless trigger can match every line of a generated file.
    const MAX_LISTED: usize = 5_000;

    pub fn of(catalog: &Catalog, mut trips: Vec<Trip>, dismissals: &Dismissals) -> Self {
        trips.retain(|trip| !dismissals.has(trip));
        let omitted = trips.len().saturating_sub(Self::MAX_LISTED);
        // `--strict` must see a `must`, however many others there are.
        trips.sort_by_key(|trip| trip.doc.severity);
        trips.truncate(Self::MAX_LISTED);
        trips.sort_by_key(|trip| (trip.path, trip.line));
        let mut listed = Vec::new();
        for trip in trips {
            listed.push(LineFinding {
                rule: Some(rule(catalog, trip.doc)),
                path: trip.path.to_owned(),
                line: trip.line.unwrap_or_default(),
                text: excerpt(trip.text),
                found_by: FoundBy::Trigger,
                reason: None,
                confidence: None,
            });
        }
        Self { listed, omitted }
    }

    /// Adds a model's finding. If a trigger has found the same, that finding only gains the reason.
    pub fn add(&mut self, finding: LineFinding) {
        let is_same = |other: &&mut LineFinding| {
            (&other.path, other.line, &other.rule) == (&finding.path, finding.line, &finding.rule)
                && other.reason.is_none()
        };
        if let Some(same) = self.listed.iter_mut().find(is_same) {
            same.confidence = finding.confidence;
            same.reason = finding.reason;
            return;
        }
        let position = self
            .listed
            .partition_point(|other| (&other.path, other.line) <= (&finding.path, finding.line));
        self.listed.insert(position, finding);
    }
}

/// A model's finding, as far as its line tells.
pub fn by_model(path: &str, line: &Line) -> LineFinding {
    LineFinding {
        rule: None,
        path: path.to_owned(),
        line: line.new_number.unwrap_or_default(),
        text: excerpt(&line.text),
        found_by: FoundBy::Model,
        reason: None,
        confidence: None,
    }
}

pub fn rule(catalog: &Catalog, doc: &RuleDoc) -> CheckedRule {
    let entry = catalog.entry_of(doc);
    let url = entry.example_url.as_deref();
    CheckedRule {
        rule_id: doc.id.clone(),
        rule: for_agent(&entry.file.front().rule).into_owned(),
        severity: doc.severity,
        url: url.map(|url| for_agent(url).into_owned()),
    }
}
