//! Distillation by the daemon: asked for by `distill` and `ingest`, or in the background.

mod batch;
mod plan;
mod run;

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Code, Error, Result, Time,
    calls::{
        Distill, DistillProgress, Distilled, GetDistillProgress, Ingested, ListTransmissions,
        Target, Transmissions,
    },
    ids::RepoId,
    vocabulary::JobState,
};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use self::plan::Selection;
pub use self::plan::preview;
use super::caller::Caller;
use crate::{gate, model::config::Config, repos::Repo, repos::Repos, state::StateFile};

const CONCURRENT_CALLS: usize = 2;
/// After a lost login, or a run that went wrong, the background waits this long.
const REST: Duration = Duration::from_mins(15);
/// As for a sync: agents give up on a call after a minute.
const INGEST_PATIENCE: Duration = Duration::from_secs(30);

pub struct Distiller {
    pub(super) repos: Arc<Repos>,
    pub(super) state: Arc<StateFile>,
    calls: Semaphore,
    lanes: Mutex<HashMap<RepoId, Arc<Lane>>>,
    rest: Mutex<Option<Rest>>,
}

/// One run at a time for a repository, so that two cannot both propose the same lesson.
#[derive(Default)]
struct Lane {
    turn: Arc<tokio::sync::Mutex<()>>,
    progress: Mutex<DistillProgress>,
    background: Mutex<CancellationToken>,
}

struct Rest {
    why: Error,
    until: Time,
    /// A changed configuration is worth another try at once.
    config: Arc<Config>,
}

impl Distiller {
    pub fn new(repos: Arc<Repos>, state: Arc<StateFile>) -> Self {
        Self {
            repos,
            state,
            calls: Semaphore::new(CONCURRENT_CALLS),
            lanes: Mutex::default(),
            rest: Mutex::default(),
        }
    }
}

impl Distiller {
    pub(super) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.calls.acquire().await.ok()
    }

    fn lane(&self, repo: &Repo) -> Arc<Lane> {
        Arc::clone(
            self.lanes
                .lock()
                .entry(repo.store.repo_id().clone())
                .or_default(),
        )
    }

    /// Why jobs are waiting although a route is on.
    pub fn parked(&self, config: &Arc<Config>) -> Option<Error> {
        let rest = self.rest.lock();
        rest.as_ref()
            .filter(|rest| rest.until > Time::now() && Arc::ptr_eq(&rest.config, config))
            .map(|rest| rest.why.clone())
    }

    pub fn any_running(&self) -> bool {
        self.lanes
            .lock()
            .values()
            .any(|lane| lane.turn.try_lock().is_err())
    }

    pub fn stop_background(&self) {
        self.lanes
            .lock()
            .values()
            .for_each(|lane| lane.background.lock().cancel());
    }
}

pub async fn distill(
    distiller: Arc<Distiller>,
    target: Target,
    input: Distill,
) -> Result<Distilled> {
    let repo = distiller.repos.find(target).await?;
    let selection = Selection {
        limit: input.limit.map(|limit| limit.as_usize()),
        pr_number: None,
        is_asked_for: true,
    };
    let summary = match gate::provider_route(repo.settings.for_consent()?, &repo.names) {
        Ok(_) => in_turn(distiller, repo.clone(), selection).await?,
        Err(closed) => Distilled {
            reason: Some(closed),
            ..Distilled::default()
        },
    };
    let jobs = repo.store.read(|ledger| ledger.jobs_by_state())?;
    Ok(Distilled {
        pending: jobs
            .into_iter()
            .filter(|(state, _)| is_open(*state))
            .map(|(_, count)| count as u32)
            .sum(),
        ..summary
    })
}

