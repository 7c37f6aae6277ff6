//! One sync, in four phases:
//!
//! 1. Identify the repository with GitHub, if it is new or was asked for by a former name.
//! 2. List its pull requests, newest first, and queue those in the [`Window`] in the ledger.
//! 3. Queue the live pull requests that are due for a recheck.
//! 4. Read the queue, oldest first, and store each batch in one write.
//!
//! The checkpoint moves only in the last phase, when everything before it is stored or queued, so a
//! run can die at any point and the next one picks up the rest.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use proto::{Code, Error, RepoName, Result, Time, calls::SyncSummary};
use rk_core::model::sync_record::{Queued, SyncRecord};
use tokio::sync::watch;

use super::{Report, Request, Syncer, queue, window::Window};
use crate::{
    adapters::{
        github::{Cause, Failure, Reader, Urgency},
        os::blocking,
    },
    repos::Repo,
    store::Change,
};

/// Resolving a thread moves no timestamp, so pull requests that are still alive are read on a
/// timer.
const RECHECK_EVERY: Duration = Duration::from_hours(6);
const RECENTLY_CLOSED: Duration = Duration::from_hours(14 * 24);
const MAX_RECHECKS: u32 = 250;
/// When this many pull requests fail in a row, GitHub is taken to be down and the sync ends.
const MAX_FAILURES_IN_A_ROW: u32 = 3;

/// Runs one sync to its end, and records how it went.
pub async fn run(
    syncer: Arc<Syncer>,
    request: Request,
    urgency: Arc<Urgency>,
    report: watch::Sender<Report>,
) {
    let mut run = Run {
        syncer: &syncer,
        reader: Reader::new(&syncer.repos.github, request.repo.name.host(), &urgency),
        repo: request.repo,
        urgency: &urgency,
        report: &report,
    };
    let ending = run.sync(&request.asked, request.since.as_ref()).await;
    let is_rate_limited = matches!(
        &ending,
        Err(Failure {
            cause: Cause::RateLimited(_),
            ..
        })
    );
    let ending = ending.map_err(Error::from);

    let name = &run.repo.name;
    let summary = report.borrow().summary.clone();
    let error = ending.clone().err().or_else(|| summary.partial_failure());
    match &error {
        None => tracing::info!("{name}: synced {} pull requests", summary.discovered),
        Some(error) => tracing::warn!("{name}: {error}"),
    }
    if is_rate_limited {
        let at = syncer.limited_until(name.host()).unwrap_or_else(Time::now);
        syncer.defer(name.clone(), request.since, at).await;
    }
    let recorded = run
        .write(move |change| {
            change.update_singleton(|record: &mut SyncRecord| {
                record.note_ending(error, &change.now)
            })?;
            Ok(())
        })
        .await;
    report.send_modify(|report| report.ending = Some(ending.and(recorded)));
    syncer.ended_count.fetch_add(1, Relaxed);
}

struct Run<'a> {
    syncer: &'a Syncer,
    repo: Repo,
    reader: Reader<'a>,
    urgency: &'a Urgency,
    report: &'a watch::Sender<Report>,
}

