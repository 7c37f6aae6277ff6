//! `prepare_distillation`: leasing jobs to an agent.

use proto::{
    Result, Time,
    bounded::Count,
    calls::{
        BlockReason, BlockedJob, Closed, Excerpt, ExcerptComment, Extraction, Finding, LeasedJob,
        PrepareDistillation, Prepared, Work,
    },
    catalogue::plain_schema,
    ids::{Hex, JobId},
    vocabulary::{ActorKind, JobState},
};
use rk_core::{
    learning::excerpt::{self, Hunks, Screened},
    model::{
        consent::Recipient,
        job::{Job, LEASE_LENGTH, Subject},
    },
    text::{canonical, for_agent, markdown, secrets},
};
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{
    adapters::os::random,
    learning::queue,
    repos::{
        Repo,
        gate::{self, Gate},
    },
    store::Change,
};

const MAX_BLOCKED: usize = 10;

pub fn prepare(repo: &Repo, input: PrepareDistillation) -> Result<Prepared> {
    let limit = input.limit.map_or(1, Count::as_usize);
    if let Some(closed) = gate::why_closed(repo, Recipient::Agent)? {
        return disabled(repo, closed, limit);
    }
    let gate = Gate::open(repo, Recipient::Agent)?;
    repo.store.write(|change| {
        let mut jobs = Vec::new();
        let mut blocked_jobs = Vec::new();
        for id in waiting(change)? {
            let job = change.readable_job(&id)?;
            let Some(job) = job.filter(|job| can_be_leased(job, &change.now)) else {
                continue;
            };
            match offer(change, &gate, job)? {
                Offer::Leased(job) => jobs.push(*job),
                Offer::Blocked(job) => blocked_jobs.push(job),
                Offer::Retired => {}
            }
            if jobs.len() == limit {
                break;
            }
        }
        blocked_jobs.truncate(MAX_BLOCKED);
        let mut instructions = Vec::new();
        if !jobs.is_empty() {
            instructions.extend(super::INSTRUCTIONS.map(str::to_owned));
        }
        Ok(Prepared::Prepared {
            instructions,
            jobs,
            blocked_jobs,
        })
    })
}

/// The unfinished jobs, in the order in which they are offered.
fn waiting(change: &Change) -> Result<Vec<JobId>> {
    let mut abandoned = change.jobs_in(JobState::AwaitingFinalize)?;
    abandoned.retain(|job| job.is_free(&change.now));
    let mut ids = change.unfinished_job_ids()?;
    // Abandoned candidates have been paid for, so they come first.
    ids.sort_by_cached_key(|id| abandoned.iter().all(|job| job.id != *id));
    Ok(ids)
}

fn can_be_leased(job: &Job, now: &Time) -> bool {
    // An agent that lost its handle can only get a new one here, so its own lease does not bar it.
    job.state == JobState::AwaitingFinalize || (job.is_free(now) && !job.is_backing_off(now))
}

enum Offer {
    Leased(Box<LeasedJob>),
    Blocked(BlockedJob),
    Retired,
}

