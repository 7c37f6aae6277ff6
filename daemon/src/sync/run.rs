//! One sync, in four phases:
//!
//! 1. Identify the repository with GitHub, if it is new or was asked for by a former name.
//! 2. List its pull requests, newest first, and queue those in the [`Window`] in the ledger.
//! 3. Queue the live pull requests that are due for a recheck.
//! 4. Read the queue, oldest first, and store each batch in one write.
//!
//! The checkpoint moves only in the last phase, when everything before it is stored or queued, so a
//! run can die at any point and the next one picks up the rest.

use std::{sync::Arc, time::Duration};

use proto::{
    Code, Error, RepoName, Result, Time,
    calls::{SyncFailure, SyncSummary},
};
use tokio::sync::watch;

use super::{
    Report, Request, Syncer, ingest,
    window::{Verdict, Window},
};
use crate::{
    github::{Read, Reader, Urgency, wire::Listed},
    model::{
        sync_record::{Queued, SyncRecord},
        thread::StoredPullRequest,
    },
    os::blocking,
    repos::Repo,
    store::Change,
};

/// Resolving a thread moves no timestamp, so pull requests that are still alive are read on a timer.
const RECHECK_EVERY: Duration = Duration::from_hours(6);
const RECENTLY_CLOSED: Duration = Duration::from_hours(14 * 24);
const MAX_RECHECKS: u32 = 250;
/// So many failures in a row are GitHub's, not those of the pull requests.
const OUTAGE: u32 = 3;
/// A listed pull request that is not found in this many further syncs is given up.
const PRESUMED_GONE: u32 = 3;

/// Runs one sync to its end, and records how it went.
pub async fn run(
    syncer: Arc<Syncer>,
    request: Request,
    urgency: Arc<Urgency>,
    report: watch::Sender<Report>,
) {
    let mut run = Run {
        syncer: &syncer,
        reader: Reader::new(&syncer.github, request.repo.name.host(), &urgency),
        repo: request.repo,
        urgency: &urgency,
        report: &report,
    };
    let ending = run.sync(&request.asked, request.since.as_ref()).await;

    let name = &run.repo.name;
    let summary = report.borrow().summary.clone();
    let error = ending.clone().err().or_else(|| summary.partial_failure());
    match &error {
        None => tracing::info!("{name}: synced {} pull requests", summary.discovered),
        Some(error) => tracing::warn!("{name}: {error}"),
    }
    if let Some(error) = &error
        && error.code == Code::GithubRateLimited
    {
        let until = syncer
            .github
            .limited_until(name.host(), &Urgency::default());
        let at = until.unwrap_or_else(Time::now);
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
}

struct Run<'a> {
    syncer: &'a Syncer,
    repo: Repo,
    reader: Reader<'a>,
    urgency: &'a Urgency,
    report: &'a watch::Sender<Report>,
}

impl Run<'_> {
    async fn sync(&mut self, asked: &RepoName, since: Option<&Time>) -> Result<()> {
        let registrar = &self.syncer.registrar;
        self.repo = registrar
            .identify(self.repo.clone(), asked, &mut self.reader)
            .await?;
        self.list(since).await?;
        self.queue_rechecks().await?;
        self.read_queue().await
    }

    async fn list(&mut self, since: Option<&Time>) -> Result<()> {
        let (since, is_asked_for) = (since.cloned(), self.urgency.is_asked_for());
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
                    .registrar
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
                    queue_if_wanted(change, &window, listed)?;
                }
                Ok(())
            })
            .await?;
            if !goes_on {
                return self
                    .write(|change| {
                        change.update_singleton(|record: &mut SyncRecord| {
                            record.unlisted_since = None
                        })
                    })
                    .await
                    .map(drop);
            }
            if page.page_info.end_cursor.is_none() || page.page_info.end_cursor == after {
                return Err(Code::GithubResponseInvalid
                    .because("GitHub's list of pull requests does not advance"));
            }
            after = page.page_info.end_cursor;
        }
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
                    if stored.read_at <= due || (spare > 0 && stored.is_small) {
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

    async fn read_queue(&mut self) -> Result<()> {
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
                    // One that failed before is no news, and must not keep those behind it waiting for ever.
                    Err(error)
                        if matches!(error.code, Code::GithubUnavailable | Code::GhTimeout)
                            && queued.failures == 0 =>
                    {
                        failures_in_a_row += 1;
                        outage = (failures_in_a_row >= OUTAGE).then(|| error.clone());
                    }
                    Err(_) => {}
                }
            }
            let count = outcomes.len() as u32;
            let mut summary = self.report.borrow().summary.clone();
            let config = self.syncer.config.current().config;
            let summary = self
                .write(move |change| {
                    for (queued, outcome) in outcomes {
                        settle(change, &config, queued, outcome, &mut summary)?;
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
            if let Some(error) = outage {
                return Err(error);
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

fn settle(
    change: &mut Change,
    config: &crate::model::config::Config,
    queued: Queued,
    outcome: Result<Read, Error>,
    summary: &mut SyncSummary,
) -> Result<()> {
    match outcome {
        Ok(read) => {
            let ingested = ingest::store(change, config, read)?;
            let changed = ingested.new_threads
                + ingested.changed_threads
                + ingested.removed_threads
                + ingested.jobs_created
                > 0;
            if changed || !queued.is_recheck {
                summary.discovered += 1;
                summary.ingested += u32::from(changed);
                summary.unchanged += u32::from(!changed);
                summary.jobs_created += ingested.jobs_created;
            }
            if queued.was_listed() {
                change.update_singleton(|record: &mut SyncRecord| {
                    record.advance(&queued, &change.now)
                })?;
            }
        }
        // Gone, or hidden from this account. That proves no deletion, so its threads stay.
        Err(error)
            if error.code == Code::PullRequestNotFound
                && (queued.is_recheck || queued.failures >= PRESUMED_GONE) =>
        {
            if let Some(stored) = change.pull_request(queued.number)? {
                change.put_pull_request(&StoredPullRequest {
                    read_at: change.now.clone(),
                    is_small: false,
                    ..stored
                })?;
            }
        }
        Err(error) => {
            summary.discovered += 1;
            summary.failed += 1;
            summary.failures.push(SyncFailure {
                pr_number: queued.number,
                message: format!("{}: {}", error.code, error.message),
            });
            return change.enqueue(&Queued {
                is_recheck: false,
                failures: queued.failures + 1,
                ..queued
            });
        }
    }
    change.dequeue(queued.number)
}

fn queue_if_wanted(change: &Change, window: &Window, listed: Listed) -> Result<()> {
    let is_recheck = match window.verdict(&listed.updated_at, listed.number) {
        Verdict::Skip => return Ok(()),
        Verdict::Read => false,
        Verdict::ReadIfChanged => match change.pull_request(listed.number)? {
            Some(stored) if is_current(&stored, &listed.updated_at) => return Ok(()),
            stored => stored.is_some(),
        },
    };
    let earlier = change.queued(listed.number)?;
    change.enqueue(&Queued {
        id: listed.id,
        number: listed.number,
        updated_at: listed.updated_at,
        is_recheck,
        failures: earlier.map_or(0, |earlier| earlier.failures),
    })
}

/// GitHub's times have whole seconds, so a read within the second of an update may have missed the next one.
fn is_current(stored: &StoredPullRequest, updated_at: &Time) -> bool {
    stored.pull_request.updated_at.as_ref() == Some(updated_at)
        && stored.read_at.millis() >= updated_at.millis() + 1000
}
