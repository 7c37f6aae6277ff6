//! What each agent sends to a hook, and how it wants the reply. All follow Claude Code closely.

#[cfg(test)]
mod tests;

use std::{
    fs,
    path::{Path, PathBuf},
};

use proto::{Home, agents::EventKind, calls::is_turn_report, vocabulary::Agent};
use serde::Deserialize;
use serde_json::{Value, json};
use serde_with::{DefaultOnError, FromInto, PickFirst, serde_as};

use crate::{
    event::{Action, Event},
    tool_input::ToolInput,
};

/// Reads a hook's stdin. An event that asks nothing of us gives `None`.
pub fn parse(agent: Agent, input: &[u8]) -> Option<Event> {
    let payload: Payload = serde_json::from_slice(input).ok()?;
    match agent {
        // Cursor also runs Claude Code's hooks, and one of the two hooks is enough.
        Agent::Claude if payload.cursor_version.is_some() && cursor_is_connected() => None,
        Agent::Claude if payload.cursor_version.is_some() => payload.into_event(Agent::Cursor),
        // Gemini announces an automatic compression before every request, even if it makes none.
        Agent::Gemini if payload.trigger.as_deref() == Some("auto") => None,
        _ => payload.into_event(agent),
    }
}

/// The hook's stdout that puts `text` in front of the agent, or that keeps it from stopping.
pub fn reply(event: &Event, text: &str) -> Value {
    let Action::NewConversation = event.action else {
        return for_model(event, text);
    };
    // These show a hook's message to the user. Any other agent's model has to pass it on.
    if !matches!(event.agent, Agent::Claude | Agent::Codex | Agent::Gemini) {
        return for_model(
            event,
            &format!("repo-knowledge has this for you to tell the user: {text}"),
        );
    }
    let mut reply = for_model(event, &format!("repo-knowledge has told the user: {text}"));
    reply["systemMessage"] = format!("repo-knowledge: {text}").into();
    reply
}

fn for_model(event: &Event, text: &str) -> Value {
    match (event.agent, &event.action) {
        (Agent::Codex | Agent::Copilot | Agent::Gemini, Action::Stop) => {
            json!({"decision": "block", "reason": text})
        }
        // Context also keeps Claude Code from stopping, and is not shown as an error. There is no
        // `permissionDecision`, because "allow" would skip the user's approval.
        (Agent::Claude | Agent::Codex | Agent::Gemini, _) => {
            json!({"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}})
        }
        (Agent::Copilot | Agent::Opencode, _) => json!({"additionalContext": text}),
        // Cursor sends this as the user's next message.
        (Agent::Cursor, Action::Stop) => json!({"followup_message": text}),
        // It takes context for a prompt only along with leave to send it.
        (Agent::Cursor, Action::Prompt(_)) => json!({"continue": true, "additional_context": text}),
        (Agent::Cursor, _) => json!({"additional_context": text}),
    }
}

fn cursor_is_connected() -> bool {
    Home::user_directory().is_ok_and(|home| {
        fs::read_to_string(home.join(".cursor/hooks.json"))
            .is_ok_and(|hooks| hooks.contains("hook cursor"))
    })
}

/// What a hook gets on stdin.
#[serde_as]
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: String,
    session_id: Option<String>,
    conversation_id: Option<String>,
    /// This names a subagent, which has a context of its own.
    agent_id: Option<String>,
    cursor_version: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Vec<PathBuf>,
    /// This says why a session starts.
    source: Option<String>,
    prompt: Option<String>,
    /// This says why the context is compacted.
    #[serde_as(as = "DefaultOnError")]
    trigger: Option<String>,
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
    /// What this means when `agent` sends it. An event's name matches in any letter case.
    fn into_event(self, agent: Agent) -> Option<Event> {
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
            EventKind::SessionStart
                if self.source.as_deref() != Some("compact") && self.agent_id.is_none() =>
            {
                Action::NewConversation
            }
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