fn offer(change: &mut Change, gate: &Gate, mut job: Job) -> Result<Offer> {
    let config = gate.repo().config();
    let Some(thread) = change.thread(&job.thread_id)? else {
        queue::retire(change, &job.thread_id)?;
        return Ok(Offer::Retired);
    };
    let pull_request = change
        .pull_request(thread.pr_number)?
        .map(|stored| stored.pull_request);
    let excerpt = match excerpt::of_thread(
        &thread,
        pull_request.as_ref(),
        config,
        gate.hunks(Hunks::All),
    ) {
        Screened::Shown(excerpt) => readable(excerpt),
        Screened::Withheld(findings) => return Ok(Offer::Blocked(sensitive(&job, findings))),
        Screened::Empty => {
            queue::retire(change, &job.thread_id)?;
            return Ok(Offer::Retired);
        }
    };
    let findings = [secrets::scan(&excerpt), secrets::scan(&job.candidates)].concat();
    if !findings.is_empty() {
        return Ok(Offer::Blocked(sensitive(&job, findings)));
    }
    let size = characters(&excerpt);
    let max_size = config
        .host_assisted_distillation
        .max_characters_per_job
        .as_usize();
    if size > max_size && job.candidates.is_empty() {
        return Ok(Offer::Blocked(BlockedJob {
            job: job.info(),
            reason: BlockReason::MaxCharactersExceeded,
            max_characters_per_job: Some(max_size),
            review_content_characters: Some(size),
            sensitive_content_findings: None,
        }));
    }

    let lease_token = random::new_token();
    job.set_subject(Subject::of(&thread, config));
    job.lease_to_agent(Hex::of(&lease_token), &change.now);
    let work = if job.candidates.is_empty() {
        gate.record(change, vec![thread.id.clone()], &excerpt)?;
        change.put_job(&job)?;
        Work::Extract {
            thread: excerpt,
            output_schema: plain_schema::<Extraction>(),
            review_content_characters: size,
        }
    } else {
        Work::Finalize {
            question: super::ask_about_merges(change, gate, &mut job)?,
            candidates: job.candidates.clone(),
        }
    };
    Ok(Offer::Leased(Box::new(LeasedJob {
        job_id: job.id,
        lease_token,
        lease_generation: job.generation,
        expires_at: change.now.plus(LEASE_LENGTH),
        thread_fingerprint: thread.content_fingerprint(),
        work,
    })))
}

/// The excerpt without the bots' boilerplate, and without anything that a person could not see.
fn readable(mut excerpt: Excerpt) -> Excerpt {
    for comment in &mut excerpt.comments {
        if comment.actor.actor_kind == ActorKind::Bot {
            comment.body = markdown::cleaned(ActorKind::Bot, &comment.body);
        }
        comment.body = for_agent(&comment.body).into_owned();
        comment.diff_hunk = comment
            .diff_hunk
            .as_deref()
            .map(|hunk| for_agent(hunk).into_owned());
    }
    excerpt.path = excerpt
        .path
        .as_deref()
        .map(|path| for_agent(path).into_owned());
    excerpt
}

/// The size that `maxCharactersPerJob` limits, measured as repo-knowledge-mcp measures it.
fn characters(excerpt: &Excerpt) -> usize {
    #[skip_serializing_none]
    #[derive(Serialize)]
    struct Content<'a> {
        comments: &'a [ExcerptComment],
        path: Option<&'a str>,
    }
    let content = Content {
        comments: &excerpt.comments,
        path: excerpt.path.as_deref(),
    };
    canonical::json(&content).chars().count()
}

fn sensitive(job: &Job, findings: Vec<Finding>) -> BlockedJob {
    BlockedJob {
        job: job.info(),
        reason: BlockReason::SensitiveContentDetected,
        max_characters_per_job: None,
        review_content_characters: None,
        sensitive_content_findings: Some(findings),
    }
}

fn disabled(repo: &Repo, closed: Closed, limit: usize) -> Result<Prepared> {
    let switches = &repo.config().host_assisted_distillation;
    let settings = [
        ("hostAssistedDistillation.enabled", switches.enabled),
        (
            "hostAssistedDistillation.allowReviewContentTransmission",
            switches.allow_review_content_transmission,
        ),
    ];
    let missing = settings.iter().filter(|(_, is_set)| !is_set);
    let remedy = if closed == Closed::RepositoryPolicyDenied {
        "The user has refused it for this repository, in repoPolicies of config.json."
    } else {
        "The user can run `repo-knowledge setup`, or set both required settings to true in config.json."
    };
    let mut jobs = Vec::new();
    repo.store.read(|ledger| {
        for id in ledger.unfinished_job_ids()?.iter().take(limit) {
            jobs.extend(ledger.readable_job(id)?.as_ref().map(Job::info));
        }
        Ok(())
    })?;
    Ok(Prepared::Disabled {
        instructions: vec![
            "Host-assisted distillation hands review comments to the agent's model, so it is off until the user consents.".to_owned(),
            remedy.to_owned(),
        ],
        jobs,
        missing_settings: missing.map(|(name, _)| (*name).to_owned()).collect(),
        required_settings: settings.iter().map(|(name, _)| ((*name).to_owned(), true)).collect(),
    })
}
