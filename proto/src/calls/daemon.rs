//! The daemon's own life and state.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Done, Problem, Route, SyncProgress, call};
use crate::{
    Error, RepoName, Time,
    vocabulary::{Agent, JobState, Status, Tally, words},
};

call!(Hello => Greeting, "hello", repeatable: true);
call!(HandOver => HandOverAnswer, "hand_over", repeatable: true);
call!(Stop => Done, "ctl/stop", repeatable: true);
call!(SetPaused => SetPaused, "ctl/pause", repeatable: true);
call!(GetStatus => DaemonStatus, "ctl/status", repeatable: true);

words!(Launch in "kebab-case" { Foreground, OnDemand, Service });

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hello {}

/// This and [`HandOver`] must stay readable by every version.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Greeting {
    pub version: String,
    pub protocol: u32,
    pub pid: u32,
}

/// Asks an older daemon to make way for the caller's build.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HandOver {
    pub version: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HandOverAnswer {
    pub leaving: bool,
}

/// Whether `version` is a later release than `other`.
pub fn is_newer(version: &str, other: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version
            .split(['.', '-', '+'])
            .take(3)
            .map(|part| part.parse().unwrap_or(0))
            .collect()
    };
    numbers(version) > numbers(other)
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetPaused {
    pub paused: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetStatus {}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DaemonStatus {
    pub running: bool,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub launch: Option<Launch>,
    pub started_at: Option<Time>,
    pub paused: bool,
    /// Why `config.json` is not in force.
    pub config_error: Option<Error>,
    pub model: ModelStatus,
    pub repos: Vec<RepoStatus>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ModelStatus {
    /// Calls that the daemon made unasked today (UTC), for all repositories together.
    pub background_calls_today: u32,
    pub daily_call_limit: u32,
    /// Why jobs are waiting although a route is on.
    pub parked: Option<Error>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RepoStatus {
    pub repo: RepoName,
    /// When a sync last ended without a failure.
    pub last_sync: Option<Time>,
    pub next_sync: Option<Time>,
    pub last_error: Option<Error>,
    pub syncing: Option<SyncProgress>,
    pub rules: Tally<Status>,
    pub queue: Tally<JobState>,
    /// The conventions that wait for `redistill --failed`.
    #[serde(default)]
    pub failed_write_ups: usize,
    /// The provider that may read the queued threads, or else the agent if it may.
    #[serde(default)]
    pub learns_through: Option<Route>,
    pub model_calls_today: u32,
    pub deliveries: BTreeMap<Agent, Deliveries>,
    pub problems: Vec<Problem>,
}

/// What the hooks have put in front of one agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deliveries {
    pub last_at: Time,
    pub count: u64,
    pub rules: u64,
}

#[cfg(test)]
mod tests {
    use super::is_newer;

    #[test]
    fn versions_compare_by_number() {
        assert!(is_newer("1.10.0", "1.9.3"));
        assert!(!is_newer("1.9.3", "1.10.0"));
        assert!(!is_newer("1.0.0", "1.0.0"));
    }
}
