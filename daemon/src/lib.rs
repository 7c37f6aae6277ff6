//! The daemon: all of repo-knowledge's state, and all of its decisions.

mod api;
mod app;
mod config_file;
mod delivery;
mod distill;
mod doctor;
mod extract;
mod gate;
mod git;
mod github;
mod legacy;
mod maintenance;
mod model;
mod os;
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
#[cfg(test)]
mod testing;
mod text;

use std::sync::Arc;

use proto::{Home, Result, calls::Target};

use crate::{
    app::Life,
    config_file::ConfigFile,
    distill::Distiller,
    github::GitHub,
    repos::{Repo, Repos},
    schedule::Schedule,
    state::StateFile,
    sync::Syncs,
};
pub use crate::{app::run, doctor::diagnose_alone};

/// What every request and every background task shares.
struct Daemon {
    home: Home,
    life: Life,
    config: Arc<ConfigFile>,
    state: Arc<StateFile>,
    repos: Arc<Repos>,
    github: GitHub,
    syncs: Syncs,
    schedule: Schedule,
    workers: Arc<Distiller>,
}

impl Daemon {
    fn open(home: Home, life: Life) -> Result<Self> {
        let state = Arc::new(StateFile::open(&home));
        let config = Arc::new(ConfigFile::open(home.config())?);
        let repos = Arc::new(Repos::new(home.clone(), Arc::clone(&config))?);
        Ok(Self {
            workers: Arc::new(Distiller::new(Arc::clone(&repos), Arc::clone(&state))),
            config,
            repos,
            github: GitHub::new(Arc::clone(&state)),
            syncs: Syncs::default(),
            schedule: Schedule::default(),

            home,
            life,
            state,
        })
    }

    async fn repo(&self, target: Target) -> Result<Repo> {
        let repo = self.repos.find(target).await?;
        Ok(Repo {
            unstored_syncs: self.schedule.unstored_syncs(&repo),
            ..repo
        })
    }
}
