//! A survey against the ledger: choosing its threads, and storing where the model placed them.

use proto::{
    Error, Result, Time,
    ids::{KnowledgeId, ThreadId},
    vocabulary::SkipReason,
};
use rk_core::{
    learning::{
        self, chatter,
        digest::Discussion,
        excerpt::Screened,
        survey::{Found, INSTRUCTIONS, Line, SECOND_LOOK, Surveyed},
    },
    model::{
        config::Config,
        convention::{AskedJob, Batch, Convention, State, SurveyBatch},
        job::{Job, Setback, Subject},
        thread::Thread,
    },
    text::{secrets, sorted_set},
};

use super::{Effects, Planned, Planner, conventions::Conventions, waiting::Waiting};
use crate::{
    learning::commit,
    repos::gate,
    store::{Change, Ledger, evidence},
};

/// In real histories, so many threads hold one or two conventions. An answer that finds nothing in
/// them is more often a model's failure, so they are asked about once more.
const FEW_THREADS: usize = 25;

#[derive(Default)]
pub struct Plan {
    pub planned: Option<Planned>,
    /// How many threads it asks about.
    pub asked: usize,
    pub waiting_since: Option<Time>,
    pub needless: Vec<Needless>,
    pub withheld: Vec<(ThreadId, Error)>,
}

/// A job that needs no model.
pub struct Needless {
    pub job: Job,
    /// `None` if its thread is gone, or may no longer be learned from.
    pub reason: Option<SkipReason>,
}

enum Step {
    /// The last is a thread that the line quotes besides its own.
    Ask(Line, AskedJob, Option<ThreadId>),
    Skip(Option<SkipReason>),
    Withhold(Error),
}

/// Takes one call's worth of jobs off `queue`, with those on the way that need no
/// call.
pub fn plan(planner: &Planner, queue: &mut Waiting) -> Result<Plan> {
    let (for_known, mut room) = planner.budget.share(SECOND_LOOK, &planner.known, 3);
    let mut plan = Plan::default();
    let mut is_second_look = false;
    let mut lines: Vec<Line> = Vec::new();
    let mut jobs = Vec::new();
    let mut threads = Vec::new();
    while let Some(job) = queue.take(planner)? {
        match step(planner, &job)? {
            Step::Skip(reason) => plan.needless.push(Needless { job, reason }),
            Step::Withhold(error) => plan.withheld.push((job.thread_id, error)),
            Step::Ask(line, asked, quoted) => {
                let bytes = line.bytes_after(lines.last());
                if !lines.is_empty() && (bytes > room || job.is_left_over != is_second_look) {
                    queue.put_back(job);
                    break;
                }
                is_second_look = job.is_left_over;
                room = room.saturating_sub(bytes);
                lines.push(line);
                jobs.push(asked);
                threads.push(job.thread_id);
                threads.extend(quoted);
                plan.waiting_since = plan.waiting_since.into_iter().chain([job.updated_at]).min();
            }
        }
    }
    if lines.is_empty() {
        return Ok(plan);
    }
    // The last batch has all conventions in view already.
    if !queue.has_unread() {
        for job in &mut jobs {
            job.looks_again = false;
        }
    }

    let required: Vec<_> = lines
        .iter()
        .flat_map(|line| line.counted_for.clone())
        .collect();
    let text: Vec<_> = lines.iter().map(|line| line.digest.as_str()).collect();
    let listed = planner.known.listed.clone();
    let known = learning::known::select(listed, &required, &text.join("\n"), for_known);
    let instructions = if is_second_look {
        SECOND_LOOK
    } else {
        INSTRUCTIONS
    };
    plan.asked = jobs.len();
    plan.planned = Some(Planned {
        prompt: learning::survey::prompt(instructions, &known, &lines),
        batch: Batch::Survey(SurveyBatch {
            known: planner.known.numbered.clone(),
            jobs,
        }),
        threads: sorted_set(threads),
    });
    Ok(plan)
}

