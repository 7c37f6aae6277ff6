//! The hook events of Claude Code, Codex and Cursor, and what each one asks for.

use std::path::{Path, PathBuf};

use proto::{calls::GetRules, vocabulary::Agent};
use serde::Deserialize;
use serde_json::{Value, json};
use serde_with::{DefaultOnError, serde_as};

const MAX_TEXT_BYTES: usize = 128 << 10;
const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];
const READERS: [&str; 8] = ["cat", "sed", "head", "tail", "nl", "bat", "less", "more"];

#[serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    hook_event_name: String,
    session_id: Option<String>,
    conversation_id: Option<String>,
    /// A subagent has a context of its own.
    agent_id: Option<String>,
    cursor_version: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
    source: Option<String>,
    prompt: Option<String>,
    #[serde_as(as = "DefaultOnError")]
    tool_input: ToolInput,
}

#[serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ToolInput {
    #[serde(alias = "path", alias = "filePath", alias = "notebook_path")]
    file_path: Option<String>,
    old_string: Option<String>,
    #[serde(alias = "content", alias = "contents", alias = "new_source")]
    new_string: Option<String>,
    edits: Vec<ToolInput>,
    /// Codex's patch, or a shell command.
    #[serde_as(as = "serde_with::OneOrMany<serde_with::Same>")]
    command: Vec<String>,
}

#[derive(Debug)]
pub enum Meaning {
    /// The agent's context is new, or has been compacted.
    Fresh,
    Asks(GetRules),
}

impl Event {
    pub fn is_cursors(&self) -> bool {
        self.cursor_version.is_some()
    }

    pub fn conversation(&self) -> Option<String> {
        let id = self.conversation_id.as_ref().or(self.session_id.as_ref())?;
        Some(proto::sha256_hex(format!(
            "{id}/{}",
            self.agent_id.as_deref().unwrap_or_default()
        )))
    }

    pub fn meaning(&self, agent: Agent) -> Option<Meaning> {
        let mut question = GetRules::default();
        match self.hook_event_name.to_lowercase().as_str() {
            "sessionstart" if self.source.as_deref() == Some("resume") => return None,
            "sessionstart" | "precompact" | "postcompact" => return Some(Meaning::Fresh),
            "userpromptsubmit" | "beforesubmitprompt" => {
                question.task = Some(head(self.prompt.as_deref()?))
            }
            // Only Claude Code takes context before a tool runs.
            "pretooluse" if agent != Agent::Claude || self.is_cursors() => return None,
            "pretooluse" | "posttooluse" => {
                let (paths, diff) = self.tool_input.files_and_change(self.working_directory());
                let absolute = paths
                    .into_iter()
                    .map(|path| normalized(&self.working_directory().join(path)));
                question.file_paths = absolute
                    .filter_map(|path| path.to_str()?.parse().ok())
                    .collect();
                question.diff = Some(head(&diff)).filter(|diff| !diff.is_empty());
                question.file_paths.first()?;
            }
            _ => return None,
        }
        Some(Meaning::Asks(question))
    }

    /// Where to look for the repository: a file may lie in another checkout than the agent works in.
    pub fn directory(&self, meaning: &Meaning) -> Option<PathBuf> {
        let file = if let Meaning::Asks(question) = meaning {
            question.file_paths.first()
        } else {
            None
        };
        let beside_the_file = file.and_then(|file| Path::new(&**file).parent());
        [beside_the_file, Some(self.working_directory())]
            .into_iter()
            .flatten()
            .find(|path| path.is_absolute())
            .map(Path::to_owned)
    }

    fn working_directory(&self) -> &Path {
        self.cwd
            .iter()
            .chain(&self.workspace_roots)
            .find(|path| path.is_absolute())
            .map_or(Path::new(""), PathBuf::as_path)
    }

    /// Never a `permissionDecision`: "allow" would skip the user's approval.
    pub fn reply(&self, agent: Agent, context: &str) -> Value {
        match agent {
            Agent::Cursor if self.prompt.is_some() => {
                json!({"continue": true, "additional_context": context})
            }
            Agent::Cursor => json!({"additional_context": context}),
            Agent::Claude | Agent::Codex => {
                json!({"hookSpecificOutput": {"hookEventName": self.hook_event_name, "additionalContext": context}})
            }
        }
    }
}

impl ToolInput {
    fn files_and_change(&self, cwd: &Path) -> (Vec<String>, String) {
        let command = self.command.join(" ");
        let patched: Vec<_> = command
            .lines()
            .filter_map(|line| {
                PATCH_HEADERS
                    .iter()
                    .find_map(|header| line.strip_prefix(header))
            })
            .collect();
        if !patched.is_empty() {
            let hunks = command
                .split_inclusive('\n')
                .filter(|line| !line.starts_with("***"))
                .collect();
            return (
                patched
                    .into_iter()
                    .map(|path| path.trim().to_owned())
                    .collect(),
                hunks,
            );
        }
        // Codex reads files through the shell.
        let words = command
            .split(|c: char| c.is_whitespace() || "'\";|&".contains(c))
            .skip_while(|word| !READERS.contains(word));
        let read = words
            .take(100)
            .filter(|word| cwd.join(word).is_file() && !word.starts_with("/dev/"))
            .map(str::to_owned);
        (
            self.file_path.iter().cloned().chain(read).collect(),
            self.change(),
        )
    }

    fn change(&self) -> String {
        let marked = |sign: char, text: &Option<String>| {
            text.iter()
                .flat_map(|text| text.lines())
                .map(|line| format!("{sign}{line}\n"))
                .collect::<String>()
        };
        marked('-', &self.old_string)
            + &marked('+', &self.new_string)
            + &self.edits.iter().map(Self::change).collect::<String>()
    }
}

fn head(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
}

/// Without `..`, which the daemon refuses.
fn normalized(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        if part != std::path::Component::ParentDir || !clean.pop() {
            clean.push(part);
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn question(event: Value) -> Option<GetRules> {
        match serde_json::from_value::<Event>(event)
            .ok()?
            .meaning(Agent::Codex)?
        {
            Meaning::Asks(question) => Some(question),
            Meaning::Fresh => None,
        }
    }

    #[test]
    fn a_patch_names_its_files_and_is_the_diff() {
        let patch = "*** Begin Patch\n*** Update File: ../a.rs\n*** Move to: b.rs\n@@\n-old\n+new\n*** End Patch";
        let asked =
            question(json!({"hook_event_name": "PostToolUse", "cwd": "/app/src", "tool_input": {"command": patch}}))
                .unwrap();
        assert_eq!(
            json!(asked),
            json!({"file_paths": ["/app/a.rs", "/app/src/b.rs"], "diff": "@@\n-old\n+new\n"})
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_edit_gives_an_absolute_path_and_marked_lines(path in "[a./é]{0,8}x", text in "(.{0,9}\n){0,4}") {
            let input = json!({"path": path, "edits": [{"new_string": text}]});
            let asked = question(json!({"hook_event_name": "PostToolUse", "cwd": "/a/b/c/d", "tool_input": input})).unwrap();
            prop_assert!(asked.file_paths[0].starts_with('/'));
            prop_assert!(asked.diff.unwrap_or_default().lines().all(|line| line.starts_with('+')));
        }
    }
}
