//! The daemon's side of guided setup. Each step is stored by itself, so it can stop anywhere.

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc};

use proto::{
    RepoName, Result, Time,
    calls::{
        BeginSetup, Consent, Done, ListReviewers, Reviewer, SaveSetup, SetupProgress, SetupView,
        Target, TrustReviewers,
    },
    ids::RepoId,
    vocabulary::{ActorKind, Association, LlmMode, Trust},
};
use serde::{Deserialize, Serialize};

use crate::{
    config_file::{ConfigEditor, ConfigFile},
    distill::queue,
    model::{
        config::Config,
        consent::{self, Recipient},
        sync_record::SyncRecord,
        trust,
    },
    os::{
        blocking,
        files::{self, real_or_given},
        process,
    },
    providers::jev,
    repos::{Registrar, Repo},
    state::StateFile,
};

/// What the steps of setup work with.
pub struct Setup {
    pub registrar: Arc<Registrar>,
    pub config: Arc<ConfigFile>,
    pub state: Arc<StateFile>,
}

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

pub async fn begin(setup: Arc<Setup>, target: Target, input: BeginSetup) -> Result<SetupView> {
    process::use_tools(input.tools.clone());
    setup
        .state
        .update_async(|state| state.tools = input.tools)
        .await?;
    let repo = setup.registrar.find_or_register(target.clone()).await?;
    let config = repo.settings.for_consent()?;
    let resolver = setup.registrar.repos().resolver(repo.config())?;
    let workspace = resolver.folder_to_map(&target, &repo.names).await?;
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
        synced_to: repo
            .sync_record()?
            .checkpoint
            .map(|checkpoint| checkpoint.last_updated_at),
        consent: consent(config),
        policy: config.policy(&repo.names, |policy| policy.allow_cloud_transmission),
        has_jev_key: jev::key().await.is_some(),
    })
}

/// What the global switches allow, whatever one repository's policy says.
fn consent(config: &Config) -> Consent {
    let allows = |recipient| consent::check(config, &[], recipient).is_ok();
    Consent {
        provider: allows(Recipient::Provider),
        mode: config.llm.mode,
        model: config.llm.model.as_deref().map(str::to_owned),
        base_url: config.llm.base_url.0.clone(),
        jev: allows(Recipient::Jev),
        host_assisted: allows(Recipient::Agent),
    }
}

