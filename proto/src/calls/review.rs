//! A repository's rules as a person sees them, with what stands behind them.

use serde::{Deserialize, Serialize};

use super::{Counts, Coverage, Patch, Problem, call};
use crate::{
    RepoName, Time,
    ids::{EvidenceId, Glob, KnowledgeId, ProposalId, ThreadId},
    vocabulary::{ProposalStatus, Severity, Source, Status, Trust, words},
};

call!(ListKnowledge => Listing, "ctl/list", repeatable: true);
call!(CheckScope => CheckedScope, "ctl/check_scope", repeatable: true);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListKnowledge {
    pub status: Option<Status>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listing {
    pub repo: RepoName,
    pub knowledge: Vec<ListedRule>,
    pub revision_proposals: Vec<ListedProposal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedRule {
    pub id: KnowledgeId,
    pub rule: String,
    pub severity: Severity,
    pub status: Status,
    pub revision: u32,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedProposal {
    pub proposal_id: ProposalId,
    pub knowledge_id: KnowledgeId,
    pub updated_at: Time,
}

/// A change to a rule that waits for a person.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub proposal_id: ProposalId,
    pub knowledge_id: KnowledgeId,
    pub patch: Patch,
    pub evidence_ids: Vec<EvidenceId>,
    pub status: ProposalStatus,
    pub created_at: Time,
    pub updated_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ThreadView {
    pub thread_id: ThreadId,
    pub pr_number: u32,
    pub url: Option<String>,
    pub path: Option<String>,
    pub diff_hunk: Option<String>,
    pub withdrawn: bool,
    pub comments: Vec<CommentView>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommentView {
    pub login: Option<String>,
    pub source: Source,
    pub trust: Trust,
    pub cited: bool,
    pub body: String,
}

words!(Action in "snake_case" {
    Found, Proposed, Added, AutoActivated, Approved, Rejected, Edited, EditedByHand, Revised, Staled, Retired,
    Restored, Merged, Undone, Reconciled,
});

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HistoryEntry {
    pub at: Time,
    pub action: Action,
    pub status: Status,
}

/// Asks what a scope that a person wrote would be stored as. A malformed one is an error.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckScope {
    pub scope: Vec<Glob>,
    /// Those that were written with it. One that does not compile is an error too.
    pub triggers: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckedScope {
    /// Each folder has become a glob for its files.
    pub scope: Vec<Glob>,
    /// A sentence for each glob that matches no file of the checkout.
    pub warnings: Vec<String>,
    /// This is absent without a checkout, and for an empty scope.
    pub coverage: Option<Coverage>,
}
