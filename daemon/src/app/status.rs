//! `status` and `doctor` as a running daemon answers them.

use std::sync::Arc;

use proto::{
    RepoName, Result, Time, VERSION,
    calls::{DaemonStatus, Diagnose, GetStatus, ModelStatus, RepoStatus, Report, Route, Target},
    vocabulary::tally,
};
use rk_core::model::kv::Adoption;

use super::api::Features;
use crate::{
    adapters::os::blocking,
    admin::doctor,
    delivery::hooks,
    learning,
    repos::{Repo, gate},
};

const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

pub async fn diagnose(features: Arc<Features>, target: Target, _: Diagnose) -> Result<Report> {
    let (repos, launch) = (&features.repos, features.lifecycle.launch);
    doctor::run(&repos.home, &target, Some(launch), Arc::clone(&repos.state)).await
}

/// What the daemon has done and will do, for each repository.
pub async fn status(features: Arc<Features>, _: Target, _: GetStatus) -> Result<DaemonStatus> {
    let settings = features.repos.settings();
    let state = features.repos.state.get();
    let mut repos = Vec::new();
    for name in features.repos.known_names()? {
        match features.find_and_describe(&name).await {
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
        launch: Some(features.lifecycle.launch),
        started_at: Some(features.lifecycle.started_at.clone()),
        paused: state.paused,
        model: ModelStatus {
            background_calls_today: state.background_calls.today(),
            daily_call_limit: settings.config.llm.daily_call_limit,
            parked: features.distiller.parked(&settings.config),
        },
        config_error: settings.error,
        repos,
    })
}

impl Features {
    async fn find_and_describe(self: &Arc<Self>, name: &RepoName) -> Result<RepoStatus> {
        let repo = self.repos.find(Target::named(name.clone())).await?;
        let features = Arc::clone(self);
        blocking(move || features.describe(&repo)).await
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
                learns_through: gate::learning_route(repo),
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
