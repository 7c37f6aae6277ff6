//! Looking after a home.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::call;
use crate::{RepoName, ids::TransactionId, vocabulary::words};

call!(Reindex => Reindexed, "ctl/reindex", repeatable: true);
call!(Redistill => Requeued, "ctl/redistill", repeatable: true);
call!(Reconcile => Reconciled, "ctl/reconcile", repeatable: true);
call!(Backup => BackedUp, "ctl/backup", repeatable: false);
call!(Diagnose => Report, "ctl/doctor", repeatable: true);
call!(Locate => Located, "ctl/locate", repeatable: true);
call!(Forget => Forgotten, "person/forget", repeatable: false);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reindex {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reindexed {
    pub repo: RepoName,
    pub knowledge: u64,
    pub evidence: u64,
    pub jobs: u64,
    pub submissions: u64,
}

/// Which threads to queue again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Redistill {
    All,
    Author(String),
    PromptVersion(String),
    Failed,
    /// Those last distilled under another prompt or other trust settings.
    Outdated,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Requeued {
    pub selected_threads: u32,
    pub created_jobs: u32,
    pub reset_jobs: u32,
    pub reclassified_comments: u32,
    pub unchanged: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reconcile {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reconciled {
    pub repo: RepoName,
    pub written: u32,
    pub unchanged: u32,
    pub transaction_id: Option<TransactionId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Backup {
    /// An absolute path outside the home, where nothing is yet.
    pub destination: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BackedUp {
    pub path: PathBuf,
    pub repositories: usize,
    pub files: usize,
    /// The stores that could not be read. Their files were copied as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<DamagedStore>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DamagedStore {
    pub repo: RepoName,
    pub cause: String,
}

/// What `restore` did. It runs without a daemon, so it has no route.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Restored {
    pub repositories: Vec<RepoName>,
    /// The stores of the backup that could not be read, and were not restored.
    pub damaged: Vec<DamagedStore>,
    pub config_replaced: bool,
    /// Whether `repositories.json` could not be read, and now lists only what was restored.
    pub registry_rebuilt: bool,
    /// Where the stores and files that were replaced are kept.
    pub previous: Option<PathBuf>,
}

/// Finds the repository that a target means, without opening its store.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Locate {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Located {
    pub repo: RepoName,
    /// Its directory in the home, once it has one.
    pub storage_path: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Forget {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Forgotten {
    pub repo: RepoName,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Diagnose {}

words!(Verdict in "snake_case" { Pass, Warn, Fail });

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub ok: bool,
    pub summary: crate::vocabulary::Tally<Verdict>,
    pub checks: Vec<Check>,
}

impl Report {
    pub fn of(checks: Vec<Check>) -> Self {
        Self {
            ok: checks.iter().all(|check| check.status != Verdict::Fail),
            summary: crate::vocabulary::tally(checks.iter().map(|check| (check.status, 1))),
            checks,
        }
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Check {
    pub id: String,
    pub status: Verdict,
    pub message: String,
    pub remedy: Option<String>,
    pub path: Option<PathBuf>,
    /// The id of the check whose failure kept this one from running.
    pub blocked_by: Option<String>,
}

impl Check {
    pub fn pass(id: &str, message: impl Into<String>) -> Self {
        Self {
            id: id.to_owned(),
            status: Verdict::Pass,
            message: message.into(),
            remedy: None,
            path: None,
            blocked_by: None,
        }
    }

    pub fn warn(id: &str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            status: Verdict::Warn,
            remedy: Some(remedy.into()),
            ..Self::pass(id, message)
        }
    }

    pub fn fail(id: &str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            status: Verdict::Fail,
            ..Self::warn(id, message, remedy)
        }
    }

    pub fn skipped(id: &str, because_of: &str) -> Self {
        Self {
            blocked_by: Some(because_of.to_owned()),
            ..Self::warn(id, "not checked", format!("See to {because_of} first."))
        }
    }

    pub fn at(self, path: impl Into<PathBuf>) -> Self {
        Self {
            path: Some(path.into()),
            ..self
        }
    }
}
