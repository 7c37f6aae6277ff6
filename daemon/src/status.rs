//! `status`: what the daemon has done and will do, for each repository.

use std::sync::Arc;

use proto::{
    RepoName, Result, Time, VERSION,
    calls::{DaemonStatus, GetStatus, ModelStatus, RepoStatus, Route, Target},
    vocabulary::tally,
};

use crate::{Daemon, model::kv::Adoption};

pub async fn status(daemon: Arc<Daemon>, _: Target, _: GetStatus) -> Result<DaemonStatus> {
    let (settings, state) = (daemon.config.current(), daemon.state.get());
    let mut repos = Vec::new();
    for name in daemon.known_repos()? {
        repos.push(
            of_repo(&daemon, &name)
                .await
                .unwrap_or_else(|error| RepoStatus {
                    last_error: Some(error),
                    ..unknown(name)
                }),
        );
    }
    Ok(DaemonStatus {
        running: true,
        pid: Some(std::process::id()),
        version: Some(VERSION.to_owned()),
        launch: Some(daemon.life.launch),
        started_at: Some(daemon.life.started_at.clone()),
        paused: state.paused,
        model: ModelStatus {
            background_calls_today: state.background_calls.today(),
            daily_call_limit: settings.config.llm.daily_call_limit,
            parked: daemon.workers.parked(&settings.config),
        },
        config_error: settings.error,
        repos,
    })
}

impl Daemon {
    /// Those with a store, and those that the configuration follows, by name.
    pub(crate) fn known_repos(&self) -> Result<Vec<RepoName>> {
        let registry = self.repos.registry()?;
        let mut names: Vec<_> = registry
            .repositories
            .values()
            .map(|entry| entry.current_name.clone())
            .collect();
        names.extend(
            self.config
                .current()
                .config
                .followed_repos()
                .into_iter()
                .filter(|name| registry.find(name).is_none()),
        );
        names.sort_by_key(RepoName::to_string);
        Ok(names)
    }
}

async fn of_repo(daemon: &Daemon, name: &RepoName) -> Result<RepoStatus> {
    let repo = daemon.repo(Target::named(name.clone())).await?;
    let (record, catalog) = (repo.sync_record()?, repo.store.catalog());
    let midnight = Time::from_millis(Time::now().millis() / 86_400_000 * 86_400_000);
    repo.store.read(|ledger| {
        let calls = ledger
            .transmissions_since(&midnight)?
            .into_iter()
            .filter(|sent| sent.route != Route::HostAssisted);
        Ok(RepoStatus {
            next_sync: daemon.next_sync(&repo, &record),
            last_sync: record.last_success,
            last_error: record.last_error,
            syncing: daemon.syncs.progress(&repo),
            rules: tally(
                catalog
                    .entries()
                    .iter()
                    .map(|entry| (entry.file.status(), 1)),
            ),
            queue: ledger.jobs_by_state()?,
            model_calls_today: calls.count() as u32,
            deliveries: crate::delivery::counts(ledger)?,
            problems: [
                catalog.problems.clone(),
                ledger.unreadable_rows()?,
                ledger.singleton::<Adoption>()?.set_aside,
            ]
            .concat(),
            ..unknown(name.clone())
        })
    })
}

fn unknown(repo: RepoName) -> RepoStatus {
    RepoStatus {
        repo,
        last_sync: None,
        next_sync: None,
        last_error: None,
        syncing: None,
        rules: tally([]),
        queue: tally([]),
        model_calls_today: 0,
        deliveries: Default::default(),
        problems: Vec::new(),
    }
}
