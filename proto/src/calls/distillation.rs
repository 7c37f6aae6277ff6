//! Distillation by the agent's own model: lease a thread, extract candidates, decide merges.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Actor, CodeExample, call};
use crate::{
    Time,
    bounded::{Count, Fraction, Text, True},
    ids::{
        CandidateId, CommentId, Digest, EvidenceId, Glob, Hex, JobId, KnowledgeId, ProposalId,
        ThreadId,
    },
    vocabulary::{Category, JobState, Severity, SkipReason, Status, words},
};

call!(PrepareDistillation => Prepared, "agent/prepare_distillation", repeatable: false);
call!(SubmitDistillation => Submitted, "agent/submit_distillation", repeatable: true);

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PrepareDistillation {
    #[schemars(extend("default" = 1))]
    pub limit: Option<Count<10>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Prepared {
    Disabled {
        instructions: Vec<String>,
        jobs: Vec<JobInfo>,
        missing_settings: Vec<String>,
        required_settings: BTreeMap<String, bool>,
    },
    Prepared {
        instructions: Vec<String>,
        jobs: Vec<LeasedJob>,
        blocked_jobs: Vec<BlockedJob>,
    },
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JobInfo {
    pub job_id: JobId,
    pub thread_id: ThreadId,
    pub state: JobState,
    pub lease_generation: u32,
    pub updated_at: Time,
    pub available_at: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LeasedJob {
    pub job_id: JobId,
    pub lease_token: String,
    pub lease_generation: u32,
    pub expires_at: Time,
    pub thread_fingerprint: Digest,
    #[serde(flatten)]
    pub work: Work,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "phase", rename_all = "snake_case")]
pub enum Work {
    Extract {
        #[serde(flatten)]
        thread: Excerpt,
        output_schema: Schema,
        review_content_characters: usize,
    },
    Finalize {
        candidates: Vec<NumberedCandidate>,
        #[serde(flatten)]
        question: MergeQuestion,
    },
}

/// What a model may see of one thread.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub comments: Vec<ExcerptComment>,
    pub path: Option<String>,
    pub ending: Ending,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ExcerptComment {
    pub id: CommentId,
    pub body: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub diff_hunk: Option<String>,
    pub actor: Actor,
}

words!(PullRequestState in "snake_case" { Open, Closed, Merged, Unknown });

/// How a thread ended: what tells an accepted finding from a declined one.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    pub pull_request_author: Option<String>,
    pub pull_request_state: PullRequestState,
    pub thread_resolved: bool,
    /// The commented lines changed afterwards.
    pub thread_outdated: bool,
    pub withheld_comments: usize,
}

words!(BlockReason in "snake_case" { MaxCharactersExceeded, SensitiveContentDetected });

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BlockedJob {
    pub job: JobInfo,
    pub reason: BlockReason,
    pub max_characters_per_job: Option<usize>,
    pub review_content_characters: Option<usize>,
    pub sensitive_content_findings: Option<Vec<Finding>>,
}

/// Where a credential is, never the credential itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: String,
    pub path: String,
}

words!(Phase in "snake_case" { Extract, Finalize });

// Flat, because agents drop a tool whose schema has a union at its root.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmitDistillation {
    pub phase: Phase,
    pub request_schema_version: Count<1>,
    /// New for each submission; the same on a retry.
    pub submission_id: Text,
    pub job_id: JobId,
    pub lease_token: Text,
    pub lease_generation: Count,
    /// For extract.
    pub thread_fingerprint: Option<Digest>,
    /// For extract.
    pub candidates: Option<Vec<Candidate>>,
    /// For extract: null unless there are no candidates.
    pub skip_reason: Option<SkipReason>,
    /// For finalize.
    pub finalize_token: Option<Text>,
    /// For finalize.
    pub candidate_set_sha256: Option<Hex>,
    /// For finalize: one per candidate.
    pub decisions: Option<Vec<MergeDecision>>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Candidate {
    pub rule: Text,
    pub detail: Text,
    pub category: Category,
    pub severity: Severity,
    pub scope: Vec<Glob>,
    pub confidence: Fraction,
    #[schemars(length(min = 1))]
    pub evidence_comment_ids: Vec<CommentId>,
    pub code_example: Option<CodeExample>,
}

/// What a model makes of one thread: candidates, or the reason why there are none.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extraction {
    pub candidates: Vec<Candidate>,
    pub skip_reason: Option<SkipReason>,
}

words!(Relation in "snake_case" { Same, Overlaps, Contradicts, Different });

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeDecision {
    pub candidate_id: CandidateId,
    pub relation: Relation,
    /// A possible match; none for `different`.
    pub target_id: Option<KnowledgeId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NumberedCandidate {
    pub candidate_id: CandidateId,
    pub candidate: Candidate,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MergeQuestion {
    pub candidate_set_sha256: Hex,
    pub match_set_digest: Hex,
    pub possible_matches: Vec<CandidateMatches>,
    pub finalize_handle: FinalizeHandle,
}

words!(MergeState in "snake_case" { MergeDecisionRequired });

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct MergeRequest {
    pub state: MergeState,
    pub candidates: Vec<NumberedCandidate>,
    #[serde(flatten)]
    pub question: MergeQuestion,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CandidateMatches {
    pub candidate_id: CandidateId,
    pub possible_matches: Vec<PossibleMatch>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PossibleMatch {
    pub knowledge_id: KnowledgeId,
    pub rule: String,
    pub detail: String,
    pub category: Category,
    pub severity: Severity,
    pub scope: Vec<Glob>,
    pub status: Status,
    pub revision: u32,
    pub etag: Hex,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FinalizeHandle {
    pub finalize_token: String,
    pub lease_generation: u32,
    pub expires_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Submitted {
    Skipped(Skipped),
    Extracted(MergeRequest),
    Finalized(Finalized),
}

words!(SkippedState in "snake_case" { Skipped });

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub state: SkippedState,
    pub skip_reason: SkipReason,
    pub withdrawn_evidence_ids: Vec<EvidenceId>,
    pub staled_knowledge_ids: Vec<KnowledgeId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finalized {
    pub accepted: True,
    pub created_proposed: Vec<KnowledgeId>,
    pub created_active: Vec<KnowledgeId>,
    pub merged_evidence: Vec<EvidenceId>,
    pub revision_proposals: Vec<ProposalId>,
}
