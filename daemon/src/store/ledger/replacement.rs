//! Noticing that another program has replaced, overwritten or deleted an open ledger.
//!
//! SQLite goes on writing to a file that has lost its name, and those writes are gone at the next
//! start. It also applies the write-ahead log of one file to whatever file takes its place, which
//! damages that file.
//!
//! A `touch` looks the same as a `cp`, and after either the log is put aside. The writer makes a
//! checkpoint before it acknowledges a write, so the log holds nothing new unless a reader or a
//! full disk held that checkpoint back.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use rusqlite::{Connection, config::DbConfig};

use super::database::empty_log;

/// The ledger and its log, as our own last write left them.
pub struct LedgerFiles {
    database: SeenFile,
    log: SeenFile,
}

struct SeenFile {
    path: PathBuf,
    state: Option<FileState>,
}

/// This leaves out the time of the last status change, which `chmod` and backup programs move.
#[derive(Clone, Copy, PartialEq, Eq)]
struct FileState {
    inode: u64,
    size: u64,
    modified: Option<SystemTime>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Difference {
    None,
    /// It is the same file with other bytes, as after `cp`.
    Overwritten,
    /// The name is gone or leads to another file, as after `rm` or `mv`.
    Unlinked,
}

impl LedgerFiles {
    pub fn at(path: &Path) -> Self {
        Self {
            database: SeenFile::at(path.to_owned()),
            log: SeenFile::at(path.with_extension("sqlite-wal")),
        }
    }

    /// Another program may write through SQLite, so a log that has merely changed does not count.
    pub fn were_replaced(&self) -> bool {
        self.database.difference() != Difference::None
            || self.log.difference() == Difference::Unlinked
    }

    /// Notes the log after a transaction of our own, which leaves the ledger's file alone.
    pub fn accept_own_commit(&mut self) {
        if self.log.difference() != Difference::Unlinked {
            self.log = SeenFile::at(self.log.path.clone());
        }
    }

    /// Notes both files after a checkpoint of our own, unless one has lost its name meanwhile.
    pub fn accept_own_checkpoint(&mut self) {
        if self.database.difference() != Difference::Unlinked
            && self.log.difference() != Difference::Unlinked
        {
            *self = Self::at(&self.database.path);
        }
    }

    pub fn has_log_entries(&self) -> bool {
        FileState::of(&self.log.path).is_some_and(|log| log.size > 0)
    }

    /// Closes the last connection to a replaced ledger, so that nothing of it reaches the new one.
    pub fn close_replaced(self, connection: Connection) {
        let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        let log = self.log.difference();
        if self.database.difference() == Difference::Overwritten {
            drop(connection);
            if log == Difference::None && self.has_log_entries() {
                let path = &self.database.path;
                let _ = fs::rename(&self.log.path, path.with_extension("sqlite-wal.replaced"));
                let _ = fs::remove_file(path.with_extension("sqlite-shm"));
            }
        } else if log != Difference::Overwritten {
            // This empties the log into the old file, which is then whole wherever it was moved.
            empty_log(&connection);
        }
    }
}

impl SeenFile {
    fn at(path: PathBuf) -> Self {
        let state = FileState::of(&path);
        Self { path, state }
    }

    fn difference(&self) -> Difference {
        let Some(before) = self.state else {
            return Difference::None;
        };
        match FileState::of(&self.path) {
            Some(now) if now == before => Difference::None,
            Some(now) if now.inode == before.inode => Difference::Overwritten,
            _ => Difference::Unlinked,
        }
    }
}

impl FileState {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(path).ok()?;
        Some(Self {
            inode: metadata.ino(),
            size: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }
}
