//! What agents may write. None of it changes what is served.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{OriginKind, Patch, call};
use crate::{
    RepoName, Time,
    bounded::{Count, Text, True},
    ids::{EventId, Glob, Hex, KnowledgeId, ProposalId},
    vocabulary::{Category, Outcome, ProposalStatus, Severity, Status},
};

call!(AddKnowledge => Added, "agent/add_knowledge", repeatable: false);
call!(UpdateKnowledge => Proposed, "agent/update_knowledge", repeatable: false);
call!(RecordOutcome => OutcomeRecorded, "agent/record_outcome", repeatable: true,
    file_paths: |call| call.context.file_paths.iter().flatten());

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddKnowledge {
    /// One instruction.
    pub rule: Text,
    /// Why it holds.
    pub detail: Text,
    pub category: Category,
    pub severity: Severity,
    /// Path globs or folders; empty means the whole repository.
    pub scope: Vec<Glob>,
    /// Regexes for lines that break it.
    #[serde(default)]
    pub triggers: Vec<String>,
    /// Rules that it resembles but differs from.
    #[serde(default)]
    pub related_ids: Vec<KnowledgeId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Added {
    pub id: KnowledgeId,
    pub repo: RepoName,
    pub revision: u32,
    pub etag: Hex,
    pub origin: OriginKind,
    pub status: Status,
    /// Whether this is an existing rule, which the proposal has joined.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asked_again: bool,
    /// What is amiss with the scope.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateKnowledge {
    pub id: KnowledgeId,
    pub expected_revision: Count,
    pub expected_etag: Hex,
    #[serde(deserialize_with = "some_change")]
    pub patch: Patch,
}

fn some_change<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Patch, D::Error> {
    let patch = Patch::deserialize(deserializer)?;
    if patch.is_empty() {
        let message = "needs one of rule, detail, category, severity and scope";
        return Err(serde::de::Error::custom(message));
    }
    Ok(patch)
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Proposed {
    pub proposal_id: ProposalId,
    pub knowledge_id: KnowledgeId,
    pub repo: RepoName,
    pub current_revision: u32,
    pub current_etag: Hex,
    pub status: ProposalStatus,
    /// What is amiss with the scope.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordOutcome {
    pub knowledge_id: KnowledgeId,
    pub outcome: Outcome,
    pub at: Time,
    /// Names this piece of work; the same on a retry.
    pub event_key: Option<Text>,
    /// Older alternative to `event_key`.
    pub event_id: Option<EventId>,
    pub result_observed: True,
    pub context: OutcomeContext,
    /// What you observed; for a wrong finding, its path:line.
    pub note: Text<2000>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("minProperties" = 1))]
pub struct OutcomeContext {
    pub task_id: Option<Text<128>>,
    pub pr_number: Option<Count>,
    #[schemars(length(min = 1, max = 50))]
    pub file_paths: Option<Vec<Text<512>>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OutcomeRecorded {
    pub event_id: EventId,
    pub knowledge_id: KnowledgeId,
    pub outcome: Outcome,
    pub replayed: bool,
    pub applied_count: u32,
    pub violation_count: u32,
}
