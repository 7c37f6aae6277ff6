//! The line with which a new conversation says what waits.
//!
//! A provider learns in the background. An agent learns only when it is asked to, so without this
//! line learning would end with the first run.

use std::time::Duration;

use proto::{Result, Time, calls::Route, text::count};
use rk_core::model::kv::Reminder;

use crate::{
    repos::{Repo, gate},
    store::Ledger,
};

const INTERVAL: Duration = Duration::from_hours(7 * 24);

/// The line, if it is due. It then counts as said, unless the hook has given up at its `deadline`.
pub fn take(repo: &Repo, deadline: &Time) -> Result<Option<String>> {
    let is_due = |ledger: Ledger| Ok(is_due(&ledger.singleton()?, &Time::now()));
    if gate::learning_route(repo) != Some(Route::HostAssisted) || !repo.store.read(is_due)? {
        return Ok(None);
    }
    let Some(line) = repo.store.read(|ledger| line(repo, ledger))? else {
        return Ok(None);
    };
    repo.store.write_ledger(|change| {
        // Another conversation may have begun at the same moment.
        let now = Time::now();
        if !is_due(change.ledger())? || now > *deadline {
            return Ok(None);
        }
        change.put_singleton(&Reminder { at: Some(now) })?;
        Ok(Some(line))
    })
}

/// A time that is still to come was stored while the clock was ahead.
fn is_due(last: &Reminder, now: &Time) -> bool {
    last.at
        .as_ref()
        .is_none_or(|at| at > now || now.since(at) >= INTERVAL)
}

fn line(repo: &Repo, ledger: Ledger) -> Result<Option<String>> {
    let jobs = ledger.jobs_by_state()?.into_iter();
    let threads: u64 = jobs
        .filter(|(state, _)| state.is_unfinished())
        .map(|(_, count)| count)
        .sum();
    let catalog = repo.store.catalog();
    let rules = catalog
        .entries()
        .iter()
        .filter(|entry| entry.file.status().awaits_review());
    let proposals = rules.count() + ledger.pending_proposals()?.len();

    let mut waiting = Vec::new();
    if threads > 0 {
        let threads = count(threads, "review thread");
        waiting.push(format!(
            "{threads} to learn from (ask your agent to run distill_reviews)"
        ));
    }
    if proposals > 0 {
        let proposals = count(proposals, "proposal");
        waiting.push(format!(
            "{proposals} to decide on (run `repo-knowledge review`)"
        ));
    }
    let line = || format!("Waiting in {}: {}.", repo.name, waiting.join(", and "));
    Ok((!waiting.is_empty()).then(line))
}
