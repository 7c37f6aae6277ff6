//! Giving a repository its store on disk, under the identity that GitHub reports for it. One that
//! is not on GitHub has its name as its id.

use std::sync::Arc;

use proto::{RepoName, Result, calls::Target, ids::RepoId};

use super::{Repo, Repos};
use crate::adapters::{
    github::{Failure, Reader, Urgency},
    os::blocking,
};

impl Repos {
    /// The repository with a store on disk. GitHub is asked only if it has none yet.
    pub async fn find_or_register(self: &Arc<Self>, target: Target) -> Result<Repo> {
        let repo = self.find_or_local(target).await?;
        let name = repo.name.clone();
        let urgency = Urgency::asked_for();
        let reader = Reader::new(&self.github, name.host(), &urgency);
        Ok(self.identify(repo, &name, &reader).await?)
    }

    /// The registered repository that the name `asked` means, where `repo` is what the registry
    /// made of it. A former name is looked up again, since a new repository may have taken it.
    pub async fn identify(
        self: &Arc<Self>,
        repo: Repo,
        asked: &RepoName,
        reader: &Reader<'_>,
    ) -> Result<Repo, Failure> {
        if repo.is_registered() && *asked == repo.name {
            return Ok(repo);
        }
        let (id, current) = match asked.to_string().parse() {
            Ok(id) if asked.is_local() => (id, asked.clone()),
            _ => reader.find_repository(asked).await?,
        };
        self.register(id, current.clone(), asked.clone()).await?;
        let named = self.find(Target::named(current)).await?;
        Ok(Repo {
            target: repo.target,
            ..named
        })
    }

    /// Records the name that GitHub has for `repo` now, which differs after a rename.
    pub async fn record_name(self: &Arc<Self>, repo: &Repo, current: RepoName) -> Result<()> {
        let current = current.on_host(repo.name.host());
        self.register(repo.store.repo_id().clone(), current, repo.name.clone())
            .await
    }

    /// Records that GitHub answered the name `asked` with this id and current name.
    async fn register(
        self: &Arc<Self>,
        id: RepoId,
        current: RepoName,
        asked: RepoName,
    ) -> Result<()> {
        let repos = Arc::clone(self);
        blocking(move || {
            repos.edit_registry(|registry| registry.register(&id, &current, &asked))?;
            let mut unregistered = repos.unregistered.lock();
            unregistered.retain(|name, _| *name != current && *name != asked);
            Ok(())
        })
        .await
    }
}
