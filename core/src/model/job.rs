//! A job is the bookkeeping for one version of one thread on its way through a model.
//!
//! ```text
//! pending ── a survey places the thread ──────────────────────────────▶ done
//!    │    ── it asks for nothing, changed, or went away ──────────────▶ skipped
//!    │    ── two invalid answers, or four failures of any kind ───────▶ failed
//!    └─ prepare_distillation ─▶ processing ─▶ awaiting_finalize ──────▶ done
//!                                   └─────────────────────────────────▶ skipped
//! ```
//!
//! Only `prepare_distillation` takes a lease, and a job whose lease has ended is free again. A
//! survey takes none: it checks, when its answer comes, that each job is still free and still
//! about the same comments. `redistill` puts a finished job back to `pending`.

use std::time::Duration;

use proto::{
    Time,
    calls::{JobInfo, NumberedCandidate, Phase, Submitted},
    ids::{Digest, Hex, JobId, ThreadId},
    vocabulary::{JobState, SkipReason},
};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    config::Config,
    thread::{Comment, Thread},
    waiting,
};
use crate::text::canonical;

/// Raise this when a change to the instructions is worth a `redistill --outdated`.
pub const PROMPT_VERSION: &str = "conventions-v2";

/// A lease is measured in wall time, because timers stand still while a laptop sleeps.
pub const LEASE_LENGTH: Duration = Duration::from_mins(5);

pub const MAX_INVALID_ANSWERS: u32 = 2;
pub const MAX_FAILURES: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_mins(2);

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub thread_id: ThreadId,
    pub state: JobState,
    /// `None` for an adopted job about a version of the thread that is gone.
    pub subject: Option<Subject>,
    /// This rises with each lease.
    pub generation: u32,
    /// This rises with each `redistill`, so that earlier receipts do not block the new attempt.
    pub round: u32,
    pub lease: Option<Lease>,
    pub failures: u32,
    /// How many of the failures were answers that could not be used.
    pub invalid_answers: u32,
    pub retry_at: Option<Time>,
    pub last_error: Option<String>,
    /// A skipped job has none if no model saw it, because its thread changed or went away.
    pub skip_reason: Option<SkipReason>,
    /// What an agent has extracted, while it waits for the merge decisions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<NumberedCandidate>,
    /// Whether a survey has placed its thread nowhere, and it waits for a second look.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_left_over: bool,
    pub updated_at: Time,
}

/// What a job is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// The thread's content fingerprint.
    pub content: Digest,
    /// The digest of the comments that a model may see. An outsider's reply changes `content` but
    /// not this.
    pub input: Digest,
    /// The digest of the prompt's version and the trust settings.
    pub context: Digest,
}

impl Subject {
    pub fn of(thread: &Thread, config: &Config) -> Self {
        Self {
            content: thread.content_fingerprint(),
            input: input_digest(&thread.eligible_comments(config)),
            context: context_digest(config),
        }
    }
}

fn input_digest(comments: &[Comment]) -> Digest {
    let texts: Vec<_> = comments
        .iter()
        .map(|comment| (&comment.id, &comment.body))
        .collect();
    canonical::digest(&texts)
}

pub fn context_digest(config: &Config) -> Digest {
    Digest::of(format!(
        "{PROMPT_VERSION} {}",
        config.trust.labelling_digest()
    ))
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lease {
    pub holder: Holder,
    pub expires_at: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    /// An agent. Only the hashes of its tokens are kept.
    Host { token: Hex, handles: Vec<Handle> },
    /// A ledger of format 1 may hold a lease of one of the daemon's own runs. It binds nobody.
    Worker { run: String },
}

/// Permission to finalize against one set of possible matches.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Handle {
    pub token: Hex,
    pub matches: Hex,
}

/// The answer to a submission, kept so that a repeat changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub job_id: JobId,
    pub round: u32,
    pub phase: Phase,
    /// The digest of the submission's content, which is unknown for an adopted one.
    pub request: Option<Hex>,
    /// `None` for extracted candidates, whose answer depends on the rules of the moment.
    pub answer: Option<Submitted>,
}

