//! One rule as an export lists it.
//!
//! A team commits its export, so the earlier one may hold rules of other people. A home tells its
//! own by what they say, which takes no bookkeeping in the file, and keeps every other item as it
//! stands.

use proto::{
    calls::RuleDocument, export::ExportNote, ids::KnowledgeId, text::for_agent,
    vocabulary::Severity,
};

use super::{escape, fingerprint::fingerprint};
use crate::sanitize;

pub struct Item {
    pub file_name: String,
    /// What stands above the item's list: a heading, with any front matter.
    pub head: String,
    /// The list item, with its note.
    pub text: String,
    pub id: Option<KnowledgeId>,
    /// This is the same for one version of a rule in every home, and after a formatter.
    pub content: String,
}

impl Item {
    pub(super) fn new(file_name: String, head: String, text: String) -> Self {
        let note = text
            .lines()
            .find_map(|line| Some((line, ExportNote::from_comment(line)?.ok()?)));
        let (id, content) = match note {
            Some((line, mut note)) => {
                note.scope.sort();
                let wording = fingerprint(&text.replace(line, ""));
                let facts = (note.category, note.scope, note.triggers);
                (Some(note.id), format!("{wording}{facts:?}"))
            }
            None => (None, fingerprint(&text)),
        };
        Self {
            file_name,
            head,
            text,
            id,
            content,
        }
    }

    /// The strongest comes first, in the same order whoever exports.
    pub(super) fn rank(&self) -> (Option<Severity>, Option<KnowledgeId>) {
        let severity = self.text.split("**").nth(1);
        (severity.and_then(|word| word.parse().ok()), self.id.clone())
    }
}

/// The body is indented, so that a fence that it leaves open ends with the item.
pub(super) fn text_of(rule: &RuleDocument, evidence: Vec<String>) -> String {
    let front = &rule.frontmatter;
    let sentence = sanitize::one_line(&front.rule);
    let mut item = format!("- **{}**: {sentence}\n", front.severity);
    for line in rule.body.trim_end().lines() {
        if !line.is_empty() {
            item += "  ";
        }
        item += line;
        item += "\n";
    }
    let note = ExportNote {
        id: front.id.clone(),
        category: front.category,
        scope: front.scope.clone(),
        triggers: front.triggers.clone(),
        evidence,
    };
    let item = escape::as_inert_markdown(&for_agent(&item));
    format!("{item}  {}\n", note.to_comment())
}
