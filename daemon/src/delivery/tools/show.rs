//! `rules`: what an agent would get, for the paths and the change that a person names.

use std::{path::Path, sync::Arc};

use path_clean::PathClean;
use proto::{
    Result,
    bounded::Text,
    calls::{Explanation, ShowRules, Target},
};
use rk_core::{
    ranking::{Question, RuleDoc, select},
    text::sorted_set,
};
use tokio::task::block_in_place;

use super::{change, explain::explain, paths, serve};
use crate::{adapters::git, repos::Repos};

pub async fn show(repos: Arc<Repos>, target: Target, input: ShowRules) -> Result<Explanation> {
    let repo = repos.find(target.clone()).await?;
    let catalog = repo.store.catalog();
    let files = files_meant(&repos, &target, &input.question.file_paths).await;
    let mut paths = paths::normalize(&repo, files.iter().map(String::as_str))?;
    let mut read = None;
    if let Some(asked) = &input.change {
        let checkout = change::checkout(&repos, &target)?;
        let index = catalog.index();
        let change = change::read(&checkout, &target, asked, index, RuleDoc::has_triggers).await?;
        paths = sorted_set([paths, change.ranked_paths()].concat());
        read = Some(change);
    }
    block_in_place(|| {
        let diff = read.as_ref().map(|change| &change.diff);
        let question = Question::new(&paths, input.question.task.as_deref(), diff);
        let ranked = catalog.index().rank(&question);
        let selection = select::for_request(&ranked, serve::limit(&input.question));
        let reasons = input
            .explains
            .then(|| explain(&catalog, &question, &ranked, &selection));
        let (explanations, near_misses) = reasons.unwrap_or_default();
        Ok(Explanation {
            answer: serve::answer(&repo, &catalog, &question, &selection)?,
            explanations,
            near_misses,
            changed_file_count: read.as_ref().map(|change| change.paths.len()),
        })
    })
}

/// People type paths from where they stand, and mean a folder's files when they name the folder.
/// Scopes are matched against files, from the root of the checkout.
async fn files_meant(repos: &Repos, target: &Target, typed: &[Text]) -> Vec<String> {
    let Some(checkout) = repos.callers_checkout(target) else {
        return typed.iter().map(Text::to_string).collect();
    };
    let root = checkout.root.as_path();
    let cwd = target.cwd.as_deref().filter(|cwd| cwd.starts_with(root));
    let mut files = Vec::new();
    let mut folders = Vec::new();
    for name in typed {
        let path = cwd.unwrap_or(root).join(&**name).clean();
        match path.strip_prefix(root) {
            Ok(inside) if path.is_dir() => folders.push(inside.to_owned()),
            Ok(inside) => files.push(inside.to_string_lossy().into_owned()),
            Err(_) => files.push(name.to_string()),
        }
    }
    if !folders.is_empty() {
        let mut all = git::working_files(root).await.unwrap_or_default();
        all.retain(|file| {
            folders
                .iter()
                .any(|folder| Path::new(file).starts_with(folder))
        });
        files.extend(all);
    }
    files
}
