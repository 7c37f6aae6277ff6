//! Rows that cannot be parsed, because a newer version or another program wrote them.
//!
//! Such a row is set aside: it stays where it is, queries leave it out, and
//! `doctor` names it. Where taking it for absent would lose data, the one call that needs it
//! fails. A record that can be made again, such as a thread, is simply written anew.
//!
//! So unreadable evidence is not counted, but does not make its rule stale. A call that needs that
//! very job, receipt, outcome or proposal fails with `LEDGER_DAMAGED`. Without its checkpoint, a
//! sync starts from the beginning of the history.

use std::ops::ControlFlow;

use proto::{
    Code, Error, Result,
    calls::{Evidence, HistoryEntry, Problem, Proposal, Transmission},
};
use rk_core::model::{
    job::{Job, Receipt},
    kv,
    outcome::RecordedOutcome,
    sync_record::Queued,
    thread::{StoredPullRequest, Thread},
};
use rusqlite::Row;

use super::{FILE_NAME, Ledger, Table, bytes, document, rules, text};

impl Ledger<'_> {
    /// Names each unreadable row by its table and key, and never by its text.
    pub fn unreadable_rows(&self) -> Result<Vec<Problem>> {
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
        let problem = |message| Problem {
            path: self.path().to_owned(),
            line: None,
            message,
        };
        Ok(tables.into_iter().flatten().map(problem).collect())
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

    pub(super) fn unreadable_row_error(&self, table: &str, key: &str) -> Error {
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

fn describe(table: &str, key: &str) -> String {
    format!("the row {key:?} of the table `{table}` cannot be read, and is set aside")
}
