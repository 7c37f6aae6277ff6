//! Disarms the Markdown that acts instead of being read: file imports and HTML comments.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::seal::MARKER_NAME;

const COMMENT_START: &str = "<!--";

/// Returns Markdown that reads the same, but imports no file and holds no comment. Code stays as
/// it is, unless it imitates one of the export's markers.
pub fn as_inert_markdown(markdown: &str) -> String {
    // Escaping a comment can change what counts as code, so the imports are found afterwards.
    quote_imports(&escape_comments(markdown))
}

/// A comment would hide text from a reader, and one left open would run on to the seal.
fn escape_comments(markdown: &str) -> String {
    let code = CodeRanges::of(markdown);
    let mut escaped = String::new();
    let mut copied = 0;
    for (at, _) in markdown.match_indices(COMMENT_START) {
        let content = markdown[at + COMMENT_START.len()..].trim_start();
        if !code.contains(at) || content.starts_with(MARKER_NAME) {
            escaped += &markdown[copied..at];
            escaped += "&lt;";
            copied = at + 1;
        }
    }
    escaped + &markdown[copied..]
}

/// Puts each `@path` into a code span, where agents do not import it. A backslash would do too,
/// but formatters remove backslashes that Markdown does not need.
fn quote_imports(markdown: &str) -> String {
    let code = CodeRanges::of(markdown);
    let delimiter = unused_delimiter(markdown, &code);
    let mut quoted = String::new();
    let mut copied = 0;
    for (at, _) in markdown.match_indices('@') {
        if at < copied || code.contains(at) {
            continue;
        }
        let Some(import) = import_at(markdown, at) else {
            continue;
        };
        quoted += &markdown[copied..at];
        copied = at + import.len();
        // A neighbouring backslash or backtick would escape the delimiter or lengthen it.
        if quoted.ends_with(['`', '\\']) {
            quoted += " ";
        }
        quoted += &format!("{delimiter}{import}{delimiter}");
        if markdown[copied..].starts_with('`') {
            quoted += " ";
        }
    }
    quoted + &markdown[copied..]
}

/// The `@path` that begins at `at`, unless that `@` stands alone or within an address.
fn import_at(markdown: &str, at: usize) -> Option<&str> {
    if markdown[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/') {
        return None;
    }
    let rest = &markdown[at..];
    if rest[1..].starts_with(char::is_whitespace) {
        return None;
    }
    let word = rest
        .split(|c: char| c.is_whitespace() || "`<>()[]|\\\"、。".contains(c))
        .next()?;
    Some(word.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '_', '~', '\'']))
}

/// A run of backticks that cannot pair with a stray one in the prose.
fn unused_delimiter(markdown: &str, code: &CodeRanges) -> String {
    let has_stray = markdown
        .match_indices('`')
        .any(|(at, _)| !code.contains(at));
    if !has_stray {
        return "`".to_owned();
    }
    let longest_run = markdown.split(|c| c != '`').map(str::len).max();
    "`".repeat(longest_run.unwrap_or(0) + 1)
}

/// The code spans and code blocks of a document, as byte ranges in order.
struct CodeRanges(Vec<Range<usize>>);

impl CodeRanges {
    fn of(markdown: &str) -> Self {
        let ranges = Parser::new(markdown)
            .into_offset_iter()
            .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
            .map(|(_, range)| range);
        Self(ranges.collect())
    }

    fn contains(&self, at: usize) -> bool {
        let next = self.0.partition_point(|range| range.end <= at);
        self.0.get(next).is_some_and(|range| range.contains(&at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_and_comments_are_disarmed() {
        for (markdown, expected) in [
            ("Follow @~/notes.txt.", "Follow `@~/notes.txt`."),
            ("@docs/a.md, @/etc/b", "`@docs/a.md`, `@/etc/b`"),
            ("**@README** (@../a)", "**`@README`** (`@../a`)"),
            ("詳細は@docs/a.md。", "詳細は`@docs/a.md`。"),
            ("A stray ` and @~/a", "A stray ` and ``@~/a``"),
            ("`a`@~/a`b`", "`a` `@~/a` `b`"),
            (r"\@~/a", r"\ `@~/a`"),
            ("`a\n\n@~/a`", "`a\n\n``@~/a`` `"),
            ("<!-- @~/a", "&lt;!-- `@~/a`"),
            (
                "`<!-- repo-knowledge seal`",
                "`&lt;!-- repo-knowledge seal`",
            ),
        ] {
            assert_eq!(as_inert_markdown(markdown), expected);
        }
    }

    #[test]
    fn code_and_addresses_stay_as_they_are() {
        for markdown in [
            "Use `@Override` and `<!-- a comment -->`.",
            "```make\nall:\n\t@echo @~/a\n```",
            "Write to a@example.com, or see https://example.com/@team @ noon.",
        ] {
            assert_eq!(as_inert_markdown(markdown), markdown);
        }
    }
}
