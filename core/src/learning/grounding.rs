//! Checks that a code example uses only names that the review itself used, and invents none.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use crate::text::pattern;

/// Keywords and throwaway names, which any example may use.
const COMMON: &str = "_ abstract and any array as assert async await bigint bool boolean box break case catch chan \
    char class console const constructor continue crate date declare def default defer del delete do double dyn e elif \
    else enum err error export extends false finally float fn for from func function go goto hashmap i id if impl import \
    in infer instanceof int interface is isize j k keyof lambda length let long loop map match mod module mut n \
    namespace never new nil none not null number object of ok omit option or override package partial pass pick print \
    println private promise protected pub public raise range readonly record ref regexp require result return satisfies \
    self set short some static string struct super switch symbol then this throw trait true try type typeof undefined \
    unknown use usize val var vec void when where while with x y yield z";

static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[\p{Alphabetic}_]\w*"));
static PATH_LIKE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w$@:./-]+"));
static SPECIFIER: LazyLock<Regex> = LazyLock::new(|| {
    let unquoted =
        r"(?m)^\s*(?:pub\s+)?(?:use|from)\s+([\w$@:./-]+)|^\s*import\s+([\w$@:./-]+)\s*;?\s*$";
    let imported = r#"\b(?:import|from|require)\s*\(?\s*["']([^"'\n]+)["']"#;
    pattern(&format!(
        r#"{unquoted}|{imported}|["'](@[^"'\s]*|[^"'\s]*/[^"'\s]*)["']"#
    ))
});

/// Whether every name and import path in `example` also appears in one of `sources`.
pub fn is_grounded<'a>(example: &str, sources: impl IntoIterator<Item = &'a str>) -> bool {
    let source = sources.into_iter().collect::<Vec<_>>().join("\n");
    has_only_known_names(example, &source) && has_only_known_imports(example, &source)
}

fn has_only_known_names(example: &str, source: &str) -> bool {
    let source = source.to_lowercase();
    let known: HashSet<&str> = IDENTIFIER
        .find_iter(&source)
        .map(|name| name.as_str())
        .chain(COMMON.split_whitespace())
        .collect();
    IDENTIFIER
        .find_iter(&example.to_lowercase())
        .all(|name| known.contains(name.as_str()))
}

fn has_only_known_imports(example: &str, source: &str) -> bool {
    // A removed line of a hunk starts with `-`, which is no part of the name after it.
    let known: HashSet<&str> = PATH_LIKE
        .find_iter(source)
        .map(|path| without_punctuation(path.as_str().trim_start_matches('-')))
        .collect();
    let is_quoted = |path: &str| {
        ['"', '\'', '`']
            .iter()
            .any(|quote| source.contains(&format!("{quote}{path}{quote}")))
    };
    SPECIFIER
        .captures_iter(example)
        .filter_map(|captures| captures.iter().skip(1).flatten().next())
        .all(|path| known.contains(without_punctuation(path.as_str())) || is_quoted(path.as_str()))
}

fn without_punctuation(path: &str) -> &str {
    path.trim_end_matches(['.', ':', '/', '-'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_may_rearrange_what_was_said_and_invent_nothing() {
        let review = [
            "Call `parseConfig(input)` from '@acme/config' in acme utils.",
            "+use std::io;",
        ];
        for grounded in [
            "const x = await parseConfig(input);",
            "import { parseConfig } from '@acme/config';",
            "use std::io;",
        ] {
            assert!(is_grounded(grounded, review), "{grounded}");
        }
        for invented in [
            "parseConfigStrict(input)",
            "import { parseConfig } from '@acme/utils';",
            "use io::std;",
            "x // 説明",
        ] {
            assert!(!is_grounded(invented, review), "{invented}");
        }
    }
}
