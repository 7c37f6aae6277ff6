//! How Cursor is connected.

use std::{path::Path, time::Duration};

use proto::vocabulary::Agent;
use serde_json::{Value, json};

use super::profile::{HookList, Hooks, Profile, ServerFormat, SettingsPaths};

pub const PROFILE: Profile = Profile {
    agent: Agent::Cursor,
    next_step: "Restart it to load the change.",
    asks_before_read_tools: false,
    trusts_hooks_by_position: false,
    locate,
    servers: ServerFormat::USUAL,
    hooks: Hooks::Listed(HookList {
        entry: hook_entry,
        version: Some(1),
    }),
};

fn locate(user_directory: &Path) -> SettingsPaths {
    let directory = user_directory.join(".cursor");
    SettingsPaths {
        servers_file: directory.join("mcp.json"),
        hooks_file: directory.join("hooks.json"),
        directory,
    }
}

fn hook_entry(command: &str, timeout: Duration) -> Value {
    json!({"command": command, "timeout": timeout.as_secs()})
}
