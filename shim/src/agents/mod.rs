//! The agents' hook formats, one file for each. A new agent is a new file and a line in [`format`].

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
#[cfg(test)]
mod testing;

use proto::vocabulary::Agent;

use crate::event::Event;

/// How one agent talks to its hooks.
pub struct HookFormat {
    /// Reads the hook's stdin. An event that asks nothing of us gives `None`.
    pub parse: fn(&[u8]) -> Option<Event>,
    /// Gives the hook's stdout that puts a text in front of the agent.
    pub reply: fn(&Event, &str) -> serde_json::Result<String>,
}

pub fn format(agent: Agent) -> HookFormat {
    match agent {
        Agent::Claude => claude::FORMAT,
        Agent::Codex => codex::FORMAT,
        Agent::Cursor => cursor::FORMAT,
        Agent::Gemini => gemini::FORMAT,
        Agent::Copilot => copilot::FORMAT,
        Agent::Opencode => opencode::FORMAT,
    }
}
