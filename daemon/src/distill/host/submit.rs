//! `submit_distillation`. A submission is known by its content, so repeating one changes nothing.

use proto::{
    Code, Details, Error, Result,
    calls::{
        Extraction, MergeDecision, MergeRequest, MergeState, Phase, Route, SubmitDistillation,
        Submitted,
    },
    ids::{Digest, Hex},
    vocabulary::JobState,
};

use crate::{
    distill::{
        candidates::{self, Verdict},
        commit::{self, Author},
        twins,
    },
    gate::Pass,
    model::{
        job::{self, Holder, Job, Receipt},
        thread::Thread,
    },
    repos::Repo,
    store::Change,
    text::{canonical, sorted_set},
};

const PREPARE_AGAIN: &str = "Call prepare_distillation again.";

/// The agent's model is unknown, so it cannot have passed the quality gate.
const HOST: Author = Author {
    provider: "host-assisted",
    model: "mcp-host",
    is_proven: false,
};

enum Step {
    Extract {
        fingerprint: Digest,
        extraction: Extraction,
    },
    Finalize {
        token: Hex,
        candidate_set: Hex,
        decisions: Vec<MergeDecision>,
    },
}

pub fn submit(repo: &Repo, input: SubmitDistillation) -> Result<Submitted> {
    let step = Step::of(&input)?;
    // The inner error is an answer whose new handle has to be committed.
    repo.store.write(|change| -> Result<Result<Submitted>> {
        let job = change.job(&input.job_id)?;
        let job = job.ok_or_else(|| {
            Code::JobNotFound
                .because(format!("{} has no job {}", repo.name, input.job_id))
                .hint(PREPARE_AGAIN)
        })?;
        let mut receipt = Receipt {
            job_id: job.id.clone(),
            round: job.round,
            phase: input.phase,
            request: Some(step.identity(&input)),
            answer: None,
        };
        if let Some(earlier) = earlier_receipt(change, &input, &receipt)? {
            change.put_receipt(&input.submission_id, &earlier)?;
            return replay(change, repo, &input, job, earlier).map(Ok);
        }
        check_lease(change, &input, &job)?;
        let thread = unchanged_thread(change, repo, &job)?;
        let answer = match step {
            Step::Extract {
                fingerprint,
                extraction,
            } => extract(change, repo, job, &thread, &fingerprint, extraction)?,
            Step::Finalize {
                token,
                candidate_set,
                decisions,
            } => {
                match finalize(
                    change,
                    repo,
                    job,
                    &thread,
                    (&token, &candidate_set),
                    &decisions,
                )? {
                    Ok(answer) => answer,
                    Err(decide_again) => return Ok(Err(decide_again)),
                }
            }
        };
        receipt.answer =
            Some(answer.clone()).filter(|answer| !matches!(answer, Submitted::Extracted(_)));
        change
            .put_receipt(&input.submission_id, &receipt)
            .map(|()| Ok(answer))
    })?
}

impl Step {
    fn of(input: &SubmitDistillation) -> Result<Self> {
        let input = input.clone();
        let extract = (
            input.thread_fingerprint,
            input.candidates,
            input.skip_reason,
        );
        match (input.phase, extract, (input.finalize_token, input.candidate_set_sha256, input.decisions)) {
            (Phase::Extract, (Some(fingerprint), candidates, skip_reason), (None, None, None)) => Ok(Self::Extract {
                fingerprint,
                extraction: Extraction { candidates: candidates.unwrap_or_default(), skip_reason },
            }),
            (Phase::Finalize, (None, None, None), (Some(token), Some(candidate_set), Some(decisions))) => {
                Ok(Self::Finalize { token: Hex::of(&*token), candidate_set, decisions })
            }
            (Phase::Extract, ..) => Err(Code::ExtractRequestInvalid.because(
                "phase extract takes thread_fingerprint, candidates and skip_reason, and no field of finalize",
            )),
            (Phase::Finalize, ..) => Err(Code::FinalizeRequestInvalid.because(
                "phase finalize takes finalize_token, candidate_set_sha256 and decisions, and no field of extract",
            )),
        }
    }

    fn identity(&self, input: &SubmitDistillation) -> Hex {
        fn in_any_order(items: &[impl serde::Serialize]) -> Vec<String> {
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
            Self::Finalize {
                token,
                candidate_set,
                decisions,
            } => canonical::hex(&(lease, token, candidate_set, in_any_order(decisions))),
        }
    }
}

/// The receipt that this submission repeats, if any; an error if it clashes with one.
fn earlier_receipt(
    change: &Change,
    input: &SubmitDistillation,
    new: &Receipt,
) -> Result<Option<Receipt>> {
    if let Some(earlier) = change.receipt(&input.submission_id)? {
        let is_repeat = (&earlier.job_id, earlier.phase) == (&new.job_id, new.phase)
            && (earlier.request.is_none() || earlier.request == new.request);
        let reused = || {
            Code::IdempotencyKeyReused
                .because("this submission_id was used for other content")
                .hint("Use a new one.")
        };
        return if is_repeat {
            Ok(Some(earlier))
        } else {
            Err(reused())
        };
    }
    let (same, others): (Vec<_>, Vec<_>) = change
        .receipts_of(&new.job_id)?
        .into_iter()
        .partition(|earlier| earlier.request == new.request);
    if same.is_empty()
        && others
            .iter()
            .any(|earlier| (earlier.round, earlier.phase) == (new.round, new.phase))
    {
        return Err(Code::PhaseAlreadyCommitted
            .because(format!("the job's {} phase is already stored", new.phase))
            .hint("Go on to the next step or job."));
    }
    Ok(same.into_iter().next())
}

