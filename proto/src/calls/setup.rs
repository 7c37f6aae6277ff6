//! Guided setup.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Done, call};
use crate::{
    RepoName, Time,
    ids::RepoId,
    vocabulary::{LlmMode, words},
};

call!(BeginSetup => SetupView, "person/setup/begin", repeatable: true);
call!(SaveSetup => Done, "person/setup/save", repeatable: true);
call!(ListReviewers => Vec<Reviewer>, "person/setup/reviewers", repeatable: true);
call!(ListReviewBots => Vec<Reviewer>, "person/setup/bots", repeatable: true);
call!(TrustReviewBots => Done, "person/setup/trust_bots", repeatable: true);
call!(FindProviders => Vec<LlmMode>, "person/setup/providers", repeatable: true);
call!(TrustReviewers => Done, "person/setup/trust", repeatable: true);

/// Finds the repository on GitHub and gives it a store. The configuration stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BeginSetup {
    pub tools: Tools,
}

/// Where the user's shell finds programs and their logins, for a daemon that an agent starts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tools {
    pub directories: Vec<PathBuf>,
    pub variables: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetupView {
    pub repo: RepoName,
    pub repo_id: RepoId,
    pub workspace: Option<PathBuf>,
    pub storage_path: PathBuf,
    pub state_path: PathBuf,
    pub earlier: Option<SetupProgress>,
    /// Where sync has got to.
    pub synced_to: Option<Time>,
    pub answers: SetupAnswers,
    /// Whether `repoPolicies` keeps all of the repository's text on this machine.
    pub is_denied: bool,
    /// The other repositories that a change of the provider would affect.
    pub shares_provider_with: Vec<RepoName>,
    pub has_jev_key: bool,
}

words!(SetupPhase in "kebab-case" { Configured, Synced, TrustConfigured, Complete });

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetupProgress {
    pub phase: SetupPhase,
    /// `None` means all history.
    pub initial_since: Option<Time>,
}

/// What may be sent of one repository, and the provider, which is the same for all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetupAnswers {
    pub provider: bool,
    pub mode: LlmMode,
    pub model: Option<String>,
    pub base_url: String,
    pub jev: bool,
    pub host_assisted: bool,
    /// Whether the agent also gets the commented code. `None` leaves it as it is.
    pub include_diff_hunk: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SaveSetup {
    pub workspace: Option<PathBuf>,
    pub answers: SetupAnswers,
    pub progress: SetupProgress,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListReviewers {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reviewer {
    pub login: String,
    pub actor_id: String,
    pub comments: u32,
    pub is_trusted: bool,
    /// Whether GitHub shows no tie between them and the repository.
    #[serde(default)]
    pub is_outsider: bool,
}

/// Sets the trust of exactly these reviewers, either way.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TrustReviewers(pub Vec<Reviewer>);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListReviewBots {}

/// Sets whether the comments of exactly these bots are learned from, either way.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TrustReviewBots(pub Vec<Reviewer>);

/// Finds the providers whose clients are logged in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FindProviders {}
