//! One transaction over the ledger and the rule files together.

use std::{cell::RefCell, collections::BTreeSet, ops::Deref, sync::Arc};

use proto::{
    Code, Error, Result, Time,
    bounded::Count,
    calls::{Action, Evidence, HistoryEntry, Proposal},
    ids::{EventId, KnowledgeId, RepoId, ThreadId},
};

use super::{
    Catalog, LedgerChange,
    folder::{self, Rules},
    ledger::PendingWrite,
};
use crate::model::{
    outcome::RecordedOutcome,
    rule::{MAX_BYTES, Rule, RuleFile},
    thread::Thread,
};

/// Nothing done through this is visible, or survives a crash, unless all of it is.
pub struct Change<'a> {
    ledger: LedgerChange<'a>,
    pub now: Time,
    pub repo_id: &'a RepoId,
    /// The rules as they were when the change began.
    pub catalog: &'a Catalog,
    saved: Rules,
    /// Rules whose counters have to be read again.
    pub(super) touched: RefCell<BTreeSet<KnowledgeId>>,
}

impl<'a> Deref for Change<'a> {
    type Target = LedgerChange<'a>;

    fn deref(&self) -> &LedgerChange<'a> {
        &self.ledger
    }
}

impl<'a> Change<'a> {
    pub(super) fn new(ledger: LedgerChange<'a>, repo_id: &'a RepoId, catalog: &'a Catalog) -> Self {
        Self {
            ledger,
            now: Time::now(),
            repo_id,
            catalog,
            saved: Rules::new(),
            touched: RefCell::default(),
        }
    }

    /// A rule with this change's own writes applied.
    pub fn rule(&self, id: &KnowledgeId) -> Option<Arc<RuleFile>> {
        self.saved
            .get(id)
            .or_else(|| self.catalog.get(id).map(|entry| &entry.file))
            .cloned()
    }

    pub fn existing_rule(&self, id: &KnowledgeId) -> Result<Arc<RuleFile>> {
        self.rule(id).ok_or_else(|| self.catalog.not_found(id))
    }

    /// Writes a new rule, or the next revision of an existing one.
    pub fn save_rule(&mut self, mut rule: Rule, action: Action) -> Result<Arc<RuleFile>> {
        let before = self.rule(&rule.front.id);
        if let Some(before) = &before {
            rule.front.revision = Count::clamped(before.front().revision.get().saturating_add(1));
            rule.front.updated_at = self.now.clone();
        }
        let content = rule.render()?.into_bytes();
        if content.len() as u64 > MAX_BYTES {
            return Err(Code::KnowledgeTooLarge
                .because(format!(
                    "a rule's file may hold at most {} KiB",
                    MAX_BYTES >> 10
                ))
                .hint("Shorten its text."));
        }
        let file_name = before.as_ref().map_or_else(
            || folder::file_name(&rule.front.id),
            |file| file.file_name.clone(),
        );
        // Parsed back, so that a file which could not be read again is never committed.
        let file = RuleFile::parse(file_name.clone(), &content)
            .map(Arc::new)
            .map_err(|flaw| {
                Code::RequestInvalid
                    .because(format!("the rule cannot be stored: {}", flaw.message))
                    .hint("Reword it.")
            })?;
        let entry = HistoryEntry {
            at: self.now.clone(),
            action,
            status: file.status(),
        };
        self.ledger.add_history(file.id(), &entry, &content)?;
        self.add_file(&PendingWrite {
            file_name,
            replaces: before.map(|file| file.etag.clone()),
            content,
        })?;
        self.saved.insert(file.id().clone(), Arc::clone(&file));
        Ok(file)
    }

    /// Writes bytes into the rule folder as they are.
    pub fn add_file(&self, write: &PendingWrite) -> Result<()> {
        if !folder::is_rule_name(&write.file_name) {
            return Err(Error::internal(format!(
                "{} is no name for a rule file",
                write.file_name
            )));
        }
        self.ledger.add_pending_write(write)
    }

    pub fn put_evidence(&mut self, evidence: &Evidence) -> Result<()> {
        self.touch(&evidence.knowledge_id);
        self.ledger.write_evidence(evidence)
    }

    pub fn remove_evidence(&mut self, evidence: &Evidence) -> Result<()> {
        self.touch(&evidence.knowledge_id);
        self.ledger.delete_evidence(&evidence.evidence_id)
    }

    pub fn put_outcome(&mut self, id: &EventId, outcome: &RecordedOutcome) -> Result<()> {
        self.touch(&outcome.knowledge_id);
        self.ledger.write_outcome(id, outcome)
    }

    pub fn put_proposal(&self, proposal: &Proposal) -> Result<()> {
        self.ledger.write_proposal(proposal)
    }

    pub fn put_thread(&self, thread: &Thread) -> Result<()> {
        self.touch_rules_citing(&thread.id)?;
        self.ledger.write_thread(thread)
    }

    pub fn remove_thread(&self, id: &ThreadId) -> Result<()> {
        self.touch_rules_citing(id)?;
        self.ledger.delete_thread(id)
    }

    /// The catalog indexes a rule by the text of the threads that it cites.
    fn touch_rules_citing(&self, thread: &ThreadId) -> Result<()> {
        let rules = self.ledger.rules_citing(thread)?;
        self.touched.borrow_mut().extend(rules);
        Ok(())
    }

    /// Says that something which the catalog derives for this rule has changed.
    fn touch(&self, rule: &KnowledgeId) {
        self.touched.borrow_mut().insert(rule.clone());
    }

    pub(super) fn saved(&self) -> impl Iterator<Item = &Arc<RuleFile>> {
        self.saved.values()
    }
}
