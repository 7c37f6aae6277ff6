//! Active rules in the agents' own file formats. Nothing here touches the disk.
//!
//! A rule's text comes from reviews, so it must stay text: `escape` keeps it from importing a file
//! or imitating a marker, and `globs` keeps its scope from breaking the frontmatter. [`seal`] lets
//! a later export tell its own text from a person's edits, and [`Item`] its own rules from a
//! colleague's.

mod escape;
mod fingerprint;
mod globs;
mod item;
pub mod seal;

use std::collections::BTreeMap;

use proto::{
    calls::{ActiveRules, RuleDocument},
    export::{
        AGENTS_MD, CLAUDE_RULES, COPILOT_RULES, CURSOR_RULES, FILE_PREFIX, RuleFolder, TITLE,
        file_stem,
    },
    ids::Glob,
};
use pulldown_cmark::{Event, Parser, Tag};

pub use self::item::Item;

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
    pub fn items(self, active: &ActiveRules) -> Vec<Item> {
        let item = |rule: &RuleDocument| {
            let links = active.evidence_links.get(&rule.frontmatter.id);
            self.item(rule, links.cloned().unwrap_or_default())
        };
        active.rules.iter().map(item).collect()
    }

    pub fn item(self, rule: &RuleDocument, links: Vec<String>) -> Item {
        let scope = &rule.frontmatter.scope;
        let (name, head) = match self {
            Self::AgentsMd => (AGENTS_MD.to_owned(), scope_heading(scope)),
            _ => (
                format!("{}.{}", file_stem(scope), self.usual_folder().extension),
                format!("{}# {TITLE}", self.frontmatter(scope)),
            ),
        };
        Item::new(name, head, item::text_of(rule, links))
    }

    /// Reads back what [`Self::render`] made, though a formatter may have been at it.
    pub fn items_in(self, file: &RuleFile) -> Vec<Item> {
        let text = &file.text;
        let mut items = Vec::new();
        let mut head = "";
        let mut read_to = fingerprint::split_frontmatter(text).0.len();
        for (event, range) in Parser::new(text).into_offset_iter() {
            if range.start < read_to {
                continue;
            }
            match event {
                Event::Start(Tag::Heading { .. }) if self == Self::AgentsMd => head = &text[range],
                Event::Start(Tag::Heading { .. }) => head = &text[..range.end],
                Event::Start(Tag::Item) => {
                    read_to = range.end;
                    let item = format!("{}\n", text[range].trim_end());
                    items.push(Item::new(file.name.clone(), head.trim().to_owned(), item));
                }
                _ => {}
            }
        }
        items
    }

    /// Makes one file for each scope, or the one section of `AGENTS.md`.
    pub fn render(self, mut items: Vec<Item>) -> Vec<RuleFile> {
        items.sort_by_cached_key(Item::rank);
        let whole_repository = scope_heading(&[]);
        let mut lists: BTreeMap<&str, (&Item, String)> = BTreeMap::new();
        for item in &items {
            let key = match self {
                Self::AgentsMd if item.head == whole_repository => "",
                Self::AgentsMd => &item.head,
                _ => &item.file_name,
            };
            lists.entry(key).or_insert((item, String::new())).1 += &item.text;
        }
        let files = lists.into_values().map(|(first, list)| {
            let has_examples = list.contains("```") || list.contains("~~~");
            let comment = if has_examples { KEEP_EXAMPLES } else { "" };
            RuleFile {
                name: first.file_name.clone(),
                text: format!("{}\n\n{comment}{list}", first.head),
            }
        });
        if self != Self::AgentsMd {
            return files.collect();
        }
        let lists: String = files.map(|list| format!("\n{}", list.text)).collect();
        vec![RuleFile {
            name: AGENTS_MD.to_owned(),
            text: format!("## {TITLE}\n{lists}"),
        }]
    }

    /// Whether an export in this format could have written a file of this name for some scope.
    pub fn matches_file_name(self, name: &str) -> bool {
        name.split_once('.').is_some_and(|(stem, extension)| {
            stem.starts_with(FILE_PREFIX) && extension == self.usual_folder().extension
        })
    }

    /// The folder from which the agent loads this format.
    pub fn usual_folder(self) -> RuleFolder {
        match self {
            Self::AgentsMd => RuleFolder {
                path: "",
                extension: "md",
            },
            Self::Claude => CLAUDE_RULES,
            Self::Cursor => CURSOR_RULES,
            Self::Copilot => COPILOT_RULES,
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

fn scope_heading(scope: &[Glob]) -> String {
    format!("### Scope: `{}`", globs::label(scope))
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
