//! The identifiers that a rule names, and the search for them in other text.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::{Regex, bytes};

use crate::text::pattern;

/// A shorter name is found in any code, and a longer one is no name.
const NAME_LENGTH: std::ops::RangeInclusive<usize> = 4..=100;

static CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| pattern("`[^`]+`"));
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[A-Za-z_][A-Za-z0-9_]*\b"));

/// The identifiers in the code spans of a rule's sentence. A path is left out, because the inbox
/// already brings back a rule whose files are gone.
pub fn named_in(sentence: &str) -> BTreeSet<String> {
    let spans = CODE_SPAN.find_iter(sentence).map(|span| span.as_str());
    let names = spans
        .filter(|span| !span.contains('/'))
        .flat_map(|span| IDENTIFIER.find_iter(span))
        .map(|name| name.as_str())
        .filter(|name| NAME_LENGTH.contains(&name.len()));
    names.map(str::to_owned).collect()
}

/// A search through many texts for some names, as whole words.
pub struct Search {
    pub missing: BTreeSet<String>,
    /// This is `None` if there are too many names for one expression. None is then ever found.
    any_name: Option<bytes::Regex>,
}

impl Search {
    pub fn new(names: BTreeSet<String>) -> Self {
        let escaped: Vec<String> = names.iter().map(|name| regex::escape(name)).collect();
        let source = format!(r"(?-u)\b(?:{})\b", escaped.join("|"));
        Self {
            any_name: bytes::Regex::new(&source).ok(),
            missing: names,
        }
    }

    pub fn look_in(&mut self, text: &[u8]) {
        for found in self.any_name.iter().flat_map(|regex| regex.find_iter(text)) {
            self.missing
                .remove(&*String::from_utf8_lossy(found.as_bytes()));
        }
    }
}

/// Whether the file is prose. An export of the rules is, and it names whatever they name.
pub fn is_prose(path: &str) -> bool {
    PROSE_SUFFIXES.iter().any(|suffix| path.ends_with(suffix))
}

pub const PROSE_SUFFIXES: [&str; 2] = [".md", ".mdc"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_code_spans() {
        for (sentence, expected) in [
            ("Call old_helper first.", ""),
            ("Call `vim.func._memoize(f)`.", "_memoize func"),
            ("Use `Wrap<T>`, not ``raw_call``.", "Wrap raw_call"),
            ("Put it in `src/helpers/util.rs`.", ""),
            ("Write `0xDEADBEEF` or `größer`.", ""),
        ] {
            let names = Vec::from_iter(named_in(sentence));
            assert_eq!(names.join(" "), expected, "{sentence}");
        }
    }

    #[test]
    fn only_a_whole_word_in_the_same_case_is_found() {
        let mut search = Search::new(named_in("`load load_all Save open`"));
        search.look_in(b"\xff load_all(); save(); reopen();");
        assert_eq!(Vec::from_iter(search.missing), ["Save", "load", "open"]);
    }
}
