//! The two-part write: commit the intended files in the ledger, then write them, then forget them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use proto::{
    Code, Result, Time,
    calls::{Action, HistoryEntry},
    ids::{Hex, KnowledgeId, RepoId},
};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::{
    Catalog, Change, Ledger, LedgerChange,
    folder::{DISPLACED_SUFFIX, Folder, Written},
    ledger::failure,
};
use crate::{
    model::rule::MAX_BYTES,
    os::{failpoints, files},
};

pub struct Writer {
    connection: Connection,
    /// `None` for a store in memory.
    folder: Option<Folder>,
    /// The last version of each rule in its history.
    known: HashMap<KnowledgeId, Hex>,
    catalog: Arc<Catalog>,
    /// Rules to derive again; `Some` while the catalog is behind, even if only because of a file.
    outdated: Option<BTreeSet<KnowledgeId>>,
    catalogs_built: u64,
}

impl Writer {
    pub fn new(connection: Connection, folder: Option<Folder>) -> Result<Self> {
        let known = Ledger::new(&connection).known_etags()?;
        Ok(Self {
            connection,
            folder,
            known,
            catalog: Arc::default(),
            outdated: None,
            catalogs_built: 0,
        })
    }

    pub fn ledger(&self) -> Ledger<'_> {
        Ledger::new(&self.connection)
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.catalog)
    }

    /// Grows with every change to the ledger or the catalog.
    pub fn changes(&self) -> u64 {
        self.connection.total_changes() + self.catalogs_built
    }

    pub fn write<T>(
        &mut self,
        repo_id: &RepoId,
        work: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<T> {
        self.catch_up()?;
        let transaction = begin(&self.connection)?;
        let mut change = Change::new(LedgerChange::new(&transaction), repo_id, &self.catalog);
        let answer = work(&mut change)?;
        let saved: Vec<_> = change
            .saved()
            .map(|file| (file.id().clone(), file.etag.clone()))
            .collect();
        let touched = change.touched.take();
        if self.folder.is_none() && !saved.is_empty() {
            return Err(Code::StorageFailed
                .because("the repository has no folder for rules yet")
                .hint("Run `repo-knowledge sync` first."));
        }
        failpoints::point("before-commit");
        transaction.commit().map_err(failure(&self.connection))?;
        failpoints::point("after-commit");

        if saved.is_empty() && touched.is_empty() {
            return Ok(answer);
        }
        self.known.extend(saved);
        self.outdated.get_or_insert_default().extend(touched);
        let displaced = self.finish_writes().map_err(|error| {
            error.hint(
                "The change is recorded, and its file will be written as soon as that is possible.",
            )
        })?;
        self.catch_up()?;
        match displaced {
            None => Ok(answer),
            Some(name) => Err(Code::KnowledgeConflict
                .because(format!(
                    "{name} was edited at the same moment, and that edit stands"
                ))
                .hint(format!(
                    "What would have been written is in {name}{DISPLACED_SUFFIX}."
                ))),
        }
    }

    /// Brings the files up to the ledger, and the history and the catalog up to the files.
    pub fn catch_up(&mut self) -> Result<()> {
        // Reads go on while a full disk holds a write back; later writes wait for it.
        let finished = self.finish_writes();
        if self.folder.as_mut().map(Folder::scan).transpose()? == Some(true) {
            self.outdated.get_or_insert_default();
        }
        if let (Some(outdated), Some(folder)) = (&self.outdated, &self.folder) {
            // One transaction, or each of thousands of small queries would take and free the file's lock.
            let reading = self
                .connection
                .unchecked_transaction()
                .map_err(failure(&self.connection))?;
            self.catalog = Arc::new(self.catalog.updated(
                folder,
                outdated,
                Ledger::new(&reading),
            )?);
            drop(reading);
            self.catalogs_built += 1;
            self.outdated = None;
            if finished.is_ok() {
                self.record_hand_edits()
                    .unwrap_or_else(|error| tracing::warn!("{error}"));
            }
        }
        finished.map(drop)
    }

    pub fn rebuild(&mut self) -> Result<()> {
        self.folder.iter_mut().for_each(Folder::forget_stamps);
        self.catalog = Arc::default();
        self.outdated = Some(BTreeSet::new());
        self.catch_up()
    }

    /// Returns the name of a file that was edited before it could be written.
    fn finish_writes(&self) -> Result<Option<String>> {
        let (Some(folder), writes) = (&self.folder, self.ledger().pending_writes()?) else {
            return Ok(None);
        };
        let mut displaced = None;
        for (position, write) in writes.iter().enumerate() {
            // After a crash the file may already hold this write, or a later one of the same change.
            if writes[position..]
                .iter()
                .any(|later| later.file_name == write.file_name && folder.holds(later))
            {
                continue;
            }
            if folder.write(write)? == Written::Displaced {
                tracing::warn!(
                    "{} was edited before a change to it could be written",
                    write.file_name
                );
                displaced = Some(write.file_name.clone());
            }
        }
        if !writes.is_empty() {
            failpoints::point("after-files");
            let transaction = begin(&self.connection)?;
            LedgerChange::new(&transaction).clear_pending_writes()?;
            transaction.commit().map_err(failure(&self.connection))?;
        }
        Ok(displaced)
    }

    fn record_hand_edits(&mut self) -> Result<()> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        let edited: Vec<_> = folder
            .rules
            .values()
            .filter(|file| self.known.get(file.id()) != Some(&file.etag))
            .collect();
        if edited.is_empty() {
            return Ok(());
        }
        let (transaction, at) = (begin(&self.connection)?, Time::now());
        let mut recorded = Vec::new();
        for file in edited {
            // If it has changed again, the scan that follows records that version instead.
            let content = files::read_regular(&folder.path().join(&file.file_name), MAX_BYTES);
            let Some(content) = content.ok().filter(|content| Hex::of(content) == file.etag) else {
                continue;
            };
            let action = if self.known.contains_key(file.id()) {
                Action::EditedByHand
            } else {
                Action::Found
            };
            let entry = HistoryEntry {
                at: at.clone(),
                action,
                status: file.status(),
            };
            LedgerChange::new(&transaction).add_history(file.id(), &entry, &content)?;
            recorded.push((file.id().clone(), file.etag.clone()));
        }
        transaction.commit().map_err(failure(&self.connection))?;
        self.known.extend(recorded);
        Ok(())
    }
}

fn begin(connection: &Connection) -> Result<Transaction<'_>> {
    Transaction::new_unchecked(connection, TransactionBehavior::Immediate)
        .map_err(failure(connection))
}
