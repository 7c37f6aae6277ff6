//! Where each agent keeps its settings, and how it wants a server and a hook written.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use proto::{Home, Result, vocabulary::Agent};
use serde_json::{Value, json};

use crate::programs::SHIM;

/// The agent ends a hook after this long. The shim gives up far sooner by itself.
const HOOK_SECONDS: u32 = 5;

#[derive(Clone)]
pub struct Profile {
    pub agent: Agent,
    /// Whether it asks before each call of a tool that only reads, until its settings allow them.
    pub asks_before_read_tools: bool,
    /// Whether it skips a hook that is new or has moved in its list, until the person trusts it.
    pub trusts_hooks_by_position: bool,
    directory: PathBuf,
    pub(super) servers_file: PathBuf,
    pub(super) servers: ServerFormat,
    /// This may be the same file.
    pub(super) hooks_file: PathBuf,
    pub(super) hooks: Hooks,
}

/// How an agent lists its MCP servers.
#[derive(Clone)]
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

const USUAL_SERVERS: ServerFormat = ServerFormat {
    section: "mcpServers",
    kind: Some("stdio"),
    arguments_in_command: false,
    variables_key: "env",
    wants_tool_filter: false,
};

/// What an agent's hooks file is.
#[derive(Clone, Copy)]
pub(super) enum Hooks {
    /// JSON that lists the hooks of each event. `entry` makes one that runs a shell command.
    Listed {
        entry: fn(&str) -> Value,
        version: Option<u32>,
    },
    /// A program of ours in JavaScript.
    Plugin,
}

impl Profile {
    pub fn of(agent: Agent) -> Result<Self> {
        let user = Home::user_directory()?;
        let moved = |variable: &str, usual: &str| {
            let value = env::var_os(variable).filter(|value| !value.is_empty());
            value.map_or_else(|| user.join(usual), PathBuf::from)
        };
        let usual = |directory: PathBuf, servers_file: &str, hooks_file: &str| Self {
            agent,
            asks_before_read_tools: false,
            trusts_hooks_by_position: false,
            servers_file: directory.join(servers_file),
            servers: USUAL_SERVERS,
            hooks_file: directory.join(hooks_file),
            hooks: Hooks::Listed {
                entry: hook_group,
                version: None,
            },
            directory,
        };
        Ok(match agent {
            Agent::Claude => Self {
                asks_before_read_tools: true,
                // This lies beside the usual directory, but inside one that was moved.
                servers_file: moved("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
                ..usual(moved("CLAUDE_CONFIG_DIR", ".claude"), "", "settings.json")
            },
            Agent::Codex => Self {
                trusts_hooks_by_position: true,
                servers: ServerFormat {
                    section: "mcp_servers",
                    kind: None,
                    ..USUAL_SERVERS
                },
                ..usual(moved("CODEX_HOME", ".codex"), "config.toml", "hooks.json")
            },
            Agent::Cursor => Self {
                hooks: Hooks::Listed {
                    entry: |command| json!({"command": command, "timeout": HOOK_SECONDS}),
                    version: Some(1),
                },
                ..usual(user.join(".cursor"), "mcp.json", "hooks.json")
            },
            Agent::Gemini => {
                let directory = moved("GEMINI_CLI_HOME", "").join(".gemini");
                Self {
                    servers: ServerFormat {
                        kind: None,
                        ..USUAL_SERVERS
                    },
                    hooks: Hooks::Listed {
                        entry: gemini_hook,
                        version: None,
                    },
                    ..usual(directory, "settings.json", "settings.json")
                }
            }
            Agent::Copilot => {
                let directory = moved("COPILOT_HOME", ".copilot");
                Self {
                    servers: ServerFormat {
                        wants_tool_filter: true,
                        ..USUAL_SERVERS
                    },
                    hooks: Hooks::Listed {
                        entry: |command| json!({"type": "command", "bash": command, "timeoutSec": HOOK_SECONDS}),
                        version: Some(1),
                    },
                    ..usual(directory, "mcp-config.json", "hooks/repo-knowledge.json")
                }
            }
            Agent::Opencode => {
                let directory = moved("XDG_CONFIG_HOME", ".config").join("opencode");
                let servers_file = opencode_settings(&directory);
                Self {
                    servers: ServerFormat {
                        section: "mcp",
                        kind: Some("local"),
                        arguments_in_command: true,
                        variables_key: "environment",
                        wants_tool_filter: false,
                    },
                    hooks: Hooks::Plugin,
                    ..usual(directory, servers_file, "plugins/repo-knowledge.js")
                }
            }
        })
    }

    pub(super) fn is_installed(&self) -> bool {
        self.directory.exists()
            || self.servers_file.exists()
            || which::which(self.agent.to_string()).is_ok()
    }

    pub fn is_connected(&self) -> bool {
        names_shim(&self.servers_file) || names_shim(&self.hooks_file)
    }
}

fn names_shim(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.contains(SHIM))
}

/// A hook in the form that Claude Code introduced and others adopted: a group of one command.
fn hook_group(command: &str) -> Value {
    json!({"hooks": [{"type": "command", "command": command, "timeout": HOOK_SECONDS}]})
}

/// Gemini counts the timeout in milliseconds, and shows the name while the hook runs.
fn gemini_hook(command: &str) -> Value {
    let mut group = hook_group(command);
    group["hooks"][0]["name"] = "repo-knowledge".into();
    group["hooks"][0]["timeout"] = (HOOK_SECONDS * 1000).into();
    group
}

/// OpenCode reads both files, and the one with comments wins. An entry stays where it is.
fn opencode_settings(directory: &Path) -> &'static str {
    let [plain, with_comments] = ["opencode.json", "opencode.jsonc"];
    if directory.join(with_comments).exists() && !names_shim(&directory.join(plain)) {
        with_comments
    } else {
        plain
    }
}
