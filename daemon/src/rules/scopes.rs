//! Holds a scope that somebody has just written against the checkout in which they work.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use proto::{
    Result,
    calls::{CheckScope, CheckedScope, Target},
    ids::Glob,
};

use crate::{
    git::listing,
    model::{scope, written_scope::WrittenScope},
    os::blocking,
    repos::{Repo, Repos},
    text::composed,
};

/// Lets a person see the scope as it would be stored, before they decide.
pub async fn check(repos: Arc<Repos>, target: Target, input: CheckScope) -> Result<CheckedScope> {
    let repo = repos.find(target.clone()).await?;
    let written = read(&repos, &repo, &target, input.scope).await?;
    written.check_form()?;
    Ok(CheckedScope {
        warnings: written.warnings(),
        coverage: written.coverage,
        scope: written.globs,
    })
}

pub async fn read(
    repos: &Repos,
    repo: &Repo,
    target: &Target,
    globs: Vec<Glob>,
) -> Result<WrittenScope> {
    scope::check(&globs)?;
    let mut files = None;
    if !globs.is_empty()
        && let Some(root) = checkout_of(repos, repo, target).await
    {
        files = listing::files(&root).await;
    }
    blocking(move || {
        let files: Option<Vec<String>> =
            files.map(|files| files.iter().map(|path| composed(path)).collect());
        Ok(WrittenScope::read(&globs, files.as_deref()))
    })
    .await
}

/// The caller's own checkout comes first, because its branch may have folders that others lack.
pub async fn checkout_of(repos: &Repos, repo: &Repo, target: &Target) -> Option<PathBuf> {
    let resolver = repos.resolver(repo.config()).ok()?;
    let mut folders: Vec<&Path> = target.workspace().into_iter().collect();
    folders.extend(target.cwd.as_deref());
    folders.extend(target.roots.iter().map(PathBuf::as_path));
    folders.extend(repo.mapped_workspaces().map(PathBuf::as_path));
    for folder in folders {
        // A checkout of dotfiles holds every folder, and is nobody's project.
        if let Some(checkout) = &resolver.checkouts.locate(folder).checkout
            && !resolver.checkouts.is_home(&checkout.root)
            && let Ok(name) = resolver.resolve(&Target::directory(folder.into())).await
            && repo.names.contains(&name)
        {
            return Some(checkout.root.clone());
        }
    }
    None
}
