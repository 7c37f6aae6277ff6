//! The jobs that wait for a survey, in its order.

use std::collections::{HashSet, VecDeque};

use proto::{Result, ids::JobId};
use rk_core::model::job::Job;

use super::{Planner, Selection};

/// So many jobs are read and sorted at a time, so that a batch costs the same in any history.
const WINDOW: usize = 2_000;

pub struct Waiting {
    window: VecDeque<Job>,
    later: VecDeque<JobId>,
    heeds_backoff: bool,
}

impl Waiting {
    pub fn read(planner: &Planner, selection: &Selection) -> Result<Self> {
        let mut jobs = planner.ledger.unfinished_job_ids()?;
        if let Some(named) = &selection.jobs {
            jobs.retain(|(id, _)| named.contains(id));
        }
        if let Some(number) = selection.pr_number {
            let threads = planner.ledger.threads_of(number)?;
            jobs.retain(|(_, id)| threads.iter().any(|thread| thread.id == *id));
        }
        Ok(Self {
            window: VecDeque::new(),
            later: jobs.into_iter().map(|(id, _)| id).collect(),
            heeds_backoff: selection.heeds_backoff,
        })
    }

    /// Takes these jobs out, before any is looked at.
    pub fn split_off(&mut self, ids: &HashSet<JobId>) -> Self {
        let (taken, others) = self.later.drain(..).partition(|id| ids.contains(id));
        self.later = others;
        Self {
            window: VecDeque::new(),
            later: taken,
            heeds_backoff: self.heeds_backoff,
        }
    }

    pub fn count(&self) -> usize {
        self.window.len() + self.later.len()
    }

    /// Whether more conventions may still be found.
    pub fn has_unread(&self) -> bool {
        !self.later.is_empty() || self.window.iter().any(|job| !job.is_left_over)
    }

    pub fn take(&mut self, planner: &Planner) -> Result<Option<Job>> {
        if self.window.is_empty() {
            self.fill_window(planner)?;
        }
        Ok(self.window.pop_front())
    }

    pub fn put_back(&mut self, job: Job) {
        self.window.push_front(job);
    }

    fn fill_window(&mut self, planner: &Planner) -> Result<()> {
        let mut jobs = Vec::new();
        while jobs.len() < WINDOW
            && let Some(id) = self.later.pop_front()
        {
            let Some(job) = planner.ledger.readable_job(&id)? else {
                continue;
            };
            let is_pausing = self.heeds_backoff && job.is_backing_off(&planner.now);
            if job.is_free(&planner.now) && !is_pausing {
                let thread = planner.ledger.thread(&job.thread_id)?;
                let (path, number) = thread.map_or((None, 0), |it| (it.path, it.pr_number));
                jobs.push((order(&job, path, number), job));
            }
        }
        jobs.sort_by(|a, b| a.0.cmp(&b.0));
        self.window = jobs.into_iter().map(|(_, job)| job).collect();
        Ok(())
    }
}

/// Threads on the same kind of file and in the same folder stand together, because that is where
/// requests repeat. Review summaries and second looks come when those conventions are known.
fn order(job: &Job, path: Option<String>, pr_number: u32) -> impl Ord + use<> {
    let text = path.as_deref().unwrap_or_default();
    let top_folder = text.split('/').next().map(str::to_owned);
    let extension = text.rsplit('.').next().map(str::to_owned);
    let stage = (job.is_left_over, path.is_none());
    (stage, top_folder, extension, path, pr_number)
}
