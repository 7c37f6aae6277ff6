//! `state.json`: the little that the daemon remembers across restarts for the home as a whole.

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use proto::{Code, Home, RepoName, Result, Time, calls::Tools};
use rk_core::model::quality::GateResult;
use serde::{Deserialize, Serialize};

use super::os::{blocking, files};

pub const FILE_NAME: &str = "state.json";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub paused: bool,
    /// Until when each GitHub host refuses our requests.
    pub rate_limited_until: BTreeMap<String, Time>,
    /// Syncs to resume. They are not in a ledger, because the repository may have none on disk yet.
    pub deferred_syncs: Vec<DeferredSync>,
    pub background_calls: DailyCount,
    pub quality_gate: Option<GateResult>,
    /// Where `setup` found `gh`, `git` and the providers' programs.
    pub tools: Tools,
}

impl State {
    /// Has `repo` synced at `at`. If a sync of it is deferred already, the earlier `since` counts.
    pub fn defer_sync(&mut self, repo: RepoName, since: Option<Time>, at: Time) {
        let earlier = self
            .deferred_syncs
            .extract_if(.., |deferred| deferred.repo == repo)
            .filter_map(|deferred| deferred.since);
        let since = earlier.chain(since).min();
        self.deferred_syncs.push(DeferredSync { repo, since, at });
    }

    pub fn cancel_deferred_syncs(&mut self, repos: &[RepoName]) {
        self.deferred_syncs
            .retain(|deferred| !repos.contains(&deferred.repo));
    }
}

/// A sync that the scheduler starts at the time `at`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeferredSync {
    pub repo: RepoName,
    pub since: Option<Time>,
    pub at: Time,
}

/// A count that starts again each UTC day.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DailyCount {
    day: String,
    count: u32,
}

impl DailyCount {
    pub fn today(&self) -> u32 {
        if self.day == Time::now().day() {
            self.count
        } else {
            0
        }
    }

    /// Counts one more, unless that would pass `limit`.
    pub fn take_one_of(&mut self, limit: u32) -> bool {
        let is_allowed = self.today() < limit;
        if is_allowed {
            *self = Self {
                count: self.today() + 1,
                day: Time::now().day(),
            };
        }
        is_allowed
    }
}

/// The state in memory, and the file that follows it.
pub struct StateFile {
    /// `None` if changes are kept in memory only.
    path: Option<PathBuf>,
    state: Mutex<State>,
    /// An update holds this until its file is written, so that readers never wait for the disk.
    updating: Mutex<()>,
}

impl StateFile {
    /// Reads the file. A damaged one is ignored, since nothing in it is worth refusing to start.
    pub fn open(home: &Home) -> Self {
        let path = home.root().join(FILE_NAME);
        let mut state = State::default();
        if let Ok(bytes) = fs::read(&path) {
            match serde_json::from_slice(&bytes) {
                Ok(stored) => state = stored,
                Err(error) => tracing::warn!("ignoring {}: {error}", path.display()),
            }
        }
        Self {
            path: Some(path),
            state: Mutex::new(state),
            updating: Mutex::default(),
        }
    }

    /// Reads the file and never writes it.
    pub fn read_only(home: &Home) -> Self {
        Self {
            path: None,
            ..Self::open(home)
        }
    }

    pub fn get(&self) -> State {
        self.state.lock().clone()
    }

    /// Changes the state and waits for the disk. The change holds in memory even if it cannot be
    /// written.
    pub fn update<T>(&self, update: impl FnOnce(&mut State) -> T) -> Result<T> {
        let _updating = self.updating.lock();
        let before = self.get();
        let mut after = before.clone();
        let answer = update(&mut after);
        if after != before {
            *self.state.lock() = after.clone();
            if let Some(path) = &self.path {
                files::replace_json(path, &after)?;
            }
        }
        Ok(answer)
    }

    /// Counts a call to a model that no person is watching, unless today's are used up.
    pub async fn count_call(self: &Arc<Self>, limit: u32) -> Result<()> {
        if self
            .update_async(move |state| state.background_calls.take_one_of(limit))
            .await?
        {
            return Ok(());
        }
        Err(Code::TransmissionNotAllowed
            .because(format!("today's {limit} model calls are used up"))
            .hint("Raise llm.dailyCallLimit in config.json, or wait for the next day (UTC)."))
    }

    /// [`Self::update`] for async code.
    pub async fn update_async<T: Send + 'static>(
        self: &Arc<Self>,
        update: impl FnOnce(&mut State) -> T + Send + 'static,
    ) -> Result<T> {
        let file = Arc::clone(self);
        blocking(move || file.update(update)).await
    }
}
