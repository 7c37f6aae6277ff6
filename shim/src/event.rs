//! What a hook event means, in terms that are the same for every agent.

use std::path::{Path, PathBuf};

use proto::{calls::GetRules, vocabulary::Agent};

/// A longer prompt or change is cut: its beginning is enough to rank rules by.
const MAX_TEXT_BYTES: usize = 128 << 10;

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
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// The agent's context is new or has been compacted, so it holds no rules.
    ContextReset,
    /// The user has sent this prompt.
    Prompt(String),
    FileAccess(FileAccess),
}

/// A tool reads or changes files.
#[derive(Debug, PartialEq, Eq)]
pub struct FileAccess {
    /// There is at least one. They are absolute if the agent's working directory is known.
    pub paths: Vec<PathBuf>,
    /// The removed and added lines. It is empty for a read.
    pub diff: String,
}

impl Event {
    /// The question for the daemon. Only a context reset has none.
    pub fn question(&self) -> Option<GetRules> {
        let mut question = GetRules::default();
        match &self.action {
            Action::ContextReset => return None,
            Action::Prompt(prompt) => question.task = Some(truncated(prompt)),
            Action::FileAccess(FileAccess { paths, diff }) => {
                question.file_paths = paths
                    .iter()
                    .filter_map(|path| path.to_str()?.parse().ok())
                    .collect();
                if !diff.is_empty() {
                    question.diff = Some(truncated(diff));
                }
            }
        }
        Some(question)
    }

    /// Where to look for the repository. A file may lie in another checkout than the agent works in.
    pub fn directory(&self) -> Option<&Path> {
        if let Action::FileAccess(access) = &self.action
            && let Some(folder) = access.paths.first().and_then(|path| path.parent())
            && folder.is_absolute()
        {
            return Some(folder);
        }
        self.cwd.as_deref()
    }
}

fn truncated(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
}
