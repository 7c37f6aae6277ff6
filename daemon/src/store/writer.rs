//! The two-part write: commit the intended files in the ledger, then write them, then forget them.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
};

use proto::{
    Code, Error, Result,
    ids::{Hex, KnowledgeId, RepoId},
};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::{
    Catalog, Change, Ledger, LedgerChange, Readers,
    change::record_hand_edit,
    exchange::{Exchange, Written},
    folder::{DISPLACED_SUFFIX, Folder},
    ledger::{self, LedgerFiles, PendingWrite, failure},
};
use crate::adapters::os::{failpoints, files};

const WRITING_THREADS: usize = 16;

pub struct Writer {
    connection: Connection,
    readers: Arc<Readers>,
    /// A store in memory has no files.
    files: Option<LedgerFiles>,
    /// A store in memory has no folder. A change refreshes the files that it reads, hence the cell.
    folder: Option<RefCell<Folder>>,
    /// The last version of each rule in its history.
    known: HashMap<KnowledgeId, Hex>,
    catalog: Arc<Catalog>,
    /// The rules whose records in the ledger have changed since the catalog was made.
    outdated: BTreeSet<KnowledgeId>,
    version: u64,
}

impl Writer {
    pub fn open(ledger_path: &Path, folder: Folder) -> Result<Self> {
        let path = ledger_path.to_owned();
        let readers = Readers::new(move || ledger::open_reader(&path));
        let writer = Self::new(ledger::open(ledger_path)?, readers)?;
        Ok(Self {
            files: Some(LedgerFiles::at(ledger_path)),
            folder: Some(RefCell::new(folder)),
            ..writer
        })
    }

    /// Connections find the ledger under `name`.
    pub fn in_memory(name: String) -> Result<Self> {
        let connection = ledger::create_in_memory(&name)?;
        Self::new(
            connection,
            Readers::new(move || ledger::open_in_memory(&name)),
        )
    }

    fn new(connection: Connection, readers: Readers) -> Result<Self> {
        let known = Ledger::new(&connection).known_etags()?;
        Ok(Self {
            connection,
            readers: Arc::new(readers),
            files: None,
            folder: None,
            known,
            catalog: Arc::default(),
            outdated: BTreeSet::new(),
            version: 0,
        })
    }

    pub fn ledger(&self) -> Ledger<'_> {
        Ledger::new(&self.connection)
    }

    pub fn readers(&self) -> Arc<Readers> {
        Arc::clone(&self.readers)
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.catalog)
    }

    /// Grows with every new catalog, and with every [`Self::write`] that changes a row.
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn advance_version(&mut self) {
        self.version = next_version();
    }

    pub fn was_replaced(&self) -> bool {
        self.files.as_ref().is_some_and(LedgerFiles::were_replaced)
    }

    /// Runs `work`, and succeeds only if the ledger is the one on disk both before and after it.
    pub fn unless_replaced<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.was_replaced() {
            return Err(replaced_error());
        }
        let result = work(self);
        if self.was_replaced() {
            return Err(replaced_error());
        }
        result
    }

    /// No reader may be connected any more.
    pub fn close(self) {
        if self.was_replaced() {
            ledger::close_replaced(self.connection);
        }
    }

    pub fn write<T>(
        &mut self,
        repo_id: &RepoId,
        work: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<T> {
        // A write that a full disk held back goes first, because this one may build on it.
        self.catch_up(|folder| files::refuse_symlink(folder.path()))?;
        let answer = match self.commit(repo_id, work) {
            Ok(answer) => answer,
            Err(error) => {
                // The change may have failed because of a hand edit, which the caller now wants to
                // see.
                self.update_catalog()?;
                return Err(error);
            }
        };
        let displaced = self.finish_writes().map_err(|error| {
            error.hint(
                "The change is recorded, and its file will be written as soon as that is \
                 possible. Check that there is disk space.",
            )
        })?;
        self.update_catalog()?;
        match displaced {
            Some(file_name) => Err(displaced_error(&file_name)),
            None => Ok(answer),
        }
    }

    pub fn write_ledger<T>(&self, work: impl FnOnce(LedgerChange) -> Result<T>) -> Result<T> {
        let transaction = begin(&self.connection)?;
        let answer = work(LedgerChange::new(&transaction))?;
        transaction.commit().map_err(failure(&self.connection))?;
        Ok(answer)
    }

    /// Finishes the pending writes, lets `refresh` read the folder, and takes in what it found.
    pub fn catch_up(&mut self, refresh: impl FnOnce(&mut Folder) -> Result<()>) -> Result<()> {
        // The error waits until the end, so that rules are served while a full disk holds a write
        // back.
        let finished = self.finish_writes();
        if let Some(folder) = &mut self.folder {
            refresh(folder.get_mut())?;
        }
        self.update_catalog()?;
        finished?;
        Ok(())
    }

    fn commit<T>(
        &mut self,
        repo_id: &RepoId,
        work: impl FnOnce(&mut Change) -> Result<T>,
    ) -> Result<T> {
        let rows_before = self.connection.total_changes();
        let transaction = begin(&self.connection)?;
        let ledger = LedgerChange::new(&transaction);
        let mut change = Change::new(ledger, repo_id, &self.catalog, self.folder.as_ref());
        let answer = work(&mut change)?;
        let (saved, touched) = change.into_saved_and_touched();
        if self.folder.is_none() && !saved.is_empty() {
            return Err(Code::StorageFailed
                .because("the repository has no folder for rules yet")
                .hint("Run `repo-knowledge sync` first."));
        }
        failpoints::point("before-commit");
        transaction.commit().map_err(failure(&self.connection))?;
        failpoints::point("after-commit");

        for (id, file) in saved {
            self.known.insert(id, file.etag.clone());
        }
        self.outdated.extend(touched);
        if self.connection.total_changes() != rows_before {
            self.version = next_version();
        }
        Ok(answer)
    }

    /// Returns the name of a file that was edited before it could be written.
    fn finish_writes(&self) -> Result<Option<String>> {
        let Some(folder) = &self.folder else {
            return Ok(None);
        };
        let writes = self.ledger().pending_writes()?;
        if writes.is_empty() {
            return Ok(None);
        }
        let written = write_files(&folder.borrow(), &writes);
        folder
            .borrow_mut()
            .reload(writes.into_iter().map(|write| write.file_name));
        let displaced = written?;
        failpoints::point("after-files");
        self.write_ledger(|ledger| ledger.clear_pending_writes())?;
        Ok(displaced)
    }

    /// Makes the catalog anew, so that it holds neither threads nor tables until it is next asked.
    pub fn drop_index(&mut self) -> Result<()> {
        if let Some(folder) = &mut self.folder {
            self.catalog = Arc::new(Catalog::of(folder.get_mut(), &self.readers)?);
            self.advance_version();
        }
        Ok(())
    }

    fn update_catalog(&mut self) -> Result<()> {
        let Some(folder) = self.folder.as_mut().map(RefCell::get_mut) else {
            return Ok(());
        };
        if !folder.has_changed && self.outdated.is_empty() {
            return Ok(());
        }
        let catalog = self
            .catalog
            .updated(folder, &self.outdated, &self.readers)?;
        self.catalog = Arc::new(catalog);
        self.version = next_version();
        self.outdated.clear();
        if std::mem::take(&mut folder.has_changed)
            && let Err(error) = self.record_hand_edits()
        {
            tracing::warn!("{error}");
        }
        Ok(())
    }

    fn record_hand_edits(&mut self) -> Result<()> {
        let Some(folder) = self.folder.as_ref().map(RefCell::borrow) else {
            return Ok(());
        };
        let edited: Vec<_> = folder
            .rules
            .values()
            .filter(|file| self.known.get(file.id()) != Some(&file.etag))
            .collect();
        // A file that still waits for its write differs from its history without having been
        // edited.
        if edited.is_empty() || !self.ledger().pending_writes()?.is_empty() {
            return Ok(());
        }
        let recorded = self.write_ledger(|ledger| {
            let mut recorded = Vec::new();
            for file in edited {
                if record_hand_edit(ledger, &folder, file)? {
                    recorded.push((file.id().clone(), file.etag.clone()));
                }
            }
            Ok(recorded)
        })?;
        self.known.extend(recorded);
        Ok(())
    }
}

