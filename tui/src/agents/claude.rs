//! How Claude Code is connected.

use std::path::Path;

use proto::vocabulary::Agent;

use super::profile::{
    HookList, Hooks, Profile, ServerFormat, SettingsPaths, directory_from_env, hook_group,
};

pub const PROFILE: Profile = Profile {
    agent: Agent::Claude,
    next_step: "Restart it to load the change.",
    asks_before_read_tools: true,
    trusts_hooks_by_position: false,
    locate,
    servers: ServerFormat::USUAL,
    hooks: Hooks::Listed(HookList {
        entry: hook_group,
        version: None,
    }),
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
