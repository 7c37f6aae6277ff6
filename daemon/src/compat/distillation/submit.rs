//! `submit_distillation`. A submission is known by its content, so repeating one changes nothing.

use proto::{
    Code, Details, Error, Result,
    calls::{
        Extraction, MergeDecision, MergeRequest, MergeState, NumberedCandidate, Phase, Skipped,
        SkippedState, SubmitDistillation, Submitted,
    },
    ids::{Digest, Hex},
    vocabulary::JobState,
};
use rk_core::{
    compat::candidates::{self, RESUBMIT},
    model::{
        consent::Recipient,
        job::{self, Holder, Job, Receipt},
        thread::Thread,
    },
    text::{canonical, sorted_set},
};
use serde::Serialize;

use super::finalize;
use crate::{
    adapters::os::random,
    learning::commit,
    repos::{
        Repo,
        gate::{self, Gate},
    },
    store::Change,
};

const PREPARE_AGAIN: &str = "Call prepare_distillation again.";

/// A submission with the fields of its phase.
enum Step {
    Extract {
        fingerprint: Digest,
        extraction: Extraction,
    },
    Finalize(Decisions),
}

struct Decisions {
    token: Hex,
    candidate_set: Hex,
    decisions: Vec<MergeDecision>,
}

enum Outcome {
    Answered(Submitted),
    /// The rules changed under the agent. It is told so by an error, but the new handle in that
    /// error has to be committed.
    DecideAgain(MergeRequest),
}

pub fn submit(repo: &Repo, input: SubmitDistillation) -> Result<Submitted> {
    let step = Step::of(input.clone())?;
    match repo
        .store
        .write(|change| take_step(change, repo, &input, step))?
    {
        Outcome::Answered(answer) => Ok(answer),
        Outcome::DecideAgain(retry) => Err(Code::MergeCandidatesChanged
            .because("the possible matches have changed")
            .hint("Decide again from details.retry, with its handle and a new submission_id.")
            .details(Details::DecideAgain { retry })),
    }
}

fn take_step(
    change: &mut Change,
    repo: &Repo,
    input: &SubmitDistillation,
    step: Step,
) -> Result<Outcome> {
    let Some(job) = change.job(&input.job_id)? else {
        let message = format!("{} has no job {}", repo.name, input.job_id);
        return Err(Code::JobNotFound.because(message).hint(PREPARE_AGAIN));
    };
    let mut receipt = Receipt {
        job_id: job.id.clone(),
        round: job.round,
        phase: input.phase,
        request: Some(step.identity(input)),
        answer: None,
    };
    if let Some(earlier) = earlier_receipt(change, input, &receipt)? {
        change.put_receipt(&input.submission_id, &earlier)?;
        return replay(change, repo, input, job, earlier).map(Outcome::Answered);
    }

    check_lease(change, input, &job)?;
    let thread = unchanged_thread(change, repo, &job)?;
    let outcome = match step {
        Step::Extract { fingerprint, .. } if fingerprint != thread.content_fingerprint() => {
            return Err(source_changed());
        }
        Step::Extract { extraction, .. } => {
            Outcome::Answered(extract(change, repo, job, &thread, extraction)?)
        }
        Step::Finalize(decisions) => decide(change, repo, job, &thread, &decisions)?,
    };
    if let Outcome::Answered(answer) = &outcome {
        if !matches!(answer, Submitted::Extracted(_)) {
            receipt.answer = Some(answer.clone());
        }
        change.put_receipt(&input.submission_id, &receipt)?;
    }
    Ok(outcome)
}

