//! One repository's store: Markdown rules, the SQLite ledger, and a catalog in memory for reads.
//!
//! # The two-part write
//!
//! A rule's file and the ledger cannot be changed in one step, so [`Store::write`] takes two.
//!
//! 1. It commits a transaction that holds the new rows and, in `pending_writes`, the new bytes of
//!    each file with the hash of the bytes that they replace. From here on the change is durable.
//! 2. It writes each file and then deletes the pending writes. A file that no longer has the
//!    expected hash was edited by hand, so it stays, and the new bytes are put beside it.
//!
//! After a crash or on a full disk, the next write, rescan or start does the second part again.
//! A write looks only at the files of the rules that it reads or saves. The watcher reports the
//! rest.
//!
//! # Locks
//!
//! `writer` is held for a whole write or rescan, and is always taken first. `catalog` and `deferred`
//! are held only to move a value in or out, and nothing else is locked meanwhile. A read never takes
//! `writer`, so it never waits for a write. The closure of a write may read, but must not write
//! again. Every read shares a lock of [`Readers`], which only [`Store::close`] takes alone, and
//! without holding `writer`.

mod catalog;
pub mod catches;
mod change;
mod entry;
pub mod evidence;
mod exchange;
pub mod exclusion;
pub mod folder;
pub mod ledger;
mod readers;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod writer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::{Mutex, RwLock};
use proto::{Code, Result, ids::RepoId};
use tokio::sync::watch;

pub use self::{
    catalog::Catalog,
    change::Change,
    entry::Entry,
    ledger::{Ledger, LedgerChange},
    readers::Readers,
};
use self::{folder::Folder, writer::Writer};
use crate::adapters::os::files;

/// The writer is often held for a moment by work that nobody asked for, such as counting a delivery.
const BRIEF_WAIT: Duration = Duration::from_millis(50);

type DeferredWrite = Box<dyn FnOnce(LedgerChange) -> Result<()> + Send>;

