//! The MCP tools. They are compiled in, so that the shim can list them while the daemon is away.

mod envelope;
mod schema;

use schemars::JsonSchema;

pub use self::{
    envelope::{Envelope, Summarize, Summary},
    schema::{JsonObject, input_schema, output_schema, plain_schema},
};
use crate::calls::*;

/// Codex shows only about the first 250 characters, so everything is said within them.
pub const INSTRUCTIONS: &str = "Before you edit files, call get_rules with their paths and your task, and follow what \
it returns: conventions from this repository's reviews that a person approved. Only the user may switch on \
host-assisted distillation; never do it yourself.";

/// A message that a person can send to the agent by name, as a slash command in most clients.
pub struct Prompt {
    pub name: &'static str,
    pub description: &'static str,
    pub text: &'static str,
}

pub const PROMPTS: [Prompt; 1] = [Prompt {
    name: "learn",
    description: "Learn proposed rules from this repository's reviews.",
    text: "Learn this repository's conventions from its code reviews with the distill_reviews tool of \
        repo-knowledge. Call it without arguments. Read all of each batch yourself, follow its instructions, \
        and call the tool again with the batch_id and your answer, until the state is done. Then tell me how \
        many rules wait in `repo-knowledge review`.",
}];

/// A call that agents can make. Agents pay for every word of a description.
pub trait Tool: Call<Answer: JsonSchema> + JsonSchema {
    const NAME: &str;
    const TITLE: &str;
    const DESCRIPTION: &str;
    /// Whether the short list has it. Some clients send every listed tool with every request.
    const CORE: bool = false;
    const DESTRUCTIVE: bool = false;
    const REACHES_GITHUB: bool = false;
}

/// Visits every tool, in the order in which they are listed.
pub trait Visitor {
    /// A tool whose result is its answer.
    fn read<T: Tool>(&mut self);
    /// A tool whose result is an [`Envelope`].
    fn write<T: Tool<Answer: Summarize>>(&mut self);
}

pub fn visit(visitor: &mut impl Visitor) {
    visitor.read::<GetRules>();
    visitor.read::<SearchKnowledge>();
    visitor.read::<GetKnowledge>();
    visitor.read::<GetStats>();
    visitor.write::<IngestPr>();
    visitor.write::<SyncRepo>();
    visitor.write::<DistillReviews>();
    visitor.write::<PrepareDistillation>();
    visitor.write::<SubmitDistillation>();
    visitor.write::<AddKnowledge>();
    visitor.write::<UpdateKnowledge>();
    visitor.write::<RecordOutcome>();
}

impl Tool for GetRules {
    const NAME: &str = "get_rules";
    const TITLE: &str = "Get rules";
    const DESCRIPTION: &str =
        "The team's approved review rules for these files, best first. Call before editing.";
    const CORE: bool = true;
}

impl Tool for SearchKnowledge {
    const NAME: &str = "search_knowledge";
    const TITLE: &str = "Search rules";
    const DESCRIPTION: &str = "Search approved rules by words, in any language.";
    const CORE: bool = true;
}

impl Tool for GetKnowledge {
    const NAME: &str = "get_knowledge";
    const TITLE: &str = "Get one rule";
    const DESCRIPTION: &str = "One approved rule in full, with the review comments behind it.";
    const CORE: bool = true;
}

impl Tool for GetStats {
    const NAME: &str = "stats";
    const TITLE: &str = "Get statistics";
    const DESCRIPTION: &str = "Counts of rules, evidence, outcomes and jobs.";
}

impl Tool for IngestPr {
    const NAME: &str = "ingest_pr";
    const TITLE: &str = "Read a pull request";
    const DESCRIPTION: &str = "Read one pull request's reviews from GitHub.";
    const REACHES_GITHUB: bool = true;
}

impl Tool for SyncRepo {
    const NAME: &str = "sync_repo";
    const TITLE: &str = "Sync reviews";
    const DESCRIPTION: &str =
        "Read new and changed reviews from GitHub. `in_progress` means it continues by itself.";
    const REACHES_GITHUB: bool = true;
}

impl Tool for DistillReviews {
    const NAME: &str = "distill_reviews";
    const TITLE: &str = "Learn rules from reviews";
    const DESCRIPTION: &str = "Learn proposed rules from the review history, when the user asks. Each call hands in your answer to the last batch and returns the next.";
    const CORE: bool = true;
}

impl Tool for PrepareDistillation {
    const NAME: &str = "prepare_distillation";
    const TITLE: &str = "Prepare distillation";
    const DESCRIPTION: &str = "Lease review threads for 5 minutes, with instructions for distilling them. Needs the user's consent in config.";
}

impl Tool for SubmitDistillation {
    const NAME: &str = "submit_distillation";
    const TITLE: &str = "Submit distillation";
    const DESCRIPTION: &str = "Submit a leased thread's candidates (extract), then how they relate to existing rules (finalize).";
    const DESTRUCTIVE: bool = true;
}

impl Tool for AddKnowledge {
    const NAME: &str = "add_knowledge";
    const TITLE: &str = "Propose a rule";
    const DESCRIPTION: &str = "Propose a rule. It is served only after a person approves it.";
    const CORE: bool = true;
}

impl Tool for UpdateKnowledge {
    const NAME: &str = "update_knowledge";
    const TITLE: &str = "Propose a revision";
    const DESCRIPTION: &str =
        "Propose a change to a rule for a person to approve. get_knowledge has revision and etag.";
}

impl Tool for RecordOutcome {
    const NAME: &str = "record_outcome";
    const TITLE: &str = "Record an outcome";
    const DESCRIPTION: &str = "Record how a rule fared in finished work. Only a result that you observed, never that a rule was returned.";
}
