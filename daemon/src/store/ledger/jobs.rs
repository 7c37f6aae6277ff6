//! Distillation jobs, the receipts of their submissions, and what they sent out.

use std::{
    collections::{BTreeSet, HashSet},
    ops::ControlFlow,
};

use proto::{
    Result, Time,
    calls::Transmission,
    ids::{JobId, ThreadId},
    vocabulary::{JobState, Tally},
};
use rk_core::model::job::{Job, Receipt};
use strum::VariantArray;

use super::{Json, Ledger, LedgerChange, Table, document, parsed};

impl Table for Job {
    const NAME: &str = "jobs";
}

impl Table for Receipt {
    const NAME: &str = "receipts";
    const KEY: &str = "submission_id";
}

impl Table for Transmission {
    const NAME: &str = "transmissions";
    const KEY: &str = "position";
}

/// Chooses among the unfinished jobs. The default takes them all.
#[derive(Default)]
pub struct JobFilter {
    pub only: Option<BTreeSet<JobId>>,
    pub except: BTreeSet<JobId>,
}

/// An unfinished job, with where its thread is.
pub struct PlacedJob {
    pub job: Job,
    pub pr_number: Option<u32>,
    pub path: Option<String>,
}

impl JobFilter {
    /// Those of its jobs that are among `ids`.
    pub fn within(&self, ids: BTreeSet<JobId>) -> Self {
        Self {
            only: Some(self.only.as_ref().map(|only| only & &ids).unwrap_or(ids)),
            except: self.except.clone(),
        }
    }

    /// The condition for SQL's `WHERE`, whose parameters are the two fields as JSON.
    fn condition() -> String {
        format!(
            "state IN ({})
             AND (?1 = 'null' OR jobs.id IN (SELECT value FROM json_each(?1)))
             AND (?2 = '[]' OR jobs.id NOT IN (SELECT value FROM json_each(?2)))",
            sql_list(JobState::is_unfinished)
        )
    }
}

impl Ledger<'_> {
    pub fn job(&self, id: &JobId) -> Result<Option<Job>> {
        self.get(id.as_str())
    }

    /// Only a thread's latest job can be unfinished.
    pub fn latest_job(&self, thread: &ThreadId) -> Result<Option<Job>> {
        let sql = "SELECT doc FROM jobs WHERE thread_id = ? ORDER BY position DESC LIMIT 1";
        Ok(self.documents(sql, [thread.as_str()])?.pop())
    }

    /// The job that has gone untouched for longest comes first.
    pub fn unfinished_job_ids(&self) -> Result<Vec<JobId>> {
        let states = sql_list(JobState::is_unfinished);
        let sql = format!(
            "SELECT id FROM jobs INDEXED BY unfinished_jobs WHERE state IN ({states})
             ORDER BY updated_at, id"
        );
        self.rows(&sql, [], |row| parsed(row, 0))
    }

    pub fn count_unfinished_jobs(&self, filter: &JobFilter) -> Result<usize> {
        if filter.only.as_ref().is_some_and(BTreeSet::is_empty) {
            return Ok(0);
        }
        let condition = JobFilter::condition();
        let sql = format!("SELECT count(*) FROM jobs INDEXED BY unfinished_jobs WHERE {condition}");
        Ok(self.count(&sql, (Json(&filter.only), Json(&filter.except)))? as usize)
    }

    /// Visits the jobs in the order of [`Self::unfinished_job_ids`], after the first `skipped` and
    /// until `visit` breaks. An unreadable one is `None`.
    pub fn scan_unfinished_jobs(
        &self,
        filter: &JobFilter,
        skipped: usize,
        mut visit: impl FnMut(Option<PlacedJob>) -> ControlFlow<()>,
    ) -> Result<()> {
        let condition = JobFilter::condition();
        let sql = format!(
            "SELECT jobs.doc, pr_number, path FROM jobs INDEXED BY unfinished_jobs
             LEFT JOIN threads INDEXED BY threads_in_brief ON threads.id = thread_id
             WHERE {condition} ORDER BY updated_at, jobs.id LIMIT -1 OFFSET ?3"
        );
        let params = (Json(&filter.only), Json(&filter.except), skipped as i64);
        self.scan(&sql, params, |row| {
            Ok(visit(document(row, 0).map(|job| PlacedJob {
                job,
                pr_number: row.get(1).ok(),
                path: parsed(row, 2),
            })))
        })
    }

    /// The job that has gone untouched for longest comes first.
    pub fn jobs_in(&self, state: JobState) -> Result<Vec<Job>> {
        let sql = "SELECT doc FROM jobs WHERE state = ? ORDER BY updated_at, id";
        self.documents(sql, [<&str>::from(state)])
    }

    pub fn readable_job(&self, id: &JobId) -> Result<Option<Job>> {
        self.get_if_readable(id.as_str())
    }

    /// An unreadable job does not count, because nobody could ever finish it.
    pub fn has_unfinished_jobs(&self) -> Result<bool> {
        let states = sql_list(JobState::is_unfinished);
        let sql = format!("SELECT doc FROM jobs WHERE state IN ({states})");
        let first = self.first_rows(1, &sql, [], |row| document::<Job>(row, 0))?;
        Ok(!first.is_empty())
    }

    /// The threads that wait for a model, or that it has failed on.
    pub fn unread_threads(&self) -> Result<HashSet<ThreadId>> {
        let states = sql_list(|state| state.is_unfinished() || state == JobState::Failed);
        let sql = format!("SELECT thread_id FROM jobs WHERE state IN ({states})");
        Ok(HashSet::from_iter(
            self.rows(&sql, [], |row| parsed(row, 0))?,
        ))
    }

    pub fn jobs_by_state(&self) -> Result<Tally<JobState>> {
        self.tally("SELECT state, count(*) FROM jobs GROUP BY state", [])
    }

    pub fn receipt(&self, submission_id: &str) -> Result<Option<Receipt>> {
        self.get(submission_id)
    }

    pub fn receipts_of(&self, job: &JobId) -> Result<Vec<Receipt>> {
        self.all_or_error("job_id", job.as_str())
    }

    pub fn receipt_count(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM receipts", [])
    }

    /// The oldest comes first.
    pub fn transmissions_since(&self, since: &Time) -> Result<Vec<Transmission>> {
        // The times are compared as text, so `since` must be spelled as the stored ones are.
        let since = Time::from_millis(since.millis());
        let sql = "SELECT doc FROM transmissions WHERE at >= ? ORDER BY at, position";
        self.documents(sql, [since.as_str()])
    }
}

impl LedgerChange<'_> {
    pub fn put_job(&self, job: &Job) -> Result<()> {
        self.put(job.id.as_str(), job)
    }

    pub fn put_receipt(&self, submission_id: &str, receipt: &Receipt) -> Result<()> {
        self.put(submission_id, receipt)
    }

    pub fn add_transmission(&self, transmission: &Transmission) -> Result<()> {
        self.execute(
            "INSERT INTO transmissions (doc) VALUES (?)",
            [Json(transmission)],
        )
    }
}

/// Spells the states that are `wanted` as a list for SQL's `IN`.
fn sql_list(wanted: fn(JobState) -> bool) -> String {
    let states = JobState::VARIANTS.iter().filter(|state| wanted(**state));
    let literals: Vec<_> = states.map(|state| format!("'{state}'")).collect();
    literals.join(", ")
}
