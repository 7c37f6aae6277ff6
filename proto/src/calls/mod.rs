//! Every request that the daemon answers, with its route and its answer.

mod curation;
mod daemon;
mod delivery;
mod distillation;
mod evidence;
mod inbox;
mod maintenance;
mod models;
mod reading;
mod review;
mod rule;
mod setup;
mod stats;
mod sync;

use std::path::PathBuf;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_with::skip_serializing_none;

pub use self::{
    curation::*, daemon::*, delivery::*, distillation::*, evidence::*, inbox::*, maintenance::*,
    models::*, reading::*, review::*, rule::*, setup::*, stats::*, sync::*,
};
use crate::RepoName;

/// A request, sent as `POST ROUTE` with a [`Request`] as its body.
pub trait Call: Serialize + DeserializeOwned + Send + 'static {
    type Answer: Serialize + DeserializeOwned + Send + 'static;
    #[doc(hidden)]
    const ROUTE: &str;
    /// Whether the call may be sent again when it is unknown if it took effect.
    #[doc(hidden)]
    const REPEATABLE: bool;
    /// Who may make the call. It follows from the route, so the two cannot disagree.
    #[doc(hidden)]
    const AUDIENCE: Audience = Audience::of_route(Self::ROUTE);
}

/// Who may make a call.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Any process of the user, such as an agent or a script.
    AnyProgram,
    /// Only a process with a terminal, because the call is a person's decision.
    Person,
}

impl Audience {
    const fn of_route(route: &str) -> Self {
        match route.as_bytes().first_chunk() {
            Some(b"/v1/person/") => Self::Person,
            _ => Self::AnyProgram,
        }
    }
}

macro_rules! call {
    ($input:ty => $answer:ty, $route:literal, repeatable: $repeatable:literal) => {
        impl $crate::calls::Call for $input {
            type Answer = $answer;
            const ROUTE: &str = concat!("/v1/", $route);
            const REPEATABLE: bool = $repeatable;
        }
    };
}
use call;

#[derive(Debug, Serialize, Deserialize)]
pub struct Request<T> {
    #[serde(default)]
    pub target: Target,
    pub input: T,
}

/// Everything that may say which repository a call is about, strongest first.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    pub repo: Option<RepoName>,
    /// Named in this call; it must lie in a directory that the user has vouched for.
    pub workspace_path: Option<PathBuf>,
    /// From `serve --repo`.
    pub server_repo: Option<RepoName>,
    /// From `serve --workspace`.
    pub server_workspace: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
}

impl Target {
    /// The repository that the working directory belongs to.
    pub fn here() -> Self {
        Self::directory(std::env::current_dir().unwrap_or_default())
    }

    /// The repository that `directory` belongs to.
    pub fn directory(directory: PathBuf) -> Self {
        // JSON cannot carry other paths, and a call that names its repository does not need this one.
        Self {
            cwd: Some(directory).filter(|path| path.is_absolute() && path.to_str().is_some()),
            ..Self::default()
        }
    }

    pub fn named(repo: RepoName) -> Self {
        Self {
            repo: Some(repo),
            ..Self::default()
        }
    }
}

/// The answer to a call that has nothing to report.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Done {}
