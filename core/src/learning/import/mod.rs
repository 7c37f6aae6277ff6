//! Reads the instruction files that teams write for their agents and review bots.
//!
//! A file's [`location`] and its [`front_matter`] give its scope. Its Markdown becomes an
//! [`outline`], which the [`reader`] walks: a list item is an instruction, in the [`context`] of
//! the headings above it, and an item of our own export is an [`exported`] rule already. Which
//! prose is a rule cannot be told from its form, so a [`Document`] hands that on unjudged, and
//! [`by_model`] has a model judge and word all of its passages. Last, [`stated`] finds the passage
//! that says what a candidate says.

pub mod by_model;
mod coderabbit;
mod context;
mod exported;
mod front_matter;
pub mod location;
mod outline;
mod reader;
pub mod stated;
#[cfg(test)]
mod tests;
mod wording;

use std::{
    collections::{BTreeSet, HashSet},
    sync::LazyLock,
};

use proto::{
    ids::{Glob, KnowledgeId},
    vocabulary::{Category, Severity},
};
use pulldown_cmark::{Event, Parser};
use regex::Regex;
use serde_json::Value;

use self::location::Location;
pub use self::outline::{joined, without_common_indent};
use crate::{
    export::SharedRule,
    text::{ParseError, canonical, pattern, terms},
};

/// The bullets that people type where Markdown sees no list. A Japanese keyboard puts a wide space
/// after a hyphen.
static BULLET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^( *)([•・●◦▪][ \u3000]?|-\u3000)"));

/// The path of a Markdown file, in a link, a code span or a sentence.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:[(`]|mdc:)([^\s()`:]+\.md[cx]?)[)`#]|((?-u:[\w./-]+\.md[cx]?\b))")
});

/// One thing that a file tells an agent to do.
#[derive(Debug, Clone, PartialEq)]
pub struct Instruction {
    pub sentence: String,
    /// The heading above a sentence that is only a fragment, such as "Tabs for indentation".
    pub topic: Option<String>,
    /// Its reasons and examples, as Markdown.
    pub detail: String,
    /// Says where it stands. This is empty for an exported rule.
    pub source: String,
    pub severity: Severity,
    pub category: Category,
    pub scope: Vec<Glob>,
    pub line: usize,
    /// Only a rule from our own export has this.
    pub shared: Option<SharedRule>,
    pub by_model: Option<ByModel>,
}

/// What ties a model's wording to the file.
#[derive(Debug, Clone, PartialEq)]
pub struct ByModel {
    /// The [`Instruction::key`] of each passage that says it.
    pub passages: BTreeSet<String>,
    /// A rule that says it already.
    pub same_as: Option<KnowledgeId>,
}

impl Instruction {
    pub fn shared(rule: SharedRule, line: usize) -> Self {
        Self {
            sentence: rule.sentence.clone(),
            topic: None,
            detail: rule.detail.clone(),
            source: String::new(),
            severity: rule.severity,
            category: rule.category,
            scope: rule.scope.clone(),
            line,
            shared: Some(rule),
            by_model: None,
        }
    }

    /// The sentence of the rule that is made of it.
    pub fn rule(&self) -> String {
        match &self.topic {
            Some(topic) => format!("{topic}: {}", self.sentence),
            None => self.sentence.clone(),
        }
    }

    pub fn body(&self) -> String {
        let parts = [self.detail.as_str(), &self.source];
        let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        parts.join("\n\n")
    }

    /// What it is known by in the ledger. The detail counts, because "Use this logger:" means
    /// another thing in each package.
    pub fn key(&self) -> String {
        let words = (essence(&self.rule()), essence(&self.detail));
        match (&self.shared, &self.by_model) {
            (Some(rule), _) => rule.id.to_string(),
            (None, Some(by_model)) => canonical::hex(&(words, &by_model.passages)).to_string(),
            (None, None) => canonical::hex(&words).to_string(),
        }
    }

    /// Whether it is a whole file in a folder of committed rules.
    pub fn is_rule_file(&self) -> bool {
        self.shared.is_some() && self.line == 1
    }

    pub fn triggers(&self) -> &[String] {
        self.shared.as_ref().map_or(&[], |rule| &rule.triggers)
    }
}

