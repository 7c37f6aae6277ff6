//! What was read from GitHub, and what is still to be read.

use proto::{Result, Time, ids::ThreadId};

use super::{Json, Ledger, failure};
use crate::model::{
    sync_record::Queued,
    thread::{StoredPullRequest, Thread},
};

impl Ledger<'_> {
    pub fn pull_request(&self, number: u32) -> Result<Option<StoredPullRequest>> {
        self.document("SELECT doc FROM pull_requests WHERE number = ?", [number])
    }

    pub fn put_pull_request(&self, stored: &StoredPullRequest) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO pull_requests (number, doc) VALUES (?, ?)";
        self.execute(sql, (stored.pull_request.number, Json(stored)))
    }

    /// Together they change whenever any thread does.
    pub fn snapshot_ids(&self) -> Result<Vec<String>> {
        self.rows(
            "SELECT doc ->> 'snapshot_id' FROM pull_requests ORDER BY number",
            [],
            |row| row.get(0),
        )
    }

    pub fn has_pull_requests(&self) -> Result<bool> {
        Ok(self.count("SELECT EXISTS (SELECT 1 FROM pull_requests)", [])? > 0)
    }

    /// Those that are open or closed after `closed_after`, least recently read first.
    pub fn live_pull_requests(
        &self,
        closed_after: &Time,
        limit: u32,
    ) -> Result<Vec<StoredPullRequest>> {
        let sql = "SELECT doc FROM pull_requests WHERE state IN ('open', 'unknown') OR closed_at > ? / 1000.0
                   ORDER BY read_at, number DESC LIMIT ?";
        self.documents(sql, (closed_after.millis(), limit))
    }

    pub fn thread(&self, id: &ThreadId) -> Result<Option<Thread>> {
        self.document("SELECT doc FROM threads WHERE id = ?", [id.as_str()])
    }

    pub fn threads_of(&self, pr_number: u32) -> Result<Vec<Thread>> {
        self.documents("SELECT doc FROM threads WHERE pr_number = ?", [pr_number])
    }

    /// Visits every thread, holding only one at a time. `visit` must not write threads.
    pub fn for_each_thread(&self, mut visit: impl FnMut(Thread) -> Result<()>) -> Result<()> {
        let mut statement = self
            .0
            .prepare("SELECT doc FROM threads ORDER BY pr_number")
            .map_err(failure(self.0))?;
        let rows = statement
            .query_map([], |row| row.get::<_, Json<Thread>>(0))
            .map_err(failure(self.0))?;
        rows.into_iter()
            .try_for_each(|row| visit(row.map_err(failure(self.0))?.0))
    }

    pub fn put_thread(&self, thread: &Thread) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO threads (id, doc) VALUES (?, ?)",
            (thread.id.as_str(), Json(thread)),
        )
    }

    pub fn remove_thread(&self, id: &ThreadId) -> Result<()> {
        self.execute("DELETE FROM threads WHERE id = ?", [id.as_str()])
    }

    /// A recheck never replaces a read that was asked for.
    pub fn enqueue(&self, queued: &Queued) -> Result<()> {
        let sql = match queued.is_recheck {
            true => "INSERT OR IGNORE INTO sync_queue VALUES (?, ?, ?)",
            false => "INSERT OR REPLACE INTO sync_queue VALUES (?, ?, ?)",
        };
        self.execute(
            sql,
            (queued.number, queued.updated_at.millis(), Json(queued)),
        )
    }

    /// The oldest entries after a [`Queued::position`].
    pub fn queued_after(&self, (millis, number): (i64, u32), limit: u32) -> Result<Vec<Queued>> {
        let sql = "SELECT doc FROM sync_queue WHERE (updated_at, number) > (?, ?) ORDER BY updated_at, number LIMIT ?";
        self.documents(sql, (millis, number, limit))
    }

    pub fn queued(&self, number: u32) -> Result<Option<Queued>> {
        self.document("SELECT doc FROM sync_queue WHERE number = ?", [number])
    }

    pub fn queue_length(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM sync_queue", [])
    }

    pub fn dequeue(&self, number: u32) -> Result<()> {
        self.execute("DELETE FROM sync_queue WHERE number = ?", [number])
    }
}
