//! What an agent reported after it had worked under a rule.

use proto::{Time, calls::OutcomeContext, ids::KnowledgeId, vocabulary::Outcome};
use serde::{Deserialize, Serialize};

/// An outcome that repo-knowledge-mcp 0.3 recorded may lack `context` and `note`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedOutcome {
    pub knowledge_id: KnowledgeId,
    pub outcome: Outcome,
    pub at: Time,
    pub context: Option<OutcomeContext>,
    pub note: Option<String>,
}