pub struct Store {
    repo_id: RepoId,
    /// A store in memory has none.
    directory: Option<PathBuf>,
    /// The writer is gone once the store has been closed.
    writer: Mutex<Option<Writer>>,
    readers: Arc<Readers>,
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
                first_use(&mut Change::new(
                    ledger,
                    &repo_id,
                    &Catalog::default(),
                    None,
                ))
            })?;
        }
        let store = Self::new(
            repo_id,
            Some(directory.to_owned()),
            Writer::open(&path, folder)?,
        );
        match store.rescan() {
            // On a full disk the rules are served all the same, and the write is tried again with
            // the next.
            Err(error) if !store.catalog().entries().is_empty() => tracing::warn!("{error}"),
            outcome => outcome?,
        }
        Ok(store)
    }

    /// A store for a repository that was never synced. Its ledger lasts as long as the store does,
    /// and it has no folder, so it refuses to save a rule.
    /// Its id is one that no other store has.
    pub fn in_memory() -> Result<Self> {
        let name = ulid::Ulid::generate().to_string();
        let repo_id = name.parse().map_err(proto::Error::internal)?;
        let writer = Writer::in_memory(name)?;
        Ok(Self::new(repo_id, None, writer))
    }

    fn new(repo_id: RepoId, directory: Option<PathBuf>, writer: Writer) -> Self {
        Self {
            repo_id,
            directory,
            readers: writer.readers(),
            writer: Mutex::new(Some(writer)),
            catalog: RwLock::default(),
            version: watch::Sender::new(0),
            deferred: Mutex::default(),
        }
    }

    pub fn repo_id(&self) -> &RepoId {
        &self.repo_id
    }

    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.catalog.read())
    }

    /// Is zero at first, and grows with each change, apart from those of [`Self::write_ledger`].
    pub fn version(&self) -> watch::Receiver<u64> {
        self.version.subscribe()
    }

    /// Reads one consistent state of the ledger, without waiting for the writer.
    pub fn read<T>(&self, read: impl FnOnce(Ledger) -> Result<T>) -> Result<T> {
        self.readers.read(read)
    }

    /// Runs `change` on the ledger and the rule files. When this returns `Ok`, all of it is
    /// durable.
    pub fn write<T>(&self, change: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        self.with_writer(|writer| writer.write(&self.repo_id, change))
    }

    /// Runs `change` on the ledger alone, for records that the console does not show. It neither
    /// touches the rule folder nor changes [`Self::version`].
    pub fn write_ledger<T>(&self, change: impl FnOnce(LedgerChange) -> Result<T>) -> Result<T> {
        self.with_writer(|writer| writer.write_ledger(change))
    }

    /// Defers a small write to the ledger, for a read that must not wait for the disk or for a
    /// sync. The write is done a moment later, and before the daemon stops.
    pub fn write_soon(
        self: &Arc<Self>,
        write: impl FnOnce(LedgerChange) -> Result<()> + Send + 'static,
    ) {
        let waiting = {
            let mut deferred = self.deferred.lock();
            deferred.push(Box::new(write));
            deferred.len()
        };
        // The flush that was started for the first write does all that are waiting by then.
        if waiting == 1 {
            let store = Arc::clone(self);
            tokio::task::spawn_blocking(move || store.flush());
        }
    }

    /// Does the deferred writes now.
    pub fn flush(&self) {
        // The writes are taken under the writer's lock, so that two flushes cannot swap their
        // order.
        let mut writer = self.writer.lock();
        let deferred = std::mem::take(&mut *self.deferred.lock());
        let Some(writer) = writer.as_mut() else {
            return;
        };
        if deferred.is_empty() {
            return;
        }
        let write_all = |ledger: LedgerChange| {
            for write in deferred {
                if let Err(error) = ledger.attempt(write) {
                    tracing::warn!("{error}");
                }
            }
            Ok(())
        };
        if let Err(error) = writer.unless_replaced(|writer| writer.write_ledger(write_all)) {
            tracing::warn!("{error}");
        }
    }

    /// Takes in hand edits of any file.
    pub fn rescan(&self) -> Result<()> {
        self.with_writer(|writer| writer.catch_up(Folder::scan))
    }

    /// Takes in hand edits of the named files, without looking at any other.
    pub fn rescan_files(&self, names: Vec<String>) -> Result<()> {
        self.with_writer(|writer| {
            writer.catch_up(|folder| {
                files::refuse_symlink(folder.path())?;
                folder.reload(names);
                Ok(())
            })
        })
    }

    /// Rescans for a person who has just saved a file and would otherwise be ahead of the watcher.
    /// While a long write is running this does nothing, because a read must not wait for it.
    pub fn rescan_if_idle(&self) {
        if let Some(mut guard) = self.writer.try_lock_for(BRIEF_WAIT)
            && let Some(writer) = guard.as_mut()
        {
            if let Err(error) = writer.unless_replaced(|writer| writer.catch_up(Folder::scan)) {
                tracing::warn!("{error}");
            }
            self.publish(writer);
        }
    }

    /// Reads everything again, trusting nothing that was derived earlier.
    pub fn rebuild(&self) -> Result<()> {
        self.with_writer(|writer| writer.catch_up(Folder::scan_afresh))
    }

    /// Counts one more stretch of time, and frees the index if nobody has asked it for several.
    pub fn age_index(&self) -> Result<()> {
        if self.catalog().index().age() {
            self.with_writer(Writer::drop_index)?;
        }
        Ok(())
    }

    /// Runs `work` while nothing is written, with files and ledger in agreement.
    pub fn frozen<T>(&self, work: impl FnOnce(Ledger) -> Result<T>) -> Result<T> {
        self.with_writer(|writer| {
            writer.catch_up(Folder::scan)?;
            work(writer.ledger())
        })
    }

    /// Wakes those who wait for a new version, because something that they show has changed.
    pub fn announce_change(&self) {
        if let Some(writer) = self.writer.lock().as_mut() {
            writer.advance_version();
            self.publish(writer);
        }
    }

    /// Whether another program has replaced or deleted the ledger. This never waits: a write that
    /// is running finds out by itself.
    pub fn was_replaced(&self) -> bool {
        let guard = self.writer.try_lock();
        guard.is_some_and(|writer| writer.as_ref().is_some_and(Writer::was_replaced))
    }

    /// Waits for running reads and writes, closes the ledger, and refuses all later ones.
    pub fn close(&self) {
        self.flush();
        self.announce_change();
        let writer = self.writer.lock().take();
        self.readers.close();
        if let Some(writer) = writer {
            writer.close();
        }
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let mut guard = self.writer.lock();
        let Some(writer) = guard.as_mut() else {
            return Err(closed_error());
        };
        let result = writer.unless_replaced(work);
        // Work that failed may still have taken in a hand edit.
        self.publish(writer);
        result
    }

    /// Lets readers see the writer's catalog and version.
    fn publish(&self, writer: &Writer) {
        if *self.version.borrow() == writer.version() {
            return;
        }
        // Freeing a large catalog takes a while, so the old one is dropped after the lock is.
        let previous = std::mem::replace(&mut *self.catalog.write(), writer.catalog());
        drop(previous);
        self.version.send_replace(writer.version());
    }
}

fn closed_error() -> proto::Error {
    Code::DaemonUnavailable
        .because("the repository's store was closed")
        .hint("Try again.")
}