fn step(planner: &Planner, job: &Job) -> Result<Step> {
    let Some(thread) = planner.ledger.thread(&job.thread_id)? else {
        return Ok(Step::Skip(None));
    };
    let excerpt = match planner.screen(&thread)? {
        Screened::Shown(excerpt) => excerpt,
        Screened::Withheld(findings) => {
            return Ok(Step::Withhold(gate::credentials_found(findings)));
        }
        Screened::Empty => return Ok(Step::Skip(None)),
    };
    let mut discussion = Discussion::of(thread.pr_number, &excerpt);
    let quoted = planner.add_antecedent(&thread, &mut discussion)?;
    if quoted.is_none()
        && let Some(reason) = chatter::verdict(&thread.eligible_comments(planner.config))
    {
        return Ok(Step::Skip(Some(reason)));
    }
    let digest = if job.is_left_over {
        discussion.brief()
    } else {
        discussion.digest()
    };
    let Some(digest) = digest else {
        return Ok(Step::Skip(Some(SkipReason::PraiseOrChitchat)));
    };
    // Markup can split a credential, which the digest then joins.
    let findings = secrets::scan(&digest);
    if !findings.is_empty() {
        return Ok(Step::Withhold(gate::credentials_found(findings)));
    }

    let counted_for = counted_for(planner.ledger, &planner.conventions, &thread)?;
    let asked = AskedJob {
        id: job.id.clone(),
        input: Subject::of(&thread, planner.config).input,
        looks_again: !job.is_left_over && discussion.is_inline_request(),
    };
    let line = Line {
        path: excerpt.path,
        digest,
        counted_for,
    };
    Ok(Step::Ask(line, asked, quoted))
}

/// The rules and conventions that a thread supports now.
fn counted_for(
    ledger: Ledger,
    conventions: &Conventions,
    thread: &Thread,
) -> Result<Vec<KnowledgeId>> {
    let evidence = evidence::active_from(ledger, &thread.id)?;
    let mut ids: Vec<_> = evidence.into_iter().map(|it| it.knowledge_id).collect();
    for id in conventions.of_thread(thread) {
        if !ids.contains(id) {
            ids.push(id.clone());
        }
    }
    Ok(ids)
}

/// Ends the jobs that need no model, unless they have moved on since they were planned. Returns how
/// many got a verdict.
pub fn skip(change: &mut Change, config: &Config, needless: &[Needless]) -> Result<u32> {
    let mut conventions = Conventions::read(change.ledger())?;
    let mut skipped = 0;
    for Needless { job, reason } in needless {
        let Some(mut job) = change.job(&job.id)?.filter(|job| job.is_free(&change.now)) else {
            continue;
        };
        conventions.remove_thread(&job.thread_id);
        if let (Some(reason), Some(thread)) = (reason, change.thread(&job.thread_id)?) {
            job.set_subject(Subject::of(&thread, config));
            commit::skip(change, job, &thread, *reason)?;
            skipped += 1;
        } else {
            job.skip(None, &change.now);
            change.put_job(&job)?;
        }
    }
    conventions.save(change)?;
    Ok(skipped)
}

/// The job and its thread, if the job is still free and the thread still says what was shown.
fn still_open(change: &Change, config: &Config, asked: &AskedJob) -> Result<Option<(Job, Thread)>> {
    let Some(mut job) = change
        .job(&asked.id)?
        .filter(|job| job.is_free(&change.now))
    else {
        return Ok(None);
    };
    let Some(thread) = change.thread(&job.thread_id)? else {
        return Ok(None);
    };
    let subject = Subject::of(&thread, config);
    if subject.input != asked.input {
        return Ok(None);
    }
    job.set_subject(subject);
    Ok(Some((job, thread)))
}

/// Counts a call that went wrong as a whole against each of its jobs.
pub fn set_back(
    change: &mut Change,
    config: &Config,
    batch: &SurveyBatch,
    setback: Setback,
    error: &Error,
) -> Result<()> {
    for asked in &batch.jobs {
        if let Some((mut job, _)) = still_open(change, config, asked)? {
            job.suffer(
                setback,
                format!("{}: {}", error.code, error.message),
                &change.now,
            );
            change.put_job(&job)?;
        }
    }
    Ok(())
}

