//! Noticing that another program has replaced, overwritten or deleted an open ledger.
//!
//! SQLite goes on writing to a file that has lost its name, and those writes are gone at the next
//! start. It also applies the write-ahead log of one file to whatever file takes its place, which
//! damages that file.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use rusqlite::{Connection, config::DbConfig};

use super::database::checkpoint;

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

    /// Takes what changed in the files as our own work. Returns false if they have lost their names
    /// meanwhile, in which case that work went to files which nobody will open again.
    pub fn accept_own_write(&mut self) -> bool {
        let files = [&self.database, &self.log];
        if files
            .map(SeenFile::difference)
            .contains(&Difference::Unlinked)
        {
            return false;
        }
        *self = Self::at(&self.database.path);
        true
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
            if log == Difference::None {
                let _ = fs::remove_file(&self.log.path);
            }
        } else if log != Difference::Overwritten {
            // This empties the log into the old file, which is then whole wherever it was moved.
            checkpoint(&connection);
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
