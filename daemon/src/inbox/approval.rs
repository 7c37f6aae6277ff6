//! When a rule became active, and how often reviewers have asked for it since.

use proto::{Result, Time, calls::Action, vocabulary::Status};
use rk_core::report::{DatedThread, Reviews};

use crate::store::{Entry, Ledger, evidence};

/// Since when an active rule has been active without a break.
pub fn active_since(ledger: Ledger, entry: &Entry) -> Result<Time> {
    let newest_first = ledger.history(entry.file.id())?.into_iter();
    let active = newest_first.take_while(|version| version.status == Status::Active);
    let Some(first) = active.last() else {
        return Ok(entry.file.front().updated_at.clone());
    };
    if first.action != Action::Found {
        return Ok(first.at);
    }
    // An adopted rule was approved before its history begins, by its last change at the latest.
    let found = ledger.versions(entry.file.id())?.into_iter().next();
    Ok(match found {
        Some(version) => version.rule.front.updated_at.min(first.at),
        None => first.at,
    })
}

/// How many pull requests were asked for the rule after it became active. They are a sign that it
/// does not reach whoever writes the code.
pub fn repeats(ledger: Ledger, entry: &Entry) -> Result<u32> {
    if entry.file.status() != Status::Active || entry.counts.evidence_count == 0 {
        return Ok(0);
    }
    let since = active_since(ledger, entry)?;
    let evidence = evidence::active_for(ledger, entry.file.id())?;
    // No thread is synced before it is written, so most rules need none of theirs read.
    if evidence.iter().all(|item| item.observed_at <= since) {
        return Ok(0);
    }
    let mut threads = Vec::new();
    for item in &evidence {
        let thread = ledger.thread(&item.thread_id)?;
        threads.extend(thread.and_then(|thread| DatedThread::of(&thread, false)));
    }
    let reviews = Reviews::new(threads);
    let ids = evidence.iter().map(|item| &item.thread_id);
    let topic = reviews.topic(&entry.file.front().rule, ids);
    Ok(topic.repeats_since(&since))
}
