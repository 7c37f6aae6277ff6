//! One transaction over the ledger and the rule files together.

use std::{cell::RefCell, collections::BTreeSet, ops::Deref, sync::Arc};

use proto::{
    Code, Error, Result, Time,
    bounded::Count,
    calls::{Action, Evidence, HistoryEntry, Proposal},
    ids::{EventId, Hex, KnowledgeId, RepoId, ThreadId},
};
use rk_core::model::{
    outcome::RecordedOutcome,
    rule::{MAX_BYTES, Rule, RuleFile},
    thread::Thread,
};

use super::{
    Catalog, LedgerChange,
    folder::{self, Folder, Rules},
    ledger::PendingWrite,
};

/// Nothing that is done through a change is visible, or survives a crash, unless all of it is.
/// A change also reads as a [`Ledger`](super::Ledger) does.
pub struct Change<'a> {
    ledger: LedgerChange<'a>,
    pub now: Time,
    pub repo_id: &'a RepoId,
    /// The rules as they were served when the change began. A hand edit of the last moment may be
    /// missing here, so a decision about one rule rests on [`Self::rule`].
    pub catalog: &'a Catalog,
    folder: Option<&'a RefCell<Folder>>,
    /// The rules that this change has read from disk, as it read them.
    read: RefCell<Rules>,
    saved: Rules,
    /// The rules whose entries in the catalog have to be derived again.
    touched: RefCell<BTreeSet<KnowledgeId>>,
}

impl<'a> Deref for Change<'a> {
    type Target = LedgerChange<'a>;

    fn deref(&self) -> &LedgerChange<'a> {
        &self.ledger
    }
}

impl<'a> Change<'a> {
    pub(super) fn new(
        ledger: LedgerChange<'a>,
        repo_id: &'a RepoId,
        catalog: &'a Catalog,
        folder: Option<&'a RefCell<Folder>>,
    ) -> Self {
        Self {
            ledger,
            now: Time::now(),
            repo_id,
            catalog,
            folder,
            read: RefCell::default(),
            saved: Rules::new(),
            touched: RefCell::default(),
        }
    }

    /// Returns a rule as it is on disk, with this change's own writes applied.
    pub fn rule(&self, id: &KnowledgeId) -> Option<Arc<RuleFile>> {
        let mut read = self.read.borrow_mut();
        if let Some(file) = self.saved.get(id).or(read.get(id)) {
            return Some(Arc::clone(file));
        }
        let file = self.folder?.borrow_mut().current(id)?;
        read.insert(id.clone(), Arc::clone(&file));
        Some(file)
    }

    pub fn existing_rule(&self, id: &KnowledgeId) -> Result<Arc<RuleFile>> {
        self.rule(id).ok_or_else(|| self.catalog.not_found(id))
    }

