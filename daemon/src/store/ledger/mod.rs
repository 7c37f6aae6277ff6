//! The SQLite ledger: the truth for everything but a rule's text and status.

mod database;
mod jobs;
mod notes;
mod rules;
mod threads;

use proto::{Code, Error, Result};
use rusqlite::{
    Connection, ErrorCode, Params, Row, ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};

pub use self::{
    database::{FILE_NAME, blank, create, inspect, open, open_reader},
    notes::Note,
    rules::{PendingWrite, RecordedOutcome},
};

/// Typed access to one connection, inside whatever transaction it has open.
#[derive(Clone, Copy)]
pub struct Ledger<'a>(&'a Connection);

impl<'a> Ledger<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self(connection)
    }

    /// Writes a consistent copy; a copy of the file alone would lack what is still in the WAL.
    pub fn copy_to(&self, path: &std::path::Path) -> Result<()> {
        self.execute("VACUUM INTO ?", [path.to_string_lossy()])
    }

    /// SQLite's own complaints about the file; none if it is sound.
    pub fn integrity_problems(&self) -> Result<Vec<String>> {
        let mut problems = self.rows("PRAGMA quick_check(3)", [], |row| row.get::<_, String>(0))?;
        problems.retain(|line| line != "ok");
        Ok(problems)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.0
            .prepare_cached(sql)
            .and_then(|mut statement| statement.execute(params))
            .map(drop)
            .map_err(failure(self.0))
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let query = || {
            self.0
                .prepare_cached(sql)?
                .query_map(params, read)?
                .collect::<Result<_, _>>()
        };
        query().map_err(failure(self.0))
    }

    fn documents<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0).map(|Json(document)| document))
    }

    fn document<T: DeserializeOwned>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.documents(sql, params)?.pop())
    }

    fn count(&self, sql: &str, params: impl Params) -> Result<u64> {
        Ok(self
            .rows(sql, params, |row| row.get::<_, u32>(0))?
            .pop()
            .unwrap_or(0)
            .into())
    }

    /// For a query that selects a word and a count.
    fn tally<K>(&self, sql: &str, params: impl Params) -> Result<proto::vocabulary::Tally<K>>
    where
        K: std::str::FromStr + strum::VariantArray + Ord + Copy,
    {
        let counts = self.rows(sql, params, |row| {
            Ok((row.get::<_, Parsed<K>>(0)?.0, row.get::<_, u32>(1)?.into()))
        })?;
        Ok(proto::vocabulary::tally(counts))
    }
}

struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        slot.assign_transient_text(text)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        // Without serde's message, which can quote review text into the log.
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(|_| FromSqlError::Other("a row is malformed".into()))
    }
}

struct Parsed<T>(T);

impl<T: std::str::FromStr> FromSql for Parsed<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value
            .as_str()?
            .parse()
            .map(Self)
            .map_err(|_| FromSqlError::InvalidType)
    }
}

/// For `map_err` on anything done with `connection`.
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
        None if matches!(error, rusqlite::Error::FromSqlConversionFailure(..)) => {
            damaged(path, error)
        }
        Some(ErrorCode::DiskFull) => cannot("Free some disk space and try again."),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Code::LockTimeout
            .because(format!("another program holds {path}"))
            .hint("Close it and try again."),
        _ => cannot("Check that its disk is writable and not full."),
    }
}

pub fn damaged(path: &str, cause: impl std::fmt::Display) -> Error {
    Code::LedgerDamaged.because(format!("{path} is damaged ({cause}), and has been left as it is")).hint(
        "Restore it from a backup. Or run `repo-knowledge ctl stop`, move ledger.sqlite* away and sync again: \
         the rules stay, without their evidence.",
    )
}
