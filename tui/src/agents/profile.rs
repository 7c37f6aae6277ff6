//! What has to be known about an agent in order to connect it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use proto::{Home, Result, vocabulary::Agent};
use serde_json::{Value, json};

use crate::programs::SHIM;

/// Where an agent keeps its settings, and how it wants a server and a hook written.
pub struct Profile {
    pub agent: Agent,
    /// What the person has to do after connecting, as a sentence.
    pub next_step: &'static str,
    /// Whether it asks before each call of a tool that only reads, until its settings allow them.
    pub asks_before_read_tools: bool,
    /// Whether it skips a hook that has moved in its list, until the person trusts it again.
    pub trusts_hooks_by_position: bool,
    /// Finds its settings, given the user's home directory.
    pub(super) locate: fn(&Path) -> SettingsPaths,
    pub(super) servers: ServerFormat,
    pub(super) hooks: Hooks,
}

/// The two files may be the same.
pub(super) struct SettingsPaths {
    pub directory: PathBuf,
    pub servers_file: PathBuf,
    pub hooks_file: PathBuf,
}

/// How an agent lists its MCP servers.
pub(super) struct ServerFormat {
    /// The top-level key.
    pub section: &'static str,
    /// The `type` of an entry, if it wants one.
    pub kind: Option<&'static str>,
    /// Whether `command` is a list that also holds the arguments, in place of `args`.
    pub arguments_in_command: bool,
    /// The key of an entry's environment variables.
    pub variables_key: &'static str,
    /// Whether an entry must say which of the server's tools to use.
    pub wants_tool_filter: bool,
}

impl ServerFormat {
    /// The form that most agents share.
    pub const USUAL: Self = Self {
        section: "mcpServers",
        kind: Some("stdio"),
        arguments_in_command: false,
        variables_key: "env",
        wants_tool_filter: false,
    };
}

/// What an agent's hooks file is.
pub(super) enum Hooks {
    Listed(HookList),
    /// A program of ours, whose source this function gives for the hook's shell command.
    Plugin(fn(&str) -> String),
}

/// A JSON file that lists the hooks of each event.
pub(super) struct HookList {
    /// Makes the element of an event's list that runs a shell command, with a timeout.
    pub entry: fn(&str, Duration) -> Value,
    /// The file's `version`, if it wants one.
    pub version: Option<u32>,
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
        Ok(names_shim(&paths.servers_file) || names_shim(&paths.hooks_file))
    }
}

pub(super) fn names_shim(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.contains(SHIM))
}

/// The directory that an environment variable names, unless it is unset or empty.
pub(super) fn directory_from_env(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// A hook in the form that Claude Code introduced and others adopted: a group of one command.
pub(super) fn hook_group(command: &str, timeout: Duration) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": timeout.as_secs()}]})
}
