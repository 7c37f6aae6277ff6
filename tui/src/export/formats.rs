//! Active rules in the agents' own path-scoped formats.

use std::collections::BTreeMap;

use proto::{calls::RuleDocument, ids::Glob, sha256_hex};

use crate::{commands::decide, terminal::one_line};

/// A glob with more alternatives than this is exported with `*` in their place.
const MAX_EXPANSIONS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    AgentsMd,
    Claude,
    Cursor,
    Copilot,
}

pub struct File {
    pub name: String,
    pub text: String,
}

impl Format {
    pub fn suffix(self) -> &'static str {
        match self {
            Self::AgentsMd | Self::Claude => ".md",
            Self::Cursor => ".mdc",
            Self::Copilot => ".instructions.md",
        }
    }

    /// One file for each scope, or the one section of `AGENTS.md`.
    pub fn render(self, rules: &[RuleDocument]) -> Vec<File> {
        let mut by_scope: BTreeMap<&[Glob], String> = BTreeMap::new();
        rules.iter().for_each(|rule| {
            by_scope
                .entry(&rule.frontmatter.scope)
                .or_default()
                .push_str(&item(rule))
        });
        if self == Self::AgentsMd {
            let sections: String = by_scope
                .iter()
                .map(|(scope, items)| format!("\n### Scope: `{}`\n\n{items}", decide::scope(scope)))
                .collect();
            return vec![File {
                name: "AGENTS.md".to_owned(),
                text: format!("## Conventions from code review\n{sections}"),
            }];
        }
        let file = |(scope, items): (&[Glob], String)| File {
            name: format!("repo-knowledge-{}{}", slug(scope), self.suffix()),
            text: format!(
                "{}# Conventions from code review\n\n{items}",
                self.frontmatter(scope)
            ),
        };
        by_scope.into_iter().map(file).collect()
    }

    fn frontmatter(self, scope: &[Glob]) -> String {
        let globs = || {
            scope
                .iter()
                .map(|glob| one_line(glob.as_str().trim_start_matches("./")))
        };
        // Commas separate patterns in these two formats.
        let flat = || {
            globs()
                .flat_map(|glob| expand(&glob))
                .map(|glob| glob.replace(',', "?"))
                .collect::<Vec<_>>()
        };
        let quoted = |text: String| serde_json::Value::from(text).to_string();
        match (self, scope.is_empty()) {
            (Self::AgentsMd, _) | (Self::Claude, true) => String::new(),
            (Self::Claude, false) => format!(
                "---\npaths:\n{}---\n",
                globs()
                    .map(|glob| format!("  - {}\n", quoted(literal_folders(&glob))))
                    .collect::<String>()
            ),
            (Self::Cursor, is_global) => {
                format!(
                    "---\ndescription: Conventions from code review\nglobs: {}\nalwaysApply: {is_global}\n---\n",
                    flat().join(", ")
                )
            }
            (Self::Copilot, true) => "---\napplyTo: \"**\"\n---\n".to_owned(),
            (Self::Copilot, false) => format!("---\napplyTo: {}\n---\n", quoted(flat().join(","))),
        }
    }
}

fn item(rule: &RuleDocument) -> String {
    // Indented, so that nothing in a rule can pass for a heading, a frontmatter or one of our markers.
    let body = crate::terminal::indented(&rule.body, "  ").replace("\n  \n", "\n\n");
    format!(
        "- **{}**: {}\n{body}",
        rule.frontmatter.severity,
        one_line(&rule.frontmatter.rule)
    )
    .replace("<!-- repo-knowledge", "<!--")
}

fn slug(scope: &[Glob]) -> String {
    let Some(first) = scope.first() else {
        return "all".to_owned();
    };
    let words = first
        .as_str()
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..20).contains(&word.len()))
        .take(4);
    words
        .chain([&sha256_hex(decide::scope(scope))[..6]])
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
}

/// `[id]` as a whole segment is a folder's name, not a class.
fn literal_folders(glob: &str) -> String {
    let escaped = |segment: &str| match segment.starts_with('[') && segment.ends_with(']') {
        true => segment.replace('[', r"\[").replace(']', r"\]"),
        false => segment.to_owned(),
    };
    glob.split('/').map(escaped).collect::<Vec<_>>().join("/")
}

fn expand(glob: &str) -> Vec<String> {
    let innermost = glob
        .find('}')
        .and_then(|close| Some((glob[..close].rfind('{')?, close)));
    let Some((open, close)) = innermost else {
        return vec![glob.to_owned()];
    };
    let with = |choice: &str| format!("{}{choice}{}", &glob[..open], &glob[close + 1..]);
    let inside = &glob[open + 1..close];
    let widest = glob.split('{').skip(1).fold(1, |product: usize, group| {
        product.saturating_mul(group.matches(',').count() + 1)
    });
    if widest > MAX_EXPANSIONS || inside.contains("..") {
        return expand(&with("*"));
    }
    let mut globs: Vec<String> = inside
        .split(',')
        .flat_map(|choice| expand(&with(choice)))
        .collect();
    globs.sort();
    globs.dedup();
    globs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gets_globs_that_it_can_read() {
        let scope = ["app/[id]/*.{ts,tsx}".parse().unwrap()];
        assert!(
            Format::Claude
                .frontmatter(&scope)
                .contains(r#"  - "app/\\[id\\]/*.{ts,tsx}""#)
        );
        assert!(
            Format::Cursor
                .frontmatter(&scope)
                .contains("globs: app/[id]/*.ts, app/[id]/*.tsx\nalwaysApply: false")
        );
        assert!(
            Format::Copilot
                .frontmatter(&scope)
                .contains(r#"applyTo: "app/[id]/*.ts,app/[id]/*.tsx""#)
        );
        assert_eq!(expand("{a,{b,c}}"), ["a", "b", "c"]);
        assert!(expand(&"{a,b}".repeat(100)).len() <= MAX_EXPANSIONS);
    }
}
