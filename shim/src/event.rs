//! What a hook event means, in terms that are the same for every agent.

use std::path::PathBuf;

use proto::{
    calls::{Script, Target},
    diff::Diff,
    vocabulary::Agent,
};

#[derive(Debug)]
pub struct Event {
    /// The agent that sent it, which may have been running another agent's hooks.
    pub agent: Agent,
    /// The agent's own name for the event, which some replies must repeat.
    pub name: String,
    /// Stands for the context that the rules are given to.
    pub conversation: Option<String>,
    /// Stands for the conversation together with its subagents, whose lines are checked with its own.
    pub session: Option<String>,
    /// The agent's working directory, or else the folders that it has open, as absolute paths.
    pub folders: Vec<PathBuf>,
    pub action: Action,
    /// Whether the agent will tell us when it is about to stop.
    pub reports_stop: bool,
}

impl Event {
    /// The agent's working directory, or else the hook's own.
    pub fn target(&self) -> Target {
        let cwd = self.folders.first().cloned();
        cwd.map_or_else(Target::here, Target::directory)
    }

    pub fn calls_for_rules(&self) -> bool {
        match &self.action {
            Action::Prompt(_) => true,
            Action::ToolUse(tool) => !tool.paths.is_empty() || tool.prepares_commit,
            Action::NewConversation | Action::ContextReset | Action::Stop | Action::Other => false,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// A person has begun a conversation.
    NewConversation,
    /// The agent's context has been compacted, or is a subagent's, so it holds no rules.
    ContextReset,
    /// The user has sent this prompt.
    Prompt(String),
    ToolUse(ToolUse),
    /// The agent is about to end its turn. A reply makes it go on.
    Stop,
    /// Nothing is to be said, but the last tool has ended.
    Other,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ToolUse {
    /// Whether the tool has run. Otherwise it is about to.
    pub is_done: bool,
    /// The folder that it runs in.
    pub folder: Option<PathBuf>,
    /// The files that it reads or changes. They are absolute if the working directory is known.
    pub paths: Vec<PathBuf>,
    /// What it says that it writes into them.
    pub edits: Diff,
    pub script: Script,
    pub prepares_commit: bool,
    pub nears_review: bool,
}
