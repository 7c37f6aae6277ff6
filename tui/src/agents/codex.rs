//! How Codex is connected.

use std::path::Path;

use proto::vocabulary::Agent;

use super::profile::{HookEvent, Profile, SettingsPaths, directory_from_env, hook_group};

pub const PROFILE: Profile = Profile {
    agent: Agent::Codex,
    product_name: "Codex",
    next_step: "Restart it and trust the new hooks in /hooks; until then it skips them.",
    locate,
    servers_key: "mcp_servers",
    server_type: None,
    hook_events: &[
        HookEvent::for_tools("PostToolUse", "Edit|Write|Bash"),
        HookEvent::always("UserPromptSubmit"),
        HookEvent::always("SessionStart"),
    ],
    hook_entry: hook_group,
    hooks_version: None,
};

fn locate(user_directory: &Path) -> SettingsPaths {
    let directory =
        directory_from_env("CODEX_HOME").unwrap_or_else(|| user_directory.join(".codex"));
    SettingsPaths {
        servers_file: directory.join("config.toml"),
        hooks_file: directory.join("hooks.json"),
        directory,
    }
}
