//! Every request that the daemon answers, with its route and its answer.

mod check;
mod curation;
mod daemon;
mod delivery;
mod distillation;
mod evidence;
mod export;
mod import;
mod inbox;
mod learning;
mod maintenance;
mod models;
mod reading;
mod report;
mod review;
mod rule;
mod setup;
mod stats;
mod sync;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_with::skip_serializing_none;

pub use self::{
    check::*, curation::*, daemon::*, delivery::*, distillation::*, evidence::*, export::*,
    import::*, inbox::*, learning::*, maintenance::*, models::*, reading::*, report::*, review::*,
    rule::*, setup::*, stats::*, sync::*,
};
use crate::RepoName;

/// The longest file path that a call may hold.
pub const MAX_PATH_BYTES: usize = 4096;

/// A request, sent as a `POST` to its route with a [`Request`] as its body.
pub trait Call: Serialize + DeserializeOwned + Send + 'static {
    type Answer: Serialize + DeserializeOwned + Send + 'static;
    #[doc(hidden)]
    const ENDPOINT: Endpoint;

    /// The files that the call is about, whose absolute paths say which checkout is meant.
    #[doc(hidden)]
    fn file_paths(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// Where a call is sent, and whether it may be sent again when it is unknown if it took effect.
#[derive(Debug, Clone, Copy)]
pub struct Endpoint {
    pub route: &'static str,
    pub is_repeatable: bool,
}

impl Endpoint {
    /// Whether only a process with a terminal may make the call, because it is a person's decision.
    pub fn is_for_person(self) -> bool {
        self.route.starts_with("/v1/person/")
    }
}

macro_rules! call {
    ($input:ty => $answer:ty, $route:literal, repeatable: $repeatable:literal
     $(, file_paths: |$call:ident| $paths:expr)?) => {
        impl $crate::calls::Call for $input {
            type Answer = $answer;
            const ENDPOINT: $crate::calls::Endpoint = $crate::calls::Endpoint {
                route: concat!("/v1/", $route),
                is_repeatable: $repeatable,
            };
            $(fn file_paths(&self) -> Vec<&str> {
                let $call = self;
                $paths.map(|path| &**path).collect()
            })?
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

impl<C: Call> Request<C> {
    /// Completes the target with what the call itself says about the repository.
    pub fn with_complete_target(mut self) -> Self {
        let paths = self.input.file_paths();
        let first_absolute = paths
            .iter()
            .find(|path| path.starts_with('/') && path.len() <= MAX_PATH_BYTES);
        self.target.from_input = FromInput {
            first_absolute_path: first_absolute.map(PathBuf::from),
            has_relative_paths: paths.iter().any(|path| !path.starts_with('/')),
            is_hook: C::ENDPOINT.route.starts_with("/v1/hook/"),
        };
        self
    }
}

/// Everything that may say which repository a call is about, strongest first.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// The repository that this call names.
    pub repo: Option<RepoName>,
    /// The directory that this call names. It must lie in one that the user has mapped or opened.
    pub workspace_path: Option<PathBuf>,
    /// The value of `serve --repo`.
    pub server_repo: Option<RepoName>,
    /// The value of `serve --workspace`.
    pub server_workspace: Option<PathBuf>,
    /// The daemon fills this in; it is never sent.
    #[doc(hidden)]
    #[serde(skip)]
    pub from_input: FromInput,
    /// The folders that are open in the MCP client.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<PathBuf>,
    /// The caller's working directory.
    pub cwd: Option<PathBuf>,
}

/// What a call's route and input say about its repository.
#[derive(Debug, Clone, Default)]
pub struct FromInput {
    first_absolute_path: Option<PathBuf>,
    pub has_relative_paths: bool,
    pub is_hook: bool,
}

impl FromInput {
    /// One path is enough to find the checkout, because the others must lie in it too.
    pub fn folder_of_first_absolute_path(&self) -> Option<&Path> {
        self.first_absolute_path.as_deref()?.parent()
    }
}

impl Target {
    /// The repository that the working directory belongs to.
    pub fn here() -> Self {
        Self::directory(std::env::current_dir().unwrap_or_default())
    }

    /// The repository that `directory` belongs to.
    pub fn directory(directory: PathBuf) -> Self {
        // JSON cannot carry other paths, and a call that names its repository does not need this
        // one.
        let can_be_sent = directory.is_absolute() && directory.to_str().is_some();
        Self {
            cwd: can_be_sent.then_some(directory),
            ..Self::default()
        }
    }

    /// The repository `repo`, wherever the caller is.
    pub fn named(repo: RepoName) -> Self {
        Self {
            repo: Some(repo),
            ..Self::default()
        }
    }

    /// The workspace that the call names, or else the server's.
    #[doc(hidden)]
    pub fn workspace(&self) -> Option<&Path> {
        let named = self.workspace_path.as_deref();
        named.or(self.server_workspace.as_deref())
    }
}

/// The answer to a call that has nothing to report.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Done {}
