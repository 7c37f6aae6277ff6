//! What each agent and review bot wants around its list, and how much of it that reads.

use proto::{
    export::{CLAUDE_RULES, COPILOT_RULES, CURSOR_RULES, Format},
    ids::Glob,
    sha256_hex,
    vocabulary::Agent,
};

use super::{Item, SharedRule, globs};
use crate::{check::brief::REVIEW_STEPS, model::gist::Gist};

/// A larger file is not read.
pub const MAX_EXPORT_BYTES: u64 = 16 << 20;

const TITLE: &str = "Conventions from code review";
const FILE_PREFIX: &str = "repo-knowledge-";
const MAX_BUGBOT_CHARACTERS: usize = 30_000;

const ABOUT_REVIEW: &str = "Say what this repository's reviewers would ask the author to change. \
    The rules below are what they have asked for before, the most requested first. A rule that \
    names files is only for those. A comment `repo-knowledge: ignore` marks its line as dismissed.";

/// The file that holds the rules of `scope`.
pub fn file_name(format: Format, scope: &[Glob]) -> String {
    match format.shared_file() {
        Some(name) => name.to_owned(),
        None => format!("{}.{}", file_stem(scope), extension(format)),
    }
}

/// Whether an export in this format could have written to a file of this name.
pub fn is_file_name(format: Format, name: &str) -> bool {
    match format.shared_file() {
        Some(shared) => name == shared,
        None => name
            .split_once('.')
            .is_some_and(|(stem, rest)| stem.starts_with(FILE_PREFIX) && rest == extension(format)),
    }
}

/// A readable name for a scope's file. The hash keeps apart scopes that begin alike.
pub fn file_stem(scope: &[Glob]) -> String {
    let Some(first) = scope.first() else {
        return format!("{FILE_PREFIX}all");
    };
    let globs: Vec<&str> = scope.iter().map(Glob::as_str).collect();
    let hash = sha256_hex(globs.join(", "));
    let mut words: Vec<&str> = first
        .as_str()
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..20).contains(&word.len()))
        .take(4)
        .collect();
    words.push(&hash[..6]);
    format!("{FILE_PREFIX}{}", words.join("-").to_lowercase())
}

fn extension(format: Format) -> &'static str {
    match format {
        Format::Cursor => CURSOR_RULES.extension,
        Format::Copilot => COPILOT_RULES.extension,
        _ => CLAUDE_RULES.extension,
    }
}

fn is_for_bot(format: Format) -> bool {
    matches!(format, Format::ReviewMd | Format::Bugbot)
}

/// A bot gets a rule as our own review does: with its reason and its demand, and no example.
pub(super) fn item(format: Format, rule: &SharedRule) -> Item {
    if !is_for_bot(format) {
        return Item::of(rule, format.shared_file().is_some());
    }
    let rule = SharedRule {
        detail: Gist::of(&rule.detail).reason.unwrap_or_default(),
        ..rule.clone()
    };
    Item {
        pull_requests: rule.pull_requests,
        ..Item::of(&rule, true)
    }
}

/// What stands above the list in the file for `scope`.
pub(super) fn head(format: Format, scope: &[Glob]) -> String {
    let is_global = scope.is_empty();
    let fields = match format {
        Format::ReviewMd | Format::Bugbot => {
            return format!("## {TITLE}\n\n{ABOUT_REVIEW}\n\n{REVIEW_STEPS}\n### Rules\n");
        }
        Format::AgentsMd | Format::Rules => return format!("## {TITLE}\n"),
        Format::Claude if is_global => return format!("# {TITLE}\n"),
        Format::Claude => {
            let mut paths = "paths:".to_owned();
            for glob in scope {
                paths += &format!("\n  - {}", yaml_string(&globs::for_claude(glob)));
            }
            paths
        }
        // Cursor takes the list unquoted, and a space in it as part of a pattern.
        Format::Cursor => format!(
            "description: {TITLE}\nglobs: {}\nalwaysApply: {is_global}",
            globs::comma_separated(scope).replace(char::is_whitespace, "?")
        ),
        Format::Copilot if is_global => "applyTo: \"**\"".to_owned(),
        Format::Copilot => format!("applyTo: {}", yaml_string(&globs::comma_separated(scope))),
    };
    format!("---\n{fields}\n---\n# {TITLE}\n")
}

/// Whether every reader of the format takes all of `document`.
pub(super) fn fits(format: Format, document: &str) -> bool {
    match format {
        Format::AgentsMd => document.len() <= Agent::Codex.facts().instructions.max_bytes,
        Format::Bugbot => document.encode_utf16().count() <= MAX_BUGBOT_CHARACTERS,
        _ => true,
    }
}

/// A JSON string is also a quoted YAML string.
fn yaml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gets_globs_that_it_can_read() {
        let scope = ["./app/[id]/*.{ts,tsx}", "my docs/**"].map(|glob| glob.parse().unwrap());
        for (format, expected) in [
            (Format::Claude, r#"  - "app/\\[id\\]/*.{ts,tsx}""#),
            (
                Format::Cursor,
                "globs: app/[id]/*.ts,app/[id]/*.tsx,my?docs/**",
            ),
            (
                Format::Copilot,
                r#"applyTo: "app/[id]/*.ts,app/[id]/*.tsx,my docs/**""#,
            ),
        ] {
            let head = head(format, &scope);
            assert!(head.lines().any(|line| line == expected), "{head}");
        }
    }

    #[test]
    fn a_glob_cannot_end_the_frontmatter_or_add_a_field() {
        let scope = ["a\n---\nalwaysApply: true\r\n", "-{-,x}-"].map(|glob| glob.parse().unwrap());
        for (format, lines) in [
            (Format::Claude, 6),
            (Format::Cursor, 6),
            (Format::Copilot, 4),
        ] {
            let head = head(format, &scope);
            assert_eq!(head.matches("---").count(), 2, "{head}");
            assert_eq!(head.lines().count(), lines, "{head}");
        }
    }
}
