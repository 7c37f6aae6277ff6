//! Counts for monitors.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::call;
use crate::{
    RepoName, Time,
    ids::Hex,
    vocabulary::{
        Category, EvidenceStatus, JobState, Outcome, Severity, Source, Status, Tally, words,
    },
};

call!(GetStats => Stats, "agent/stats", repeatable: true);

words!(#[derive(Default)] Bucket in "snake_case" { #[default] Total, Day });

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetStats {
    /// `day` needs `since` and `until`.
    #[serde(default)]
    pub bucket: Bucket,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    pub repo: RepoName,
    pub stats_schema_version: u32,
    pub canonical_digest: Hex,
    pub window: Window,
    pub knowledge: KnowledgeStats,
    pub evidence: EvidenceStats,
    pub outcomes: OutcomeStats,
    pub jobs: JobStats,
    pub operations: Operations,
    pub sync: SyncStats,
    pub buckets: Option<Vec<DayBucket>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    pub bucket: Bucket,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub timezone: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct KnowledgeStats {
    pub total: u64,
    pub by_status: Tally<Status>,
    pub by_category: Tally<Category>,
    pub by_severity: Tally<Severity>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceStats {
    pub total: u64,
    pub eligible_for_count: u64,
    pub by_status: Tally<EvidenceStatus>,
    pub by_source: Tally<Source>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OutcomeStats {
    pub total: u64,
    pub by_type: Tally<Outcome>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JobStats {
    pub total: u64,
    pub by_state: Tally<JobState>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Operations {
    pub pending_jobs: u64,
    pub failed_jobs: u64,
    pub last_sync_checkpoint_at: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SyncStats {
    pub last_checkpoint: Option<Checkpoint>,
}

/// The newest pull request that a sync has stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    pub last_pr_number: u32,
    pub last_updated_at: Time,
    /// When the checkpoint last advanced.
    pub updated_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DayBucket {
    pub day: String,
    pub evidence_total: u64,
    pub outcome_total: u64,
    pub outcome_by_type: Tally<Outcome>,
}
