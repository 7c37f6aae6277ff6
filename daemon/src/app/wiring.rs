//! Building every feature from the handles that it needs, lowest layer first.

use std::sync::Arc;

use proto::{Home, Result, calls::Launch};

use super::{
    api::Features,
    lifecycle::Lifecycle,
    schedule::{self, Scheduler},
    status::StatusReporter,
};
use crate::{
    adapters::{config_file::ConfigFile, github::GitHub, os::process, state::StateFile},
    admin::{
        doctor::Doctor,
        maintenance::{self, Maintenance},
        setup::Setup,
    },
    check::Checker,
    compat::adoption,
    delivery::hooks::Deliverer,
    inbox::Reviewer,
    learning::{Distiller, import::written::Written, suggestions::Suggester, sync::Syncer},
    repos::{Predecessor, Registrar, Repos},
};

pub fn build(home: &Home, launch: Launch) -> Result<Features> {
    maintenance::recover(home)?;
    let lifecycle = Arc::new(Lifecycle::new(launch));
    let state = Arc::new(StateFile::open(home));
    // This is process-wide, like the environment that it extends.
    process::use_tools(state.get().tools);
    let config = Arc::new(ConfigFile::open(home.config())?);
    let github = Arc::new(GitHub::new(state.clone()));
    let predecessor = Predecessor {
        adopt: adoption::adopt,
        wait_for_writer: adoption::wait_for_writer,
    };
    let repos = Arc::new(Repos::new(home.clone(), config.clone(), predecessor)?);
    let registrar = Arc::new(Registrar::new(repos.clone(), github.clone()));

    let suggester = Arc::new(Suggester::new(repos.clone()));
    let distiller = Arc::new(Distiller::new(repos.clone(), state.clone()));
    let checker = Arc::new(Checker::new(repos.clone(), state.clone()));
    let syncer = Arc::new(Syncer::new(
        registrar.clone(),
        github,
        config.clone(),
        state.clone(),
        distiller.clone(),
    ));
    let deliverer = Arc::new(Deliverer::new(home.clone(), repos.clone()));
    let scheduler = Arc::new(Scheduler {
        warm_at: schedule::end_of_warm_up(launch),
        config: config.clone(),
        state: state.clone(),
        repos: repos.clone(),
        syncer: syncer.clone(),
        distiller: distiller.clone(),
        deliverer: deliverer.clone(),
    });
    let reviewer = Arc::new(Reviewer {
        code: Arc::default(),
        registrar: registrar.clone(),
        repos: repos.clone(),
        suggester: suggester.clone(),
        written: Written::default(),
    });
    let setup = Arc::new(Setup {
        registrar: registrar.clone(),
        config: config.clone(),
        state: state.clone(),
    });
    let maintenance = Arc::new(Maintenance {
        home: home.clone(),
        config: config.clone(),
        state: state.clone(),
        repos: repos.clone(),
        syncer: syncer.clone(),
        distiller: distiller.clone(),
    });
    let status = Arc::new(StatusReporter {
        lifecycle: lifecycle.clone(),
        config,
        state: state.clone(),
        repos: repos.clone(),
        syncer: syncer.clone(),
        distiller: distiller.clone(),
        scheduler: scheduler.clone(),
    });
    let doctor = Arc::new(Doctor {
        home: home.clone(),
        launch,
        state,
    });
    Ok(Features {
        checker,
        deliverer,
        distiller,
        doctor,
        lifecycle,
        maintenance,
        registrar,
        repos,
        reviewer,
        scheduler,
        setup,
        status,
        suggester,
        syncer,
    })
}
