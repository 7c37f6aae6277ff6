//! What travels of a rule from one home to another.

use proto::{
    calls::{Patch, RuleDraft},
    ids::{Glob, KnowledgeId},
    vocabulary::{Category, Severity},
};
use serde::{Deserialize, Serialize};

use super::{escape::as_inert_markdown, fingerprint::fingerprint, globs};
use crate::{
    model::{
        example,
        rule::{Rule, SUGGESTION_ORIGIN},
    },
    text::{for_agent, secrets, sorted_set},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SharedRule {
    pub id: KnowledgeId,
    pub sentence: String,
    /// Its reason and example, as Markdown.
    pub detail: String,
    pub severity: Severity,
    pub category: Category,
    pub scope: Vec<Glob>,
    pub triggers: Vec<String>,
    /// How many pull requests were asked for it. A new count alone is no new version.
    pub pull_requests: usize,
    /// The first few review threads that asked for it, each in another pull request.
    pub links: Vec<String>,
    /// Whether it was read from an agent's list, which tells neither its category nor its
    /// triggers, and its scope only in that agent's dialect.
    #[serde(skip)]
    pub is_partial: bool,
}

impl SharedRule {
    /// It has no credential, and nothing that a reviewer wrote but for its sentence.
    pub fn of(rule: &Rule) -> Self {
        let mut shared = Self::with_quotes(rule);
        // The quotes end at this line, and a person may have written more below it.
        if let Some((_, rest)) = shared.detail.rsplit_once(SUGGESTION_ORIGIN) {
            let (_, own_words) = rest.split_once('\n').unwrap_or_default();
            shared.detail = own_words.trim().to_owned();
        }
        shared
    }

    /// Keeps the reason and the example that an accepted suggestion took from its comment.
    pub fn with_quotes(Rule { front, body }: &Rule) -> Self {
        let mut triggers = front.triggers.clone();
        triggers.retain(|trigger| secrets::scan(trigger).is_empty());
        let sentence = for_agent(&front.rule);
        Self {
            id: front.id.clone(),
            sentence: Vec::from_iter(sentence.lines().map(str::trim)).join(" "),
            detail: for_agent(example::without_marker(body).trim_end()).into_owned(),
            severity: front.severity,
            category: front.category,
            scope: sorted_set(front.scope.clone()),
            triggers,
            pull_requests: 0,
            links: Vec::new(),
            is_partial: false,
        }
    }

    /// It is `None` if the sentence is too long for a rule.
    pub fn draft(&self) -> Option<RuleDraft> {
        Some(RuleDraft {
            rule: self.sentence.parse().ok()?,
            detail: self.detail.clone(),
            category: self.category,
            severity: self.severity,
            scope: self.scope.clone(),
            triggers: self.triggers.clone(),
            related_ids: Vec::new(),
        })
    }

    /// What turns `other` into this rule.
    pub fn changes_from(&self, other: &Self) -> Patch {
        let text = |new: &str, old: &str| new.parse().ok().filter(|_| !is_same_text(new, old));
        let is_same_scope = if self.is_partial {
            globs::expanded(&self.scope) == globs::expanded(&other.scope)
        } else {
            self.scope == other.scope
        };
        let is_whole = !self.is_partial;
        // A patch's text is never empty, so a blank line takes a detail away. A list leaves details
        // out for lack of room.
        let detail = match &*self.detail {
            "" if is_whole => "\n",
            detail => detail,
        };
        Patch {
            rule: text(&self.sentence, &other.sentence),
            detail: text(detail, &other.detail),
            severity: (self.severity != other.severity).then_some(self.severity),
            scope: (!is_same_scope).then(|| self.scope.clone()),
            category: (is_whole && self.category != other.category).then_some(self.category),
            triggers: (is_whole && self.triggers != other.triggers).then(|| self.triggers.clone()),
        }
    }

    /// Whether the two are one version of a rule, whatever a formatter did to either.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.changes_from(other).is_empty()
    }
}

/// One of the two may have been escaped for a file.
pub(super) fn is_same_text(a: &str, b: &str) -> bool {
    let contents = |text| {
        let plain = for_agent(&example::without_marker(text)).into_owned();
        // The first line keeps a horizontal rule from being taken for front matter.
        let content = |text: &str| fingerprint(&format!("\n{}", text.replace("&lt;", "<")));
        [content(&plain), content(&as_inert_markdown(&plain))]
    };
    if a == b {
        return true;
    }
    let others = contents(b);
    contents(a).iter().any(|content| others.contains(content))
}
