//! Finding, without the network, the repository that a call is about.
//!
//! This module gathers the facts about the caller's directories, and [`decide`] weighs them.

mod decide;
#[cfg(test)]
mod tests;
mod unknown;
mod workspace;

use std::{
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use proto::{Code, RepoName, Result, calls::Target};
use rk_core::model::config::Config;

use self::decide::{Facts, Known, Place, Unknown, decide};
pub use self::workspace::{Outside, Workspace};
use super::Registry;
use crate::adapters::{
    git::{Checkouts, Location, Remotes},
    github,
    os::files::real_or_given,
};

#[derive(Clone)]
pub struct Resolver {
    pub config: Arc<Config>,
    pub registry: Arc<Registry>,
    pub checkouts: Checkouts,
}

/// An entry of `workspaceMappings`, with the links in its folder resolved.
struct Mapping<'a> {
    folder: PathBuf,
    repo: &'a RepoName,
}

impl Resolver {
    pub async fn resolve(&self, target: &Target) -> Result<RepoName> {
        self.try_resolve(target).await?
    }

    /// For a caller that may be the first to give rules to a checkout that is not on GitHub.
    pub async fn resolve_or_local(&self, target: &Target) -> Result<RepoName> {
        match self.decide(target).await? {
            Ok(name) | Err(Unknown::NotOnGitHub { local: name, .. }) => Ok(name),
            Err(unknown) => Err(unknown.into_error(self.config.followed_repos())),
        }
    }

    /// For a caller that can do without a repository. The inner error says why none is known.
    pub async fn try_resolve(&self, target: &Target) -> Result<Result<RepoName>> {
        let decided = self.decide(target).await?;
        Ok(decided.map_err(|unknown| unknown.into_error(self.config.followed_repos())))
    }

    async fn decide(&self, target: &Target) -> Result<Result<RepoName, Unknown>> {
        if let Some(repo) = &target.repo {
            return Ok(Ok(repo.clone()));
        }
        let facts = self.gather(target).await?;
        Ok(decide(&facts, &self.known()))
    }

    /// The folder that `setup` maps to the repository with these `names`, if there is one to map.
    pub async fn folder_to_map(
        &self,
        target: &Target,
        names: &[RepoName],
    ) -> Result<Option<PathBuf>> {
        let named = target.server_workspace.as_deref();
        let Some(directory) = named.or(target.cwd.as_deref()) else {
            return Ok(None);
        };
        let location = self.checkouts.locate(directory);
        let mut remotes = self.remotes_around(&location).await.unwrap_or_default();
        let has_remote = remotes.repos().any(|repo| names.contains(repo));
        // A checkout of dotfiles holds every folder of the user's, whichever repository they are
        // for.
        let checkout = location
            .checkout
            .as_ref()
            .filter(|checkout| has_remote || !self.checkouts.is_home(&checkout.root));
        let folder = match checkout {
            Some(checkout) => &checkout.root,
            None if named.is_some() => {
                remotes = Arc::default();
                &location.directory
            }
            None => return Ok(None),
        };

        let mut mappings = self.mappings().into_iter();
        let owner = match mappings.find(|mapping| mapping.folder == *folder) {
            Some(mapping) => Some(mapping.repo.clone()),
            None if has_remote => None,
            None => self.known().choose(&remotes),
        };
        if let Some(owner) = owner
            && !names.contains(&owner)
        {
            names.iter().try_for_each(RepoName::require_github)?;
            return Err(Code::SetupRepositoryMismatch
                .because(format!(
                    "{} belongs to {owner}, another repository",
                    folder.display()
                ))
                .hint("Run setup in the repository's own checkout, or outside any."));
        }
        Ok(Some(folder.clone()))
    }

    /// Looks only at the directories that can still matter to the decision.
    async fn gather(&self, target: &Target) -> Result<Facts> {
        let mut facts = Facts {
            server_repo: target.server_repo.clone(),
            has_relative_paths: target.from_input.has_relative_paths,
            default_repo: self.config.default_repo.clone(),
            is_hook: target.from_input.is_hook,
            ..Facts::default()
        };
        if let Some(workspace) = &target.workspace_path {
            self.check_is_allowed(workspace, target)?;
            let location = self.checkouts.locate(workspace);
            facts.workspace_path_remotes = self.remotes_around(&location).await;
        }
        if facts.server_repo.is_some() {
            return Ok(facts);
        }
        if let Some(workspace) = &target.server_workspace {
            real_directory(workspace)?;
            let location = self.checkouts.locate(workspace);
            facts.server_workspace_remotes = self.remotes_around(&location).await;
        }

        let mappings = self.mappings();
        if let Some(folder) = target.from_input.folder_of_first_absolute_path() {
            let location = self.checkouts.locate(folder);
            facts.file = self.place(&location, &mappings).await?;
        }
        if let Some(workspace) = target.workspace() {
            let location = self.checkouts.locate(workspace);
            facts.workspace = Some(self.place(&location, &mappings).await?);
            return Ok(facts);
        }
        let cwd = target.cwd.as_deref().map(|cwd| self.checkouts.locate(cwd));
        if let Some(cwd) = &cwd {
            facts.cwd = self.place(cwd, &mappings).await?;
            facts.cwd_is_home = self.checkouts.is_home(&cwd.directory);
        }
        for root in &target.roots {
            let root = self.checkouts.locate(root);
            if let Some(cwd) = &cwd {
                facts.cwd_is_in_a_root |= cwd.directory.starts_with(&root.directory);
            }
            facts.roots.push(self.place(&root, &mappings).await?);
        }
        Ok(facts)
    }

