//! The lines of a change that trip a trigger, in the form that callers get.

use proto::{
    calls::{CheckedRule, FoundBy, LineFinding},
    text::visible,
};
use rk_core::{
    ranking::{RuleDoc, Trip},
    text::{for_agent, shortened},
};

use crate::store::Catalog;

const MAX_LINE_CHARACTERS: usize = 160;

/// The first of a change's findings, by path and line.
#[derive(Default)]
pub struct Findings {
    pub listed: Vec<LineFinding>,
    pub omitted: usize,
}

impl Findings {
    /// One careless trigger can match every line of a generated file.
    const MAX_LISTED: usize = 5_000;

    pub fn of(catalog: &Catalog, trips: Vec<Trip>) -> Self {
        let omitted = trips.len().saturating_sub(Self::MAX_LISTED);
        let mut listed = Vec::new();
        for trip in trips.into_iter().take(Self::MAX_LISTED) {
            listed.push(LineFinding {
                rule: rule(catalog, trip.doc),
                path: trip.path.to_owned(),
                line: trip.line.unwrap_or_default(),
                text: excerpt(trip.text),
                found_by: FoundBy::Trigger,
                reason: None,
            });
        }
        Self { listed, omitted }
    }

    /// Adds a model's finding. If a trigger has found the same, that finding only gains the reason.
    pub fn add(&mut self, finding: LineFinding) {
        let is_same = |other: &&mut LineFinding| {
            (&other.path, other.line, &other.rule.rule_id)
                == (&finding.path, finding.line, &finding.rule.rule_id)
        };
        if let Some(same) = self.listed.iter_mut().find(is_same) {
            same.reason = finding.reason;
            return;
        }
        let position = self
            .listed
            .partition_point(|other| (&other.path, other.line) <= (&finding.path, finding.line));
        self.listed.insert(position, finding);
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

/// Agents run `check` too, so a line of code is made safe for them.
pub fn excerpt(line: &str) -> String {
    for_agent(&one_line(line, MAX_LINE_CHARACTERS)).into_owned()
}

/// Invisible characters are replaced first, so that they cannot push words past the limit.
pub fn one_line(text: &str, max_characters: usize) -> String {
    let line = visible(text.trim()).replace("\r\n", " ").replace('\n', " ");
    shortened(line, max_characters)
}
