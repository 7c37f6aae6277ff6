//! Keeping a repository's review threads current.
//!
//! `running` keeps to one sync a repository, `run` has the phases of that sync, `queue` holds
//! what is still to be read, and `ingest` stores each pull request that was read.

mod ingest;
mod queue;
mod run;
mod running;
mod window;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use proto::{
    Code, RepoName, Result, Time,
    calls::{
        GetSyncProgress, IngestPr, Ingested, RunIngest, RunSync, SyncProgress, SyncRepo,
        SyncSummary, Target,
    },
};

use self::running::RunningSyncs;
use super::{Distiller, Priority};
use crate::{
    adapters::{
        github::{Reader, Urgency},
        os::blocking,
    },
    repos::{Repo, Repos},
};

/// Agents give up on a call after a minute, and the shim may have spent some of it on starting us.
const AGENT_TIMEOUT: Duration = Duration::from_secs(42);

/// Starts syncs and keeps track of those that run.
pub struct Syncer {
    repos: Arc<Repos>,
    distiller: Arc<Distiller>,
    running: RunningSyncs,
    ended_count: AtomicU64,
}

/// What to sync.
#[derive(Clone)]
pub struct Request {
    pub repo: Repo,
    /// The name that the repository was asked for by, which may be a former one.
    pub asked: RepoName,
    /// Pull requests updated after this are read even if an earlier sync has passed them.
    pub since: Option<Time>,
}

/// How far a sync has come.
#[derive(Debug, Clone, Default)]
struct Report {
    summary: SyncSummary,
    progress: SyncProgress,
    /// `None` while it runs.
    ending: Option<Result<()>>,
}

impl Syncer {
    pub fn new(repos: Arc<Repos>, distiller: Arc<Distiller>) -> Self {
        Self {
            repos,
            distiller,
            running: RunningSyncs::default(),
            ended_count: AtomicU64::new(0),
        }
    }

    /// Finds the repository that `target` means.
    pub async fn request(&self, target: Target, since: Option<Time>) -> Result<Request> {
        let named = target.repo.clone();
        let repo = self.repos.find(target).await?;
        repo.name.require_github()?;
        Ok(Request {
            asked: named.unwrap_or_else(|| repo.name.clone()),
            repo,
            since,
        })
    }

    /// Until when a background sync of a repository on `host` would have to wait.
    pub fn limited_until(&self, host: &str) -> Option<Time> {
        self.repos.github.limited_until(host, &Urgency::default())
    }

    /// How many syncs have ended or been stopped.
    pub fn ended_count(&self) -> u64 {
        self.ended_count.load(Relaxed)
    }

    /// Leaves a sync for the scheduler to start at the time `at`.
    async fn defer(&self, name: RepoName, since: Option<Time>, at: Time) {
        let saved = self
            .repos
            .state
            .update_async(|state| state.defer_sync(name, since, at));
        if let Err(error) = saved.await {
            tracing::warn!("{error}");
        }
    }
}

pub async fn sync_repo(
    syncer: Arc<Syncer>,
    target: Target,
    input: SyncRepo,
) -> Result<SyncSummary> {
    let request = syncer.request(target, input.since).await?;
    syncer.sync_and_wait(request, Some(AGENT_TIMEOUT)).await
}

pub async fn run_sync(syncer: Arc<Syncer>, target: Target, input: RunSync) -> Result<SyncSummary> {
    let request = syncer.request(target, input.since).await?;
    let timeout = if input.wait {
        None
    } else {
        Some(Duration::ZERO)
    };
    syncer.sync_and_wait(request, timeout).await
}

pub async fn progress(
    syncer: Arc<Syncer>,
    target: Target,
    _: GetSyncProgress,
) -> Result<Option<SyncProgress>> {
    let repo = syncer.repos.find(target).await?;
    Ok(syncer.progress(&repo))
}

/// Reads and stores one pull request, outside any sync.
pub async fn ingest_pr(syncer: Arc<Syncer>, target: Target, input: IngestPr) -> Result<Ingested> {
    ingest(&syncer, target, input, Priority::Agent).await
}

pub async fn run_ingest(syncer: Arc<Syncer>, target: Target, input: RunIngest) -> Result<Ingested> {
    ingest(&syncer, target, input.0, Priority::Foreground).await
}

async fn ingest(
    syncer: &Syncer,
    target: Target,
    input: IngestPr,
    priority: Priority,
) -> Result<Ingested> {
    let number = input.pr_number.get();
    let Request { repo, asked, .. } = syncer.request(target, None).await?;
    let urgency = Urgency::asked_for();
    let reader = Reader::new(&syncer.repos.github, repo.name.host(), &urgency);
    let repo = syncer.repos.identify(repo, &asked, &reader).await?;
    let found = reader
        .find_pull_request(repo.store.repo_id(), &repo.name, number)
        .await?;
    syncer
        .repos
        .record_name(&repo, found.name_with_owner)
        .await?;
    let Some(fetched) = reader.read(&[found.pull_request.id]).await?.pop() else {
        return Err(Code::GithubResponseInvalid.because("GitHub returned no pull request"));
    };
    let fetched = fetched?;
    let store = Arc::clone(&repo.store);
    let config = Arc::clone(&repo.settings.config);
    let ingested =
        blocking(move || store.write(|change| ingest::store(change, &config, fetched))).await?;
    syncer
        .distiller
        .distill_ingested(repo, number, ingested, priority)
        .await
}
