//! The result of a tool that writes: the answer or the error, with counts and the next step.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_with::skip_serializing_none;

use super::JsonObject;
use crate::{
    Code, Error, Result,
    calls::*,
    text::{for_agent, replace_in_json},
};

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Envelope<T> {
    ok: bool,
    result: Option<T>,
    error: Option<ToolError>,
    summary: Summary,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct ToolError {
    #[schemars(with = "String")]
    code: Code,
    message: String,
    retryable: bool,
    next_action: Option<String>,
    #[schemars(with = "Option<JsonObject>")]
    details: Option<serde_json::Value>,
}

/// An error can quote a rule, a glob or a file's name, so all of it is made safe for the agent.
impl From<Error> for ToolError {
    fn from(error: Error) -> Self {
        let details = error
            .details
            .and_then(|details| serde_json::to_value(details).ok());
        Self {
            message: format!("{}: {}", error.code, for_agent(&error.message)),
            retryable: error.code.is_retryable(),
            code: error.code,
            next_action: error.hint.map(|hint| for_agent(&hint).into_owned()),
            details: details
                .map(|details| replace_in_json(details, |text| for_agent(text).into_owned())),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    counts: BTreeMap<&'static str, usize>,
    next_action: Option<String>,
    retryable: bool,
}

impl<T: Summarize + Serialize + DeserializeOwned> Envelope<T> {
    /// The envelope of the daemon's answer or error, both as JSON.
    pub fn wrap(answer: Result<&[u8]>) -> serde_json::Result<Vec<u8>> {
        let (summary, result, error) = match answer {
            Ok(json) => {
                let answer: T = serde_json::from_slice(json)?;
                (answer.summary(), Some(answer), None)
            }
            Err(error) => {
                let error = ToolError::from(error);
                let mut summary = Summary::new(error.retryable, [("failed_operations", 1)]);
                summary.next_action.clone_from(&error.next_action);
                (summary, None, Some(error))
            }
        };
        serde_json::to_vec(&Self {
            ok: error.is_none(),
            result,
            error,
            summary,
        })
    }
}

impl Summary {
    fn new<const N: usize>(retryable: bool, counts: [(&'static str, usize); N]) -> Self {
        Self {
            counts: counts.into(),
            next_action: None,
            retryable,
        }
    }

    /// Sets the next step, unless an earlier condition already has.
    fn next_if(mut self, condition: bool, action: &str) -> Self {
        if condition && self.next_action.is_none() {
            self.next_action = Some(action.to_owned());
        }
        self
    }

    fn next(self, action: &str) -> Self {
        self.next_if(true, action)
    }
}

/// The answer of a tool that writes, which can say what happened and what to do next.
pub trait Summarize {
    fn summary(&self) -> Summary;
}

const DISTIL: &str = "New threads wait for distillation; see distill_reviews.";
const ASK_FOR_REVIEW: &str = "Tell the user that `repo-knowledge review` has something to approve.";

impl Summarize for Ingested {
    fn summary(&self) -> Summary {
        let counts = [
            ("changed_threads", self.changed_threads as usize),
            ("distilled", self.distilled as usize),
            ("jobs_created", self.jobs_created as usize),
            ("new_threads", self.new_threads as usize),
            ("pending", self.pending as usize),
            ("unchanged", self.unchanged as usize),
            ("warnings", self.warnings.len()),
        ];
        Summary::new(true, counts).next_if(self.pending > 0, DISTIL)
    }
}

impl Summarize for SyncSummary {
    fn summary(&self) -> Summary {
        let counts = [
            ("discovered", self.discovered as usize),
            ("failed", self.failed as usize),
            ("ingested", self.ingested as usize),
            ("jobs_created", self.jobs_created as usize),
            ("unchanged", self.unchanged as usize),
        ];
        Summary::new(true, counts)
            .next_if(
                self.in_progress,
                "The sync continues in the background; call again to follow it.",
            )
            .next_if(
                self.failed > 0,
                "The next sync tries the failed pull requests again.",
            )
            .next_if(self.jobs_created > 0, DISTIL)
    }
}

impl Summarize for ReviewsStep {
    fn summary(&self) -> Summary {
        let counts = [
            ("conventions_left", self.left.conventions),
            ("created_rules", self.created_rules as usize),
            ("threads_left", self.left.threads),
        ];
        Summary::new(self.state != ReviewsState::Done, counts).next(match self.state {
            ReviewsState::Working => "Read the whole batch, then call distill_reviews with its batch_id and your answer.",
            ReviewsState::Done => "Nothing is left. Tell the user to run `repo-knowledge review`.",
            ReviewsState::Disabled => "This hands review comments to your model, so only the user may switch it on. Tell them to run `repo-knowledge setup`.",
        })
    }
}

impl Summarize for Prepared {
    fn summary(&self) -> Summary {
        match self {
            Self::Disabled {
                jobs,
                missing_settings,
                ..
            } => Summary::new(
                true,
                [
                    ("missing_settings", missing_settings.len()),
                    ("pending_jobs", jobs.len()),
                    ("review_content_items", 0),
                ],
            )
            .next("Only the user may switch this on; pass the instructions on to them."),
            Self::Prepared {
                jobs, blocked_jobs, ..
            } => Summary::new(
                false,
                [
                    ("blocked_jobs", blocked_jobs.len()),
                    ("leased_jobs", jobs.len()),
                ],
            )
            .next_if(
                !jobs.is_empty(),
                "Follow the instructions and call submit_distillation before expires_at.",
            ),
        }
    }
}

impl Summarize for Submitted {
    fn summary(&self) -> Summary {
        match self {
            Self::Skipped(skipped) => Summary::new(
                true,
                [
                    ("staled_knowledge", skipped.staled_knowledge_ids.len()),
                    ("withdrawn_evidence", skipped.withdrawn_evidence_ids.len()),
                ],
            ),
            Self::Extracted(request) => {
                let matches = request
                    .question
                    .possible_matches
                    .iter()
                    .map(|each| each.possible_matches.len())
                    .sum();
                Summary::new(
                    true,
                    [
                        ("candidates", request.candidates.len()),
                        ("possible_matches", matches),
                    ],
                )
                .next(
                    "Call submit_distillation with phase finalize and one decision per candidate.",
                )
            }
            Self::Finalized(done) => Summary::new(
                true,
                [
                    ("created_active", done.created_active.len()),
                    ("created_proposed", done.created_proposed.len()),
                    ("merged_evidence", done.merged_evidence.len()),
                    ("revision_proposals", done.revision_proposals.len()),
                ],
            )
            .next_if(
                !done.created_proposed.is_empty() || !done.revision_proposals.is_empty(),
                ASK_FOR_REVIEW,
            ),
        }
    }
}

impl Summarize for Added {
    fn summary(&self) -> Summary {
        if self.asked_again {
            return Summary::new(false, [("asked_again", 1), ("created_proposed", 0)]).next(
        "Tell the user that a rule says this already, and that `repo-knowledge review` shows it as asked again.");
        }
        Summary::new(false, [("created_proposed", 1)]).next(ASK_FOR_REVIEW)
    }
}

impl Summarize for Proposed {
    fn summary(&self) -> Summary {
        Summary::new(false, [("revision_proposals", 1)]).next(ASK_FOR_REVIEW)
    }
}

impl Summarize for OutcomeRecorded {
    fn summary(&self) -> Summary {
        let counts = [
            ("applied_count", self.applied_count as usize),
            ("recorded_events", usize::from(!self.replayed)),
            ("violation_count", self.violation_count as usize),
        ];
        Summary::new(true, counts)
    }
}
