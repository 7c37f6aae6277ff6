//! Reading GitHub through `gh`, one request at a time and within its rate limits.

pub mod gh;
mod reader;
pub mod wire;

use std::{
    collections::HashMap,
    env, fs,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use proto::{Code, Error, Time};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{sync::Mutex, time::sleep};

use self::gh::{Budget, Fault};
pub use self::reader::{Read, Reader};
use crate::state::StateFile;

/// A rate limit that ends sooner than this is waited out.
const LONGEST_WAIT: Duration = Duration::from_secs(90);
/// GitHub rounds its times to seconds, and its clock is not ours.
const MARGIN: Duration = Duration::from_secs(1);
const MAX_WAITS: u32 = 5;
/// Background work leaves the user one part in this many of their points.
const RESERVE_SHARE: u64 = 5;

/// Whether anybody waits for a piece of work. Background work is promoted when somebody joins it.
#[derive(Debug, Default)]
pub struct Urgency(AtomicBool);

impl Urgency {
    pub fn asked_for() -> Self {
        Self(AtomicBool::new(true))
    }

    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_asked_for(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub struct GitHub {
    state: Arc<StateFile>,
    /// Held for the length of a request: concurrent ones trip the secondary limits.
    budgets: Mutex<HashMap<String, Budget>>,
}

impl GitHub {
    pub fn new(state: Arc<StateFile>) -> Self {
        Self {
            state,
            budgets: Mutex::default(),
        }
    }

    /// When work of this urgency may next send a request, if not now.
    pub async fn closed_until(&self, host: &str, urgency: &Urgency) -> Option<Time> {
        self.barrier(host, &*self.budgets.lock().await, urgency)
    }

    fn barrier(
        &self,
        host: &str,
        budgets: &HashMap<String, Budget>,
        urgency: &Urgency,
    ) -> Option<Time> {
        let reserve = budgets.get(host).filter(|budget| {
            !urgency.is_asked_for() && budget.remaining <= budget.limit / RESERVE_SHARE
        });
        let ends = [
            self.state.get().rate_limited_until.remove(host),
            reserve.map(|budget| budget.resets_at.plus(MARGIN)),
        ];
        ends.into_iter()
            .flatten()
            .max()
            .filter(|until| *until > Time::now())
    }

    /// Never returns [`Fault::RateLimited`]: a short limit is waited out, and a long one is fatal.
    async fn query<T: DeserializeOwned>(
        &self,
        host: &str,
        urgency: &Urgency,
        query: &str,
        variables: &impl Serialize,
    ) -> Result<T, Fault> {
        let body = serde_json::json!({"query": query, "variables": variables}).to_string();
        let mut refusals = 0;
        loop {
            let mut budgets = self.budgets.lock().await;
            if let Some(until) = self.barrier(host, &budgets, urgency) {
                drop(budgets);
                let wait = until.since(&Time::now());
                if wait > LONGEST_WAIT || refusals > MAX_WAITS {
                    return Err(Fault::Fatal(rate_limited(
                        &until,
                        self.state.get().rate_limited_until.get(host) == Some(&until),
                    )));
                }
                sleep(wait).await;
                continue;
            }
            let reply = gh::request(host, body.as_bytes()).await;
            let exhausted = reply
                .budget
                .as_ref()
                .filter(|budget| budget.remaining == 0)
                .map(|budget| budget.resets_at.clone());
            budgets.extend(reply.budget.map(|budget| (host.to_owned(), budget)));
            match reply.result {
                Err(Fault::RateLimited(until)) => {
                    let now = Time::now();
                    let until =
                        until.unwrap_or_else(|| now.plus(Duration::from_secs(60 << refusals)));
                    self.stay_away(host, &until.max(now));
                    refusals += 1;
                }
                result => {
                    exhausted.inspect(|until| self.stay_away(host, until));
                    return result;
                }
            }
        }
    }

    fn stay_away(&self, host: &str, until: &Time) {
        tracing::info!("{host} limits requests until {until}");
        let noted = self.state.update(|state| {
            state
                .rate_limited_until
                .insert(host.to_owned(), until.plus(MARGIN))
        });
        if let Err(error) = noted {
            tracing::warn!("{error}");
        }
    }
}

fn rate_limited(until: &Time, by_github: bool) -> Error {
    let message = match by_github {
        true => format!("GitHub's rate limit lasts until {until}"),
        false => format!("the rest of GitHub's rate limit is left to you until {until}"),
    };
    Code::GithubRateLimited
        .because(message)
        .hint("Try again after that; the daemon resumes an unfinished sync by itself.")
}

/// Whether `gh` is set up for `host`, which tells an Enterprise server from any other git host.
pub fn is_login_host(host: &str) -> bool {
    let directory = env::var_os("GH_CONFIG_DIR").map(PathBuf::from).or_else(|| {
        let config = env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".config")));
        Some(config?.join("gh"))
    });
    let hosts = directory
        .and_then(|directory| fs::read_to_string(directory.join("hosts.yml")).ok())
        .unwrap_or_default();
    env::var("GH_HOST").is_ok_and(|default| default == host)
        || hosts
            .lines()
            .any(|line| line.trim_end().strip_suffix(':') == Some(host))
}
