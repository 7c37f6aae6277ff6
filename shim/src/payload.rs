//! The JSON of a hook as Claude Code defines it, which the other agents follow closely.

use std::path::{Path, PathBuf};

use proto::{agents::EventKind, calls::is_turn_report, vocabulary::Agent};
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
    tool_name: Option<String>,
    #[serde_as(as = "DefaultOnError<PickFirst<(_, FromInto<String>)>>")]
    tool_input: ToolInput,
    /// This is set if a hook has already kept the agent from stopping in this turn.
    #[serde_as(as = "DefaultOnError")]
    stop_hook_active: bool,
    /// This is how often that has happened in Cursor.
    #[serde_as(as = "DefaultOnError")]
    loop_count: u32,
    /// This says how Cursor's turn has ended.
    #[serde_as(as = "DefaultOnError")]
    status: Option<String>,
}

impl Payload {
    pub fn parse(input: &[u8]) -> Option<Self> {
        serde_json::from_slice(input).ok()
    }

    /// What this means when `agent` sends it. An event's name matches in any letter case.
    pub fn into_event(self, agent: Agent) -> Option<Event> {
        let facts = agent.facts();
        let mut events = facts.events.iter();
        let mut kind = events
            .find(|event| event.name.eq_ignore_ascii_case(&self.hook_event_name))?
            .kind;
        // Such a subagent has a context of its own, so the rules start afresh when it starts and
        // when it ends, or one of the two would go without them.
        if self.tool_name.is_some() && self.tool_name.as_deref() == facts.subagent_tool {
            kind = EventKind::Compaction;
        }
        let mut folders = Vec::from_iter(self.cwd.clone().filter(|cwd| cwd.is_absolute()));
        if folders.is_empty() {
            folders.extend(
                self.workspace_roots
                    .iter()
                    .filter(|root| root.is_absolute())
                    .cloned(),
            );
        }
        let conversation = self.id(self.agent_id.as_deref().unwrap_or_default());
        let session = self.id("");
        let action = match kind {
            // A resumed session still holds the rules that it was given.
            EventKind::SessionStart if self.source.as_deref() == Some("resume") => return None,
            EventKind::SessionStart | EventKind::Compaction => Action::ContextReset,
            EventKind::Prompt => Action::Prompt(self.prompt.filter(|text| !is_turn_report(text))?),
            EventKind::BeforeTool | EventKind::AfterTool => {
                let cwd = folders.first().map_or(Path::new(""), PathBuf::as_path);
                Action::ToolUse(self.tool_input.tool_use(cwd, kind == EventKind::AfterTool))
            }
            // A subagent's lines are checked with the turn of its parent.
            EventKind::Stop if self.agent_id.is_none() && self.may_be_asked_to_go_on() => {
                Action::Stop
            }
            EventKind::Stop => Action::Other,
            EventKind::SubagentTool => return None,
        };
        Some(Event {
            agent,
            name: self.hook_event_name,
            conversation,
            session,
            folders,
            action,
            reports_stop: facts
                .events
                .iter()
                .any(|event| event.kind == EventKind::Stop),
        })
    }

    /// Asking twice could make a loop, and a turn that the user has interrupted must stay ended.
    fn may_be_asked_to_go_on(&self) -> bool {
        !self.stop_hook_active
            && self.loop_count == 0
            && matches!(self.status.as_deref(), None | Some("completed"))
    }

    fn id(&self, subagent: &str) -> Option<String> {
        let id = self.conversation_id.as_ref().or(self.session_id.as_ref())?;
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

/// The reply that keeps the agent from stopping, and gives it a text as the reason.
#[derive(Serialize)]
pub struct BlockReply<'a> {
    decision: &'static str,
    reason: &'a str,
}

impl<'a> BlockReply<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            decision: "block",
            reason: text,
        }
    }
}
