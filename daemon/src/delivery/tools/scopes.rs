//! Holds a scope that somebody has just written against the checkout in which they work.

use std::sync::Arc;

use proto::{
    Result,
    calls::{CheckScope, CheckedScope, Target},
    ids::Glob,
};
use rk_core::{
    model::{scope, trigger, written_scope::WrittenScope},
    text::composed,
};

use crate::{
    adapters::{git, os::blocking},
    repos::{Repo, Repos},
};

/// Lets a person see the scope as it would be stored, before they decide.
pub async fn check(repos: Arc<Repos>, target: Target, input: CheckScope) -> Result<CheckedScope> {
    let repo = repos.find_or_local(target).await?;
    trigger::check(&input.triggers)?;
    let written = read(&repo, input.scope).await?;
    written.check_form()?;
    Ok(CheckedScope {
        warnings: written.warnings(),
        coverage: written.coverage,
        scope: written.globs,
    })
}

pub async fn read(repo: &Repo, globs: Vec<Glob>) -> Result<WrittenScope> {
    scope::check(&globs)?;
    let mut files = None;
    if !globs.is_empty()
        && let Some(root) = repo.checkout().await
    {
        files = git::working_files(&root).await;
    }
    blocking(move || {
        let files: Option<Vec<String>> =
            files.map(|files| files.iter().map(|path| composed(path)).collect());
        Ok(WrittenScope::read(&globs, files.as_deref()))
    })
    .await
}
