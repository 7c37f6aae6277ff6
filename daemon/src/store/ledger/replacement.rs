//! Noticing that another program has moved, replaced or deleted an open ledger.
//!
//! SQLite goes on writing to a file that has lost its name, and those writes are gone at the next
//! start. It also applies the write-ahead log of one file to whatever file takes its place, which
//! damages that file. Only inodes are compared, since backup programs and `touch` move the times.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rusqlite::{Connection, config::DbConfig};

/// The ledger and its log, each with the inode that it had when it was opened.
pub struct LedgerFiles([(PathBuf, Option<u64>); 2]);

impl LedgerFiles {
    pub fn at(path: &Path) -> Self {
        let paths = [path.to_owned(), path.with_extension("sqlite-wal")];
        Self(paths.map(|path| {
            let opened = inode(&path);
            (path, opened)
        }))
    }

    pub fn were_replaced(&self) -> bool {
        self.0.iter().any(|(path, opened)| inode(path) != *opened)
    }
}

/// Closes the last connection to a replaced ledger, so that nothing of it reaches the new one.
pub fn close_replaced(connection: Connection) {
    // An ordinary close would delete the log by its name, which may now be another ledger's.
    let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    // This empties the log into the old file, which is then whole wherever it was moved.
    let _ = connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
}

fn inode(path: &Path) -> Option<u64> {
    Some(fs::symlink_metadata(path).ok()?.ino())
}