/// How a call about a job went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setback {
    /// The model answered, but not usably. It is asked again at once.
    InvalidAnswer,
    /// The call itself failed. It is tried again after a pause that grows.
    FailedCall,
}

impl Job {
    pub fn new(id: JobId, thread_id: ThreadId, subject: Option<Subject>, now: &Time) -> Self {
        Self {
            id,
            thread_id,
            state: JobState::Pending,
            subject,
            generation: 0,
            round: 0,
            lease: None,
            failures: 0,
            invalid_answers: 0,
            retry_at: None,
            last_error: None,
            skip_reason: None,
            candidates: Vec::new(),
            is_left_over: false,
            updated_at: now.clone(),
        }
    }

    pub fn live_lease(&self, now: &Time) -> Option<&Lease> {
        let lease = self.lease.as_ref()?;
        let is_live =
            matches!(lease.holder, Holder::Host { .. }) && waiting::holds(&lease.expires_at, now);
        is_live.then_some(lease)
    }

    /// Whether it is unfinished and no agent is working on it.
    pub fn is_free(&self, now: &Time) -> bool {
        self.state.is_unfinished() && self.live_lease(now).is_none()
    }

    pub fn is_backing_off(&self, now: &Time) -> bool {
        self.retry_at
            .as_ref()
            .is_some_and(|at| waiting::holds(at, now))
    }

    /// Whether it ended without a verdict, because its thread changed or went away.
    pub fn is_retired(&self) -> bool {
        self.state == JobState::Skipped && self.skip_reason.is_none()
    }

    /// Brings the job up to today's settings. Candidates that were drawn from other comments than
    /// may now be shown are dropped.
    pub fn set_subject(&mut self, subject: Subject) {
        let is_same_input = self
            .subject
            .as_ref()
            .is_some_and(|earlier| earlier.input == subject.input);
        if !is_same_input && !self.candidates.is_empty() {
            self.candidates.clear();
            self.round += 1;
        }
        self.subject = Some(subject);
    }

    pub fn lease_to_agent(&mut self, token: Hex, now: &Time) {
        self.generation += 1;
        self.lease = Some(Lease {
            holder: Holder::Host {
                token,
                handles: Vec::new(),
            },
            expires_at: now.plus(LEASE_LENGTH),
        });
        self.retry_at = None;
        if self.candidates.is_empty() {
            self.enter(JobState::Processing, now);
        } else {
            self.enter(JobState::AwaitingFinalize, now);
        }
    }

    /// The finalize handles of an agent's lease.
    pub fn handles_mut(&mut self) -> Option<&mut Vec<Handle>> {
        match &mut self.lease.as_mut()?.holder {
            Holder::Host { handles, .. } => Some(handles),
            Holder::Worker { .. } => None,
        }
    }

    pub fn await_merge(&mut self, candidates: Vec<NumberedCandidate>, now: &Time) {
        self.candidates = candidates;
        self.enter(JobState::AwaitingFinalize, now);
    }

    pub fn succeed(&mut self, now: &Time) {
        self.last_error = None;
        self.clear_and_enter(JobState::Done, now);
    }

    pub fn leave_over(&mut self, now: &Time) {
        self.is_left_over = true;
        self.clear_and_enter(JobState::Pending, now);
    }

    /// Ends the job with the reason why its thread teaches nothing, or without one to retire it.
    pub fn skip(&mut self, reason: Option<SkipReason>, now: &Time) {
        self.skip_reason = reason;
        self.clear_and_enter(JobState::Skipped, now);
    }

