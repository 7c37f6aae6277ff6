//! What a rule's scope and triggers would have done in the stored review history.

use serde::{Deserialize, Serialize};

use super::{ItemKey, call};
use crate::ids::{Glob, ThreadId};

call!(TryRule => Reach, "console/try_rule", repeatable: true);

/// Asks for the reach of a scope and triggers that are still being edited.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TryRule {
    /// The item whose threads count as the rule's own. A new rule has none.
    pub key: Option<ItemKey>,
    pub scope: Vec<Glob>,
    pub triggers: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reach {
    /// This is absent unless a second pull request asked for the rule.
    pub repeats: Option<Repeats>,
    /// How many threads have a hunk in the scope: the rule's own, and all others.
    pub own_hunks: usize,
    pub other_hunks: usize,
    pub triggers: Vec<TriggerMatches>,
}

/// The threads that asked for a rule after another pull request had been asked for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeats {
    pub first_pull_request: u32,
    pub count: usize,
    /// How many of them are on a file that the scope covers.
    pub in_scope: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TriggerMatches {
    pub trigger: String,
    /// Why it cannot be matched at all.
    pub problem: Option<String>,
    /// One line for each of the rule's own threads that it matches.
    pub own: Vec<MatchedLine>,
    pub other_count: usize,
    /// The newest few of its matches in other threads.
    pub other_examples: Vec<MatchedLine>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MatchedLine {
    pub thread_id: ThreadId,
    pub pr_number: u32,
    pub text: String,
}
