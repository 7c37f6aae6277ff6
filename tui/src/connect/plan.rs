//! What connecting or disconnecting one agent would change in its files.

use std::{
    env,
    path::{Path, PathBuf},
};

use proto::{Code, Error, Home, Result, vocabulary::Agent};
use serde_json::{Map, Value, json};

use super::document::{Document, unusable};
use crate::{programs, user_files};

const NAME: &str = "repo-knowledge";
const SHIM: &str = "repo-knowledge-shim";
const OLD_TOOL: &str = "repo-knowledge-mcp";
const HOOK_TIMEOUT_SECONDS: u32 = 5;

pub struct Edit {
    pub path: PathBuf,
    pub before: Option<String>,
    /// `None` removes the file.
    pub after: Option<String>,
}

pub struct Plan {
    pub edits: Vec<Edit>,
    /// Entries for repo-knowledge-mcp that make way, by name.
    pub replaced: Map<String, Value>,
}

/// Where an agent keeps its settings, and which of its events we listen to.
pub struct Layout {
    agent: Agent,
    pub directory: PathBuf,
    servers_file: PathBuf,
    servers_key: &'static str,
    hooks_file: PathBuf,
    events: &'static [(&'static str, Option<&'static str>)],
}

impl Layout {
    pub fn of(agent: Agent) -> Result<Self> {
        let user = Home::user_directory()?;
        let moved = |variable| {
            env::var_os(variable)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let (directory, servers_file, servers_key, hooks_file, events): (_, _, _, _, &[_]) =
            match agent {
                Agent::Claude => (
                    moved("CLAUDE_CONFIG_DIR").unwrap_or_else(|| user.join(".claude")),
                    moved("CLAUDE_CONFIG_DIR")
                        .unwrap_or(user)
                        .join(".claude.json"),
                    "mcpServers",
                    "settings.json",
                    &[
                        ("PreToolUse", Some("Read|Edit|MultiEdit|Write|NotebookEdit")),
                        ("UserPromptSubmit", None),
                        ("SessionStart", None),
                    ],
                ),
                Agent::Codex => (
                    moved("CODEX_HOME").unwrap_or_else(|| user.join(".codex")),
                    "config.toml".into(),
                    "mcp_servers",
                    "hooks.json",
                    &[
                        ("PostToolUse", Some("Edit|Write|Bash")),
                        ("UserPromptSubmit", None),
                        ("SessionStart", None),
                    ],
                ),
                Agent::Cursor => (
                    user.join(".cursor"),
                    "mcp.json".into(),
                    "mcpServers",
                    "hooks.json",
                    &[
                        ("postToolUse", Some("Read|Write")),
                        ("beforeSubmitPrompt", None),
                        ("sessionStart", None),
                        ("preCompact", None),
                    ],
                ),
            };
        Ok(Self {
            agent,
            servers_file: directory.join(servers_file),
            servers_key,
            hooks_file: directory.join(hooks_file),
            events,
            directory,
        })
    }

    pub fn is_installed(&self) -> bool {
        self.directory.exists()
            || self.servers_file.exists()
            || which::which(self.agent.to_string()).is_ok()
    }

    pub fn is_connected(&self) -> bool {
        [&self.servers_file, &self.hooks_file]
            .into_iter()
            .any(|path| std::fs::read_to_string(path).is_ok_and(|text| text.contains(SHIM)))
    }

    pub fn connect(&self, home: &Home) -> Result<Plan> {
        let shim = programs::own(SHIM)?.to_string_lossy().into_owned();
        let own_home = (!home.is_default()).then(|| home.root().to_string_lossy().into_owned());
        let mut replaced = Map::new();
        let servers = edit(&self.servers_file, |document| {
            let present = document.section(&self.servers_file, self.servers_key)?;
            replaced = present
                .clone()
                .into_iter()
                .filter(|(name, entry)| {
                    !runs(entry, SHIM) && (name == NAME || runs(entry, OLD_TOOL))
                })
                .collect();
            replaced
                .values()
                .try_for_each(|entry| check_same_home(entry, home))?;
            let entry = self.entry(
                present.get(NAME).or(replaced.values().next()),
                &shim,
                own_home.as_deref(),
            );
            replaced
                .keys()
                .filter(|name| *name != NAME)
                .try_for_each(|name| document.set(self.servers_key, name, None))?;
            if present.get(NAME) == Some(&entry) {
                Ok(())
            } else {
                document.set(self.servers_key, NAME, Some(&entry))
            }
        })?;
        let prefix = own_home
            .map(|home| format!("env {}={} ", Home::VARIABLE, quoted(&home)))
            .unwrap_or_default();
        let hooks = self.edit_hooks(Some(&format!(
            "{prefix}{} hook {}",
            quoted(&shim),
            self.agent
        )))?;
        Ok(Plan {
            edits: servers.into_iter().chain(hooks).collect(),
            replaced,
        })
    }

    /// Puts back what connecting `replaced`.
    pub fn disconnect(&self, replaced: &Map<String, Value>) -> Result<Plan> {
        let servers = edit(&self.servers_file, |document| {
            let present = document.section(&self.servers_file, self.servers_key)?;
            if !present.get(NAME).is_some_and(|entry| runs(entry, SHIM)) {
                return Ok(());
            }
            let to_restore = replaced
                .iter()
                .filter(|(name, _)| *name != NAME && !present.contains_key(*name));
            to_restore
                .into_iter()
                .try_for_each(|(name, entry)| document.set(self.servers_key, name, Some(entry)))?;
            document.set(self.servers_key, NAME, replaced.get(NAME))
        })?;
        Ok(Plan {
            edits: servers.into_iter().chain(self.edit_hooks(None)?).collect(),
            replaced: Map::new(),
        })
    }

    /// Keeps what the user gave an earlier entry: its repository, variables and timeouts.
    fn entry(&self, earlier: Option<&Value>, shim: &str, home: Option<&str>) -> Value {
        let mut entry = earlier
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        let arguments = entry
            .get("args")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let kept: Vec<_> = arguments
            .skip_while(|argument| {
                !argument.as_str().is_some_and(|text| {
                    text.starts_with("--repo") || text.starts_with("--workspace")
                })
            })
            .cloned()
            .collect();
        let mut variables = entry
            .remove("env")
            .and_then(|env| env.as_object().cloned())
            .unwrap_or_default();
        variables.remove(Home::VARIABLE);
        variables.extend(home.map(|home| (Home::VARIABLE.to_owned(), home.into())));
        entry.extend([
            ("command".to_owned(), shim.into()),
            ("args".to_owned(), kept.into()),
        ]);
        entry.extend((!variables.is_empty()).then(|| ("env".to_owned(), variables.into())));
        entry.extend((self.agent != Agent::Codex).then(|| ("type".to_owned(), "stdio".into())));
        entry.into()
    }

    fn edit_hooks(&self, command: Option<&str>) -> Result<Option<Edit>> {
        edit(&self.hooks_file, |document| {
            let present = document.section(&self.hooks_file, "hooks")?;
            for (event, matcher) in self.events {
                let list = present
                    .get(*event)
                    .map_or(Some(&[][..]), |list| list.as_array().map(Vec::as_slice));
                let list = list.ok_or_else(|| {
                    unusable(&self.hooks_file, &format!("`hooks.{event}` is not a list"))
                })?;
                let ours: Vec<Value> = list
                    .iter()
                    .filter(|hook| runs(hook, SHIM))
                    .cloned()
                    .collect();
                // The user may have put hooks of their own into our group.
                let theirs = ours.iter().filter_map(|group| {
                    let others: Vec<_> = group["hooks"]
                        .as_array()?
                        .iter()
                        .filter(|hook| !runs(hook, SHIM))
                        .collect();
                    let mut group = group.clone();
                    group["hooks"] = json!(others);
                    (!others.is_empty()).then_some(group)
                });
                let wanted: Vec<Value> = theirs
                    .chain(command.map(|command| self.hook(command, *matcher)))
                    .collect();
                if ours != wanted {
                    document.set_elements("hooks", event, |hook| runs(hook, SHIM), &wanted)?;
                }
            }
            if self.agent == Agent::Cursor && command.is_some() {
                document.ensure_version();
            }
            Ok(())
        })
    }

    fn hook(&self, command: &str, matcher: Option<&str>) -> Value {
        let mut hook = match self.agent {
            Agent::Cursor => json!({"command": command, "timeout": HOOK_TIMEOUT_SECONDS}),
            Agent::Claude | Agent::Codex => {
                json!({"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}]})
            }
        };
        if let Some(matcher) = matcher {
            hook["matcher"] = matcher.into();
        }
        hook
    }
}

fn edit(path: &Path, change: impl FnOnce(&mut Document) -> Result<()>) -> Result<Option<Edit>> {
    let before = user_files::read(path)?;
    let original = before.as_deref().unwrap_or_default();
    let mut document = Document::parse(path, original)?;
    change(&mut document)?;
    let after = document.text();
    let is_left_empty = document.is_empty_but_for("version") && !path.is_symlink();
    Ok((after != original).then(|| Edit {
        path: path.to_owned(),
        after: (!is_left_empty).then_some(after),
        before,
    }))
}

fn runs(entry: &Value, program: &str) -> bool {
    ["command", "args", "hooks"]
        .iter()
        .any(|key| entry[key].to_string().contains(program))
}

/// Otherwise the agent would quietly switch to an empty home.
fn check_same_home(entry: &Value, home: &Home) -> Result<(), Error> {
    match entry["env"][Home::VARIABLE].as_str() {
        Some(theirs) if Home::at(theirs)? != *home => Err(Code::CliOperationFailed
            .because(format!("the entry to be replaced uses the home {theirs}"))
            .hint("Run connect with REPO_KNOWLEDGE_HOME set to that.")),
        _ => Ok(()),
    }
}

fn quoted(word: &str) -> String {
    let is_plain = word
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
