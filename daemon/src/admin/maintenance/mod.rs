//! Looking after stores: `reindex`, `reconcile`, `backup`, `restore` and `forget`.

mod backup;
mod copy;
mod forget;
pub mod restore;

use std::sync::Arc;

use proto::{Home, Result};

pub use self::{
    backup::backup,
    forget::{forget, locate},
};
pub use crate::compat::derived::{reconcile, reindex, with_fresh_counters};
use crate::{
    learning::{Distiller, sync::Syncer},
    repos::Repos,
};

/// What `locate` and `forget` work with.
pub struct Maintenance {
    pub repos: Arc<Repos>,
    pub syncer: Arc<Syncer>,
    pub distiller: Arc<Distiller>,
}

/// Finishes or clears away what a killed `restore` or `backup` left. The caller holds the home's
/// lock.
pub fn recover(home: &Home) -> Result<()> {
    backup::remove_drafts(home);
    if let Some(kept) = restore::finish(home)? {
        tracing::info!(
            "completed a restore; what it replaced is in {}",
            kept.display()
        );
    }
    Ok(())
}
