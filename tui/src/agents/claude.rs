//! How Claude Code is connected.

use std::path::Path;

use proto::vocabulary::Agent;

use super::profile::{HookEvent, Profile, SettingsPaths, directory_from_env, hook_group};

pub const PROFILE: Profile = Profile {
    agent: Agent::Claude,
    product_name: "Claude Code",
    next_step: "Restart it to load the change.",
    locate,
    servers_key: "mcpServers",
    server_type: Some("stdio"),
    hook_events: &[
        HookEvent::for_tools("PreToolUse", "Read|Edit|MultiEdit|Write|NotebookEdit"),
        HookEvent::always("UserPromptSubmit"),
        HookEvent::always("SessionStart"),
    ],
    hook_entry: hook_group,
    hooks_version: None,
};

/// The servers file lies beside the usual directory, but inside one that was moved.
fn locate(user_directory: &Path) -> SettingsPaths {
    let moved = directory_from_env("CLAUDE_CONFIG_DIR");
    let servers_file = moved
        .as_deref()
        .unwrap_or(user_directory)
        .join(".claude.json");
    let directory = moved.unwrap_or_else(|| user_directory.join(".claude"));
    SettingsPaths {
        servers_file,
        hooks_file: directory.join("settings.json"),
        directory,
    }
}
