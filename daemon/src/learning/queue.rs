//! When a thread gets a job. Jobs follow a thread's content, so changed settings redo nothing until
//! `redistill` asks for it.

use std::{cmp::Reverse, collections::BTreeSet, ops::ControlFlow};

use proto::{
    Result, Time,
    bounded::Count,
    calls::{Redistill, Requeued},
    ids::ThreadId,
    vocabulary::JobState,
};
use rk_core::model::{
    config::Config,
    convention::{Convention, State},
    job::{Job, Subject},
    thread::Thread,
    trust,
};

use super::batch::Selection;
use crate::{
    adapters::os::random,
    repos::Repo,
    store::{Change, ledger::JobFilter},
};

/// Gives `thread` the job that it needs now, and says whether that is a new one.
pub fn follow(change: &mut Change, config: &Config, thread: &Thread) -> Result<bool> {
    if thread.eligible_comments(config).is_empty() {
        retire(change, &thread.id)?;
        return Ok(false);
    }
    let subject = Subject::of(thread, config);
    let latest = change
        .latest_job(&thread.id)?
        .filter(|job| !job.is_retired());
    if let Some(covered) = latest.and_then(|job| job.subject)
        && (covered.content == subject.content || covered.input == subject.input)
    {
        return Ok(false);
    }
    replace_job(change, thread, subject)?;
    Ok(true)
}

fn replace_job(change: &mut Change, thread: &Thread, subject: Subject) -> Result<()> {
    retire(change, &thread.id)?;
    let job = Job::new(
        random::new_id(),
        thread.id.clone(),
        Some(subject),
        &change.now,
    );
    change.put_job(&job)
}

/// Ends the thread's open job, if it has one, without a verdict. A failed job counts as open.
pub fn retire(change: &mut Change, thread: &ThreadId) -> Result<()> {
    if let Some(mut job) = change.latest_job(thread)?
        && (job.state.is_unfinished() || job.state == JobState::Failed)
    {
        job.skip(None, &change.now);
        change.put_job(&job)?;
    }
    Ok(())
}

/// After trust has changed, gives a job to each thread that may now be learned from. Nothing that
/// is finished is redone.
pub fn follow_all(change: &mut Change, config: &Config) -> Result<()> {
    for id in select(change, &Redistill::All)? {
        if let Some(mut thread) = change.thread(&id)? {
            relabel(change, config, &mut thread)?;
            follow(change, config, &thread)?;
        }
    }
    Ok(())
}

/// Selects the `limit` waiting threads of the newest pull requests, or all without a limit.
pub fn newest(repo: &Repo, limit: Option<Count>) -> Result<Selection> {
    let Some(limit) = limit else {
        return Ok(Selection::default());
    };
    let now = Time::now();
    let mut jobs = Vec::new();
    repo.store.read(|ledger| {
        ledger.scan_unfinished_jobs(&JobFilter::default(), 0, |placed| {
            let free = placed.filter(|placed| placed.job.is_free(&now));
            jobs.extend(free.map(|placed| (Reverse(placed.pr_number), placed.job.id)));
            ControlFlow::Continue(())
        })
    })?;
    jobs.sort();
    let ids = jobs.into_iter().take(limit.as_usize()).map(|(_, id)| id);
    Ok(Selection {
        jobs: Some(ids.collect()),
        ..Selection::default()
    })
}

pub fn redistill(repo: &Repo, selector: Redistill) -> Result<Requeued> {
    let config = repo.config();
    repo.store.write(|change| {
        let mut requeued = Requeued::default();
        for id in select(change, &selector)? {
            let Some(mut thread) = change.thread(&id)? else {
                continue;
            };
            requeued.selected_threads += 1;
            requeued.reclassified_comments += relabel(change, config, &mut thread)?;
            match requeue(change, config, &thread, &selector)? {
                Requeue::Created => requeued.created_jobs += 1,
                Requeue::Reset => requeued.reset_jobs += 1,
                Requeue::Unchanged => requeued.unchanged += 1,
            }
        }
        reopen_conventions(change, &selector)?;
        Ok(requeued)
    })
}

/// `--failed` gives a failed write-up another try. `--all` also reconsiders what a model dropped.
fn reopen_conventions(change: &mut Change, selector: &Redistill) -> Result<()> {
    for (key, mut convention) in change.records::<Convention>()? {
        let is_dropped = matches!(convention.state, State::Dropped { .. });
        let reopens = match selector {
            Redistill::All => convention.has_failed() || is_dropped,
            Redistill::Failed => convention.has_failed(),
            _ => false,
        };
        if reopens {
            convention.state = State::Waiting;
            convention.invalid_answers = 0;
            convention.failed_calls = None;
            convention.last_error = None;
            change.put_record(&key, &convention)?;
        }
    }
    Ok(())
}

fn select(change: &Change, selector: &Redistill) -> Result<BTreeSet<ThreadId>> {
    let mut selected = BTreeSet::new();
    change.for_each_thread(|thread| {
        if is_selected(change, selector, &thread)? {
            selected.insert(thread.id);
        }
        Ok(())
    })?;
    Ok(selected)
}

fn is_selected(change: &Change, selector: &Redistill, thread: &Thread) -> Result<bool> {
    Ok(match selector {
        Redistill::All | Redistill::Outdated => true,
        Redistill::Author(login) => thread
            .comments
            .iter()
            .any(|comment| trust::is_named(&comment.actor, login)),
        Redistill::Failed => change
            .latest_job(&thread.id)?
            .is_some_and(|job| job.state == JobState::Failed),
        Redistill::PromptVersion(version) => {
            change.evidence_from(&thread.id)?.iter().any(|evidence| {
                let origin = change
                    .rule(&evidence.knowledge_id)
                    .and_then(|file| file.front().origin.clone());
                origin.is_some_and(|origin| origin.prompt_version.as_ref() == Some(version))
            })
        }
    })
}

/// Labels the thread's authors under today's trust settings, and says how many comments changed.
fn relabel(change: &mut Change, config: &Config, thread: &mut Thread) -> Result<u32> {
    let mut changed = 0;
    for comment in &mut thread.comments {
        let labelled = trust::label(&comment.actor, &config.trust);
        if labelled != comment.actor {
            comment.actor = labelled;
            changed += 1;
        }
    }
    if changed > 0 {
        change.put_thread(thread)?;
    }
    Ok(changed)
}

enum Requeue {
    Created,
    Reset,
    Unchanged,
}

fn requeue(
    change: &mut Change,
    config: &Config,
    thread: &Thread,
    selector: &Redistill,
) -> Result<Requeue> {
    if follow(change, config, thread)? {
        return Ok(Requeue::Created);
    }
    let Some(mut job) = change.latest_job(&thread.id)? else {
        return Ok(Requeue::Unchanged);
    };
    if job.state.is_unfinished() || thread.eligible_comments(config).is_empty() {
        return Ok(Requeue::Unchanged);
    }
    let subject = Subject::of(thread, config);
    let is_current = job
        .subject
        .as_ref()
        .is_some_and(|then| then.input == subject.input && then.context == subject.context);
    if !is_current {
        replace_job(change, thread, subject)?;
        return Ok(Requeue::Created);
    }
    if matches!(selector, Redistill::Outdated) {
        return Ok(Requeue::Unchanged);
    }
    job.reset(&change.now);
    change.put_job(&job)?;
    Ok(Requeue::Reset)
}
