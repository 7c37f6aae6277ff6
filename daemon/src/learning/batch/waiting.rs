//! The jobs that wait for a survey, in its order.

use std::{
    collections::{BTreeSet, VecDeque},
    ops::ControlFlow,
};

use proto::{Result, ids::JobId};
use rk_core::model::job::Job;

use super::{Planner, Selection};
use crate::store::ledger::{JobFilter, PlacedJob};

/// So many jobs are read and sorted at a time, so that a batch costs the same in any history.
const WINDOW: usize = 2_000;

pub struct Waiting {
    window: VecDeque<Job>,
    filter: JobFilter,
    /// How many of the filter's jobs have been read, and how many have not.
    earlier: usize,
    later: usize,
    heeds_backoff: bool,
}

impl Waiting {
    pub fn read(planner: &Planner, selection: &Selection) -> Result<Self> {
        let mut filter = JobFilter {
            only: selection.jobs.clone(),
            ..JobFilter::default()
        };
        if let Some(number) = selection.pr_number {
            let mut jobs = BTreeSet::new();
            for thread in planner.ledger.threads_of(number)? {
                jobs.extend(planner.ledger.latest_job(&thread.id)?.map(|job| job.id));
            }
            filter = filter.within(jobs);
        }
        Self::new(planner, filter, selection.heeds_backoff)
    }

    fn new(planner: &Planner, filter: JobFilter, heeds_backoff: bool) -> Result<Self> {
        Ok(Self {
            window: VecDeque::new(),
            earlier: 0,
            later: planner.ledger.count_unfinished_jobs(&filter)?,
            filter,
            heeds_backoff,
        })
    }

    /// Takes these jobs out, before any is looked at.
    pub fn split_off(&mut self, planner: &Planner, ids: BTreeSet<JobId>) -> Result<Self> {
        let taken = Self::new(planner, self.filter.within(ids.clone()), self.heeds_backoff)?;
        self.filter.except = ids;
        self.later -= taken.later;
        Ok(taken)
    }

    pub fn count(&self) -> usize {
        self.window.len() + self.later
    }

    /// Whether more conventions may still be found.
    pub fn has_unread(&self) -> bool {
        self.later > 0 || self.window.iter().any(|job| !job.is_left_over)
    }

    pub fn take(&mut self, planner: &Planner) -> Result<Option<Job>> {
        if self.window.is_empty() && self.later > 0 {
            self.fill_window(planner)?;
        }
        Ok(self.window.pop_front())
    }

    pub fn put_back(&mut self, job: Job) {
        self.window.push_front(job);
    }

    fn fill_window(&mut self, planner: &Planner) -> Result<()> {
        let is_ready = |PlacedJob { job, .. }: &PlacedJob| {
            job.is_free(&planner.now) && !(self.heeds_backoff && job.is_backing_off(&planner.now))
        };
        let mut jobs = Vec::new();
        let mut read = 0;
        planner
            .ledger
            .scan_unfinished_jobs(&self.filter, self.earlier, |job| {
                read += 1;
                jobs.extend(job.filter(is_ready));
                if jobs.len() < WINDOW {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            })?;
        self.earlier += read;
        self.later -= read;
        jobs.sort_by_cached_key(order);
        self.window = jobs.into_iter().map(|placed| placed.job).collect();
        Ok(())
    }
}

/// Threads on the same kind of file and in the same folder stand together, because that is where
/// requests repeat. Review summaries and second looks come when those conventions are known.
fn order(placed: &PlacedJob) -> impl Ord + use<> {
    let text = placed.path.as_deref().unwrap_or_default();
    let top_folder = text.split('/').next().map(str::to_owned);
    let extension = text.rsplit('.').next().map(str::to_owned);
    let stage = (placed.job.is_left_over, placed.path.is_none());
    (
        stage,
        top_folder,
        extension,
        placed.path.clone(),
        placed.pr_number,
    )
}
