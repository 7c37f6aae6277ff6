//! What the ledger knows about rules: evidence, outcomes, proposals, history and unwritten files.

use rk_core::model::stored::Record;
use std::collections::HashMap;

use proto::{
    Result,
    calls::{Action, Evidence, HistoryEntry, Proposal},
    ids::{EventId, Hex, KnowledgeId, ProposalId, ThreadId},
    vocabulary::{EvidenceStatus, Outcome, ProposalStatus, Tally},
};
use rk_core::model::{outcome::RecordedOutcome, rule::Rule};
use rusqlite::Row;

use super::{Json, Ledger, LedgerChange, Table, bytes, document, parsed};
use crate::store::folder;

/// A rule file that a committed change still has to write.
#[derive(Debug, Clone)]
pub struct PendingWrite {
    pub file_name: String,
    /// The ETag of the only bytes that may be overwritten. A new file has none.
    pub replaces: Option<Hex>,
    pub content: Vec<u8>,
}

/// A rule as it once was, and how it came to be so.
pub struct RuleVersion {
    pub rule: Rule,
    pub action: Action,
}

impl Table for Evidence {
    const NAME: &str = "evidence";
}

impl Table for RecordedOutcome {
    const NAME: &str = "outcomes";
}

impl Table for Proposal {
    const NAME: &str = "proposals";
}

impl Ledger<'_> {
    /// Returns evidence of every status, the newest first.
    pub fn evidence_for(&self, rule: &KnowledgeId) -> Result<Vec<Evidence>> {
        let sql = "SELECT doc FROM evidence WHERE rule_id = ? ORDER BY id DESC";
        let mut evidence: Vec<Evidence> = self.documents(sql, [rule.as_str()])?;
        evidence.sort_by_key(|evidence| -evidence.observed_at.millis());
        Ok(evidence)
    }

    /// Whether any evidence supports the rule. An unreadable row may, so it counts.
    pub fn may_have_active_evidence(&self, rule: &KnowledgeId) -> Result<bool> {
        let sql = "SELECT doc FROM evidence WHERE rule_id = ?";
        let may_be_active = self.rows(sql, [rule.as_str()], |row| {
            let evidence = document::<Evidence>(row, 0);
            Some(evidence.is_none_or(|evidence| evidence.status == EvidenceStatus::Active))
        })?;
        Ok(may_be_active.contains(&true))
    }

    pub fn evidence_from(&self, thread: &ThreadId) -> Result<Vec<Evidence>> {
        let sql = "SELECT doc FROM evidence WHERE thread_id = ? ORDER BY id";
        self.documents(sql, [thread.as_str()])
    }

    /// `T` is [`Evidence`], or as many of its fields as the caller needs.
    pub fn all_evidence<T: Record>(&self) -> Result<Vec<T>> {
        self.documents("SELECT doc FROM evidence ORDER BY rowid", [])
    }

    pub(in crate::store) fn rules_citing(&self, thread: &ThreadId) -> Result<Vec<KnowledgeId>> {
        let sql = "SELECT rule_id FROM evidence WHERE thread_id = ?";
        self.rows(sql, [thread.as_str()], |row| parsed(row, 0))
    }

    pub fn outcome(&self, id: &EventId) -> Result<Option<RecordedOutcome>> {
        self.get(id.as_str())
    }

    pub fn all_outcomes(&self) -> Result<Vec<RecordedOutcome>> {
        self.documents("SELECT doc FROM outcomes ORDER BY id", [])
    }

    pub fn outcomes_of(&self, rule: &KnowledgeId) -> Result<Tally<Outcome>> {
        let sql = "SELECT outcome, count(*) FROM outcomes WHERE rule_id = ? GROUP BY outcome";
        self.tally(sql, [rule.as_str()])
    }

    pub fn proposal(&self, id: &ProposalId) -> Result<Option<Proposal>> {
        self.get(id.as_str())
    }

    pub fn pending_proposals(&self) -> Result<Vec<Proposal>> {
        let sql = "SELECT doc FROM proposals WHERE status = ? ORDER BY id";
        self.documents(sql, [<&str>::from(ProposalStatus::Pending)])
    }

    /// The newest entry comes first.
    pub fn history(&self, rule: &KnowledgeId) -> Result<Vec<HistoryEntry>> {
        let sql = "SELECT doc FROM history WHERE rule_id = ? ORDER BY position DESC";
        self.documents(sql, [rule.as_str()])
    }

    /// Returns every version of a rule that its history holds.
    pub fn versions(&self, rule: &KnowledgeId) -> Result<Vec<RuleVersion>> {
        let sql = "SELECT doc, content FROM history WHERE rule_id = ? ORDER BY position";
        self.rows(sql, [rule.as_str()], |row| {
            Some(RuleVersion {
                action: document::<HistoryEntry>(row, 0)?.action,
                rule: Rule::parse(bytes(row, 1)?).ok()?,
            })
        })
    }

    pub(in crate::store) fn last_etag(&self, rule: &KnowledgeId) -> Result<Option<Hex>> {
        let sql = "SELECT etag FROM history WHERE rule_id = ? ORDER BY position DESC";
        Ok(self
            .first_rows(1, sql, [rule.as_str()], |row| parsed(row, 0))?
            .pop())
    }

    /// Returns the ETag with which each rule was last written or seen.
    pub fn known_etags(&self) -> Result<HashMap<KnowledgeId, Hex>> {
        let sql = "SELECT rule_id, etag FROM history ORDER BY rule_id, position";
        Ok(self.rows(sql, [], version)?.into_iter().collect())
    }

    pub fn pending_writes(&self) -> Result<Vec<PendingWrite>> {
        let sql = format!("SELECT {PENDING_WRITE} FROM pending_writes ORDER BY position");
        self.rows(&sql, [], pending_write)
    }
}

