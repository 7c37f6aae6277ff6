//! When a rule became active, and how often reviewers have asked for it since.

use std::collections::HashSet;

use proto::{Result, Time, calls::Action, vocabulary::Status};

use crate::store::{Entry, Ledger};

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
    let requests = entry.requests(ledger)?;
    if entry.file.status() != Status::Active || requests.is_empty() {
        return Ok(0);
    }
    let since = active_since(ledger, entry)?;
    let (later, earlier): (Vec<_>, Vec<_>) = requests.iter().partition(|it| it.at > since);
    let mut numbers: HashSet<_> = later.iter().map(|it| it.source.pr_number).collect();
    for request in earlier {
        numbers.remove(&request.source.pr_number);
    }
    Ok(numbers.len() as u32)
}
