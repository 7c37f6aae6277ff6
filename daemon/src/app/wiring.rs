//! Building every feature from the handles that it needs, lowest layer first.

use std::sync::Arc;

use proto::{Home, Result, calls::Launch};

use super::{
    api::Features,
    lifecycle::Lifecycle,
    schedule::{self, Scheduler},
};
use crate::{
    adapters::{os::process, state::StateFile},
    admin::maintenance::{self, Maintenance},
    check::Checker,
    compat::adoption,
    delivery::hooks::Deliverer,
    inbox::Reviewer,
    learning::{Distiller, suggestions::Suggester, sync::Syncer},
    repos::{Predecessor, Repos},
};

pub fn build(home: &Home, launch: Launch) -> Result<Features> {
    maintenance::recover(home)?;
    let state = Arc::new(StateFile::open(home));
    // This is process-wide, like the environment that it extends.
    process::use_tools(state.get().tools);
    let predecessor = Predecessor {
        adopt: adoption::adopt,
        wait_for_writer: adoption::wait_for_writer,
    };
    let repos = Arc::new(Repos::new(home.clone(), state.clone(), predecessor)?);

    let distiller = Arc::new(Distiller::new(repos.clone(), state));
    let syncer = Arc::new(Syncer::new(repos.clone(), distiller.clone()));
    let deliverer = Arc::new(Deliverer::new(home.clone(), repos.clone()));
    Ok(Features {
        checker: Arc::new(Checker::new(repos.clone())),
        lifecycle: Arc::new(Lifecycle::new(launch)),
        maintenance: Arc::new(Maintenance {
            repos: repos.clone(),
            syncer: syncer.clone(),
            distiller: distiller.clone(),
        }),
        reviewer: Arc::new(Reviewer {
            counting: Default::default(),
            uncounted_tips: Default::default(),
            follower: Default::default(),
            repos: repos.clone(),
            suggester: Suggester::default(),
            written: Default::default(),
        }),
        scheduler: Arc::new(Scheduler {
            warm_at: schedule::end_of_warm_up(launch),
            repos: repos.clone(),
            syncer: syncer.clone(),
            distiller: distiller.clone(),
            deliverer: deliverer.clone(),
        }),
        deliverer,
        distiller,
        repos,
        syncer,
    })
}