/// [`crate::store::Change`] offers these writes, because it also keeps the catalog up to date.
impl LedgerChange<'_> {
    pub(in crate::store) fn add_history(
        &self,
        rule: &KnowledgeId,
        entry: &HistoryEntry,
        content: &[u8],
    ) -> Result<()> {
        let sql = "INSERT INTO history (rule_id, etag, doc, content) VALUES (?, ?, ?, ?)";
        let etag = Hex::of(content);
        self.execute(sql, (rule.as_str(), etag.as_str(), Json(entry), content))
    }

    pub(in crate::store) fn add_pending_write(&self, write: &PendingWrite) -> Result<()> {
        let sql = format!("INSERT INTO pending_writes ({PENDING_WRITE}) VALUES (?, ?, ?)");
        let replaces = write.replaces.as_ref().map(Hex::as_str);
        self.execute(&sql, (&write.file_name, replaces, &write.content))
    }

    /// An unreadable row was not carried out, so it stays.
    pub(in crate::store) fn clear_pending_writes(&self) -> Result<()> {
        let sql = format!("SELECT {PENDING_WRITE}, position FROM pending_writes");
        let done = self.rows(&sql, [], |row| {
            pending_write(row)?;
            row.get::<_, i64>(3).ok()
        })?;
        for position in done {
            self.execute("DELETE FROM pending_writes WHERE position = ?", [position])?;
        }
        Ok(())
    }
}

/// Parses the columns `rule_id, etag` of `history`.
pub(super) fn version(row: &Row) -> Option<(KnowledgeId, Hex)> {
    Some((parsed(row, 0)?, parsed(row, 1)?))
}

/// The columns that [`pending_write`] parses.
pub(super) const PENDING_WRITE: &str = "file_name, replaces, content";

pub(super) fn pending_write(row: &Row) -> Option<PendingWrite> {
    let replaces = match bytes(row, 1) {
        Some(_) => Some(parsed(row, 1)?),
        None => None,
    };
    Some(PendingWrite {
        file_name: parsed(row, 0).filter(|name: &String| folder::is_rule_name(name))?,
        replaces,
        content: bytes(row, 2)?.to_vec(),
    })
}
