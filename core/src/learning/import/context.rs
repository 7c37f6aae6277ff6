//! What the headings and lead-ins above a passage add to it.

use proto::{ids::Glob, vocabulary::Category};

use super::{location::Location, wording};
use crate::text::sorted_set;

/// A longer label is shortened where it is repeated for each rule below it.
const MAX_LABEL_CHARACTERS: usize = 160;
const MAX_MENTIONS: usize = 5;
/// A longer lead-in names a folder for other reasons, as in "Import the helpers from `lib/`:".
const MAX_SCOPING_WORDS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Heading,
    /// It ends in a colon, or is the item above a nested list. Each item continues it.
    LeadIn,
    /// The title of the file, or the sentence before a list. It matters only if it is negative.
    Remark,
}

#[derive(Debug, Clone)]
struct Label {
    kind: Kind,
    text: String,
    is_negative: bool,
}

#[derive(Debug, Clone)]
pub struct Context {
    /// The outermost comes first.
    labels: Vec<Label>,
    /// What the file is for, if it is loaded only on request.
    condition: Option<String>,
    pub scope: Vec<Glob>,
}

impl Context {
    pub fn of_file(scope: Vec<Glob>, condition: Option<&str>) -> Self {
        Self {
            labels: Vec::new(),
            condition: condition.map(trimmed),
            scope,
        }
    }

    pub fn under(&self, kind: Kind, text: &str, location: &Location) -> Self {
        let label = Label {
            kind,
            is_negative: wording::is_negative(text),
            text: trimmed(text),
        };
        let mut inner = self.clone();
        let is_short = label.text.split(' ').count() <= MAX_SCOPING_WORDS;
        if !label.is_negative && (kind == Kind::Heading || is_short) {
            let mentioned = mentioned_globs(&label.text, location);
            if !mentioned.is_empty() {
                inner.scope = mentioned;
            }
        }
        inner.labels.push(label);
        inner
    }

    /// Makes a sentence that means the same without what stands above it.
    ///
    /// Under "Anti-patterns", people list both what is wrong and what to do instead, and only a
    /// reader can tell which. So such a heading is quoted, and not turned into a verdict.
    pub fn complete(&self, text: &str) -> String {
        let negative = self.labels.iter().position(|label| label.is_negative);
        let (plain, negative) = self.labels.split_at(negative.unwrap_or(self.labels.len()));
        let mut parts = texts_of(plain, Kind::LeadIn);
        let has_polarity = wording::is_negative(text) || wording::has_own_verdict(text);
        match negative {
            [] => {}
            [only] if wording::is_prohibition(&only.text) && wording::is_unmistakable(text) => {}
            [only] if wording::is_prohibition(&only.text) && !has_polarity => {
                parts.push(&only.text);
            }
            [only] if only.kind != Kind::LeadIn && wording::is_unmistakable(text) => {}
            _ => {
                parts.push(text);
                return format!("{} (listed under \"{}\")", parts.join(": "), path(negative));
            }
        }
        parts.push(text);
        parts.join(": ")
    }

    /// A scope cannot hold the condition of a file, so each of its sentences does.
    pub fn with_condition(&self, sentence: String) -> String {
        match &self.condition {
            Some(condition) => format!("{sentence} (applies to: {condition})"),
            None => sentence,
        }
    }

    /// The nearest heading, unless [`Self::complete`] gives a sentence any words of its context.
    pub fn topic(&self) -> Option<&str> {
        let is_used = |label: &Label| label.is_negative || label.kind == Kind::LeadIn;
        if self.labels.iter().any(is_used) {
            return None;
        }
        texts_of(&self.labels, Kind::Heading).pop()
    }

    /// Whether the items below may be bare names, as under "Forbidden:".
    pub fn is_negative(&self) -> bool {
        self.labels.last().is_some_and(|label| label.is_negative)
    }

    /// The sentence decides, and then the nearest label that names a subject.
    pub fn category_of(&self, sentence: &str) -> Category {
        let labels = self.labels.iter().rev().map(|label| label.text.as_str());
        let mut texts = [sentence].into_iter().chain(labels);
        texts.find_map(wording::category).unwrap_or(Category::Other)
    }

    pub fn headings(&self) -> String {
        texts_of(&self.labels, Kind::Heading).join(" > ")
    }
}

fn texts_of(labels: &[Label], kind: Kind) -> Vec<&str> {
    let of_kind = labels.iter().filter(|label| label.kind == kind);
    of_kind.map(|label| label.text.as_str()).collect()
}

fn path(labels: &[Label]) -> String {
    let texts: Vec<&str> = labels.iter().map(|label| label.text.as_str()).collect();
    texts.join(" > ")
}

/// The label without the number before it and the colon after it.
fn trimmed(label: &str) -> String {
    let is_number = |word: &str| word.chars().all(|c| c.is_ascii_digit() || ".)".contains(c));
    let label = match label.split_once(' ') {
        Some((first, rest)) if is_number(first) && first.contains(['.', ')']) => rest,
        _ => label,
    };
    let label = label.trim_end_matches([':', '：', '.', '。', ' ']);
    format!("{label:.MAX_LABEL_CHARACTERS$}")
}

/// The folders and globs that a label is about, as in "Frontend (`web/`)" or "In `*.sql` files".
fn mentioned_globs(label: &str, location: &Location) -> Vec<Glob> {
    let words = label.split(|c: char| c.is_whitespace() || "`()（）、".contains(c));
    let globs = words
        .map(|word| word.trim_end_matches([',', ':']))
        .filter(|word| word.contains(['/', '*']) && word.contains(char::is_alphanumeric))
        .take(MAX_MENTIONS)
        .filter_map(|word| location.glob_for_mention(word));
    sorted_set(globs.collect())
}
