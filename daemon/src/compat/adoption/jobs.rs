//! Folding job events into jobs: what was paid for stays finished, and what was stranded runs
//! again.

use std::collections::BTreeMap;

use proto::{
    Result, Time,
    ids::{Digest, JobId, ThreadId},
    vocabulary::JobState,
};
use rk_core::model::{
    config::Config,
    job::{Job, Receipt, Subject},
    thread::Thread,
};

use super::{
    records::{JobEvent, Records, StableResponse},
    threads::Adopted,
};
use crate::store::Change;

struct AdoptedJob {
    job: Job,
    /// Whether the job is about its thread's present content.
    is_current: bool,
}

pub fn adopt(change: &Change, config: &Config, records: &Records, threads: &Adopted) -> Result<()> {
    let mut by_thread: BTreeMap<ThreadId, Vec<AdoptedJob>> = BTreeMap::new();
    for (id, events) in &records.jobs {
        let Some(created) = events.iter().find(|event| event.kind == "Created") else {
            continue;
        };
        let Some(thread_id) = &created.payload.thread_id else {
            continue;
        };
        let content = content_at(records, thread_id, &created.at);
        let present = threads
            .get(thread_id)
            .filter(|adopted| Some(&adopted.fingerprint) == content)
            .map(|adopted| &adopted.thread);
        if let Some(job) = fold(start(id, thread_id, present, config, &created.at), events) {
            by_thread
                .entry(thread_id.clone())
                .or_default()
                .push(AdoptedJob {
                    job: resumable(job, records),
                    is_current: present.is_some(),
                });
        }
    }
    for jobs in by_thread.into_values() {
        for job in without_duplicates(jobs) {
            change.put_job(&job)?;
        }
    }
    for record in &records.receipts {
        let answer = match &record.stable_response {
            StableResponse::Final(answer) => Some(answer.clone()),
            StableResponse::Extracted { .. } => None,
        };
        let receipt = Receipt {
            job_id: record.job_id.clone(),
            round: 0,
            phase: record.phase,
            request: None,
            answer,
        };
        change.put_receipt(&record.submission_id, &receipt)?;
    }
    Ok(())
}

/// A job's key also depends on prompt digests that differ between releases. But a job was created
/// together with an observation of its thread, or later, so the time tells what it was about.
fn content_at<'a>(records: &'a Records, thread: &ThreadId, at: &Time) -> Option<&'a Digest> {
    let contents = records.contents.get(thread)?;
    let by_then = contents
        .iter()
        .filter(|(recorded, _)| *recorded <= at.millis())
        .max_by_key(|(recorded, _)| *recorded);
    by_then
        .or(contents.first())
        .map(|(_, fingerprint)| fingerprint)
}

fn start(
    id: &JobId,
    thread_id: &ThreadId,
    present: Option<&Thread>,
    config: &Config,
    at: &Time,
) -> Job {
    match present {
        Some(thread) => Job::new(
            id.clone(),
            thread_id.clone(),
            Some(Subject::of(thread, config)),
            at,
        ),
        None => Job::new(id.clone(), thread_id.clone(), None, at),
    }
}

/// Returns `None` for a job that repo-knowledge-mcp itself had written off.
fn fold(mut job: Job, events: &[JobEvent]) -> Option<Job> {
    let mut events: Vec<_> = events.iter().collect();
    events.sort_by_key(|event| {
        (
            event.kind != "Created",
            event.payload.lease_generation.unwrap_or(u32::MAX),
            event.at.millis(),
        )
    });
    for JobEvent { kind, at, payload } in events {
        job.state = match kind.as_str() {
            "Created" => payload.state.unwrap_or(JobState::Pending),
            "Leased" if job.state != JobState::AwaitingFinalize => JobState::Pending,
            "AwaitingFinalize" => JobState::AwaitingFinalize,
            "Succeeded" => JobState::Done,
            "Skipped" => JobState::Skipped,
            "Failed" if payload.next_retry_at.is_none() => JobState::Failed,
            "Failed" | "RedistillRequested" => JobState::Pending,
            "Obsoleted" => return None,
            _ => job.state,
        };
        // Receipts are adopted as round 0, so they do not stand in the way of a job that was reset.
        job.round += u32::from(kind == "RedistillRequested");
        job.generation = job.generation.max(payload.lease_generation.unwrap_or(0));
        job.skip_reason = match job.state {
            JobState::Skipped => payload.skip_reason,
            _ => None,
        };
        job.last_error = payload.last_error.clone();
        job.updated_at = Time::from_millis(at.millis());
    }
    Some(job)
}

/// No lease outlives the old server. A merge can be resumed only if a receipt kept its candidates.
fn resumable(mut job: Job, records: &Records) -> Job {
    if job.state == JobState::AwaitingFinalize && job.round == 0 {
        let mut responses = records
            .receipts
            .iter()
            .rev()
            .filter(|receipt| receipt.job_id == job.id);
        if let Some(StableResponse::Extracted { candidates }) =
            responses.next().map(|receipt| &receipt.stable_response)
        {
            job.candidates = candidates.clone();
        }
    }
    if job.state.is_unfinished() && job.candidates.is_empty() {
        job.state = JobState::Pending;
    }
    job
}

/// Returns one thread's finished jobs, followed by the one job that stands for its present content.
fn without_duplicates(mut jobs: Vec<AdoptedJob>) -> Vec<Job> {
    let is_finished = |job: &Job| matches!(job.state, JobState::Done | JobState::Skipped);
    let progress = |job: &Job| match job.state {
        JobState::Done | JobState::Skipped => 3,
        JobState::AwaitingFinalize => 2,
        JobState::Pending => 1,
        JobState::Processing | JobState::Failed => 0,
    };
    let last_verdict = jobs
        .iter()
        .filter(|adopted| adopted.is_current && is_finished(&adopted.job))
        .map(|adopted| adopted.job.updated_at.clone())
        .max();
    let was_asked_for_again =
        |job: &Job| job.round > 0 && Some(&job.updated_at) >= last_verdict.as_ref();
    jobs.sort_by_key(|AdoptedJob { job, is_current }| {
        (
            *is_current,
            was_asked_for_again(job),
            progress(job),
            job.updated_at.clone(),
        )
    });
    let last = jobs.pop_if(|adopted| adopted.is_current);
    jobs.retain(|adopted| is_finished(&adopted.job));
    jobs.into_iter()
        .chain(last)
        .map(|adopted| adopted.job)
        .collect()
}
