//! How Cursor is connected.

use std::path::Path;

use proto::vocabulary::Agent;
use serde_json::{Value, json};

use super::profile::{HOOK_TIMEOUT_SECONDS, HookEvent, Profile, SettingsPaths};

pub const PROFILE: Profile = Profile {
    agent: Agent::Cursor,
    product_name: "Cursor",
    next_step: "Restart it to load the change.",
    locate,
    servers_key: "mcpServers",
    server_type: Some("stdio"),
    hook_events: &[
        HookEvent::for_tools("postToolUse", "Read|Write"),
        HookEvent::always("beforeSubmitPrompt"),
        HookEvent::always("sessionStart"),
        HookEvent::always("preCompact"),
    ],
    hook_entry,
    hooks_version: Some(1),
};

fn locate(user_directory: &Path) -> SettingsPaths {
    let directory = user_directory.join(".cursor");
    SettingsPaths {
        servers_file: directory.join("mcp.json"),
        hooks_file: directory.join("hooks.json"),
        directory,
    }
}

fn hook_entry(command: &str) -> Value {
    json!({"command": command, "timeout": HOOK_TIMEOUT_SECONDS})
}
