//! What the ledger knows about rules: evidence, outcomes, proposals, history and unwritten files.

use std::collections::HashMap;

use proto::{
    Result, Time,
    calls::{Evidence, HistoryEntry, OutcomeContext, Proposal},
    ids::{EventId, EvidenceId, Hex, KnowledgeId, ProposalId, ThreadId},
    vocabulary::{Outcome, Tally},
};
use serde::{Deserialize, Serialize};

use super::{Json, Ledger, Parsed};

/// Outcomes that repo-knowledge-mcp 0.3 recorded may lack `context` and `note`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedOutcome {
    pub knowledge_id: KnowledgeId,
    pub outcome: Outcome,
    pub at: Time,
    pub context: Option<OutcomeContext>,
    pub note: Option<String>,
}

#[derive(Debug, Clone)]
pub struct PendingWrite {
    pub file_name: String,
    /// The only bytes that may be overwritten; `None` for a new file.
    pub replaces: Option<Hex>,
    pub content: Vec<u8>,
}

impl Ledger<'_> {
    /// Of every status, newest first.
    pub fn evidence_for(&self, rule: &KnowledgeId) -> Result<Vec<Evidence>> {
        let mut evidence: Vec<Evidence> = self.documents(
            "SELECT doc FROM evidence WHERE rule_id = ?",
            [rule.as_str()],
        )?;
        evidence.sort_by(|a, b| {
            (b.observed_at.millis(), &b.evidence_id).cmp(&(a.observed_at.millis(), &a.evidence_id))
        });
        Ok(evidence)
    }

    pub fn evidence_from(&self, thread: &ThreadId) -> Result<Vec<Evidence>> {
        self.documents(
            "SELECT doc FROM evidence WHERE thread_id = ? ORDER BY id",
            [thread.as_str()],
        )
    }

    pub fn all_evidence(&self) -> Result<Vec<Evidence>> {
        self.documents("SELECT doc FROM evidence ORDER BY id", [])
    }

    /// Changes go through [`crate::store::Change`], which also refreshes the rule's counters.
    pub(in crate::store) fn write_evidence(&self, evidence: &Evidence) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO evidence (id, doc) VALUES (?, ?)";
        self.execute(sql, (evidence.evidence_id.as_str(), Json(evidence)))
    }

    pub(in crate::store) fn delete_evidence(&self, id: &EvidenceId) -> Result<()> {
        self.execute("DELETE FROM evidence WHERE id = ?", [id.as_str()])
    }

    pub fn outcome(&self, id: &EventId) -> Result<Option<RecordedOutcome>> {
        self.document("SELECT doc FROM outcomes WHERE id = ?", [id.as_str()])
    }

    pub fn all_outcomes(&self) -> Result<Vec<RecordedOutcome>> {
        self.documents("SELECT doc FROM outcomes ORDER BY id", [])
    }

    pub fn outcomes_of(&self, rule: &KnowledgeId) -> Result<Tally<Outcome>> {
        self.tally(
            "SELECT outcome, count(*) FROM outcomes WHERE rule_id = ? GROUP BY outcome",
            [rule.as_str()],
        )
    }

    pub(in crate::store) fn write_outcome(
        &self,
        id: &EventId,
        outcome: &RecordedOutcome,
    ) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO outcomes (id, doc) VALUES (?, ?)",
            (id.as_str(), Json(outcome)),
        )
    }

    pub fn proposal(&self, id: &ProposalId) -> Result<Option<Proposal>> {
        self.document("SELECT doc FROM proposals WHERE id = ?", [id.as_str()])
    }

    pub fn pending_proposals(&self) -> Result<Vec<Proposal>> {
        self.documents(
            "SELECT doc FROM proposals WHERE status = 'pending' ORDER BY id",
            [],
        )
    }

    pub fn put_proposal(&self, proposal: &Proposal) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO proposals (id, doc) VALUES (?, ?)";
        self.execute(sql, (proposal.proposal_id.as_str(), Json(proposal)))
    }

    /// Newest first.
    pub fn history(&self, rule: &KnowledgeId) -> Result<Vec<HistoryEntry>> {
        self.documents(
            "SELECT doc FROM history WHERE rule_id = ? ORDER BY position DESC",
            [rule.as_str()],
        )
    }

    /// The ETag with which each rule was last written or seen.
    pub(in crate::store) fn known_etags(&self) -> Result<HashMap<KnowledgeId, Hex>> {
        let sql = "SELECT rule_id, etag FROM history ORDER BY rule_id, position";
        let versions = self.rows(sql, [], |row| {
            Ok((row.get::<_, Parsed<_>>(0)?.0, row.get::<_, Parsed<_>>(1)?.0))
        })?;
        Ok(versions.into_iter().collect())
    }

    pub(in crate::store) fn add_history(
        &self,
        rule: &KnowledgeId,
        entry: &HistoryEntry,
        content: &[u8],
    ) -> Result<()> {
        let sql = "INSERT INTO history (rule_id, etag, doc, content) VALUES (?, ?, ?, ?)";
        self.execute(
            sql,
            (
                rule.as_str(),
                Hex::of(content).as_str(),
                Json(entry),
                content,
            ),
        )
    }

    pub fn pending_writes(&self) -> Result<Vec<PendingWrite>> {
        self.rows(
            "SELECT file_name, replaces, content FROM pending_writes ORDER BY position",
            [],
            |row| {
                let replaces = row.get::<_, Option<Parsed<Hex>>>(1)?.map(|parsed| parsed.0);
                Ok(PendingWrite {
                    file_name: row.get(0)?,
                    replaces,
                    content: row.get(2)?,
                })
            },
        )
    }

    pub(in crate::store) fn add_pending_write(&self, write: &PendingWrite) -> Result<()> {
        let sql = "INSERT INTO pending_writes (file_name, replaces, content) VALUES (?, ?, ?)";
        self.execute(
            sql,
            (
                &write.file_name,
                write.replaces.as_ref().map(Hex::as_str),
                &write.content,
            ),
        )
    }

    pub(in crate::store) fn clear_pending_writes(&self) -> Result<()> {
        self.execute("DELETE FROM pending_writes", [])
    }
}