#[derive(Debug, Default)]
pub struct Document {
    pub instructions: Vec<Instruction>,
    /// Every other sentence, table row and entry of a catalogue, any of which may be a rule too.
    pub prose: Vec<Instruction>,
    /// The code and the headings that stand by themselves. Only a model can make rules of these.
    pub fragments: Vec<Instruction>,
    /// The lines at which there is something that is in none of the instructions.
    pub unread_lines: Vec<usize>,
    /// The files that it pulls in with `@path`.
    pub includes: Vec<Include>,
    /// The Markdown files that it links to or names.
    pub mentions: Vec<Include>,
    /// The text that the lines of its passages refer to.
    pub text: String,
    /// What the file is for, if its tool loads it only on request.
    pub condition: Option<String>,
    /// The scope of the file as a whole.
    pub scope: Vec<Glob>,
    /// What was left out, and why.
    pub skipped: Vec<ParseError>,
}

#[derive(Debug, PartialEq)]
pub struct Include {
    pub path: String,
    pub line: usize,
}

/// Which passages become instructions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    ListItems,
    Everything,
}

/// Reads a file whose lines end in LF.
pub fn read(text: &str, location: &Location, selection: Selection) -> Result<Document, ParseError> {
    // Each sentence among CodeRabbit's instructions is one.
    let (mut document, selection) = if location::is_coderabbit(location.path) {
        (coderabbit::read(text, location)?, Selection::Everything)
    } else {
        (read_markdown(text, location)?, selection)
    };
    document.unread_lines.dedup();
    if selection == Selection::Everything {
        let read: HashSet<usize> = document.prose.iter().map(|prose| prose.line).collect();
        document.unread_lines.retain(|line| !read.contains(line));
        document.instructions.append(&mut document.prose);
        document.instructions.sort_by_key(|found| found.line);
    }
    for (text, line) in document.text.lines().zip(1..) {
        for found in MENTION.captures_iter(text) {
            let path = found.extract::<1>().1[0].to_owned();
            document.mentions.push(Include { path, line });
        }
    }
    Ok(document)
}

fn read_markdown(text: &str, location: &Location) -> Result<Document, ParseError> {
    if !location::is_markdown(location.path) && is_data(text) {
        return Err(not_prose());
    }
    let (front_matter, body) = front_matter::split(&with_plain_bullets(text));
    let mut skipped = Vec::new();
    let scope = location.scope_of(&front_matter.globs, &mut skipped);
    let mut document = Document {
        scope: scope.clone(),
        condition: front_matter.condition(location.path),
        text: body,
        skipped,
        ..Document::default()
    };
    exported::take(text, &mut document);
    let outline = outline::of(&document.text, 1);
    document.includes = outline.includes;
    reader::read(&outline.nodes, scope, location, &mut document);
    Ok(document)
}

/// Pasted text also has no-break spaces.
fn with_plain_bullets(text: &str) -> String {
    let text = text.replace('\u{a0}', " ");
    BULLET.replace_all(&text, "$1- ").into_owned()
}

pub fn not_prose() -> ParseError {
    ParseError {
        line: None,
        message: "this is not Markdown or plain text, so it was not read".to_owned(),
    }
}

/// Whether `text` is JSON or YAML. "Never:" above a list is YAML too, but has no record in it.
fn is_data(text: &str) -> bool {
    let is_record = |value: &Value| value.as_object().is_some_and(|fields| fields.len() > 1);
    let has_record = |value: &Value| match value {
        Value::Array(items) => items.iter().any(is_record),
        value => value.is_object(),
    };
    match serde_saphyr::from_str::<Value>(text) {
        _ if text.trim_start().starts_with('{') => true,
        Ok(Value::Object(fields)) => fields.values().any(has_record),
        Ok(value) => has_record(&value),
        Err(_) => false,
    }
}

/// What a text says, without its layout: spacing, width, emphasis, the case of its first letter and
/// its last full stop. All else counts, because `user_id` against `userId` may be the whole rule.
///
/// The ledger holds hashes of this.
pub fn essence(markdown: &str) -> String {
    let mut essence = String::new();
    for event in Parser::new(&terms::normalized(markdown)) {
        match event {
            Event::Code(code) => essence += &code.replace("&lt;", "<"),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                essence.extend(text.replace("&lt;", "<").split_whitespace());
            }
            _ => {}
        }
    }
    let mut rest = essence.trim_end_matches(['.', '。']).chars();
    let first = rest.next().into_iter().flat_map(char::to_lowercase);
    first.chain(rest).collect()
}
