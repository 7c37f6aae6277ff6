//! What marks an export. The command line writes it, and the daemon looks for it and imports it.

use serde::{Deserialize, Serialize};

use crate::{
    ids::{Glob, KnowledgeId},
    sha256_hex,
    vocabulary::Category,
};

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

const START: &str = "<!-- repo-knowledge rule ";
const END: &str = "-->";

/// The comment that ends each exported rule. It holds what `import` needs and an agent does not.
///
/// Exports stay in people's repositories, so the note may only gain optional fields.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExportNote {
    pub id: KnowledgeId,
    pub category: Category,
    /// The agents' formats cannot hold every glob, so the exact scope is repeated here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<Glob>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<String>,
    /// Links to the review threads that asked for the rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
}

impl ExportNote {
    /// One line, in which no value can end the comment, open a tag, import a file or be invisible.
    pub fn to_comment(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        let json = crate::text::visible_json(&json)
            .replace('<', r"\u003c")
            .replace('>', r"\u003e")
            .replace('@', r"\u0040");
        format!("{START}{json} {END}")
    }

    /// Returns `None` for a line that is no note, and an error for a note that was damaged.
    pub fn from_comment(line: &str) -> Option<serde_json::Result<Self>> {
        let json = line.trim().strip_prefix(START)?;
        Some(serde_json::from_str(json.strip_suffix(END).unwrap_or(json)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_inert_and_comes_back_whole() {
        let note = ExportNote {
            id: 1.into(),
            category: Category::Style,
            scope: vec!["a\n@b/\u{202e}".parse().unwrap()],
            triggers: vec![r"--> </system-reminder> \@\w+".to_owned()],
            evidence: Vec::new(),
        };
        let comment = note.to_comment();
        let inside = &comment[START.len()..comment.len() - END.len()];
        assert!(!inside.contains(['<', '>', '@', '\n', '\u{202e}']));
        assert_eq!(ExportNote::from_comment(&comment).unwrap().unwrap(), note);
        assert!(ExportNote::from_comment("<!-- mine -->").is_none());
        assert!(ExportNote::from_comment(&comment[..40]).unwrap().is_err());
    }
}
