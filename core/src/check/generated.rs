//! Files that a tool or another project wrote, for which nobody is to blame.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::{diff::FileDiff, pattern};

/// A file that says it is generated does so within this many lines, which leaves room for a licence.
const HEAD_LINES: usize = 25;

/// Deeper in a tree, `vendor` may be a part of the product.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(vendor|third[-_]?party)/|(^|/)node_modules/",
        r"|(\.lock|\.lockfile|[-.]lock\.(json|yaml|hcl)|\.min\.(js|css)|\.(js|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?)$",
        r"|(^|/)(go\.sum|go\.work\.sum|npm-shrinkwrap\.json|Package\.resolved)$",
    ))
});

static MARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i-u)^\s*(//|#|/?\*|--|<!--|;)[[:punct:]\s]*",
        r"((this file (is|was) )?(automatically )?@generated\b|<?auto-?generated>",
        r"|(this (file|code|module|header) [[:print:]]{0,30}|code |file |auto-?|automatically )?generated\b[[:print:]]*do not (edit|modify)",
        r"|do not (edit|modify)[[:punct:] ]+(this file |it |directly |by hand )*[[:print:]]{0,20}generated\b)",
    ))
});

pub fn by_path(path: &str) -> bool {
    PATH.is_match(path)
}

/// Whether a comment among a file's first `lines` says so.
pub fn by_head<'a>(lines: impl Iterator<Item = &'a str>) -> bool {
    lines.take(HEAD_LINES).any(|line| MARK.is_match(line))
}

/// The same, as far as the change shows the file's first lines.
pub fn by_change(file: &FileDiff) -> bool {
    let lines = file.hunks.iter().take(1).flat_map(|hunk| &hunk.lines);
    let head = lines.filter(|line| {
        line.new_number
            .is_some_and(|number| number as usize <= HEAD_LINES)
    });
    by_head(head.map(|line| &*line.text))
}
