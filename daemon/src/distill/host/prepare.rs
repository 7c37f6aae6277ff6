//! `prepare_distillation`: leasing jobs to an agent.

use proto::{
    Result,
    bounded::Count,
    calls::{BlockReason, BlockedJob, LeasedJob, PrepareDistillation, Prepared, Route, Work},
    ids::Hex,
    vocabulary::JobState,
};

use crate::{
    distill::{prompt, queue},
    extract::secrets,
    gate::Pass,
    model::job::{Holder, Job, LEASE_LENGTH, Subject},
    os::random,
    repos::Repo,
    store::Change,
    text::canonical,
};

const MAX_BLOCKED: usize = 10;

pub fn prepare(repo: &Repo, input: PrepareDistillation) -> Result<Prepared> {
    let limit = input.limit.map_or(1, Count::as_usize);
    let Ok(pass) = Pass::for_route(repo, Route::HostAssisted) else {
        return disabled(repo, limit);
    };
    repo.store.write(|change| {
        let mut waiting = change.unfinished_jobs()?;
        // An agent that lost its handle can only get a new one here, so its own lease does not bar it.
        let is_resumable = |job: &Job| {
            job.state == JobState::AwaitingFinalize
                && matches!(&job.lease, Some(lease) if matches!(lease.holder, Holder::Host { .. }))
        };
        waiting.retain(|job| job.is_free(&change.now) || is_resumable(job));
        // Abandoned candidates have been paid for, so they come first.
        waiting.sort_by_key(|job| {
            !(job.state == JobState::AwaitingFinalize && job.is_free(&change.now))
        });

        let (mut jobs, mut blocked_jobs) = (Vec::new(), Vec::new());
        for job in waiting {
            match offer(change, repo, &pass, job)? {
                Offer::Leased(job) => jobs.push(*job),
                Offer::Blocked(job) if blocked_jobs.len() < MAX_BLOCKED => blocked_jobs.push(job),
                Offer::Blocked(_) | Offer::Retired => {}
            }
            if jobs.len() == limit {
                break;
            }
        }
        let instructions = if jobs.is_empty() {
            Vec::new()
        } else {
            vec![prompt::EXTRACT, prompt::MERGE, prompt::HOST]
        };
        Ok(Prepared::Prepared {
            instructions: instructions.into_iter().map(str::to_owned).collect(),
            jobs,
            blocked_jobs,
        })
    })
}

enum Offer {
    Leased(Box<LeasedJob>),
    Blocked(BlockedJob),
    Retired,
}

fn offer(change: &Change, repo: &Repo, pass: &Pass, mut job: Job) -> Result<Offer> {
    let blocked = |reason| BlockedJob {
        job: job.info(),
        reason,
        max_characters_per_job: None,
        review_content_characters: None,
        sensitive_content_findings: None,
    };
    let sensitive = |findings| {
        Ok(Offer::Blocked(BlockedJob {
            sensitive_content_findings: Some(findings),
            ..blocked(BlockReason::SensitiveContentDetected)
        }))
    };
    let thread = change.thread(&job.thread_id)?;
    let excerpt = thread
        .as_ref()
        .map(|thread| pass.excerpt(change.ledger(), thread))
        .transpose()?
        .flatten();
    let (thread, excerpt) = match thread.zip(excerpt) {
        None => return queue::retire(change, &job.thread_id).map(|()| Offer::Retired),
        Some((_, Err(findings))) => return sensitive(findings),
        Some((thread, Ok(excerpt))) => (thread, excerpt),
    };
    let findings = secrets::scan(&job.candidates);
    if !findings.is_empty() {
        return sensitive(findings);
    }
    let content = match &excerpt.path {
        Some(path) => serde_json::json!({"comments": excerpt.comments, "path": path}),
        None => serde_json::json!({"comments": excerpt.comments}),
    };
    let size = canonical::json(&content).chars().count();
    let max_size = repo
        .config()
        .host_assisted_distillation
        .max_characters_per_job
        .as_usize();
    if size > max_size && job.candidates.is_empty() {
        let too_large = blocked(BlockReason::MaxCharactersExceeded);
        return Ok(Offer::Blocked(BlockedJob {
            max_characters_per_job: Some(max_size),
            review_content_characters: Some(size),
            ..too_large
        }));
    }

    let lease_token = random::new_token();
    job.aim_at(Subject::of(
        &thread,
        &thread.eligible_comments(repo.config()),
        repo.config(),
    ));
    job.lease_to(
        Holder::Host {
            token: Hex::of(&lease_token),
            handles: Vec::new(),
        },
        &change.now,
    );
    let work = if job.candidates.is_empty() {
        pass.release(change, vec![thread.id.clone()], &excerpt)?;
        change.put_job(&job)?;
        Work::Extract {
            thread: excerpt,
            output_schema: prompt::extraction_schema(),
            review_content_characters: size,
        }
    } else {
        Work::Finalize {
            question: super::ask_about_merges(change, pass, &mut job)?,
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

fn disabled(repo: &Repo, limit: usize) -> Result<Prepared> {
    let host = &repo.settings.for_consent()?.host_assisted_distillation;
    let settings = [
        ("hostAssistedDistillation.enabled", host.enabled),
        (
            "hostAssistedDistillation.allowReviewContentTransmission",
            host.allow_review_content_transmission,
        ),
    ];
    Ok(Prepared::Disabled {
        instructions: vec![
            "Host-assisted distillation hands review comments to the agent's model, so it is off until the user consents.".to_owned(),
            "The user can run `repo-knowledge setup`, or set both required settings to true in config.json.".to_owned(),
        ],
        jobs: repo.store.read(|ledger| ledger.unfinished_jobs())?.iter().take(limit).map(Job::info).collect(),
        missing_settings: settings.iter().filter(|(_, is_set)| !is_set).map(|(name, _)| (*name).to_owned()).collect(),
        required_settings: settings.iter().map(|(name, _)| ((*name).to_owned(), true)).collect(),
    })
}