    async fn place(&self, location: &Location, mappings: &[Mapping<'_>]) -> Result<Place> {
        let mapping = innermost(mappings, &location.directory)?;
        let Some(checkout) = &location.checkout else {
            return Ok(mapping.map_or(Place::Plain, |mapping| Place::Mapped(mapping.repo.clone())));
        };
        if let Some(mapping) = mapping
            && mapping.folder.starts_with(&checkout.root)
        {
            return Ok(Place::Mapped(mapping.repo.clone()));
        }
        // A linked worktree is mapped as its main worktree is, wherever it lies.
        if let Some(main) = checkout.main_worktree()
            && let Ok(within) = location.directory.strip_prefix(&checkout.root)
            && let Some(mapping) = innermost(mappings, &main.join(within))?
            && mapping.folder.starts_with(main)
        {
            return Ok(Place::Mapped(mapping.repo.clone()));
        }
        // The mapping of one checkout says nothing about another that is nested in it.
        let mapping = mapping.filter(|mapping| self.checkouts.around(&mapping.folder).is_none());
        Ok(Place::Checkout {
            root: checkout.root.clone(),
            clone: checkout
                .main_worktree()
                .unwrap_or(&checkout.root)
                .to_owned(),
            remotes: self.checkouts.remotes(checkout).await,
            folder_mapping: mapping.map(|mapping| mapping.repo.clone()),
        })
    }

    async fn remotes_around(&self, location: &Location) -> Option<Arc<Remotes>> {
        let checkout = location.checkout.as_ref()?;
        self.checkouts.remotes(checkout).await.ok()
    }

    fn mappings(&self) -> Vec<Mapping<'_>> {
        let entries = self.config.workspace_mappings.iter();
        entries
            .map(|(folder, repo)| Mapping {
                folder: real_or_given(&folder.0),
                repo,
            })
            .collect()
    }

    fn known(&self) -> Known<'_> {
        let mut synced = Vec::new();
        for entry in self.registry.repositories.values() {
            synced.push(&entry.current_name);
            synced.extend(&entry.aliases);
        }
        Known {
            followed: self.config.followed_repos(),
            synced,
            is_login_host: github::is_login_host,
        }
    }

    /// An agent chooses `workspace_path`, so it must lie in a directory that the user named or
    /// opened.
    fn check_is_allowed(&self, workspace: &Path, target: &Target) -> Result<()> {
        let refuse = |why: &str| {
            Err(Code::WorkspacePathUnsafe
                .because(format!("{} {why}", workspace.display()))
                .hint(
                    "Name the repository instead, or run `repo-knowledge setup` in that checkout.",
                ))
        };
        let goes_up = workspace
            .components()
            .any(|part| part == Component::ParentDir);
        if !workspace.is_absolute() || goes_up {
            return refuse("is not an absolute path free of `..`");
        }

        let mapped = self.config.workspace_mappings.keys();
        let mut allowed: Vec<PathBuf> = mapped.map(|folder| folder.0.clone()).collect();
        allowed.extend(target.server_workspace.clone());
        allowed.extend(target.roots.iter().cloned());
        if let Some(cwd) = &target.cwd
            && let Some(checkout) = &self.checkouts.locate(cwd).checkout
        {
            allowed.push(checkout.root.clone());
        }
        let really_allowed: Vec<PathBuf> = allowed.iter().map(|path| real_or_given(path)).collect();
        let lies_in = |path: &Path, folders: &[PathBuf]| {
            folders.iter().any(|folder| path.starts_with(folder))
        };

        if !lies_in(workspace, &allowed) && !lies_in(&real_or_given(workspace), &really_allowed) {
            return refuse("is outside every workspace in workspaceMappings");
        }
        if !lies_in(&real_directory(workspace)?, &really_allowed) {
            return refuse("leads out of its workspace through a symbolic link");
        }
        Ok(())
    }
}

/// The mapping with the longest folder around `directory`.
fn innermost<'a, 'b>(
    mappings: &'a [Mapping<'b>],
    directory: &Path,
) -> Result<Option<&'a Mapping<'b>>> {
    let around = mappings
        .iter()
        .filter(|mapping| directory.starts_with(&mapping.folder));
    let Some(innermost) = around.max_by_key(|mapping| mapping.folder.as_os_str().len()) else {
        return Ok(None);
    };
    for other in mappings {
        if other.folder == innermost.folder && other.repo != innermost.repo {
            let message = format!(
                "{} is mapped to both {} and {}",
                other.folder.display(),
                other.repo,
                innermost.repo
            );
            return Err(Code::WorkspaceMappingAmbiguous
                .because(message)
                .hint("Remove one of them from workspaceMappings in config.json."));
        }
    }
    Ok(Some(innermost))
}

fn real_directory(path: &Path) -> Result<PathBuf> {
    match path.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        _ => Err(Code::WorkspaceNotFound
            .because(format!("{} is not a directory", path.display()))
            .hint("Check the path.")),
    }
}
