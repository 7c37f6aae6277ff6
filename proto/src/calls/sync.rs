//! Reading reviews from GitHub.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::call;
use crate::{
    Time,
    bounded::Count,
    ids::{CommentId, RepoId, SnapshotId, ThreadId},
    vocabulary::words,
};

call!(IngestPr => Ingested, "agent/ingest_pr", repeatable: true);
call!(SyncRepo => SyncSummary, "agent/sync_repo", repeatable: true);
call!(RunSync => SyncSummary, "ctl/sync", repeatable: true);
call!(RunIngest => Ingested, "ctl/ingest", repeatable: true);
call!(GetSyncProgress => Option<SyncProgress>, "ctl/sync_progress", repeatable: true);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IngestPr {
    pub pr_number: Count,
}

/// [`IngestPr`] from the command line, whose calls to a model are not limited by the day.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunIngest(pub IngestPr);

/// Counts are of threads; a review's body is a thread too.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ingested {
    pub repo_id: RepoId,
    pub snapshot_id: SnapshotId,
    pub new_threads: u32,
    pub changed_threads: u32,
    pub removed_threads: u32,
    pub unchanged: u32,
    pub jobs_created: u32,
    pub distilled: u32,
    pub pending: u32,
    pub warnings: Vec<BotWarning>,
}

words!(WarningCode in "SCREAMING_SNAKE_CASE" { UnknownBotRawOnly });

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BotWarning {
    pub code: WarningCode,
    pub config_path: String,
    pub actor_id: Option<String>,
    pub login: Option<String>,
    pub comment_ids: Vec<CommentId>,
    pub thread_ids: Vec<ThreadId>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SyncRepo {
    /// Read again all pull requests updated after this time.
    pub since: Option<Time>,
}

/// A sync without the time limit that agents need.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSync {
    pub since: Option<Time>,
    pub wait: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SyncSummary {
    pub discovered: u32,
    pub ingested: u32,
    pub unchanged: u32,
    pub jobs_created: u32,
    pub failed: u32,
    pub failures: Vec<SyncFailure>,
    pub next_cursor: Option<SyncCursor>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_progress: bool,
}

impl SyncSummary {
    pub fn partial_failure(&self) -> Option<crate::Error> {
        let first = self.failures.first()?;
        let others = if self.failed > 1 {
            format!(" and {} more", self.failed - 1)
        } else {
            String::new()
        };
        let message = format!(
            "pull request #{}{others} could not be read ({})",
            first.pr_number, first.message
        );
        Some(
            crate::Code::SyncPartialFailure
                .because(message)
                .hint("The rest is stored, and the next sync tries again."),
        )
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SyncFailure {
    pub pr_number: u32,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SyncCursor {
    pub last_pr_number: u32,
    pub last_updated_at: Time,
    pub repo_id: RepoId,
    pub version: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetSyncProgress {}

/// Counts are of pull requests.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SyncProgress {
    pub listed: u32,
    /// Known once the listing is over.
    pub to_read: Option<u32>,
    pub read: u32,
}
