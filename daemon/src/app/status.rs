//! `status`: what the daemon has done and will do, for each repository.

use std::sync::Arc;

use proto::{
    RepoName, Result, Time, VERSION,
    calls::{DaemonStatus, GetStatus, ModelStatus, RepoStatus, Route, Target},
    vocabulary::tally,
};
use rk_core::model::{
    consent::{self, Recipient},
    kv::Adoption,
};

use super::{lifecycle::Lifecycle, schedule::Scheduler};
use crate::{
    adapters::{config_file::ConfigFile, os::blocking, state::StateFile},
    delivery::hooks,
    learning::{self, Distiller, sync::Syncer},
    repos::{Repo, Repos},
};

const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

/// Everything that `status` reports on.
pub struct StatusReporter {
    pub lifecycle: Arc<Lifecycle>,
    pub config: Arc<ConfigFile>,
    pub state: Arc<StateFile>,
    pub repos: Arc<Repos>,
    pub syncer: Arc<Syncer>,
    pub distiller: Arc<Distiller>,
    pub scheduler: Arc<Scheduler>,
}

pub async fn status(
    reporter: Arc<StatusReporter>,
    _: Target,
    _: GetStatus,
) -> Result<DaemonStatus> {
    let settings = reporter.config.current();
    let state = reporter.state.get();
    let mut repos = Vec::new();
    for name in reporter.repos.known_names()? {
        match reporter.find_and_describe(&name).await {
            Ok(status) => repos.push(status),
            Err(error) => repos.push(RepoStatus {
                last_error: Some(error),
                ..unknown(name)
            }),
        }
    }
    Ok(DaemonStatus {
        running: true,
        pid: Some(std::process::id()),
        version: Some(VERSION.to_owned()),
        launch: Some(reporter.lifecycle.launch),
        started_at: Some(reporter.lifecycle.started_at.clone()),
        paused: state.paused,
        model: ModelStatus {
            background_calls_today: state.background_calls.today(),
            daily_call_limit: settings.config.llm.daily_call_limit,
            parked: reporter.distiller.parked(&settings.config),
        },
        config_error: settings.error,
        repos,
    })
}

impl StatusReporter {
    async fn find_and_describe(self: &Arc<Self>, name: &RepoName) -> Result<RepoStatus> {
        let repo = self.repos.find(Target::named(name.clone())).await?;
        let reporter = Arc::clone(self);
        blocking(move || reporter.describe(&repo)).await
    }

    fn describe(&self, repo: &Repo) -> Result<RepoStatus> {
        let record = repo.sync_record()?;
        let catalog = repo.store.catalog();
        let midnight = Time::from_millis(Time::now().millis() / DAY_MILLIS * DAY_MILLIS);
        repo.store.read(|ledger| {
            let calls = ledger
                .transmissions_since(&midnight)?
                .into_iter()
                .filter(|sent| sent.route != Route::HostAssisted);
            Ok(RepoStatus {
                repo: repo.name.clone(),
                next_sync: self.scheduler.next_sync(repo, &record),
                last_sync: record.last_success,
                last_error: record.last_error,
                syncing: self.syncer.progress(repo),
                rules: tally(
                    catalog
                        .entries()
                        .iter()
                        .map(|entry| (entry.file.status(), 1)),
                ),
                queue: ledger.jobs_by_state()?,
                failed_write_ups: learning::count_failed_write_ups(ledger)?,
                learns_through: learning_route(repo),
                model_calls_today: calls.count() as u32,
                deliveries: hooks::counts(ledger)?,
                problems: [
                    catalog.problems.clone(),
                    ledger.singleton::<Adoption>()?.set_aside,
                ]
                .concat(),
            })
        })
    }
}

fn learning_route(repo: &Repo) -> Option<Route> {
    let config = repo.settings.for_consent().ok()?;
    let allowed = |recipient| consent::check(config, &repo.names, recipient).ok();
    let consent = allowed(Recipient::Provider).or_else(|| allowed(Recipient::Agent))?;
    Some(consent.route())
}

/// The status of a repository whose store cannot be read.
fn unknown(repo: RepoName) -> RepoStatus {
    RepoStatus {
        repo,
        last_sync: None,
        next_sync: None,
        last_error: None,
        syncing: None,
        rules: tally([]),
        queue: tally([]),
        failed_write_ups: 0,
        learns_through: None,
        model_calls_today: 0,
        deliveries: Default::default(),
        problems: Vec::new(),
    }
}