/// Returns the name of a file that was edited before it could be written.
///
/// A write mostly waits for the disk, which flushes for many threads in the time that it takes for
/// one. So a large import is shared out, with all the writes of one file in one share.
fn write_files(folder: &Folder, writes: &[PendingWrite]) -> Result<Option<String>> {
    let mut by_file: BTreeMap<&str, Vec<&PendingWrite>> = BTreeMap::new();
    for write in writes {
        by_file.entry(&write.file_name).or_default().push(write);
    }
    let files = Vec::from_iter(by_file.into_values());
    let write_share = |share: &[Vec<&PendingWrite>]| -> Result<Vec<_>> {
        share
            .iter()
            .map(|writes| write_file(folder, writes))
            .collect()
    };
    let displaced = thread::scope(|scope| -> Result<_> {
        let mut shares = files.chunks(files.len().div_ceil(WRITING_THREADS).max(1));
        let own = shares.next().unwrap_or_default();
        let others = Vec::from_iter(shares.map(|share| scope.spawn(|| write_share(share))));
        let mut displaced = write_share(own)?;
        for other in others {
            displaced.extend(
                other
                    .join()
                    .map_err(|_| Error::internal("a write panicked"))??,
            );
        }
        Ok(displaced)
    })?;
    Ok(displaced.into_iter().flatten().next())
}

/// Returns the file's name if it was edited before it could be written.
fn write_file(folder: &Folder, writes: &[&PendingWrite]) -> Result<Option<String>> {
    let mut displaced = None;
    for (position, write) in writes.iter().enumerate() {
        let exchange = Exchange::new(folder.path(), write);
        exchange.clean_up(writes)?;
        // After a crash the file may already hold this write, or a later one of the same change.
        let is_done = writes[position..].iter().any(|later| folder.holds(later));
        if !is_done && exchange.run()? == Written::Displaced {
            tracing::warn!(
                "{} was edited before a change to it could be written",
                write.file_name
            );
            displaced = Some(write.file_name.clone());
        }
    }
    Ok(displaced)
}

/// All stores share one counter, so that a store which is opened again repeats no version.
fn next_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn replaced_error() -> Error {
    Code::DaemonUnavailable
        .because("the repository's ledger was just replaced or deleted by another program")
        .hint("Try again.")
}

fn displaced_error(file_name: &str) -> Error {
    Code::KnowledgeConflict
        .because(format!(
            "{file_name} was edited at the same moment, and that edit stands"
        ))
        .hint(format!(
            "What would have been written is in {file_name}{DISPLACED_SUFFIX}."
        ))
}

fn begin(connection: &Connection) -> Result<Transaction<'_>> {
    Transaction::new_unchecked(connection, TransactionBehavior::Immediate)
        .map_err(failure(connection))
}
