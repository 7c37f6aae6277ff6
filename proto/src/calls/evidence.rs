//! What ties a rule to the review thread that it came from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    Time,
    ids::{CommentId, Digest, EvidenceId, KnowledgeId, RepoId, ThreadId},
    vocabulary::{ActorKind, Association, EvidenceStatus, Source, Trust},
};

/// Who wrote a comment. A deleted account has neither id nor login.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Actor {
    pub actor_id: Option<String>,
    pub actor_kind: ActorKind,
    pub author_association: Option<Association>,
    pub login: Option<String>,
    pub provider: Source,
    pub trust: Trust,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceActor {
    pub comment_id: CommentId,
    pub actor_kind: ActorKind,
    pub provider: Source,
    pub trust: Trust,
    pub actor_id: Option<String>,
    pub login: Option<String>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub evidence_id: EvidenceId,
    pub knowledge_id: KnowledgeId,
    pub repo_id: RepoId,
    pub pr_number: u32,
    pub thread_id: ThreadId,
    pub occurrence_key: String,
    pub status: EvidenceStatus,
    pub eligible_for_count: bool,
    pub comment_ids: Vec<CommentId>,
    pub actors: Vec<EvidenceActor>,
    pub originator: EvidenceActor,
    pub sources: Vec<Source>,
    pub author_association: Option<Association>,
    pub path: Option<String>,
    pub url: Option<String>,
    pub content_fingerprint: Digest,
    pub state_fingerprint: Digest,
    pub observed_at: Time,
    pub supersedes: Option<EvidenceId>,
    pub superseded_by: Option<EvidenceId>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct QuotedEvidence {
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The cited comments, only where the user lets review text reach the agent.
    pub comments: Option<Vec<Quote>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    pub id: CommentId,
    pub url: String,
    pub body: String,
}
