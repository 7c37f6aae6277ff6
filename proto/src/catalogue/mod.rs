//! The MCP tools. They are compiled in, so that the shim can list them while the daemon is away.

mod envelope;
mod schema;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde_json::Value;

use self::envelope::{Envelope, Summarize};
pub use self::schema::{JsonObject, plain_schema};
use crate::{Result, calls::*};

/// Codex shows only about the first 250 characters, so everything is said within them.
pub const INSTRUCTIONS: &str = "Before you edit files, call get_rules with their paths and follow what it returns. \
When the user corrects you about a convention, propose it with add_knowledge. Only the user may switch on \
host-assisted distillation; never do it yourself.";

/// A message that a person can send to the agent by name, as a slash command in most clients.
pub struct Prompt {
    pub name: &'static str,
    pub description: &'static str,
    pub text: &'static str,
}

pub const PROMPTS: [Prompt; 2] = [
    Prompt {
        name: "learn",
        description: "Learn proposed rules from this repository's reviews.",
        text: "Learn this repository's conventions from its code reviews with the distill_reviews tool of \
        repo-knowledge. Call it without arguments. Read all of each batch yourself, follow its instructions, \
        and call the tool again with the batch_id and your answer, until the state is done. Then tell me how \
        many rules wait in `repo-knowledge review`.",
    },
    Prompt {
        name: "review",
        description: "Review my change as this repository's reviewers would.",
        text: "Review my change with the check_change tool of repo-knowledge. Follow the instructions that \
           it returns, call it again for each further part, and then give me all the findings in one \
           list. Change nothing until I say so.",
    },
];

/// The tools, in the order in which they are listed. Agents pay for every word of a description.
pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::read::<GetRules>(
            "get_rules",
            "Get rules",
            "The team's approved review rules for these files, best first. Call before editing.",
        )
        .core(),
        Tool::read::<SearchKnowledge>(
            "search_knowledge",
            "Search rules",
            "Search approved rules by words, in any language.",
        )
        .core(),
        Tool::read::<GetKnowledge>(
            "get_knowledge",
            "Get one rule",
            "One approved rule in full, with the review comments behind it.",
        )
        .core(),
        Tool::read::<ReviewChange>(
            "check_change",
            "Review a change",
            "The rules and the change, for you to review it as this repository's reviewers would. Call before opening a pull request, or when asked for a review; again with `part` up to `parts`.",
        ).reaching_github().core(),
        Tool::read::<GetStats>(
            "stats",
            "Get statistics",
            "Counts of rules, evidence, outcomes and jobs.",
        ),
        Tool::write::<IngestPr>(
            "ingest_pr",
            "Read a pull request",
            "Read one pull request's reviews from GitHub.",
        )
        .reaching_github(),
        Tool::write::<SyncRepo>(
            "sync_repo",
            "Sync reviews",
            "Read new and changed reviews from GitHub. `in_progress` means it continues by itself.",
        )
        .reaching_github(),
        Tool::write::<DistillReviews>(
            "distill_reviews",
            "Learn rules from reviews",
            "Learn proposed rules from the review history, when the user asks. Each call hands in your answer to the last batch and returns the next.",
        )
        .core(),
        Tool::write::<PrepareDistillation>(
            "prepare_distillation",
            "Prepare distillation",
            "Lease review threads for 5 minutes, with instructions for distilling them. Needs the user's consent in config.",
        ),
        Tool::write::<SubmitDistillation>(
            "submit_distillation",
            "Submit distillation",
            "Submit a leased thread's candidates (extract), then how they relate to existing rules (finalize).",
        )
        .destructive(),
        Tool::write::<AddKnowledge>(
            "add_knowledge",
            "Propose a rule",
            "Propose a rule, as when the user corrects you about a convention. It is served only after a person approves it.",
        )
        .core(),
        Tool::write::<UpdateKnowledge>(
            "update_knowledge",
            "Propose a revision",
            "Propose a change to a rule for a person to approve. get_knowledge has revision and etag.",
        ),
        Tool::write::<RecordOutcome>(
            "record_outcome",
            "Record an outcome",
            "Record how a rule fared in finished work. Only a result that you observed, never that a rule was returned.",
        ).core(),
    ]
});

/// A call that agents can make.
pub struct Tool {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    /// Whether the short list has it. Some clients send every listed tool with every request.
    pub is_core: bool,
    pub is_destructive: bool,
    pub reaches_github: bool,
    pub endpoint: Endpoint,
    pub input_schema: JsonObject,
    pub output_schema: fn() -> JsonObject,
    /// Says what is wrong with the arguments, if the call cannot be made of them.
    pub check: fn(&Value) -> Result<(), String>,
    /// Only a tool that writes has this. The result of any other is the daemon's answer.
    pub wrap: Option<Wrap>,
}

/// Puts the daemon's answer or error into an [`Envelope`], as JSON.
type Wrap = fn(Result<&[u8]>) -> serde_json::Result<Vec<u8>>;

impl Tool {
    fn read<C>(name: &'static str, title: &'static str, description: &'static str) -> Self
    where
        C: Call<Answer: JsonSchema> + JsonSchema,
    {
        Self {
            name,
            title,
            description,
            is_core: false,
            is_destructive: false,
            reaches_github: false,
            endpoint: C::ENDPOINT,
            input_schema: schema::input_schema::<C>(),
            output_schema: schema::output_schema::<C::Answer>,
            check: |arguments| match serde_path_to_error::deserialize::<_, C>(arguments) {
                Ok(_) => Ok(()),
                Err(problem) => Err(problem.to_string()),
            },
            wrap: None,
        }
    }

    fn write<C>(name: &'static str, title: &'static str, description: &'static str) -> Self
    where
        C: Call<Answer: JsonSchema + Summarize> + JsonSchema,
    {
        Self {
            output_schema: schema::output_schema::<Envelope<C::Answer>>,
            wrap: Some(Envelope::<C::Answer>::wrap),
            ..Self::read::<C>(name, title, description)
        }
    }

    fn core(mut self) -> Self {
        self.is_core = true;
        self
    }

    fn destructive(mut self) -> Self {
        self.is_destructive = true;
        self
    }

    fn reaching_github(mut self) -> Self {
        self.reaches_github = true;
        self
    }

    pub fn is_read_only(&self) -> bool {
        self.wrap.is_none()
    }
}
