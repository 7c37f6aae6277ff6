//! Distillation jobs, the receipts of their submissions, and what they sent out.

use proto::{
    Result, Time,
    calls::Transmission,
    ids::{JobId, ThreadId},
    vocabulary::{JobState, Tally},
};

use super::{Json, Ledger};
use crate::model::job::{Job, Receipt};

impl Ledger<'_> {
    pub fn job(&self, id: &JobId) -> Result<Option<Job>> {
        self.document("SELECT doc FROM jobs WHERE id = ?", [id.as_str()])
    }

    /// Only a thread's latest job can be unfinished.
    pub fn latest_job(&self, thread: &ThreadId) -> Result<Option<Job>> {
        self.document(
            "SELECT doc FROM jobs WHERE thread_id = ? ORDER BY position DESC LIMIT 1",
            [thread.as_str()],
        )
    }

    /// Longest untouched first.
    pub fn unfinished_jobs(&self) -> Result<Vec<Job>> {
        let sql =
            "SELECT doc FROM jobs WHERE state IN ('pending', 'processing', 'awaiting_finalize')
                   ORDER BY updated_at, id";
        self.documents(sql, [])
    }

    pub fn leased_jobs(&self) -> Result<Vec<Job>> {
        self.documents(
            "SELECT doc FROM jobs WHERE state IN ('processing', 'awaiting_finalize')",
            [],
        )
    }

    pub fn has_unfinished_jobs(&self) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM jobs WHERE state IN ('pending', 'processing', 'awaiting_finalize'))";
        Ok(self.count(sql, [])? > 0)
    }

    pub fn jobs_by_state(&self) -> Result<Tally<JobState>> {
        self.tally("SELECT state, count(*) FROM jobs GROUP BY state", [])
    }

    pub fn put_job(&self, job: &Job) -> Result<()> {
        let sql = "INSERT INTO jobs (id, doc) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc";
        self.execute(sql, (job.id.as_str(), Json(job)))
    }

    pub fn receipt(&self, submission_id: &str) -> Result<Option<Receipt>> {
        self.document(
            "SELECT doc FROM receipts WHERE submission_id = ?",
            [submission_id],
        )
    }

    pub fn receipts_of(&self, job: &JobId) -> Result<Vec<Receipt>> {
        self.documents("SELECT doc FROM receipts WHERE job_id = ?", [job.as_str()])
    }

    pub fn receipt_count(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM receipts", [])
    }

    pub fn put_receipt(&self, submission_id: &str, receipt: &Receipt) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO receipts (submission_id, doc) VALUES (?, ?)",
            (submission_id, Json(receipt)),
        )
    }

    pub fn add_transmission(&self, transmission: &Transmission) -> Result<()> {
        self.execute(
            "INSERT INTO transmissions (doc) VALUES (?)",
            [Json(transmission)],
        )
    }

    /// Oldest first.
    pub fn transmissions_since(&self, since: &Time) -> Result<Vec<Transmission>> {
        let since = Time::from_millis(since.millis());
        self.documents(
            "SELECT doc FROM transmissions WHERE at >= ? ORDER BY position",
            [since.as_str()],
        )
    }
}
