//! At most one sync a repository. It runs on without its caller, and later callers join it.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use proto::{
    Code, Error, RepoName, Result, Time,
    calls::{SyncProgress, SyncSummary},
    ids::RepoId,
};
use rk_core::model::sync_record::SyncRecord;
use tokio::{sync::watch, task::AbortHandle, time::Instant};

use super::{Report, Request, Syncer, run};
use crate::{
    adapters::{github::Urgency, os::blocking},
    repos::Repo,
};

#[derive(Default)]
pub struct RunningSyncs(Mutex<Vec<RunningSync>>);

#[derive(Clone)]
struct RunningSync {
    name: RepoName,
    /// This identifies a repository that was renamed since the sync began.
    id: RepoId,
    since: Option<Time>,
    urgency: Arc<Urgency>,
    report: watch::Receiver<Report>,
    task: AbortHandle,
}

impl RunningSync {
    fn is_over(&self) -> bool {
        self.report.borrow().ending.is_some() || self.task.is_finished()
    }

    fn is_of(&self, repo: &Repo) -> bool {
        self.name == repo.name || self.id == *repo.store.repo_id()
    }

    /// Whether this sync reads everything that one with `since` would.
    fn covers(&self, since: Option<&Time>) -> bool {
        match (&self.since, since) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(ours), Some(theirs)) => ours <= theirs,
        }
    }

    /// The report when the sync ends, or at `deadline` if that comes first.
    async fn wait(&mut self, deadline: Option<Instant>) -> Result<Report> {
        let ended = self.report.wait_for(|report| report.ending.is_some());
        let was_aborted = match deadline {
            Some(deadline) => matches!(tokio::time::timeout_at(deadline, ended).await, Ok(Err(_))),
            None => ended.await.is_err(),
        };
        if was_aborted {
            return Err(Error::internal("the sync ended early"));
        }
        Ok(self.report.borrow().clone())
    }
}

impl Syncer {
    /// Syncs for a caller who waits. After `timeout` they get what is done so far.
    pub(super) async fn sync_and_wait(
        self: &Arc<Self>,
        request: Request,
        timeout: Option<Duration>,
    ) -> Result<SyncSummary> {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        loop {
            let mut sync = self
                .join_or_start(request.clone(), Urgency::asked_for())
                .await?;
            sync.urgency.raise();
            let report = sync.wait(deadline).await?;
            let is_covered = sync.covers(request.since.as_ref());
            let Some(ending) = report.ending else {
                if !is_covered {
                    self.defer(request.repo.name, request.since, Time::now())
                        .await;
                }
                return Ok(SyncSummary {
                    in_progress: true,
                    ..report.summary
                });
            };
            if is_covered {
                ending?;
                return Ok(report.summary);
            }
            // The sync that we joined did not reach back far enough, so ours comes next.
        }
    }

    /// Starts a sync that nobody waits for, unless one of that repository runs.
    pub async fn start_in_background(self: &Arc<Self>, request: Request) -> Result<()> {
        self.join_or_start(request, Urgency::default()).await?;
        Ok(())
    }

    async fn join_or_start(
        self: &Arc<Self>,
        request: Request,
        urgency: Urgency,
    ) -> Result<RunningSync> {
        let repo = request.repo.clone();
        let record = blocking(move || repo.sync_record()).await?;

        let repo = &request.repo;
        let mut all = self.running.0.lock();
        all.retain(|sync| !sync.is_over());
        if let Some(sync) = all.iter().find(|sync| sync.is_of(repo)) {
            return Ok(sync.clone());
        }
        if urgency.is_asked_for() {
            check_since(request.since.as_ref(), &record)?;
        }
        let mut first_report = Report::default();
        first_report.summary.next_cursor = record.cursor(repo.store.repo_id());
        let (sender, report) = watch::channel(first_report);
        let urgency = Arc::new(urgency);
        let run = run::run(
            Arc::clone(self),
            request.clone(),
            Arc::clone(&urgency),
            sender,
        );
        let sync = RunningSync {
            name: repo.name.clone(),
            id: repo.store.repo_id().clone(),
            since: request.since.clone(),
            urgency,
            report,
            task: tokio::spawn(run).abort_handle(),
        };
        all.push(sync.clone());
        Ok(sync)
    }

    /// How far the sync of `repo` has come, if one runs.
    pub fn progress(&self, repo: &Repo) -> Option<SyncProgress> {
        let all = self.running.0.lock();
        let sync = all
            .iter()
            .find(|sync| !sync.is_over() && sync.is_of(repo))?;
        Some(sync.report.borrow().progress.clone())
    }

    pub fn any_running(&self) -> bool {
        self.running.0.lock().iter().any(|sync| !sync.is_over())
    }

    /// Stops the syncs that nobody waits for. What they had not read stays queued.
    pub fn stop_background(&self) {
        for sync in self.running.0.lock().iter() {
            if !sync.urgency.is_asked_for() {
                sync.task.abort();
                self.ended_count.fetch_add(1, Relaxed);
            }
        }
    }

    /// Stops the syncs of the repositories with these names.
    pub fn stop(&self, names: &[RepoName]) {
        for sync in self.running.0.lock().iter() {
            if names.contains(&sync.name) {
                sync.task.abort();
                self.ended_count.fetch_add(1, Relaxed);
            }
        }
    }
}

/// Starting after the checkpoint would leave a gap that no later sync fills.
fn check_since(since: Option<&Time>, record: &SyncRecord) -> Result<()> {
    if let Some(since) = since
        && let Some(checkpoint) = &record.checkpoint
        && *since >= checkpoint.last_updated_at
    {
        let checkpoint = &checkpoint.last_updated_at;
        return Err(Code::SyncSinceBeyondCheckpoint
            .because(format!(
                "{since} is not before the checkpoint, {checkpoint}"
            ))
            .hint("Leave `since` out, or give an earlier time."));
    }
    Ok(())
}
