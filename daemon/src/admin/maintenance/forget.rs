//! `forget`: deleting one repository's store, after showing which that is.

use std::sync::Arc;

use proto::{
    RepoName, Result,
    calls::{Forget, Forgotten, Locate, Located, Target},
};
use rk_core::model::consent;

use super::{Maintenance, restore};
use crate::{adapters::os::blocking, repos::registry};

pub async fn locate(maintenance: Arc<Maintenance>, target: Target, _: Locate) -> Result<Located> {
    let asked = resolve(&maintenance, &target).await?;
    Ok(match maintenance.repos.registry()?.find(&asked) {
        Some((id, entry)) => Located {
            repo: entry.current_name.clone(),
            storage_path: Some(registry::directory(&maintenance.repos.home, id)),
        },
        None => Located {
            repo: asked,
            storage_path: None,
        },
    })
}

/// The store is not opened, so that a damaged one can be forgotten too.
pub async fn forget(maintenance: Arc<Maintenance>, target: Target, _: Forget) -> Result<Forgotten> {
    let asked = resolve(&maintenance, &target).await?;
    blocking(move || {
        let registry = maintenance.repos.registry()?;
        let found = registry.find(&asked);
        let names = match found {
            Some((id, _)) => registry.own_names(id),
            None => vec![asked.clone()],
        };
        // This comes first, or the schedule would bring the repository straight back.
        maintenance.repos.config.edit(|file, config| {
            file.unfollow(&names);
            // A refusal should outlive the data, and a consent should not.
            file.set_policy(config, &names, &consent::refusals(config.policy(&names)));
        })?;
        maintenance
            .repos
            .state
            .update(|state| state.cancel_deferred_syncs(&names))?;
        maintenance.syncer.stop(&names);

        restore::forget_in_kept(&maintenance.repos.home, found.map(|(id, _)| id), &names)?;

        let mut repo = asked.clone();
        if let Some((id, entry)) = found {
            maintenance.distiller.stop(id);
            maintenance.repos.remove(id)?;
            repo = entry.current_name.clone();
        }
        tracing::info!("forgot {asked}");
        Ok(Forgotten { repo })
    })
    .await
}

async fn resolve(maintenance: &Maintenance, target: &Target) -> Result<RepoName> {
    let resolver = maintenance.repos.resolver(&maintenance.repos.settings())?;
    resolver.resolve_or_local(target).await
}