pub async fn save(setup: Arc<Setup>, target: Target, input: SaveSetup) -> Result<Done> {
    let repo = setup.registrar.find_or_register(target).await?;
    blocking(move || {
        // Before the repository is followed, or the schedule could fetch all of its history.
        let floor = |record: &mut SyncRecord| {
            record.floor = if record.checkpoint.is_none() {
                input.progress.initial_since.clone()
            } else {
                record.floor.take()
            }
        };
        repo.store.write(|change| change.update_singleton(floor))?;
        setup.config.edit(|file| {
            follow(file, &repo, input.workspace.as_ref());
            record_consent(file, &repo, &consent(repo.config()), &input.consent);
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
        files::replace_json(&state_path(&repo), &state).map(|()| Done {})
    })
    .await
}

fn follow(file: &ConfigEditor, repo: &Repo, workspace: Option<&PathBuf>) {
    let config = repo.config();
    if config.repos.iter().all(|name| !repo.names.contains(name)) {
        file.set(
            &[],
            "repos",
            config
                .repos
                .iter()
                .chain([&repo.name])
                .map(RepoName::to_string)
                .collect::<Vec<_>>(),
        );
    }
    if config.default_repo.is_none() {
        file.set(&[], "defaultRepo", repo.name.to_string());
    }
    if let Some(new) = workspace.filter(|new| {
        repo.mapped_workspaces()
            .all(|mapped| real_or_given(mapped) != **new)
    }) {
        file.set(
            &["workspaceMappings"],
            &new.to_string_lossy(),
            repo.name.to_string(),
        );
    }
}

/// Writes only the answers that changed.
fn record_consent(file: &ConfigEditor, repo: &Repo, before: &Consent, after: &Consent) {
    let is_local = after.mode == LlmMode::Local;
    if before.provider != after.provider || before.mode != after.mode {
        file.set(
            &["llm"],
            "allowCloudTransmission",
            after.provider && !is_local,
        );
        // Without a mode, no repository's own `true` outlives a No.
        file.set(
            &["llm"],
            "mode",
            if after.provider {
                after.mode
            } else {
                LlmMode::Disabled
            }
            .to_string(),
        );
    }
    if let Some(model) = after.model.as_ref().filter(|_| before.model != after.model) {
        file.set(&["llm"], "model", model.clone());
    }
    if before.base_url != after.base_url {
        file.set(&["llm"], "baseUrl", after.base_url.clone());
    }
    if before.jev != after.jev {
        file.set(
            &["mergeClassifier"],
            "mode",
            if after.jev { "jev" } else { "provider" },
        );
        file.set(&["mergeClassifier"], "allowCloudTransmission", after.jev);
    }
    if before.host_assisted != after.host_assisted {
        for flag in ["enabled", "allowReviewContentTransmission"] {
            file.set(&["hostAssistedDistillation"], flag, after.host_assisted);
        }
    }
    tracing::info!("{}: setup saved its answers", repo.name);
}

/// People who have reviewed here, most comments first. Replies on their own pull requests are no reviews.
pub fn reviewers(repo: &Repo, _: ListReviewers) -> Result<Vec<Reviewer>> {
    let mut seen: BTreeMap<(String, String), Reviewer> = BTreeMap::new();
    repo.store.read(|ledger| {
        ledger.for_each_thread(|thread| {
            let author = ledger
                .pull_request(thread.pr_number)?
                .and_then(|stored| stored.pull_request.author);
            for actor in thread
                .non_noise_comments()
                .map(|comment| trust::label(&comment.actor, &repo.config().trust))
            {
                let is_trusted = actor.trust == Trust::Trusted;
                let is_colleague = actor.actor_kind == ActorKind::User
                    && (is_trusted
                        || !actor
                            .author_association
                            .is_some_and(Association::is_outsider));
                if let Some((login, actor_id)) =
                    actor.login.zip(actor.actor_id).filter(|_| is_colleague)
                {
                    let is_review = Some(&login) != author.as_ref();
                    let key = (login.to_lowercase(), actor_id.clone());
                    seen.entry(key)
                        .or_insert(Reviewer {
                            login,
                            actor_id,
                            comments: 0,
                            is_trusted,
                        })
                        .comments += u32::from(is_review);
                }
            }
            Ok(())
        })
    })?;
    // A login that was seen with two ids has changed hands.
    let is_unique = |login: &str| seen.keys().filter(|(other, _)| other == login).count() == 1;
    let mut reviewers: Vec<_> = seen
        .iter()
        .filter(|((login, _), reviewer)| {
            is_unique(login) && (reviewer.comments > 0 || reviewer.is_trusted)
        })
        .map(|(_, reviewer)| reviewer.clone())
        .collect();
    reviewers.sort_by_key(|reviewer| std::cmp::Reverse(reviewer.comments));
    Ok(reviewers)
}

pub async fn trust(
    setup: Arc<Setup>,
    target: Target,
    TrustReviewers(reviewers): TrustReviewers,
) -> Result<Done> {
    let repo = setup.registrar.repos().find(target).await?;
    blocking(move || {
        let mut policy = repo.config().trust.clone();
        for reviewer in reviewers {
            policy.trusted_logins.retain(|login| {
                !login
                    .trim_start_matches('@')
                    .eq_ignore_ascii_case(&reviewer.login)
            });
            policy.trusted_actor_ids.remove(&reviewer.actor_id);
            if reviewer.is_trusted {
                policy.trusted_logins.insert(reviewer.login);
                policy.trusted_actor_ids.insert(reviewer.actor_id);
            }
        }
        if policy.digest() != repo.config().trust.digest() {
            setup.config.edit(|file| {
                file.set(
                    &["trust"],
                    "trustedLogins",
                    Vec::from_iter(policy.trusted_logins),
                );
                file.set(
                    &["trust"],
                    "trustedActorIds",
                    Vec::from_iter(policy.trusted_actor_ids),
                );
            })?;
            repo.store
                .write(|change| queue::follow_all(change, &setup.config.current().config))?;
        }
        Ok(Done {})
    })
    .await
}
