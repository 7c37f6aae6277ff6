//! What the headings and lead-ins above a passage add to it.

use proto::{ids::Glob, vocabulary::Category};

use super::{
    location::Location,
    passage::CROSSES,
    wording::{self, Force, Tone},
};
use crate::text::sorted_set;

/// A longer heading or lead-in is shortened where it is repeated for each rule below it.
const MAX_LABEL_CHARACTERS: usize = 160;
const MAX_MENTIONS: usize = 5;

#[derive(Debug, Clone)]
pub struct Context {
    /// The headings and labels above, outermost first.
    pub labels: Vec<String>,
    pub tone: Tone,
    pub scope: Vec<Glob>,
    /// The words without which an item would mean something else, such as "Never" or "In tests".
    stems: Vec<String>,
}

impl Context {
    /// Before any heading, a file of instructions is taken to hold just that.
    pub fn of_file(scope: Vec<Glob>) -> Self {
        Self {
            labels: Vec::new(),
            tone: Tone::Rules,
            scope,
            stems: Vec::new(),
        }
    }

    /// The context below a heading, a label or a lead-in.
    pub fn under(&self, label: &str, location: &Location) -> Self {
        let is_crossed = label.starts_with(CROSSES);
        let label = trimmed(label);
        let mut inner = self.clone();
        inner.tone = match wording::tone(&label) {
            Tone::Neutral => self.tone,
            tone => tone,
        };
        let mentioned = mentioned_globs(&label, location);
        if !mentioned.is_empty() {
            inner.scope = mentioned;
        }
        let is_stem = wording::is_prohibition(&label) || wording::is_stem(&label);
        if is_stem {
            inner.tone = Tone::Rules;
        }
        // Of "When you test, follow these rules", only the condition is worth repeating.
        let condition = match label.split_once([',', '、']) {
            Some((condition, _)) if wording::is_announcement(&label) => condition,
            _ => &label,
        };
        // Repeating a negation needlessly does less harm than turning "What not to do" into rules.
        let negates = wording::is_negative(&label)
            && !wording::is_command(&label)
            && !wording::is_announcement(&label);
        if is_stem || negates {
            inner.stems.push(label.clone());
        } else if is_crossed {
            inner.stems.push("Avoid".to_owned());
        } else if wording::is_condition(condition) {
            inner.stems.push(condition.to_owned());
        }
        inner.labels.push(label);
        inner
    }

    /// The context below a lead-in that each item completes, whatever its words are.
    pub fn completing(&self, lead_in: &str) -> Self {
        let mut inner = self.clone();
        inner.tone = Tone::Rules;
        inner.stems.push(trimmed(lead_in));
        inner
    }

    /// Whether anything that is listed here is forbidden or required, even a bare name.
    pub fn has_verb(&self) -> bool {
        self.stems.iter().any(|stem| !wording::is_condition(stem))
    }

    /// Makes a sentence that can be read without what stands above it.
    pub fn complete(&self, sentence: &str, force: Force) -> String {
        let mut parts: Vec<&str> = self.stems.iter().map(String::as_str).collect();
        if wording::has_own_verdict(sentence) {
            parts.retain(|stem| !wording::is_prohibition(stem));
        }
        let is_fragment = force == Force::None
            && !sentence.contains([':', '：', '。'])
            && !sentence.ends_with('.');
        if parts.is_empty() && is_fragment {
            let topic = self
                .labels
                .last()
                .filter(|label| label.chars().count() <= 40);
            parts.extend(topic.map(String::as_str));
        }
        parts.push(sentence);
        parts.join(": ")
    }

    /// The sentence decides, and then the nearest heading that names a subject.
    pub fn category_of(&self, sentence: &str) -> Category {
        let labels = self.labels.iter().rev().map(String::as_str);
        let mut texts = [sentence].into_iter().chain(labels);
        texts.find_map(wording::category).unwrap_or(Category::Other)
    }
}

/// The label without the emoji or number before it and the colon after it.
fn trimmed(label: &str) -> String {
    let is_numbering =
        |word: &str| word.ends_with(['.', ')']) && !word.contains(char::is_alphabetic);
    let label =
        label.trim_start_matches(|c: char| !c.is_alphanumeric() && !c.is_ascii_punctuation());
    let label = match label.split_once(' ') {
        Some((first, rest)) if is_numbering(first) => rest,
        _ => label,
    };
    let label = label.trim_end_matches([':', '：', '.', '。', ' ']);
    format!("{label:.MAX_LABEL_CHARACTERS$}")
}

/// The folders and globs that a label is about, as in "Frontend (`web/`)" or "In `*.sql` files".
fn mentioned_globs(label: &str, location: &Location) -> Vec<Glob> {
    // An instruction names a folder for other reasons, as in "Never import from `legacy/`".
    let is_exception = ["outside", "except", "以外"]
        .iter()
        .any(|word| label.contains(word));
    if is_exception || wording::force(label) > Force::None || wording::is_negative(label) {
        return Vec::new();
    }
    let words = label.split(|c: char| c.is_whitespace() || "`()（）、".contains(c));
    let globs = words
        .map(|word| word.trim_end_matches([',', ':']))
        .filter(|word| word.contains(['/', '*']) && word.contains(char::is_alphanumeric))
        .take(MAX_MENTIONS)
        .filter_map(|word| location.glob_for_mention(word));
    sorted_set(globs.collect())
}
