//! Deciding, without the network, which repository a call is about.

use std::path::{Component, Path, PathBuf};

use proto::{Code, Details, Error, RepoName, Result, calls::Target};

use super::Registry;
use crate::{
    git::checkout::{self, Checkout, Checkouts},
    model::config::Config,
    os::files::real_or_given,
};

pub struct Resolver<'a> {
    pub config: &'a Config,
    pub registry: &'a Registry,
    pub checkouts: &'a Checkouts,
}

impl Resolver<'_> {
    pub async fn resolve(&self, target: &Target) -> Result<RepoName> {
        if let Some(name) = &target.repo {
            return Ok(name.clone());
        }
        if let Some(workspace) = &target.workspace_path {
            self.check_vouched_for(workspace, target)?;
            if let Some(name) = self.by_remote(workspace).await {
                return Ok(name);
            }
        }
        if let Some(name) = &target.server_repo {
            return Ok(name.clone());
        }
        if let Some(workspace) = &target.server_workspace {
            real_directory(workspace)?;
            if let Some(name) = self.by_remote(workspace).await {
                return Ok(name);
            }
        }
        let directory = target
            .workspace_path
            .as_ref()
            .or(target.server_workspace.as_ref())
            .or(target.cwd.as_ref());
        if let Some(directory) = directory {
            if let Some(name) = self.by_mapping(directory)? {
                return Ok(name);
            }
            if let Some(checkout) = self
                .checkouts
                .around(directory)
                .await
                .filter(|found| !found.remotes.is_empty())
            {
                // The default repository's rules do not belong in a checkout of another.
                return self
                    .choose_remote(&checkout)
                    .ok_or_else(|| self.unresolved("this checkout has no GitHub remote"));
            }
        }
        self.config
            .default_repo
            .clone()
            .ok_or_else(|| self.unresolved("no repository was named, and this is no checkout"))
    }

    async fn by_remote(&self, directory: &Path) -> Option<RepoName> {
        self.choose_remote(&*self.checkouts.around(directory).await?)
    }

    /// A repository that the user follows; else the one that a fork's reviews take place in.
    fn choose_remote(&self, checkout: &Checkout) -> Option<RepoName> {
        let followed = self.config.followed_repos();
        let known: Vec<&RepoName> = self
            .registry
            .repositories
            .values()
            .map(|entry| &entry.current_name)
            .chain(&followed)
            .collect();
        let remote = |wanted: &str| {
            checkout
                .remotes
                .iter()
                .find(|(remote, _)| remote == wanted)
                .map(|(_, name)| name)
        };
        let (origin, upstream) = (remote("origin"), remote("upstream"));
        let all = || checkout.remotes.iter().map(|(_, name)| name);
        let in_order = || origin.into_iter().chain(upstream).chain(all());
        let is_github = |host: &str| {
            host.contains("github")
                || host.ends_with(".ghe.com")
                || known.iter().any(|name| name.host() == host)
                || crate::github::is_login_host(host)
        };
        in_order()
            .find(|name| followed.contains(name))
            .or_else(|| in_order().find(|name| self.registry.find(name).is_some()))
            .or_else(|| {
                upstream
                    .into_iter()
                    .chain(origin)
                    .chain(all())
                    .find(|name| is_github(name.host()))
            })
            .cloned()
    }

    fn by_mapping(&self, directory: &Path) -> Result<Option<RepoName>> {
        if self.config.workspace_mappings.is_empty() {
            return Ok(None);
        }
        let directory = real_or_given(directory);
        let mappings = self
            .config
            .workspace_mappings
            .iter()
            .map(|(root, name)| (real_or_given(&root.0), name));
        let mut around: Vec<_> = mappings
            .filter(|(root, _)| directory.starts_with(root))
            .collect();
        around.sort_by_key(|(root, _)| std::cmp::Reverse(root.as_os_str().len()));
        match around.as_slice() {
            [(root, first), (other_root, second), ..] if root == other_root && first != second => {
                Err(Code::WorkspaceMappingAmbiguous
                    .because(format!(
                        "{} is mapped to both {first} and {second}",
                        root.display()
                    ))
                    .hint("Remove one of them from workspaceMappings in config.json."))
            }
            _ => Ok(around.first().map(|(_, name)| (*name).clone())),
        }
    }

    /// An agent chooses `workspace_path`, so it must not reach directories that the user never named.
    fn check_vouched_for(&self, workspace: &Path, target: &Target) -> Result<()> {
        let refuse = |why: &str| {
            Err(Code::WorkspacePathUnsafe
                .because(format!("{} {why}", workspace.display()))
                .hint(
                    "Name the repository instead, or run `repo-knowledge setup` in that checkout.",
                ))
        };
        if !workspace.is_absolute()
            || workspace
                .components()
                .any(|part| part == Component::ParentDir)
        {
            return refuse("is not an absolute path free of `..`");
        }
        let mapped = self
            .config
            .workspace_mappings
            .keys()
            .map(|root| root.0.as_path());
        let own_checkout = target.cwd.as_deref().and_then(checkout::root_of);
        let roots: Vec<PathBuf> = mapped
            .chain(target.server_workspace.as_deref())
            .chain(own_checkout)
            .map(Path::to_owned)
            .collect();
        let real_roots: Vec<PathBuf> = roots.iter().map(|root| real_or_given(root)).collect();
        let lies_in =
            |path: &Path, roots: &[PathBuf]| roots.iter().any(|root| path.starts_with(root));
        if !lies_in(workspace, &roots) && !lies_in(&real_or_given(workspace), &real_roots) {
            return refuse("is outside every workspace in workspaceMappings");
        }
        if !lies_in(&real_directory(workspace)?, &real_roots) {
            return refuse("leads out of its workspace through a symbolic link");
        }
        Ok(())
    }

    fn unresolved(&self, why: &str) -> Error {
        let candidates: Vec<String> = self
            .config
            .followed_repos()
            .iter()
            .map(RepoName::to_string)
            .collect();
        let hint = match candidates.as_slice() {
            [] => {
                "Name one as owner/name, or run `repo-knowledge setup` in its checkout.".to_owned()
            }
            known => format!("Name one, such as {}.", known.join(" or ")),
        };
        Code::RepositoryUnresolved
            .because(why)
            .hint(hint)
            .details(Details::Resolution { candidates })
    }
}

fn real_directory(path: &Path) -> Result<PathBuf> {
    path.canonicalize()
        .ok()
        .filter(|real| real.is_dir())
        .ok_or_else(|| {
            Code::WorkspaceNotFound
                .because(format!("{} is not a directory", path.display()))
                .hint("Check the path.")
        })
}
