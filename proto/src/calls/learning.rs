//! Learning from a whole history: by the agent's own model, one batch to a call, or without a model.

use schemars::{JsonSchema, json_schema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{SuggestionEvidence, call};
use crate::{RepoName, bounded::Count, ids::Glob, vocabulary::words};

call!(ListSuggestions => Suggestions, "ctl/suggestions", repeatable: true);
call!(DistillReviews => ReviewsStep, "agent/distill_reviews", repeatable: true);

words!(#[derive(Default)] DistillStage in "snake_case" { #[default] Survey, WriteUp, Import });
words!(#[derive(Default)] ReviewsState in "snake_case" { #[default] Working, Done, Disabled });

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DistillReviews {
    /// The batch that `answer` answers.
    pub batch_id: Option<String>,
    pub answer: Option<AgentAnswer>,
    /// Lower it if results arrive cut short.
    pub max_characters: Option<Count>,
}

/// A model's answer as it was sent, as an object or as its text. The daemon reads it entry by
/// entry, so that one bad entry does not fail the call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AgentAnswer(serde_json::Value);

impl AgentAnswer {
    pub fn text(&self) -> String {
        match &self.0 {
            serde_json::Value::String(text) => text.clone(),
            value => value.to_string(),
        }
    }
}

impl JsonSchema for AgentAnswer {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "AgentAnswer".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        json_schema!({"type": "object", "additionalProperties": true, "description": "The JSON that the batch's instructions ask for."})
    }
}

/// What the last answer did, what is left, and the next batch.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReviewsStep {
    pub state: ReviewsState,
    pub finished_threads: u32,
    pub created_rules: u32,
    /// The entries that could not be used. What they were about comes again in a later batch.
    pub problems: Vec<String>,
    pub left: WorkLeft,
    pub batch: Option<BatchForAgent>,
}

/// The counts include the batch that comes with them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct WorkLeft {
    /// Threads to survey.
    pub threads: usize,
    /// Conventions to write up. The number grows while threads are surveyed.
    pub conventions: usize,
    /// Threads that were passed over because they hold what looks like a credential.
    pub withheld_threads: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BatchForAgent {
    pub batch_id: String,
    pub stage: DistillStage,
    pub instructions: String,
    pub data: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListSuggestions {
    pub limit: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suggestions {
    pub repo: RepoName,
    pub suggestions: Vec<Suggestion>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suggestion {
    pub id: String,
    pub text: String,
    pub detail: String,
    pub score: f64,
    pub scope: Vec<Glob>,
    /// The first is the thread that is quoted.
    pub evidence: Vec<SuggestionEvidence>,
}
