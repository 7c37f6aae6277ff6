//! How Gemini CLI is connected.

use std::{path::Path, time::Duration};

use proto::vocabulary::Agent;
use serde_json::{Value, json};

use super::profile::{HookList, Hooks, Profile, ServerFormat, SettingsPaths, directory_from_env};

pub const PROFILE: Profile = Profile {
    agent: Agent::Gemini,
    next_step: "Restart it to load the change.",
    asks_before_read_tools: false,
    trusts_hooks_by_position: false,
    locate,
    servers: ServerFormat {
        kind: None,
        ..ServerFormat::USUAL
    },
    hooks: Hooks::Listed(HookList {
        entry: hook_entry,
        version: None,
    }),
};

fn locate(user_directory: &Path) -> SettingsPaths {
    let moved = directory_from_env("GEMINI_CLI_HOME");
    let directory = moved.as_deref().unwrap_or(user_directory).join(".gemini");
    let settings = directory.join("settings.json");
    SettingsPaths {
        servers_file: settings.clone(),
        hooks_file: settings,
        directory,
    }
}

/// Gemini counts the timeout in milliseconds, and shows the name while the hook runs.
fn hook_entry(command: &str, timeout: Duration) -> Value {
    json!({"hooks": [{
        "name": "repo-knowledge",
        "type": "command",
        "command": command,
        "timeout": timeout.as_millis(),
    }]})
}