fn replay(
    change: &Change,
    repo: &Repo,
    input: &SubmitDistillation,
    job: Job,
    earlier: Receipt,
) -> Result<Submitted> {
    match earlier.answer {
        Some(answer) => Ok(answer),
        None if job.state == JobState::Done => Err(Code::JobAlreadyFinalized
            .because("the job is finished")
            .hint("Go on to the next one.")),
        None if check_lease(change, input, &job).is_err() => Err(Code::ResumeRequired
            .because("the candidates are stored, but their lease has ended")
            .hint(PREPARE_AGAIN)),
        None => merge_request(change, repo, job).map(Submitted::Extracted),
    }
}

fn check_lease(change: &Change, input: &SubmitDistillation, job: &Job) -> Result<()> {
    let error = match job.live_lease(&change.now).map(|lease| &lease.holder) {
        _ if job.is_retired() => Code::JobContextMismatch
            .because("the thread changed or went away, so this job was retired"),
        Some(Holder::Host { token, .. }) if job.generation == input.lease_generation.get() => {
            match *token == Hex::of(&*input.lease_token) {
                true => return Ok(()),
                false => Code::InvalidLeaseToken.because("that is not this lease's token"),
            }
        }
        _ => Code::StaleLease.because("the lease has ended or was replaced"),
    };
    Err(error.hint(PREPARE_AGAIN))
}

fn unchanged_thread(change: &Change, repo: &Repo, job: &Job) -> Result<Thread> {
    let subject = job.subject.as_ref().ok_or_else(source_changed)?;
    let thread = change
        .thread(&job.thread_id)?
        .filter(|thread| thread.content_fingerprint() == subject.content)
        .ok_or_else(source_changed)?;
    if subject.context != job::context(repo.config()) {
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
    fingerprint: &Digest,
    extraction: Extraction,
) -> Result<Submitted> {
    if *fingerprint != thread.content_fingerprint() {
        return Err(source_changed());
    }
    if job.state != JobState::Processing {
        return Err(Code::PhaseAlreadyCommitted
            .because("the job already has candidates")
            .hint("Submit phase finalize."));
    }
    match candidates::check(extraction, &thread.eligible_comments(repo.config()))? {
        Verdict::Skip(reason) => commit::skip(change, job, thread, reason).map(Submitted::Skipped),
        Verdict::Candidates(candidates) => {
            job.await_merge(candidates, &change.now);
            merge_request(change, repo, job).map(Submitted::Extracted)
        }
    }
}

fn finalize(
    change: &mut Change,
    repo: &Repo,
    mut job: Job,
    thread: &Thread,
    (token, candidate_set): (&Hex, &Hex),
    decisions: &[MergeDecision],
) -> Result<Result<Submitted>> {
    let unknown = || {
        Code::UnknownFinalizeToken
            .because("that finalize_token is not a current one")
            .hint(PREPARE_AGAIN)
    };
    let Some(job::Lease {
        holder: Holder::Host { handles, .. },
        ..
    }) = &mut job.lease
    else {
        return Err(unknown());
    };
    let handle = handles
        .iter()
        .find(|handle| handle.token == *token)
        .ok_or_else(unknown)?;
    if *candidate_set != canonical::hex(&job.candidates) {
        return Err(Code::CandidateSetInvalid
            .because("candidate_set_sha256 is not this job's")
            .hint("Copy it from the extract result."));
    }
    let matches = twins::possible_matches(
        change.catalog,
        change.ledger(),
        &job.thread_id,
        &job.candidates,
    )?;
    if handle.matches != super::digest_of(&matches) {
        handles.clear();
        return Ok(Err(Code::MergeCandidatesChanged
            .because("the possible matches have changed")
            .hint("Decide again from details.retry, with its handle and a new submission_id.")
            .details(Details::DecideAgain {
                retry: merge_request(change, repo, job)?,
            })));
    }
    candidates::check_decisions(decisions, &matches, Code::FinalizeRequestInvalid)?;
    commit::finalize(change, repo.config(), job, thread, decisions, &HOST)
        .map(|done| Ok(Submitted::Finalized(done)))
}

fn merge_request(change: &Change, repo: &Repo, mut job: Job) -> Result<MergeRequest> {
    let question = super::ask_about_merges(
        change,
        &Pass::for_route(repo, Route::HostAssisted)?,
        &mut job,
    )?;
    Ok(MergeRequest {
        state: MergeState::MergeDecisionRequired,
        candidates: job.candidates,
        question,
    })
}
