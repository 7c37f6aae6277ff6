//! The queue of pull requests to read: what goes into it, and what becomes of an entry once GitHub
//! has answered.

use proto::{
    Result, Time,
    calls::{SyncFailure, SyncSummary},
};
use rk_core::model::{
    config::Config,
    sync_record::{Queued, SyncRecord},
    thread::StoredPullRequest,
};

use super::{
    ingest,
    window::{Verdict, Window},
};
use crate::{
    adapters::github::{Cause, Failure, Fetched, wire::Listed},
    store::Change,
};

/// A listed pull request that is not found in this many further syncs is given up.
const MAX_TIMES_NOT_FOUND: u32 = 3;

pub fn add_if_wanted(change: &Change, window: &Window, listed: Listed) -> Result<()> {
    let is_recheck = match window.verdict(&listed.updated_at, listed.number) {
        Verdict::Skip => return Ok(()),
        Verdict::Read => false,
        Verdict::ReadIfChanged => match change.pull_request(listed.number)? {
            Some(stored) if is_current(&stored, &listed.updated_at) => return Ok(()),
            stored => stored.is_some(),
        },
    };
    let earlier = change.queued(listed.number)?;
    change.enqueue(&Queued {
        id: listed.id,
        number: listed.number,
        updated_at: listed.updated_at,
        is_recheck,
        failures: earlier.map_or(0, |earlier| earlier.failures),
    })
}

/// GitHub's times have whole seconds, so a read within the second of an update may have missed the
/// next update.
fn is_current(stored: &StoredPullRequest, updated_at: &Time) -> bool {
    stored.pull_request.updated_at.as_ref() == Some(updated_at)
        && stored.read_at.millis() >= updated_at.millis() + 1000
}

/// Stores what was read for an entry and takes it off the queue. One that failed stays queued.
pub fn finish(
    change: &mut Change,
    config: &Config,
    queued: Queued,
    outcome: Result<Fetched, Failure>,
    summary: &mut SyncSummary,
) -> Result<()> {
    match outcome {
        Ok(fetched) => store(change, config, &queued, fetched, summary)?,
        // It is gone, or hidden from this account. That proves no deletion, so its threads stay.
        Err(failure) if is_given_up(&queued, &failure.cause) => {
            postpone_recheck(change, queued.number)?
        }
        Err(Failure { error, .. }) => {
            summary.discovered += 1;
            summary.failed += 1;
            summary.failures.push(SyncFailure {
                pr_number: queued.number,
                message: format!("{}: {}", error.code, error.message),
            });
            return change.enqueue(&Queued {
                is_recheck: false,
                failures: queued.failures + 1,
                ..queued
            });
        }
    }
    change.dequeue(queued.number)
}

fn store(
    change: &mut Change,
    config: &Config,
    queued: &Queued,
    fetched: Fetched,
    summary: &mut SyncSummary,
) -> Result<()> {
    let ingested = ingest::store(change, config, fetched)?;
    let changes = ingested.new_threads
        + ingested.changed_threads
        + ingested.removed_threads
        + ingested.jobs_created;
    if changes > 0 {
        summary.discovered += 1;
        summary.ingested += 1;
        summary.jobs_created += ingested.jobs_created;
    } else if !queued.is_recheck {
        summary.discovered += 1;
        summary.unchanged += 1;
    }
    if queued.was_listed() {
        change.update_singleton(|record: &mut SyncRecord| record.advance(queued, &change.now))?;
    }
    Ok(())
}

fn is_given_up(queued: &Queued, cause: &Cause) -> bool {
    *cause == Cause::NotFound && (queued.is_recheck || queued.failures >= MAX_TIMES_NOT_FOUND)
}

fn postpone_recheck(change: &Change, number: u32) -> Result<()> {
    let Some(stored) = change.pull_request(number)? else {
        return Ok(());
    };
    change.put_pull_request(&StoredPullRequest {
        read_at: change.now.clone(),
        is_small: false,
        ..stored
    })
}
