//! `state.json`: the little that the daemon remembers across restarts for the home as a whole.

use std::{collections::BTreeMap, fs, path::PathBuf};

use parking_lot::Mutex;
use proto::{Home, RepoName, Result, Time};
use serde::{Deserialize, Serialize};
use serde_with::As;

use crate::{model::stored::Stored, os::files};

pub const FILE_NAME: &str = "state.json";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub paused: bool,
    /// Until when each GitHub host has told us to stay away.
    pub rate_limited_until: BTreeMap<String, Time>,
    /// Syncs to take up again. They are not in a ledger, because the repository may have none yet.
    pub deferred_syncs: Vec<DeferredSync>,
    pub background_calls: DailyCount,
    pub quality_gate: Option<crate::distill::quality::GateResult>,
    #[serde(with = "As::<Stored>")]
    pub tools: proto::calls::Tools,
}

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

pub struct StateFile {
    /// `None` if changes are kept in memory only.
    path: Option<PathBuf>,
    state: Mutex<State>,
}

impl StateFile {
    /// Nothing in the file is worth refusing to start for.
    pub fn open(home: &Home) -> Self {
        let path = home.root().join(FILE_NAME);
        let state = fs::read(&path).map_or_else(
            |_| State::default(),
            |bytes| {
                serde_json::from_slice(&bytes).unwrap_or_else(|error| {
                    tracing::warn!("ignoring {}: {error}", path.display());
                    State::default()
                })
            },
        );
        crate::os::process::use_tools(state.tools.clone());
        Self {
            path: Some(path),
            state: Mutex::new(state),
        }
    }

    pub fn read_only(home: &Home) -> Self {
        Self {
            path: None,
            ..Self::open(home)
        }
    }

    pub fn get(&self) -> State {
        self.state.lock().clone()
    }

    /// The change holds in memory even if it cannot be written.
    pub fn update<T>(&self, update: impl FnOnce(&mut State) -> T) -> Result<T> {
        let mut state = self.state.lock();
        let before = state.clone();
        let answer = update(&mut state);
        if let Some(path) = self.path.as_ref().filter(|_| *state != before) {
            files::replace_json(path, &*state)?;
        }
        Ok(answer)
    }
}
