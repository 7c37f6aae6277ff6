//! How Codex is connected.

use std::path::Path;

use proto::vocabulary::Agent;

use super::profile::{
    HookList, Hooks, Profile, ServerFormat, SettingsPaths, directory_from_env, hook_group,
};

pub const PROFILE: Profile = Profile {
    agent: Agent::Codex,
    next_step: "Restart it and trust the new hooks when it asks; until then it skips them.",
    asks_before_read_tools: false,
    trusts_hooks_by_position: true,
    locate,
    servers: ServerFormat {
        section: "mcp_servers",
        kind: None,
        ..ServerFormat::USUAL
    },
    hooks: Hooks::Listed(HookList {
        entry: hook_group,
        version: None,
    }),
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