    /// Writes a new rule, or the next revision of an existing one.
    pub fn save_rule(&mut self, mut rule: Rule, action: Action) -> Result<Arc<RuleFile>> {
        let before = self.version_to_replace(&rule.front.id)?;
        if let Some(before) = &before {
            rule.front.revision = Count::clamped(before.front().revision.get().saturating_add(1));
            rule.front.updated_at = self.now.clone();
        }
        let is_reworded = before
            .as_ref()
            .is_none_or(|file| file.front().rule != rule.front.rule);
        if is_reworded && rule.front.rule.trim().is_empty() {
            return Err(Code::RequestInvalid
                .because("a rule's sentence cannot be blank")
                .hint("Say what to do."));
        }
        let content = rule.render(before.as_deref())?.into_bytes();
        if content.len() as u64 > MAX_BYTES {
            return Err(Code::KnowledgeTooLarge
                .because(format!(
                    "a rule's file may hold at most {} KiB",
                    MAX_BYTES >> 10
                ))
                .hint("Shorten its text."));
        }
        let file_name = match &before {
            Some(file) => file.file_name.clone(),
            None => folder::file_name(&rule.front.id),
        };
        // The content is parsed back, so that a file which could not be read is never committed.
        let file = RuleFile::parse(file_name.clone(), &content)
            .map(Arc::new)
            .map_err(|error| {
                Code::RequestInvalid
                    .because(format!("the rule cannot be stored: {}", error.message))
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

    /// Returns the version that saving a rule replaces, and sees to it that the history holds it.
    fn version_to_replace(&self, id: &KnowledgeId) -> Result<Option<Arc<RuleFile>>> {
        if let Some(saved) = self.saved.get(id) {
            return Ok(Some(Arc::clone(saved)));
        }
        let was_read = self.read.borrow().contains_key(id);
        let on_disk = self.rule(id);
        // A caller that has not read the rule has taken it from the catalog.
        let in_catalog = self.catalog.get(id).map(|entry| &entry.file.etag);
        if !was_read && on_disk.as_ref().map(|file| &file.etag) != in_catalog {
            return Err(Code::KnowledgeConflict
                .because(format!(
                    "{id} was edited a moment ago, and nothing was written"
                ))
                .hint("Try again."));
        }
        if let (Some(file), Some(folder)) = (&on_disk, self.folder) {
            record_hand_edit(self.ledger, &folder.borrow(), file)?;
        }
        Ok(on_disk)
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
        self.ledger.put(evidence.evidence_id.as_str(), evidence)
    }

    pub fn remove_evidence(&mut self, evidence: &Evidence) -> Result<()> {
        self.touch(&evidence.knowledge_id);
        self.ledger
            .delete::<Evidence>(evidence.evidence_id.as_str())
    }

    /// The first outcome with an id stands.
    pub fn put_outcome(&mut self, id: &EventId, outcome: &RecordedOutcome) -> Result<()> {
        if self.outcome(id)?.is_some() {
            return Ok(());
        }
        self.touch(&outcome.knowledge_id);
        self.ledger.put(id.as_str(), outcome)
    }

    pub fn put_proposal(&self, proposal: &Proposal) -> Result<()> {
        self.ledger.put(proposal.proposal_id.as_str(), proposal)
    }

    pub fn put_thread(&self, thread: &Thread) -> Result<()> {
        self.touch_rules_citing(&thread.id)?;
        self.ledger.put(thread.id.as_str(), thread)?;
        self.ledger.add_commented_code(thread)
    }

    pub fn remove_thread(&self, id: &ThreadId) -> Result<()> {
        self.touch_rules_citing(id)?;
        self.ledger.delete::<Thread>(id.as_str())
    }

    /// The catalog indexes a rule by the text of the threads that it cites.
    fn touch_rules_citing(&self, thread: &ThreadId) -> Result<()> {
        let rules = self.ledger.rules_citing(thread)?;
        self.touched.borrow_mut().extend(rules);
        Ok(())
    }

    /// Says that something which the catalog derives for this rule has changed.
    pub fn touch(&self, rule: &KnowledgeId) {
        self.touched.borrow_mut().insert(rule.clone());
    }

    pub(super) fn into_saved_and_touched(self) -> (Rules, BTreeSet<KnowledgeId>) {
        (self.saved, self.touched.into_inner())
    }
}

/// Adds `file` to its rule's history unless it is the last version there, and says whether it now
/// is.
pub(super) fn record_hand_edit(
    ledger: LedgerChange,
    folder: &Folder,
    file: &RuleFile,
) -> Result<bool> {
    let action = match ledger.last_etag(file.id())? {
        Some(etag) if etag == file.etag => return Ok(true),
        Some(_) => Action::EditedByHand,
        None => Action::Found,
    };
    let content = folder.read(&file.file_name).unwrap_or_default();
    // If the file has changed again, the next scan records that version instead.
    if Hex::of(&content) != file.etag {
        return Ok(false);
    }
    let entry = HistoryEntry {
        at: Time::now(),
        action,
        status: file.status(),
    };
    ledger.add_history(file.id(), &entry, &content)?;
    Ok(true)
}
