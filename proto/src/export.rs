//! What marks an export. The command line writes it, and the daemon looks for it and imports it.

mod note;

pub use self::note::ExportNote;
use crate::{ids::Glob, sha256_hex};

/// The heading above exported rules.
pub const TITLE: &str = "Conventions from code review";
pub const FILE_PREFIX: &str = "repo-knowledge-";
pub const AGENTS_MD: &str = "AGENTS.md";

/// A folder with one exported file for each scope.
#[derive(Clone, Copy)]
pub struct RuleFolder {
    /// From the checkout's root.
    pub path: &'static str,
    pub extension: &'static str,
}

pub const CLAUDE_RULES: RuleFolder = RuleFolder {
    path: ".claude/rules",
    extension: "md",
};
pub const CURSOR_RULES: RuleFolder = RuleFolder {
    path: ".cursor/rules",
    extension: "mdc",
};
pub const COPILOT_RULES: RuleFolder = RuleFolder {
    path: ".github/instructions",
    extension: "instructions.md",
};

/// The name, without an extension, of the file that holds the rules of `scope`.
pub fn file_stem(scope: &[Glob]) -> String {
    format!("{FILE_PREFIX}{}", slug(scope))
}

/// A readable name for a scope's file. The hash keeps apart scopes that begin alike.
fn slug(scope: &[Glob]) -> String {
    let Some(first) = scope.first() else {
        return "all".to_owned();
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
    words.join("-").to_lowercase()
}
