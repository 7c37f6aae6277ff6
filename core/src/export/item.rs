//! One rule in an agent's list: "- **must** in `src/**`: The sentence.", and then its detail.

use std::{ops::Range, sync::LazyLock};

use proto::{
    ids::{Glob, KnowledgeId},
    text::count,
    vocabulary::{Category, Severity},
};
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde::Deserialize;

use super::{SharedRule, escape, fingerprint, globs, seal};
use crate::{
    learning::import::without_common_indent,
    model::example,
    text::{ParseError, pattern},
};

const NOTE_START: &str = "<!-- repo-knowledge rule ";

/// A formatter may have changed the markers, and broken the line at any space.
static START: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)\A\s*[-*+]\s+[*_]{2}(?<severity>must|should|consider)[*_]{2}",
        r"(\s+in\s+`(?<scope>(?u:[^`])+)`)?(\s+\((?<asked>\d+)\s+pull\s+requests?\))?:\s*"
    ))
});

#[derive(Debug, Clone)]
pub struct Item {
    pub severity: Severity,
    /// Its globs, unless it is for every file or its file's front matter has them.
    pub scope: Option<String>,
    /// Only review bots are told this. It is zero otherwise.
    pub pull_requests: usize,
    /// The sentence on the first line, and then the detail, without indentation.
    pub text: String,
    /// The end of its rule's id. It is empty until a seal or a note gives it.
    pub tag: String,
    pub note: Option<Result<Note, ParseError>>,
    /// The lines that it was read from, counted from 0.
    pub lines: Range<usize>,
}

/// The comment that ends each rule in an export of version 1.1, which teams have committed.
#[derive(Debug, Clone, Deserialize)]
pub struct Note {
    pub id: KnowledgeId,
    pub category: Category,
    #[serde(default)]
    pub scope: Vec<Glob>,
    #[serde(default)]
    pub triggers: Vec<String>,
    #[serde(default)]
    pub evidence: Vec<String>,
}

impl Item {
    pub fn of(rule: &SharedRule, names_scope: bool) -> Self {
        let mut item = Self {
            severity: rule.severity,
            scope: (names_scope && !rule.scope.is_empty()).then(|| globs::label(&rule.scope)),
            pull_requests: 0,
            text: format!("{}\n{}", rule.sentence, rule.detail),
            tag: seal::tag_of(&rule.id).to_owned(),
            note: None,
            lines: 0..0,
        };
        // What is code depends on the list around it, so the whole item is escaped.
        let escaped = escape::as_inert_markdown(&item.render());
        let start = START.find(&escaped).map_or(0, |start| start.end());
        item.text = unindented(&escaped[start..]);
        item
    }

    /// The items of `document`, whose lines end in LF.
    pub fn all_in(document: &str) -> Vec<Self> {
        let mut items = Vec::new();
        let mut heading_scope = None;
        let mut read_to = fingerprint::split_frontmatter(document).0.len();
        let (mut counted_to, mut line) = (0, 0);
        for (event, range) in Parser::new(document).into_offset_iter() {
            if range.start < read_to {
                continue;
            }
            let source = document[range.clone()].trim_end();
            match event {
                // Version 1.1 has a heading for each scope.
                Event::Start(Tag::Heading { .. }) => {
                    let label = source.strip_prefix("### Scope: `");
                    heading_scope = label.and_then(|label| label.strip_suffix('`'));
                }
                Event::Start(Tag::Item) => {
                    read_to = range.end;
                    line += document[counted_to..range.start].matches('\n').count();
                    counted_to = range.start;
                    items.extend(Self::parse(source, line, heading_scope));
                }
                _ => {}
            }
        }
        items
    }

    fn parse(source: &str, line: usize, heading_scope: Option<&str>) -> Option<Self> {
        let start = START.captures(source)?;
        let scope = start.name("scope").map(|label| label.as_str());
        let scope = scope.or(heading_scope.filter(|label| *label != "whole repository"));
        let lines = line..line + source.lines().count();
        let mut text = &source[start.get_match().end()..];
        let mut note = None;
        if let Some((before, json)) = text.rsplit_once(NOTE_START) {
            let parsed = serde_json::from_str::<Note>(json.trim_end_matches("-->"));
            let message = "this comment is damaged, so its rule is left out; export it again";
            note = Some(parsed.map_err(|_| ParseError::at(lines.end, message)));
            text = before;
        }
        let id = note.iter().flatten().map(|note| seal::tag_of(&note.id));
        Some(Self {
            severity: start["severity"].parse().ok()?,
            scope: scope.map(|label| Vec::from_iter(label.split_whitespace()).join(" ")),
            pull_requests: start
                .name("asked")
                .map_or(Ok(0), |it| it.as_str().parse())
                .ok()?,
            text: example::without_marker(&unindented(text)),
            tag: id.collect(),
            note,
            lines,
        })
    }

    /// The detail is indented, so that a fence that it leaves open ends with the item.
    pub fn render(&self) -> String {
        let mut item = format!("- **{}**", self.severity);
        item.extend(self.scope.iter().map(|label| format!(" in `{label}`")));
        if self.pull_requests > 0 {
            item += &format!(" ({})", count(self.pull_requests, "pull request"));
        }
        for (position, line) in self.text.trim_end().lines().enumerate() {
            item += match position {
                0 => ": ",
                _ if line.is_empty() => "",
                _ => "  ",
            };
            item += line;
            item += "\n";
        }
        item
    }

    /// This is the same for one version of a rule in every home, and after a formatter.
    pub fn content(&self) -> String {
        let plain = Self {
            pull_requests: 0,
            ..self.clone()
        };
        fingerprint::fingerprint(&plain.render())
    }
}

fn unindented(text: &str) -> String {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let text = format!("{first}\n{}", without_common_indent(rest));
    text.trim_end().to_owned()
}
