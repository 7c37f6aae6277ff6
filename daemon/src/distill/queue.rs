//! When a thread gets a job. Jobs follow content: changed settings redo nothing until `redistill` asks.

use std::collections::BTreeSet;

use proto::{
    Result,
    calls::{Redistill, Requeued},
    ids::ThreadId,
    vocabulary::JobState,
};

use crate::{
    model::{
        config::Config,
        job::{Job, Subject},
        thread::Thread,
        trust,
    },
    repos::Repo,
    store::Change,
};

/// Gives `thread` the job that it needs now, and says whether that is a new one.
pub fn follow(change: &Change, config: &Config, thread: &Thread) -> Result<bool> {
    let eligible = thread.eligible_comments(config);
    if eligible.is_empty() {
        return retire(change, &thread.id).map(|()| false);
    }
    let fresh = Job::new(thread, &eligible, config, &change.now);
    let covered = change
        .latest_job(&thread.id)?
        .filter(|job| !job.is_retired())
        .and_then(|job| job.subject);
    if covered
        .zip(fresh.subject.as_ref())
        .is_some_and(|(old, new)| old.content == new.content || old.input == new.input)
    {
        return Ok(false);
    }
    retire(change, &thread.id)?;
    change.put_job(&fresh).map(|()| true)
}

/// Ends the thread's open job, if it has one, without a verdict. A failed job is open: it alerts monitors.
pub fn retire(change: &Change, thread: &ThreadId) -> Result<()> {
    match change
        .latest_job(thread)?
        .filter(|job| job.state.is_unfinished() || job.state == JobState::Failed)
    {
        Some(mut job) => {
            job.finish(JobState::Skipped, &change.now);
            change.put_job(&job)
        }
        None => Ok(()),
    }
}

/// After trust changed: threads that may now be learnt from get a job, and nothing finished is redone.
pub fn follow_all(change: &Change, config: &Config) -> Result<()> {
    for id in select(change, &Redistill::All)? {
        if let Some(mut thread) = change.thread(&id)? {
            relabel(change, config, &mut thread)?;
            follow(change, config, &thread)?;
        }
    }
    Ok(())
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
        Ok(requeued)
    })
}

fn select(change: &Change, selector: &Redistill) -> Result<BTreeSet<ThreadId>> {
    let mut selected = BTreeSet::new();
    change.for_each_thread(|thread| {
        let is_selected = match selector {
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
                    origin.and_then(|origin| origin.prompt_version).as_ref() == Some(version)
                })
            }
        };
        selected.extend(is_selected.then_some(thread.id));
        Ok(())
    })?;
    Ok(selected)
}

fn relabel(change: &Change, config: &Config, thread: &mut Thread) -> Result<u32> {
    let mut changed = 0;
    for comment in &mut thread.comments {
        let labelled = trust::label(&comment.actor, &config.trust);
        changed += u32::from(labelled != comment.actor);
        comment.actor = labelled;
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
    change: &Change,
    config: &Config,
    thread: &Thread,
    selector: &Redistill,
) -> Result<Requeue> {
    if follow(change, config, thread)? {
        return Ok(Requeue::Created);
    }
    let eligible = thread.eligible_comments(config);
    let finished = change
        .latest_job(&thread.id)?
        .filter(|job| !job.state.is_unfinished() && !eligible.is_empty());
    let Some(mut job) = finished else {
        return Ok(Requeue::Unchanged);
    };
    let now = Subject::of(thread, &eligible, config);
    let is_outdated = job
        .subject
        .as_ref()
        .is_none_or(|then| (&then.input, &then.context) != (&now.input, &now.context));
    match selector {
        Redistill::Outdated if !is_outdated => Ok(Requeue::Unchanged),
        _ if is_outdated => {
            retire(change, &thread.id)?;
            change
                .put_job(&Job::new(thread, &eligible, config, &change.now))
                .map(|()| Requeue::Created)
        }
        _ => {
            job.reset(&change.now);
            change.put_job(&job).map(|()| Requeue::Reset)
        }
    }
}
