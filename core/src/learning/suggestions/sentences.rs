//! Splits a paragraph into sentences, in time linear in its length.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use crate::text::pattern;

const ABBREVIATIONS: [&str; 7] = ["e.g", "eg", "i.e", "ie", "etc", "vs", "cf"];

/// A run of backticks, or punctuation that may end a sentence.
static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r#"`+|[.!?]+["”')]* |[。！？]+"#));

pub fn split(paragraph: &str) -> Vec<&str> {
    // A run of backticks opens inline code only if a run of the same length follows.
    let last_run_of_length: HashMap<usize, usize> = MARK
        .find_iter(paragraph)
        .filter(|mark| mark.as_str().starts_with('`'))
        .map(|run| (run.len(), run.start()))
        .collect();

    let mut sentences = Vec::new();
    let mut start = 0;
    let mut open_run = None;
    for mark in MARK.find_iter(paragraph) {
        if mark.as_str().starts_with('`') {
            if open_run == Some(mark.len()) {
                open_run = None;
            } else if open_run.is_none() && last_run_of_length[&mark.len()] > mark.start() {
                open_run = Some(mark.len());
            }
            continue;
        }
        let before = &paragraph[start..mark.start()];
        if open_run.is_none() && ends_sentence(before, mark.as_str(), &paragraph[mark.end()..]) {
            sentences.push(paragraph[start..mark.end()].trim());
            start = mark.end();
        }
    }
    sentences.push(paragraph[start..].trim());
    sentences.retain(|sentence| sentence.contains(char::is_alphabetic));
    sentences
}

fn ends_sentence(before: &str, mark: &str, after: &str) -> bool {
    let Some(mark) = mark.strip_suffix(' ') else {
        // Japanese punctuation has no other use.
        return true;
    };
    let word = before.rsplit([' ', '(']).next().unwrap_or_default();
    let has_capital_next = after.starts_with(char::is_uppercase);
    match mark {
        "." => !ABBREVIATIONS
            .iter()
            .any(|short| short.eq_ignore_ascii_case(word)),
        // "Thanks!" is an exclamation, and `println!` is a macro.
        "!" if word.contains(['_', ':']) => false,
        "!" => has_capital_next || word.starts_with(char::is_uppercase),
        // On its own, a question mark is the operator.
        "?" => has_capital_next || !word.is_empty(),
        _ => has_capital_next || mark.starts_with('?'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_ends_where_a_reader_would_end_it() {
        for sentences in [
            &[
                "Nice.",
                "We return errors, e.g. with `a. b` here.",
                "Thanks!",
            ][..],
            &["Instead of println! we use tracing::info! Always."],
            &["Thanks!", "we never do that!", "Drop it."],
            &["Use ? instead of unwrap.", "why not?", "it is short"],
            &["Say \"no.\"", "Wait... then go."],
            &["A lone ` opens nothing.", "Done."],
            &["Use ``a`. b`` here.", "Done."],
            &["動きますね。", "UTC で保存してください。"],
        ] {
            assert_eq!(split(&sentences.join(" ")), sentences);
        }
    }

    /// No clock is needed: at this size, reading the sentence again at each mark would never
    /// finish.
    #[test]
    fn a_very_long_paragraph_is_split_to_its_end() {
        let count = 100_000;
        let many = |piece: &str| piece.repeat(count);
        assert_eq!(split(&format!("` {}", many("a. "))).len(), count);
        assert_eq!(split(&format!("`{}`", many("a. "))).len(), 1);
        assert_eq!(split(&many("e.g. ")).len(), 1);
    }
}
