//! The daemon: all of repo-knowledge's state, and all of its decisions.

mod api;
mod canonical;
mod config;
mod crash;
mod delivery;
mod distill;
mod doctor;
mod files;
mod github;
mod legacy;
mod lifecycle;
mod maintenance;
mod parallel;
mod process;
mod providers;
mod ranking;
mod repos;
mod review;
mod rules;
mod schedule;
mod setup;
mod state;
mod status;
mod store;
mod suggestions;
mod sync;
mod threads;

use std::sync::Arc;

use proto::{Error, Home, Result, calls::Target};

use crate::{
    config::ConfigFile,
    distill::workers::Workers,
    github::GitHub,
    lifecycle::Life,
    repos::{Repo, Repos},
    schedule::Schedule,
    state::StateFile,
    sync::Syncs,
};
pub use crate::{doctor::diagnose_alone, lifecycle::run};

/// What every request and every background task shares.
struct Daemon {
    home: Home,
    life: Life,
    config: ConfigFile,
    state: Arc<StateFile>,
    repos: Repos,
    github: GitHub,
    syncs: Syncs,
    schedule: Schedule,
    workers: Workers,
}

impl Daemon {
    fn open(home: Home, life: Life) -> Result<Self> {
        let state = Arc::new(StateFile::open(&home));
        Ok(Self {
            config: ConfigFile::open(home.config())?,
            repos: Repos::new(home.clone())?,
            github: GitHub::new(Arc::clone(&state)),
            syncs: Syncs::default(),
            schedule: Schedule::default(),
            workers: Workers::default(),
            home,
            life,
            state,
        })
    }

    async fn repo(&self, target: Target) -> Result<Repo> {
        let repo = self.repos.find(target, self.config.current()).await?;
        Ok(Repo {
            unstored_syncs: self.schedule.unstored_syncs(&repo),
            ..repo
        })
    }
}

/// Runs disk work off the threads that answer requests. It finishes even if its caller gives up.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| Error::internal("the request ended in a panic"))?
}

/// For patterns written in this crate, each of which a test compiles.
fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is valid")
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
