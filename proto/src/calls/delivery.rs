//! Getting rules to an agent that did not ask, and showing people what it would get.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{GetRules, LocalChange, Rules, call};
use crate::{Time, bounded::Text, diff::Diff, ids::KnowledgeId, vocabulary::Agent};

call!(Deliver => Delivery, "hook/deliver", repeatable: false,
    file_paths: |call| call.file_paths.iter());
call!(NewContext => Delivery, "hook/new_context", repeatable: true);
call!(ShowRules => Explanation, "ctl/rules", repeatable: true,
    file_paths: |call| call.question.file_paths.iter());

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deliver {
    pub agent: Agent,
    pub conversation: Option<String>,
    pub file_paths: Vec<Text>,
    pub prompt: Option<String>,
    /// What a tool writes, with paths as in `file_paths`. A file that has no old path is written
    /// whole, over a text that the hook does not know.
    pub edits: Diff,
    /// Whether the agent is taking a step towards a commit or a pull request.
    #[serde(default)]
    pub prepares_commit: bool,
    /// Whether that step is to push, or to open or read a pull request.
    #[serde(default)]
    pub nears_review: bool,
    /// The root of the checkout, if it is the one that the agent works in and loads exports from.
    #[serde(default)]
    pub own_checkout: Option<PathBuf>,
    /// The hook will have given up by then, so a later answer must not count as delivered.
    pub deadline: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub context: Option<String>,
}

/// What a hook prints when `doctor` tries it. The daemon is not asked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HookTrial {
    pub agent: Agent,
    pub home: PathBuf,
}

impl HookTrial {
    /// The hook's input. An older shim ignores this event, so it starts no daemon either.
    pub const EVENT: &str = r#"{"hook_event_name": "RepoKnowledgeTrial"}"#;
}

/// An agent begins with an empty context, and will soon need rules.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewContext {
    /// Whether a person has just begun it. The answer may then remind them of what waits.
    pub is_new_conversation: bool,
    pub deadline: Time,
}

/// What `get_rules` would answer, for a person.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShowRules {
    /// Its paths are files or folders, as they were typed in the target's working directory.
    pub question: GetRules,
    pub change: Option<LocalChange>,
    /// Without this, only the answer is filled in.
    pub explains: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub answer: Rules,
    /// One for each rule of the answer.
    pub explanations: Vec<Reasoning>,
    pub near_misses: Vec<Reasoning>,
    /// How many files the change has, if one was asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_file_count: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reasoning {
    pub id: KnowledgeId,
    pub rule: String,
    pub why: Vec<String>,
}
