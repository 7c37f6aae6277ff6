//! Starting the work that is due. One cron tick compares the wall clock with the times in the
//! ledgers, because a repeating timer would not survive a laptop's sleep.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Error, RepoName, Result, Time,
    calls::{SetPaused, Target},
};
use tokio_cron_scheduler::{Job, JobScheduler};

use crate::{
    Daemon, github::Urgency, model::sync_record::SyncRecord, os::blocking, repos::Repo,
    state::DeferredSync,
};

const TICK: &str = "*/10 * * * * *";
/// A daemon that was started to answer one question should not begin by using the network.
const WARM_UP: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Schedule {
    /// Held during a tick, since the scheduler lets them overlap.
    ticking: tokio::sync::Mutex<()>,
    /// How syncs went for repositories that have no ledger to note it in.
    unregistered: Mutex<Vec<(RepoName, SyncRecord)>>,
}

impl Schedule {
    pub fn unstored_syncs(&self, repo: &Repo) -> Option<SyncRecord> {
        let unregistered = self.unregistered.lock();
        unregistered
            .iter()
            .find(|(name, _)| !repo.is_registered() && *name == repo.name)
            .map(|(_, record)| record.clone())
    }
}

pub async fn start(daemon: Arc<Daemon>) -> Result<JobScheduler> {
    let tick = Job::new_async(TICK, move |_, _| Box::pin(tick(Arc::clone(&daemon))))
        .map_err(Error::internal)?;
    let scheduler = JobScheduler::new().await.map_err(Error::internal)?;
    scheduler.add(tick).await.map_err(Error::internal)?;
    scheduler.start().await.map_err(Error::internal)?;
    Ok(scheduler)
}

async fn tick(daemon: Arc<Daemon>) {
    let Ok(_only_one) = daemon.schedule.ticking.try_lock() else {
        return;
    };
    if daemon.state.get().paused || Time::now() < daemon.warm_at() {
        return;
    }
    for DeferredSync { repo, since, at } in daemon.state.get().deferred_syncs {
        if at <= Time::now() {
            report(&repo, resume(&daemon, &repo, since).await);
        }
    }
    for name in daemon.config.current().config.followed_repos() {
        report(&name, sync_if_due(&daemon, &name).await);
    }
    if daemon.config.current().config.llm.mode != proto::vocabulary::LlmMode::Disabled {
        for name in daemon.known_repos().unwrap_or_default() {
            let repo = daemon.repo(Target::named(name.clone())).await;
            report(
                &name,
                repo.and_then(|repo| crate::distill::workers::start_if_due(&daemon.workers, repo)),
            );
        }
    }
}

fn report(name: &RepoName, outcome: Result<()>) {
    static LAST: Mutex<Vec<String>> = Mutex::new(Vec::new());
    // A store that cannot be opened fails in the same words every ten seconds.
    if let Err(line) = outcome.map_err(|error| format!("{name}: {error}"))
        && !LAST.lock().contains(&line)
    {
        tracing::warn!("{line}");
        LAST.lock().push(line);
    }
}

async fn resume(daemon: &Arc<Daemon>, name: &RepoName, since: Option<Time>) -> Result<()> {
    let repo = daemon.repo(Target::named(name.clone())).await?;
    if daemon.syncs.progress(&repo).is_none() {
        daemon.state.update(|state| {
            state
                .deferred_syncs
                .retain(|deferred| deferred.repo != *name)
        })?;
        daemon.syncs.start_in_background(daemon, &repo, since)?;
    }
    Ok(())
}

async fn sync_if_due(daemon: &Arc<Daemon>, name: &RepoName) -> Result<()> {
    let repo = daemon.repo(Target::named(name.clone())).await?;
    let is_due = daemon
        .next_sync(&repo, &repo.sync_record()?)
        .is_some_and(|due| due <= Time::now());
    if is_due
        && daemon
            .github
            .closed_until(name.host(), &Urgency::default())
            .await
            .is_none()
    {
        daemon.syncs.start_in_background(daemon, &repo, None)?;
    }
    Ok(())
}

pub async fn set_paused(daemon: Arc<Daemon>, _: Target, input: SetPaused) -> Result<SetPaused> {
    daemon.state.update(|state| state.paused = input.paused)?;
    if input.paused {
        daemon.syncs.stop_background();
        daemon.workers.stop_background();
    }
    tracing::info!(
        "background work is {}",
        if input.paused { "paused" } else { "resumed" }
    );
    Ok(input)
}

impl Daemon {
    fn warm_at(&self) -> Time {
        self.life.started_at.plus(WARM_UP)
    }

    /// When the daemon will next sync `repo` by itself, if ever.
    pub(crate) fn next_sync(&self, repo: &Repo, record: &SyncRecord) -> Option<Time> {
        let state = self.state.get();
        let deferred = state
            .deferred_syncs
            .into_iter()
            .find(|deferred| repo.names.contains(&deferred.repo));
        let is_followed = repo
            .config()
            .followed_repos()
            .iter()
            .any(|name| repo.names.contains(name));
        let interval = repo.config().sync.interval().filter(|_| is_followed);
        let scheduled =
            interval.map(|interval| record.due(interval).unwrap_or_else(|| self.warm_at()));
        deferred
            .map(|deferred| deferred.at)
            .or(scheduled)
            .filter(|_| !state.paused)
            .map(|due| due.max(self.warm_at()))
    }

    pub(crate) async fn note_sync_ending(&self, repo: Repo, error: Option<Error>) -> Result<()> {
        if repo.is_registered() {
            let note = move |change: &mut crate::store::Change| {
                change.update_singleton(|record: &mut SyncRecord| {
                    record.note_ending(error, &change.now)
                })
            };
            return blocking(move || repo.store.write(note)).await.map(drop);
        }
        let mut record = repo.sync_record()?;
        record.note_ending(error, &Time::now());
        let mut unregistered = self.schedule.unregistered.lock();
        unregistered.retain(|(name, _)| *name != repo.name);
        unregistered.push((repo.name, record));
        Ok(())
    }

    pub(crate) fn defer_sync(&self, name: &RepoName, since: Option<Time>, at: Time) {
        let noted = self.state.update(|state| {
            let earlier = state
                .deferred_syncs
                .extract_if(.., |deferred| deferred.repo == *name)
                .filter_map(|deferred| deferred.since);
            let since = earlier.chain(since).min();
            state.deferred_syncs.push(DeferredSync {
                repo: name.clone(),
                since,
                at,
            });
        });
        report(name, noted);
    }
}
