//! Turns text into terms. Identifiers are split, English is stemmed, and Japanese is taken in
//! pairs of characters.

use std::{borrow::Cow, cell::RefCell, hash::BuildHasher, ops::Range, sync::LazyLock};

use foldhash::{HashMap, fast::FixedState};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// Terms are only compared, so a hash stands in for the text.
pub type Term = u32;

/// These are in alphabetical order, for a binary search.
const STOP_WORDS: &str = "a about all also an and any are as at be been being but by can could did do does else for \
    from had has have he here how i if in into is it its just may might must no not of on or our she should so than \
    that the them then there these they this those to too very was we were what when where which why will with would \
    you your";

/// Longer runs are hashes and encoded data.
const MAX_WORD_BYTES: usize = 64;
const MAX_CACHED_WORDS: usize = 30_000;

/// How often each term stands in a text, sorted by term.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TermCounts(pub Box<[(Term, u32)]>);

impl TermCounts {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut terms = Vec::new();
        for text in texts {
            each_term(text, |term, _| terms.push(term));
        }
        terms.sort_unstable();
        let runs = terms.chunk_by(Term::eq);
        let counts: Vec<_> = runs.map(|run| (run[0], run.len() as u32)).collect();
        // A copy has no room to spare, which an allocator may leave in a vector that it shrinks.
        Self(counts.as_slice().into())
    }

    /// A rule's one sentence says more about it than any sentence of its explanation.
    pub fn of_rule(rule: &str, detail: &str) -> Self {
        Self::of([rule, rule, rule, detail])
    }

    pub fn contains(&self, term: Term) -> bool {
        self.0
            .binary_search_by_key(&term, |(term, _)| *term)
            .is_ok()
    }

    pub fn terms(&self) -> impl ExactSizeIterator<Item = Term> {
        self.0.iter().map(|(term, _)| *term)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Script {
    /// These are written with spaces between words.
    Spaced,
    /// Han characters and Hangul.
    Ideographic,
    Katakana,
    /// Hiragana mostly writes particles and endings, which are the stop words of Japanese.
    Hiragana,
    Separator,
}

fn script(c: char) -> Script {
    match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => Script::Spaced,
        '\0'..='\x7f' => Script::Separator,
        'ぁ'..='ゟ' => Script::Hiragana,
        'ァ'..='ヺ' | 'ー' => Script::Katakana,
        '々' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{2ffff}' => {
            Script::Ideographic
        }
        _ if c.is_alphanumeric() => Script::Spaced,
        _ => Script::Separator,
    }
}

/// The stretches of `text` that are in one script, without the separators.
pub fn runs(text: &str) -> impl Iterator<Item = (Script, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| script(c) == Script::Separator);
        let kind = script(rest.chars().next()?);
        let run;
        (run, rest) = rest.split_at(rest.find(|c| script(c) != kind).unwrap_or(rest.len()));
        Some((kind, run))
    })
}

/// The text in Unicode's form NFKC, where full-width and half-width letters are the usual ones.
pub fn normalized(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfkc_quick(text.chars()) == IsNormalized::Yes {
        text.into()
    } else {
        text.nfkc().collect::<String>().into()
    }
}

/// Splitting and stemming are most of the cost of indexing, and few words make up most text.
#[derive(Default)]
struct WordCache {
    /// By the hash of a word, where its terms are.
    ranges: HashMap<u64, Range<u32>>,
    terms: Vec<Term>,
}

impl WordCache {
    fn terms_of(&mut self, word: &str) -> &[Term] {
        let key = FixedState::default().hash_one(word);
        let range = self.ranges.entry(key).or_insert_with(|| {
            let start = self.terms.len() as u32;
            self.terms.extend(identifier(word));
            start..self.terms.len() as u32
        });
        &self.terms[range.start as usize..range.end as usize]
    }
}

/// Visits each term of `text` with the word that it came from.
pub fn each_term(text: &str, mut visit: impl FnMut(Term, &str)) {
    thread_local! {
            static CACHE: RefCell<WordCache> = RefCell::default();
    }
    let mut cache = CACHE.take();
    for (kind, run) in runs(&normalized(text)) {
        match kind {
            Script::Spaced if run.len() <= MAX_WORD_BYTES => {
                for term in cache.terms_of(run) {
                    visit(*term, run);
                }
            }
            Script::Ideographic | Script::Katakana => {
                let starts: Vec<usize> = run
                    .char_indices()
                    .map(|(at, _)| at)
                    .chain([run.len()])
                    .collect();
                for pair in starts.windows(starts.len().min(3)) {
                    visit(hash(&run[pair[0]..pair[pair.len() - 1]]), run);
                }
            }
            _ => {}
        }
    }
    if cache.ranges.len() < MAX_CACHED_WORDS {
        CACHE.set(cache);
    }
}

/// `parseHTTPHeader` gives `parse`, `http`, `header`, and all three as one.
fn identifier(name: &str) -> Vec<Term> {
    let bytes = name.as_bytes();
    let is_letter = |at: usize| {
        bytes
            .get(at)
            .is_some_and(|byte| !byte.is_ascii_digit() && *byte != b'_')
    };
    let is_upper = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_uppercase);
    let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let mut terms = Vec::new();
    let mut start = 0;
    let mut pieces = 0;
    for at in 1..=bytes.len() {
        let starts_camel_case_word = is_upper(at) && (!is_upper(at - 1) || is_lower(at + 1));
        if is_letter(at) && is_letter(at - 1) && !starts_camel_case_word {
            continue;
        }
        if is_letter(start) {
            pieces += 1;
            terms.extend(word(&name[start..at]));
        }
        start = at;
    }
    // `s3` and `utf8` would otherwise lose what makes them distinct.
    if pieces > 1 || (pieces == 1 && bytes.iter().any(u8::is_ascii_digit) && is_letter(0)) {
        terms.push(hash(&name.replace('_', "").to_lowercase()));
    }
    terms
}

fn word(word: &str) -> Option<Term> {
    let word = word.to_lowercase();
    if word.len() < 2 || is_stop_word(&word) {
        return None;
    }
    Some(hash(&Stemmer::create(Algorithm::English).stem(&word)))
}

pub fn is_stop_word(lower_case: &str) -> bool {
    static SORTED: LazyLock<Vec<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    SORTED.binary_search(&lower_case).is_ok()
}

fn hash(text: &str) -> Term {
    foldhash::quality::FixedState::default().hash_one(text) as Term
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(query: &str, text: &str) -> bool {
        let (query, text) = (TermCounts::of([query]), TermCounts::of([text]));
        query.terms().len() > 0 && query.terms().all(|term| text.contains(term))
    }

    #[test]
    fn words_are_found_however_they_are_written() {
        assert!(finds("http headers", "parseHTTPHeader(x)"));
        assert!(finds("parseHttpHeader", "parse_http_header"));
        assert!(finds("db s3", "ＤＢ and S3"));
        assert!(finds("検証", "入力値検証を行う"));
        assert!(finds("ログ", "構造化ﾛｸﾞレベル"));
        assert!(!finds("lock", "block"));
    }

    #[test]
    fn stop_words_and_particles_are_no_terms() {
        assert_eq!(
            TermCounts::of([STOP_WORDS, "してください"]),
            TermCounts::default()
        );
    }
}
