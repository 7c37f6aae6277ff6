//! The agents' reads. Doc comments on inputs reach the agents as schema descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{CodeExample, Frontmatter, Problem, QuotedEvidence, call};
use crate::{
    RepoName,
    bounded::{Count, Text},
    ids::{Glob, Hex, KnowledgeId},
    vocabulary::{Category, Severity, Source, words},
};

call!(GetRules => Rules, "agent/get_rules", repeatable: true,
    file_paths: |call| call.file_paths.iter());
call!(SearchKnowledge => SearchResults, "agent/search_knowledge", repeatable: true);
call!(GetKnowledge => KnowledgePage, "agent/get_knowledge", repeatable: true);

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GetRules {
    /// Files you will edit, relative to the repository.
    #[serde(default)]
    pub file_paths: Vec<Text>,
    /// What you are about to do.
    pub task: Option<String>,
    /// The change, as a unified diff or hunk.
    pub diff: Option<String>,
    #[schemars(extend("default" = 20))]
    pub limit: Option<Count<100>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    pub repo: RepoName,
    pub matched_count: usize,
    pub truncated: bool,
    pub readiness: Readiness,
    pub rules: Vec<ServedRule>,
    /// How many `must` rules matched but fell past `limit`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_must_count: usize,
    /// The best of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted_must: Vec<RuleTitle>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RuleTitle {
    pub id: KnowledgeId,
    pub rule: String,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ServedRule {
    pub id: KnowledgeId,
    pub rule: String,
    pub severity: Severity,
    pub reason: Option<String>,
    /// A fenced block of code.
    pub example: Option<String>,
    /// An added line that may break it.
    pub tripped_by: Option<String>,
    /// Given when it covers no path asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<Glob>,
    pub evidence_count: u32,
    pub violation_count: u32,
    pub match_reasons: Vec<MatchReason>,
    /// How many reasons there are beyond the three in `match_reasons`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted_match_reason_count: usize,
    pub example_url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum MatchReason {
    Global,
    Scope { pattern: Glob, file_path: String },
    Task { score: f64 },
    Related { score: f64 },
}

words!(ReadinessState in "snake_case" { Ready, Learning, SetupRequired, Empty });

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Readiness {
    pub state: ReadinessState,
    pub next_action: String,
    /// Why the rules may be behind GitHub.
    pub sync_error: Option<String>,
    /// The first few rule files that are not served because they cannot be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SearchKnowledge {
    pub query: Text,
    pub category: Option<Category>,
    #[schemars(extend("default" = 20))]
    pub limit: Option<Count<100>>,
}

impl SearchKnowledge {
    pub fn new(query: Text) -> Self {
        Self {
            query,
            category: None,
            limit: None,
        }
    }
}

words!(SearchMode in "snake_case" { Fts, Like });

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SearchResults {
    pub repo: RepoName,
    pub query: String,
    pub mode: SearchMode,
    pub results: Vec<SearchResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SearchResult {
    pub id: KnowledgeId,
    pub rule: String,
    pub detail: String,
    pub category: Category,
    pub severity: Severity,
    pub scope: Vec<Glob>,
    pub score: f64,
    pub revision: u32,
    pub etag: Hex,
    pub sources: Vec<Source>,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub evidence_count: u32,
    pub applied_count: u32,
    pub violation_count: u32,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GetKnowledge {
    pub id: KnowledgeId,
    #[schemars(extend("default" = 50))]
    pub evidence_limit: Option<Count<100>>,
    /// `next_cursor` of the previous page.
    pub cursor: Option<Text>,
}

impl GetKnowledge {
    pub fn new(id: KnowledgeId) -> Self {
        Self {
            id,
            evidence_limit: None,
            cursor: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct KnowledgePage {
    pub repo: RepoName,
    pub knowledge: Knowledge,
    pub evidence: Vec<QuotedEvidence>,
    pub next_cursor: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Knowledge {
    pub id: KnowledgeId,
    pub revision: u32,
    pub etag: Hex,
    pub detail: String,
    pub code_example: Option<CodeExample>,
    pub frontmatter: Frontmatter,
    pub sources: Vec<Source>,
    #[serde(flatten)]
    pub counts: Counts,
}