impl Step {
    fn of(input: SubmitDistillation) -> Result<Self> {
        let has_extract_fields = input.thread_fingerprint.is_some()
            || input.candidates.is_some()
            || input.skip_reason.is_some();
        let has_finalize_fields = input.finalize_token.is_some()
            || input.candidate_set_sha256.is_some()
            || input.decisions.is_some();
        match input.phase {
            Phase::Extract => match input.thread_fingerprint {
                Some(fingerprint) if !has_finalize_fields => Ok(Self::Extract {
                    fingerprint,
                    extraction: Extraction {
                        candidates: input.candidates.unwrap_or_default(),
                        skip_reason: input.skip_reason,
                    },
                }),
                _ => Err(Code::ExtractRequestInvalid.because(
                    "phase extract takes thread_fingerprint, candidates and skip_reason, and no field of finalize",
                )),
            },
            Phase::Finalize => match (input.finalize_token, input.candidate_set_sha256, input.decisions) {
                (Some(token), Some(candidate_set), Some(decisions)) if !has_extract_fields => Ok(Self::Finalize(Decisions {
                    token: Hex::of(&*token),
                    candidate_set,
                    decisions,
                })),
                _ => Err(Code::FinalizeRequestInvalid.because(
                    "phase finalize takes finalize_token, candidate_set_sha256 and decisions, and no field of extract",
                )),
            },
        }
    }

    /// The digest by which a repeat is recognised, whatever its `submission_id`.
    fn identity(&self, input: &SubmitDistillation) -> Hex {
        fn in_any_order(items: &[impl Serialize]) -> Vec<String> {
            sorted_set(items.iter().map(canonical::json).collect())
        }
        let lease = (&input.job_id, input.lease_generation, &input.lease_token);
        match self {
            Self::Extract {
                fingerprint,
                extraction,
            } => canonical::hex(&(
                lease,
                fingerprint,
                extraction.skip_reason,
                in_any_order(&extraction.candidates),
            )),
            Self::Finalize(step) => canonical::hex(&(
                lease,
                &step.token,
                &step.candidate_set,
                in_any_order(&step.decisions),
            )),
        }
    }
}

/// The receipt that this submission repeats, if any. It is an error if it clashes with one.
fn earlier_receipt(
    change: &Change,
    input: &SubmitDistillation,
    new: &Receipt,
) -> Result<Option<Receipt>> {
    if let Some(earlier) = change.receipt(&input.submission_id)? {
        let is_same_content = earlier.request.is_none() || earlier.request == new.request;
        if earlier.job_id != new.job_id || earlier.phase != new.phase || !is_same_content {
            return Err(Code::IdempotencyKeyReused
                .because("this submission_id was used for other content")
                .hint("Use a new one."));
        }
        return Ok(Some(earlier));
    }
    let receipts = change.receipts_of(&new.job_id)?;
    if let Some(same) = receipts
        .iter()
        .find(|earlier| earlier.request == new.request)
    {
        return Ok(Some(same.clone()));
    }
    if receipts
        .iter()
        .any(|earlier| earlier.round == new.round && earlier.phase == new.phase)
    {
        return Err(Code::PhaseAlreadyCommitted
            .because(format!("the job's {} phase is already stored", new.phase))
            .hint("Go on to the next step or job."));
    }
    Ok(None)
}

fn replay(
    change: &mut Change,
    repo: &Repo,
    input: &SubmitDistillation,
    job: Job,
    earlier: Receipt,
) -> Result<Submitted> {
    if let Some(answer) = earlier.answer {
        return Ok(answer);
    }
    if job.state == JobState::Done {
        return Err(Code::JobAlreadyFinalized
            .because("the job is finished")
            .hint("Go on to the next one."));
    }
    if check_lease(change, input, &job).is_err() {
        return Err(Code::ResumeRequired
            .because("the candidates are stored, but their lease has ended")
            .hint(PREPARE_AGAIN));
    }
    merge_request(change, repo, job).map(Submitted::Extracted)
}

fn check_lease(change: &Change, input: &SubmitDistillation, job: &Job) -> Result<()> {
    let refuse = |code: Code, message: &str| Err(code.because(message).hint(PREPARE_AGAIN));
    if job.is_retired() {
        return refuse(
            Code::JobContextMismatch,
            "the thread changed or went away, so this job was retired",
        );
    }
    match job.live_lease(&change.now).map(|lease| &lease.holder) {
        Some(Holder::Host { token, .. }) if job.generation == input.lease_generation.get() => {
            if *token == Hex::of(&*input.lease_token) {
                Ok(())
            } else {
                refuse(Code::InvalidLeaseToken, "that is not this lease's token")
            }
        }
        _ => refuse(Code::StaleLease, "the lease has ended or was replaced"),
    }
}

