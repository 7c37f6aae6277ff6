//! What a hook event means, in terms that are the same for every agent.

use std::path::PathBuf;

use proto::{calls::Target, vocabulary::Agent};

#[derive(Debug)]
pub struct Event {
    /// The agent that sent it, which may have been running another agent's hooks.
    pub agent: Agent,
    /// The agent's own name for the event, which some replies must repeat.
    pub name: String,
    /// Stands for the context that the rules are given to.
    pub conversation: Option<String>,
    /// The agent's working directory, as an absolute path.
    pub cwd: Option<PathBuf>,
    pub action: Action,
    /// Whether this is a prompt to an agent that will also tell us when it is about to stop.
    pub begins_turn: bool,
}

impl Event {
    /// The agent's working directory, or else the hook's own.
    pub fn target(&self) -> Target {
        self.cwd
            .clone()
            .map_or_else(Target::here, Target::directory)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// The agent's context is new or has been compacted, so it holds no rules.
    ContextReset,
    /// The user has sent this prompt.
    Prompt(String),
    FileAccess(FileAccess),
    /// The agent is about to end its turn. A reply makes it go on.
    Stop,
}

/// A tool reads or changes files, or prepares to commit them.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct FileAccess {
    /// They are absolute if the agent's working directory is known.
    pub paths: Vec<PathBuf>,
    /// The removed and added lines. It is empty for a read.
    pub diff: String,
    pub prepares_commit: bool,
}
