//! A job: one version of one thread, on its way through a model.

use std::time::Duration;

use parking_lot::Mutex;

use proto::{
    Time,
    calls::{JobInfo, NumberedCandidate, Phase, Submitted},
    ids::{Digest, Hex, JobId, ThreadId},
    vocabulary::{JobState, SkipReason},
};
use serde::{Deserialize, Serialize};
use serde_with::{As, skip_serializing_none};

use crate::{
    model::{
        config::Config,
        stored::Stored,
        thread::{Comment, Thread},
    },
    os::random,
    text::canonical,
};

/// Raise this when a change to the instructions is worth a `redistill --outdated`.
pub const PROMPT_VERSION: &str = "lessons-v1";

/// Wall time, because timers stand still while a laptop sleeps.
pub const LEASE_LENGTH: Duration = Duration::from_mins(5);

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub thread_id: ThreadId,
    pub state: JobState,
    /// `None` for an adopted job about a version of the thread that is gone.
    pub subject: Option<Subject>,
    /// Rises with each lease.
    pub generation: u32,
    /// Rises with each `redistill`, so that earlier receipts do not block the new attempt.
    pub round: u32,
    pub lease: Option<Lease>,
    pub failures: u32,
    /// Those of the failures in which the model did answer.
    pub invalid_answers: u32,
    pub retry_at: Option<Time>,
    pub last_error: Option<String>,
    /// Absent on a skipped job that no model saw, because its thread changed or went away.
    pub skip_reason: Option<SkipReason>,
    /// Extracted and waiting for merge decisions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(with = "As::<Vec<Stored>>")]
    pub candidates: Vec<NumberedCandidate>,
    pub updated_at: Time,
}

/// What a job is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    /// The thread's content fingerprint.
    pub content: Digest,
    /// Of the part that a model may see; an outsider's reply changes `content` but not this.
    pub input: Digest,
    /// Of the prompt and the trust settings.
    pub context: Digest,
}

impl Subject {
    pub fn of(thread: &Thread, eligible: &[Comment], config: &Config) -> Self {
        let words: Vec<_> = eligible
            .iter()
            .map(|comment| (&comment.id, &comment.body))
            .collect();
        Self {
            content: thread.content_fingerprint(),
            input: canonical::digest(&words),
            context: context(config),
        }
    }
}

pub fn context(config: &Config) -> Digest {
    Digest::of(format!(
        "{} {}",
        PROMPT_VERSION,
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
    /// An agent. Only hashes of its tokens are kept.
    Host { token: Hex, handles: Vec<Handle> },
    /// One of the daemon's runs. The lease ends with it, and so with a crash.
    Worker { run: String },
}

impl Holder {
    pub fn is_live_worker(&self) -> bool {
        LIVE_WORKERS.lock().contains(self)
    }
}

static LIVE_WORKERS: Mutex<Vec<Holder>> = Mutex::new(Vec::new());

/// Its leases hold for as long as it lives.
pub struct Worker(Holder);

impl Worker {
    pub fn start() -> Self {
        Self(
            LIVE_WORKERS
                .lock()
                .push_mut(Holder::Worker {
                    run: random::new_token(),
                })
                .clone(),
        )
    }

    pub fn holder(&self) -> Holder {
        self.0.clone()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        LIVE_WORKERS.lock().retain(|holder| *holder != self.0);
    }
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
    /// Of the submission's content; unknown for an adopted one.
    pub request: Option<Hex>,
    /// `None` for extracted candidates, whose answer depends on the rules of the moment.
    #[serde(default, with = "As::<Option<Stored>>")]
    pub answer: Option<Submitted>,
}

impl Job {
    pub fn new(thread: &Thread, eligible: &[Comment], config: &Config, now: &Time) -> Self {
        let subject = Some(Subject::of(thread, eligible, config));
        Self {
            subject,
            ..Self::about_lost_content(random::new_id(), thread.id.clone(), now)
        }
    }

    pub fn about_lost_content(id: JobId, thread_id: ThreadId, now: &Time) -> Self {
        Self {
            id,
            thread_id,
            state: JobState::Pending,
            subject: None,
            generation: 0,
            round: 0,
            lease: None,
            failures: 0,
            invalid_answers: 0,
            retry_at: None,
            last_error: None,
            skip_reason: None,
            candidates: Vec::new(),
            updated_at: now.clone(),
        }
    }

    pub fn live_lease(&self, now: &Time) -> Option<&Lease> {
        let is_orphaned = |lease: &Lease| {
            matches!(lease.holder, Holder::Worker { .. }) && !lease.holder.is_live_worker()
        };
        self.lease
            .as_ref()
            .filter(|lease| lease.expires_at > *now && !is_orphaned(lease))
    }

    /// Whether it can be leased now.
    pub fn is_free(&self, now: &Time) -> bool {
        self.state.is_unfinished()
            && self.live_lease(now).is_none()
            && self.retry_at.as_ref().is_none_or(|at| at <= now)
    }

    pub fn is_held_by(&self, holder: &Holder) -> bool {
        self.lease
            .as_ref()
            .is_some_and(|lease| lease.holder == *holder)
    }

    /// Whether it has candidates that were drawn from the very comments which may now be shown.
    pub fn keeps_candidates_for(&self, subject: &Subject) -> bool {
        !self.candidates.is_empty()
            && self
                .subject
                .as_ref()
                .is_some_and(|earlier| earlier.input == subject.input)
    }

    /// Follows today's settings.
    pub fn aim_at(&mut self, subject: Subject) {
        if !self.candidates.is_empty() && !self.keeps_candidates_for(&subject) {
            self.candidates.clear();
            self.round += 1;
        }
        self.subject = Some(subject);
    }

    pub fn lease_to(&mut self, holder: Holder, now: &Time) {
        self.generation += 1;
        self.lease = Some(Lease {
            holder,
            expires_at: now.plus(LEASE_LENGTH),
        });
        self.retry_at = None;
        self.enter(
            if self.candidates.is_empty() {
                JobState::Processing
            } else {
                JobState::AwaitingFinalize
            },
            now,
        );
    }

    /// Gives the job back, with any candidates that it has gained.
    pub fn release(&mut self, now: &Time) {
        self.lease = None;
        self.enter(
            if self.candidates.is_empty() {
                JobState::Pending
            } else {
                JobState::AwaitingFinalize
            },
            now,
        );
    }

    pub fn await_merge(&mut self, candidates: Vec<NumberedCandidate>, now: &Time) {
        self.candidates = candidates;
        self.enter(JobState::AwaitingFinalize, now);
    }

    pub fn finish(&mut self, state: JobState, now: &Time) {
        (self.lease, self.retry_at) = (None, None);
        self.candidates.clear();
        self.enter(state, now);
    }

    pub fn is_retired(&self) -> bool {
        self.state == JobState::Skipped && self.skip_reason.is_none()
    }

    pub fn reset(&mut self, now: &Time) {
        (self.round, self.failures, self.last_error, self.skip_reason) =
            (self.round + 1, 0, None, None);
        self.invalid_answers = 0;
        self.finish(JobState::Pending, now);
    }

    fn enter(&mut self, state: JobState, now: &Time) {
        (self.state, self.updated_at) = (state, now.clone());
    }

    pub fn info(&self) -> JobInfo {
        JobInfo {
            job_id: self.id.clone(),
            thread_id: self.thread_id.clone(),
            state: self.state,
            lease_generation: self.generation,
            updated_at: self.updated_at.clone(),
            available_at: self
                .lease
                .as_ref()
                .map(|lease| lease.expires_at.clone())
                .or_else(|| self.retry_at.clone()),
        }
    }
}
