//! Looking after stores: `reindex`, `reconcile`, `backup` and `forget`.

mod backup;
mod derived;
mod forget;

use std::sync::Arc;

use proto::Home;

pub use self::{
    backup::backup,
    derived::{reconcile, reindex, with_fresh_counters},
    forget::{forget, locate},
};
use crate::{
    config_file::ConfigFile, distill::Distiller, repos::Repos, state::StateFile, sync::Syncer,
};

/// What `locate`, `forget` and `backup` work with.
pub struct Maintenance {
    pub home: Home,
    pub config: Arc<ConfigFile>,
    pub state: Arc<StateFile>,
    pub repos: Arc<Repos>,
    pub syncer: Arc<Syncer>,
    pub distiller: Arc<Distiller>,
}
