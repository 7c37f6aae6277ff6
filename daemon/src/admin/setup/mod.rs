//! The daemon's side of guided setup. Each step is stored by itself, so it can stop anywhere.

pub mod reviewers;

use std::{fs, path::PathBuf, slice, sync::Arc};

use proto::{
    RepoName, Result, Time,
    calls::{
        BeginSetup, Done, FindProviders, SaveSetup, SetupAnswers, SetupProgress, SetupView, Target,
    },
    ids::RepoId,
    vocabulary::LlmMode,
};
use rk_core::model::{
    config::Config,
    consent::{self, Recipient},
    sync_record::SyncRecord,
};
use serde::{Deserialize, Serialize};

use crate::{
    adapters::{
        config_file::ConfigEditor,
        os::{
            blocking,
            files::{self, real_or_given},
            process,
        },
        providers::{self, jev},
    },
    repos::{Repo, Repos},
};

/// `setup-state.json`, in repo-knowledge-mcp's format.
#[derive(Serialize, Deserialize)]
struct SetupState {
    schema_version: u32,
    repo_id: RepoId,
    repository: RepoName,
    workspace_path: Option<PathBuf>,
    #[serde(flatten)]
    progress: SetupProgress,
    created_at: Time,
    updated_at: Time,
}

fn state_path(repo: &Repo) -> PathBuf {
    repo.store
        .directory()
        .map(|directory| directory.join("setup-state.json"))
        .unwrap_or_default()
}

fn read_state(repo: &Repo) -> Option<SetupState> {
    serde_json::from_slice(&fs::read(state_path(repo)).ok()?).ok()
}

pub async fn begin(repos: Arc<Repos>, target: Target, input: BeginSetup) -> Result<SetupView> {
    process::use_tools(input.tools.clone());
    repos
        .state
        .update_async(|state| state.tools = input.tools)
        .await?;
    let repo = repos.find_or_register(target.clone()).await?;
    repo.settings.for_consent()?;
    let resolver = repos.resolver(&repo.settings)?;
    let workspace = resolver.folder_to_map(&target, &repo.names).await?;
    let has_jev_key = jev::key().await.is_some();
    blocking(move || {
        let checkpoint = repo.sync_record()?.checkpoint;
        Ok(SetupView {
            workspace,
            repo: repo.name.clone(),
            repo_id: repo.store.repo_id().clone(),
            storage_path: repo
                .store
                .directory()
                .map(PathBuf::from)
                .unwrap_or_default(),
            state_path: state_path(&repo),
            earlier: read_state(&repo).map(|state| state.progress),
            synced_to: checkpoint.map(|checkpoint| checkpoint.last_updated_at),
            answers: consent::answers(repo.config(), &repo.names),
            is_denied: consent::is_denied(&repo.config().policy(&repo.names)),
            shares_provider_with: others_with_provider(&repo),
            has_jev_key,
        })
    })
    .await
}

/// The providers whose clients are installed and logged in with a subscription. Asking a client
/// about its login sends no review text, so it needs no consent.
pub async fn find_providers(_: Arc<Repos>, _: Target, _: FindProviders) -> Result<Vec<LlmMode>> {
    let mut found = Vec::new();
    for mode in [LlmMode::Anthropic, LlmMode::OpenAi] {
        if let Some(route) = consent::provider_route(mode)
            && providers::is_logged_in(route).await
        {
            found.push(mode);
        }
    }
    Ok(found)
}

/// The other repositories that the provider learns from, since there is one provider for all.
fn others_with_provider(repo: &Repo) -> Vec<RepoName> {
    let mut others = repo.config().followed_repos();
    others.retain(|name| {
        let is_allowed =
            consent::check(repo.config(), slice::from_ref(name), Recipient::Provider).is_ok();
        is_allowed && !repo.names.contains(name)
    });
    others
}

pub async fn save(repos: Arc<Repos>, target: Target, input: SaveSetup) -> Result<Done> {
    let repo = repos.find_or_register(target).await?;
    blocking(move || {
        // This comes before the repository is followed, or the schedule could fetch all its
        // history.
        let set_floor = |record: &mut SyncRecord| {
            if record.checkpoint.is_none() {
                record.floor = input.progress.initial_since.clone();
            }
        };
        repo.store
            .write(|change| change.update_singleton(set_floor))?;
        // In one edit, so that the repository is never followed under a consent that others gave.
        let own_names = repos.registry()?.own_names(repo.store.repo_id());
        repos.config.edit(|file, config| {
            follow(file, &repo, input.workspace.as_ref());
            record_answers(file, config, &own_names, &input.answers);
        })?;
        let now = Time::now();
        let state = SetupState {
            schema_version: 1,
            repo_id: repo.store.repo_id().clone(),
            repository: repo.name.clone(),
            workspace_path: input.workspace,
            progress: input.progress,
            created_at: read_state(&repo).map_or(now.clone(), |earlier| earlier.created_at),
            updated_at: now,
        };
        files::replace_json(&state_path(&repo), &state)?;
        Ok(Done {})
    })
    .await
}

fn follow(file: &ConfigEditor, repo: &Repo, workspace: Option<&PathBuf>) {
    let config = repo.config();
    if config.repos.iter().all(|name| !repo.names.contains(name)) {
        let followed = config.repos.iter().chain([&repo.name]);
        file.set(
            &[],
            "repos",
            followed.map(RepoName::to_string).collect::<Vec<_>>(),
        );
    }
    if config.default_repo.is_none() {
        file.set(&[], "defaultRepo", repo.name.to_string());
    }
    if let Some(workspace) = workspace
        && repo
            .mapped_workspaces()
            .all(|mapped| real_or_given(mapped) != *workspace)
    {
        file.set(
            &["workspaceMappings"],
            &workspace.to_string_lossy(),
            repo.name.to_string(),
        );
    }
}

fn record_answers(
    file: &ConfigEditor,
    config: &Config,
    names: &[RepoName],
    answers: &SetupAnswers,
) {
    if config.follows(names) && *answers == consent::answers(config, names) {
        return;
    }
    let changed = consent::with_routes_for(config, answers);
    file.set_switches(config, &changed);
    file.set_policy(
        config,
        names,
        &consent::policy_for(&changed, names, answers),
    );
}
