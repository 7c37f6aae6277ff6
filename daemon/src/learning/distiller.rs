//! The runs of the daemon's provider: who starts them, one at a time for each repository, and when
//! the background keeps quiet.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use proto::{
    Error, Result, Time,
    calls::{Distill, DistillProgress, Distilled, GetDistillProgress, Ingested, Target},
    ids::RepoId,
    vocabulary::JobState,
};
use rk_core::model::{
    config::Config,
    consent::{self, Recipient},
};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{
    batch::Selection,
    caller::{Caller, Priority},
    queue,
    run::{self, Run, Stop},
};
use crate::{
    adapters::{os::blocking, state::StateFile},
    repos::{Repo, Repos, gate},
};

const CONCURRENT_CALLS: usize = 2;
/// How long the background waits after a failure that does not say when it ends.
const COOLDOWN: Duration = Duration::from_mins(15);
/// How often the background looks at a store that has not changed, for pauses that have ended.
const RECHECK: Duration = Duration::from_mins(2);
/// Agents give up on a call after a minute, so `ingest` answers by then and its run goes on.
const INGEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Distiller {
    pub(super) repos: Arc<Repos>,
    pub(super) state: Arc<StateFile>,
    pub(super) calls: Semaphore,
    runs: Mutex<HashMap<RepoId, Arc<RepoRuns>>>,
    cooldown: Mutex<Option<Cooldown>>,
}

/// The runs of one repository.
#[derive(Default)]
struct RepoRuns {
    /// A run holds this, so that two do not pay for the same batch.
    turn: tokio::sync::Mutex<()>,
    progress: Mutex<DistillProgress>,
    stop: Mutex<CancellationToken>,
    last_look: Mutex<Option<Look>>,
}

/// When the background last looked for work, and what it saw.
struct Look {
    at: Time,
    store_version: u64,
    config: Arc<Config>,
}

