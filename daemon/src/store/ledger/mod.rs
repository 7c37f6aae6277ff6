//! The SQLite ledger, which is the truth for everything but a rule's text and status.
//!
//! [`Ledger`] only reads. [`LedgerChange`] also writes what no rule depends on, and
//! [`Change`](super::Change) writes the rest. [`unreadable`] says what happens to a row that cannot
//! be parsed.

mod database;
mod jobs;
mod kv;
mod replacement;
mod rules;
#[cfg(test)]
mod tests;
mod threads;
mod unreadable;

use std::{
    fmt::Display,
    ops::{ControlFlow, Deref},
    path::Path,
    str::FromStr,
};

use proto::{
    Code, Error, Result,
    vocabulary::{self, Tally},
};
use rk_core::model::stored::{self, Record};
use rusqlite::{Connection, ErrorCode, Params, Row, ToSql, types::Assign};

pub use self::{
    database::{FILE_NAME, create, create_in_memory, inspect, open, open_in_memory, open_reader},
    jobs::{JobFilter, PlacedJob},
    replacement::{LedgerFiles, close_replaced},
    rules::PendingWrite,
};

/// Reads from one connection, inside whatever transaction it has open.
#[derive(Clone, Copy)]
pub struct Ledger<'a> {
    connection: &'a Connection,
}

/// One transaction over the ledger alone. It reads as a [`Ledger`] does.
#[derive(Clone, Copy)]
pub struct LedgerChange<'a>(Ledger<'a>);

/// A record that has a table of its own, with its JSON in the column `doc`.
pub(super) trait Table: Record {
    const NAME: &str;
    /// The column that identifies a row.
    const KEY: &str = "id";
}

impl<'a> Ledger<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self { connection }
    }

    /// Writes a consistent copy. A copy of the file alone would lack what is still in the WAL.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.connection
            .execute("VACUUM INTO ?", [path.to_string_lossy()])
            .map_err(failure(self.connection))?;
        Ok(())
    }

    /// Fails with SQLite's first complaint about the file, which the error calls `path`.
    pub fn check_integrity(&self, path: &Path) -> Result<()> {
        let lines = self.rows("PRAGMA quick_check(3)", [], |row| Some(text(row, 0)))?;
        match lines.iter().find(|line| *line != "ok") {
            Some(problem) => Err(damaged(&path.to_string_lossy(), problem)),
            None => Ok(()),
        }
    }

    /// Visits the rows of a query one at a time, until `visit` breaks.
    fn scan(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let failed = failure(self.connection);
        let mut statement = self.connection.prepare_cached(sql).map_err(&failed)?;
        let mut rows = statement.query(params).map_err(&failed)?;
        while let Some(row) = rows.next().map_err(&failed)? {
            if visit(row)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Returns up to `limit` values, and sets aside each row for which `parse` has none.
    fn first_rows<T>(
        &self,
        limit: usize,
        sql: &str,
        params: impl Params,
        mut parse: impl FnMut(&Row) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.scan(sql, params, |row| {
            if values.len() == limit {
                return Ok(ControlFlow::Break(()));
            }
            values.extend(parse(row));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(values)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        parse: impl FnMut(&Row) -> Option<T>,
    ) -> Result<Vec<T>> {
        self.first_rows(usize::MAX, sql, params, parse)
    }

    /// Returns the readable records of a query that selects `doc`.
    fn documents<T: Record>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| document(row, 0))
    }

    /// Looks up a record that can be made again, so an unreadable one counts as absent.
    fn get_if_readable<T: Table>(&self, key: impl ToSql) -> Result<Option<T>> {
        let sql = format!("SELECT doc FROM {} WHERE {} = ?", T::NAME, T::KEY);
        Ok(self.documents(&sql, [key])?.pop())
    }

    /// Looks up a record whose absence a caller acts on, so an unreadable one is an error.
    fn get<T: Table>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.all_or_error(T::KEY, key)?.pop())
    }

    /// Returns the records whose `column` is `value`, or an error if one is unreadable.
    fn all_or_error<T: Table>(&self, column: &str, value: &str) -> Result<Vec<T>> {
        let sql = format!("SELECT {}, doc FROM {} WHERE {column} = ?", T::KEY, T::NAME);
        let records = self.rows(&sql, [value], |row| {
            Some(document(row, 1).ok_or_else(|| self.unreadable_row_error(T::NAME, &text(row, 0))))
        })?;
        records.into_iter().collect()
    }

    fn count(&self, sql: &str, params: impl Params) -> Result<u64> {
        let counts = self.rows(sql, params, |row| row.get::<_, u32>(0).ok())?;
        Ok(counts.first().copied().unwrap_or(0).into())
    }

    /// Runs a query that selects a word and a count. Rows with an unknown word are set aside.
    fn tally<K>(&self, sql: &str, params: impl Params) -> Result<Tally<K>>
    where
        K: FromStr + strum::VariantArray + Ord + Copy,
    {
        let counts = self.rows(sql, params, |row| {
            Some((parsed(row, 0)?, row.get::<_, u32>(1).ok()?.into()))
        })?;
        Ok(vocabulary::tally(counts))
    }
}

