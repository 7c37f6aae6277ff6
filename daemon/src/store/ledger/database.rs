//! Creating, opening and migrating the ledger's file.

use std::{fs, path::Path, time::Duration};

use proto::{Code, Error, Result};
use rusqlite::{Connection, OpenFlags};

use super::{Ledger, LedgerChange, damaged, explain, failure};
use crate::adapters::os::{failpoints, files};

pub const FILE_NAME: &str = "ledger.sqlite";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// In KiB. Every open store has several connections, and the system caches the file anyway.
const SMALL_CACHE: &str = "PRAGMA cache_size = -256";
/// `user_version` counts how many of these a ledger has had. A released one is never edited.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_initial.sql"),
    include_str!("../migrations/002_long_histories.sql"),
];

/// Builds a ledger under another name and moves it into place, so that it exists whole or not at
/// all.
pub fn create(path: &Path, fill: impl FnOnce(LedgerChange) -> Result<()>) -> Result<()> {
    let draft = path.with_extension("sqlite.new");
    let _ = fs::remove_file(&draft);
    let file = files::private_options()
        .write(true)
        .create_new(true)
        .open(&draft)
        .map_err(Error::io("create", &draft))?;
    let built = build(&draft, fill);
    let flushed = built.and_then(|()| file.sync_all().map_err(Error::io("flush", &draft)));
    if let Err(error) = flushed {
        let _ = fs::remove_file(&draft);
        return Err(error);
    }
    failpoints::point("before-ledger-rename");
    // SQLite would apply a log that an earlier ledger left to this one.
    for extension in ["sqlite-wal", "sqlite-shm"] {
        let _ = fs::remove_file(path.with_extension(extension));
    }
    fs::rename(&draft, path).map_err(Error::io("create", path))?;
    files::sync_directory(path.parent().unwrap_or(path))
}

/// A draft needs no journal, because it is thrown away if anything fails.
fn build(draft: &Path, fill: impl FnOnce(LedgerChange) -> Result<()>) -> Result<()> {
    let connection = connect(draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let run = |sql| connection.execute_batch(sql).map_err(failure(&connection));
    run("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")?;
    migrate(&connection, 0)?;
    fill(LedgerChange::new(&connection))?;
    run("COMMIT; PRAGMA journal_mode = WAL")
}

/// Opens the one connection that writes, and brings the ledger to the present format.
pub fn open(path: &Path) -> Result<Connection> {
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let version = checked_version(&connection)?;
    let run = |sql| connection.execute_batch(sql).map_err(failure(&connection));
    run(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST",
    )?;
    run(SMALL_CACHE)?;
    if version < MIGRATIONS.len() {
        run("BEGIN IMMEDIATE")?;
        migrate(&connection, version)?;
        run("COMMIT")?;
    }
    Ok(connection)
}

pub fn open_reader(path: &Path) -> Result<Connection> {
    let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection
        .execute_batch(SMALL_CACHE)
        .map_err(failure(&connection))?;
    Ok(connection)
}

/// Opens a ledger for `doctor`, without creating the side files that even a reader would.
pub fn inspect(path: &Path, daemon_is_running: bool) -> Result<Connection> {
    let has_log = path.with_extension("sqlite-wal").exists();
    let connection = if has_log && daemon_is_running {
        open_reader(path)?
    } else {
        let escaped = path
            .to_string_lossy()
            .replace('%', "%25")
            .replace('?', "%3F")
            .replace('#', "%23");
        let has_index = path.with_extension("sqlite-shm").exists();
        let option = if has_log && has_index {
            "readonly_shm=1"
        } else {
            "immutable=1"
        };
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        connect(Path::new(&format!("file:{escaped}?{option}")), flags)?
    };
    checked_version(&connection)?;
    Ok(connection)
}

/// Makes an empty ledger in memory, which lasts until its last connection is closed.
pub fn create_in_memory(name: &str) -> Result<Connection> {
    let connection = open_in_memory(name)?;
    migrate(&connection, 0)?;
    Ok(connection)
}

/// Connects to the ledger in memory that has this name.
pub fn open_in_memory(name: &str) -> Result<Connection> {
    Connection::open(format!("file:/{name}?vfs=memdb")).map_err(Error::internal)
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    files::refuse_symlink(path)?;
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
        .map_err(|error| explain(&path.to_string_lossy(), &error))?;
    connection
        .busy_timeout(BUSY_TIMEOUT)
        .map_err(failure(&connection))?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

fn checked_version(connection: &Connection) -> Result<usize> {
    let path = connection.path().unwrap_or(FILE_NAME);
    match Ledger::new(connection).count("PRAGMA user_version", [])? as usize {
        0 => Err(damaged(path, "it is empty")),
        version if version > MIGRATIONS.len() => Err(Code::LedgerTooNew
            .because(format!(
                "{path} has format {version}, and this version reads up to {}",
                MIGRATIONS.len()
            ))
            .hint("Upgrade repo-knowledge; the file has not been touched.")),
        version => Ok(version),
    }
}

fn migrate(connection: &Connection, from: usize) -> Result<()> {
    let script = format!(
        "{}\nPRAGMA user_version = {};",
        MIGRATIONS[from..].join("\n"),
        MIGRATIONS.len()
    );
    connection
        .execute_batch(&script)
        .map_err(failure(connection))?;
    // Format 2 has a table that SQL alone cannot fill.
    if from < 2 {
        let ledger = LedgerChange::new(connection);
        ledger.for_each_thread(|thread| ledger.add_commented_code(&thread))?;
    }
    Ok(())
}
