//! The JSON of a hook as Claude Code defines it, which the other agents follow closely.

use std::path::{Path, PathBuf};

use proto::vocabulary::Agent;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnError, FromInto, PickFirst, serde_as};

use crate::{
    event::{Action, Event},
    tool_input::ToolInput,
};

/// What a hook gets on stdin.
#[serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    hook_event_name: String,
    session_id: Option<String>,
    conversation_id: Option<String>,
    /// This names a subagent, which has a context of its own.
    agent_id: Option<String>,
    pub cursor_version: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
    /// This says why a session starts.
    source: Option<String>,
    prompt: Option<String>,
    /// This says why the context is compacted.
    #[serde_as(as = "DefaultOnError")]
    pub trigger: Option<String>,
    #[serde_as(as = "DefaultOnError")]
    pub tool_name: Option<String>,
    #[serde_as(as = "DefaultOnError<PickFirst<(_, FromInto<String>)>>")]
    tool_input: ToolInput,
}

/// The kinds of event that we act on.
#[derive(Debug, Clone, Copy)]
pub enum EventKind {
    SessionStart,
    Compaction,
    Prompt,
    ToolUse,
}

impl Payload {
    pub fn parse(input: &[u8]) -> Option<Self> {
        serde_json::from_slice(input).ok()
    }

    /// What this means, given the agent's names for its `events`, which match in any letter case.
    pub fn into_event(self, agent: Agent, events: &[(&str, EventKind)]) -> Option<Event> {
        let (_, kind) = events
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&self.hook_event_name))?;
        let mut folders = self.cwd.iter().chain(&self.workspace_roots);
        let cwd = folders.find(|path| path.is_absolute()).cloned();
        let conversation = self.conversation();
        let action = match kind {
            // A resumed session still holds the rules that it was given.
            EventKind::SessionStart if self.source.as_deref() == Some("resume") => return None,
            EventKind::SessionStart | EventKind::Compaction => Action::ContextReset,
            EventKind::Prompt => Action::Prompt(self.prompt?),
            EventKind::ToolUse => {
                let cwd = cwd.as_deref().unwrap_or(Path::new(""));
                Action::FileAccess(self.tool_input.file_access(cwd)?)
            }
        };
        Some(Event {
            agent,
            name: self.hook_event_name,
            conversation,
            cwd,
            action,
        })
    }

    fn conversation(&self) -> Option<String> {
        let id = self.conversation_id.as_ref().or(self.session_id.as_ref())?;
        let subagent = self.agent_id.as_deref().unwrap_or_default();
        Some(proto::sha256_hex(format!("{id}/{subagent}")))
    }
}

/// The reply that adds text to the agent's context.
///
/// It has no `permissionDecision`, because "allow" would skip the user's approval.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ContextReply<'a> {
    hook_specific_output: HookSpecificOutput<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HookSpecificOutput<'a> {
    hook_event_name: &'a str,
    additional_context: &'a str,
}

impl<'a> ContextReply<'a> {
    pub fn new(event: &'a Event, text: &'a str) -> Self {
        Self {
            hook_specific_output: HookSpecificOutput {
                hook_event_name: &event.name,
                additional_context: text,
            },
        }
    }
}

/// The same reply for agents that want the text at the top.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlainReply<'a> {
    additional_context: &'a str,
}

impl<'a> PlainReply<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            additional_context: text,
        }
    }
}
