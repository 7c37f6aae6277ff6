//! Active rules in the agents' own file formats. Nothing here touches the disk.
//!
//! A rule's text comes from reviews, so it must stay text: `escape` keeps it from importing a file
//! or imitating a marker, and `globs` keeps its scope from breaking the frontmatter. [`seal`] lets
//! a later export tell its own text from a person's edits.

mod escape;
mod fingerprint;
mod globs;
pub mod seal;

use std::collections::BTreeMap;

use proto::{
    calls::{ActiveRules, RuleDocument},
    export::{ExportNote, FILE_PREFIX, TITLE, file_stem},
    ids::Glob,
    text::for_agent,
};

use crate::sanitize;

pub const AGENTS_MD: &str = "AGENTS.md";

/// Prettier rewrites the code in fences, which would change an approved example and break the seal.
const KEEP_EXAMPLES: &str = "<!-- prettier-ignore -->\n";

// The variants have no doc comments, because clap would add them to the help.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    AgentsMd,
    Claude,
    Cursor,
    Copilot,
}

/// A file to export, before it is sealed. For `AGENTS.md` it is one section of the file.
pub struct RuleFile {
    pub name: String,
    pub text: String,
}

impl Format {
    /// Makes one file for each scope, or the one section of `AGENTS.md`.
    pub fn render(self, rules: &ActiveRules) -> Vec<RuleFile> {
        if self == Self::AgentsMd {
            return vec![RuleFile {
                name: AGENTS_MD.to_owned(),
                text: agents_md_section(rules),
            }];
        }
        let mut files = Vec::new();
        for (scope, list) in lists_by_scope(rules) {
            files.push(RuleFile {
                name: format!("{}.{}", file_stem(scope), self.extension()),
                text: format!("{}# {TITLE}\n\n{list}", self.frontmatter(scope)),
            });
        }
        files
    }

    /// Whether an export in this format could have written a file of this name for some scope.
    pub fn matches_file_name(self, name: &str) -> bool {
        name.split_once('.').is_some_and(|(stem, extension)| {
            stem.starts_with(FILE_PREFIX) && extension == self.extension()
        })
    }

    /// The folder from which the agent loads this format, from the checkout's root.
    pub fn usual_folder(self) -> &'static str {
        match self {
            Self::AgentsMd => "",
            Self::Claude => ".claude/rules",
            Self::Cursor => ".cursor/rules",
            Self::Copilot => ".github/instructions",
        }
    }

    fn extension(self) -> &'static str {
        match self {
            Self::AgentsMd | Self::Claude => "md",
            Self::Cursor => "mdc",
            Self::Copilot => "instructions.md",
        }
    }

    fn frontmatter(self, scope: &[Glob]) -> String {
        let is_global = scope.is_empty();
        let fields = match self {
            Self::AgentsMd => return String::new(),
            Self::Claude if is_global => return String::new(),
            Self::Claude => {
                let mut paths = "paths:".to_owned();
                for glob in scope {
                    paths += &format!("\n  - {}", yaml_string(&globs::for_claude(glob)));
                }
                paths
            }
            // Cursor takes the list unquoted, and a space in it as part of a pattern.
            Self::Cursor => format!(
                "description: {TITLE}\nglobs: {}\nalwaysApply: {is_global}",
                globs::comma_separated(scope).replace(char::is_whitespace, "?")
            ),
            Self::Copilot if is_global => "applyTo: \"**\"".to_owned(),
            Self::Copilot => format!("applyTo: {}", yaml_string(&globs::comma_separated(scope))),
        };
        format!("---\n{fields}\n---\n")
    }
}

/// All rules as one section, with a heading for each scope.
pub fn agents_md_section(rules: &ActiveRules) -> String {
    let mut section = format!("## {TITLE}\n");
    for (scope, list) in lists_by_scope(rules) {
        section += &format!("\n### Scope: `{}`\n\n{list}", globs::label(scope));
    }
    section
}

fn lists_by_scope(active: &ActiveRules) -> BTreeMap<&[Glob], String> {
    let mut lists: BTreeMap<&[Glob], String> = BTreeMap::new();
    for rule in &active.rules {
        let list = lists.entry(&rule.frontmatter.scope).or_default();
        list.push_str(&list_item(rule));
        list.push_str(&format!("  {}\n", note(rule, active).to_comment()));
    }
    for list in lists.values_mut() {
        if list.contains("```") || list.contains("~~~") {
            list.insert_str(0, KEEP_EXAMPLES);
        }
    }
    lists
}

/// The body is indented, so that a fence that it leaves open ends with the item.
fn list_item(rule: &RuleDocument) -> String {
    let sentence = sanitize::one_line(&rule.frontmatter.rule);
    let mut item = format!("- **{}**: {sentence}\n", rule.frontmatter.severity);
    for line in rule.body.trim_end().lines() {
        if !line.is_empty() {
            item += "  ";
        }
        item += line;
        item += "\n";
    }
    escape::as_inert_markdown(&for_agent(&item))
}

/// What `import` needs to make the same rule again.
fn note(rule: &RuleDocument, active: &ActiveRules) -> ExportNote {
    let rule = &rule.frontmatter;
    ExportNote {
        id: rule.id.clone(),
        category: rule.category,
        scope: rule.scope.clone(),
        triggers: rule.triggers.clone(),
        evidence: active
            .evidence_links
            .get(&rule.id)
            .cloned()
            .unwrap_or_default(),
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
            let frontmatter = format.frontmatter(&scope);
            assert!(
                frontmatter.lines().any(|line| line == expected),
                "{frontmatter}"
            );
        }
    }

    #[test]
    fn a_glob_cannot_end_the_frontmatter_or_add_a_field() {
        let scope = ["a\n---\nalwaysApply: true\r\n", "-{-,x}-"].map(|glob| glob.parse().unwrap());
        for (format, lines) in [
            (Format::Claude, 5),
            (Format::Cursor, 5),
            (Format::Copilot, 3),
        ] {
            let frontmatter = format.frontmatter(&scope);
            assert_eq!(frontmatter.matches("---").count(), 2, "{frontmatter}");
            assert_eq!(frontmatter.lines().count(), lines, "{frontmatter}");
        }
    }
}