fn unchanged_thread(change: &Change, repo: &Repo, job: &Job) -> Result<Thread> {
    let (Some(subject), Some(thread)) = (&job.subject, change.thread(&job.thread_id)?) else {
        return Err(source_changed());
    };
    if thread.content_fingerprint() != subject.content {
        return Err(source_changed());
    }
    if subject.context != job::context_digest(repo.config()) {
        return Err(Code::DistillationContextChanged
            .because("the trust settings changed during the lease")
            .hint(PREPARE_AGAIN));
    }
    Ok(thread)
}

fn source_changed() -> Error {
    Code::DistillationSourceChanged
        .because("the thread is not the one that was prepared")
        .hint(PREPARE_AGAIN)
}

fn extract(
    change: &mut Change,
    repo: &Repo,
    mut job: Job,
    thread: &Thread,
    extraction: Extraction,
) -> Result<Submitted> {
    if job.state != JobState::Processing {
        return Err(Code::PhaseAlreadyCommitted
            .because("the job already has candidates")
            .hint("Submit phase finalize."));
    }
    if extraction.candidates.is_empty() != extraction.skip_reason.is_some() {
        return Err(Code::ExtractRequestInvalid
            .because("give either candidates or a skip_reason")
            .hint(RESUBMIT));
    }
    if let Some(skip_reason) = extraction.skip_reason {
        let withdrawal = commit::skip(change, job, thread, skip_reason)?;
        return Ok(Submitted::Skipped(Skipped {
            state: SkippedState::Skipped,
            skip_reason,
            withdrawn_evidence_ids: withdrawal.evidence,
            staled_knowledge_ids: withdrawal.staled,
        }));
    }

    gate::refuse_credentials(&extraction)?;
    let mut numbered = Vec::new();
    for candidate in candidates::check(
        extraction.candidates,
        &thread.eligible_comments(repo.config()),
    )? {
        numbered.push(NumberedCandidate {
            candidate_id: random::new_id(),
            candidate,
        });
    }
    job.await_merge(numbered, &change.now);
    merge_request(change, repo, job).map(Submitted::Extracted)
}

fn decide(
    change: &mut Change,
    repo: &Repo,
    mut job: Job,
    thread: &Thread,
    step: &Decisions,
) -> Result<Outcome> {
    let matches = super::possible_matches(change, &job)?;
    let candidate_set = canonical::hex(&job.candidates);
    let unknown_token = || {
        Code::UnknownFinalizeToken
            .because("that finalize_token is not a current one")
            .hint(PREPARE_AGAIN)
    };
    let handles = job.handles_mut().ok_or_else(unknown_token)?;
    let handle = handles
        .iter()
        .find(|handle| handle.token == step.token)
        .ok_or_else(unknown_token)?;
    if step.candidate_set != candidate_set {
        return Err(Code::CandidateSetInvalid
            .because("candidate_set_sha256 is not this job's")
            .hint("Copy it from the extract result."));
    }
    if handle.matches != super::digest_of(&matches) {
        handles.clear();
        return merge_request(change, repo, job).map(Outcome::DecideAgain);
    }
    candidates::check_decisions(&step.decisions, &matches)?;
    let done = finalize::finalize(change, repo.config(), job, thread, &step.decisions)?;
    Ok(Outcome::Answered(Submitted::Finalized(done)))
}

fn merge_request(change: &mut Change, repo: &Repo, mut job: Job) -> Result<MergeRequest> {
    let gate = Gate::open(repo, Recipient::Agent)?;
    let question = super::ask_about_merges(change, &gate, &mut job)?;
    Ok(MergeRequest {
        state: MergeState::MergeDecisionRequired,
        candidates: job.candidates,
        question,
    })
}
