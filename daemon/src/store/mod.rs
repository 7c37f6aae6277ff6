//! One repository's store: Markdown rules, the SQLite ledger, and a catalog in memory for reads.

mod catalog;
mod change;
pub mod folder;
pub mod ledger;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, RwLock};
use proto::{Code, Result, ids::RepoId};
use rusqlite::Connection;
use tokio::sync::watch;

pub use self::{
    catalog::{Catalog, Entry},
    change::Change,
    ledger::{Ledger, LedgerChange},
};
use self::{folder::Folder, ledger::RowCheck, writer::Writer};
use crate::os::files;

/// Idle readers beyond this many are closed; each has a page cache of its own.
const KEPT_READERS: usize = 2;

type DeferredWrite = Box<dyn FnOnce(LedgerChange) -> Result<()> + Send>;

enum Location {
    Directory(PathBuf),
    /// The name under which connections find a ledger in memory.
    Memory(String),
}

pub struct Store {
    repo_id: RepoId,
    location: Location,
    /// `None` once the repository has been forgotten.
    writer: Mutex<Option<Writer>>,
    readers: Mutex<Vec<Connection>>,
    row_check: RowCheck,
    catalog: RwLock<Arc<Catalog>>,
    version: watch::Sender<u64>,
    deferred: Mutex<Vec<DeferredWrite>>,
}

impl Store {
    /// Opens the store in `directory` and finishes what a crash left. If it has no ledger yet,
    /// `first_use` fills one, all or nothing.
    pub fn open(
        directory: &Path,
        repo_id: RepoId,
        first_use: impl FnOnce(&mut Change) -> Result<()>,
    ) -> Result<Self> {
        files::private_directory(directory)?;
        let folder = Folder::new(directory, repo_id.clone());
        files::private_directory(folder.path())?;
        files::remove_temporaries(folder.path());
        let path = directory.join(ledger::FILE_NAME);
        if path.symlink_metadata().is_err() {
            ledger::create(&path, |ledger| {
                first_use(&mut Change::new(ledger, &repo_id, &Catalog::default()))
            })?;
        }
        let store = Self::new(
            repo_id,
            Location::Directory(directory.to_owned()),
            Writer::new(ledger::open(&path)?, Some(folder))?,
        );
        match store.rescan() {
            // On a full disk the rules are served all the same, and the write is tried again with the next.
            Err(error)
                if error.code == Code::StorageFailed && !store.catalog().entries().is_empty() =>
            {
                tracing::warn!("{error}")
            }
            outcome => outcome?,
        }
        Ok(store)
    }

    /// A store for a repository that was never synced. Its ledger lasts as long as the store does,
    /// and it has no folder, so it refuses to save a rule.
    pub fn in_memory() -> Result<Self> {
        let repo_id = "unknown".parse().map_err(proto::Error::internal)?;
        let name = ulid::Ulid::generate().to_string();
        let writer = Writer::new(ledger::create_in_memory(&name)?, None)?;
        Ok(Self::new(repo_id, Location::Memory(name), writer))
    }

    fn new(repo_id: RepoId, location: Location, writer: Writer) -> Self {
        Self {
            repo_id,
            location,
            writer: Mutex::new(Some(writer)),
            readers: Mutex::default(),
            row_check: RowCheck::default(),
            catalog: RwLock::default(),
            version: watch::Sender::new(0),
            deferred: Mutex::default(),
        }
    }

    pub fn repo_id(&self) -> &RepoId {
        &self.repo_id
    }

    pub fn directory(&self) -> Option<&Path> {
        match &self.location {
            Location::Directory(directory) => Some(directory),
            Location::Memory(_) => None,
        }
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.catalog.read())
    }

    /// Counts the changes since the store was opened.
    pub fn version(&self) -> watch::Receiver<u64> {
        self.version.subscribe()
    }

    /// Reads one consistent state of the ledger, without waiting for the writer.
    pub fn read<T>(&self, read: impl FnOnce(Ledger) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().pop();
        let mut connection = match (idle, &self.location) {
            (Some(connection), _) => connection,
            (None, Location::Directory(directory)) => {
                ledger::open_reader(&directory.join(ledger::FILE_NAME))?
            }
            (None, Location::Memory(name)) => ledger::open_in_memory(name)?,
        };
        let result = match connection.transaction() {
            Ok(snapshot) => read(Ledger::new(&snapshot).with_row_check(&self.row_check)),
            Err(error) => Err(proto::Error::internal(error)),
        };
        let mut readers = self.readers.lock();
        if readers.len() < KEPT_READERS {
            readers.push(connection);
        }
        result
    }

    /// Runs `change` on the rules as they are on disk now. When this returns `Ok`, all of it is durable.
    pub fn write<T>(&self, change: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        self.with_writer(|writer| writer.write(&self.repo_id, change))
    }

    /// Runs `change` on the ledger alone. When this returns `Ok`, all of it is durable.
    pub fn write_ledger<T>(&self, change: impl FnOnce(LedgerChange) -> Result<T>) -> Result<T> {
        self.write(|whole| change(**whole))
    }

    /// A small write on behalf of a read, which must not wait for the disk or for a sync.
    /// It is done a moment later, and before the daemon stops.
    pub fn write_soon(
        self: &Arc<Self>,
        write: impl FnOnce(LedgerChange) -> Result<()> + Send + 'static,
    ) {
        let mut deferred = self.deferred.lock();
        deferred.push(Box::new(write));
        if deferred.len() == 1 {
            let store = Arc::clone(self);
            tokio::task::spawn_blocking(move || store.flush());
        }
    }

    fn flush(&self) {
        let write_all = |change: &mut Change| {
            let deferred = std::mem::take(&mut *self.deferred.lock());
            deferred.into_iter().try_for_each(|write| write(**change))
        };
        if !self.deferred.lock().is_empty()
            && let Err(error) = self.write(write_all)
        {
            self.deferred.lock().clear();
            tracing::warn!("{error}");
        }
    }

    /// Takes in hand edits.
    pub fn rescan(&self) -> Result<()> {
        self.with_writer(Writer::catch_up)
    }

    /// For a person who has just saved a file and would otherwise be ahead of the watcher.
    pub fn rescan_if_idle(&self) {
        if !self.writer.is_locked() {
            self.rescan()
                .unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }

    /// Reads everything again, trusting nothing that was derived earlier.
    pub fn rebuild(&self) -> Result<()> {
        self.row_check.reset();
        self.with_writer(Writer::rebuild)
    }

    /// Runs `work` while nothing is written, with files and ledger in agreement.
    pub fn frozen<T>(&self, work: impl FnOnce(Ledger) -> Result<T>) -> Result<T> {
        self.with_writer(|writer| writer.catch_up().and_then(|()| work(writer.ledger())))
    }

    /// Waits for a running write, folds the WAL into the ledger, and refuses all later writes.
    pub fn close(&self) {
        self.flush();
        self.readers.lock().clear();
        self.writer.lock().take();
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let mut guard = self.writer.lock();
        let writer = guard.as_mut().ok_or_else(|| {
            Code::DaemonUnavailable
                .because("the repository's store was closed")
                .hint("Try again.")
        })?;
        let before = writer.changes();
        let result = work(writer);
        // Also after a failure, which may have come after a hand edit was taken in.
        if writer.changes() != before {
            let previous = std::mem::replace(&mut *self.catalog.write(), writer.catalog());
            drop(previous);
            self.version.send_modify(|version| *version += 1);
        }
        result
    }
}
