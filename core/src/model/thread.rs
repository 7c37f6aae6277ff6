//! Pull requests and their review threads, and the pure rules for what counts in them.

use proto::{
    Time,
    calls::{Actor, PullRequestState},
    ids::{CommentId, Digest, PullRequestId, SnapshotId, ThreadId},
};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{config::Config, noise, trust};
use crate::text::canonical;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub id: PullRequestId,
    pub number: u32,
    pub title: String,
    pub author: Option<String>,
    pub state: PullRequestState,
    pub closed_at: Option<Time>,
    /// This is unknown for a pull request that repo-knowledge-mcp read.
    pub updated_at: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredPullRequest {
    #[serde(flatten)]
    pub pull_request: PullRequest,
    /// This changes whenever one of its threads does.
    pub snapshot_id: SnapshotId,
    /// When the last whole read began.
    pub read_at: Time,
    /// Whether that read needed no further pages.
    pub is_small: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    pub id: ThreadId,
    pub pr_number: u32,
    pub path: Option<String>,
    pub is_resolved: bool,
    pub is_outdated: bool,
    /// The oldest comment comes first.
    pub comments: Vec<Comment>,
    pub observed_at: Time,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    /// The logs of repo-knowledge-mcp have the same fields, but for this name.
    #[serde(alias = "comment_id")]
    pub id: CommentId,
    pub body: String,
    pub diff_hunk: Option<String>,
    pub url: String,
    pub created_at: Time,
    pub updated_at: Time,
    /// The actor is labelled under the trust settings of its time, so decisions label it afresh.
    pub actor: Actor,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_hidden: bool,
}

impl Thread {
    /// Makes a thread without comments, for one that is known only from its evidence.
    pub fn emptied(evidence: &proto::calls::Evidence) -> Self {
        Self {
            id: evidence.thread_id.clone(),
            pr_number: evidence.pr_number,
            path: evidence.path.clone(),
            is_resolved: false,
            is_outdated: false,
            comments: Vec::new(),
            observed_at: evidence.observed_at.clone(),
        }
    }

    pub fn sort_comments(&mut self) {
        self.comments
            .sort_by(|a, b| (a.created_at.millis(), &a.id).cmp(&(b.created_at.millis(), &b.id)));
    }

    /// The comments that say something, whoever wrote them.
    pub fn non_noise_comments(&self) -> impl Iterator<Item = &Comment> {
        // These were sifted when they were read, which tells a CI bot's review from its notices.
        let is_sifted = self.id.is_conversation();
        self.comments
            .iter()
            .filter(move |comment| is_sifted || !noise::is_noise(comment))
    }

    /// The comments to learn from, with their authors labelled under today's settings.
    pub fn eligible_comments(&self, config: &Config) -> Vec<Comment> {
        if self.is_outdated && !config.ingest.include_outdated {
            return Vec::new();
        }
        self.non_noise_comments()
            .map(|comment| Comment {
                actor: trust::label(&comment.actor, &config.trust),
                ..comment.clone()
            })
            .filter(|comment| trust::is_eligible(&comment.actor, config))
            .collect()
    }

    pub fn diff_hunk(&self) -> Option<&str> {
        self.comments
            .iter()
            .find_map(|comment| comment.diff_hunk.as_deref())
    }

    pub fn url(&self) -> Option<&str> {
        self.comments.first().map(|comment| comment.url.as_str())
    }

    /// This digest must equal repo-knowledge-mcp's, because adopted evidence carries it.
    pub fn content_fingerprint(&self) -> Digest {
        #[skip_serializing_none]
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct HashedComment<'a> {
            id: &'a CommentId,
            body: &'a str,
            created_at: &'a Time,
            updated_at: &'a Time,
            diff_hunk: Option<&'a str>,
        }
        let comments: Vec<_> = self
            .non_noise_comments()
            .map(|comment| HashedComment {
                id: &comment.id,
                body: &comment.body,
                created_at: &comment.created_at,
                updated_at: &comment.updated_at,
                diff_hunk: comment.diff_hunk.as_deref(),
            })
            .collect();
        canonical::digest(
            &serde_json::json!({"threadId": self.id, "path": self.path, "comments": comments}),
        )
    }

    pub fn state_fingerprint(&self) -> Digest {
        canonical::digest(
            &serde_json::json!({"isResolved": self.is_resolved, "isOutdated": self.is_outdated}),
        )
    }
}
