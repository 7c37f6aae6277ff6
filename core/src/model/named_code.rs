//! The code that a rule's sentence names, and how often other text has it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    sync::LazyLock,
};

use aho_corasick::AhoCorasick;
use proto::calls::CodeCount;
use regex::Regex;

use crate::text::pattern;

/// A shorter piece is found in any code, and a longer one in none.
const PIECE_LENGTH: RangeInclusive<usize> = 4..=100;
/// Code is dropped once at most one in this many of its uses is left.
const DROPPED_RATIO: u32 = 5;

static CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| pattern("`([^`]+)`"));
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b[A-Za-z_][A-Za-z0-9_]*(?:(?:\.|::)[A-Za-z_][A-Za-z0-9_]*)*\b"));

/// English says before the code that it is unwanted, and that holds until the next clause.
static CUE_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi)
        (?<unwanted> \b(?: not | no | never | avoid | remove | replace | without | over | stop
                         | ban | forbid | prohibit | disallow | the\ (?: deprecated | banned | forbidden )
                         | instead\ of | rather\ than | in\ place\ of )\b | n['’]t\b
            | (?: (?: [,:] | \band | \bbut | \bso )\ )?
              \b(?: prefer\ [^;.]+? | preferred | preferable )\ to\ (?: (?: an? | the | \w+ing )\ )?
              (?: (?: plain | raw | bare | old )\ )? (?: ` | $ ) )
        | [;.]\s | (?: [,:] | \band | \bbut | \bso )\ (?: use | call | write | prefer )\b | `\ with\b",
    )
});
/// The passive voice says so right after the code, and Japanese before the clause ends.
static CUE_AFTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi)
        (?<unwanted>
            ^ (?: (?: ,\ ` )* ,?\ (?: and | or )\ ` )? (?: \ \w+ )? (?: \ (?: in | on | for )(?: \ \w+ ){1,3} )?
            \ (?: (?: is | are | (?: has | have )\ been | (?: must | should )\ be ) (?: \ now | \ \w+ly )?
                  \ (?: forbidden | banned | prohibited | disallowed | discouraged | deprecated | obsolete
                      | avoided | removed | replaced )
                | (?: \w+\ (?: not | never | no\ longer ) | cannot | \w+n['’]t ) (?: \ to )? (?: \ be )?
                  \ (?: used | called | imported | allowed | permitted | recommended | supported ) )\b
            | ^\s*より | ではなく | でなく | 代わり | ない | ません | せず | わず | 禁止 | 禁じ | 厳禁 | 不可
            | 非推奨 | 廃止 | ダメ | だめ | 避け | 控え | やめ | [うくすぶむる]な(?: [、。!！] | $ ) )
        | 。 | [^は`\s]、 | なければ | を使(?: い[^ま] | って[^はも] | う[^なのこべ] )",
    )
});

/// Each code span of a sentence, and each name in it. A path is left out, because the inbox already
/// brings back a rule whose files are gone.
pub fn pieces(sentence: &str) -> BTreeSet<&str> {
    let spans = CODE_SPAN.find_iter(sentence);
    spans.flat_map(|span| pieces_of(span.as_str())).collect()
}

fn pieces_of(span: &str) -> Vec<&str> {
    let code = span.trim_matches('`').trim().trim_end_matches("()");
    if !NAME.is_match(code) || code.contains('/') {
        return Vec::new();
    }
    // A plain word in a longer span is a keyword or a placeholder, unless it is called.
    let names = NAME.find_iter(code).filter(|name| {
        name.as_str()[1..].contains(|c: char| !c.is_ascii_lowercase())
            || code[name.end()..].starts_with(['(', '<', '!'])
    });
    let mut pieces: Vec<_> = names.map(|name| name.as_str()).collect();
    pieces.push(code);
    pieces.retain(|piece| PIECE_LENGTH.contains(&piece.len()));
    pieces
}

/// Whether the project has given up code that the rule asks for. When code goes that the rule
/// forbids, the rule has worked.
pub fn is_dropped(sentence: &str, count: &CodeCount) -> bool {
    let has_dwindled = match count.then {
        Some(then) => then > 0 && count.now <= then / DROPPED_RATIO,
        None => count.is_gone(),
    };
    has_dwindled && is_asked_for(sentence, &count.code)
}

fn is_asked_for(sentence: &str, piece: &str) -> bool {
    // The words inside a code span are no cues.
    let prose = |text| CODE_SPAN.replace_all(text, "`");
    let forbids =
        |cue: Option<regex::Captures>| cue.is_some_and(|it| it.name("unwanted").is_some());
    CODE_SPAN.find_iter(sentence).any(|span| {
        pieces_of(span.as_str()).contains(&piece)
            && !forbids(
                CUE_BEFORE
                    .captures_iter(&prose(&sentence[..span.start()]))
                    .last(),
            )
            && !forbids(CUE_AFTER.captures(&prose(&sentence[span.end()..])))
    })
}

/// Whether the file only talks about code. An export names whatever the rules name, and a changelog
/// names what is gone.
pub fn is_prose(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    [".md", ".mdc"].iter().any(|end| name.ends_with(end))
        || ["CHANGE", "HISTORY", "NEWS"]
            .iter()
            .any(|start| name.starts_with(start))
}

/// How often a text has each piece, by the piece's position in its [`Counter`].
pub type Uses = BTreeMap<usize, u32>;

/// Counts many pieces of code in one pass.
pub struct Counter(AhoCorasick);

impl Counter {
    pub fn new(pieces: &[&str]) -> Option<Self> {
        AhoCorasick::new(pieces).ok().map(Self)
    }

    /// A piece counts only as whole words, but one that ends in `_` is a prefix.
    pub fn uses_in(&self, text: &[u8]) -> Uses {
        let mut uses = Uses::new();
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        for found in self.0.find_overlapping_iter(text) {
            let (start, end) = (found.start(), found.end());
            let is_joined_before =
                is_word(&text[start]) && text[..start].last().is_some_and(is_word);
            let is_joined_after =
                text[end - 1].is_ascii_alphanumeric() && text.get(end).is_some_and(is_word);
            if !is_joined_before && !is_joined_after {
                *uses.entry(found.pattern().as_usize()).or_default() += 1;
            }
        }
        uses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_come_from_code_spans() {
        for (sentence, expected) in [
            ("Call old_helper first.", ""),
            ("Call `vim.func._memoize()`.", "vim.func._memoize"),
            (
                "Use `Wrap<T>`, not ``raw::call``.",
                "Wrap|Wrap<T>|raw::call",
            ),
            (
                "Write `type is B.int_type`.",
                "B.int_type|type is B.int_type",
            ),
            ("Put it in `src/helpers/util.rs`.", ""),
            ("Write `0xDEADBEEF`, `====` or `größer`.", ""),
        ] {
            assert_eq!(Vec::from_iter(pieces(sentence)).join("|"), expected);
        }
    }

    #[test]
    fn only_whole_words_in_the_same_case_count() {
        let counter = Counter::new(&["load", "load_all", "Save", "open", "pyx_"]).unwrap();
        let uses = counter.uses_in(b"load_all(); \xff save(); reopen(); pyx_a; a.load_all");
        assert_eq!(Vec::from_iter(uses), [(1, 2), (4, 1)]);
    }

    fn count(code: &str, then: Option<u32>, now: u32, was_reviewed: bool) -> CodeCount {
        CodeCount {
            code: code.to_owned(),
            then,
            now,
            was_reviewed,
        }
    }

    #[test]
    fn code_is_dropped_when_little_of_it_is_left() {
        for (then, now, was_reviewed, expected) in [
            (Some(1), 0, false, true),
            (Some(60), 12, false, true),
            (Some(60), 13, false, false),
            (Some(0), 0, false, false),
            (None, 0, false, false),
            (None, 0, true, true),
            (None, 1, true, false),
        ] {
            let count = count("wrap", then, now, was_reviewed);
            assert_eq!(is_dropped("Use `wrap`.", &count), expected, "{count:?}");
        }
    }

    #[test]
    fn code_that_the_rule_forbids_may_go() {
        for sentence in [
            "Use `good`, not `evil`.",
            "Use `good` instead of wrapping it in `other()` or `evil()`.",
            "Don't call `evil`; call `good`.",
            "Instead of `evil`, use `good`.",
            "Replace `evil` with `good`.",
            "Write `a is not b` or `good`, never `evil`.",
            "Prefer `good` to `evil`.",
            "Prefer `good` over `evil`.",
            "In tests, prefer `good` to calling `other` or `evil`.",
            "`good` is preferred to `evil`.",
            "Prefer to use `good`, not `evil`.",
            "`evil` is forbidden. Call `good`.",
            "`evil` and `other` are banned, so use `good`.",
            "Use `good` because the `evil` function is deprecated.",
            "`evil` is deprecated in favor of `good`.",
            "`evil` must not be used: use `good`.",
            "`evil` in tests isn't allowed; `good` must not be left out.",
            "`evil` は非推奨。`good` を使うこと。",
            "`evil` は、禁止です。`good` を使います。",
            "`evil` を使ってはいけません。`good` を使ってください。",
            "`evil` を使うのは禁止。`good` を使わなければならない。",
            "`good` を使う。`evil` を使うな。",
            "`evil` より `good` を使う。",
            "`evil` ではなく `good` を使う。",
            "`good` を使い、`evil` は使わない。",
        ] {
            let is_dropped = |code| is_dropped(sentence, &count(code, Some(9), 0, false));
            assert!(is_dropped("good") && !is_dropped("evil"), "{sentence}");
        }
    }
}
