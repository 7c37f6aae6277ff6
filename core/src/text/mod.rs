//! Pure functions on text: decoding, terms, globs, diffs, Markdown, credentials and canonical JSON.

pub mod canonical;
mod decode;
pub mod diff;
pub mod glob;
pub mod markdown;
pub mod needles;
pub mod sameness;
pub mod secrets;
pub mod terms;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub use self::decode::{ParseError, decode, unify_line_ends};

/// For patterns written in this crate, each of which a test compiles.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is valid")
}

/// Other people's text as an agent or a model may have it: with no credential, nothing invisible,
/// and no imitation of the agent's markup. All that leaves the daemon for one passes through here.
#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
pub fn for_agent(text: &str) -> Cow<'_, str> {
    match secrets::mask(text) {
        Cow::Borrowed(clean) => proto::text::for_agent(clean),
        Cow::Owned(masked) => Cow::Owned(proto::text::for_agent(&masked).into_owned()),
    }
}

/// Whether `text` holds one of `phrases`, which are in lower case.
pub fn says_any(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// The items in order, each once.
pub fn sorted_set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items.dedup();
    items
}

/// macOS hands out decomposed names, where people type composed ones.
pub fn composed(path: &str) -> String {
    path.nfc().collect()
}

/// The known word that a misspelt one most likely means.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&word.to_lowercase(), &other.to_lowercase());
    known
        .into_iter()
        .filter(|other| likeness(other) > 0.75)
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Cuts a longer text after `max_characters`, and marks the cut.
pub fn shortened(mut text: String, max_characters: usize) -> String {
    if let Some((at, _)) = text.char_indices().nth(max_characters) {
        text.truncate(at);
        text.push('…');
    }
    text
}

/// A high estimate: a token is three ASCII characters, or one character of any other kind.
pub fn estimated_tokens(text: &str) -> usize {
    let thirds: usize = text.chars().map(|c| if c.is_ascii() { 1 } else { 3 }).sum();
    thirds.div_ceil(3)
}