/// Why the background makes no calls for now.
struct Cooldown {
    error: Error,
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
            runs: Mutex::default(),
            cooldown: Mutex::default(),
        }
    }

    /// The `distill` command.
    pub async fn distill(self: Arc<Self>, target: Target, input: Distill) -> Result<Distilled> {
        let repo = self.repos.find(target).await?;
        let mut summary = match gate::why_closed(&repo, Recipient::Provider)? {
            Some(closed) => Distilled {
                reason: Some(closed),
                ..Distilled::default()
            },
            None => {
                let limited = repo.clone();
                let selection = blocking(move || queue::newest(&limited, input.limit)).await?;
                self.run(repo.clone(), selection, Priority::Foreground)
                    .await
            }
        };
        let jobs = blocking(move || repo.store.read(|ledger| ledger.jobs_by_state())).await?;
        for (state, count) in jobs {
            if is_open(state) {
                summary.pending += count as u32;
            }
        }
        Ok(summary)
    }

    /// With a provider on, `ingest` distils its pull request before it answers, as far as time
    /// allows.
    pub async fn distill_ingested(
        self: &Arc<Self>,
        repo: Repo,
        pr_number: u32,
        ingested: Ingested,
        priority: Priority,
    ) -> Result<Ingested> {
        if !has_provider(&repo) {
            return Ok(ingested);
        }
        let before = open_jobs(&repo, pr_number).await?;
        let selection = Selection {
            pr_number: Some(pr_number),
            ..Selection::default()
        };
        let run = tokio::spawn(self.run(repo.clone(), selection, priority));
        let _ = tokio::time::timeout(INGEST_TIMEOUT, run).await;
        let pending = open_jobs(&repo, pr_number).await?;
        Ok(Ingested {
            distilled: before.saturating_sub(pending),
            pending,
            ..ingested
        })
    }

    /// Starts a background run, unless it could make no call or would find what the last one found.
    /// The schedule calls this every few seconds, so it does no I/O.
    pub fn start_if_due(self: &Arc<Self>, repo: Repo) {
        let has_calls_left =
            self.state.get().background_calls.today() < repo.config().llm.daily_call_limit;
        let is_allowed = consent::is_chosen(repo.config(), &repo.names) && has_provider(&repo);
        if !has_calls_left || !is_allowed || self.parked(&repo.settings.config).is_some() {
            return;
        }
        let look = Look {
            at: Time::now(),
            store_version: *repo.store.version().borrow(),
            config: Arc::clone(&repo.settings.config),
        };
        let runs = self.runs_of(&repo);
        let mut last_look = runs.last_look.lock();
        if runs.is_running() || last_look.as_ref().is_some_and(|last| look.repeats(last)) {
            return;
        }
        *last_look = Some(look);
        let selection = Selection {
            heeds_backoff: true,
            ..Selection::default()
        };
        tokio::spawn(self.run(repo, selection, Priority::Background));
    }

    /// How far the repository's run is, if one is going on.
    pub async fn progress(
        self: Arc<Self>,
        target: Target,
        _: GetDistillProgress,
    ) -> Result<Option<DistillProgress>> {
        let repo = self.repos.find(target).await?;
        let runs = self.runs_of(&repo);
        Ok(runs.is_running().then(|| *runs.progress.lock()))
    }

    /// Why jobs are waiting although a provider is on.
    pub fn parked(&self, config: &Arc<Config>) -> Option<Error> {
        let cooldown = self.cooldown.lock();
        let cooldown = cooldown.as_ref()?;
        let holds = cooldown.until > Time::now() && Arc::ptr_eq(&cooldown.config, config);
        holds.then(|| cooldown.error.clone())
    }

    pub fn any_running(&self) -> bool {
        self.runs.lock().values().any(|runs| runs.is_running())
    }

    /// Ends every run, and with it the call that it is making.
    pub fn stop_all(&self) {
        self.runs.lock().values().for_each(|runs| runs.stop());
    }

    /// Ends the runs of one repository.
    pub fn stop(&self, repo_id: &RepoId) {
        if let Some(runs) = self.runs.lock().get(repo_id) {
            runs.stop();
        }
    }

    fn runs_of(&self, repo: &Repo) -> Arc<RepoRuns> {
        let mut all = self.runs.lock();
        Arc::clone(all.entry(repo.store.repo_id().clone()).or_default())
    }

    /// A stop ends the run from now on, even before it is first awaited.
    fn run(
        self: &Arc<Self>,
        repo: Repo,
        selection: Selection,
        priority: Priority,
    ) -> impl Future<Output = Distilled> + use<> {
        let (distiller, runs) = (Arc::clone(self), self.runs_of(&repo));
        let stop = runs.stop.lock().clone();
        async move {
            let caller = Caller::new(Arc::clone(&distiller), repo.name.clone(), priority);
            let mut run = Run::new(caller, selection, &runs.progress);
            let work = async {
                let _turn = runs.turn.lock().await;
                run.work().await
            };
            let ending = stop.run_until_cancelled(work).await;
            distiller.end(repo, run.summary(), ending)
        }
    }

    /// Adds to `summary` why its run has ended, and starts or ends a cooldown.
    fn end(
        &self,
        repo: Repo,
        mut summary: Distilled,
        ending: Option<Result<(), Stop>>,
    ) -> Distilled {
        let mut cooldown = self.cooldown.lock();
        match ending {
            None => summary.error = Some(run::stopped()),
            Some(Err(Stop::Refused(error))) => summary.error = Some(error),
            Some(Err(Stop::Unusable { error, until })) => {
                summary.error = Some(error.clone());
                *cooldown = Some(Cooldown {
                    error,
                    until: until.unwrap_or_else(|| Time::now().plus(COOLDOWN)),
                    config: repo.settings.config,
                });
            }
            Some(Ok(())) if summary.model_calls > 0 => *cooldown = None,
            Some(Ok(())) => {}
        }
        summary
    }
}

impl RepoRuns {
    fn is_running(&self) -> bool {
        self.turn.try_lock().is_err()
    }

    fn stop(&self) {
        std::mem::take(&mut *self.stop.lock()).cancel();
        *self.last_look.lock() = None;
    }
}

impl Look {
    fn repeats(&self, last: &Self) -> bool {
        self.store_version == last.store_version
            && Arc::ptr_eq(&self.config, &last.config)
            && self.at.since(&last.at) < RECHECK
    }
}

fn has_provider(repo: &Repo) -> bool {
    matches!(gate::why_closed(repo, Recipient::Provider), Ok(None))
}

/// A failed job counts as open, so that monitors notice it.
fn is_open(state: JobState) -> bool {
    state.is_unfinished() || state == JobState::Failed
}

async fn open_jobs(repo: &Repo, pr_number: u32) -> Result<u32> {
    let store = Arc::clone(&repo.store);
    blocking(move || {
        store.read(|ledger| {
            let mut count = 0;
            for thread in ledger.threads_of(pr_number)? {
                if ledger
                    .latest_job(&thread.id)?
                    .is_some_and(|job| is_open(job.state))
                {
                    count += 1;
                }
            }
            Ok(count)
        })
    })
    .await
}
