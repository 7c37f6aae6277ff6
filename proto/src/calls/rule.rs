//! A rule as it is stored, and changes to one.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnNull, OneOrMany, Same, skip_serializing_none};

use super::ImportSource;
use crate::{
    Time,
    bounded::{Count, Text, True},
    ids::{CommentId, Glob, Hex, KnowledgeId, Language, RepoId},
    vocabulary::{Category, Severity, Status, words},
};

/// Keys that this program carries along without reading them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtherKeys(BTreeMap<String, serde_json::Value>);

impl OtherKeys {
    /// Sets a key, and says whether that changed anything.
    pub fn set(&mut self, key: &str, value: impl Serialize) -> bool {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.0.insert(key.to_owned(), value.clone()) != Some(value)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    #[doc(hidden)]
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Applies `replace` to every key and string.
    pub fn replace_texts(&mut self, replace: fn(&str) -> String) {
        self.0 = crate::text::replace_in_members(std::mem::take(&mut self.0), replace);
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Frontmatter {
    pub rule: Text,
    pub status: Status,
    pub severity: Severity,
    pub category: Category,
    pub scope: Vec<Glob>,
    /// Regular expressions for added lines that probably break the rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "As::<DefaultOnNull<OneOrMany<Same>>>::deserialize")]
    pub triggers: Vec<String>,
    pub id: KnowledgeId,
    pub repo_id: RepoId,
    pub schema_version: Count<1>,
    pub revision: Count,
    pub created_at: Time,
    pub updated_at: Time,
    pub related_ids: Option<Vec<KnowledgeId>>,
    pub origin: Option<Origin>,
    pub activation: Option<Activation>,
    #[serde(flatten)]
    pub other: OtherKeys,
}

impl Frontmatter {
    /// Where `import` found the rule, if that is how it came.
    pub fn imported_from(&self) -> Option<ImportSource> {
        let value = self.origin.as_ref()?.other.0.get(ImportSource::KEY)?;
        ImportSource::deserialize(value).ok()
    }

    /// Whether it comes from a file that git ignores and is not approved, so that no model is shown it.
    pub fn is_personal(&self) -> bool {
        self.status != Status::Active
            && self
                .imported_from()
                .is_some_and(|source| source.git_ignored)
    }
}

words!(OriginKind in "snake_case" { Manual, Distilled });
words!(Activator in "snake_case" { Automatic, Human });

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    #[serde(rename = "type")]
    pub kind: OriginKind,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub prompt_version: Option<String>,
    #[serde(flatten)]
    pub other: OtherKeys,
}

impl Origin {
    pub fn manual() -> Self {
        Self {
            kind: OriginKind::Manual,
            provider: None,
            model: None,
            prompt_version: None,
            other: OtherKeys::default(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activation {
    pub origin: Activator,
    #[serde(default)]
    pub pinned: bool,
    #[serde(flatten)]
    pub other: OtherKeys,
}

/// A rule's file as it was read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RuleDocument {
    /// Relative to the repository's directory in the home.
    pub path: String,
    pub revision: u32,
    pub etag: Hex,
    pub frontmatter: Frontmatter,
    pub body: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CodeExample {
    pub content: Text<4000>,
    pub language: Language,
    pub generated_example: True,
    #[schemars(length(min = 1))]
    pub evidence_comment_ids: Vec<CommentId>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("minProperties" = 1))]
pub struct Patch {
    pub rule: Option<Text>,
    pub detail: Option<Text>,
    pub category: Option<Category>,
    pub severity: Option<Severity>,
    pub scope: Option<Vec<Glob>>,
    #[schemars(skip)]
    pub triggers: Option<Vec<String>>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// This patch, with `earlier` filling in the fields that it leaves alone.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            rule: self.rule.or(earlier.rule),
            detail: self.detail.or(earlier.detail),
            category: self.category.or(earlier.category),
            severity: self.severity.or(earlier.severity),
            scope: self.scope.or(earlier.scope),
            triggers: self.triggers.or(earlier.triggers),
        }
    }

    /// This patch, as far as `other` sets the same fields.
    pub fn within(self, other: Self) -> Self {
        Self {
            rule: other.rule.and(self.rule),
            detail: other.detail.and(self.detail),
            category: other.category.and(self.category),
            severity: other.severity.and(self.severity),
            scope: other.scope.and(self.scope),
            triggers: other.triggers.and(self.triggers),
        }
    }

    pub fn apply(&self, front: &mut Frontmatter, body: &mut String) {
        front.rule = self.rule.clone().unwrap_or_else(|| front.rule.clone());
        front.category = self.category.unwrap_or(front.category);
        front.severity = self.severity.unwrap_or(front.severity);
        front.scope = self.scope.clone().unwrap_or_else(|| front.scope.clone());
        if let Some(triggers) = &self.triggers {
            front.triggers = triggers.clone();
        }
        if let Some(detail) = &self.detail {
            *body = detail.to_string();
        }
    }
}

/// A file or log line that was set aside, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub path: String,
    pub line: Option<usize>,
    pub message: String,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.path, self.message),
            None => write!(f, "{}: {}", self.path, self.message),
        }
    }
}
