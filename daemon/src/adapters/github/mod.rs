//! Reading GitHub through `gh`, one request at a time and within its rate limits.

pub mod fault;
pub mod gh;
mod reader;
mod reply;
mod sizes;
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

use parking_lot::Mutex;
use proto::{Code, Error, Time};
use rk_core::model::waiting;
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::sleep;

pub use self::{
    fault::{Cause, Failure},
    reader::{Fetched, Reader},
};
use self::{reply::Budget, sizes::Sizes, wire::Field};
use super::state::StateFile;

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

/// The connection to every GitHub host.
pub struct GitHub {
    state: Arc<StateFile>,
    hosts: Mutex<HashMap<String, Host>>,
}

#[derive(Default)]
struct Host {
    /// This is held for the length of a request, because concurrent requests to one host trip its
    /// secondary rate limits.
    requesting: Arc<tokio::sync::Mutex<()>>,
    /// What the last reply said about the rate limit.
    budget: Option<Budget>,
    sizes: Sizes,
    /// The optional fields that its schema turned out not to have.
    unknown_fields: Vec<Field>,
}

impl GitHub {
    pub fn new(state: Arc<StateFile>) -> Self {
        Self {
            state,
            hosts: Mutex::default(),
        }
    }

    /// When work of this urgency may next send a request, if not now.
    pub fn limited_until(&self, host: &str, urgency: &Urgency) -> Option<Time> {
        let mut until = self.state.get().rate_limited_until.remove(host);
        if !urgency.is_asked_for()
            && let Some(budget) = self.with_host(host, |host| host.budget.clone())
            && budget.remaining <= budget.limit / RESERVE_SHARE
        {
            until = until.max(Some(budget.resets_at.plus(MARGIN)));
        }
        until.filter(|until| waiting::holds(until, &Time::now()))
    }

    fn with_host<T>(&self, host: &str, work: impl FnOnce(&mut Host) -> T) -> T {
        work(self.hosts.lock().entry(host.to_owned()).or_default())
    }

    /// Asks without the optional fields that the host does not know.
    async fn query<T: DeserializeOwned>(
        &self,
        host: &str,
        urgency: &Urgency,
        query: &str,
        variables: &impl Serialize,
    ) -> Result<T, Failure> {
        let mut query = query.to_owned();
        for field in self.with_host(host, |host| host.unknown_fields.clone()) {
            query = field.remove_from(&query).unwrap_or(query);
        }
        loop {
            let failure = match self.send(host, urgency, &query, variables).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let Cause::UnknownField(field) = failure.cause else {
                return Err(failure);
            };
            let Some(shorter) = field.remove_from(&query) else {
                return Err(Cause::Broken.with(failure.error));
            };
            query = shorter;
            self.with_host(host, |host| host.unknown_fields.push(*field));
        }
    }

    /// A short rate limit is waited out.
    async fn send<T: DeserializeOwned>(
        &self,
        host: &str,
        urgency: &Urgency,
        query: &str,
        variables: &impl Serialize,
    ) -> Result<T, Failure> {
        let body = serde_json::json!({"query": query, "variables": variables}).to_string();
        let requesting = self.with_host(host, |host| Arc::clone(&host.requesting));
        let mut refusals = 0;
        loop {
            let permit = requesting.lock().await;
            if let Some(until) = self.limited_until(host, urgency) {
                drop(permit);
                let wait = until.since(&Time::now());
                if wait > LONGEST_WAIT || refusals > MAX_WAITS {
                    let error = self.rate_limit_error(host, &until);
                    return Err(Cause::RateLimited(Some(until)).with(error));
                }
                sleep(wait).await;
                continue;
            }
            let reply = gh::request(host, body.as_bytes()).await;
            if let Some(budget) = &reply.budget {
                self.with_host(host, |host| host.budget = Some(budget.clone()));
            }
            if let Err(Failure {
                cause: Cause::RateLimited(until),
                ..
            }) = reply.result
            {
                let now = Time::now();
                let until = until.unwrap_or_else(|| now.plus(Duration::from_secs(60 << refusals)));
                self.set_rate_limit(host, &until.max(now)).await;
                refusals += 1;
                continue;
            }
            if let Some(budget) = &reply.budget
                && budget.remaining == 0
            {
                self.set_rate_limit(host, &budget.resets_at).await;
            }
            return reply.result;
        }
    }

    async fn set_rate_limit(&self, host: &str, until: &Time) {
        tracing::info!("{host} limits requests until {until}");
        let host = host.to_owned();
        let until = until.plus(MARGIN);
        let saved = self
            .state
            .update_async(|state| state.rate_limited_until.insert(host, until));
        if let Err(error) = saved.await {
            tracing::warn!("{error}");
        }
    }

    fn rate_limit_error(&self, host: &str, until: &Time) -> Error {
        let message = if self.state.get().rate_limited_until.get(host) == Some(until) {
            format!("GitHub's rate limit lasts until {until}")
        } else {
            format!("the rest of GitHub's rate limit is left to you until {until}")
        };
        Code::GithubRateLimited
            .because(message)
            .hint("Try again after that; the daemon resumes an unfinished sync by itself.")
    }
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
