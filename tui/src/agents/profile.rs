//! What has to be known about an agent in order to connect it.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use proto::{Home, Result, vocabulary::Agent};
use serde_json::{Value, json};

use crate::programs::SHIM;

pub(super) const HOOK_TIMEOUT_SECONDS: u32 = 5;

/// Where an agent keeps its settings, and how it wants a server and a hook written.
pub struct Profile {
    pub agent: Agent,
    /// The name that its makers give it.
    pub product_name: &'static str,
    /// What the person has to do after connecting, as a sentence.
    pub next_step: &'static str,
    /// Finds its settings, given the user's home directory.
    pub(super) locate: fn(&Path) -> SettingsPaths,
    /// The top-level key that lists its MCP servers.
    pub(super) servers_key: &'static str,
    /// The `type` of a server's entry, if it wants one.
    pub(super) server_type: Option<&'static str>,
    /// The events on which it runs the shim.
    pub(super) hook_events: &'static [HookEvent],
    /// Makes the element of an event's list that runs a shell command.
    pub(super) hook_entry: fn(&str) -> Value,
    /// The `version` of its hooks file, if it wants one.
    pub(super) hooks_version: Option<u32>,
}

pub(super) struct SettingsPaths {
    pub directory: PathBuf,
    pub servers_file: PathBuf,
    pub hooks_file: PathBuf,
}

pub(super) struct HookEvent {
    pub name: &'static str,
    /// A pattern for the tools that the hook is limited to.
    pub matcher: Option<&'static str>,
}

impl HookEvent {
    pub const fn always(name: &'static str) -> Self {
        Self {
            name,
            matcher: None,
        }
    }

    pub const fn for_tools(name: &'static str, matcher: &'static str) -> Self {
        Self {
            name,
            matcher: Some(matcher),
        }
    }
}

impl Profile {
    pub(super) fn paths(&self) -> Result<SettingsPaths> {
        Ok((self.locate)(&Home::user_directory()?))
    }

    pub fn is_installed(&self) -> Result<bool> {
        let paths = self.paths()?;
        Ok(paths.directory.exists()
            || paths.servers_file.exists()
            || which::which(self.agent.to_string()).is_ok())
    }

    /// Whether either of its files names the shim.
    pub fn is_connected(&self) -> Result<bool> {
        let paths = self.paths()?;
        let names_shim = |path| fs::read_to_string(path).is_ok_and(|text| text.contains(SHIM));
        Ok(names_shim(paths.servers_file) || names_shim(paths.hooks_file))
    }
}

/// The directory that an environment variable names, unless it is unset or empty.
pub(super) fn directory_from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// A hook in the form that Claude Code introduced and others adopted: a group of one command.
pub(super) fn hook_group(command: &str) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}]})
}