impl<'a> Deref for LedgerChange<'a> {
    type Target = Ledger<'a>;

    fn deref(&self) -> &Ledger<'a> {
        &self.0
    }
}

impl<'a> LedgerChange<'a> {
    pub(super) fn new(connection: &'a Connection) -> Self {
        Self(Ledger::new(connection))
    }

    /// Returns a reader that sees what this change has written so far.
    pub fn ledger(&self) -> Ledger<'a> {
        self.0
    }

    /// Runs `work`, and takes back what it wrote if it fails. The transaction goes on either way.
    pub(super) fn attempt(&self, work: impl FnOnce(Self) -> Result<()>) -> Result<()> {
        self.execute("SAVEPOINT attempt", [])?;
        let outcome = work(*self);
        if outcome.is_err() {
            self.execute("ROLLBACK TO attempt", [])?;
        }
        self.execute("RELEASE attempt", [])?;
        outcome
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        let failed = failure(self.connection);
        let mut statement = self.connection.prepare_cached(sql).map_err(&failed)?;
        statement.execute(params).map_err(&failed)?;
        Ok(())
    }

    /// The rest of the store uses this and [`Self::delete`] for what the catalog is derived from.
    pub(super) fn put<T: Table>(&self, key: impl ToSql, record: &T) -> Result<()> {
        let sql = format!(
            "INSERT INTO {0} ({1}, doc) VALUES (?, ?)
             ON CONFLICT ({1}) DO UPDATE SET doc = excluded.doc",
            T::NAME,
            T::KEY
        );
        self.execute(&sql, (key, Json(record)))
    }

    pub(super) fn delete<T: Table>(&self, key: impl ToSql) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE {} = ?", T::NAME, T::KEY);
        self.execute(&sql, [key])
    }
}

/// Binds a record as JSON in its stored form.
struct Json<'a, T>(&'a T);

impl<T: Record> ToSql for Json<'_, T> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        slot.assign_transient_text(text)
    }
}

fn bytes<'a>(row: &'a Row, column: usize) -> Option<&'a [u8]> {
    row.get_ref(column).ok()?.as_bytes().ok()
}

fn document<T: Record>(row: &Row, column: usize) -> Option<T> {
    stored::from_json(bytes(row, column)?)
}

fn text(row: &Row, column: usize) -> String {
    String::from_utf8_lossy(bytes(row, column).unwrap_or_default()).into_owned()
}

fn parsed<T: FromStr>(row: &Row, column: usize) -> Option<T> {
    str::from_utf8(bytes(row, column)?).ok()?.parse().ok()
}

/// Returns a function for `map_err` on anything that is done with `connection`.
pub fn failure(connection: &Connection) -> impl Fn(rusqlite::Error) -> Error + use<'_> {
    move |error| explain(connection.path().unwrap_or(FILE_NAME), &error)
}

fn explain(path: &str, error: &rusqlite::Error) -> Error {
    let cannot = |hint| {
        Code::StorageFailed
            .because(format!("cannot use {path}: {error}"))
            .hint(hint)
    };
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(path, error),
        Some(ErrorCode::DiskFull) => cannot("Free some disk space and try again."),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Code::LockTimeout
            .because(format!("another program holds {path}"))
            .hint("Close it and try again."),
        _ => cannot("Check that its disk is writable and not full."),
    }
}

/// The error for a ledger that cannot be used at all.
pub fn damaged(path: &str, cause: impl Display) -> Error {
    Code::LedgerDamaged
        .because(format!(
            "{path} is damaged ({cause}), and has been left as it is"
        ))
        .hint(
            "Run `repo-knowledge restore` with a backup. Or move ledger.sqlite* away and sync \
             again: the rules stay, without their evidence.",
        )
}
