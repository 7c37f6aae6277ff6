//! Keeping a repository's review threads current.

mod ingest;
mod run;
mod running;

use std::{sync::Arc, time::Duration};

use proto::{
    Code, Result,
    calls::{
        GetSyncProgress, IngestPr, Ingested, RunSync, SyncProgress, SyncRepo, SyncSummary, Target,
    },
};

pub use self::running::Syncs;
use crate::{
    Daemon,
    github::{Reader, Urgency},
    os::blocking,
    repos::Repo,
};

/// Agents give up on a call after a minute, and the shim may have spent some of it on starting us.
const AGENT_PATIENCE: Duration = Duration::from_secs(42);

pub async fn sync_repo(
    daemon: Arc<Daemon>,
    target: Target,
    input: SyncRepo,
) -> Result<SyncSummary> {
    let repo = daemon.repo(target).await?;
    daemon
        .syncs
        .ask(&daemon, &repo, input.since, Some(AGENT_PATIENCE))
        .await
}

pub async fn run_sync(daemon: Arc<Daemon>, target: Target, input: RunSync) -> Result<SyncSummary> {
    let repo = daemon.repo(target).await?;
    daemon
        .syncs
        .ask(
            &daemon,
            &repo,
            input.since,
            (!input.wait).then_some(Duration::ZERO),
        )
        .await
}

pub async fn progress(
    daemon: Arc<Daemon>,
    target: Target,
    _: GetSyncProgress,
) -> Result<Option<SyncProgress>> {
    Ok(daemon.syncs.progress(&daemon.repo(target).await?))
}

pub async fn ingest_pr(daemon: Arc<Daemon>, target: Target, input: IngestPr) -> Result<Ingested> {
    let repo = daemon.repo(target).await?;
    let urgency = Urgency::asked_for();
    let mut reader = Reader::new(&daemon.github, repo.name.host(), &urgency);
    let repo = identified(&daemon, repo, &mut reader).await?;
    let found = reader
        .find_pull_request(repo.store.repo_id(), &repo.name, input.pr_number.get())
        .await?;
    note_name(&daemon, &repo, found.name_with_owner).await?;
    let read = reader.read(&[found.pull_request.id]).await?.pop();
    let read = read
        .ok_or_else(|| Code::GithubResponseInvalid.because("GitHub returned no pull request"))??;
    let stored_in = repo.clone();
    let ingested = blocking(move || {
        stored_in
            .store
            .write(|change| ingest::store(change, stored_in.config(), read))
    })
    .await?;
    crate::distill::workers::distil_ingested(
        Arc::clone(&daemon.workers),
        repo,
        input.pr_number.get(),
        ingested,
    )
    .await
}

/// The repository with a store, asking GitHub who it is if need be.
pub async fn registered(daemon: &Arc<Daemon>, repo: Repo) -> Result<Repo> {
    if repo.is_registered() {
        return Ok(repo);
    }
    let urgency = Urgency::asked_for();
    let mut reader = Reader::new(&daemon.github, repo.name.host(), &urgency);
    identified(daemon, repo, &mut reader).await
}

/// A former name is looked up too, since a new repository may have taken it.
async fn identified(daemon: &Arc<Daemon>, repo: Repo, reader: &mut Reader<'_>) -> Result<Repo> {
    let asked = repo
        .target
        .repo
        .clone()
        .unwrap_or_else(|| repo.name.clone());
    if repo.is_registered() && asked == repo.name {
        return Ok(repo);
    }
    let (id, current) = reader.find_repository(&asked).await?;
    let (owner, name) = (Arc::clone(daemon), current.clone());
    blocking(move || owner.repos.register(&id, &name, &asked)).await?;
    daemon.repo(Target::named(current)).await
}

/// Follows a rename.
async fn note_name(daemon: &Arc<Daemon>, repo: &Repo, current: proto::RepoName) -> Result<()> {
    let (daemon, repo) = (Arc::clone(daemon), repo.clone());
    blocking(move || {
        daemon.repos.register(
            repo.store.repo_id(),
            &current.on_host(repo.name.host()),
            &repo.name,
        )
    })
    .await
}
