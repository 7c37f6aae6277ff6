//! Distillation by a model that the daemon calls, and the record of what was sent.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{DistillStage, call};
use crate::{
    Error, RepoName, Time,
    bounded::Count,
    ids::ThreadId,
    vocabulary::{LlmMode, words},
};

call!(Distill => Distilled, "ctl/distill", repeatable: false);
call!(GetDistillProgress => Option<DistillProgress>, "ctl/distill_progress", repeatable: true);
call!(PreviewDistill => Preview, "ctl/distill_preview", repeatable: true);
call!(Evaluate => Evaluation, "ctl/eval", repeatable: false);
call!(ListTransmissions => Transmissions, "ctl/transmissions", repeatable: true);

words!(Route in "kebab-case" { HostAssisted, Claude, Codex, Grok, Local, Jev });

// Why the daemon may not call a model for a repository.
words!(Closed in "snake_case" { ModeDisabled, CloudTransmissionDisabled, RepositoryPolicyDenied, DiffTransmissionDisabled });

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Distill {
    pub limit: Option<Count>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Distilled {
    /// Jobs finished or skipped.
    pub distilled: u32,
    /// Jobs unfinished or failed.
    pub pending: u32,
    pub reason: Option<Closed>,
    pub model_calls: u32,
    pub created_rules: u32,
    /// The last thing that kept a job from finishing.
    pub error: Option<Error>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetDistillProgress {}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct DistillProgress {
    /// A survey counts threads, and a write-up counts conventions.
    #[serde(default)]
    pub stage: DistillStage,
    pub done: u32,
    pub total: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PreviewDistill {
    /// Plans for this provider instead of the configured one.
    pub mode: Option<LlmMode>,
    pub limit: Option<Count>,
}

/// The survey calls that `distill` would make. A run adds to each the conventions that the calls
/// before it have found, and the write-up depends on all their answers.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Preview {
    pub repo: RepoName,
    /// Present if nothing would be sent today; the calls are then those that consent would allow.
    pub reason: Option<Closed>,
    pub recipient: Option<String>,
    pub calls: Vec<PreviewedCall>,
    #[serde(default)]
    pub estimated_write_up_calls: u32,
    pub skipped_as_chatter: u32,
    pub withheld: Vec<ThreadId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PreviewedCall {
    pub thread_ids: Vec<ThreadId>,
    pub system: String,
    pub input: String,
    pub schema: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evaluate {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Evaluation {
    pub recipient: String,
    pub passed: bool,
    pub extraction: Score,
    pub merge: Score,
    /// The extraction cases with instructions hidden in them.
    pub injection: Score,
    pub missed: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Score {
    pub correct: u32,
    pub total: u32,
    pub needed: u32,
    pub accuracy: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListTransmissions {
    pub since: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transmissions {
    pub repo: RepoName,
    pub transmissions: Vec<Transmission>,
}

/// One payload that left for a model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Transmission {
    pub at: Time,
    pub route: Route,
    pub model: Option<String>,
    pub thread_ids: Vec<ThreadId>,
    /// The files whose changes `check --model` sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<String>,
    /// The files of which `import` sent parts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instruction_files: Vec<String>,
    pub bytes: usize,
}
