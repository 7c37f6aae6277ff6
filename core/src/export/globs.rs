//! Rewrites a scope's globs into the dialects that agents read.
//!
//! Where a character cannot be written safely, `?` takes its place. That still matches the files
//! that the glob matched.

use std::collections::BTreeSet;

use proto::{
    brackets::{self, Group},
    ids::Glob,
    text::replace_invisible,
};

/// A glob with more alternatives than this is exported with `*` in place of some groups.
const MAX_EXPANSIONS: usize = 64;

/// The scope as it is named in a code span.
pub fn label(scope: &[Glob]) -> String {
    let globs: Vec<String> = scope.iter().map(|glob| inert(glob.as_str())).collect();
    globs.join(", ")
}

/// Claude Code reads braces, but it would take a folder named `[id]` for a character class.
pub fn for_claude(glob: &Glob) -> String {
    let mut segments = Vec::new();
    for segment in inert(&from_root(glob)).split('/') {
        if segment.starts_with('[') && segment.ends_with(']') {
            segments.push(segment.replace('[', r"\[").replace(']', r"\]"));
        } else {
            segments.push(segment.to_owned());
        }
    }
    segments.join("/")
}

/// Cursor and Copilot split their list at every comma, so braces are expanded first.
pub fn comma_separated(scope: &[Glob]) -> String {
    let globs: Vec<String> = scope
        .iter()
        .flat_map(|glob| expand_braces(&from_root(glob)))
        .map(|glob| inert(&glob).replace(r"\,", "?").replace(',', "?"))
        .collect();
    globs.join(",")
}

/// A scope in a form that is the same whichever format it was read back from.
pub fn expanded(scope: &[Glob]) -> BTreeSet<String> {
    let globs = comma_separated(scope).replace(' ', "?").replace('\\', "");
    globs.split(',').map(str::to_owned).collect()
}

fn from_root(glob: &Glob) -> String {
    glob.for_files()
        .as_str()
        .trim_start_matches("./")
        .to_owned()
}

/// Replaces whatever could end a line, a code span or the frontmatter, or begin a tag or an import.
fn inert(glob: &str) -> String {
    let shown = replace_invisible(glob, |run, output| {
        output.push_str(&"?".repeat(run.chars().count()));
    });
    shown
        .replace(['\n', '\r', '\t', '`', '<'], "?")
        .replace("---", "--?")
        .replace(" @", "?@")
}

/// Expands the first group of braces, and then the rest of each result.
fn expand_braces(glob: &str) -> Vec<String> {
    let is_range = |group: &Group| group.choices.len() == 1 && group.choices[0].contains("..");
    let mut groups = glob.match_indices('{').filter_map(|(at, _)| {
        let (head, rest) = glob.split_at(at);
        let group = brackets::group(rest, b"{,}").filter(|_| !head.ends_with('\\'))?;
        (group.choices.len() > 1 || is_range(&group)).then(|| (head, &rest[group.length..], group))
    });
    let Some((head, tail, group)) = groups.next() else {
        return vec![glob.to_owned()];
    };
    if is_range(&group) || most_expansions(glob) > MAX_EXPANSIONS {
        return expand_braces(&format!("{head}*{tail}"));
    }
    let mut globs: Vec<String> = group
        .choices
        .iter()
        .flat_map(|choice| expand_braces(&format!("{head}{choice}{tail}")))
        .collect();
    globs.sort();
    globs.dedup();
    globs
}

/// An upper bound on the number of globs that `glob` expands to.
fn most_expansions(glob: &str) -> usize {
    glob.split('{')
        .skip(1)
        .map(|group| group.matches(',').count() + 1)
        .fold(1, usize::saturating_mul)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_expand_within_a_bound() {
        assert_eq!(expand_braces("{a,{b,c}}"), ["a", "b", "c"]);
        assert_eq!(expand_braces(r"{{name}}/\{a,b}"), [r"{{name}}/\{a,b}"]);
        assert_eq!(expand_braces("v{1..9}"), ["v*"]);
        assert!(expand_braces(&"{a,b}".repeat(100)).len() <= MAX_EXPANSIONS);
    }
}
