//! How Copilot CLI is connected.

use std::{path::Path, time::Duration};

use proto::vocabulary::Agent;
use serde_json::{Value, json};

use super::profile::{HookList, Hooks, Profile, ServerFormat, SettingsPaths, directory_from_env};

pub const PROFILE: Profile = Profile {
    agent: Agent::Copilot,
    next_step: "Restart it to load the change.",
    asks_before_read_tools: false,
    trusts_hooks_by_position: false,
    locate,
    servers: ServerFormat {
        wants_tool_filter: true,
        ..ServerFormat::USUAL
    },
    hooks: Hooks::Listed(HookList {
        entry: hook_entry,
        version: Some(1),
    }),
};

fn locate(user_directory: &Path) -> SettingsPaths {
    let directory =
        directory_from_env("COPILOT_HOME").unwrap_or_else(|| user_directory.join(".copilot"));
    SettingsPaths {
        servers_file: directory.join("mcp-config.json"),
        hooks_file: directory.join("hooks/repo-knowledge.json"),
        directory,
    }
}

fn hook_entry(command: &str, timeout: Duration) -> Value {
    json!({"type": "command", "bash": command, "timeoutSec": timeout.as_secs()})
}