/// With a route on, `ingest` distils its pull request before it answers, as far as time allows.
pub async fn distil_ingested(
    distiller: Arc<Distiller>,
    repo: Repo,
    pr_number: u32,
    ingested: Ingested,
) -> Result<Ingested> {
    if gate::open_route(&repo).is_err() {
        return Ok(ingested);
    }
    let open_jobs = || {
        repo.store.read(|ledger| {
            let jobs = ledger
                .threads_of(pr_number)?
                .iter()
                .map(|thread| ledger.latest_job(&thread.id))
                .collect::<Result<Vec<_>>>()?;
            Ok(jobs
                .into_iter()
                .flatten()
                .filter(|job| is_open(job.state))
                .count() as u32)
        })
    };
    let before = open_jobs()?;
    let run = tokio::spawn(in_turn(
        distiller,
        repo.clone(),
        Selection {
            limit: None,
            pr_number: Some(pr_number),
            is_asked_for: true,
        },
    ));
    let _ = tokio::time::timeout(INGEST_PATIENCE, run).await;
    let pending = open_jobs()?;
    Ok(Ingested {
        distilled: before.saturating_sub(pending),
        pending,
        ..ingested
    })
}

fn is_open(state: JobState) -> bool {
    state.is_unfinished() || state == JobState::Failed
}

/// Called on the schedule's tick.
pub fn start_if_due(distiller: &Arc<Distiller>, repo: Repo) -> Result<()> {
    let has_budget =
        distiller.state.get().background_calls.today() < repo.config().llm.daily_call_limit;
    let may_work = has_budget
        && gate::open_route(&repo).is_ok()
        && distiller.parked(&repo.settings.config).is_none();
    if !may_work || !repo.store.read(|ledger| ledger.has_unfinished_jobs())? {
        return Ok(());
    }
    let lane = distiller.lane(&repo);
    if let Ok(turn) = Arc::clone(&lane.turn).try_lock_owned() {
        let (distiller, cancel) = (Arc::clone(distiller), CancellationToken::new());
        *lane.background.lock() = cancel.clone();
        tokio::spawn(async move {
            cancel
                .run_until_cancelled(work(distiller, repo, &lane, Selection::default()))
                .await;
            drop(turn);
        });
    }
    Ok(())
}

async fn in_turn(distiller: Arc<Distiller>, repo: Repo, selection: Selection) -> Result<Distilled> {
    let lane = distiller.lane(&repo);
    let _turn = lane.turn.lock().await;
    work(distiller, repo, &lane, selection).await
}

async fn work(
    distiller: Arc<Distiller>,
    repo: Repo,
    lane: &Lane,
    selection: Selection,
) -> Result<Distilled> {
    let caller = Caller::new(
        Arc::clone(&distiller),
        repo.name.clone(),
        !selection.is_asked_for,
    );
    let (mut summary, ending) = run::run(caller, selection, &lane.progress).await?;
    summary.error = ending.err().or(summary.error);
    let is_stuck = |error: &&Error| {
        matches!(
            error.code,
            Code::AuthenticationMissing | Code::InvalidConfiguration | Code::ProviderUsageLimit
        ) || (summary.model_calls > 0 && summary.distilled == 0)
    };
    let rest = summary.error.as_ref().filter(is_stuck).map(|why| Rest {
        why: why.clone(),
        until: Time::now().plus(REST),
        config: repo.settings.config,
    });
    if rest.is_some() || summary.model_calls > 0 {
        *distiller.rest.lock() = rest;
    }
    Ok(summary)
}

pub async fn progress(
    distiller: Arc<Distiller>,
    target: Target,
    _: GetDistillProgress,
) -> Result<Option<DistillProgress>> {
    let lane = distiller.lane(&distiller.repos.find(target).await?);
    Ok(lane.turn.try_lock().is_err().then(|| *lane.progress.lock()))
}

pub fn transmissions(repo: &Repo, input: ListTransmissions) -> Result<Transmissions> {
    let since = input.since.unwrap_or_else(|| Time::from_millis(0));
    Ok(Transmissions {
        repo: repo.name.clone(),
        transmissions: repo
            .store
            .read(|ledger| ledger.transmissions_since(&since))?,
    })
}