impl Run<'_> {
    async fn sync(&mut self, asked: &RepoName, since: Option<&Time>) -> Result<(), Failure> {
        let repos = &self.syncer.repos;
        self.repo = repos
            .identify(self.repo.clone(), asked, &self.reader)
            .await?;
        self.list(since).await?;
        self.queue_rechecks().await?;
        self.read_queue().await
    }

    async fn list(&mut self, since: Option<&Time>) -> Result<(), Failure> {
        let since = since.cloned();
        let is_asked_for = self.urgency.is_asked_for();
        let window = self
            .write(move |change| {
                let mut record: SyncRecord = change.singleton()?;
                let window = Window::open(&mut record, since, is_asked_for);
                change.update_singleton(|stored: &mut SyncRecord| *stored = record)?;
                Ok(window)
            })
            .await?;
        let mut after = None;
        loop {
            let listing = self
                .reader
                .list(self.repo.store.repo_id(), &self.repo.name, after.as_deref())
                .await?;
            if after.is_none() {
                self.syncer
                    .repos
                    .record_name(&self.repo, listing.name_with_owner)
                    .await?;
            }
            let page = listing.pull_requests;
            let goes_on = page.page_info.has_next_page
                && page
                    .nodes
                    .last()
                    .is_none_or(|last| window.reaches(&last.updated_at));
            self.report
                .send_modify(|report| report.progress.listed += page.nodes.len() as u32);
            self.write(move |change| {
                for listed in page.nodes {
                    queue::add_if_wanted(change, &window, listed)?;
                }
                Ok(())
            })
            .await?;
            if !goes_on {
                break;
            }
            if page.page_info.end_cursor.is_none() || page.page_info.end_cursor == after {
                return Err(Code::GithubResponseInvalid
                    .because("GitHub's list of pull requests does not advance")
                    .into());
            }
            after = page.page_info.end_cursor;
        }
        self.write(|change| {
            change.update_singleton(|record: &mut SyncRecord| record.unlisted_since = None)?;
            Ok(())
        })
        .await?;
        Ok(())
    }

    async fn queue_rechecks(&mut self) -> Result<()> {
        // Somebody who asks expects fresh data, and one request's worth is nearly free.
        let mut spare = if self.urgency.is_asked_for() {
            self.reader.batch_size()
        } else {
            0
        };
        let to_read = self
            .write(move |change| {
                let due = change.now.minus(RECHECK_EVERY);
                for stored in
                    change.live_pull_requests(&change.now.minus(RECENTLY_CLOSED), MAX_RECHECKS)?
                {
                    // A time in the future was stored while the clock was ahead.
                    let is_due = stored.read_at <= due || stored.read_at > change.now;
                    if is_due || (spare > 0 && stored.is_small) {
                        spare = spare.saturating_sub(1);
                        let pull_request = stored.pull_request;
                        change.enqueue(&Queued::unlisted(pull_request.id, pull_request.number))?;
                    }
                }
                change.queue_length()
            })
            .await?;
        self.report
            .send_modify(|report| report.progress.to_read = Some(to_read as u32));
        Ok(())
    }

    async fn read_queue(&mut self) -> Result<(), Failure> {
        let mut position = (i64::MIN, 0);
        let mut failures_in_a_row = 0;
        loop {
            let size = self.reader.batch_size();
            let store = Arc::clone(&self.repo.store);
            let batch =
                blocking(move || store.read(|ledger| ledger.queued_after(position, size))).await?;
            let ids: Vec<_> = batch.iter().map(|queued| queued.id.clone()).collect();
            let outcomes: Vec<_> = batch
                .into_iter()
                .zip(self.reader.read(&ids).await?)
                .collect();
            let Some((last, _)) = outcomes.last() else {
                return Ok(());
            };
            position = last.position();

            let mut outage = None;
            for (queued, outcome) in &outcomes {
                match outcome {
                    Ok(_) => failures_in_a_row = 0,
                    // One that failed before says nothing about GitHub, and must not keep those
                    // behind it waiting for ever.
                    Err(failure) if failure.cause.is_outage() && queued.failures == 0 => {
                        failures_in_a_row += 1;
                        outage =
                            (failures_in_a_row >= MAX_FAILURES_IN_A_ROW).then(|| failure.clone());
                    }
                    Err(_) => {}
                }
            }
            let count = outcomes.len() as u32;
            let mut summary = self.report.borrow().summary.clone();
            let config = self.syncer.repos.settings().config;
            let summary = self
                .write(move |change| {
                    for (queued, outcome) in outcomes {
                        queue::finish(change, &config, queued, outcome, &mut summary)?;
                    }
                    Ok(SyncSummary {
                        next_cursor: change.singleton::<SyncRecord>()?.cursor(change.repo_id),
                        ..summary
                    })
                })
                .await?;
            self.report.send_modify(|report| {
                report.summary = summary;
                report.progress.read += count;
            });
            if let Some(failure) = outage {
                return Err(failure);
            }
        }
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Change) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.repo.store);
        blocking(move || store.write(work)).await
    }
}
