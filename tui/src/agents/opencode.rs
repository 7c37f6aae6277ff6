//! How OpenCode is connected. Its hooks are JavaScript, so it gets a plugin that runs the shim.

use std::path::{Path, PathBuf};

use proto::vocabulary::Agent;
use serde_json::Value;

use super::profile::{Hooks, Profile, ServerFormat, SettingsPaths, directory_from_env, names_shim};

pub const PROFILE: Profile = Profile {
    agent: Agent::Opencode,
    next_step: "Restart it to load the change.",
    asks_before_read_tools: false,
    trusts_hooks_by_position: false,
    locate,
    servers: ServerFormat {
        section: "mcp",
        kind: Some("local"),
        arguments_in_command: true,
        variables_key: "environment",
        wants_tool_filter: false,
    },
    hooks: Hooks::Plugin(plugin),
};

const PLUGIN: &str = include_str!("opencode.js");
/// The string in the plugin that stands for the hook's command.
const PLACEHOLDER: &str = r#""repo-knowledge-shim hook opencode""#;

fn locate(user_directory: &Path) -> SettingsPaths {
    let directory = directory_from_env("XDG_CONFIG_HOME")
        .unwrap_or_else(|| user_directory.join(".config"))
        .join("opencode");
    SettingsPaths {
        servers_file: servers_file(&directory),
        hooks_file: directory.join("plugins/repo-knowledge.js"),
        directory,
    }
}

/// OpenCode reads both files, and the one with comments wins. An entry stays where it is.
fn servers_file(directory: &Path) -> PathBuf {
    let plain = directory.join("opencode.json");
    let with_comments = directory.join("opencode.jsonc");
    if with_comments.exists() && !names_shim(&plain) {
        with_comments
    } else {
        plain
    }
}

/// A JSON string is also a JavaScript one.
fn plugin(command: &str) -> String {
    PLUGIN.replace(PLACEHOLDER, &Value::from(command).to_string())
}
