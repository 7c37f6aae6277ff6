//! At most one sync a repository. It runs on without its caller, and later callers join it.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Code, Error, RepoName, Result, Time,
    calls::{SyncProgress, SyncSummary},
};
use tokio::{sync::watch, task::AbortHandle, time::Instant};

use super::run;
use crate::{Daemon, github::Urgency, model::sync_record::SyncRecord, repos::Repo};

#[derive(Debug, Clone, Default)]
pub struct Report {
    pub summary: SyncSummary,
    pub progress: SyncProgress,
    pub ending: Option<Result<()>>,
}

#[derive(Clone)]
struct Running {
    name: RepoName,
    /// Tells a repository that was renamed since the sync began.
    id: Option<proto::ids::RepoId>,
    since: Option<Time>,
    urgency: Arc<Urgency>,
    report: watch::Receiver<Report>,
    task: AbortHandle,
}

#[derive(Default)]
pub struct Syncs {
    running: Mutex<Vec<Running>>,
}

impl Running {
    fn is_over(&self) -> bool {
        self.report.borrow().ending.is_some() || self.task.is_finished()
    }

    fn is_of(&self, repo: &Repo) -> bool {
        !self.is_over()
            && (self.name == repo.name || self.id.as_ref() == Some(repo.store.repo_id()))
    }
}

impl Syncs {
    /// Syncs for somebody who waits, for `patience` at most; then they get what is done so far.
    pub async fn ask(
        &self,
        daemon: &Arc<Daemon>,
        repo: &Repo,
        since: Option<Time>,
        patience: Option<Duration>,
    ) -> Result<SyncSummary> {
        let deadline = patience.map(|patience| Instant::now() + patience);
        loop {
            let mut running =
                self.join_or_start(daemon, repo, since.clone(), Urgency::asked_for())?;
            running.urgency.raise();
            let ended = running.report.wait_for(|report| report.ending.is_some());
            let was_cut_short = match deadline {
                Some(deadline) => tokio::time::timeout_at(deadline, ended)
                    .await
                    .is_ok_and(|ended| ended.is_err()),
                None => ended.await.is_err(),
            };
            let Report {
                summary, ending, ..
            } = running.report.borrow().clone();
            let covers_ours = since.is_none()
                || running
                    .since
                    .as_ref()
                    .is_some_and(|theirs| Some(theirs) <= since.as_ref());
            match ending {
                None if was_cut_short => return Err(Error::internal("the sync ended early")),
                None if covers_ours => {
                    return Ok(SyncSummary {
                        in_progress: true,
                        ..summary
                    });
                }
                None => {
                    daemon.defer_sync(&repo.name, since, Time::now());
                    return Ok(SyncSummary {
                        in_progress: true,
                        ..summary
                    });
                }
                Some(ending) if covers_ours => return ending.map(|()| summary),
                Some(_) => {}
            }
        }
    }

    pub fn start_in_background(
        &self,
        daemon: &Arc<Daemon>,
        repo: &Repo,
        since: Option<Time>,
    ) -> Result<()> {
        self.join_or_start(daemon, repo, since, Urgency::default())
            .map(drop)
    }

    fn join_or_start(
        &self,
        daemon: &Arc<Daemon>,
        repo: &Repo,
        since: Option<Time>,
        urgency: Urgency,
    ) -> Result<Running> {
        let mut all = self.running.lock();
        all.retain(|running| !running.is_over());
        if let Some(running) = all.iter().find(|running| running.is_of(repo)) {
            return Ok(running.clone());
        }
        let record: SyncRecord = repo.store.read(|ledger| ledger.singleton())?;
        if urgency.is_asked_for() {
            check_since(since.as_ref(), &record)?;
        }
        let summary = SyncSummary {
            next_cursor: record.cursor(repo.store.repo_id()),
            ..SyncSummary::default()
        };
        let (sender, report) = watch::channel(Report {
            summary,
            ..Report::default()
        });
        let urgency = Arc::new(urgency);
        let task = tokio::spawn(run::run(
            Arc::clone(daemon),
            repo.clone(),
            since.clone(),
            Arc::clone(&urgency),
            sender,
        ));
        let running = Running {
            name: repo.name.clone(),
            id: repo.is_registered().then(|| repo.store.repo_id().clone()),
            since,
            urgency,
            report,
            task: task.abort_handle(),
        };
        all.push(running.clone());
        Ok(running)
    }

    pub fn progress(&self, repo: &Repo) -> Option<SyncProgress> {
        self.running
            .lock()
            .iter()
            .find(|running| running.is_of(repo))
            .map(|running| running.report.borrow().progress.clone())
    }

    pub fn any_running(&self) -> bool {
        self.running.lock().iter().any(|running| !running.is_over())
    }

    /// What they had not read stays queued.
    pub fn stop_background(&self) {
        self.running
            .lock()
            .iter()
            .filter(|running| !running.urgency.is_asked_for())
            .for_each(|running| running.task.abort());
    }

    pub fn stop(&self, names: &[RepoName]) {
        self.running
            .lock()
            .iter()
            .filter(|running| names.contains(&running.name))
            .for_each(|running| running.task.abort());
    }
}

/// Starting after the checkpoint would leave a gap that no later sync fills.
fn check_since(since: Option<&Time>, record: &SyncRecord) -> Result<()> {
    match (since, &record.checkpoint) {
        (Some(since), Some(checkpoint))
            if since.millis() >= checkpoint.last_updated_at.millis() =>
        {
            Err(Code::SyncSinceBeyondCheckpoint
                .because(format!(
                    "{since} is not before the checkpoint, {}",
                    checkpoint.last_updated_at
                ))
                .hint("Leave `since` out, or give an earlier time."))
        }
        _ => Ok(()),
    }
}