pub fn store(
    change: &mut Change,
    config: &Config,
    batch: &SurveyBatch,
    surveyed: Surveyed,
) -> Result<Effects> {
    let mut conventions = Conventions::read(change.ledger())?;
    let found_nothing = surveyed.placements.is_empty() && surveyed.withdrawn.is_empty();
    let mut placed: Vec<Vec<KnowledgeId>> = vec![Vec::new(); batch.jobs.len()];
    for placement in surveyed.placements {
        let id = match placement.convention {
            Found::Known(id) => id,
            Found::New { summary, reverses } => conventions.add(summary, reverses),
        };
        if let Some(convention) = conventions.get_mut(&id) {
            convention.is_particular |= placement.is_particular;
        }
        for position in placement.threads {
            if !placed[position].contains(&id) {
                placed[position].push(id.clone());
            }
        }
    }

    let mut stored = Effects::default();
    for (position, (asked, ids)) in batch.jobs.iter().zip(placed).enumerate() {
        let Some((mut job, thread)) = still_open(change, config, asked)? else {
            continue;
        };
        // Finding nothing is no surprise on a second look.
        let found_nothing = found_nothing && !job.is_left_over;
        let rejection = surveyed
            .rejected
            .iter()
            .find(|entry| entry.threads.contains(&position));
        let doubt = match rejection {
            Some(rejected) if ids.is_empty() => Some(rejected.reason.clone()),
            _ if found_nothing && batch.jobs.len() >= FEW_THREADS && job.invalid_answers == 0 => {
                Some("the answer found nothing in a large batch, which is asked again".into())
            }
            _ => None,
        };
        if let Some(doubt) = doubt {
            job.suffer(Setback::InvalidAnswer, doubt.to_string(), &change.now);
            change.put_job(&job)?;
            if rejection.is_none() && stored.problems.is_empty() {
                stored.problems.push(doubt);
            }
            continue;
        }
        // A rule may have been deleted meanwhile. The thread then stays pending.
        if ids
            .iter()
            .any(|id| !conventions.contains(id) && change.rule(id).is_none())
        {
            continue;
        }

        if surveyed.withdrawn.contains(&position) {
            conventions.remove_thread(&thread.id);
            commit::withdraw_unconfirmed(change, &thread, &ids)?;
        }
        place(change, config, &mut conventions, &thread, &ids)?;
        if !counted_for(change.ledger(), &conventions, &thread)?.is_empty() {
            job.succeed(&change.now);
        } else if found_nothing {
            // This reason leaves the thread its suggestion.
            job.skip(Some(SkipReason::InsufficientContext), &change.now);
        } else if asked.looks_again && !job.is_left_over {
            job.leave_over(&change.now);
        } else {
            job.skip(Some(SkipReason::PrSpecific), &change.now);
        }
        change.put_job(&job)?;
        evidence::follow(change, &thread)?;
        stored.finished_jobs += u32::from(!job.state.is_unfinished());
    }
    conventions.save(change)?;
    stored
        .problems
        .extend(surveyed.rejected.into_iter().map(|entry| entry.reason));
    Ok(stored)
}

/// Counts `thread` for the rules and conventions with these `ids`.
fn place(
    change: &mut Change,
    config: &Config,
    conventions: &mut Conventions,
    thread: &Thread,
    ids: &[KnowledgeId],
) -> Result<()> {
    for id in ids {
        if change.rule(id).is_some() {
            commit::add_repeat(change, config, thread, id)?;
        } else if let Some(convention) = conventions.get_mut(id) {
            convention
                .threads
                .insert(thread.id.clone(), thread.pr_number);
        }
    }
    // An accepted suggestion is a reviewer's sentence, so it gets one write-up for better wording.
    for evidence in evidence::active_from(change.ledger(), &thread.id)? {
        let Some(file) = change.rule(&evidence.knowledge_id) else {
            continue;
        };
        if file.status().is_open() && file.rule.is_accepted_suggestion() {
            if !conventions.contains(file.id()) {
                conventions.insert(Convention {
                    is_particular: true,
                    ..Convention::new(file.id().clone(), file.front().rule.to_string())
                });
            }
            if let Some(convention) = conventions.get_mut(file.id())
                && convention.state == State::Waiting
            {
                convention
                    .threads
                    .insert(thread.id.clone(), thread.pr_number);
            }
        }
    }
    Ok(())
}
