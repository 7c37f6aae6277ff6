//! Which jobs go to the model, in what order, and how many to a call.

use std::collections::VecDeque;

use proto::{
    Error, Result, Time,
    calls::{Preview, PreviewDistill, PreviewedCall, Route},
    ids::JobId,
    vocabulary::SkipReason,
};

use crate::{
    distill::questions::{self, AskedThread},
    extract::chatter,
    gate::{self, Pass},
    model::{job::Job, thread::Thread},
    providers,
    repos::Repo,
    store::Ledger,
    suggestions,
    text::canonical,
};

/// Threads and bytes to a call. A local model has a small context, and a retry is kept small
/// because size may be why it failed.
const CLOUD: (usize, usize) = (20, 80_000);
const LOCAL: (usize, usize) = (8, 20_000);
const RETRY_THREADS: usize = 4;
const MAX_THREAD_BYTES: usize = 200_000;

#[derive(Debug, Clone, Copy, Default)]
pub struct Selection {
    pub limit: Option<usize>,
    pub pr_number: Option<u32>,
    /// Somebody who asks does not want to wait out a backoff.
    pub is_asked_for: bool,
}

/// The free jobs: those already extracted, then the most promising.
pub fn queue(repo: &Repo, selection: Selection) -> Result<VecDeque<JobId>> {
    repo.store.read(|ledger| {
        let (now, mut ranked) = (Time::now(), Vec::new());
        for job in ledger.unfinished_jobs()? {
            let thread = ledger.thread(&job.thread_id)?;
            let is_selected = selection.pr_number.is_none_or(|number| {
                thread
                    .as_ref()
                    .is_some_and(|thread| thread.pr_number == number)
            });
            if is_selected
                && (job.is_free(&now) || (selection.is_asked_for && job.live_lease(&now).is_none()))
            {
                let lead = thread
                    .map(|thread| suggestions::lead(ledger, repo.config(), &thread))
                    .transpose()?
                    .flatten();
                ranked.push((
                    job.candidates.is_empty(),
                    lead.map_or(f32::MIN, |lead| lead.score),
                    job.id,
                ));
            }
        }
        ranked.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        Ok(ranked
            .into_iter()
            .map(|(.., id)| id)
            .take(selection.limit.unwrap_or(usize::MAX))
            .collect())
    })
}

pub enum Step {
    Extract(Thread, AskedThread),
    Merge(Thread),
    Chatter(Thread, SkipReason),
    Withheld(Error),
    Retire,
}

/// Takes one call's worth of jobs off the front of `queue`, with those on the way that need no call.
pub fn next_batch(
    ledger: Ledger,
    repo: &Repo,
    pass: &Pass,
    queue: &mut VecDeque<JobId>,
) -> Result<Vec<(Job, Step)>> {
    let (mut max_threads, max_bytes) = if pass.route() == Route::Local {
        LOCAL
    } else {
        CLOUD
    };
    let (now, mut batch, mut threads, mut bytes) = (Time::now(), Vec::new(), 0, 0);
    while let Some(id) = queue.pop_front() {
        let Some(job) = ledger
            .job(&id)?
            .filter(|job| job.state.is_unfinished() && job.live_lease(&now).is_none())
        else {
            continue;
        };
        let step = step_for(ledger, repo, pass, &job)?;
        if matches!(step, Step::Extract(..) | Step::Merge(_)) {
            max_threads = if job.failures > 0 {
                max_threads.min(RETRY_THREADS)
            } else {
                max_threads
            };
            let size = if let Step::Extract(_, asked) = &step {
                canonical::json(asked).len()
            } else {
                0
            };
            if threads >= max_threads || (threads > 0 && bytes + size > max_bytes) {
                queue.push_front(id);
                break;
            }
            (threads, bytes) = (threads + 1, bytes + size);
        }
        batch.push((job, step));
    }
    Ok(batch)
}

fn step_for(ledger: Ledger, repo: &Repo, pass: &Pass, job: &Job) -> Result<Step> {
    let Some(thread) = ledger.thread(&job.thread_id)? else {
        return Ok(Step::Retire);
    };
    let excerpt = match pass.excerpt(ledger, &thread)? {
        None => return Ok(Step::Retire),
        Some(Err(findings)) => return Ok(Step::Withheld(gate::sensitive(findings))),
        Some(Ok(excerpt)) => excerpt,
    };
    let eligible = thread.eligible_comments(repo.config());
    if job.keeps_candidates_for(&crate::model::job::Subject::of(
        &thread,
        &eligible,
        repo.config(),
    )) {
        return Ok(gate::refuse_credentials(&job.candidates)
            .map_or_else(Step::Withheld, |()| Step::Merge(thread)));
    }
    if let Some(reason) = chatter::verdict(&eligible) {
        return Ok(Step::Chatter(thread, reason));
    }
    let asked = AskedThread {
        thread_id: thread.id.clone(),
        excerpt,
        previous_error: job.last_error.clone().filter(|_| job.invalid_answers > 0),
    };
    if canonical::json(&asked).len() > MAX_THREAD_BYTES {
        return Ok(Step::Withheld(
            proto::Code::RequestTooLarge.because(format!("{} is too long for a model", thread.id)),
        ));
    }
    Ok(Step::Extract(thread, asked))
}

/// `distill --dry-run`: the same plan, shown instead of sent. It works before consent is given.
pub fn preview(repo: &Repo, input: PreviewDistill) -> Result<Preview> {
    let config = repo.settings.for_consent()?;
    let route = crate::model::consent::provider_route(config.llm.mode);
    let pass = Pass::for_preview(repo, route.unwrap_or(Route::Claude));
    let mut preview = Preview {
        repo: repo.name.clone(),
        reason: gate::provider_route(config, &repo.names).err(),
        recipient: route.map(|route| providers::recipient(route, &config.llm)),
        calls: Vec::new(),
        skipped_as_chatter: 0,
        withheld: Vec::new(),
    };
    let mut queue = queue(
        repo,
        Selection {
            limit: input.limit.map(|limit| limit.as_usize()),
            pr_number: None,
            is_asked_for: true,
        },
    )?;
    while !queue.is_empty() {
        let mut threads = Vec::new();
        for (job, step) in repo
            .store
            .read(|ledger| next_batch(ledger, repo, &pass, &mut queue))?
        {
            match step {
                Step::Extract(_, asked) => threads.push(asked),
                Step::Chatter(..) => preview.skipped_as_chatter += 1,
                Step::Withheld(_) => preview.withheld.push(job.thread_id),
                Step::Merge(_) | Step::Retire => {}
            }
        }
        if !threads.is_empty() {
            let providers::Prompt {
                system,
                input,
                schema,
            } = questions::extraction(&threads).for_route(route.unwrap_or(Route::Claude));
            preview.calls.push(PreviewedCall {
                thread_ids: threads.into_iter().map(|thread| thread.thread_id).collect(),
                system,
                input,
                schema,
            });
        }
    }
    Ok(preview)
}
