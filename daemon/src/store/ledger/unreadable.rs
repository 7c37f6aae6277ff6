//! Rows that cannot be parsed, because a newer version or another program wrote them.
//!
//! Such a row is set aside: it stays where it is, queries leave it out, and
//! [`Ledger::unreadable_rows`] names it. Where taking it for absent would lose data, the one call
//! that needs it fails. A write that replaces or deletes it first keeps a copy in `notes`.

use std::{
    ops::ControlFlow,
    sync::atomic::{AtomicBool, Ordering},
};

use proto::{
    Code, Error, Result,
    calls::{Evidence, HistoryEntry, Problem, Proposal, Transmission},
};
use rusqlite::{Row, ToSql};

use super::{FILE_NAME, Ledger, LedgerChange, Table, bytes, document, rules, text};
use crate::model::{
    job::{Job, Receipt},
    kv,
    outcome::RecordedOutcome,
    sync_record::Queued,
    thread::{StoredPullRequest, Thread},
};

/// The kind under which `notes` holds the copy of an unreadable row that was replaced.
const COPY_KIND: &str = "replaced_row";
const MAX_NAMED_ROWS: usize = 100;

/// Remembers that every row was readable, so that `list` and `status` need not parse them all
/// again. The daemon writes only readable rows, so that holds until a query meets one that is not.
#[derive(Default)]
pub struct RowCheck {
    has_passed: AtomicBool,
}

impl RowCheck {
    pub fn reset(&self) {
        self.has_passed.store(false, Ordering::Relaxed);
    }
}

impl<'a> Ledger<'a> {
    pub(in crate::store) fn with_row_check(self, row_check: &'a RowCheck) -> Self {
        Self {
            row_check: Some(row_check),
            ..self
        }
    }

    /// Names each unreadable row by its table and key, and never by its text.
    pub fn unreadable_rows(&self) -> Result<Vec<Problem>> {
        let mut messages = Vec::new();
        let has_passed = self.row_check.map(|check| &check.has_passed);
        if !has_passed.is_some_and(|has_passed| has_passed.load(Ordering::Relaxed)) {
            messages = self.check_every_row()?;
        }
        if let Some(has_passed) = has_passed
            && messages.is_empty()
        {
            has_passed.store(true, Ordering::Relaxed);
        }
        let copies = "SELECT key FROM notes WHERE kind = ?";
        for key in self.rows(copies, [COPY_KIND], |row| Some(text(row, 0)))? {
            messages.push(format!(
                "an unreadable row was replaced; `notes` keeps its copy as {COPY_KIND} {key:?}"
            ));
        }
        if messages.len() > MAX_NAMED_ROWS {
            let rest = messages.split_off(MAX_NAMED_ROWS);
            messages.push(format!("{} more rows are set aside", rest.len()));
        }
        let problem = |message| Problem {
            path: self.path().to_owned(),
            line: None,
            message,
        };
        Ok(messages.into_iter().map(problem).collect())
    }

    fn check_every_row(&self) -> Result<Vec<String>> {
        let tables = [
            self.check_table::<StoredPullRequest>()?,
            self.check_table::<Thread>()?,
            self.check_table::<Queued>()?,
            self.check_table::<Job>()?,
            self.check_table::<Receipt>()?,
            self.check_table::<Evidence>()?,
            self.check_table::<RecordedOutcome>()?,
            self.check_table::<Proposal>()?,
            self.check_table::<Transmission>()?,
            self.check_rows("history", "position", "rule_id, etag, doc", |row| {
                rules::version(row).is_some() && document::<HistoryEntry>(row, 2).is_some()
            })?,
            self.check_rows("pending_writes", "position", rules::PENDING_WRITE, |row| {
                rules::pending_write(row).is_some()
            })?,
            self.check_rows("notes", NOTE_NAME, "kind, doc", |row| {
                kv::is_readable(&text(row, 0), bytes(row, 1).unwrap_or_default())
            })?,
        ];
        Ok(tables.concat())
    }

    fn check_table<T: Table>(&self) -> Result<Vec<String>> {
        self.check_rows(T::NAME, T::KEY, "doc", |row| {
            document::<T>(row, 0).is_some()
        })
    }

    fn check_rows(
        &self,
        table: &str,
        key: &str,
        columns: &str,
        is_readable: impl Fn(&Row) -> bool,
    ) -> Result<Vec<String>> {
        let sql = format!("SELECT {columns}, CAST({key} AS TEXT) FROM {table}");
        let key_column = columns.split(',').count();
        let mut messages = Vec::new();
        self.scan(&sql, [], |row| {
            if !is_readable(row) {
                messages.push(describe(table, &text(row, key_column)));
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(messages)
    }

    pub(super) fn report_unreadable_row(&self) {
        if let Some(row_check) = self.row_check {
            row_check.reset();
        }
    }

    pub(super) fn unreadable_row_error(&self, table: &str, key: &str) -> Error {
        self.report_unreadable_row();
        Code::LedgerDamaged
            .because(format!("{}: {}", self.path(), describe(table, key)))
            .hint(
                "Upgrade repo-knowledge if a newer version wrote the row, or else correct or \
                 delete it with sqlite3. Everything else still works.",
            )
    }

    fn path(&self) -> &str {
        self.connection.path().unwrap_or(FILE_NAME)
    }
}

/// The SQL for the name of a row of `notes`: its kind, and then its key unless it is a singleton.
const NOTE_NAME: &str = "rtrim(kind || '/' || key, '/')";

impl LedgerChange<'_> {
    /// Every write calls this before it replaces or deletes a row.
    pub(super) fn keep_if_unreadable<T: Table>(&self, key: impl ToSql) -> Result<()> {
        let condition = format!("{} = ?", T::KEY);
        self.keep_unreadable(T::NAME, T::KEY, &condition, &[&key], |row| {
            document::<T>(row, 0).is_some()
        })
    }

    pub(super) fn keep_note_if_unreadable(&self, kind: &str, key: &str) -> Result<()> {
        self.keep_unreadable(
            "notes",
            NOTE_NAME,
            "kind = ? AND key = ?",
            &[&kind, &key],
            |row| kv::is_readable(kind, bytes(row, 0).unwrap_or_default()),
        )
    }

    fn keep_unreadable(
        &self,
        table: &str,
        key: &str,
        condition: &str,
        params: &[&dyn ToSql],
        is_readable: impl Fn(&Row) -> bool,
    ) -> Result<()> {
        let select = format!("SELECT doc FROM {table} WHERE {condition}");
        let readable = self.rows(&select, params, |row| Some(is_readable(row)))?;
        if !readable.contains(&false) {
            return Ok(());
        }
        // The number keeps apart several copies of one row.
        let number = self.count("SELECT count(*) + 1 FROM notes WHERE kind = ?", [COPY_KIND])?;
        let copy = format!(
            "INSERT INTO notes
             SELECT '{COPY_KIND}', '{table}/' || {key} || '#{number}', doc
             FROM {table} WHERE {condition}"
        );
        self.execute(&copy, params)
    }
}

fn describe(table: &str, key: &str) -> String {
    format!("the row {key:?} of the table `{table}` cannot be read, and is set aside")
}
