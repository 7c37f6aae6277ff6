//! What was read from GitHub, and what is still to be read.

use std::{collections::HashMap, ops::ControlFlow};

use proto::{
    Result, Time,
    calls::PullRequestState,
    ids::{Glob, ThreadId},
};
use rk_core::{
    learning::triggers::CommentedCode,
    model::{
        scope,
        sync_record::Queued,
        thread::{StoredPullRequest, Thread},
    },
};

use super::{Json, Ledger, LedgerChange, Table, document, parsed};

impl Table for StoredPullRequest {
    const NAME: &str = "pull_requests";
    const KEY: &str = "number";
}

impl Table for Thread {
    const NAME: &str = "threads";
}

impl Table for Queued {
    const NAME: &str = "sync_queue";
    const KEY: &str = "number";
}

impl Ledger<'_> {
    pub fn pull_request(&self, number: u32) -> Result<Option<StoredPullRequest>> {
        self.get_if_readable(number)
    }

    /// One of these ids changes whenever any thread does.
    pub fn snapshot_ids(&self) -> Result<Vec<String>> {
        let sql = "SELECT doc ->> 'snapshot_id' FROM pull_requests ORDER BY number";
        self.rows(sql, [], |row| parsed(row, 0))
    }

    /// The login of each pull request's author, where it is known.
    pub fn pull_request_authors(&self) -> Result<HashMap<u32, String>> {
        let all: Vec<StoredPullRequest> = self.documents("SELECT doc FROM pull_requests", [])?;
        let pull_requests = all.into_iter().map(|stored| stored.pull_request);
        let authors = pull_requests.filter_map(|it| Some((it.number, it.author?)));
        Ok(authors.collect())
    }

    pub fn has_pull_requests(&self) -> Result<bool> {
        Ok(self.count("SELECT EXISTS (SELECT 1 FROM pull_requests)", [])? > 0)
    }

    /// Returns those that are open or were closed after `closed_after`, least recently read first.
    pub fn live_pull_requests(
        &self,
        closed_after: &Time,
        limit: u32,
    ) -> Result<Vec<StoredPullRequest>> {
        let sql = "SELECT doc FROM pull_requests WHERE state IN (?, ?) OR closed_at > ? / 1000.0
                   ORDER BY read_at, number DESC";
        let params = (
            <&str>::from(PullRequestState::Open),
            <&str>::from(PullRequestState::Unknown),
            closed_after.millis(),
        );
        self.first_rows(limit as usize, sql, params, |row| document(row, 0))
    }

    pub fn thread(&self, id: &ThreadId) -> Result<Option<Thread>> {
        self.get_if_readable(id.as_str())
    }

    /// When the thread's first comment was written.
    pub fn thread_date(&self, id: &ThreadId) -> Result<Option<Time>> {
        let sql = "SELECT written_at FROM threads INDEXED BY threads_in_brief WHERE id = ?";
        Ok(self.rows(sql, [id.as_str()], |row| parsed(row, 0))?.pop())
    }

    pub fn threads_of(&self, pr_number: u32) -> Result<Vec<Thread>> {
        self.documents("SELECT doc FROM threads WHERE pr_number = ?", [pr_number])
    }

    /// Visits every thread, holding only one at a time. `visit` must not write threads.
    pub fn for_each_thread(&self, mut visit: impl FnMut(Thread) -> Result<()>) -> Result<()> {
        self.scan("SELECT doc FROM threads ORDER BY pr_number", [], |row| {
            if let Some(thread) = document(row, 0) {
                visit(thread)?;
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    /// The files on which a thread has code.
    pub fn commented_paths(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT path FROM commented_code INDEXED BY commented_paths";
        self.rows(sql, [], |row| parsed(row, 0))
    }

    /// The commented code on those of `paths` that lie in `scope`.
    pub fn commented_code(&self, paths: &[String], scope: &[Glob]) -> Result<Vec<CommentedCode>> {
        let sql = "SELECT thread_id, pr_number, added_lines FROM commented_code WHERE path = ?";
        let matcher = scope::Matcher::new(scope);
        let mut code = Vec::new();
        for path in paths.iter().filter(|path| matcher.covers(path)) {
            code.extend(self.rows(sql, [path], |row| {
                Some(CommentedCode {
                    thread_id: parsed(row, 0)?,
                    pr_number: row.get(1).ok()?,
                    added_lines: parsed(row, 2)?,
                })
            })?);
        }
        Ok(code)
    }

    /// Returns the oldest entries after a [`Queued::position`].
    pub fn queued_after(&self, (millis, number): (i64, u32), limit: u32) -> Result<Vec<Queued>> {
        let sql = "SELECT doc FROM sync_queue WHERE (updated_at, number) > (?, ?)
                   ORDER BY updated_at, number";
        self.first_rows(limit as usize, sql, (millis, number), |row| {
            document(row, 0)
        })
    }

    pub fn queued(&self, number: u32) -> Result<Option<Queued>> {
        self.get_if_readable(number)
    }

    pub fn queue_length(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM sync_queue", [])
    }
}

impl LedgerChange<'_> {
    pub fn put_pull_request(&self, stored: &StoredPullRequest) -> Result<()> {
        self.put(stored.pull_request.number, stored)
    }

    /// The ledger itself removes the code of a thread that changes or goes.
    pub(in crate::store) fn add_commented_code(&self, thread: &Thread) -> Result<()> {
        let (Some(path), Some(code)) = (&thread.path, CommentedCode::of(thread)) else {
            return Ok(());
        };
        self.execute(
            "INSERT OR REPLACE INTO commented_code VALUES (?, ?, ?, ?)",
            (path, thread.id.as_str(), code.pr_number, code.added_lines),
        )
    }

    /// A recheck never replaces a read that was asked for.
    pub fn enqueue(&self, queued: &Queued) -> Result<()> {
        if queued.is_recheck && self.queued(queued.number)?.is_some() {
            return Ok(());
        }
        self.execute(
            "INSERT OR REPLACE INTO sync_queue VALUES (?, ?, ?)",
            (queued.number, queued.updated_at.millis(), Json(queued)),
        )
    }

    pub fn dequeue(&self, number: u32) -> Result<()> {
        self.delete::<Queued>(number)
    }
}