    /// Counts a setback, and gives the job up if it has had too many.
    pub fn suffer(&mut self, setback: Setback, error: String, now: &Time) {
        self.failures += 1;
        if setback == Setback::InvalidAnswer {
            self.invalid_answers += 1;
        }
        self.last_error = Some(error);
        if self.invalid_answers >= MAX_INVALID_ANSWERS || self.failures >= MAX_FAILURES {
            self.clear_and_enter(JobState::Failed, now);
            return;
        }
        self.clear_and_enter(JobState::Pending, now);
        if setback == Setback::FailedCall {
            self.retry_at = Some(now.plus(FIRST_BACKOFF * 4u32.pow(self.failures - 1)));
        }
    }

    /// Makes a finished job pending again.
    pub fn reset(&mut self, now: &Time) {
        self.round += 1;
        self.is_left_over = false;
        self.failures = 0;
        self.invalid_answers = 0;
        self.last_error = None;
        self.skip_reason = None;
        self.clear_and_enter(JobState::Pending, now);
    }

    fn clear_and_enter(&mut self, state: JobState, now: &Time) {
        self.lease = None;
        self.retry_at = None;
        self.candidates.clear();
        self.enter(state, now);
    }

    fn enter(&mut self, state: JobState, now: &Time) {
        self.state = state;
        self.updated_at = now.clone();
    }

    pub fn info(&self) -> JobInfo {
        let lease_end = self.lease.as_ref().map(|lease| lease.expires_at.clone());
        JobInfo {
            job_id: self.id.clone(),
            thread_id: self.thread_id.clone(),
            state: self.state,
            lease_generation: self.generation,
            updated_at: self.updated_at.clone(),
            available_at: lease_end.or_else(|| self.retry_at.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Setback::*, *};

    fn minute(number: i64) -> Time {
        Time::from_millis(number * 60_000)
    }

    fn pending() -> Job {
        Job::new(1.into(), "T_1".parse().unwrap(), None, &minute(0))
    }

    #[test]
    fn setbacks_lead_to_a_retry_a_pause_or_failure() {
        let cases: [(&[Setback], JobState, Option<i64>); 7] = [
            (&[InvalidAnswer], JobState::Pending, None),
            (&[InvalidAnswer, InvalidAnswer], JobState::Failed, None),
            (&[FailedCall], JobState::Pending, Some(2)),
            (&[FailedCall; 2], JobState::Pending, Some(8)),
            (&[FailedCall; 3], JobState::Pending, Some(32)),
            (&[FailedCall; 4], JobState::Failed, None),
            (&[FailedCall, InvalidAnswer], JobState::Pending, None),
        ];
        for (setbacks, state, retry_minute) in cases {
            let mut job = pending();
            for setback in setbacks {
                job.suffer(*setback, "no".to_owned(), &minute(0));
            }
            assert_eq!(
                (job.state, job.retry_at),
                (state, retry_minute.map(minute)),
                "{setbacks:?}"
            );
        }
    }

    #[test]
    fn a_reset_forgets_the_failures_and_starts_a_new_round() {
        let mut job = pending();
        job.suffer(InvalidAnswer, "no".to_owned(), &minute(0));
        job.suffer(InvalidAnswer, "no".to_owned(), &minute(0));
        job.reset(&minute(1));
        job.suffer(InvalidAnswer, "no".to_owned(), &minute(2));
        assert_eq!((job.state, job.round), (JobState::Pending, 1));
    }

    #[test]
    fn only_an_agents_unexpired_lease_holds_a_job() {
        let mut job = pending();
        job.lease_to_agent(Hex::of("token"), &minute(0));
        assert!(!job.is_free(&minute(4)));
        assert!(job.is_free(&minute(5)));
        job.lease.as_mut().unwrap().holder = Holder::Worker {
            run: "earlier".to_owned(),
        };
        assert!(job.is_free(&minute(1)));
    }

    #[test]
    fn a_job_is_retired_only_if_it_was_skipped_without_a_reason() {
        let mut job = pending();
        job.skip(Some(SkipReason::Typo), &minute(0));
        assert!(!job.is_retired());
        job.skip(None, &minute(0));
        assert!(job.is_retired());
    }
}
